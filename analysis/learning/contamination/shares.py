"""The inputs and outputs of a contamination table, and arithmetic on shares.

Classes are indices; shares run from 0 to 1.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import hypot
from operator import attrgetter
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.errors import BadInputError
from analysis.learning.contamination.recall import Scores

UNKNOWN = -1

Basis = Literal["weighed", "estimated mass", "count"]
Source = Literal["measured", "reviewed", "predicted"]
# Strongest first: a share from several sources is named after the weakest.
BASES, SOURCES = get_args(Basis), get_args(Source)

Sums = Sequence[Sequence[int]]


@dataclass(frozen=True)
class Kernels:
    """The scanned kernels of one fraction."""

    sizes: NDArray[np.floating]  # areas, all in one unit
    labels: NDArray[np.integer]  # a person's class, or UNKNOWN
    audited: NDArray[np.bool_]  # whether the label is part of the random sample: see `audit_mask`
    calls: NDArray[np.integer] | None = None  # the predicted class, or UNKNOWN
    confusion: ArrayLike | None = None  # held-out counts, [true][predicted]; zero rows for unlearned classes
    excluded: int = 0  # cut by the border, in clumps or doubtful
    scores: Scores | None = None  # from a model with validation scores, which then replace `confusion`
    oddness: NDArray[np.float64] | None = None
    rows: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))  # of each, in its `Review`

    @cached_property
    def expected(self) -> NDArray[np.float64]:
        """Each kernel's chance of belonging to each of the model's outputs; 0 where it has no prediction."""
        assert self.scores
        rows, chances = self.scores.predicted, np.zeros(self.scores.probabilities.shape)
        chances[rows] = self.scores.record.expected(self.scores.probabilities[rows], self.labels[rows])
        return chances


@dataclass(frozen=True)
class Tally:
    """Counts or grams by class that a person entered, out of `examined`. A class left out is not assessed."""

    amounts: Mapping[int, float]
    examined: float

    def __post_init__(self) -> None:
        if not self.examined > 0 or not all(amount >= 0 for amount in self.amounts.values()):
            raise BadInputError(
                "The amount examined must be above zero. The amounts found must not be negative."
            )
        found = sum(self.amounts.values())
        if found > self.examined * (1 + 1e-9):
            raise BadInputError(
                f"The classes add up to {found:g}, but only {self.examined:g} was examined. Check the "
                "amounts."
            )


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
    provisional: bool  # kernels that the model flagged still wait for a person
    covered: float  # how much of the sample's mass was assessed; 1 within a fraction
    kernels: int = 0  # how many were really counted or scanned for it
    grams: float = 0.0  # how much was sorted and weighed for it


@dataclass(frozen=True)
class Shares:
    """A share for each class, then for each sum. None means not assessed."""

    by_count: list[Share | None]
    by_mass: list[Share | None]


@dataclass(frozen=True)
class Contamination:
    fractions: list[Shares]
    whole: Shares


# Gives the whole sample's share of each class, then of each of these sums.
Examination = Callable[[Sums], Shares]


def combine_examinations(examinations: Sequence[Examination], sound: int, sums: Sums) -> Shares:
    """Combine the shares of a sample that was examined more than once: by fraction, and unsieved.

    Each class, and its part of every sum, is read from the examination with the best evidence on it.
    """
    first = [examination([]) for examination in examinations]

    def by(kind: Callable[[Shares], list[Share | None]]) -> list[Share | None]:
        best: dict[int, int] = {}  # the examination, for each defect that any assesses
        for index, candidates in enumerate(zip(*map(kind, first), strict=True)):
            known = [
                (_evidence_rank(share), examination) for examination, share in enumerate(candidates) if share
            ]
            if known and index != sound:
                best[index] = min(known)[1]

        def total(members: Collection[int]) -> Share | None:
            if not members or not set(members) <= best.keys():
                return None
            parts = [
                kind(examinations[examination]([[index for index in members if best[index] == examination]]))[
                    -1
                ]
                for examination in sorted({best[index] for index in members})
            ]
            return add_shares([part for part in parts if part]) if all(parts) else None

        shares = [kind(first[best[i]])[i] if i in best else None for i in range(len(kind(first[0])))]
        used = set(best.values())
        shares[sound] = kind(first[min(used)])[sound] if len(used) == 1 else complement_share(total(best))
        return [*shares, *map(total, sums)]

    return Shares(by(attrgetter("by_count")), by(attrgetter("by_mass")))


def add_shares(shares: Sequence[Share]) -> Share:
    """Return the sum of the shares of classes that do not overlap, and whose errors are independent."""
    value = min(sum(share.value for share in shares), 1.0)
    return Share(
        value=value,
        low=max(value - hypot(*(share.value - share.low for share in shares)), 0.0),
        high=min(value + hypot(*(share.high - share.value for share in shares)), 1.0),
        n=min(share.n for share in shares),
        basis=max((share.basis for share in shares), key=BASES.index),
        source=max((share.source for share in shares), key=SOURCES.index),
        provisional=any(share.provisional for share in shares),
        covered=min(share.covered for share in shares),
        kernels=min((share.kernels for share in shares if share.kernels), default=0),
        grams=min((share.grams for share in shares if share.grams), default=0.0),
    )


def complement_share(share: Share | None) -> Share | None:
    """Return 1 − share, with its interval."""
    return share and replace(share, value=1 - share.value, low=1 - share.high, high=1 - share.low)


def _evidence_rank(share: Share) -> tuple[bool, bool, bool, int, int]:
    """Return a sort key that is lowest for the best evidence.

    It ignores the interval's width, which would favour the lower of two results.
    """
    partial = round(share.covered, 9) < 1
    return partial, share.source != "measured", share.provisional, BASES.index(share.basis), -share.n
