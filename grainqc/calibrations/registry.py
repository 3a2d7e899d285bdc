"""The versions of each model, and which of them is in use."""

from functools import lru_cache
from typing import Any

from django.db import transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.learning.model import Model
from grainqc.accounts.models import User
from grainqc.calibrations.models import Binding, ModelVersion
from grainqc.captures.models import Capture
from grainqc.common.errors import ConflictError
from grainqc.common.store import stored_path
from grainqc.jobs.mail import mail_managers
from grainqc.jobs.models import Job
from grainqc.jobs.services import enqueue
from grainqc.samples.models import Crop, Lab, Lot, Sample

PREDICT_BACKLOG = "results.predict_backlog"
Status = ModelVersion.Status


@transaction.atomic
def add_version(purpose: Binding, model: Model, sha256: str, **details: Any) -> ModelVersion:
    """Store `model` as the next version for this purpose, with the status of a candidate."""
    latest = hold_versions(purpose).aggregate(latest=Max("version"))["latest"] or 0
    return ModelVersion.objects.create(
        **purpose.binding,
        version=latest + 1,
        recipe=model.recipe,
        report=model.report,
        sha256=sha256,
        **details,
    )


@transaction.atomic
def activate_model(version: ModelVersion, by: User) -> None:
    """Make `version` the active one, and retire the previous one.

    Earlier predictions keep their version. A job is queued to predict earlier samples.
    """
    versions = hold_versions(version)
    version.refresh_from_db()
    if version.status == Status.ACTIVE:
        return
    if version.barred:
        raise ConflictError(_("%s is suspended. Look into its alarm and close it first.") % version)
    if version.simulated and not Lab.current().simulated:
        raise ConflictError(_("%s was trained on simulated data, so it cannot serve a real lab.") % version)
    for active in versions.filter(status=Status.ACTIVE):
        _set_status(active, Status.RETIRED)
    version.activated_by, version.activated_at = by, timezone.now()
    _set_status(version, Status.ACTIVE)
    # The backlog may be long, so use the training queue, where it does not delay new scans.
    enqueue(
        PREDICT_BACKLOG, version.pk, _("Predicting earlier samples with %s") % version, by, Job.Queue.TRAINING
    )


@transaction.atomic
def retire_model(version: ModelVersion) -> None:
    hold_versions(version)
    version.refresh_from_db()
    if version.status == Status.RETIRED:
        raise ConflictError(_("%s is already retired.") % version)
    if version.status == Status.SUSPENDED:
        raise ConflictError(_("%s stays suspended, which keeps its predictions off certificates.") % version)
    _set_status(version, Status.RETIRED)


@transaction.atomic
def suspend_model(version: ModelVersion) -> None:
    """Take `version` out of use, and block its activation until `allow_activation` is called."""
    hold_versions(version)
    version.refresh_from_db()
    version.barred = True
    _set_status(version, Status.SUSPENDED)


@transaction.atomic
def lift_bar(version: ModelVersion) -> None:
    """Let a manager activate a suspended version again. It stays suspended until then."""
    hold_versions(version)
    version.refresh_from_db()
    version.barred = False
    _set_status(version, version.status)


def champion_of(version: ModelVersion) -> ModelVersion | None:
    """Return the active version for the same purpose or, if there is none, the last one that was."""
    return version.siblings.exclude(activated_at=None).order_by("activated_at").last()


def waiting_candidates() -> list[ModelVersion]:
    """Return the latest candidate for each purpose, if it is newer than the last activation."""
    versions = ModelVersion.objects.select_related("crop", "fraction").defer("report")
    latest: dict[str, ModelVersion] = {}
    for version in sorted(versions, key=lambda version: version.activated_at or version.created_at):
        if version.activated_at or version.status == Status.CANDIDATE:
            latest[str(version.binding)] = version
    return [version for version in latest.values() if version.status == Status.CANDIDATE]


def tell_managers(subject: str, message: str, path: str) -> None:
    """E-mail the managers a message that ends with a link to `path` on this site."""
    mail_managers(subject, f"{message}\n\n{Lab.current().site_url}{path}\n")


def active_models(sample: Sample) -> list[ModelVersion]:
    """Return the active models for the sample's crop, the most recently activated first.

    A real sample never gets a model that was trained on simulated data.
    """
    active = ModelVersion.objects.filter(status=Status.ACTIVE, crop_id=sample.crop_id).defer("report")
    return list((active if sample.simulated else active.filter(simulated=False)).order_by("-activated_at"))


def serves(version: ModelVersion, capture: Capture) -> bool:
    """Return whether the capture has the pipeline, instrument and fraction that the model is for."""
    same_kind = (version.pipeline, version.instrument_id) == (capture.pipeline, capture.instrument_id)
    return same_kind and version.fraction_id in (None, capture.fraction_id)


def load_model(version: ModelVersion) -> Model:
    return _load(version.sha256, str(version))


@lru_cache(maxsize=8)
def _load(sha256: str, name: str) -> Model:
    return Model.load(stored_path(sha256), name)


def hold_versions(purpose: Binding) -> Any:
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
    Lot.objects.filter(crop=version.crop_id, samples__predictions__model=version).note_change()
