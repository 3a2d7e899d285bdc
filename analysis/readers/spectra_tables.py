"""Tables with a row per spectrum, the sample's name first and wavelengths as headers."""

import re

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.readers.tables import Table

MIN_BANDS = 3
MARKED_THOUSANDS = re.compile(r"(?<!\d)\d{1,2}[.,]\d{3}(?![\d.,])")
YEARS = range(1980, 2100)
MAX_WAVELENGTH_NM = 2600  # of the near infrared; FT instruments count from about 3,600 cm⁻¹ up


def band_headers(table: Table) -> tuple[list[int], NDArray[np.float64]]:
    """The indices of the columns that hold the spectrum and their wavelengths in nm, rising."""
    numbers = table.header_numbers()
    indices = np.array(sorted(numbers), int)
    # A single numeric heading, such as a year, is not a band.
    runs = [run.tolist() for run in np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)]
    columns = [column for run in runs if len(run) >= MIN_BANDS for column in _without_years(run, numbers)]
    if not columns:
        raise BadInputError(f"{table.name}: no spectra found: the headers must be wavelengths, such as 1100.")
    columns = _with_detached_bands(columns, numbers)
    if columns[0] == 0:
        raise BadInputError(f"{table.name}: the first column must name the sample, but it holds a band.")
    values = _resolve_thousands(table, columns, np.array([numbers[column] for column in columns]))
    if values.min() <= 0 or (values.min() < 100 and not (values % 1).any()):
        raise BadInputError(f"{table.name}: the headers number the bands; they must be wavelengths in nm.")
    nm = values * 1000 if values.max() < 30 else 1e7 / values if values.min() > MAX_WAVELENGTH_NM else values
    order = np.argsort(nm)
    if (repeated := order[1:][np.diff(nm[order]) < 0.001]).size:
        raise BadInputError(f"{table.name}: two columns are headed {values[repeated[0]]:g}.")
    _check_headings(table, columns, values)
    return [columns[index] for index in order], nm[order]


def _resolve_thousands(table: Table, columns: list[int], values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Correct headings such as 1,000, which were parsed as 1.

    They mean thousands if all the headings are like that, or if they continue a series such as 996, 998.
    """
    small, scaled = values < 30, (values * 1000).round(6)
    if all(MARKED_THOUSANDS.search(table.header[column]) for column in columns):
        return np.where(small, scaled, values)
    if values.max() < 100 or not small.any():
        return values
    whole = np.where(small, scaled, values)
    steps = np.abs(np.diff(whole))
    plain = ~(small[:-1] | small[1:])
    usual_step = np.median(steps[plain] if plain.any() else steps)
    jumps = np.flatnonzero(~plain & (steps > 5 * usual_step))
    if jumps.size:
        heading = table.header[columns[jumps[0] if small[jumps[0]] else jumps[0] + 1]]
        raise BadInputError(
            f"{table.name}: “{heading}” is no wavelength like the other headings. Put a word in that heading."
        )
    return whole


def _with_detached_bands(columns: list[int], numbers: dict[int, float]) -> list[int]:
    """Add the one or two bands that a column of notes has cut off, if they continue the others' spacing."""
    values = [numbers[column] for column in columns]
    step = np.median(np.abs(np.diff(values))) if len(values) > 1 else 0
    strays = sorted(
        numbers.keys() - set(columns), key=lambda stray: np.abs(np.subtract(columns, stray)).min()
    )
    kept = list(columns)
    for stray in strays:
        # In steps; one band between may have lost its heading.
        reach = 1.3 if numbers[stray] in YEARS else 2.3
        if 0.7 * step < np.abs(np.subtract(values, numbers[stray])).min() < reach * step:
            kept.append(stray)
            values.append(numbers[stray])
    return sorted(kept)


def _check_headings(table: Table, columns: list[int], values: NDArray[np.float64]) -> None:
    """Refuse a numeric column that stands where a band is missing: that band's heading is mistyped."""
    steps = np.abs(np.diff(values))
    for place in np.flatnonzero(np.diff(columns) == 2):
        between = columns[place] + 1
        if 1.7 < steps[place] / np.median(steps) < 2.3 and table.is_numeric(between):
            raise BadInputError(
                f"{table.name}: the heading “{table.header[between]}”, between {values[place]:g} and "
                f"{values[place + 1]:g}, is not a wavelength."
            )


def _without_years(run: list[int], numbers: dict[int, float]) -> list[int]:
    """Drop a year at either end of a run of bands. It is recognised by the jump to its neighbour."""
    values = np.array([numbers[column] for column in run])
    steps = np.abs(np.diff(values))
    years = [run[end] for end in (0, -1) if values[end] in YEARS and steps[end] > 10 * np.median(steps)]
    return [column for column in run if column not in years]


def read_spectra(table: Table) -> tuple[NDArray[np.float64], NDArray[np.float64], dict[int, BadInputError]]:
    """The wavelengths in nm, the spectra as (rows, bands), and what is wrong with each row that has a gap."""
    columns, nm = band_headers(table)
    values = table.numbers(columns)
    gaps = ~np.isfinite(values)
    faults = {
        row: table.error(row, columns[gaps[row].argmax()], "the spectrum has no value here (blank or NaN)")
        for row in np.flatnonzero(gaps.any(axis=1)).tolist()
    }
    return nm, values, faults
