"""Upload, correct, import and undo a sheet. A large one is previewed and imported by a job."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.tables import Table, read_table
from grainqc.accounts.models import User
from grainqc.common.errors import ConflictError
from grainqc.common.store import keep, sha256_of, stored_path
from grainqc.jobs.models import Job
from grainqc.jobs.running import Run
from grainqc.jobs.services import enqueue
from grainqc.samples.imports.catalogue import Catalogue
from grainqc.samples.imports.columns import REPEATABLE, Column, Holds
from grainqc.samples.imports.guessing import guess_columns, guess_crop
from grainqc.samples.imports.known import records_stamp
from grainqc.samples.imports.planning import Plan, plan_import
from grainqc.samples.imports.preview import Preview, preview_of
from grainqc.samples.imports.undoing import take_back
from grainqc.samples.imports.writing import write_plan
from grainqc.samples.models import Crop, SheetImport

PREVIEW, COMMIT = "samples.preview_sheet", "samples.import_sheet"
MOST_CELLS_AT_ONCE = 30_000  # a few seconds' work
MOST_CELLS_AHEAD_OF_SCANS = 100_000
Status = SheetImport.Status


def upload_sheet(path: Path, name: str, by: User | None, again: bool = False) -> tuple[SheetImport, bool]:
    """Store and preview a sheet. Return its import, and whether that is new.

    A file that was uploaded before returns its earlier import. With `again`, a file that was already imported
    gets a new preview.
    """
    sha256 = sha256_of(path)
    wanted = [Status.PREVIEW] if again else [Status.PREVIEW, Status.IMPORTED]
    known = SheetImport.objects.filter(sha256=sha256, status__in=wanted).order_by("status", "-id").first()
    if known:
        if known.status == Status.PREVIEW and not (known.job and known.job.unfinished):
            correct_import(known, by)
        return known, False
    table, catalogue = read_table(File(name, path)), Catalogue()
    columns = guess_columns(table, catalogue)
    sheet = SheetImport.objects.create(
        name=name[-255:],
        sha256=keep(path, sha256),
        columns=list(map(asdict, columns)),
        crop=guess_crop(table, columns, catalogue),
        uploaded_by=by,
    )
    _run_or_enqueue(PREVIEW, sheet, table, by)
    return sheet, True


def preview_again(sheet: SheetImport, by: User | None) -> tuple[SheetImport, bool]:
    return upload_sheet(stored_path(sheet.sha256), sheet.name, by, again=True)


def correct_import(
    sheet: SheetImport,
    by: User | None,
    columns: Sequence[dict[str, Any]] = (),
    crop: Crop | None = None,
    left_out: Iterable[int] | None = None,
) -> None:
    """Change the given columns, crop or rows left out, and preview again.

    Each item of `columns` has an `index`, and the `SheetColumn` fields that say what the column holds.
    """
    table = _read_sheet(sheet)
    with transaction.atomic():
        _lock_import(sheet, Status.PREVIEW)
        before = columns_of(sheet)
        after = _apply_corrections(before, columns)
        if after != before and crop in (None, sheet.crop):  # other analytes may point to another crop
            catalogue = Catalogue()
            if sheet.crop == guess_crop(table, before, catalogue):
                crop = guess_crop(table, after, catalogue)
        sheet.columns, sheet.crop = list(map(asdict, after)), crop or sheet.crop
        if left_out is not None:
            sheet.left_out = sorted(set(left_out))
            if unknown_rows := set(sheet.left_out) - set(table.row_numbers):
                raise BadInputError(_("Row %d is not one of the sheet's rows of values.") % min(unknown_rows))
        sheet.preview = sheet.job = None
        sheet.save()
    _run_or_enqueue(PREVIEW, sheet, table, by)


def leave_out_bad_rows(sheet: SheetImport, by: User | None, seen: str) -> None:
    correct_import(sheet, by, left_out=_latest_preview(sheet, seen)["bad_rows"] + sheet.left_out)


def commit_import(sheet: SheetImport, by: User | None, seen: str = "") -> None:
    """Store all that the preview shows, or nothing. `seen` is the stamp of the preview on screen."""
    if refusal := _latest_preview(sheet, seen)["refusal"]:
        raise BadInputError(refusal)
    _run_or_enqueue(COMMIT, sheet, _read_sheet(sheet), by)


@transaction.atomic
def undo_import(sheet: SheetImport, by: User | None) -> None:
    _lock_import(sheet, Status.IMPORTED)
    take_back(sheet, by)
    sheet.status, sheet.undone_by, sheet.undone_at = Status.UNDONE, by, timezone.now()
    sheet.save()


@transaction.atomic
def discard_import(sheet: SheetImport) -> None:
    _lock_import(sheet, Status.PREVIEW)
    sheet.delete()


def work_on_sheet(run: Run) -> None:
    """Preview or import a large sheet, according to the job's task."""
    sheet = SheetImport.objects.filter(pk=run.job.subject_id, job=run.job).first()
    if sheet is None:
        raise BadInputError(_("The sheet has been previewed again or discarded since."))
    _STEPS[run.job.task](sheet, _read_sheet(sheet), run.job.requested_by, run)


def columns_of(sheet: SheetImport) -> list[Column]:
    return [Column(**column) for column in sheet.columns]


@transaction.atomic
def _latest_preview(sheet: SheetImport, seen: str) -> Preview:
    _lock_import(sheet, Status.PREVIEW)
    if not sheet.preview or seen not in ("", sheet.preview["stamp"]):
        raise ConflictError(_("That was not the latest preview. Look at it again."))
    return sheet.preview


def _run_or_enqueue(task: str, sheet: SheetImport, table: Table, by: User | None) -> None:
    """Run the task now for a small sheet, or queue a job for a large one."""
    cells = len(table) * sum(bool(column.holds) for column in columns_of(sheet))
    if cells <= MOST_CELLS_AT_ONCE:
        _STEPS[task](sheet, table, by, None)
        return
    queue = Job.Queue.ANALYSIS if cells <= MOST_CELLS_AHEAD_OF_SCANS else Job.Queue.TRAINING
    title = (_("Import %s") if task == COMMIT else _("Preview %s")) % sheet
    with transaction.atomic():
        _lock_import(sheet, Status.PREVIEW)
        sheet.job = enqueue(task, sheet.pk, title, by, queue)
        sheet.save(update_fields=["job"])


def _preview(sheet: SheetImport, table: Table, by: User | None, run: Run | None) -> None:
    preview = _plan_and_preview(sheet, table, run)[1]
    with run.commit() if run else transaction.atomic():
        _store_preview(sheet, preview)


def _commit(sheet: SheetImport, table: Table, by: User | None, run: Run | None) -> None:
    plan, preview = _plan_and_preview(sheet, table, run)
    stale = ConflictError(_("Records have changed since the preview. Nothing was imported; check it again."))
    if not sheet.preview or preview["stamp"] != sheet.preview["stamp"] or preview["refusal"]:
        _store_preview(sheet, preview)
        raise stale
    try:
        with run.commit() if run else transaction.atomic():
            _lock_import(sheet, Status.PREVIEW)
            if _preview_stamp(sheet, table, lock=True) != preview["stamp"]:
                raise stale
            sheet.status, sheet.imported_by, sheet.imported_at = Status.IMPORTED, by, timezone.now()
            sheet.journal = write_plan(plan, sheet)
            sheet.save()
    except IntegrityError as error:  # someone added one of the new samples at this very moment
        raise stale from error


_STEPS: dict[str, Callable[[SheetImport, Table, User | None, Run | None], None]] = {
    PREVIEW: _preview,
    COMMIT: _commit,
}


def _plan_and_preview(sheet: SheetImport, table: Table, run: Run | None) -> tuple[Plan, Preview]:
    stamp = _preview_stamp(sheet, table)  # before planning, so that any later change is detected
    columns = columns_of(sheet)
    step = _("Checking the rows")
    progress = partial(run.progress, step=step) if run else lambda done: None
    plan = plan_import(table, columns, sheet.crop, set(sheet.left_out), progress)
    return plan, preview_of(plan, table, columns, stamp)


def _store_preview(sheet: SheetImport, preview: Preview) -> None:
    sheet.preview = preview
    SheetImport.objects.filter(pk=sheet.pk, status=Status.PREVIEW).update(preview=preview)


def _preview_stamp(sheet: SheetImport, table: Table, lock: bool = False) -> str:
    """Return a hash of everything that a preview depends on."""
    named = {column.holds: column.index for column in columns_of(sheet)}
    samples, lots = (
        {" ".join(text.split()) for text in table.texts(named[holds])} if holds in named else set()
        for holds in (Holds.SAMPLE, Holds.LOT)
    )
    state = records_stamp(samples, lots, lock), sheet.columns, sheet.crop_id, sheet.left_out
    return hashlib.sha256(json.dumps(state, sort_keys=True).encode()).hexdigest()


def _apply_corrections(columns: list[Column], corrections: Sequence[dict[str, Any]]) -> list[Column]:
    by_index = {column.index: column for column in columns}
    for correction in corrections:
        if not (old := by_index.get(correction["index"])):
            raise BadInputError(_("The sheet has no column %d to choose for.") % correction["index"])
        new = Column(heading=old.heading, chosen=old.chosen, **correction)
        if new != old:
            by_index[old.index] = replace(new, chosen=True)
    # If a role such as the sample code moved to another column, skip the column that had it.
    taken = {c.holds for c in by_index.values() if c not in columns} - REPEATABLE
    return [
        Column(c.index, c.heading, chosen=True) if c.holds in taken and c in columns else c
        for c in by_index.values()
    ]


def _lock_import(sheet: SheetImport, status: Status) -> None:
    """Lock and reload the import. Raise `ConflictError` unless it has this status and no unfinished job."""
    try:
        sheet.refresh_from_db(from_queryset=SheetImport.objects.select_for_update())
    except SheetImport.DoesNotExist:
        raise ConflictError(_("This sheet has been discarded.")) from None
    if sheet.status != status:
        state = {"name": sheet, "state": sheet.get_status_display().lower()}
        raise ConflictError(_("That cannot be done, since %(name)s is %(state)s.") % state)
    if sheet.job and sheet.job.unfinished:
        raise ConflictError(_("%s is being worked on. Wait for that, or cancel it.") % sheet)


def _read_sheet(sheet: SheetImport) -> Table:
    return read_table(File(sheet.name, stored_path(sheet.sha256)))
