"""Convert counts to reflectance, (I − D) / (W − D), for each column and band of the sensor."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Finding
from analysis.parallel import map_in_threads
from analysis.readers.envi import Cube, Header
from analysis.spectra.capture import CubeCapture, exposure_ratio

# Headers rarely give the bit depth. These are the full counts of 10 to 16 bits, less the one that some
# cameras reserve, and shifted left to fill 16 bits.
FULL_COUNTS = (*(2**bits - spare for bits in range(10, 17) for spare in (1, 2)), 65472, 65520, 65532)
MIN_CLIPPED_VALUES = 12  # noise does not give the very highest count this often
DEAD_RESPONSE = 0.1  # of the band's median response
OFF_TILE_RESPONSE = 1 / 3  # of the median column's: a dimmer one looked past the edge of the white tile
MAX_DEAD_SHARE = 0.05  # of a column's bands; beyond it the column is masked, not interpolated
CLEAR_OF_ZERO_COUNTS = 50  # with a dark level above this, noise never reaches 0, so a 0 is a lost value


@dataclass(frozen=True)
class ReflectanceCorrection:
    """Reflectance is (value − dark) × gain. The tables are (samples, kept bands)."""

    bands: NDArray[np.intp]
    wavelengths_nm: NDArray[np.float64]
    dark: NDArray[np.float32]
    gain: NDArray[np.float32]  # 0 where the sensor's element is dead
    usable_columns: NDArray[np.bool_]
    ceilings: NDArray[np.float32]  # a pixel whose highest count is one of these is saturated
    no_data: float  # NaN where there is no such value
    findings: tuple[Finding, ...] = ()
    white_peak: float = np.inf  # the highest count in the white reference; a sensor clips no lower


def reflectance_correction(capture: CubeCapture) -> ReflectanceCorrection:
    """Compute the dark levels and gains from a capture's references, and find dead and saturated elements."""
    header = capture.cube.header
    no_data = np.nan if header.ignore_value is None else header.ignore_value
    if not capture.references:
        scale = 1 if header.gains_give_reflectance else header.reflectance_scale or 1
        zero, gain = (
            np.tile(by_band[capture.bands].astype(np.float32), (header.samples, 1))
            for by_band in (-header.offsets / header.gains, header.gains / scale)
        )
        ceilings = np.array([] if header.dtype.kind == "f" else [np.iinfo(header.dtype).max], np.float32)
        columns = np.ones(header.samples, bool)
        return ReflectanceCorrection(
            capture.bands, capture.wavelengths_nm, zero, gain, columns, ceilings, no_data
        )

    white_name = capture.references[0].header.name
    means = list(map_in_threads(partial(_mean_line, bands=capture.bands), capture.references))
    white, dark, *white_dark = (
        _in_counts_of(header, mean, reference.header, capture.bands)
        for mean, reference in zip(means, capture.references, strict=True)
    )
    response = white - (white_dark[0] if white_dark else dark)
    level, dark_level = _median(response), _median(dark)
    # A band is lit when its response stands clear of the noise between columns and of the dark level's drift.
    lit = level > np.maximum(2 * _median(np.abs(response - np.roll(response, 1, axis=0))), 0.05 * dark_level)
    if lit.mean() <= 0.5:
        raise BadInputError(
            f"{white_name}: the white reference is no brighter than the dark one. They may be swapped, "
            "or the lamp was off."
        )

    ceilings = _ceilings(header, means[0].max())
    white_ceilings = _ceilings(capture.references[0].header, means[0].max())
    clipped = means[0] > white_ceilings.min(initial=_clipping_level(capture.references[0])) - 1
    live = ((response > DEAD_RESPONSE * level) & ~clipped)[:, lit]
    usable_columns = (~live).sum(axis=1) <= min(max(1, MAX_DEAD_SHARE * lit.sum()), lit.sum() - 1)
    usable_columns &= response.sum(axis=1) > OFF_TILE_RESPONSE * level.sum()
    if usable_columns.mean() < 0.5:
        cause = "is saturated" if clipped.sum() > (~live).sum() / 2 else "is no brighter than the dark one"
        raise BadInputError(f"{white_name}: the white reference {cause} in most columns. Record it again.")

    ratio = exposure_ratio(capture.references[0].header, header)
    gain = np.divide(ratio, response[:, lit], out=np.zeros(live.shape, np.float32), where=live)
    if header.ignore_value is None and dark_level.min() > CLEAR_OF_ZERO_COUNTS:
        no_data = 0
    return ReflectanceCorrection(
        capture.bands[lit],
        capture.wavelengths_nm[lit],
        np.ascontiguousarray(dark[:, lit]),
        gain,
        usable_columns,
        ceilings,
        no_data,
        _findings(capture.wavelengths_nm[~lit], ratio),
        float(white[:, lit].max(where=live, initial=0)),
    )


def _in_counts_of(
    cube: Header, counts: NDArray[np.float32], reference: Header, bands: NDArray[np.intp]
) -> NDArray[np.float32]:
    """Convert a reference's stored values to the cube's, by the gains and offsets in their headers."""
    factor, shift = reference.gains / cube.gains, (reference.offsets - cube.offsets) / cube.gains
    return counts * factor[bands].astype(np.float32) + shift[bands].astype(np.float32)


def _ceilings(header: Header, white_peak: float) -> NDArray[np.float32]:
    """Return the counts at which this sensor may saturate."""
    stated = header.ceiling or (255 if header.dtype.itemsize == 1 else None)
    counts = np.array((stated - 1, stated) if stated else FULL_COUNTS, np.float32)
    return counts[counts >= white_peak]


def _clipping_level(white: Cube) -> float:
    """Return the count at which a white reference is cut off flat, or infinity."""
    first, last = white.block(slice(1)), white.block(slice(-1, None))
    peak = float(first.max())
    at_peak = np.count_nonzero((first == peak) & (last == peak))
    is_flat = at_peak >= MIN_CLIPPED_VALUES and at_peak > np.count_nonzero(first >= peak - 4) / 2
    return peak if is_flat and (first != last).any() else np.inf


def _mean_line(reference: Cube, bands: NDArray[np.intp]) -> NDArray[np.float32]:
    header = reference.header
    # Whole numbers add exactly, and faster, while the sum fits.
    exact = header.dtype.kind == "u" and header.dtype.itemsize <= 2 and header.lines <= 1 << 16
    dtype = np.uint32 if exact else np.float64
    total = sum(reference.block(lines).sum(axis=0, dtype=dtype) for lines in reference.blocks())
    mean = (np.asarray(total)[:, bands] / header.lines).astype(np.float32)
    if not np.isfinite(mean).all():
        raise BadInputError(f"{header.name}: the reference holds values that are not numbers (NaN).")
    return mean


def _median(table: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the median of each band, several times faster than `np.median`."""
    return np.sort(table, axis=0)[len(table) // 2]


def _findings(unlit_nm: NDArray[np.float64], white_exposure_ratio: float) -> tuple[Finding, ...]:
    findings = []
    if len(unlit_nm):
        message = (
            f"{len(unlit_nm)} bands from {unlit_nm[0]:g} to {unlit_nm[-1]:g} nm were left out. The white "
            "reference is no brighter than the dark one there."
        )
        findings.append(Finding("unlit-bands", message))
    if white_exposure_ratio != 1:
        message = (
            f"The white reference had {white_exposure_ratio:.3g} times the cube's exposure and was "
            "scaled to match. For more exact results, record it at the same exposure."
        )
        findings.append(Finding("white-exposure", message))
    return tuple(findings)
