"""Register a delivery, choose how its lot is judged, and keep the worklist up to date.

The worklist stores what each unsigned lot waits for, and recomputes that only for lots that have changed.
"""

import logging
import time
from collections.abc import Iterable
from itertools import count
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.certificates.models import Specification, Standing, Zone
from grainqc.certificates.selectors.verdicts import compute_verdict
from grainqc.common.caseless import fold
from grainqc.common.records import save_record
from grainqc.samples.models import Lab, Lot, Sample, Supplier
from grainqc.samples.supplier_names import SupplierNames

DELIVERY_LOT_FIELDS = ("code", "crop", "cultivar", "crop_year", "vehicle", *Lot.YARD_FIELDS)

Stage = Standing.Stage
STAGE_BY_ZONE = {Zone.INCOMPLETE: Stage.RESULTS, Zone.REVIEW: Stage.REVIEW}
PAGE_REFRESH_BUDGET_S = 0.1  # the scheduled task refreshes the lots that a page has no time for
MAX_LOTS_PER_REFRESH = 5000

logger = logging.getLogger(__name__)


@transaction.atomic
def register_delivery(
    supplier: str,
    specification: Specification | None = None,
    code: str = "",
    new_supplier: bool = False,
    **details: Any,
) -> Sample:
    """Create a lot with its first sample, and return the sample.

    `supplier` is a name, and is added if it is new. One that is nearly a known supplier's raises
    `SimilarSupplierError`, unless `new_supplier` confirms it. Without a `specification`, the lot gets the
    supplier's usual one for its crop. Without a `code`, it gets the day's next number.
    """
    Lab.objects.select_for_update().get()  # so that two weighbridges cannot get the same code
    lot = Lot(
        code=code or _next_lot_code(), supplier=_get_or_create_supplier(supplier, new_supplier), **details
    )
    sample = create_lot_sample(save_record(lot), received_at=lot.received_at)
    set_lot_terms(lot, sample=sample, specification=specification or lot.usual_specification())
    return sample


def create_lot_sample(lot: Lot, **details: Any) -> Sample:
    """Add a sample to the lot, coded with the lot's code and the next free number."""
    stem = f"{lot.code[:95]}/"
    taken = Sample.objects.filter(folded_code__startswith=fold(stem)).values_list("code", flat=True)
    return save_record(Sample(code=_first_free_code(stem, "", taken), lot=lot, **details))


def _get_or_create_supplier(name: str, confirmed: bool) -> Supplier:
    name, known = " ".join(name.split()), SupplierNames()
    if not confirmed:
        known.refuse_similar(name)
    return known.find(name) or save_record(Supplier(name=name))


def _next_lot_code() -> str:
    stem = f"{timezone.localdate():%y%m%d}-"
    return _first_free_code(
        stem, "02", Lot.objects.filter(code__startswith=stem).values_list("code", flat=True)
    )


def _first_free_code(stem: str, digits: str, codes: Iterable[str]) -> str:
    """Return `stem` plus the lowest number not used in `codes`. `digits` is the number's format spec."""
    taken = set(map(fold, codes))
    return next(code for number in count(1) if fold(code := f"{stem}{number:{digits}}") not in taken)


@transaction.atomic
def set_lot_terms(lot: Lot, revision: int | None = None, **terms: Any) -> Standing:
    """Set the lot's governing `sample`, its `specification`, or both.

    `revision` is that of the `Standing` that the user saw, so that a stale edit is refused.
    """
    if sample := terms.get("sample"):  # every writer locks the sample before its lot
        sample = Sample.objects.select_for_update().get(pk=sample.pk)
    lot = Lot.objects.select_for_update().get(pk=lot.pk)
    lot.refuse_if_locked()
    standing = Standing.objects.get_or_create(lot=lot)[0]
    standing.revision = revision or standing.revision
    if (named := terms.get("specification")) and named.archived and named != standing.specification:
        raise BadInputError(_("“%s” is archived.") % named)
    for name, chosen in terms.items():
        setattr(standing, name, chosen)
    if sample and (sample.lot_id != lot.pk or sample.archived):
        raise BadInputError(_("%(sample)s is not a sample of lot %(lot)s.") % {"sample": sample, "lot": lot})
    if named and named.crop_id != lot.crop_id:
        raise BadInputError(
            _("“%(name)s” is not a specification for %(crop)s.") % {"name": named, "crop": lot.crop}
        )
    Lot.objects.filter(pk=lot.pk).invalidate_verdicts()
    return save_record(standing)


def refresh_worklist(seconds: float) -> None:
    """Judge the lots that have changed, newest first, and store their stages. Stops after about `seconds`."""
    deadline = time.monotonic() + seconds
    for lot_id in Lot.objects.filter(judged=False).values_list("id", flat=True)[:MAX_LOTS_PER_REFRESH]:
        try:
            _refresh_lot_stage(lot_id)
        except Exception:  # one lot with a lost file must not hide all the others
            logger.exception("Lot %s could not be judged.", lot_id)
        if time.monotonic() > deadline:
            return


def _refresh_lot_stage(lot_id: int) -> None:
    """Store the lot's stage and verdict, unless the lot changed while it was being judged."""
    verdict = compute_verdict(Lot(pk=lot_id))
    lot = verdict.lot
    stage = "" if lot.locked_at or lot.archived else STAGE_BY_ZONE.get(verdict.zone, Stage.SIGNATURE)
    with transaction.atomic():
        if Lot.objects.filter(pk=lot_id, changes=lot.changes, revision=lot.revision).update(judged=True):
            Standing.objects.get_or_create(lot=lot)
            Standing.objects.filter(lot=lot).update(
                stage=stage,
                verdict=verdict.zone,
                deciding_name=verdict.deciding_name,
                received_at=lot.received_at,
            )
