"""Save, archive and delete a record, and read its history. Pages and the API write only through these."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import IntegrityError, models, transaction
from django.db.models import ProtectedError
from django.http import Http404
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.translation import gettext as _

from grainqc.common.dates import validate_year
from grainqc.common.errors import ConflictError, StaleEditError
from grainqc.common.models import Record, flag_label, trim_decimal
from grainqc.common.templatetags.formatting import local_time

AnyRecord = TypeVar("AnyRecord", bound=Record)

HIDDEN_FIELDS = {"id", "created_at", "revision"}


def save_record(record: AnyRecord) -> AnyRecord:
    """Validate and save `record`. Raise ConflictError if it has changed since the revision it carries."""
    try:
        with transaction.atomic():
            stored = _lock_current_row(record) if record.pk else None
            _check_dates(record, stored)
            record.full_clean()
            record.guard(stored)
            if stored:
                _check_fixed_fields(record, stored)
                if record.archived and not stored.archived:
                    _check_nothing_depends_on(stored)
                record.revision += 1
            record.save()
    except IntegrityError as error:  # a duplicate was stored between the check and the write
        raise ConflictError(
            _("Someone has just saved the same record. Reload the page and check it.")
        ) from error
    return record


def archive_record(record: Record) -> None:
    record.archived = True
    save_record(record)


@transaction.atomic
def remove_record(record: Record) -> None:
    """Delete `record`, or only archive it if others refer to it."""
    archive_record(record)
    if not record.in_use():
        with suppress(ProtectedError):  # by a relation with no reverse accessor, which `in_use` misses
            record.delete()


def _lock_current_row(record: AnyRecord) -> AnyRecord:
    """Lock and return the stored row. Raise ConflictError if it is gone or has another revision."""
    # `no_key` lets a writer that only refers to this row commit. `guard()` may be waiting for its lots.
    stored = type(record)._default_manager.select_for_update(no_key=True).filter(pk=record.pk).first()
    if stored is None:
        raise ConflictError(_("Someone else removed “%s” while you were editing it.") % record)
    if stored.revision != record.revision:
        compared = (
            (capfirst(field.verbose_name), _as_typed(stored, field), _as_typed(record, field))
            for field in _edited_fields(record.history.model)
        )
        raise StaleEditError(stored, [(name, now, yours) for name, now, yours in compared if now != yours])
    return stored


def rebase_edit(edited: AnyRecord) -> AnyRecord:
    """Return the stored record with the changes of a stale edit on top. Nothing is saved."""
    merged = type(edited)._default_manager.get(pk=edited.pk)
    seen = edited.history.filter(revision=edited.revision).first() or copy(merged)
    for field in _edited_fields(edited.history.model):
        if _as_typed(edited, field) != _as_typed(seen, field):
            setattr(merged, field.attname, getattr(edited, field.attname))
    return merged


def _as_typed(record: models.Model, field: models.Field) -> str:
    """Format a field's value as exactly as a form holds it: a time has no seconds."""
    value = _hashable_value(record, field)
    return local_time(value) if isinstance(value, datetime) else _format_value(field, value)


def _check_dates(record: AnyRecord, stored: AnyRecord | None) -> None:
    """Refuse impossible years. One that is already stored does not block other edits."""
    for field in record._meta.fields:
        day = field.value_from_object(record)
        if isinstance(day, date) and (stored is None or record.differs_from(stored, field.name)):
            try:
                validate_year(day)
            except ValidationError as error:
                raise ValidationError({field.name: error}) from None


def _check_nothing_depends_on(record: Record) -> None:
    dependents = [
        f"{model._meta.verbose_name} “{dependent}”"
        for model in apps.get_models()
        if issubclass(model, Record)
        for dependent in model.depending_on(record)
    ]
    if dependents:
        raise ConflictError(
            _("“%(record)s” cannot be removed. These need it: %(dependents)s. Change them first.")
            % {"record": record, "dependents": ", ".join(dependents)}
        )


def _check_fixed_fields(record: AnyRecord, stored: AnyRecord) -> None:
    changed = [name for name in record.fixed_once_used if record.differs_from(stored, name)]
    if changed and record.in_use():
        message = _("This cannot change, because other records use it. Add a new %s instead.")
        raise ValidationError(dict.fromkeys(changed, message % record._meta.verbose_name))


@dataclass(frozen=True)
class Difference:
    """One field's value before and after a change, formatted for display."""

    field: str
    before: str
    after: str


@dataclass(frozen=True)
class Change:
    """One entry of a record's history."""

    at: datetime
    by: str
    record: str
    action: str
    reason: str
    differences: list[Difference]


def last_version_or_404(model: type[AnyRecord], pk: int) -> AnyRecord:
    """Return a record as its history last saw it, so that the history of a deleted one can be read."""
    if version := model.history.filter(id=pk).first():
        return model(**{f.attname: getattr(version, f.attname) for f in version.tracked_fields})
    raise Http404


def list_changes(record: Record) -> list[Change]:
    """Return the changes to a record and to its `history_relations`, newest first."""
    changes = _changes(record.history.all())
    for name in record.history_relations:
        relation: Any = record._meta.get_field(name)
        versions = relation.related_model.history.filter(**{relation.field.attname: record.pk})
        changes += _changes(versions, parent_field=relation.field.name)
    return sorted(changes, key=lambda change: change.at, reverse=True)


def _changes(versions: Any, parent_field: str = "") -> list[Change]:
    model = versions.model.instance_type
    fields = [field for field in _edited_fields(versions.model) if field.name != parent_field]
    formatted = cache(_format_value)
    latest: dict[int, dict[str, str]] = {}
    identifying = model.history_label_fields if issubclass(model, Record) else ()
    changes = []
    for version in versions.select_related("history_user").order_by("history_id"):
        before = latest.get(version.id, {})
        after = (
            {}
            if version.history_type == "-"
            else {f.name: formatted(f, _hashable_value(version, f)) for f in fields}
        )
        latest[version.id] = after
        differences = [
            Difference(capfirst(str(f.verbose_name)), before.get(f.name, ""), after.get(f.name, ""))
            for f in fields
            if before.get(f.name, "") != after.get(f.name, "")
            and (before or f.null or after[f.name] != _("no"))  # omit a new record's unticked boxes
        ]
        about = ", ".join(filter(None, map((after or before).get, identifying)))
        if differences:
            changes.append(
                Change(
                    at=version.history_date,
                    by=str(version.history_user or "GrainQC"),
                    record=f"{capfirst(model._meta.verbose_name)} {version.id}"
                    + (f" ({about})" if about else ""),
                    action=version.get_history_type_display(),
                    reason=version.history_change_reason or "",
                    differences=differences,
                )
            )
    return changes


def _edited_fields(history_model: Any) -> list[models.Field]:
    return [f for f in history_model.tracked_fields if f.editable and f.name not in HIDDEN_FIELDS]


def _hashable_value(version: models.Model, field: models.Field) -> Any:
    value = getattr(version, field.attname)
    if isinstance(value, dict) and all(isinstance(text, str) for text in value.values()):
        return ", ".join(f"{key}: {text}" for key, text in sorted(value.items()))
    return str(value or "") if isinstance(value, list | dict) else value


def _format_value(field: models.Field, value: Any) -> str:
    if value is None:
        return ""
    if related := field.related_model:
        return str(related._default_manager.filter(pk=value).first() or value)
    if isinstance(value, Decimal):
        return f"{trim_decimal(value):f}"
    if isinstance(value, datetime):
        return f"{timezone.localtime(value):%Y-%m-%d %H:%M:%S}"
    if isinstance(value, bool):
        return flag_label(value)
    return str(dict(field.flatchoices).get(value, value))
