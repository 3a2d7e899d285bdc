"""What the database says about stored files, and the state of the daily backups."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime

from django.db import connection, models
from django.db.models.functions import Cast, Length
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.backups.archive import BATCH_ROWS, ModelClass
from grainqc.backups.models import BackupSchedule
from grainqc.calibrations.cron import next_due
from grainqc.samples.models import Lab

SHA256 = re.compile("[0-9a-f]{64}")
# Every other kind of field is searched for hashes, also a kind that is added later.
FIELDS_WITHOUT_TEXT = (
    models.BooleanField,
    models.DateField,
    models.DecimalField,
    models.FloatField,
    models.ForeignKey,
    models.IntegerField,
    models.TimeField,
    models.UUIDField,
)


@contextmanager
def snapshot() -> Iterator[None]:
    """Read every table as of one moment. `transaction.atomic` would block SQLite's writers."""
    if connection.in_atomic_block:
        yield
        return
    begin = "BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    with connection.cursor() as cursor:
        cursor.execute(begin)
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def mentioned_hashes(tables: Iterable[ModelClass]) -> set[str]:
    """Return everything that looks like a SHA-256 in any text, JSON or bytes of these tables.

    No model has to declare its files, so none can forget to. A hash that is no file's does no harm.
    """
    found: set[str] = set()
    for model in tables:
        for field in model._meta.local_concrete_fields:
            rows = model._base_manager.order_by()
            if isinstance(field, models.BinaryField):  # not every byte string can be cast to text
                for content in rows.values_list(field.name, flat=True).iterator(BATCH_ROWS):
                    found.update(SHA256.findall(bytes(content or b"").decode("latin-1")))
            elif not isinstance(field, FIELDS_WITHOUT_TEXT):
                rows = rows.annotate(as_text=Cast(field.name, models.TextField()))
                long = rows.alias(text_length=Length("as_text")).filter(text_length__gte=64)
                for text in long.values_list("as_text", flat=True).iterator(BATCH_ROWS):
                    found.update(SHA256.findall(text))
    return found


def database_identity() -> str:
    """Return a text that changes when GrainQC is pointed at another database, or at a new lab."""
    where = [str(connection.settings_dict[part]) for part in ("HOST", "PORT", "NAME")]
    return " ".join([*where, Lab.current().created_at.isoformat()])


def next_backup_at(schedule: BackupSchedule) -> datetime:
    """Return when the next backup is due. The first is due at once."""
    last, now = schedule.runs_here.first(), timezone.now()
    if last is None or last.created_at > now:  # the clock has been put back
        return now
    return next_due(last.created_at, schedule.at, Lab.current().time_zone)


def backup_problems() -> list[str]:
    return [
        _("The last backup failed. %s") % problem
        for schedule in BackupSchedule.objects.filter(archived=False)
        if (problem := schedule.problem)
    ]
