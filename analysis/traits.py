"""Traits: results that follow from a sample's measurements, with no model. A pipeline declares its own."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.features import Features

DRY_MATTER = "dry matter"


@dataclass(frozen=True)
class Trait:
    """The declaration of one trait."""

    key: str  # its column in tables, unique among all pipelines
    name: str
    unit: str
    decimals: int
    definition: str  # one sentence, which certificates print as the method
    basis: str = ""  # such as "estimated mass"
    headline: bool = False  # shown first, and stated on certificates even without a limit
    needs: str = ""  # what a scan must have for the trait to apply at all

    @property
    def on_dry_matter(self) -> bool:
        return self.basis == DRY_MATTER

    @property
    def comparable(self) -> bool:
        """Whether two samples' values can be compared, and so limited. Sizes in pixels cannot."""
        return self.unit != "px"


@dataclass(frozen=True)
class TraitScan:
    """One measured capture, and what people have said about it."""

    features: Features
    facts: Mapping[str, Any] = field(default_factory=dict)
    details: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    unmeasured: int = 0  # objects that are doubtful, in clumps or on the border
    struck: NDArray[np.bool_] | bool = False  # (rows,): no part of the sample
    foreign: NDArray[np.bool_] | bool = False  # (rows,): part of the sample, but no kernel of the crop
    mass_g: float | None = None  # of all that was laid on the glass
    fraction: Hashable = None
    chalk_threshold: int | None = None  # a grey level
    reference: Sequence["TraitScan"] = ()  # the reference sample's scans on the same instrument


@dataclass(frozen=True)
class TraitInputs:
    """A sample's scans of one pipeline, and what else is known about the sample."""

    scans: Sequence[TraitScan]
    fraction_shares: Mapping[Any, float] = field(default_factory=dict)  # by mass; empty pools the scans
    reference_length_mm: float | None = None  # the cultivar's
    moisture_percent: float | None = None
    measures_chalk: bool = False


@dataclass(frozen=True)
class TraitValue:
    """A sample's value of one trait, and the objects that it rests on."""

    value: float | None = None
    n: int | None = None
    # The objects to show for it, most telling first, as indices into the scans' stacked rows.
    objects: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))
    missing_reason: str = ""  # why there is no value, or why no limit may be judged by it
    note: str = ""


def count_unmeasured(excluded: Sequence[tuple[str, int]]) -> int:
    """Return how many kernels were found but not measured, given each exclusion's reason and objects."""
    return sum(objects for reason, objects in excluded if reason in ("border", "clump", "doubtful"))
