"""Compute the traits that `analysis/kernels/pipeline.py` declares. docs/traits.md defines them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.color import rgb2lab

from analysis.features import Features
from analysis.kernels.chalk import chalk_obstacle, chalk_shares
from analysis.kernels.whole_kernels import HEAD_LENGTH, Values, find_whole_length
from analysis.traits import TraitInputs, TraitScan, TraitValue

Mask = NDArray[np.bool_]
TraitValues = dict[str, TraitValue]

# Lengths, as shares of the reference length.
BROKEN_LENGTHS = {
    "broken_percent": (0, HEAD_LENGTH),
    "large_broken_percent": (0.5, HEAD_LENGTH),
    "medium_broken_percent": (0.25, 0.5),
    "small_broken_percent": (0, 0.25),
}
MAX_KERNEL_LENGTH = 1.75  # anything longer is straw, or kernels that share an outline
MIN_OWN_PER_CULTIVAR_LENGTH = 0.85  # a sample's commonest length below this is that of its brokens

MAX_UNMEASURED_SHARE = 0.1
PLAUSIBLE_MG_PER_MM3 = (0.2, 2.2)  # from flat or husked seeds to dense ones
MIN_CHALK_SHARE = 0.05  # of a kernel's area; less is a glint
MAX_MILLED_YELLOWNESS = 25  # b*

NO_WHOLE_KERNELS = (
    "No whole kernels were found: all pieces look broken. Enter the variety's reference length and the "
    "scan's dpi."
)


class Kernels:
    """The objects of a sample's scans. Each array has shape (objects,), scan after scan."""

    def __init__(self, inputs: TraitInputs) -> None:
        self.inputs, self.scans = inputs, inputs.scans
        self.scan = np.repeat(np.arange(len(self.scans)), [len(scan.features) for scan in self.scans])
        self.counted = ~self.join(lambda scan: scan.struck)
        self.own = self.counted & ~self.join(lambda scan: scan.foreign)
        self.scaled = self.join(lambda scan: bool(scan.features.mm_per_px))
        self.reference, self.uses_cultivar = np.full(len(self.scan), np.nan), False
        # Pictures with no scale may each have their own, so each needs its own reference.
        for group in (self.scaled, *(self.scan == scan for scan in np.unique(self.scan[~self.scaled]))):
            self.reference[group] = self._reference_length(group & self.own) or np.nan
        self.has_reference = not np.isnan(self.reference[self.own]).any()
        self.relative_length = self.column("length") / self.reference
        self.grain = self.own & (self.relative_length <= MAX_KERNEL_LENGTH)
        self.head = self.grain & (self.relative_length >= HEAD_LENGTH)
        self.volumes = self._estimate_volumes()
        self.relative_volumes = np.nan_to_num(self.volumes / self.reference**3)
        self.weights = self.weigh(self.counted, self.relative_volumes)

    def join(self, of_scan: Callable[[TraitScan], Any]) -> NDArray[Any]:
        """Concatenate what `of_scan` gives for each scan. A scalar is repeated for each object."""
        return np.concatenate([np.broadcast_to(of_scan(scan), len(scan.features)) for scan in self.scans])

    def column(self, name: str) -> Values:
        return self.join(lambda scan: scan.features.column(name)).astype(float)

    def weigh(self, among: Mask, masses: Values) -> Values:
        """Return weights that give each sieve fraction its true share of the mass; 0 outside `among`."""
        weights = among.astype(float)
        for fraction, share in self.inputs.fraction_shares.items():
            part = among & np.array([scan.fraction == fraction for scan in self.scans])[self.scan]
            # A fraction that weighed nothing keeps a trace of weight, so that no mean divides by zero.
            weights[part] = max(share, 1e-9) / (masses[part].sum() or 1)
        return weights

    def mean(self, values: Values, among: Mask) -> TraitValue:
        """Return the mean of `values` over some objects, which are listed from the highest value down."""
        mean = np.average(values[among], weights=self.weights[among])
        return TraitValue(float(mean), int(among.sum()), _descending(values, among))

    def percent(self, part: Mask, whole: Mask, amounts: Values, order: Values) -> TraitValue:
        """Return the percentage of the `amounts` in `whole` that is in `part`, listed by falling `order`."""
        weighted = amounts * self.weights
        percent = 100 * weighted[part].sum() / weighted[whole].sum()
        return TraitValue(float(percent), int(whole.sum()), _descending(order, part))

    def _estimate_volumes(self) -> Values:
        """Return each object's volume as if it were round in section, in the cube of its scan's unit.

        For whole kernels of one shape this is proportional to area^1.5. But a broken is as thick as the
        kernel that it came from: half a kernel has half the mass, where area^1.5 would give it 35%.
        """
        thicknesses = self.column("width")
        if self.head.any():
            whole_widths = self.reference * np.mean((thicknesses / self.reference)[self.head])
            broken = self.grain & ~self.head
            thicknesses[broken] = np.minimum(whole_widths, self.column("length"))[broken]
        return 2 / 3 * self.column("area") * thicknesses  # exact for a spheroid

    def _reference_length(self, among: Mask) -> float | None:
        if not among.any():
            return None
        features = Features.stack([self.scans[scan].features for scan in np.unique(self.scan[among])])
        stacked = np.isin(self.scan, self.scan[among])
        weights = self.weigh(among, self.column("area") * self.column("width"))
        own = find_whole_length(features.take(among[stacked]), weights[among])
        cultivar = self.inputs.reference_length_mm if features.mm_per_px else None
        if cultivar and (own or 0) < MIN_OWN_PER_CULTIVAR_LENGTH * cultivar:
            self.uses_cultivar = True
            return cultivar
        return own


def measure_traits(inputs: TraitInputs) -> TraitValues:
    """Return each trait that applies to the scans, by key."""
    kernels = Kernels(inputs)
    count = TraitValue(int(kernels.counted.sum()), objects=np.flatnonzero(kernels.counted))
    if unmeasured := sum(scan.unmeasured for scan in inputs.scans):
        count = replace(
            count,
            note=f"About {unmeasured} more kernels were not measured. They are doubtful, in clumps or on the "
            "border.",
        )
    traits = {"count": count} | _sizes(kernels) | _brokens(kernels) | _thousand_kernel_weights(kernels)
    colour = _colour(kernels)
    return traits | colour | (_chalk(kernels, colour["kernel_lab_b"]) if inputs.measures_chalk else {})


def _descending(values: Values, among: Mask) -> NDArray[np.intp]:
    chosen = np.flatnonzero(among)
    return chosen[np.argsort(-values[chosen], kind="stable")]


def _withheld(keys: Sequence[str], reason: str) -> TraitValues:
    return dict.fromkeys(keys, TraitValue(missing_reason=reason))


def _head_obstacle(kernels: Kernels) -> str:
    """Return why nothing can be said about the whole kernels, or "" if it can."""
    if not kernels.has_reference:
        return NO_WHOLE_KERNELS
    return "" if kernels.head.any() else "There are no whole kernels."


def _sizes(kernels: Kernels) -> TraitValues:
    unit = "mm" if kernels.scaled.any() else "px"
    sizes, shapes = (f"length_{unit}", f"width_{unit}"), ("length_width_ratio", "area_cv_percent")
    if obstacle := _head_obstacle(kernels):
        return _withheld((*sizes, *shapes), obstacle)
    head, lengths, widths = kernels.head, kernels.column("length"), kernels.column("width")
    areas = kernels.column("area") / kernels.reference**2
    deviations = (areas / (kernels.mean(areas, head).value or 1) - 1) ** 2
    variance = kernels.mean(deviations, head)
    traits = {
        sizes[0]: kernels.mean(lengths, head),
        sizes[1]: kernels.mean(widths, head),
        shapes[0]: kernels.mean(lengths / widths, head),
        shapes[1]: replace(variance, value=100 * (variance.value or 0) ** 0.5),
    }
    if unit == "mm" and not kernels.scaled.all():
        traits |= _withheld(sizes, "Some scans have no resolution. Type their dpi.")
    return traits


def _brokens(kernels: Kernels) -> TraitValues:
    keys = [*BROKEN_LENGTHS, "head_percent", *["reference_length_mm"] * bool(kernels.scaled.all())]
    if not (kernels.has_reference and kernels.grain.any()):
        return _withheld(keys, _head_obstacle(kernels))
    grain, lengths, volumes = kernels.grain, kernels.relative_length, kernels.relative_volumes
    traits = {
        key: kernels.percent(grain & (lengths >= low) & (lengths < high), grain, volumes, lengths)
        for key, (low, high) in BROKEN_LENGTHS.items()
    }
    traits["head_percent"] = kernels.percent(kernels.head, grain, volumes, -lengths)
    traits["reference_length_mm"] = TraitValue(
        float(kernels.reference[0]), objects=_descending(-np.abs(lengths - 1), kernels.head)
    )
    note = "The sample has too few whole kernels, so the variety's reference length is used."
    return {key: replace(traits[key], note=note if kernels.uses_cultivar else "") for key in keys}


def _thousand_kernel_weights(kernels: Kernels) -> TraitValues:
    as_is = dry = _thousand_kernel_weight(kernels)
    if as_is.value is not None:
        if (moisture := kernels.inputs.moisture_percent) is None:
            dry = TraitValue(missing_reason="Type the sample's moisture.")
        else:
            dry = replace(as_is, value=as_is.value * (1 - moisture / 100))
    return {"thousand_kernel_weight_g": as_is, "thousand_kernel_weight_dry_g": dry}


def _thousand_kernel_weight(kernels: Kernels) -> TraitValue:
    """Share each weighed scan's mass among its objects by volume, and average over the whole kernels.

    An object that was weighed but not measured counts as an average one.
    """
    weighed = {index: scan for index, scan in enumerate(kernels.scans) if scan.mass_g}
    if not weighed:
        return TraitValue(missing_reason="Type the mass of the scanned grain.")
    if {scan.fraction for scan in weighed.values()} != {scan.fraction for scan in kernels.scans}:
        return TraitValue(missing_reason="Type the mass of one scan of each fraction.")
    masses_g = np.zeros(len(kernels.scan))
    for index, scan in weighed.items():
        here = kernels.counted & (kernels.scan == index)
        measured_share = here.sum() / max(here.sum() + scan.unmeasured, 1)
        if measured_share < 1 - MAX_UNMEASURED_SHARE:
            return TraitValue(
                missing_reason="Too many objects are doubtful, in clumps or on the border. "
                "Check the doubtful ones, or spread the kernels and rescan."
            )
        masses_g[here] = (
            (scan.mass_g or 0) * measured_share * kernels.volumes[here] / kernels.volumes[here].sum()
        )
    whole = kernels.head & (masses_g > 0)
    if not (kernels.has_reference and whole.any()):
        return TraitValue(
            missing_reason=_head_obstacle(kernels) or "The scans that have a mass show no whole kernels."
        )
    mean_g = np.average(masses_g[whole], weights=kernels.weigh(masses_g > 0, masses_g)[whole])
    densities = (1000 * masses_g / kernels.volumes)[whole & kernels.scaled]
    lightest, heaviest = PLAUSIBLE_MG_PER_MM3
    is_plausible = ((densities > lightest) & (densities < heaviest)).all()
    return TraitValue(
        1000 * float(mean_g),
        int(whole.sum()),
        _descending(masses_g, whole),
        missing_reason=""
        if is_plausible
        else "The mass is too high or too low for kernels of this size. Check the mass and the dpi.",
    )


def _colour(kernels: Kernels) -> TraitValues:
    keys = [f"kernel_lab_{axis}" for axis in "lab"]
    among = kernels.grain if kernels.has_reference else kernels.own
    if not among.any():
        return _withheld(keys, "There are no kernels.")
    rgb = np.column_stack([kernels.column(f"{primary}_mean") for primary in ("red", "green", "blue")])
    return {key: kernels.mean(axis, among) for key, axis in zip(keys, rgb2lab(rgb / 255).T, strict=True)}


def _chalk(kernels: Kernels, yellowness: TraitValue) -> TraitValues:
    keys = ("chalky_percent", "chalkiness_percent")
    if (yellowness.value or 0) > MAX_MILLED_YELLOWNESS:  # paddy or brown rice
        return {}
    if obstacle := _head_obstacle(kernels) or next(filter(None, map(chalk_obstacle, kernels.scans)), ""):
        return _withheld(keys, obstacle)
    shares, head = kernels.join(chalk_shares), kernels.head
    areas = kernels.column("area") / kernels.reference**2
    chalky = kernels.percent(head & (shares >= MIN_CHALK_SHARE), head, np.ones(len(head)), shares)
    chalkiness = 100 * np.average(shares[head], weights=(areas * kernels.weights)[head])
    if not all(scan.chalk_threshold for scan in kernels.scans):
        chalky = replace(
            chalky,
            missing_reason="This is an estimate. A manager must set how white chalk is on this scanner.",
        )
    return dict(zip(keys, (chalky, replace(chalky, value=float(chalkiness))), strict=True))
