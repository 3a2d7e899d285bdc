"""Find the model versions that are active or waiting for a decision, and load their files."""

from contextlib import suppress
from functools import lru_cache

from analysis.errors import BadInputError
from analysis.learning.model import Model
from analysis.learning.validation_scores import ValidationScores
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.validation import recommended_version
from grainqc.calibrations.services.registry import Status
from grainqc.captures.models import Capture
from grainqc.common.damage import DamagedFileError
from grainqc.common.storage import read_arrays, stored_path
from grainqc.samples.models import Sample

SCORES_VERSION = 1


def active_models(sample: Sample) -> list[ModelVersion]:
    """Return the active models for the sample's crop, the most recently activated first.

    A real sample never gets a model that was trained on simulated data.
    """
    active = ModelVersion.objects.filter(status=Status.ACTIVE, crop_id=sample.crop_id).defer("report")
    return list((active if sample.simulated else active.filter(simulated=False)).order_by("-activated_at"))


def model_applies_to(version: ModelVersion, capture: Capture) -> bool:
    """Return whether the capture has the pipeline, instrument, lamp and fraction that the model is for."""
    if version.scans_from and capture.created_at < version.scans_from:
        return False
    same_kind = (version.pipeline, version.instrument_id) == (capture.pipeline, capture.instrument_id)
    return same_kind and version.fraction_id in (None, capture.fraction_id)


def champion_of(version: ModelVersion) -> ModelVersion | None:
    """Return the active version for the same purpose or, if there is none, the last one that was."""
    return version.siblings.exclude(activated_at=None).order_by("activated_at").last()


def waiting_candidates() -> list[ModelVersion]:
    """Return the latest candidate for each purpose, if it is newer than the last activation.

    Of the candidates from one training run, it is the recommended one.
    """
    versions = ModelVersion.objects.select_related("crop", "instrument", "fraction").defer("report")
    latest: dict[str, ModelVersion] = {}
    for version in sorted(versions, key=lambda version: version.activated_at or version.created_at):
        if version.activated_at or version.status == Status.CANDIDATE:
            latest[str(version.binding)] = version
    waiting = [version for version in latest.values() if version.status == Status.CANDIDATE]
    rivals = (
        versions.defer(None)
        .filter(status=Status.CANDIDATE, run__in={one.run_id for one in waiting})
        .order_by("id")
    )
    return [
        recommended_version([one for one in rivals if one.run_id == version.run_id]) or version
        for version in waiting
    ]


def load_model(version: ModelVersion) -> Model:
    return _load_cached(version.sha256, str(version))


def validation_scores(version: ModelVersion, outline_method: str = "") -> ValidationScores | None:
    """Return the held-out scores of a model of objects, with a column for each of its `class_ids`.

    They hold for extractions with one kind of outlines, by default the present one. Without them, the model's
    predictions may order a review, but not shorten it.
    """
    method = outline_method or version.pipeline_spec.outline_method
    try:
        if version.outline_method == method and (own := load_model(version).validation_scores):
            return own
        fresh = version.revalidations.filter(outline_method=method).exclude(scores_sha256="").first()
        return _read_scores(fresh.scores_sha256) if fresh else None
    except DamagedFileError:  # people can still finish the sample by labelling it
        return None


def needs_revalidation(version: ModelVersion) -> bool:
    """Return whether this is a model of objects whose file has no scores for the present outlines."""
    pipeline = version.pipeline_spec
    with suppress(BadInputError, DamagedFileError):  # a model that does not load predicts nothing
        return pipeline.labels_objects and not (
            load_model(version).validation_scores and version.outline_method == pipeline.outline_method
        )
    return False


@lru_cache(maxsize=8)
def _read_scores(sha256: str) -> ValidationScores:
    return ValidationScores(**read_arrays(sha256, "scores", SCORES_VERSION)[1])


@lru_cache(maxsize=8)
def _load_cached(sha256: str, name: str) -> Model:
    return Model.load(stored_path(sha256), name)
