"""Lock samples for writing, and refuse signed ones.

Every service that changes a sample's results calls one of these first.
"""

from collections.abc import Iterable

from django.db import connection
from django.utils.translation import gettext as _

from grainqc.common.bulk import batches
from grainqc.common.errors import ConflictError
from grainqc.samples.models import Lot, Sample


def lock_sample(sample_id: int) -> Sample:
    """Lock the sample's row until the transaction ends, invalidate its lot's verdict, and return it.

    Raises `ConflictError` if the sample is signed or archived. Call it inside a transaction.
    """
    sample = Sample.objects.select_for_update().get(pk=sample_id)
    check_sample_editable(sample)
    if sample.lot_id:
        Lot.objects.filter(pk=sample.lot_id).invalidate_verdicts()
    return sample


def check_sample_editable(sample: Sample) -> None:
    """Raise `ConflictError` if the sample is signed or archived."""
    sample.refuse_if_locked()
    if sample.archived:
        raise ConflictError(_("Sample %s is archived. Restore it first.") % sample)


def lock_unsigned_samples(sample_ids: Iterable[int]) -> set[int]:
    """Like `lock_sample` for many samples, but skip the signed ones. Return the ids that were locked."""
    samples = Sample.objects.select_for_update().filter(pk__in=set(sample_ids), locked_at=None)
    lots = dict(samples.order_by("pk").values_list("pk", "lot"))
    Lot.objects.filter(pk__in=lots.values()).invalidate_verdicts()
    return set(lots)


def lock_in_order(model: type[Sample | Lot], ids: Iterable[int | None]) -> None:
    """Lock rows by rising id until the transaction ends, so that two writers cannot deadlock.

    A writer of many lots calls it once with all of its samples, and then once with all of its lots.
    """
    if connection.features.has_select_for_update:  # on SQLite, a transaction locks the whole database
        for batch in batches(sorted(set(filter(None, ids)))):
            rows = model.objects.filter(pk__in=batch).order_by("pk").select_for_update(no_key=True)
            list(rows.values_list("pk"))


def lot_ids_of(sample_ids: Iterable[int]) -> set[int]:
    found = (Sample.objects.filter(pk__in=batch, lot__isnull=False) for batch in batches(sample_ids))
    return {lot_id for samples in found for lot_id in samples.values_list("lot", flat=True)}
