"""Undo a signature: reopen a lot, cancel the reopening, or withdraw its certificate."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.captures.services.captures import queue_prediction
from grainqc.certificates.models import Certificate, Standing
from grainqc.certificates.selectors.changes import changes_since_signing, standing_at_signing
from grainqc.certificates.services.lots import create_lot_sample, set_lot_terms
from grainqc.certificates.services.signing import freeze_lot, save_without_guard
from grainqc.common.errors import ConflictError
from grainqc.common.records import archive_record, remove_record
from grainqc.results.selectors.predictions import measured_captures, missing_predictions
from grainqc.samples.models import Lab, Lot, Sample


@transaction.atomic
def reopen_lot(lot: Lot, by: User, reason: str, retest: bool = False) -> Sample:
    """Unlock a signed lot, and return the sample to work on: the signed one, or a new one for a retest.

    The certificate stays current until it is replaced or withdrawn.
    """
    if not reason.strip():
        raise BadInputError(_("Give a reason. It is printed on the new certificate."))
    certificate = _lock_current_certificate(lot)
    if not (certificate and certificate.lot.locked_at):
        raise ConflictError(_("Lot %s is not signed. You can change it without reopening it.") % lot)
    lot, sample = certificate.lot, certificate.sample
    save_without_guard(lot, by, locked_at=None)
    save_without_guard(Standing.objects.get(lot=lot), by, reopened_because=reason.strip())
    if retest:
        sample = create_lot_sample(lot, retest_of=sample)
    else:
        save_without_guard(sample, by, locked_at=None, signed_predictions=None)
        if missing_predictions(sample, measured_captures(sample)):  # models activated since the signature
            queue_prediction(sample, by)
    set_lot_terms(lot, sample=sample)
    return sample


@transaction.atomic
def cancel_reopening(lot: Lot, by: User) -> None:
    """Lock a reopened lot again under its certificate, unless what that rests on has changed.

    The lot gets its signed sample and specification back. A retest with no results is removed.
    """
    certificate = _lock_current_certificate(lot)
    if not certificate or certificate.lot.locked_at:
        raise ConflictError(
            _("There is no reopening to cancel. Lot %s is not reopened, or its certificate was withdrawn.")
            % lot
        )
    if changed := changes_since_signing(certificate):
        message = _("Changed since signing: %s. Undo the changes, or sign a new certificate.")
        raise ConflictError(message % ", ".join(changed))
    signed = standing_at_signing(certificate)
    freeze_lot(certificate.lot, certificate.sample, certificate, by, specification_id=signed.specification_id)
    retests = certificate.sample.retests.filter(lot=lot, archived=False, created_at__gt=signed.history_date)
    for retest in retests:
        if not retest.in_use():
            remove_record(retest)


@transaction.atomic
def withdraw_certificate(certificate: Certificate, by: User, reason: str, archive_lot: bool = False) -> None:
    """Make a current certificate void. It keeps its number and PDF, and its lot counts as unsigned again."""
    if not (reason := reason.strip()):
        raise BadInputError(_("Give a reason. It is printed on the withdrawn certificate."))
    current = _lock_current_certificate(certificate.lot)
    if not current or current != certificate:
        raise ConflictError(_("Certificate %s has already been replaced or withdrawn.") % certificate)
    if current.lot.locked_at:
        reopen_lot(current.lot, by, reason)
    else:
        save_without_guard(Standing.objects.get(lot=current.lot), by, reopened_because=reason)
    Certificate.objects.filter(pk=current.pk).update(
        current=False, withdrawn_at=timezone.now(), withdrawn_by=by, withdrawal_reason=reason
    )
    Lot.objects.filter(pk=current.lot_id).invalidate_verdicts()
    if archive_lot:
        archive_record(Lot.objects.get(pk=current.lot_id))


def _lock_current_certificate(lot: Lot) -> Certificate | None:
    """Return the lot's current certificate, with its `sample` and `lot` locked and freshly read."""
    Lab.objects.select_for_update().get()  # signing takes this lock too, so the two never overlap
    if certificate := Certificate.objects.filter(lot=lot, current=True).first():
        certificate.sample = Sample.objects.select_for_update().get(pk=certificate.sample_id)
        certificate.lot = Lot.objects.select_for_update().get(pk=lot.pk)
    return certificate
