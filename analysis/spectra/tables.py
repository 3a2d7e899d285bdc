"""Read a bench instrument's table of spectra, as cases for a model or as captures."""

import tempfile
from pathlib import Path

import numpy as np

from analysis.errors import BadInputError
from analysis.extraction import Batch, File, Source
from analysis.features import Features
from analysis.pipeline import Pipeline
from analysis.readers.instrument_files import instrument_format
from analysis.readers.row_names import find_sample_column
from analysis.readers.spectra_tables import TurnedTable, read_spectra, read_spectra_table
from analysis.readers.tables import Table
from analysis.spectra.bands import band_columns
from analysis.spectra.extraction import SPECTRUM_SUFFIX, encode_spectrum


def read_spectra_cases(pipeline: Pipeline, table: Table, dpi: float | None) -> Features:
    """Return a table's spectra as features. Refuses the table at its first bad row."""
    nm, values, faults = read_spectra(table)
    if faults:
        raise faults[min(faults)]
    return Features(values.astype(np.float32), band_columns(nm))


def split_table(file: File, scratch: Path) -> Batch:
    """Make a capture of each row. Refuses a table that does not clearly name its samples."""
    table = read_spectra_table(file)
    nm, values, faults = read_spectra(table)
    column, doubt = find_sample_column(table)
    if doubt:
        raise BadInputError(f"{table.name}: {doubt} Give the heading “sample” to the column that names them.")
    folder = Path(tempfile.mkdtemp(dir=scratch))
    sources = []
    for row, sample in enumerate(table.texts(column)):
        if not sample:
            faults[row] = table.error(row, column, "the sample has no name")
        if row not in faults:
            path = folder / f"{row}{SPECTRUM_SUFFIX}"
            path.write_bytes(encode_spectrum(sample, nm, values[row]))
            name = spectrum_name(table, row) + SPECTRUM_SUFFIX
            sources.append(Source((File(name, path),), sample_name=sample, table=file))
    return Batch(sources, [str(faults[row]) for row in sorted(faults)] + table.unread_sheet_warnings)


def spectrum_name(table: Table, row: int) -> str:
    """Return the name of a row's capture, which says where in the file it is."""
    if instrument_format(table.file):
        return table.file.name if len(table) == 1 else f"{table.file.name} spectrum {row + 1}"
    place = "column" if isinstance(table, TurnedTable) else "row"
    return f"{table.file.name} {place} {table.row_numbers[row]}"
