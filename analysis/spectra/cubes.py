"""Extract the mean reflectance of each seed in a cube."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Extraction, Finding, Pictures, Source
from analysis.features import Features
from analysis.imaging.previews import make_overview
from analysis.spectra.bands import band_columns
from analysis.spectra.capture import CubeCapture, open_capture
from analysis.spectra.pixels import LEVELS_PER_UNIT, SeedSums, probe_bands, read_probe, sum_seeds
from analysis.spectra.reflectance import ReflectanceCorrection, reflectance_correction
from analysis.spectra.seeds import Seeds, edge_pixels, find_seeds

MAX_SEEDS = np.iinfo(np.uint16).max
MIN_MEASURED_SHARE = 0.25  # of a seed's pixels; with fewer, only its rim is left
MAX_SEED_REFLECTANCE = 1.25  # over all bands; no grain is brighter than the white standard
TOUCHING_AREAS = 1.8  # times the median area
BLUE_GREEN_RED = [0, 2, 4]  # of the probe's bands


def extract_cube(source: Source) -> Extraction:
    capture = open_capture(source)
    correction = reflectance_correction(capture)
    nm, header = correction.wavelengths_nm, capture.cube.header
    probe = read_probe(capture.cube, correction)
    found = find_seeds(_mask_outside_region(probe, source))
    if not len(found):
        if np.percentile(probe, 99) > MAX_SEED_REFLECTANCE * LEVELS_PER_UNIT:
            raise _too_bright(capture, "the cube is far brighter than white")
        cause = "nothing larger than dust differs from the background"
        if not probe.any():
            cause = "the cube is black, or its values are not numbers (NaN)"
        raise BadInputError(f"{source.name}: no seeds were found: {cause}.")
    if len(found) > MAX_SEEDS:
        raise BadInputError(
            f"{source.name}: {len(found):,} seeds were found, and the limit is {MAX_SEEDS:,}. Scan fewer "
            "seeds."
        )

    sums = sum_seeds(capture.cube, correction, found.mask(), len(found))
    kept = sums.measured >= MIN_MEASURED_SHARE * found.areas_px
    if not kept.any():
        raise BadInputError(f"{source.name}: {_why_unmeasured(sums, nm)}.")
    seeds = found.take(kept)
    spectra = (sums.reflectance[kept] / sums.measured[kept, None]).astype(np.float32)
    if (level := np.median(spectra.mean(axis=1))) > MAX_SEED_REFLECTANCE:
        raise _too_bright(capture, f"the seeds are {level:.1f} times as bright as white")

    facts = {
        "kind": "cube",
        "quantity": "reflectance",
        "references": [reference.header.name for reference in capture.references],
        "false_colour_nm": nm[probe_bands(len(nm))[BLUE_GREEN_RED[::-1]]].tolist(),
        "areas_px": seeds.areas_px.tolist(),
        "specks": seeds.specks,
        "measured_px": int(sums.measured[kept].sum()),
        "saturated_px": int(sums.saturated.sum()),
        "missing_px": int(sums.missing.sum()),
        "dead_elements": int((correction.gain[correction.usable_columns] == 0).sum()),
        "dead_columns": int((~correction.usable_columns).sum()),
    }
    return Extraction(
        features=Features(spectra, band_columns(nm)),
        positions=seeds.positions(),
        size_px=(header.samples, header.lines),
        pictures=lambda: _pictures(probe, seeds),
        mask=seeds.mask,
        findings=(*correction.findings, *_sensor_findings(correction), *_seed_findings(found, sums, kept)),
        facts=facts,
    )


def _too_bright(capture: CubeCapture, sign: str) -> BadInputError:
    cause = (
        f"the white reference, {capture.references[0].header.name}, is too dark or belongs to another cube"
        if capture.references
        else "the scale in its header is wrong"
    )
    return BadInputError(f"{capture.cube.header.name}: {sign}, so {cause}.")


def _mask_outside_region(probe: NDArray[np.uint8], source: Source) -> NDArray[np.uint8]:
    """Return the probe with everything outside the source's region set to the region's background."""
    if source.region is None:
        return probe
    x, y, width, height = source.region_within(probe.shape[1:])
    box = np.s_[:, y : y + height, x : x + width]
    painted = np.empty_like(probe)
    painted[:] = np.median(edge_pixels(probe[box]), axis=1)[:, None, None]
    painted[box] = probe[box]
    return painted


def _why_unmeasured(sums: SeedSums, nm: NDArray[np.float64]) -> str:
    if sums.saturated.sum() >= sums.missing.sum():
        return "the seeds are saturated. Scan them with a shorter exposure"
    if sums.missing_by_band.any():
        worst_nm = nm[sums.missing_by_band.argmax()]
        return f"the seeds have NaN or no-data values, mostly at {worst_nm:g} nm"
    return "the seeds lie where the white reference is saturated or no brighter than the dark one"


def _sensor_findings(correction: ReflectanceCorrection) -> Iterator[Finding]:
    if elements := (correction.gain[correction.usable_columns] == 0).sum():
        yield Finding(
            "dead-pixels",
            f"Dead sensor pixels: {elements}. Their values were estimated from the bands beside them.",
        )
    if columns := (~correction.usable_columns).sum():
        message = f"Sensor columns left out: {columns}. The white reference is dark or saturated there."
        yield Finding("dead-columns", message)


def _seed_findings(seeds: Seeds, sums: SeedSums, kept: NDArray[np.bool_]) -> Iterator[Finding]:
    total = seeds.areas_px.sum()
    if saturated := sums.saturated.sum():
        yield Finding("saturated", f"Saturated pixels were left out: {saturated:,} of the seeds' {total:,}.")
    if missing := sums.missing.sum():
        message = f"Pixels without a value were left out: {missing:,} of the seeds' {total:,}."
        yield Finding("missing-pixels", message)
    if lost := (~kept).sum():
        yield Finding("masked-seeds", f"Seeds left out because most of their pixels were not usable: {lost}.")
    if touching := (seeds.areas_px > TOUCHING_AREAS * np.median(seeds.areas_px)).sum():
        message = f"Large objects that may be touching seeds: {touching}. Each was measured as one seed."
        yield Finding("touching", message)


def _pictures(probe: NDArray[np.uint8], seeds: Seeds) -> Pictures:
    bands = probe[BLUE_GREEN_RED]
    brightest = max(1, np.percentile(bands[:, ::2, ::2], 99.8))
    stretch = (255 * (np.arange(256) / brightest).clip(max=1) ** 0.7).astype(np.uint8)
    outlines = [seeds.patch(row).outline() for row in range(len(seeds))]
    return Pictures(make_overview(np.dstack(list(stretch[bands]))), outlines)
