"""Compute the traits that `analysis/flour/pipeline.py` declares. docs/traits.md defines them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from skimage.color import deltaE_ciede2000

from analysis.traits import TraitInputs, TraitScan, TraitValue


def measure_traits(inputs: TraitInputs) -> dict[str, TraitValue]:
    """Return each trait of the flour, by key."""
    scans = inputs.scans
    colour = {
        f"lab_{axis}": TraitValue(float(mean)) for axis, mean in zip("lab", _mean_lab(scans), strict=True)
    }
    return colour | {"specks_per_cm2": _speck_density(scans), "delta_e": _colour_difference(scans)}


def _mean_lab(scans: Sequence[TraitScan]) -> NDArray[np.float64]:
    return np.mean([[scan.facts["lab"][axis] for axis in "lab"] for scan in scans], axis=0)


def _speck_density(scans: Sequence[TraitScan]) -> TraitValue:
    areas_cm2 = [scan.facts["area_cm2"] for scan in scans]
    if not all(areas_cm2):
        return TraitValue(missing_reason="A scan has no resolution. Type its dpi.")
    specks = sum(scan.facts["specks"] for scan in scans)
    return TraitValue(specks / sum(areas_cm2), n=specks)


def _colour_difference(scans: Sequence[TraitScan]) -> TraitValue:
    """Return CIEDE2000 between the mean colours of the scans and of their references."""
    if not all(scan.reference for scan in scans):
        return TraitValue(missing_reason="This scanner has no reference sample. Ask a manager to choose one.")
    reference = np.mean([_mean_lab(scan.reference) for scan in scans], axis=0)
    return TraitValue(float(deltaE_ciede2000(reference, _mean_lab(scans))))
