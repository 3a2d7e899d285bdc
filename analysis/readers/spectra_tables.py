"""Tables of spectra: a row or a column per spectrum, or an instrument's own file."""

import re
from dataclasses import replace
from pathlib import PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.band_headings import (
    MIN_BANDS,
    MIN_BANDS_IF_DOUBTFUL,
    find_bands,
    heading_number,
    is_regular,
    spectrum_columns,
    stated_unit,
)
from analysis.readers.instrument_files import instrument_format, read_instrument_file
from analysis.readers.row_names import is_sample_heading
from analysis.readers.tables import Table, normalise_text, read_table

AXIS_HEADING = re.compile(r"wave.?(length|number)|^(wl|lambda|λ|bands?)\b")
QUANTITY_HEADING = re.compile(r"(abs|refl|trans|intens|log|value|spectr|signal).*|%? ?[arty]? ?(\(?%\)?)?")
AXIS_RANGE = (180, 30_000)  # in nm or cm⁻¹


class TurnedTable(Table):
    """A table whose rows are its file's columns. `row_numbers` number those columns."""

    def error(self, row: int, column: int, cause: str) -> BadInputError:
        return BadInputError(
            f"{self.name}, column {self.row_numbers[row]}, at “{self.header[column]}”: {cause}"
        )


def read_spectra_table(file: File, *, encoding: str = "", preview: bool = False) -> Table:
    """Read a table or an instrument's own file, as a table with a row per spectrum."""
    if not instrument_format(file):
        return _with_spectra_in_rows(read_table(file, encoding=encoding, preview=preview))
    names, nm, values = read_instrument_file(file)
    header = ("sample", *(f"{band:.6f} nm" for band in nm))
    columns = (tuple(names), *map(tuple, values.T.tolist()))
    return Table(file, header, columns, tuple(range(1, len(names) + 1)), ("",) * len(header), "", ())


def _with_spectra_in_rows(table: Table) -> Table:
    """Turn a table that has a column per spectrum, and drop a row of data types. Others are unchanged."""
    if _has_spectra_in_columns(table):
        return _turned(table)
    bands = spectrum_columns(table)
    first_row = {str(table.columns[column][0]).strip() for column in bands}
    if len(table) > 1 and bands and first_row <= {"float", "double", "int", "numeric"}:
        columns = tuple(column[1:] for column in table.columns)
        return replace(table, columns=columns, row_numbers=table.row_numbers[1:])
    return table


def read_spectra(table: Table) -> tuple[NDArray[np.float64], NDArray[np.float64], dict[int, BadInputError]]:
    """The wavelengths in nm, the spectra as (rows, bands), and what is wrong with each row that has a gap."""
    columns, nm = find_bands(table)
    values = table.numbers(columns)
    gaps = ~np.isfinite(values)
    faults = {
        row: table.error(row, columns[gaps[row].argmax()], "the spectrum has no value here (blank or NaN)")
        for row in np.flatnonzero(gaps.any(axis=1)).tolist()
    }
    return nm, values, faults


def _has_spectra_in_columns(table: Table) -> bool:
    """Whether the first column holds wavelengths. Refuses a table whose headings are as likely to."""
    corner = table.header[0]
    is_named = bool(AXIS_HEADING.search(normalise_text(corner)) or stated_unit(corner))
    if len(table.header) < 2:
        return False
    down, across = _numbers_in(table.texts(0)), _numbers_in(list(table.header[1:]))
    if len(down) < max(MIN_BANDS if is_named or len(across) else MIN_BANDS_IF_DOUBTFUL, len(table) / 2):
        return False
    down_score, across_score = _axis_score(down), _axis_score(across)
    if is_named and not across_score:
        return True
    if is_named and down_score != across_score:
        return down_score > across_score
    if not is_named and (down_score < 2 or not all(map(table.is_numeric, range(len(table.header))))):
        return False
    if not is_named and len(across) < MIN_BANDS:
        return len(corner) < 2 and not len(across)  # under a word, the numbers name samples or plots
    if not is_named and across_score and (is_sample_heading(corner) or len(down) < MIN_BANDS_IF_DOUBTFUL):
        return False
    raise BadInputError(
        f"{table.name}: the wavelengths could be in the first row or in the first column. If the first "
        "column names samples, give it the heading “sample”. If it holds wavelengths, give it the heading "
        "“wavelength”, and put a letter in each sample's name."
    )


def _numbers_in(texts: list[str]) -> NDArray[np.float64]:
    """Return those of the texts that are plain numbers."""
    return np.array([found[1] for found in map(heading_number, texts) if found and not found[0]])


def _axis_score(numbers: NDArray[np.float64]) -> int:
    """Return 2 for a series of wavelengths, 1 if it may also be consecutive sample numbers, else 0."""
    if len(numbers) < MIN_BANDS or not is_regular(numbers):
        return 0
    if not AXIS_RANGE[0] <= numbers.min() < numbers.max() <= AXIS_RANGE[1]:
        return 0
    return 1 if np.median(np.diff(numbers)) == 1 else 2


def _turned(table: Table) -> Table:
    unit = stated_unit(f"{table.header[0]} {table.units[0]}")
    header = (
        "sample",
        *(f"{text} {unit}".strip() if text[:1].isdigit() else text for text in table.texts(0)),
    )
    names = table.header[1:]
    if len(names) == 1 and QUANTITY_HEADING.fullmatch(normalise_text(names[0])):
        names = (PureWindowsPath(table.file.name).stem,)
    turned = replace(
        table,
        header=header,
        columns=(names, *zip(*table.columns[1:], strict=True)),
        row_numbers=tuple(range(2, len(names) + 2)),
        units=("",) * len(header),
        hidden_rows=() if table.is_preview else table.hidden_rows,
        hidden_columns=frozenset(),
    )
    return TurnedTable(**vars(turned))
