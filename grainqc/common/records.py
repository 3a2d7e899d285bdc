"""The one way in which pages and the API write a record."""

from contextlib import suppress
from typing import TypeVar

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import ProtectedError
from django.utils.translation import gettext as _

from grainqc.common.errors import ConflictError
from grainqc.common.models import Record

AnyRecord = TypeVar("AnyRecord", bound=Record)


def save_record(record: AnyRecord) -> AnyRecord:
    """Validate and save `record`. Raise ConflictError if it has changed since the revision it carries."""
    try:
        with transaction.atomic():
            stored = _lock_current_row(record) if record.pk else None
            record.full_clean()
            record.guard(stored)
            if stored:
                _check_fixed_fields(record, stored)
                record.revision += 1
            record.save()
    except IntegrityError as error:  # a duplicate was stored between the check and the write
        raise ConflictError(_("Someone has just saved a record that clashes with this one.")) from error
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
    stored = type(record)._default_manager.select_for_update().filter(pk=record.pk).first()
    if stored is None or stored.revision != record.revision:
        raise ConflictError(
            _("Someone else changed “%(record)s” while you were editing it. Reload to see their version.")
            % {"record": stored or record}
        )
    return stored


def _check_fixed_fields(record: AnyRecord, stored: AnyRecord) -> None:
    changed = [name for name in record.fixed_once_used if record.differs_from(stored, name)]
    if changed and record.in_use():
        message = _("This cannot change, since other records rely on it. Add a new %s instead.")
        raise ValidationError(dict.fromkeys(changed, message % record._meta.verbose_name))
