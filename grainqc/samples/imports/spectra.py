"""The spectra in a sheet. They become captures, which belong to a later app, so it supplies the importer."""

from dataclasses import dataclass
from typing import Any, Protocol, TypedDict

from django.conf import settings
from django.utils.module_loading import import_string

from analysis.readers.tables import Table
from grainqc.accounts.models import User
from grainqc.samples.imports.rows import SheetFault
from grainqc.samples.models import SheetImport


@dataclass(frozen=True)
class SpectraOptions:
    """What to do with a sheet's spectra. Stored as JSON in `SheetImport.spectra`."""

    skip: bool = False  # import only the lab values
    instrument: int | None = None  # its id; None for the default one
    numbered_replicates: bool = False  # a new sample for S12_1 is called S12
    sample: str = ""  # the code of the sample on whose page the sheet was uploaded


class SpectraPreview(TypedDict):
    bands: str  # such as “141 bands from 950 to 1650 nm”
    new: int
    unchanged: int
    moved: int  # stored from this file before, on other samples; the import removes those captures
    instrument: int | None
    instruments: list[dict[str, Any]]  # the id and name of each that can be chosen


class SpectraImporter(Protocol):
    """Plans the import of one sheet's spectra when it is made, and can then write it."""

    table: Table  # with each name replaced by the code of the sample that it matches
    faults: list[SheetFault]
    preview: SpectraPreview

    def __init__(self, sheet: SheetImport, table: Table, code_column: int) -> None: ...

    def store_files(self) -> None:
        """Put the spectra in the file store, before the transaction."""

    def write(self) -> dict[str, Any]:
        """Save the captures, once their samples are saved. Return the journal for `revert`."""

    @staticmethod
    def revert(journal: dict[str, Any], by: User | None, reason: str) -> None:
        """Remove the captures that an import added, and restore those that it removed."""


def spectra_importer() -> type[SpectraImporter]:
    return import_string(settings.SPECTRA_IMPORTER)
