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
    """Put `version` to use, and retire the one that was. Earlier predictions keep their version."""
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
    # The backlog may be long, so it keeps off the queue that new scans use.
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
    """Take `version` out of use, and bar its activation until `lift_bar`."""
    hold_versions(version)
    version.refresh_from_db()
    version.barred = True
    _set_status(version, Status.SUSPENDED)


@transaction.atomic
def lift_bar(version: ModelVersion) -> None:
    """It stays suspended, but a manager may now activate it."""
    hold_versions(version)
    version.refresh_from_db()
    version.barred = False
    _set_status(version, version.status)


def champion_of(version: ModelVersion) -> ModelVersion | None:
    """The version for the same purpose that is in use or, if none is, that last was."""
    return version.siblings.exclude(activated_at=None).order_by("activated_at").last()


def waiting_candidates() -> list[ModelVersion]:
    """For each purpose, the latest candidate, if it is newer than the last decision."""
    versions = ModelVersion.objects.select_related("crop", "fraction").defer("report")
    latest: dict[str, ModelVersion] = {}
    for version in sorted(versions, key=lambda version: version.activated_at or version.created_at):
        if version.activated_at or version.status == Status.CANDIDATE:
            latest[str(version.binding)] = version
    return [version for version in latest.values() if version.status == Status.CANDIDATE]


def tell_managers(subject: str, message: str, path: str) -> None:
    mail_managers(subject, f"{message}\n\n{Lab.current().site_url}{path}\n")


def active_models(sample: Sample) -> list[ModelVersion]:
    """Those for the sample's crop, the latest activated first. A real sample gets no simulated model."""
    active = ModelVersion.objects.filter(status=Status.ACTIVE, crop_id=sample.crop_id).defer("report")
    return list((active if sample.simulated else active.filter(simulated=False)).order_by("-activated_at"))


def serves(version: ModelVersion, capture: Capture) -> bool:
    same_kind = (version.pipeline, version.instrument_id) == (capture.pipeline, capture.instrument_id)
    return same_kind and version.fraction_id in (None, capture.fraction_id)


def load_model(version: ModelVersion) -> Model:
    return _load(version.sha256, str(version))


@lru_cache(maxsize=8)
def _load(sha256: str, name: str) -> Model:
    return Model.load(stored_path(sha256), name)


def hold_versions(purpose: Binding) -> Any:
    Crop.objects.select_for_update(no_key=True).get(pk=purpose.crop_id)  # there may be no version to lock yet
    return ModelVersion.objects.filter(**purpose.binding)


def _set_status(version: ModelVersion, status: str) -> None:
    version.status = status
    version.revision += 1
    version.save()
    Lot.objects.filter(crop=version.crop_id, samples__predictions__model=version).note_change()
