"""Pick out the tables of spectra in an upload that wait for a person to import them."""

from collections.abc import Sequence
from contextlib import suppress

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.band_headings import spectrum_columns
from analysis.readers.row_names import find_sample_column
from analysis.readers.spectra_tables import read_spectra_table
from analysis.spectra.file_names import TABLE_SUFFIXES, is_instrument_file, is_side_file
from grainqc.samples.imports.columns import guess_columns
from grainqc.samples.imports.headings import Catalogue
from grainqc.samples.imports.roles import ColumnRole


def held_tables(files: Sequence[File], preview: bool) -> dict[File, str]:
    """Return the tables whose spectra are not stored at once, each with its refusal, or "" if it has none.

    A table is held if its samples are unclear. With `preview`, so is any but a lone spectrum with no values.
    """
    held = {}
    for file in files:
        is_table = file.name.lower().endswith(TABLE_SUFFIXES) or is_instrument_file(file.name)
        if not is_table or is_side_file(file.name):
            continue
        with suppress(BadInputError):  # the upload names the cause
            table = read_spectra_table(file, preview=True)
            if not spectrum_columns(table):
                continue
            if doubt := find_sample_column(table).doubt:
                held[file] = "" if preview else f"{table.name}: {doubt}"
            elif preview and (
                len(table) > 1 or any(c.holds == ColumnRole.VALUE for c in guess_columns(table, Catalogue()))
            ):
                held[file] = ""
    return held
