"""The two passes over a cube: a few bands of every pixel, then every band of the seeds' pixels."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from analysis.jit import cached_njit
from analysis.parallel import map_in_threads
from analysis.readers.envi import Cube
from analysis.spectra.reflectance import MIN_CLIPPED_VALUES, ReflectanceCorrection

PROBE_BANDS = 5
LEVELS_PER_UNIT = 200  # of reflectance, in a probe


@dataclass(frozen=True)
class SeedSums:
    """Summed reflectance and pixel counts, with a row per seed."""

    reflectance: NDArray[np.float64]  # (seeds, bands), summed over the measured pixels
    measured: NDArray[np.int64]
    saturated: NDArray[np.int64]
    missing: NDArray[np.int64]  # pixels with NaN or the no-data value, or in a dead column
    missing_by_band: NDArray[np.int64]  # (bands,)


def probe_bands(count: int) -> NDArray[np.intp]:
    """Return the indices of the few bands used to find seeds: spread out, and clear of the noisy ends."""
    return np.rint(np.linspace(0.15, 0.85, PROBE_BANDS) * (count - 1)).astype(np.intp)


def read_probe(cube: Cube, correction: ReflectanceCorrection) -> NDArray[np.uint8]:
    """Read the reflectance at `probe_bands`, as (PROBE_BANDS, lines, samples). Missing values become 0."""
    header = cube.header
    columns = np.arange(header.samples)
    # A dead element or column would draw a stripe through the picture, so its neighbour stands in.
    usable = np.flatnonzero(correction.usable_columns)
    columns = usable[np.searchsorted(usable, columns).clip(max=len(usable) - 1)]
    bands = _live_bands(correction.gain, columns, probe_bands(len(correction.bands)))
    dark, gain = correction.dark[columns, bands], correction.gain[columns, bands] * LEVELS_PER_UNIT
    stored_bands, no_data = correction.bands[bands], np.float32(correction.no_data)
    probe = np.empty((PROBE_BANDS, header.lines, header.samples), np.uint8)

    def fill(lines: slice) -> None:
        _probe(cube.block(lines), columns, stored_bands, dark, gain, no_data, probe, lines.start)

    map_in_threads(fill, cube.blocks())
    return probe


def sum_seeds(
    cube: Cube, correction: ReflectanceCorrection, labels: NDArray[np.uint16], seeds: int
) -> SeedSums:
    """Sum the reflectance of each seed's pixels.

    A pixel counts in all bands or in none: otherwise a masked glint would put a dip in the spectrum.
    If many values share a highest count that is above the white's, the sensor clipped there.
    """
    bands, no_data = correction.bands, np.float32(correction.no_data)
    sensor = (correction.dark, correction.gain, correction.usable_columns, correction.ceilings)

    def sum_block(lines: slice) -> tuple[slice, NDArray, NDArray, NDArray, NDArray]:
        # Seeds are numbered in the order scanned, so a block holds a short run of them.
        here = labels[lines]
        last = int(here.max())
        first = min(last, int((here - np.uint16(1)).min()))
        parts = (
            np.zeros((last - first, len(bands))),
            np.zeros((3, last - first), np.int64),
            np.zeros(len(bands), np.int64),
            np.array([correction.white_peak + 1, 0], np.float32),
        )
        _sum(cube.block(lines), here, first, bands, *sensor, no_data, *parts)
        return slice(first, last), *parts

    sums, tallies = np.zeros((seeds, len(bands))), np.zeros((3, seeds), np.int64)
    missing_by_band = np.zeros(len(bands), np.int64)
    peaks: Counter[float] = Counter()
    for rows, block_sums, block_tallies, block_missing, (peak, times) in map_in_threads(
        sum_block, cube.blocks()
    ):
        sums[rows] += block_sums
        tallies[:, rows] += block_tallies
        missing_by_band += block_missing
        peaks[peak] += int(times)
    if peaks[highest := max(peaks)] >= MIN_CLIPPED_VALUES:
        ceilings = np.append(correction.ceilings, np.float32(highest))
        return sum_seeds(cube, replace(correction, ceilings=ceilings, white_peak=np.inf), labels, seeds)
    measured, saturated, missing = tallies
    return SeedSums(sums, measured, saturated, missing, missing_by_band)


@cached_njit()
def _live_neighbour(gain: NDArray, band: int, step: int) -> int:
    """The first live band from `band` on in one direction, or failing that in the other."""
    for direction in (step, -step):
        other = band
        while 0 <= other < len(gain):
            if gain[other] > 0:
                return other
            other += direction
    return band


@cached_njit()
def _live_bands(gain: NDArray, columns: NDArray, wanted: NDArray) -> NDArray:
    bands = np.empty((len(wanted), len(columns)), np.intp)
    for k in range(len(wanted)):
        for x in range(len(columns)):
            bands[k, x] = _live_neighbour(gain[columns[x]], wanted[k], 1)
    return bands


@cached_njit(nogil=True)
def _probe(
    block: NDArray,
    columns: NDArray,
    bands: NDArray,
    dark: NDArray,
    gain: NDArray,
    no_data: np.float32,
    probe: NDArray,
    first_line: int,
) -> None:
    values = np.empty((PROBE_BANDS, len(columns)), np.float32)
    for line in range(len(block)):
        # This loop order reads BIP in one pass, and BIL and BSQ as a few sequential streams.
        for x in range(len(columns)):
            for k in range(PROBE_BANDS):
                values[k, x] = block[line, np.uintp(columns[x]), np.uintp(bands[k, x])]
        for k in range(PROBE_BANDS):
            levels = probe[k, first_line + line]
            for x in range(len(columns)):
                level = (values[k, x] - dark[k, x]) * gain[k, x] + np.float32(0.5)
                known = (level > 0) & (values[k, x] != no_data)
                levels[x] = np.int32(min(level, np.float32(255)) if known else np.float32(0))


@cached_njit(nogil=True)
def _sum(
    block: NDArray,
    labels: NDArray,
    first_row: int,
    bands: NDArray,
    dark: NDArray,
    gain: NDArray,
    usable_columns: NDArray,
    ceilings: NDArray,
    no_data: np.float32,
    sums: NDArray,
    tallies: NDArray,
    missing_by_band: NDArray,
    peak: NDArray,
) -> None:
    measured, saturated, missing = tallies[0], tallies[1], tallies[2]
    lowest_ceiling = peak[0]
    for ceiling in ceilings:  # not `ceilings.min()`, for which Numba imports SciPy at every start
        lowest_ceiling = min(lowest_ceiling, ceiling)
    columns = np.empty(labels.shape[1], np.uintp)
    gathered = np.empty((labels.shape[1], len(bands)), np.float32)
    for line in range(len(block)):
        count = _gather(block[line], labels[line], bands, columns, gathered)
        for i in range(count):
            x = columns[i]
            seed, pixel, gains, darks = labels[line, x] - 1 - first_row, gathered[i], gain[x], dark[x]
            if not usable_columns[x]:
                missing[seed] += 1
                continue
            # One vectorised pass accepts nearly every pixel; only the rest get the slower checks.
            doubtful = False
            for b in range(len(pixel)):
                doubtful |= ~(abs(pixel[b]) < lowest_ceiling) | (pixel[b] == no_data) | (gains[b] == 0)
            if doubtful and _is_missing(pixel, gains, no_data, missing_by_band):
                missing[seed] += 1
                continue
            if doubtful and _is_saturated(pixel, gains, ceilings):
                saturated[seed] += 1
                continue
            if doubtful:
                _count_peak(pixel, gains, peak)
            for b in range(len(pixel)):
                pixel[b] = (pixel[b] - darks[b]) * gains[b]
            if doubtful:
                _interpolate_dead_bands(pixel, gains)
            total = sums[seed]
            for b in range(len(pixel)):
                total[b] += pixel[b]
            measured[seed] += 1


@cached_njit()
def _gather(line: NDArray, labels: NDArray, bands: NDArray, columns: NDArray, gathered: NDArray) -> int:
    """Copy out the seeds' pixels of one line and their columns; return how many."""
    count = 0
    for x in range(len(labels)):
        if labels[x]:
            columns[count] = x
            count += 1
    for b in range(len(bands) if count else 0):
        row = line[:, bands[b]]
        for i in range(count):
            gathered[i, b] = row[columns[i]]
    return count


@cached_njit()
def _is_missing(pixel: NDArray, gains: NDArray, no_data: np.float32, missing_by_band: NDArray) -> bool:
    found = False
    for b in range(len(pixel)):
        lost = (gains[b] > 0) & (~np.isfinite(pixel[b]) | (pixel[b] == no_data))
        missing_by_band[b] += lost
        found |= lost
    return found


@cached_njit()
def _is_saturated(pixel: NDArray, gains: NDArray, ceilings: NDArray) -> bool:
    peak = np.float32(0)
    for b in range(len(pixel)):
        if gains[b] > 0 and pixel[b] > peak:
            peak = pixel[b]
    found = False
    for ceiling in ceilings:  # not `in`, for which Numba imports SciPy at every start
        found |= peak == ceiling
    return found


@cached_njit()
def _count_peak(pixel: NDArray, gains: NDArray, peak: NDArray) -> None:
    """Update `peak`: the highest count so far, and how many values have it."""
    for b in range(len(pixel)):
        if gains[b] > 0 and pixel[b] >= peak[0]:
            peak[1] = peak[1] + 1 if pixel[b] == peak[0] else 1
            peak[0] = pixel[b]


@cached_njit()
def _interpolate_dead_bands(pixel: NDArray, gains: NDArray) -> None:
    for b in range(len(pixel)):
        if gains[b] == 0:
            below, above = _live_neighbour(gains, b, -1), _live_neighbour(gains, b, 1)
            share = (b - below) / (above - below) if above != below else 0
            pixel[b] = pixel[below] + share * (pixel[above] - pixel[below])
