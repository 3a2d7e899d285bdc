"""What each unsigned lot waits for. It is stored, and worked out again only for lots that have changed."""

import logging
import time

from django.db import transaction

from grainqc.certificates.models import Standing, Zone
from grainqc.certificates.verdicts import verdict_on
from grainqc.samples.models import Lot

Stage = Standing.Stage
STAGE_OF = {Zone.INCOMPLETE: Stage.RESULTS, Zone.REVIEW: Stage.REVIEW}
WAITING = Standing.objects.filter(stage__in=Standing.Stage.values).select_related("lot__supplier")
PAGE_PATIENCE_S = 0.1  # the scheduled task refreshes the lots that a page has no time for
BATCH = 5000

logger = logging.getLogger(__name__)


def catch_up(seconds: float) -> None:
    """Judge the lots that have changed, newest first, and store their stages. Stops after about `seconds`."""
    deadline = time.monotonic() + seconds
    for lot_id in Lot.objects.filter(judged=False).values_list("id", flat=True)[:BATCH]:
        try:
            _restage(lot_id)
        except Exception:  # one lot with a lost file must not hide all the others
            logger.exception("Lot %s could not be judged.", lot_id)
        if time.monotonic() > deadline:
            return


def _restage(lot_id: int) -> None:
    """Store the lot's stage and verdict, unless the lot changed while it was being judged."""
    verdict = verdict_on(Lot(pk=lot_id))
    lot = verdict.lot
    stage = "" if lot.locked_at or lot.archived else STAGE_OF.get(verdict.zone, Stage.SIGNATURE)
    with transaction.atomic():
        if Lot.objects.filter(pk=lot_id, changes=lot.changes, revision=lot.revision).update(judged=True):
            Standing.objects.get_or_create(lot=lot)
            Standing.objects.filter(lot=lot).update(
                stage=stage,
                verdict=verdict.zone,
                deciding_name=verdict.deciding_name,
                received_at=lot.received_at,
            )
