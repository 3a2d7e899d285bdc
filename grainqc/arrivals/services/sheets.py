"""Import an analyser's results file with no preview, once a person has confirmed its columns."""

import os
import time
from contextlib import suppress
from dataclasses import replace

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.arrivals.models import Arrival
from grainqc.common.storage import stored_path
from grainqc.jobs.services.worker import run_job
from grainqc.samples.imports.columns import MAX_REMEMBERED_SHEETS
from grainqc.samples.imports.roles import SheetColumn
from grainqc.samples.models import SheetImport
from grainqc.samples.selectors import lots_by_code
from grainqc.samples.services.imports import (
    commit_import,
    correct_import,
    discard_import,
    read_sheet,
    sheet_columns,
)

JOB_POLL_INTERVAL_S = 0.5
Status = SheetImport.Status


def leave_out_earlier_rows(sheet: SheetImport, place: str) -> None:
    """Leave out the rows that the file already had when it was last imported.

    So a value that a person has since corrected, a row that was left out, a signed sample or an undone import
    neither comes back nor holds up the new rows. Rows that are left out still count in numbering replicates.
    """
    settled = Arrival.objects.filter(place=place, sheet__status__in=(Status.IMPORTED, Status.UNDONE))
    last = settled.select_related("sheet").first()
    if not (last and last.sheet and sheet.status == Status.PREVIEW):
        return
    before, now = _rows(last.sheet), _rows(sheet)
    if repeated := [number for number, cells in before.items() if now.get(number) == cells]:
        _await_job(sheet)
        correct_import(sheet, None, left_out=[*sheet.left_out, *repeated])


def import_if_confirmed(sheet: SheetImport) -> str:
    """Import the sheet if it needs no person, or discard it if it has nothing new. Else return the reason."""
    try:
        _await_job(sheet)
        if sheet.status in (Status.IMPORTED, Status.UNDONE):
            return ""
        if not (preview := sheet.preview):
            return _("The file could not be checked. Open it to see why.")
        if not (confirmed := _confirmed_like(sheet)):
            return _("Check the columns of this file once. Later files with these columns need no check.")
        counts = preview["counts"]
        if preview["encoding"] and _ends_with_newline(confirmed) and not _ends_with_newline(sheet):
            return _("The last line of the file may not be complete.")
        if preview["changes"] and not counts["errors"]:
            message = _("It would change %(what)s of sample %(sample)s from %(before)s to %(after)s.")
            return message % preview["changes"][0]
        spectra = preview.get("spectra") or {}
        if spectra.get("moved"):
            return _("It would move stored spectra to other samples.")
        if not (counts["errors"] or counts["new_values"] or counts["new_samples"] or spectra.get("new")):
            discard_import(sheet)
            return ""
        lots = lots_by_code(preview["new_samples"])
        if code := next((code for code in preview["new_samples"] if lots.matches(code)), None):
            return _("%s is the code of a lot. Type the sample's code into the analyser instead.") % code
        commit_import(sheet, None, preview["stamp"])
        _await_job(sheet)
    except BadInputError as error:
        return str(error)
    return "" if sheet.status == Status.IMPORTED else _("The import failed. Open the file to see why.")


def import_waiting_sheets() -> None:
    """Try the inbox's results files again, oldest first. Call it after a person has imported one."""
    waiting = Arrival.objects.waiting().filter(only_values=True).select_related("sheet")
    for arrival in waiting.order_by("id"):
        if not arrival.sheet:
            continue
        with suppress(BadInputError):  # a person is importing or discarding it
            correct_import(arrival.sheet, None)
            reason = import_if_confirmed(arrival.sheet)
            status = Arrival.Status.WAITING if reason else Arrival.Status.PLACED
            Arrival.objects.filter(pk=arrival.pk, status=arrival.status).update(status=status, reason=reason)


def _confirmed_like(sheet: SheetImport) -> SheetImport | None:
    """Return the latest sheet that a person imported with the same headings, read in the same way."""

    def meanings(one: SheetImport) -> list[SheetColumn]:
        return [replace(column, chosen=False) for column in sheet_columns(one)]

    by_people = SheetImport.objects.filter(status=Status.IMPORTED, imported_by__isnull=False)
    recent = by_people.only("columns", "sha256").order_by("-imported_at")[:MAX_REMEMBERED_SHEETS]
    return next((other for other in recent if meanings(other) == meanings(sheet)), None)


def _rows(sheet: SheetImport) -> dict[int, tuple[str, ...]]:
    """Return the headings and texts of each row, by its number."""
    table = read_sheet(sheet)
    columns = map(table.texts, range(len(table.header)))
    rows = ((*table.header, *cells) for cells in zip(*columns, strict=True))
    return dict(zip(table.row_numbers, rows, strict=True))


def _ends_with_newline(sheet: SheetImport) -> bool:
    with stored_path(sheet.sha256).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 2))
        return file.read().rstrip(b"\0").endswith((b"\n", b"\r"))  # UTF-16 ends in a zero byte


def _await_job(sheet: SheetImport) -> None:
    """Finish the job that previews or imports a large sheet, and reload the sheet."""
    while sheet.job and sheet.job.unfinished:
        run_job(sheet.job)  # does nothing if a worker has claimed it
        time.sleep(JOB_POLL_INTERVAL_S)
        sheet.job.refresh_from_db()
    sheet.refresh_from_db()
