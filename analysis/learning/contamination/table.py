"""The contamination table: each class's share of each fraction and of the whole sample, with intervals."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import hypot

import numpy as np

from analysis.learning.contamination.correction import ErrorRates
from analysis.learning.contamination.evidence import Evidence, LabelledShare, pooled_interval
from analysis.learning.contamination.portion import PortionSum, ScannedPart
from analysis.learning.contamination.scanned import ScanEvidence, kernel_masses
from analysis.learning.contamination.shares import (
    BASES,
    SOURCES,
    UNKNOWN,
    Basis,
    Contamination,
    Fraction,
    Kernels,
    Share,
    Shares,
    Tally,
)

KERNEL_MASS_G = 0.04  # barley's; it turns a weighed amount into a number of kernels, for its interval


def estimate_contamination(
    fractions: Sequence[Fraction],
    classes: int,
    sound: int,
    sums: Sequence[Sequence[int]] = (),
    comparable_sizes: bool = True,
) -> Contamination:
    """Return the share of each class, then of each of the `sums`, by fraction and for the whole sample.

    There are `classes` classes, of which `sound` is the undamaged one. `comparable_sizes` says that all
    fractions' kernel areas are in one unit.
    """
    fractions = [replace(fraction, kernels=_unless_empty(fraction.kernels)) for fraction in fractions]
    defects = frozenset(range(classes)) - {sound}
    targets = [frozenset([index]) for index in range(classes)] + [frozenset(members) for members in sums]
    count_weights, mass_weights = _weights(fractions, comparable_sizes)
    count_scans, mass_scans = _scans(fractions, classes, sound)
    by_count, by_mass = [], []
    for fraction, count_scan, mass_scan in zip(fractions, count_scans, mass_scans, strict=True):
        counted = [_TallySource(fraction.counted, "count", 1.0)] if fraction.counted else []
        weighed = [_TallySource(fraction.weighed, "weighed", KERNEL_MASS_G)] if fraction.weighed else []
        by_count.append([_cell(target, defects, counted, count_scan) for target in targets])
        by_mass.append([_cell(target, defects, weighed + counted, mass_scan) for target in targets])

    def shares(rows: Sequence[int], counts: Sequence[float], masses: Sequence[float]) -> Shares:
        columns = range(len(targets))
        return Shares(
            [_share([by_count[row][column] for row in rows], counts, masses) for column in columns],
            [_share([by_mass[row][column] for row in rows], masses, masses) for column in columns],
        )

    rows = range(len(fractions))
    return Contamination([shares([row], [1], [1]) for row in rows], shares(rows, count_weights, mass_weights))


def portion_sum(
    fractions: Sequence[Fraction], members: Collection[int], by_mass: bool, comparable_sizes: bool = True
) -> PortionSum:
    """Collect the evidence on the combined share of some classes. Typed amounts outrank scans."""
    fractions = [replace(fraction, kernels=_unless_empty(fraction.kernels)) for fraction in fractions]
    counts, masses = (
        np.divide(weights, sum(weights) or 1) for weights in _weights(fractions, comparable_sizes)
    )
    parts, by_hand, covered = [], 0.0, 0.0
    for fraction, weight, mass in zip(fractions, masses if by_mass else counts, masses, strict=True):
        wanted = frozenset(members)
        for tally in filter(None, [fraction.weighed if by_mass else None, fraction.counted]):
            by_hand += weight * sum(tally.amounts.get(index, 0) for index in wanted) / tally.examined
            wanted = wanted.difference(tally.amounts)
        if wanted and weight and (kernels := fraction.kernels):
            own = kernel_masses(kernels) if by_mass else np.ones(len(kernels.labels))
            parts.append(ScannedPart(kernels, weight * own / own.sum(), wanted))
        covered += mass if fraction.kernels or not wanted else 0
    return PortionSum(parts, float(by_hand), float(covered))


@dataclass(frozen=True)
class _TallySource:
    tally: Tally
    basis: Basis
    per_kernel: float

    def evidence(self, members: frozenset[int]) -> Evidence:
        share = min(sum(self.tally.amounts[index] for index in members) / self.tally.examined, 1.0)
        n = self.tally.examined / self.per_kernel
        return Evidence(share, LabelledShare.exactly(share), round(n), n, self.basis)


@dataclass(frozen=True)
class _Cell:
    """One cell of one fraction: the sum of parts from different sources or, with `is_rest`, 1 − that sum."""

    parts: list[Evidence]
    is_rest: bool
    at_least: bool  # a class is not assessed, so only the kernels that people confirmed are known


def _cell(
    target: frozenset[int], defects: frozenset[int], tallies: list[_TallySource], scan: ScanEvidence | None
) -> _Cell | None:
    """Each class is read from the best source that has it. Sound is whatever is not a known defect."""
    is_rest = not target <= defects
    wanted = defects - target if is_rest else target
    parts = []
    for source in tallies:
        if members := wanted.intersection(source.tally.amounts):
            parts.append(source.evidence(members))
            wanted -= members
    assessed = [scan is not None and scan.assesses(index) for index in wanted]
    if scan and wanted and (any(assessed) or not is_rest):
        parts.append(scan.evidence(wanted, every_member=not is_rest))
    elif wanted and not is_rest:
        return None
    return _Cell(parts, is_rest, at_least=not is_rest and not all(assessed)) if parts else None


def _share(cells: list[_Cell | None], weights: Sequence[float], masses: Sequence[float]) -> Share | None:
    """Pool one cell over the fractions. Returns None if no fraction assesses it."""
    assessed = [(w, m, found) for w, m, found in zip(weights, masses, cells, strict=True) if found and w]
    informative = [
        (w, m, found) for w, m, found in assessed if not found.at_least or found.parts[-1].seen.confirmed
    ]
    if not informative:
        return None
    # Kernels picked out by hand in one fraction must not be extrapolated to the others.
    if not all(found.at_least for _, _, found in informative):
        assessed = informative
    known = sum(weight for weight, _, _ in assessed)
    alike: defaultdict[tuple[int, bool], list[tuple[float, Evidence]]] = defaultdict(list)
    for weight, _, cell in assessed:
        for rank, part in enumerate(cell.parts):
            alike[rank, part.corrected is None].append((weight / known, part))
    value = down = up = 0.0
    for group in alike.values():
        size = sum(weight for weight, _ in group)
        middle, low, high = pooled_interval([(weight / size, part) for weight, part in group])
        value += size * middle
        down, up = hypot(down, size * (middle - low)), hypot(up, size * (high - middle))
    value = min(float(value), 1.0)  # sources that disagree can add up to more
    low, high = max(value - down, 0.0), min(value + up, 1.0)
    if assessed[0][2].is_rest:
        value, low, high = 1 - value, 1 - high, 1 - low
    # A fraction with no result may hold none of the class, or nothing else.
    unknown = 1 - known / sum(weights)
    parts = [part for _, _, cell in assessed for part in cell.parts]
    return Share(
        value=value,
        low=min(low * (1 - unknown), value),
        high=high + unknown * (1 - high),
        n=sum(max(part.n for part in cell.parts) for _, _, cell in assessed),
        basis=max((part.basis for part in parts), key=BASES.index),
        source=max((part.source for part in parts), key=SOURCES.index),
        provisional=any(part.provisional for part in parts),
        covered=sum(mass for _, mass, _ in assessed) / sum(masses),
        kernels=sum(
            max((p.n for p in cell.parts if p.basis != "weighed"), default=0) for _, _, cell in assessed
        ),
        grams=KERNEL_MASS_G * sum(part.effective_n for part in parts if part.basis == "weighed"),
    )


def _unless_empty(kernels: Kernels | None) -> Kernels | None:
    return kernels if kernels and len(kernels.labels) else None


def _scans(fractions: Sequence[Fraction], classes: int, sound: int) -> list[list[ScanEvidence | None]]:
    """Each fraction's kernels by count, then each one's by mass."""
    scanned = [fraction.kernels for fraction in fractions if fraction.kernels]
    sample = {
        "sample_kernels": sum(len(kernels.labels) for kernels in scanned),
        "sample_audits": sum(int(np.sum(k.audited, where=np.not_equal(k.labels, UNKNOWN))) for k in scanned),
    }
    models: dict[bytes, ErrorRates] = {}

    def scan(kernels: Kernels, basis: Basis) -> ScanEvidence:
        rates = None
        if kernels.confusion is not None:
            key = np.asarray(kernels.confusion, float).tobytes()
            rates = models[key] = models.get(key) or ErrorRates(kernels.confusion, sound)
        return ScanEvidence(kernels, basis, rates, classes=classes, sound=sound, **sample)

    bases: tuple[Basis, ...] = ("count", "estimated mass")
    return [[scan(f.kernels, basis) if f.kernels else None for f in fractions] for basis in bases]


def _weights(fractions: Sequence[Fraction], comparable_sizes: bool) -> tuple[list[float], list[float]]:
    """Return each fraction's weight in the whole sample: by count, and by mass."""
    masses = [kernel_masses(f.kernels) if f.kernels and comparable_sizes else np.empty(0) for f in fractions]
    typical = sum(mass.sum() for mass in masses) / max(sum(map(len, masses)), 1)
    relative_masses = [float(mass.mean() / typical) if len(mass) else 1.0 for mass in masses]
    examined = [_kernels_examined(fraction) for fraction in fractions]
    if all(f.mass_g is not None for f, n in zip(fractions, examined, strict=True) if n):
        sieved = [float(fraction.mass_g or 0) for fraction in fractions]
        return [mass / relative for mass, relative in zip(sieved, relative_masses, strict=True)], sieved
    return examined, [n * relative for n, relative in zip(examined, relative_masses, strict=True)]


def _kernels_examined(fraction: Fraction) -> float:
    if fraction.kernels:
        return len(fraction.kernels.labels)
    if fraction.counted:
        return fraction.counted.examined
    return fraction.weighed.examined / KERNEL_MASS_G if fraction.weighed else 0.0
