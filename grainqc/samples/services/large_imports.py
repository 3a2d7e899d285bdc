"""Import and undo a large sheet in parts, each in a short transaction, so that others can write in between.

Each part stores its journal with its rows. If the import ends in any way but success, a job reverts the
parts, newest first. Meanwhile no lot can be signed on the sheet's values.
"""

import time
from contextlib import suppress

from django.db import DatabaseError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.readers.tables import Table
from grainqc.accounts.models import User
from grainqc.common.caseless import fold
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.queueing import enqueue, retry_job
from grainqc.jobs.services.worker import JobRun
from grainqc.samples.imports.attributes import sample_codes
from grainqc.samples.imports.planning import plan_import
from grainqc.samples.imports.roles import sheet_columns
from grainqc.samples.imports.spectra import SpectraImporter, spectra_importer
from grainqc.samples.models import ImportPart, SheetImport
from grainqc.samples.services.analytes import remove_unused_analytes
from grainqc.samples.services.import_stamps import (
    lock_records,
    lot_codes,
    lots_stamp,
    preview_stamp,
    samples_stamp,
    stale_preview_error,
)
from grainqc.samples.services.import_writing import revert_import, undo_reason, write_import_plan

MAX_CELLS_AT_ONCE = 100_000
CELLS_PER_PART = 10_000
PAUSE_S = 0.12  # a writer that waits for SQLite's lock tries again every 0.1 s
Status = SheetImport.Status


def is_large(sheet: SheetImport, table: Table) -> bool:
    return len(table) * _width(sheet) > MAX_CELLS_AT_ONCE


def _width(sheet: SheetImport) -> int:
    return max(sum(bool(column.holds) for column in sheet_columns(sheet)), 2)


def split_rows(sheet: SheetImport, table: Table) -> list[list[int]]:
    """Return the row indices of each part. All rows of a sample are in one part, in their order."""
    parts: list[list[int]] = [[]]
    part_of: dict[str, list[int]] = {}
    size = max(CELLS_PER_PART // _width(sheet), 1)
    for index, code in enumerate(sample_codes(table, sheet_columns(sheet))):
        if (key := fold(code)) not in part_of and len(parts[-1]) >= size:
            parts.append([])
        part_of.setdefault(key, parts[-1]).append(index)
    return parts


def import_in_parts(sheet: SheetImport, table: Table, spectra: SpectraImporter | None, run: JobRun) -> None:
    """Store all that the sheet's preview shows. If that stops, queue a job that reverts what was stored."""
    try:
        _write_parts(sheet, table, spectra, run)
        with run.commit():
            sheet.status = Status.IMPORTED
            sheet.journal |= {"spectra": spectra.write()} if spectra else {}
            sheet.save()
    except Exception:
        with suppress(DatabaseError):  # the scheduler will do it
            if SheetImport.objects.filter(pk=sheet.pk, status=Status.IMPORTING).exists():
                queue_revert(sheet, None)
        raise


def _write_parts(sheet: SheetImport, table: Table, spectra: SpectraImporter | None, run: JobRun) -> None:
    columns, parts = sheet_columns(sheet), split_rows(sheet, table)
    codes, lots = sample_codes(table, columns), lot_codes(sheet, table)
    stamps = [samples_stamp({codes[index] for index in part}) for part in parts]
    if not sheet.preview or preview_stamp(sheet, table) != sheet.preview["stamp"]:  # which vouches for those
        raise stale_preview_error()
    if spectra:
        spectra.store_files()
    sheet.imported_by, sheet.imported_at = run.job.requested_by, timezone.now()  # saved only at the end
    plans = plan_import(table, columns, sheet.crop, set(sheet.left_out), parts, lambda done: None, spectra)
    for done, (part, stamp) in enumerate(zip(parts, stamps, strict=True)):
        own_codes, own_lots = {codes[index] for index in part}, {lots[index] for index in part if lots}
        lots_before, plan = lots_stamp(own_lots), next(plans)
        with run.commit_part(done / len(parts), _("Saving the rows")):
            SheetImport.objects.filter(pk=sheet.pk).update(status=Status.IMPORTING)
            lock_records(own_codes, own_lots)
            if plan.faults or (samples_stamp(own_codes), lots_stamp(own_lots)) != (stamp, lots_before):
                raise stale_preview_error()
            journal = write_import_plan(plan, sheet)
            with_values = {value.sample_id for value in plan.new_values + plan.changed_values}
            sheet.parts.create(journal=journal | {"samples": sorted(with_values)})
        time.sleep(PAUSE_S)


def queue_revert(sheet: SheetImport, by: User | None) -> Job:
    return enqueue(Task.REVERT_SHEET, sheet.pk, _("Remove the rows of %s") % sheet, by, Job.Queue.TRAINING)


def revert_abandoned_imports() -> None:
    """Revert each sheet that is partly stored, and that no job is working on."""
    tasks = (Task.IMPORT_SHEET, Task.REVERT_SHEET)
    for sheet in SheetImport.objects.filter(status__in=SheetImport.PARTLY_STORED).only("name"):
        jobs = Job.objects.filter(task__in=tasks, subject_id=sheet.pk)
        if jobs.filter(status__in=Job.UNFINISHED).exists():
            continue
        if (last := jobs.first()) and last.task == Task.REVERT_SHEET and last.status == Job.Status.FAILED:
            retry_job(last)
        else:
            queue_revert(sheet, None)


def run_revert_job(run: JobRun) -> None:
    """Undo a large import, or remove the parts of one that stopped. It can go on after any interruption."""
    sheets = SheetImport.objects.filter(pk=run.job.subject_id).defer("preview", "left_out")
    if imported := sheets.filter(status=Status.IMPORTED, job=run.job).first():
        _start_undoing(imported, run)
    # An import that is running has its own parts. It cannot start while earlier ones are left.
    running = Job.objects.filter(
        task=Task.IMPORT_SHEET, subject_id=run.job.subject_id, status=Job.Status.RUNNING
    )
    count = ImportPart.objects.filter(sheet=run.job.subject_id).count()
    for done in range(count + 1):
        with run.commit_part(done / (count + 1), _("Removing the rows")):
            sheet = sheets.filter(status__in=SheetImport.PARTLY_STORED).select_for_update().first()
            if not sheet or running.exists():
                break
            if part := sheet.parts.order_by("id").last():
                revert_import(sheet, part.journal, sheet.undone_by, strict=False)
                part.delete()
            else:
                _finish_reverting(sheet)
        time.sleep(PAUSE_S)
    with run.commit():
        pass


def _start_undoing(sheet: SheetImport, run: JobRun) -> None:
    """Try reverting each part without keeping the result, so that a refusal changes nothing."""
    by, ids = run.job.requested_by, list(sheet.parts.values_list("pk", flat=True))
    for done, pk in enumerate(ids):
        run.progress(done / len(ids), _("Checking the rows"))
        with transaction.atomic():
            revert_import(sheet, sheet.parts.get(pk=pk).journal, by)
            transaction.set_rollback(True)
        time.sleep(PAUSE_S)
    with run.commit_part(0, _("Removing the rows")):
        if "spectra" in sheet.journal:
            spectra_importer().revert(sheet.journal["spectra"], by, undo_reason(sheet))
        sheet.status, sheet.undone_by = Status.UNDOING, by
        sheet.save(update_fields=["status", "undone_by"])


def _finish_reverting(sheet: SheetImport) -> None:
    if sheet.status == Status.UNDOING:
        remove_unused_analytes(sheet.journal.get("new_analytes", ()))
        sheet.status, sheet.undone_at = Status.UNDONE, timezone.now()
    else:
        sheet.status = Status.PREVIEW
    sheet.save(update_fields=["status", "undone_at"])
