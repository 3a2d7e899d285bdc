"""Write an import plan to the database, and revert it. The caller holds the transaction."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from django.db.models import CASCADE, PROTECT, Exists, F, ManyToOneRel, Max, OuterRef, QuerySet
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.common.bulk import (
    HISTORY_CHANGED,
    HISTORY_CREATED,
    batches,
    create_all,
    delete_all,
    insert_all,
    update_all,
    write_history,
)
from grainqc.common.errors import ConflictError
from grainqc.common.models import Record
from grainqc.samples.imports.planning import ImportPlan
from grainqc.samples.imports.spectra import spectra_importer
from grainqc.samples.lab_methods import VALUE_RULES
from grainqc.samples.models import Attribute, Cultivar, LabValue, Lot, Sample, SheetImport
from grainqc.samples.services.locking import lock_in_order, lot_ids_of

SAMPLE_DETAIL_FIELDS = ("cultivar_id", "lot_id", "group", "received_at")

Refuse = Callable[[ConflictError], None]  # raises the error, or returns so that reverting goes on


def write_import_plan(plan: ImportPlan, sheet: SheetImport) -> dict[str, Any]:
    """Write the plan without its spectra, and return its journal. The caller has locked the samples."""
    journal: dict[str, Any] = {
        "values_before": _latest_history_id(LabValue),
        "samples_before": _latest_history_id(Sample),
    }
    samples = plan.new_samples + plan.changed_samples
    _invalidate_lot_verdicts({value.sample_id for value in plan.new_values + plan.changed_values}, samples)
    create = partial(create_all, by=sheet.imported_by, reason=_history_reason(sheet))
    journal["new_cultivars"] = create(Cultivar, (sample.cultivar for sample in samples), ("crop_id", "name"))
    journal["new_attributes"] = create(Attribute, plan.new_attributes, ("key",))
    journal["new_lots"] = create(Lot, (sample.lot for sample in samples), ("code",))
    for sample in samples:
        sample.cultivar, sample.lot = sample.cultivar, sample.lot  # copies the new ids to the foreign keys
    journal["new_samples"] = create(Sample, plan.new_samples, ("code",))
    journal["changed_samples"] = _update_with_history(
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
    last_id = LabValue.objects.aggregate(last=Max("id"))["last"] or 0
    insert_all(LabValue, plan.new_values)
    inserted = _imported_in(sheet, LabValue.objects.filter(pk__gt=last_id))
    write_history(inserted, HISTORY_CREATED, sheet.imported_by, _history_reason(sheet))
    journal["changed_values"] = _update_with_history(
        LabValue, plan.changed_values, sheet.imported_by, _history_reason(sheet)
    )
    return journal


def _imported_in(sheet: SheetImport, values: QuerySet) -> QuerySet:
    """Filter values by their sheet. Adding 0 keeps SQLite from reading the whole sheet by its index."""
    return values.alias(sheet_id=F("imported_in_id") + 0).filter(sheet_id=sheet.pk)


def _update_with_history(model: type[Record], records: list[Any], by: Any, reason: str) -> list[int]:
    for record in records:
        record.revision += 1
    update_all(model, records)
    ids = [record.pk for record in records]
    for batch in batches(ids):
        write_history(model._default_manager.filter(pk__in=batch), HISTORY_CHANGED, by, reason)
    return ids


def _invalidate_lot_verdicts(sample_ids: set[int], samples: list[Sample]) -> None:
    """Invalidate the verdicts of the lots that `sample_ids` are in, and that `samples` leave or join."""
    touched = sample_ids | {sample.pk for sample in samples}
    for ids in batches(filter(None, touched)):
        Lot.objects.filter(samples__in=ids).invalidate_verdicts()
    for ids in batches({sample.lot_id for sample in samples if sample.lot_id}):
        Lot.objects.filter(pk__in=ids).invalidate_verdicts()


def _latest_history_id(model: type[Record]) -> int:
    return model.history.aggregate(latest=Max("history_id"))["latest"] or 0


def _history_reason(sheet: SheetImport) -> str:
    return _("Import %(number)d: %(file)s") % {"number": sheet.pk, "file": sheet.name}


def revert_import(sheet: SheetImport, journal: dict[str, Any], by: User | None, strict: bool = True) -> None:
    """Restore what the import or one part of it changed, and delete what it created if nothing else uses it.

    Raises `ConflictError` if one of its samples was signed, or an imported value or detail was edited.
    Unless `strict`, it leaves just those as they are.
    """

    def refuse(error: ConflictError) -> None:
        if strict:
            raise error

    reason = undo_reason(sheet)
    scope = {"sample__in": journal["samples"]} if "samples" in journal else {"imported_in": sheet}
    values = _imported_in(sheet, LabValue.objects.filter(**scope))
    touched = {*values.values_list("sample_id", flat=True), *journal["changed_samples"]}
    lock_in_order(Sample, everyone := touched | set(journal["new_samples"]))
    samples = _earlier_samples(journal, refuse)
    lock_in_order(Lot, [*lot_ids_of(everyone), *(sample.lot_id for sample in samples), *journal["new_lots"]])
    for ids in batches(sorted(touched)):
        if signed := Sample.objects.filter(pk__in=ids).exclude(locked_at=None).order_by("id").first():
            refuse(ConflictError(_("This import cannot be undone: sample %s has been signed.") % signed))
            values = values.filter(sample__locked_at=None)
            samples = [sample for sample in samples if not sample.locked_at]
    _invalidate_lot_verdicts(touched, samples)
    imported = _imported_in(sheet, LabValue.history.filter(**scope, history_id__gt=journal["values_before"]))
    if strict and (edited := imported.exclude(id__in=values.values("id")).first()):
        raise _edited_since_error(edited.sample, edited.analyte)

    if "spectra" in journal:  # first, so that their samples are no longer in use
        spectra_importer().revert(journal["spectra"], by, reason)
    for ids in batches({sample.lot_id for sample in samples if sample.lot_id}):
        for lot in Lot.objects.filter(pk__in=ids).exclude(locked_at=None):
            if strict:
                lot.refuse_if_locked()
            samples = [sample for sample in samples if sample.lot_id != lot.pk]
    _update_with_history(Sample, samples, by, reason)
    restored = _earlier_values(journal, values)
    _update_with_history(LabValue, restored, by, reason)
    delete_all(values, by, reason)
    if strict:
        _check_rules({value.sample_id for value in restored})
    for model, made in ((Sample, "new_samples"), (Lot, "new_lots"), (Cultivar, "new_cultivars")):
        for ids in batches(journal[made]):
            _delete_unused(model, ids, by, reason)
    added = Attribute.objects.filter(pk__in=journal.get("new_attributes", ()))
    if unused := [attribute.pk for attribute in added if not attribute.in_use()]:
        _delete_unused(Attribute, unused, by, reason)


def undo_reason(sheet: SheetImport) -> str:
    return _("Import %(number)d undone: %(file)s") % {"number": sheet.pk, "file": sheet.name}


def _earlier_values(journal: dict[str, Any], imported: QuerySet) -> list[LabValue]:
    values = []
    for ids in batches(journal["changed_values"]):
        earlier = _versions_as_of(LabValue, ids, journal["values_before"])
        for pk, revision in imported.filter(pk__in=ids).values_list("pk", "revision"):
            values.append(LabValue(**earlier[pk] | {"revision": revision}))
    return values


def _earlier_samples(journal: dict[str, Any], refuse: Refuse) -> list[Sample]:
    samples = []
    for ids in batches(journal["changed_samples"]):
        before, after = (
            _versions_as_of(Sample, ids, journal[mark]) for mark in ("samples_before", "samples_after")
        )
        for sample in Sample.objects.filter(pk__in=ids):
            for name in SAMPLE_DETAIL_FIELDS:
                if (earlier := before[sample.pk][name]) != (imported := after[sample.pk][name]):
                    if getattr(sample, name) == imported:
                        setattr(sample, name, earlier)
                    else:
                        refuse(_edited_since_error(sample, Sample._meta.get_field(name).verbose_name))  # type: ignore[union-attr]
            _restore_attributes(
                sample, before[sample.pk]["attributes"], after[sample.pk]["attributes"], refuse
            )
            samples.append(sample)
    _clear_lost_links(samples, Cultivar, "cultivar_id")
    _clear_lost_links(samples, Lot, "lot_id")
    return samples


def _restore_attributes(
    sample: Sample, earlier: dict[str, str], imported: dict[str, str], refuse: Refuse
) -> None:
    for key, text in imported.items() - earlier.items():
        if sample.attributes.get(key) != text:
            refuse(_edited_since_error(sample, key))
            continue
        del sample.attributes[key]
        sample.attributes |= {key: earlier[key]} if key in earlier else {}


def _clear_lost_links(samples: list[Sample], model: type[Cultivar | Lot], name: str) -> None:
    """Empty the field `name` where its record has since been deleted, or moved to another crop."""
    linked = batches({getattr(sample, name) for sample in samples} - {None})
    valid = {row for ids in linked for row in model.objects.filter(pk__in=ids).values_list("pk", "crop_id")}
    for sample in samples:
        if (getattr(sample, name), sample.crop_id) not in valid:
            setattr(sample, name, None)


def _versions_as_of(model: type[Record], ids: list[int], history_id: int) -> dict[int, dict[str, Any]]:
    """Return each record's fields, by its id, as they were at this history entry."""
    versions = model.history.filter(id__in=ids, history_id__lte=history_id).order_by("history_id")
    names = [field.attname for field in model.history.model.tracked_fields]
    return {version["id"]: version for version in versions.values(*names)}


def _check_rules(sample_ids: set[int]) -> None:
    """Check the rules again: a restored value may contradict one that was entered after the import."""
    for ids in batches(sample_ids):
        found: dict[Sample, list[LabValue]] = defaultdict(list)
        related = ("sample__sieve_set", "analyte", "fraction", "defect_class")
        for value in LabValue.objects.filter(sample__in=ids).prefetch_related(*related):
            found[value.sample].append(value)
        for sample, values in found.items():
            try:
                for rule in VALUE_RULES:
                    rule(sample, values)
            except BadInputError as error:
                message = _(
                    "This import cannot be undone. The values of %(sample)s would not agree: %(cause)s"
                )
                raise ConflictError(message % {"sample": sample, "cause": error}) from error


def _delete_unused(model: type[Record], ids: list[int], by: User | None, reason: str) -> None:
    """Delete those of the records that were never edited and that no protected foreign key refers to."""
    unused = model._default_manager.filter(pk__in=ids, revision=1)
    links = [rel for rel in model._meta.get_fields(include_hidden=True) if isinstance(rel, ManyToOneRel)]
    for field in (link.field for link in links if link.on_delete is PROTECT):
        unused = unused.filter(~Exists(field.model._base_manager.filter(**{field.name: OuterRef("pk")})))
    # Delete dependent rows that are created automatically, such as a lot's row on the worklist.
    for field in (link.field for link in links if link.on_delete is CASCADE):
        field.model._base_manager.filter(**{f"{field.name}__in": unused}).delete()
    delete_all(unused, by, reason)


def _edited_since_error(sample: Sample, what: object) -> ConflictError:
    message = _("This import cannot be undone: %(what)s of sample %(sample)s was changed later.")
    return ConflictError(message % {"what": f"“{what}”", "sample": sample})
