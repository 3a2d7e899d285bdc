"""Upload a weighbridge's sheet, correct how it is read, and import its deliveries and weights."""

from collections import Counter
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.tables import read_table
from grainqc.accounts.models import User
from grainqc.certificates.models import WeighbridgeSheet
from grainqc.certificates.services.lots import DELIVERY_LOT_FIELDS, register_delivery
from grainqc.certificates.weighbridge.columns import Holds, guess_columns
from grainqc.certificates.weighbridge.planning import plan_sheet, read_sheet
from grainqc.common.errors import ConflictError
from grainqc.common.records import save_record
from grainqc.common.storage import store_file
from grainqc.samples.models import Lab, Lot
from grainqc.samples.services.locking import lock_in_order

MAX_ROWS = 20_000
MAX_REASON_LENGTH = 100  # of a history's change reason


def upload_weighbridge_sheet(path: Path, name: str) -> WeighbridgeSheet:
    """Store a sheet for previewing. It is read as the last imported sheet with the same headings was."""
    table = read_table(File(name, path), preview=True)
    if len(table) > MAX_ROWS:
        raise BadInputError(
            _("A weighbridge sheet can have %d rows at most. Export a shorter period.") % MAX_ROWS
        )
    sha256, headings = store_file(path), list(table.header)
    if waiting := WeighbridgeSheet.objects.filter(sha256=sha256, imported_at=None).first():
        return waiting
    sheet = WeighbridgeSheet(name=name[-255:], sha256=sha256, headings=headings, columns=guess_columns(table))
    if last := WeighbridgeSheet.objects.filter(headings=headings).exclude(imported_at=None).first():
        for choice in ("columns", "unit", "date_order"):
            setattr(sheet, choice, getattr(last, choice))
    sheet.save()
    return sheet


@transaction.atomic
def correct_weighbridge_sheet(sheet: WeighbridgeSheet, **choices: Any) -> None:
    """Set the sheet's `columns`, `unit`, `date_order`, `encoding` or `new_suppliers`."""
    _lock_unimported(sheet)
    columns = choices.get("columns", sheet.columns)
    if len(columns) != len(sheet.headings):
        raise BadInputError(_("Choose the content of each of the %d columns.") % len(sheet.headings))
    if repeated := [holds for holds, count in Counter(columns).items() if holds and count > 1]:
        raise BadInputError(
            _("Several columns are set to “%s”. Choose it for only one column.") % Holds(repeated[0]).label
        )
    for name, choice in choices.items():
        setattr(sheet, name, choice)
    if len(read_sheet(sheet).header) != len(columns):
        raise BadInputError(
            _(
                "With that encoding, the file has different columns. Save the file as UTF-8, and upload "
                "it again."
            )
        )
    sheet.save()


def import_weighbridge_sheet(
    sheet: WeighbridgeSheet, by: User, seen: str = "", skip_faults: bool = False
) -> None:
    """Store all that the preview shows, or nothing. `seen` is the stamp of the preview on screen.

    A row with an error stops the import, unless `skip_faults` is set.
    """
    table = read_sheet(sheet)
    with transaction.atomic():
        Lab.objects.select_for_update().get()  # no delivery is registered or signed meanwhile
        _lock_unimported(sheet)
        plan = plan_sheet(sheet, table)
        if seen not in ("", plan.preview["stamp"]):
            raise ConflictError(_("Some lots changed after this preview was made. Check the preview again."))
        if plan.faults and not (skip_faults and plan.lots):
            raise BadInputError(_("The sheet has errors. The first is: %s") % plan.faults[0].message)
        reason = (_("Imported from %s") % sheet.name)[:MAX_REASON_LENGTH]
        changes = {change["row"]: change for change in plan.preview["changes"]}
        lock_in_order(Lot, (planned.lot.pk for planned in plan.lots))
        # Lots with codes come first, so that no automatic code takes one of theirs.
        for planned in sorted(plan.lots, key=lambda planned: not planned.lot.code):
            lot: Any = planned.lot
            if planned.stored:
                lot._change_reason = reason
                save_record(lot)
            else:
                details = {name: getattr(lot, name) for name in (*DELIVERY_LOT_FIELDS, "received_at")}
                lot = register_delivery(lot.supplier.name, new_supplier=True, **details).lot
            changes[planned.row] |= {"lot": lot.pk, "code": lot.code}
        sheet.imported_at, sheet.imported_by, sheet.report = timezone.now(), by, plan.preview
        sheet.save()


def _lock_unimported(sheet: WeighbridgeSheet) -> None:
    sheet.refresh_from_db(from_queryset=WeighbridgeSheet.objects.select_for_update())
    if sheet.imported_at:
        raise ConflictError(_("This sheet has been imported already."))
