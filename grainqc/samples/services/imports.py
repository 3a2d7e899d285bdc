"""Upload, correct, commit and undo a sheet import. A job previews and imports a large sheet."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.band_headings import spectrum_columns
from analysis.readers.spectra_tables import read_spectra_table
from analysis.readers.tables import Table
from grainqc.accounts.models import User
from grainqc.common.errors import ConflictError
from grainqc.common.roles import Role
from grainqc.common.storage import sha256_of, store_file, stored_path
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.queueing import enqueue
from grainqc.jobs.services.worker import JobRun
from grainqc.samples.imports.attributes import attribute_key
from grainqc.samples.imports.columns import guess_columns, guess_crop
from grainqc.samples.imports.headings import Catalogue
from grainqc.samples.imports.planning import ImportPlan, plan_import
from grainqc.samples.imports.preview import Preview, build_preview
from grainqc.samples.imports.roles import (
    NEW_ANALYTE,
    REPEATABLE_ROLES,
    ColumnRole,
    SheetColumn,
    sheet_columns,
)
from grainqc.samples.imports.spectra import SpectraImporter, spectra_importer
from grainqc.samples.models import (
    Crop,
    SheetImport,
)
from grainqc.samples.services.analytes import add_analyte, remove_unused_analytes
from grainqc.samples.services.import_stamps import preview_stamp, stale_preview_error
from grainqc.samples.services.import_writing import revert_import, write_import_plan
from grainqc.samples.services.large_imports import import_in_parts, is_large, queue_revert, split_rows

MAX_CELLS_WITHOUT_JOB = 30_000  # a few seconds' work
BANDS_PER_CELL = 10  # a band takes about a tenth of the time of a lab value
MAX_CELLS_ON_ANALYSIS_QUEUE = 100_000
Status = SheetImport.Status


def upload_sheet(
    path: Path,
    name: str,
    by: User | None,
    again: bool = False,
    encoding: str = "",
    crop: Crop | None = None,
    spectra: dict[str, Any] | None = None,
) -> tuple[SheetImport, bool]:
    """Store and preview a sheet. Return its import, and whether that is new.

    A file that was uploaded before returns its earlier import. With `again`, a file that was already imported
    gets a new preview. A text file's `encoding` is detected if it is blank, and a `crop` is guessed.
    `spectra` holds fields of `SpectraOptions`.
    """
    sha256 = sha256_of(path)
    wanted = [Status.PREVIEW] if again else [Status.PREVIEW, Status.IMPORTED, Status.IMPORTING]
    known = SheetImport.objects.filter(sha256=sha256, status__in=wanted).order_by("status", "-id").first()
    if known:
        store_file(path, sha256)  # repairs a damaged copy
        if known.status == Status.PREVIEW and not (known.job and known.job.unfinished):
            correct_import(known, by, crop=crop, encoding=encoding or None, spectra=spectra)
        return known, False
    table, catalogue = read_spectra_table(File(name, path), encoding=encoding, preview=True), Catalogue()
    columns = guess_columns(table, catalogue)
    sheet = SheetImport.objects.create(
        name=name[-255:],
        sha256=store_file(path, sha256),
        columns=list(map(asdict, columns)),
        crop=crop or guess_crop(table, columns, catalogue),
        spectra=spectra or {},
        encoding=encoding,
        left_out=list(table.hidden_rows),
        uploaded_by=by,
    )
    _run_or_enqueue(Task.PREVIEW_SHEET, sheet, table, by)
    return sheet, True


def preview_again(sheet: SheetImport, by: User | None) -> tuple[SheetImport, bool]:
    return upload_sheet(
        stored_path(sheet.sha256), sheet.name, by, again=True, encoding=sheet.encoding, spectra=sheet.spectra
    )


def correct_import(
    sheet: SheetImport,
    by: User | None,
    columns: Sequence[dict[str, Any]] = (),
    crop: Crop | None = None,
    left_out: Iterable[int] | None = None,
    encoding: str | None = None,
    spectra: dict[str, Any] | None = None,
) -> None:
    """Change the given columns, crop, rows left out, encoding or options for spectra, and preview again.

    Each item of `columns` has an `index`, and the `SheetColumn` fields that say what the column holds.
    """
    table = read_sheet(sheet, encoding)
    with transaction.atomic():
        _lock_import(sheet, Status.PREVIEW)
        before = sheet_columns(sheet)
        if encoding not in (None, sheet.encoding):
            sheet.encoding, before = encoding or "", _guess_again(table, before)
        after = _with_new_records(sheet, table, _apply_corrections(before, columns), by)
        if after != before and crop in (None, sheet.crop):  # other analytes may point to another crop
            catalogue = Catalogue()
            if sheet.crop == guess_crop(table, before, catalogue):
                crop = guess_crop(table, after, catalogue)
        sheet.columns, sheet.crop = list(map(asdict, after)), crop or sheet.crop
        if left_out is not None:
            sheet.left_out = sorted(set(left_out))
            if unknown_rows := set(sheet.left_out) - set(table.row_numbers):
                raise BadInputError(_("The sheet has no values in row %d.") % min(unknown_rows))
        sheet.spectra |= spectra or {}
        sheet.preview = sheet.job = None
        sheet.save()
    _run_or_enqueue(Task.PREVIEW_SHEET, sheet, table, by)


def leave_out_bad_rows(sheet: SheetImport, by: User | None, seen: str) -> None:
    correct_import(sheet, by, left_out=_latest_preview(sheet, seen)["bad_rows"] + sheet.left_out)


def commit_import(sheet: SheetImport, by: User | None, seen: str = "") -> None:
    """Store all that the preview shows, or nothing. `seen` is the stamp of the preview on screen."""
    if refusal := _latest_preview(sheet, seen)["refusal"]:
        raise BadInputError(refusal)
    _run_or_enqueue(Task.IMPORT_SHEET, sheet, read_sheet(sheet), by)


@transaction.atomic
def undo_import(sheet: SheetImport, by: User | None) -> None:
    _lock_import(sheet, Status.IMPORTED)
    if sheet.parts.exists():
        sheet.job = queue_revert(sheet, by)
        sheet.save(update_fields=["job"])
        return
    revert_import(sheet, sheet.journal, by)
    remove_unused_analytes(sheet.journal.get("new_analytes", ()))
    sheet.status, sheet.undone_by, sheet.undone_at = Status.UNDONE, by, timezone.now()
    sheet.save()


@transaction.atomic
def discard_import(sheet: SheetImport) -> None:
    _lock_import(sheet, Status.PREVIEW)
    remove_unused_analytes(sheet.journal.get("new_analytes", ()))
    sheet.delete()


def run_sheet_job(run: JobRun) -> None:
    """Preview or import a large sheet, according to the job's task."""
    sheet = SheetImport.objects.filter(pk=run.job.subject_id, job=run.job).first()
    if sheet is None:
        raise BadInputError(_("The sheet has a newer preview, or was discarded. Reload the page."))
    if sheet.status == Status.IMPORTING:  # its worker died, or it was tried again too soon
        queue_revert(sheet, None)
        raise BadInputError(_("The import was interrupted. Nothing is kept. Import the sheet again."))
    _STEPS[run.job.task](sheet, read_sheet(sheet), run.job.requested_by, run)


@transaction.atomic
def _latest_preview(sheet: SheetImport, seen: str) -> Preview:
    _lock_import(sheet, Status.PREVIEW)
    if not sheet.preview or seen not in ("", sheet.preview["stamp"]):
        raise ConflictError(_("That was not the latest preview. Check the new one."))
    return sheet.preview


def _run_or_enqueue(task: str, sheet: SheetImport, table: Table, by: User | None) -> None:
    """Run the task now for a small sheet, or queue a job for a large one."""
    cells = len(table) * sum(bool(column.holds) for column in sheet_columns(sheet))
    cells += len(table) * len(spectrum_columns(table)) // BANDS_PER_CELL
    if cells <= MAX_CELLS_WITHOUT_JOB:
        _STEPS[task](sheet, table, by, None)
        return
    queue = Job.Queue.ANALYSIS if cells <= MAX_CELLS_ON_ANALYSIS_QUEUE else Job.Queue.TRAINING
    title = (_("Import %s") if task == Task.IMPORT_SHEET else _("Preview %s")) % sheet
    with transaction.atomic():
        _lock_import(sheet, Status.PREVIEW)
        sheet.job = enqueue(task, sheet.pk, title, by, queue)
        sheet.save(update_fields=["job"])


def _preview(sheet: SheetImport, table: Table, by: User | None, run: JobRun | None) -> None:
    spectra = _plan_spectra(sheet, table)
    table = spectra.table if spectra else table
    stamp = preview_stamp(sheet, table)  # before planning, so that any later change is detected
    preview = build_preview(_plan(sheet, table, spectra, run), table, sheet_columns(sheet), stamp)
    with run.commit() if run else transaction.atomic():
        _store_preview(sheet, preview)


def _commit(sheet: SheetImport, table: Table, by: User | None, run: JobRun | None) -> None:
    spectra = _plan_spectra(sheet, table)
    table = spectra.table if spectra else table
    stamp, in_parts = preview_stamp(sheet, table), run and is_large(sheet, table)
    seen = sheet.preview and not sheet.preview["refusal"] and sheet.preview["stamp"] == stamp
    try:
        if run and in_parts and seen and not (spectra and spectra.faults):
            import_in_parts(sheet, table, spectra, run)
            return
        plans = _plan(sheet, table, spectra, run)
        kept = [] if in_parts else list(plans)
        preview = build_preview(kept or plans, table, sheet_columns(sheet), stamp)
        if in_parts or not seen or preview["refusal"]:
            _store_preview(sheet, preview)
            raise stale_preview_error()
        if spectra:
            spectra.store_files()
        with run.commit() if run else transaction.atomic():
            _lock_import(sheet, Status.PREVIEW)
            if preview_stamp(sheet, table, lock=True) != stamp:
                raise stale_preview_error()
            sheet.status, sheet.imported_by, sheet.imported_at = Status.IMPORTED, by, timezone.now()
            sheet.journal |= write_import_plan(kept[0], sheet)
            sheet.journal |= {"spectra": spectra.write()} if spectra else {}
            sheet.save()
    except IntegrityError as error:  # someone added one of the new samples at this very moment
        raise stale_preview_error() from error


_STEPS: dict[str, Callable[[SheetImport, Table, User | None, JobRun | None], None]] = {
    Task.PREVIEW_SHEET: _preview,
    Task.IMPORT_SHEET: _commit,
}


def _plan(
    sheet: SheetImport, table: Table, spectra: SpectraImporter | None, run: JobRun | None
) -> Iterator[ImportPlan]:
    parts = split_rows(sheet, table) if run and is_large(sheet, table) else [range(len(table))]
    progress = partial(run.progress, step=_("Checking the rows")) if run else lambda done: None
    return plan_import(table, sheet_columns(sheet), sheet.crop, set(sheet.left_out), parts, progress, spectra)


def _plan_spectra(sheet: SheetImport, table: Table) -> SpectraImporter | None:
    codes = [column.index for column in sheet_columns(sheet) if column.holds == ColumnRole.SAMPLE]
    if not codes or sheet.spectra.get("skip") or not spectrum_columns(table):
        return None
    return spectra_importer()(sheet, table, codes[0])


def _store_preview(sheet: SheetImport, preview: Preview) -> None:
    sheet.preview = preview
    SheetImport.objects.filter(pk=sheet.pk, status=Status.PREVIEW).update(preview=preview)


def _guess_again(table: Table, columns: list[SheetColumn]) -> list[SheetColumn]:
    """Guess the columns from their headings in another encoding, and keep what the user chose."""
    guessed = guess_columns(table, Catalogue())
    chosen = {column.index: column for column in columns if column.chosen}
    taken = {column.holds for column in chosen.values()} - REPEATABLE_ROLES
    return [
        replace(chosen[c.index], heading=c.heading)
        if c.index in chosen
        else replace(c, holds="" if c.holds in taken else c.holds)
        for c in guessed
    ]


def _apply_corrections(
    columns: list[SheetColumn], corrections: Sequence[dict[str, Any]]
) -> list[SheetColumn]:
    by_index = {column.index: column for column in columns}
    for correction in corrections:
        if not (old := by_index.get(correction["index"])):
            raise BadInputError(_("The sheet has no column %d.") % correction["index"])
        new = SheetColumn(heading=old.heading, chosen=old.chosen, **correction)
        if new != old:
            by_index[old.index] = replace(new, chosen=True)
    # If a role such as the sample code moved to another column, skip the column that had it.
    taken = {c.holds for c in by_index.values() if c not in columns} - REPEATABLE_ROLES
    return [
        SheetColumn(c.index, c.heading, chosen=True) if c.holds in taken and c in columns else c
        for c in by_index.values()
    ]


def _with_new_records(
    sheet: SheetImport, table: Table, columns: list[SheetColumn], by: User | None
) -> list[SheetColumn]:
    """Give a key to each column that becomes a new attribute or analyte.

    The import adds an attribute. An analyte is added now, since the preview checks values against it. It is
    removed again once no column holds it.
    """
    catalogue, added = Catalogue(), set(sheet.journal.get("new_analytes", ()))
    resolved = []
    for column in columns:
        if column.holds == NEW_ANALYTE:
            Role.MANAGER.require(by)
            key = add_analyte(table, column).key
            added |= {key} - catalogue.analytes.keys()
            column = SheetColumn(column.index, column.heading, ColumnRole.VALUE.value, key, chosen=True)
        resolved.append(column)
    remove_unused_analytes(added - {column.analyte for column in resolved})
    sheet.journal["new_analytes"] = sorted(added & {column.analyte for column in resolved})
    catalogue = Catalogue()
    return [
        replace(column, attribute=attribute_key(column, catalogue))
        if column.holds == ColumnRole.ATTRIBUTE and column.attribute not in catalogue.attributes
        else column
        for column in resolved
    ]


def _lock_import(sheet: SheetImport, status: Status) -> None:
    """Lock and reload the import. Raise `ConflictError` unless it has this status and no unfinished job."""
    try:
        sheet.refresh_from_db(from_queryset=SheetImport.objects.select_for_update())
    except SheetImport.DoesNotExist:
        raise ConflictError(_("This sheet has been discarded.")) from None
    if sheet.status != status:
        state = {"name": sheet, "state": sheet.get_status_display().lower()}
        raise ConflictError(_("This is not possible, because %(name)s is %(state)s.") % state)
    if sheet.job and sheet.job.unfinished:
        raise ConflictError(_("%s is being checked or imported. Wait, or cancel the job.") % sheet)


def read_sheet(sheet: SheetImport, encoding: str | None = None) -> Table:
    encoding = sheet.encoding if encoding is None else encoding
    return read_spectra_table(File(sheet.name, stored_path(sheet.sha256)), encoding=encoding, preview=True)
