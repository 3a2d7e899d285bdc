"""What goes into a contamination table, and what comes out. Classes are indices; shares run from 0 to 1."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.errors import BadInputError

UNKNOWN = -1

Basis = Literal["weighed", "estimated mass", "count"]
Source = Literal["measured", "reviewed", "predicted"]
# Strongest first: a share from several sources is named after the weakest.
BASES, SOURCES = get_args(Basis), get_args(Source)


@dataclass(frozen=True)
class Kernels:
    """The scanned kernels of one fraction."""

    sizes: NDArray[np.floating]  # areas, all in one unit
    labels: NDArray[np.integer]  # a person's class, or UNKNOWN
    audited: NDArray[np.bool_]  # whether the label is part of the random audit: see `audit_mask`
    calls: NDArray[np.integer] | None = None  # the predicted class, or UNKNOWN
    confusion: ArrayLike | None = None  # held-out counts, [true][predicted]; zero rows for unlearned classes
    excluded: int = 0  # cut by the border, in clumps or doubtful


@dataclass(frozen=True)
class Tally:
    """Counts or grams by class that a person entered, out of `examined`. A class left out is not assessed."""

    amounts: Mapping[int, float]
    examined: float

    def __post_init__(self) -> None:
        if not self.examined > 0 or not all(amount >= 0 for amount in self.amounts.values()):
            raise BadInputError(
                "The amount examined must be above zero, and no amount found can be negative."
            )
        found = sum(self.amounts.values())
        if found > self.examined * (1 + 1e-9):
            raise BadInputError(f"The classes add up to {found:g}, but only {self.examined:g} was examined.")


@dataclass(frozen=True)
class Fraction:
    """One sieve fraction, or an unsieved sample, with whatever was scanned, counted or weighed of it."""

    mass_g: float | None = None
    kernels: Kernels | None = None
    counted: Tally | None = None
    weighed: Tally | None = None


@dataclass(frozen=True)
class Share:
    value: float
    low: float  # the 95% interval, for the grain that the kernels were drawn from
    high: float
    n: int  # kernels examined; for a weighed share, worked out from the mass
    basis: Basis
    source: Source  # "measured" when a person entered the amount or labelled every kernel
    provisional: bool  # flagged kernels or the audit still wait for a person
    covered: float  # how much of the sample's mass was assessed; 1 within a fraction


@dataclass(frozen=True)
class Shares:
    """A share for each class, then for each sum. None means not assessed."""

    by_count: list[Share | None]
    by_mass: list[Share | None]


@dataclass(frozen=True)
class Contamination:
    fractions: list[Shares]
    whole: Shares
