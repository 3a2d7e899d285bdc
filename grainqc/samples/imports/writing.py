"""Carrying a plan out. The caller holds the transaction and the samples."""

from functools import partial
from typing import Any

from django.db.models import Max
from django.utils.translation import gettext as _

from grainqc.common.bulk import CHANGED, CREATED, batches, create_all, insert_all, update_all, write_history
from grainqc.common.models import Record
from grainqc.samples.imports.planning import Plan
from grainqc.samples.models import Cultivar, LabValue, Lot, Sample, SheetImport


def write_plan(plan: Plan, sheet: SheetImport) -> dict[str, Any]:
    """Write the plan, and return the journal for `revert_import`. The caller has locked the samples."""
    journal: dict[str, Any] = {
        "values_before": _latest_history_id(LabValue),
        "samples_before": _latest_history_id(Sample),
    }
    samples = plan.new_samples + plan.changed_samples
    _invalidate_lot_verdicts(samples, plan.new_values + plan.changed_values)
    create = partial(create_all, by=sheet.imported_by, reason=_history_reason(sheet))
    journal["new_cultivars"] = create(Cultivar, (sample.cultivar for sample in samples), ("crop_id", "name"))
    journal["new_lots"] = create(Lot, (sample.lot for sample in samples), ("code",))
    for sample in samples:
        sample.cultivar, sample.lot = sample.cultivar, sample.lot  # copies the new ids to the foreign keys
    journal["new_samples"] = create(Sample, plan.new_samples, ("code",))
    journal["changed_samples"] = revise(
        Sample, plan.changed_samples, sheet.imported_by, _history_reason(sheet)
    )
    journal["samples_after"] = _latest_history_id(Sample)

    for value in plan.new_values:
        vars(value).update(sample_id=value.sample.pk, created_at=sheet.imported_at)
    entered = {
        "entered_by_id": sheet.imported_by_id,
        "entered_at": sheet.imported_at,
        "imported_in_id": sheet.pk,
    }
    for value in plan.new_values + plan.changed_values:
        vars(value).update(entered)
    insert_all(LabValue, plan.new_values)
    write_history(sheet.values.all(), CREATED, sheet.imported_by, _history_reason(sheet))
    journal["changed_values"] = revise(
        LabValue, plan.changed_values, sheet.imported_by, _history_reason(sheet)
    )
    return journal


def revise(model: type[Record], records: list[Any], by: Any, reason: str) -> list[int]:
    for record in records:
        record.revision += 1
    update_all(model, records)
    ids = [record.pk for record in records]
    for batch in batches(ids):
        write_history(model._default_manager.filter(pk__in=batch), CHANGED, by, reason)
    return ids


def _invalidate_lot_verdicts(samples: list[Sample], values: list[LabValue]) -> None:
    """Invalidate the verdicts of the lots that the samples are in, leave or join."""
    touched = {sample.pk for sample in samples} | {value.sample_id for value in values}
    for ids in batches(filter(None, touched)):
        Lot.objects.filter(samples__in=ids).note_change()
    for ids in batches({sample.lot_id for sample in samples if sample.lot_id}):
        Lot.objects.filter(pk__in=ids).note_change()


def _latest_history_id(model: type[Record]) -> int:
    return model.history.aggregate(latest=Max("history_id"))["latest"] or 0


def _history_reason(sheet: SheetImport) -> str:
    return _("Import %(number)d: %(file)s") % {"number": sheet.pk, "file": sheet.name}
