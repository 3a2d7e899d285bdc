"""Sign a lot's verdict, which issues its certificate."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.certificates.models import Certificate, Contamination, Outcome, Result, Standing, Zone
from grainqc.certificates.pdf import certificate_pdf
from grainqc.certificates.selectors.judging import (
    FULL_DEDUCTION,
    NO_DEDUCTION,
    Judgement,
    tonnes_after_deduction,
)
from grainqc.certificates.selectors.statement import predictions_used
from grainqc.certificates.selectors.verdicts import Verdict, compute_verdict, signing_refusal_reason
from grainqc.common.damage import DamagedFileError
from grainqc.common.errors import ConflictError
from grainqc.common.models import Record
from grainqc.common.storage import store_bytes
from grainqc.samples.models import Lab, Lot, Sample


@dataclass(frozen=True)
class Concession:
    """A manager's decision to accept a lot that does not meet its specification."""

    reason: str
    deduction_percent: Decimal = NO_DEDUCTION


def sign_lot(
    lot: Lot,
    by: User,
    seen: str,
    concession: Concession | None = None,
    at: datetime | None = None,
    end_concession: bool = False,
) -> Certificate:
    """Freeze the lot's verdict and issue its certificate.

    `seen` is the `stamp` of the verdict that the signer read. If the verdict has changed since, this raises
    `ConflictError`. A correction of a concession needs a `concession` again, or else `end_concession`.
    """
    verdict = compute_verdict(lot)
    if refusal := signing_refusal_reason(verdict, by):
        raise ConflictError(refusal)
    if seen != verdict.stamp:
        raise _stale_verdict_error(lot)
    if verdict.earlier_concession and not (concession or end_concession):
        message = _("Lot %s was accepted by concession. Sign the concession again, or end the concession.")
        raise ConflictError(message % lot)
    assert verdict.judgement
    certificate = _draft_certificate(verdict, verdict.judgement, concession, by, at or timezone.now())
    # The PDF shows the number but is made outside the transaction, so another signer may take it first.
    while True:
        certificate.serial = _next_serial(certificate.simulated)
        certificate.number = f"{'SIM' if certificate.simulated else 'C'}-{certificate.serial:06}"
        certificate.pdf_sha256 = store_bytes(certificate_pdf(certificate, verdict.judgement.results))
        with transaction.atomic():
            Lab.objects.select_for_update().get()
            if certificate.serial == _next_serial(certificate.simulated):
                _store_certificate(certificate, verdict, verdict.judgement)
                return certificate


def sign_lots(seen: Mapping[Lot, str], by: User) -> tuple[list[Certificate], dict[Lot, str]]:
    """Sign each lot on the stamp that was seen. Return the certificates, and why other lots were refused."""
    certificates, refusals = [], {}
    for lot, stamp in seen.items():
        try:
            certificates.append(sign_lot(lot, by, stamp))
        except (BadInputError, DamagedFileError) as error:
            refusals[lot] = str(error)
    return certificates, refusals


def _draft_certificate(
    verdict: Verdict, judgement: Judgement, concession: Concession | None, by: User, at: datetime
) -> Certificate:
    lot, sample, replaced = verdict.lot, judgement.readings.sample, verdict.standing.certificate
    outcome, deduction = _outcome_and_deduction(verdict, concession)
    workers = User.objects.filter(pk__in=verdict.statement["worker_ids"])
    # Reports blame the supplier for a deciding factor, so a missing or uncertain result must not be one.
    inconclusive = {Zone.INCOMPLETE: _("Results missing"), Zone.REVIEW: _("Results too uncertain")}
    return Certificate(
        simulated=lot.simulated or sample.simulated or Lab.current().simulated,
        replaces=replaced,
        reissue_reason=verdict.standing.reopened_because,
        lot=lot,
        sample=sample,
        **{name: getattr(lot, name) for name in ("supplier", "crop", "cultivar", "crop_year", "tonnes")},
        received_at=lot.received_at,
        specification=judgement.version,
        verdict=verdict.zone,
        outcome=outcome,
        deciding_factor=judgement.deciding.factor if judgement.deciding and verdict.is_conclusive else "",
        deciding_name=inconclusive.get(verdict.zone, verdict.deciding_name),
        deduction_percent=deduction,
        payable_tonnes=tonnes_after_deduction(
            lot.tonnes, FULL_DEDUCTION if outcome == Outcome.REJECT else deduction
        ),
        concession_reason=concession.reason.strip() if concession else "",
        signed_by=by,
        signed_at=at,
        first_signed_at=replaced.first_signed_at if replaced and replaced.current else at,
        statement={
            **verdict.statement,
            "signer": str(by),
            "workers": [str(worker) for worker in workers],
            "sample_predictions": [made.pk for made in judgement.readings.objects.all_predictions],
        },
    )


def _outcome_and_deduction(verdict: Verdict, concession: Concession | None) -> tuple[Outcome, Decimal]:
    if concession is None:
        if not verdict.is_conclusive:
            raise ConflictError(
                _(
                    "The verdict is “%(zone)s”, so it cannot be signed. Complete the results, or accept "
                    "the lot by concession."
                )
                % {"zone": verdict.zone.label}
            )
        return Outcome(verdict.zone), verdict.deduction_percent
    if verdict.zone == Zone.ACCEPT:
        raise BadInputError(_("The lot meets its specification, so it needs no concession."))
    if not concession.reason.strip():
        raise BadInputError(_("A concession needs a reason."))
    return Outcome.CONCESSION, concession.deduction_percent


def _next_serial(simulated: bool) -> int:
    return (Certificate.objects.filter(simulated=simulated).aggregate(last=Max("serial"))["last"] or 0) + 1


def _store_certificate(certificate: Certificate, verdict: Verdict, judgement: Judgement) -> None:
    """Save the certificate, and lock its sample and lot. The caller holds a transaction."""
    sample = Sample.objects.select_for_update().get(pk=certificate.sample_id)
    lot = Lot.objects.select_for_update().get(pk=certificate.lot_id)
    if (lot.changes, lot.revision) != (verdict.lot.changes, verdict.lot.revision):
        raise _stale_verdict_error(lot)
    lot.certificates.update(current=False)
    certificate.save()
    rows: list[Result | Contamination] = [*judgement.results, *verdict.contamination]
    for row in rows:
        row.certificate = certificate
    Result.objects.bulk_create(judgement.results)
    Contamination.objects.bulk_create(verdict.contamination)
    predictions = predictions_used(judgement)
    certificate.predictions.set(predictions)
    certificate.model_versions.set({prediction.model_id for prediction in predictions})

    freeze_lot(lot, sample, certificate, certificate.signed_by)


def freeze_lot(lot: Lot, sample: Sample, certificate: Certificate, by: User, **terms: Any) -> None:
    """Lock the lot and its sample under the certificate. The caller holds both row locks."""
    at = certificate.signed_at
    save_without_guard(sample, by, locked_at=at, signed_predictions=certificate.sample_prediction_ids)
    save_without_guard(lot, by, locked_at=at, judged=True)
    standing = Standing.objects.get_or_create(lot=lot)[0]
    save_without_guard(
        standing, by, sample=sample, certificate=certificate, reopened_because="", stage="", **terms
    )


def save_without_guard(record: Record, by: User, **fields: Any) -> None:
    """Save without `guard()`, which refuses changes to signed records. The caller holds the row lock."""
    for name, value in (fields | {"revision": record.revision + 1, "_history_user": by}).items():
        setattr(record, name, value)
    record.save()


def _stale_verdict_error(lot: Lot) -> ConflictError:
    return ConflictError(
        _("The results of lot %s changed after you opened the page. Check them, then sign again.") % lot
    )
