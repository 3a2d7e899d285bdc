"""Read a bench instrument's table of spectra, as cases for a model or as captures."""

import tempfile
from pathlib import Path

import numpy as np

from analysis.extraction import Batch, File, Source
from analysis.features import Features
from analysis.pipeline import Pipeline
from analysis.readers.spectra_tables import read_spectra
from analysis.readers.tables import Table, read_table
from analysis.spectra.bands import band_columns
from analysis.spectra.extraction import SPECTRUM_SUFFIX, write_spectrum


def read_spectra_cases(pipeline: Pipeline, table: Table, dpi: float | None) -> Features:
    """Return a table's spectra as features. Refuses the table at its first bad row."""
    nm, values, faults = read_spectra(table)
    if faults:
        raise faults[min(faults)]
    return Features(values.astype(np.float32), band_columns(nm))


def split_table(file: File, scratch: Path) -> Batch:
    """Make a capture of each row. Lab values and other columns are left to the import of lab sheets."""
    table = read_table(file)
    nm, values, faults = read_spectra(table)
    folder = Path(tempfile.mkdtemp(dir=scratch))
    sources = []
    for row, sample in enumerate(table.texts(0)):
        if not sample:
            faults[row] = table.error(row, 0, "the sample has no name")
        if row not in faults:
            path = folder / f"{row}{SPECTRUM_SUFFIX}"
            write_spectrum(path, sample, nm, values[row])
            name = f"{file.name} row {table.row_numbers[row]}{SPECTRUM_SUFFIX}"
            sources.append(Source((File(name, path),), sample_name=sample, table=file))
    return Batch(sources, [str(faults[row]) for row in sorted(faults)] + table.unread_sheet_warnings)
