"""Work out what importing a weighbridge's sheet would change, without writing anything."""

import hashlib
import json
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.tables import Table, normalise_text, read_table
from grainqc.certificates.models import WeighbridgeSheet
from grainqc.certificates.weighbridge.columns import WEIGHTS, Holds
from grainqc.certificates.weighbridge.matching import LotMatcher, ticket_key
from grainqc.certificates.weighbridge.rows import WeighingReader, WeighingRow
from grainqc.common.storage import stored_path
from grainqc.common.templatetags.formatting import display
from grainqc.samples.imports.columns import crop_key
from grainqc.samples.imports.rows import SheetFault
from grainqc.samples.models import Crop, Cultivar, Lab, Lot, Supplier
from grainqc.samples.supplier_names import SupplierNames

MAX_CHANGES = 500  # they are written in one transaction, which other writers wait for


@dataclass
class PlannedLot:
    """A lot as a row would leave it, unsaved. `stored` is None for a new delivery."""

    row: int
    lot: Lot
    stored: Lot | None

    def summary(self) -> dict[str, Any]:
        lot, stored = self.lot, self.stored
        changed = [name for name in Lot.YARD_FIELDS if lot.differs_from(stored or Lot(), name)]
        return {
            "row": self.row,
            "lot": stored and stored.pk,
            "code": lot.code,
            "supplier": str(lot.supplier or ""),
            "new_supplier": bool(lot.supplier and not lot.supplier.pk),
            "vehicle": lot.vehicle,
            "values": {name: display(getattr(lot, name)) for name in changed},
            "replaces": {name: display(old) for name in changed if (old := getattr(stored, name, None))},
        }


@dataclass
class WeighbridgePlan:
    """The lots to add or change, the rows that cannot be imported, and notes on how the sheet is read."""

    lots: list[PlannedLot] = field(default_factory=list)
    unchanged: int = 0
    faults: list[SheetFault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def preview(self) -> dict[str, Any]:
        """The plan as JSON. Its `stamp` changes whenever what it shows does."""
        shown = {
            "changes": [planned.summary() for planned in self.lots],
            "added": sum(planned.stored is None for planned in self.lots),
            "updated": sum(planned.stored is not None for planned in self.lots),
            "unchanged": self.unchanged,
            "faults": [fault._asdict() for fault in sorted(self.faults, key=lambda fault: fault.row or 0)],
            "notes": self.notes,
        }
        return shown | {"stamp": hashlib.sha256(json.dumps(shown).encode()).hexdigest()}


def read_sheet(sheet: WeighbridgeSheet) -> Table:
    return read_table(File(sheet.name, stored_path(sheet.sha256)), encoding=sheet.encoding, preview=True)


def sheet_preview(sheet: WeighbridgeSheet) -> dict[str, Any]:
    """Return what importing the sheet would do now or, once it is imported, what it did."""
    return sheet.report or plan_sheet(sheet, read_sheet(sheet)).preview


def plan_sheet(sheet: WeighbridgeSheet, table: Table) -> WeighbridgePlan:
    """Match each row to a lot, or plan a new delivery for it."""
    if not {Holds.CODE, Holds.TICKET, Holds.VEHICLE} & set(sheet.columns):
        message = _("Choose the column that holds the ticket, the lot code or the vehicle.")
        return WeighbridgePlan(faults=[SheetFault(None, "", message)])
    reader = WeighingReader(table, sheet)
    rows = reader.rows()
    plan = WeighbridgePlan(faults=reader.faults, notes=[*table.unread_sheet_warnings, *reader.unit_notes()])
    if not set(WEIGHTS) & set(sheet.columns):
        plan.notes.append(_("No column is set to a weight. Choose Gross, Tare or Net under “Columns”."))
    if table.hidden_rows:
        plan.notes.append(_("Hidden rows are not imported: %d.") % len(table.hidden_rows))
    if readings := table.doubtful_readings([index for index, holds in enumerate(sheet.columns) if holds]):
        names = _(" or ").join(f"“{text}” ({encoding})" for encoding, text in readings.items())
        plan.faults.append(
            SheetFault(
                None, "", _("Some letters are unclear: a name could be %s. Choose the encoding.") % names
            )
        )
        return plan
    planner = _RowPlanner(sheet, rows)
    for row in rows:
        try:
            planned = planner.plan(row)
        except BadInputError as error:
            plan.faults.append(SheetFault(row.number, "", str(error)))
        except ValidationError as error:
            plan.faults += [
                SheetFault(row.number, str(Holds(name).label), message)
                for name, messages in error.message_dict.items()
                for message in messages
            ]
        else:
            plan.lots += [planned] if planned else []
            plan.unchanged += not planned
    if len(plan.lots) > MAX_CHANGES:
        message = _(
            "Only %(most)d lots can be imported at a time. Upload the sheet again for the other %(rest)d."
        )
        plan.notes.append(message % {"most": MAX_CHANGES, "rest": len(plan.lots) - MAX_CHANGES})
        del plan.lots[MAX_CHANGES:]
    return plan


class _RowPlanner:
    def __init__(self, sheet: WeighbridgeSheet, rows: list[WeighingRow]) -> None:
        self._sheet, self._matcher, self._suppliers = sheet, LotMatcher(rows), SupplierNames()
        self._default_crop = Lab.current().default_crop
        self._crops = {crop_key(crop.name): crop for crop in Crop.objects.filter(archived=False)}
        cultivars = Cultivar.objects.filter(archived=False).select_related("crop")
        self._cultivars = {(cultivar.crop, normalise_text(cultivar.name)): cultivar for cultivar in cultivars}
        self._first_rows: dict[tuple, int] = {}

    def plan(self, row: WeighingRow) -> PlannedLot | None:
        """Return the row's lot with its new values, or None if the row changes nothing."""
        stored = self._matcher.match(row)
        self._refuse_repeat(row, stored)
        lot = copy(stored) if stored else self._new_lot(row)
        for name, value in (row.texts | row.tonnes).items():
            if name in Lot.YARD_FIELDS:
                setattr(lot, name, value)
        if stored and ticket_key(stored.ticket) == ticket_key(lot.ticket):
            lot.ticket = stored.ticket
        lot.derive_net(None if Holds.NET in row.tonnes else stored)
        if stored and not any(lot.differs_from(stored, name) for name in Lot.YARD_FIELDS):
            return None
        checked = {*Lot.YARD_FIELDS, "vehicle", *(["code"] if lot.code else [])}
        lot.clean_fields(exclude={known.name for known in Lot._meta.fields} - checked)
        if stored and stored.archived:
            raise BadInputError(_("Lot %s is archived.") % stored)
        if stored and stored.locked_at:
            lot.refuse_certified_changes(stored)
        return PlannedLot(row.number, lot, stored)

    def _refuse_repeat(self, row: WeighingRow, stored: Lot | None) -> None:
        code, ticket = row.texts.get(Holds.CODE, "").casefold(), ticket_key(row.texts.get(Holds.TICKET, ""))
        names = {"lot": stored, "code": code, "ticket": ticket}
        keys: list[tuple] = [(name, value) for name, value in names.items() if value]
        for key in keys or [(row.texts[Holds.VEHICLE], row.day, row.clock, *row.tonnes.values())]:
            if (first := self._first_rows.setdefault(key, row.number)) != row.number:
                raise BadInputError(_("Row %d is for the same delivery. Remove one of the two rows.") % first)

    def _new_lot(self, row: WeighingRow) -> Lot:
        texts = row.texts
        if not (name := texts.get(Holds.SUPPLIER)):
            raise BadInputError(
                _("No lot matches this row. To add it as a new delivery, give it a supplier.")
            )
        if not (supplier := self._suppliers.find(name)):
            supplier = Supplier(name=name)
            try:
                supplier.clean_fields()
            except ValidationError as error:
                raise ValidationError({Holds.SUPPLIER: error.messages}) from None
            if not self._sheet.new_suppliers:
                self._suppliers.refuse_similar(name)
        crop = self._crops.get(crop_key(texts[Holds.CROP])) if Holds.CROP in texts else self._default_crop
        if not crop:
            raise BadInputError(_("There is no crop “%s”. Add it under Setup.") % texts[Holds.CROP][:40])
        variety = texts.get(Holds.CULTIVAR, "")
        if not (cultivar := self._cultivars.get((crop, normalise_text(variety)))) and variety:
            names = {"crop": crop, "name": variety[:40]}
            raise BadInputError(_("%(crop)s has no variety “%(name)s”. Add it under Setup.") % names)
        return Lot(
            code=texts.get(Holds.CODE, ""),
            supplier=supplier,
            crop=crop,
            cultivar=cultivar,
            vehicle=texts.get(Holds.VEHICLE, ""),
            received_at=self._matcher.moment(row),
        )
