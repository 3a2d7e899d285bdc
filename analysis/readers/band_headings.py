"""Find the columns of a table that hold a spectrum, and their wavelengths."""

import re
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.readers.number_parsing import NumberStyle, UnreadableNumberError, is_number, parse_number
from analysis.readers.tables import Table, normalise_text

MIN_BANDS = 3
MIN_BANDS_IF_DOUBTFUL = 10  # a few numbered headings are sieves, years or replicates
YEARS = range(1980, 2100)
MIN_WAVELENGTH_NM = 100
MAX_NIR_WAVELENGTH_NM = 2600  # FT instruments count from about 3,600 cm⁻¹ up
MAX_WAVELENGTH_UM = 30  # where no unit is stated
MAX_WAVELENGTH_NM = 100_000

# These match text from `normalise_text`, which writes cm⁻¹ as cm−1.
UNITS = {
    "cm-1": r"cm\^?[-−_.]1|1/cm|wave ?numbers?|wn",
    "um": r"[uμ]m|microns?|micromet(?:er|re)s?",
    "nm": r"nm|nanomet(?:er|re)s?",
}
NUMBERED_HEADING = re.compile(
    r"(?P<prefix>[^\W\d][^\d]*?)?[ _.:(\[-]*(?<![\d,])(?P<number>\d{1,15}(?:[., ']\d+){0,2}(?:e[-+]?\d\d?)?)"
    rf"[ _(\[]*(?P<unit>{'|'.join(UNITS.values())})?[)\]]?"
)
MARKED_THOUSANDS = re.compile(r"(?<!\d)\d{1,2}[.,]\d{3}(?![\d.,])")
PLAIN_PREFIXES = {"x", "nm", "wl"}
# What an instrument exports beside the spectrum: the counts that it was computed from.
RAW_SIGNAL = re.compile(r"(?<![a-z])(?:raw|wr|white|dark|reference|background|counts?|sd|std)(?![a-z])")


class Bands(NamedTuple):
    """A table's spectrum."""

    columns: list[int]
    nm: NDArray[np.float64]  # rising


def stated_unit(text: str) -> str:
    """Return "nm", "um" or "cm-1" if the text names that unit, else ""."""
    text = normalise_text(text)
    return next(
        (unit for unit, words in UNITS.items() if re.search(rf"(?<![a-z])(?:{words})(?![a-z])", text)), ""
    )


def heading_number(heading: str) -> tuple[str, float] | None:
    """Split a heading such as 950, 950,5 nm, X950 or Abs_950 into its prefix and number. 1,100 is 1.1."""
    match = NUMBERED_HEADING.fullmatch(normalise_text(heading))
    if not match or not is_number(match["number"]) or heading.startswith(("-", ".")):
        return None
    prefix = match["prefix"] or ""
    number = parse_number(match["number"], NumberStyle({".", ","}, set()))
    return "" if prefix in PLAIN_PREFIXES else prefix, number


def spectrum_columns(table: Table) -> set[int]:
    """Return the columns that hold spectra. Numbered sieves, years and replicates are not among them."""
    series = _numbered_series(table).items()
    return {column for prefix, numbers in series if _is_like_spectrum(prefix, numbers) for column in numbers}


def find_bands(table: Table) -> Bands:
    """Return the table's bands. Refuses headings that are missing, mistyped or not wavelengths."""
    _check_has_headings(table)
    numbers = _choose_series(table)
    indices = np.array(sorted(numbers), int)
    # A single numeric heading, such as a year, is not a band.
    runs = [run.tolist() for run in np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)]
    columns = [column for run in runs if len(run) >= MIN_BANDS for column in _without_years(run, numbers)]
    if not columns or all(numbers[column] in YEARS for column in columns):
        raise BadInputError(
            f"{table.name}: no spectra found. The column headings must be wavelengths, such as 1100."
        )
    columns = _with_detached_bands(columns, numbers)
    if columns[0] == 0:
        raise BadInputError(
            f"{table.name}: the first column must name the sample, but it is part of the spectrum. Add a "
            "column of sample codes."
        )
    unit = stated_unit(table.header[columns[0]]) or stated_unit(table.units[columns[0]])
    values = np.array([numbers[column] for column in columns])
    if unit != "um":
        values = _resolve_thousands(table, columns, values)
    if values.min() <= 0 or (values.min() < MIN_WAVELENGTH_NM and not (unit == "um" or (values % 1).any())):
        raise BadInputError(
            f"{table.name}: the headings are band numbers. Replace them with wavelengths in nm."
        )
    nm = to_nm(values, unit or _implied_unit(table, values))
    if nm.max() > MAX_WAVELENGTH_NM:
        raise BadInputError(f"{table.name}: the headings give {nm.max():g} nm. Check their unit.")
    order = np.argsort(nm)
    if (repeated := order[1:][np.diff(nm[order]) < 0.001]).size:
        raise BadInputError(
            f"{table.name}: two columns have the heading {values[repeated[0]]:g}. Correct or remove one."
        )
    _check_gaps(table, columns, values)
    _check_series(table, columns, values)
    _check_ends(table, columns)
    return Bands([columns[index] for index in order], nm[order])


def to_nm(values: NDArray[np.float64], unit: str) -> NDArray[np.float64]:
    return 1e7 / values if unit == "cm-1" else values * 1000 if unit == "um" else values


def is_regular(values: NDArray[np.float64]) -> bool:
    """Whether numbers only rise or only fall, mostly in even steps, as an instrument's wavelengths do."""
    steps = np.diff(values)
    if not len(steps) or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return bool(np.mean(np.abs(steps / np.median(steps) - 1) < 0.5) >= 0.8)


def _numbered_series(table: Table) -> dict[str, dict[int, float]]:
    """Return each series of numbered headings, as {prefix: {column: number}}."""
    series: dict[str, dict[int, float]] = defaultdict(dict)
    for column, heading in enumerate(table.header):
        if found := heading_number(heading):
            series[found[0]][column] = found[1]
    return {prefix: numbers for prefix, numbers in series.items() if len(numbers) >= MIN_BANDS}


def _is_like_spectrum(prefix: str, numbers: dict[int, float]) -> bool:
    values = np.array(list(numbers.values()))
    if np.isin(values, YEARS).all():
        return False
    # Of small numbers, only a long series that is not a count, such as “Protein 1” to “Protein 12”.
    is_count = bool(prefix) and not (values % 1).any()
    return bool(np.median(values) > 2 * MIN_WAVELENGTH_NM) or (
        len(values) >= MIN_BANDS_IF_DOUBTFUL and not is_count
    )


def _implied_unit(table: Table, values: NDArray[np.float64]) -> str:
    if values.max() < MAX_WAVELENGTH_UM:
        return "um"
    if values.min() > MAX_NIR_WAVELENGTH_NM:
        return "cm-1"
    # Mid-infrared wavenumbers, such as 4000 to 400, overlap the wavelengths of the near infrared.
    if np.mean(values > MAX_NIR_WAVELENGTH_NM) > 0.1 and len(values) >= MIN_BANDS_IF_DOUBTFUL:
        raise BadInputError(
            f"{table.name}: the headings from {values.min():g} to {values.max():g} could be in nm or in "
            f"cm-1. Write the unit in the first of them, such as “{values[0]:g} cm-1”."
        )
    return "nm"


def _choose_series(table: Table) -> dict[int, float]:
    """Return the series that is the spectrum, where the table also has raw counts or a few other numbers."""
    series = _numbered_series(table)
    likely = [prefix for prefix in series if _is_like_spectrum(prefix, series[prefix])]
    likely = likely or sorted(series, key=lambda prefix: len(series[prefix]))[-1:]
    long = [prefix for prefix in likely if len(series[prefix]) >= MIN_BANDS_IF_DOUBTFUL] or likely
    chosen = [prefix for prefix in long if not RAW_SIGNAL.search(prefix)] or long
    if len(chosen) > 1:
        first, second = (table.header[min(series[prefix])] for prefix in chosen[:2])
        raise BadInputError(
            f"{table.name}: each row has several spectra, which start at “{first}” and “{second}”. "
            "Keep the columns of only one."
        )
    return series[chosen[0]] if chosen else {}


def _check_has_headings(table: Table) -> None:
    """Refuse a table whose first row is a spectrum: uneven numbers, of the size of those below them."""
    columns = [column for column, heading in enumerate(table.header) if is_number(heading)]
    if len(columns) <= MIN_BANDS:
        return
    style = NumberStyle({".", ","}, set())
    top = np.array([parse_number(table.header[column], style) for column in columns])
    below = np.array([_leading_numbers(table, column, 1)[0] for column in columns])
    is_alike = np.abs(top - below) <= np.maximum(np.abs(below), np.ptp(np.nan_to_num(below)))
    # Wavelengths in µm are of a spectrum's size too, but they are evenly spaced.
    if (
        is_alike.mean() > 0.8
        and not (is_regular(top) and top.min() > 0.18)
        and np.median(top) not in range(200, 2600)
    ):
        raise BadInputError(
            f"{table.name}: the first row holds a spectrum, not headings. "
            "Add a row above it, with the wavelength of each column."
        )


def _leading_numbers(table: Table, column: int, count: int) -> NDArray[np.float64]:
    """Return the numbers in a column's first cells, with NaN for any other cell."""
    style = NumberStyle({".", ","}, set())
    texts = [str(cell) for cell in table.columns[column][:count]]
    numbers = np.full(len(texts), np.nan)
    for row, text in enumerate(texts):
        with suppress(UnreadableNumberError):
            numbers[row] = parse_number(text, style)
    return numbers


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
            f"{table.name}: “{heading}” does not look like the other wavelengths. If that column is not part "
            "of the spectrum, put a word in its heading."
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


def _without_years(run: list[int], numbers: dict[int, float]) -> list[int]:
    """Drop a year at either end of a run of bands. It is recognised by the jump to its neighbour."""
    values = np.array([numbers[column] for column in run])
    steps = np.abs(np.diff(values))
    years = [run[end] for end in (0, -1) if values[end] in YEARS and steps[end] > 10 * np.median(steps)]
    return [column for column in run if column not in years]


def _check_gaps(table: Table, columns: list[int], values: NDArray[np.float64]) -> None:
    """Refuse numeric columns that stand where bands are missing: their headings are mistyped."""
    steps = np.abs(np.diff(values))
    for place, (left, right) in enumerate(pairwise(columns)):
        if (
            right > left + 1
            and abs(steps[place] / np.median(steps) - (right - left)) < 0.3
            and table.is_numeric(left + 1)
        ):
            raise BadInputError(
                f"{table.name}: the heading “{table.header[left + 1]}”, between {values[place]:g} and "
                f"{values[place + 1]:g}, is not a wavelength."
            )


def _check_series(table: Table, columns: list[int], values: NDArray[np.float64]) -> None:
    """Refuse one heading that leaves an even series, such as 9500 for 950."""
    if len(values) < MIN_BANDS_IF_DOUBTFUL:
        return
    steps = np.diff(values)
    steps = steps / (np.median(steps) or 1)
    uneven = np.flatnonzero(np.abs(steps - 1) > 0.6).tolist()
    if uneven in ([0], [len(steps) - 1]) and not 0 < steps[uneven[0]] < 10:
        place = -1 if uneven[0] else 0
    elif len(uneven) == 2 and uneven[1] == uneven[0] + 1 and abs(steps[uneven].sum() - 2) < 0.3:
        place = uneven[1]
    else:
        return
    raise BadInputError(
        f"{table.name}: the heading “{table.header[columns[place]]}” does not continue the wavelengths "
        "beside it. Correct it. If that column is not part of the spectrum, put a word in its heading."
    )


def _check_ends(table: Table, columns: list[int]) -> None:
    """Refuse a column beside the first or last band whose values continue the spectra."""
    numbered = spectrum_columns(table)
    for beside, inward in ((columns[0] - 1, columns[:6]), (columns[-1] + 1, columns[:-7:-1])):
        if not 0 < beside < len(table.header) or beside in numbered:
            continue
        cells = np.column_stack([_leading_numbers(table, column, 50) for column in (beside, *inward)])
        cells = cells[np.isfinite(cells).all(axis=1)]
        if not len(cells):
            continue
        steps = np.median(np.abs(np.diff(cells)), axis=0)
        if steps[0] > max(3 * steps[1:].max(), 0.05 * np.median(np.abs(cells[:, 1]))):
            continue
        # Under a word, it may be a lab value of the same size. A band also follows its neighbour by row.
        is_word = re.search(r"[^\W\d]{3}", table.header[beside]) and not re.search(
            r"\d{3}|#", table.header[beside]
        )
        follows = len(cells) >= 3 and np.std(cells[:, 0] - cells[:, 1]) < 0.3 * np.std(cells[:, 1])
        if follows or not is_word:
            heading = f"the heading “{table.header[beside]}”" if table.header[beside] else "no heading"
            raise BadInputError(
                f"{table.name}: the column beside “{table.header[inward[0]]}” is part of the spectrum, but "
                f"has {heading}. Write its wavelength there."
            )
