"""Looking inside the zips and tables of an upload."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.pipeline import pipelines
from analysis.readers.archives import is_zip, unpack
from analysis.readers.tables import read_table
from grainqc.accounts.models import User
from grainqc.captures.planning import Plan, sort_kinds
from grainqc.captures.uploads import Upload
from grainqc.samples.imports.catalogue import Catalogue
from grainqc.samples.imports.columns import Holds
from grainqc.samples.imports.guessing import guess_columns
from grainqc.samples.imports.services import discard_import, upload_sheet
from grainqc.samples.models import SheetImport

WIDEST_LAB_SHEET = 60  # columns; a wider table was meant to hold spectra


def open_upload(upload: Upload, scratch: Path, find_sheets: bool = False) -> Plan:
    """Unpack the upload's zips and split its tables into rows. Return a plan with one source per capture."""
    files, refusals = _unzipped(upload, scratch)
    plan = sort_kinds(replace(upload, files=files))
    plan.refusals += refusals
    for key, grouped in plan.sources.items():
        plan.sources[key] = [source for source in grouped if source.sample_name]
        for source in (source for source in grouped if not source.sample_name):
            table, rows = source.files[0], pipelines()[key].sort(source.files, scratch)
            width = _width_if_lab_values(table) if find_sheets else 0
            plan.sources[key] += rows.sources
            plan.sheets += [table] if width else []
            if rows.sources or not 0 < width <= WIDEST_LAB_SHEET:
                plan.refusals += rows.refusals
    if not (plan.all_sources or plan.refusals or plan.sheets):
        plan.refusals += (_("%s: this is no scan, cube or table of spectra.") % f.name for f in files[:3])
    return plan


def offer_sheet(table: File, by: User | None) -> SheetImport:
    """Create an import preview for a table of lab values. They are imported only after a user has seen it."""
    sheet = upload_sheet(table.path, table.name.rpartition("/")[2], by)[0]
    # An instrument appends to its table all day, so `ingest` keeps only the latest preview.
    earlier = SheetImport.objects.filter(name=sheet.name, uploaded_by=None, status=SheetImport.Status.PREVIEW)
    for preview in [] if by else earlier.exclude(pk=sheet.pk):
        with suppress(BadInputError):
            discard_import(preview)
    return sheet


def _unzipped(upload: Upload, scratch: Path) -> tuple[list[File], list[str]]:
    files: list[File] = []
    refusals = []
    for file in upload.files:
        try:
            members = unpack(file, scratch) if is_zip(file) else [file]
        except BadInputError as error:
            refusals.append(str(error))
            continue
        files += (member for member in members if not is_zip(member))
        nested = _("%s: a zip inside a zip is not opened; send it by itself.")
        refusals += (nested % member.name for member in members if is_zip(member))
    return files, refusals


def _width_if_lab_values(file: File) -> int:
    """Return the number of columns if the file is a table with lab values, else 0."""
    with suppress(BadInputError):
        table = read_table(file)
        if any(column.holds == Holds.VALUE for column in guess_columns(table, Catalogue())):
            return len(table.header)
    return 0
