"""Add model versions and change their status: activate, retire and suspend."""

from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.learning.metrics import thin_report
from analysis.learning.model import Model
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelPurpose, ModelVersion, lamp_changed_at
from grainqc.common.errors import ConflictError
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.mail import mail_managers
from grainqc.jobs.services.queueing import enqueue
from grainqc.samples.models import Crop, Lab, Lot

Status = ModelVersion.Status


@transaction.atomic
def create_model_version(purpose: ModelPurpose, model: Model, sha256: str, **details: Any) -> ModelVersion:
    """Store `model` as the next version for this purpose, with the status of a candidate."""
    latest = lock_versions(purpose).aggregate(latest=Max("version"))["latest"] or 0
    return ModelVersion.objects.create(
        **purpose.binding,
        version=latest + 1,
        recipe=model.recipe,
        outline_method=model.outline_method,
        report=thin_report(model.report),
        sha256=sha256,
        scans_from=lamp_changed_at(purpose),
        **details,
    )


@transaction.atomic
def activate_model(version: ModelVersion, by: User) -> None:
    """Make `version` active, and retire every active version that predicts one of its targets.

    Earlier predictions keep their version. A job is queued to predict earlier samples.
    """
    lock_versions(version)
    version.refresh_from_db()
    replaced = version.replaces()
    if version.status == Status.ACTIVE and not replaced:
        return
    if version.barred:
        raise ConflictError(_("%s is suspended. Check its alarm and close it first.") % version)
    if archived := [str(record) for record in version.needs() if record.archived]:
        raise ConflictError(
            _("This model needs records that are archived. Restore them first: %s.") % ", ".join(archived)
        )
    if version.simulated and not Lab.current().simulated:
        raise ConflictError(_("%s was trained on simulated data. It cannot be used in a real lab.") % version)
    for active in replaced:
        _set_status(active, Status.RETIRED)
    version.shifts.all().delete()
    version.activated_by, version.activated_at = by, timezone.now()
    _set_status(version, Status.ACTIVE)
    # The backlog may be long, so use the training queue, where it does not delay new scans.
    enqueue(
        Task.PREDICT_BACKLOG,
        version.pk,
        _("Predicting earlier samples with %s") % version,
        by,
        Job.Queue.TRAINING,
    )


@transaction.atomic
def retire_model(version: ModelVersion) -> None:
    lock_versions(version)
    version.refresh_from_db()
    if version.status == Status.RETIRED:
        raise ConflictError(_("%s is already retired.") % version)
    if version.status == Status.SUSPENDED:
        raise ConflictError(
            _("%s is suspended and cannot be retired. This keeps its predictions off certificates.") % version
        )
    _set_status(version, Status.RETIRED)


@transaction.atomic
def suspend_model(version: ModelVersion) -> None:
    """Take `version` out of use, and block its activation until `allow_activation` is called."""
    lock_versions(version)
    version.refresh_from_db()
    version.barred = True
    _set_status(version, Status.SUSPENDED)


@transaction.atomic
def allow_activation(version: ModelVersion) -> None:
    """Let a manager activate a suspended version again. It stays suspended until then."""
    lock_versions(version)
    version.refresh_from_db()
    version.barred = False
    _set_status(version, version.status)


def notify_managers(subject: str, message: str, path: str) -> None:
    """E-mail the managers a message that ends with a link to `path`, if the site's address is known."""
    site_url = Lab.current().site_url
    no_link = _("Open GrainQC to see more. To get links here, set the site address in the lab's settings.")
    mail_managers(subject, f"{message}\n\n{site_url + path if site_url else no_link}\n")


def lock_versions(purpose: ModelPurpose) -> Any:
    """Lock the versions for this purpose until the transaction ends, and return their queryset.

    The lock is on the crop's row, because there may be no version yet.
    """
    Crop.objects.select_for_update(no_key=True).get(pk=purpose.crop_id)
    return ModelVersion.objects.filter(**purpose.binding)


def _set_status(version: ModelVersion, status: str) -> None:
    """Save the status, and invalidate the verdicts of the lots that this version has predicted."""
    version.status = status
    version.revision += 1
    version.save()
    invalidate_predicted_lots(version)


def invalidate_predicted_lots(version: ModelVersion) -> None:
    Lot.objects.filter(crop=version.crop_id, samples__predictions__model=version).invalidate_verdicts()
