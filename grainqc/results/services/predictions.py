"""Run the active models on samples, and store their predictions."""

from collections.abc import Sequence

import numpy as np
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.model import Model, Predicted
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.validation import UNUSABLE, chance_findings, target_grades
from grainqc.calibrations.selectors.versions import load_model
from grainqc.calibrations.services.revalidation import request_revalidation
from grainqc.captures.models import Capture
from grainqc.captures.selectors import model_inputs
from grainqc.captures.services.captures import queue_prediction
from grainqc.common.storage import store_arrays
from grainqc.jobs.models import Job
from grainqc.jobs.services.worker import JobRun
from grainqc.results.models import Prediction
from grainqc.results.selectors.predictions import (
    EXPLANATION_VERSION,
    OBJECT_PREDICTIONS_VERSION,
    PredictionRequest,
    TargetPrediction,
    missing_predictions_in_bulk,
)
from grainqc.samples.models import Sample
from grainqc.samples.services.locking import lock_sample, lock_unsigned_samples

CompletedRequest = tuple[PredictionRequest, Prediction]
HARMLESS_FINDINGS = ("interpolated", "unusable")  # these do not put a sample outside the domain
SAMPLES_AT_ONCE = 100


@transaction.atomic
def predict_again(sample: Sample, by: User) -> Job:
    """Queue a job that predicts the sample with the models that are active now."""
    return queue_prediction(lock_sample(sample.pk), by)


def predict_sample(run: JobRun) -> None:
    """Make the missing predictions of one sample."""
    completed = [(request, _predict(request)) for request in _pending_requests([run.job.subject_id])]
    for model in {request.model for request, _ in completed}:
        request_revalidation(model)
    with run.commit():
        _store(completed)


def predict_backlog(run: JobRun) -> None:
    """Predict the samples that arrived before the model was activated, newest first.

    A retry continues where the job stopped. Samples of unsigned lots are predicted again, so that a version
    that was rolled back does not decide any lot's verdict.
    """
    model: ModelVersion = run.job.subject
    request_revalidation(model)
    predicted = Prediction.objects.filter(
        extractions=OuterRef("extraction"), model__targets=model.targets, in_domain=True
    ).exclude(model__status=ModelVersion.Status.SUSPENDED)
    if model.scans_from:  # an earlier version's prediction of a later scan assumed the old lamp
        predicted = predicted.filter(model__scans_from__gte=model.scans_from)
    undecided = Q(sample__lot__isnull=False, sample__lot__locked_at=None, sample__lot__archived=False)
    captures = Capture.objects.measured().filter(
        ~Exists(predicted) | undecided, instrument=model.instrument_id
    )
    waiting = Sample.objects.filter(
        pk__in=captures.values("sample"), crop=model.crop_id, locked_at=None, archived=False
    )
    _predict_in_batches(waiting, run)


def predict_measured(run: JobRun) -> None:
    """Predict the samples of the captures that one job measured."""
    served = ModelVersion.objects.filter(status=ModelVersion.Status.ACTIVE).values("instrument")
    captures = Capture.objects.filter(job=run.job.subject_id, instrument__in=served)
    _predict_in_batches(Sample.objects.filter(pk__in=captures.values("sample")), run)


def _predict_in_batches(waiting: QuerySet[Sample], run: JobRun) -> None:
    ids = list(waiting.values_list("pk", flat=True))
    for start in range(0, len(ids), SAMPLES_AT_ONCE):
        completed = []
        for request in _pending_requests(ids[start : start + SAMPLES_AT_ONCE]):
            run.progress(start / len(ids), request.captures[0].name)
            completed.append((request, _predict(request)))
        _store(completed)
    with run.commit():
        pass


def _pending_requests(sample_ids: Sequence[int]) -> list[PredictionRequest]:
    captures = Capture.objects.measured().filter(sample__in=sample_ids).select_related("extraction")
    return missing_predictions_in_bulk(list(Sample.objects.filter(pk__in=sample_ids)), captures)


def rebuild_prediction_files(prediction: Prediction) -> None:
    """Compute a stored prediction's files again, from the same model and extractions."""
    captures = []
    for extraction in prediction.extractions.order_by("capture_id"):
        extraction.capture.extraction = extraction
        captures.append(extraction.capture)
    _predict(PredictionRequest(prediction.model, captures))


def _predict(request: PredictionRequest) -> Prediction:
    """Run the model and return an unsaved prediction. If it refuses the input, the findings say why."""
    sample_id = request.captures[0].sample_id
    prediction = Prediction(sample_id=sample_id, model=request.model, basis=request.basis)
    try:
        model = load_model(request.model)
        cases = model_inputs(request.captures)
        predicted = model.predict(cases)
    except BadInputError as error:
        prediction.in_domain, prediction.findings = False, [str(error)]
        return prediction
    prediction.findings = [finding.message for finding in predicted.findings]
    flag = next((finding.code for finding in predicted.findings if finding.code not in HARMLESS_FINDINGS), "")
    prediction.in_domain = not flag
    if request.model.pipeline_spec.labels_objects:
        prediction.calls_sha256 = _store_object_predictions(predicted)
        return prediction
    prediction.answers = _target_predictions(model, predicted, flag, request.captures)
    prediction.findings += chance_findings(model.report)
    prediction.in_domain = not all(answer["flag"] for answer in prediction.answers)
    if prediction.in_domain and "shap" in model.report:
        prediction.explanation_sha256 = _store_explanation(model, cases)
    return prediction


@transaction.atomic
def _store(completed: Sequence[CompletedRequest]) -> None:
    """Save the predictions, except for samples signed meanwhile and those another job has saved."""
    unsigned = lock_unsigned_samples(made.sample_id for _, made in completed)
    stored = set(Prediction.objects.filter(sample__in=unsigned).values_list("model_id", "basis"))
    new = [
        (request, made)
        for request, made in completed
        if made.sample_id in unsigned and (made.model_id, made.basis) not in stored
    ]
    Prediction.objects.bulk_create(made for _, made in new)
    link = Prediction.extractions.through
    link.objects.bulk_create(
        link(prediction_id=made.pk, extraction_id=capture.extraction_id or 0)
        for request, made in new
        for capture in request.captures
    )


def _target_predictions(
    model: Model, predicted: Predicted, flag: str, captures: Sequence[Capture]
) -> list[TargetPrediction]:
    """Return the entries of `Prediction.answers`, one for each target.

    `flag` is the code of the finding against the sample, or "". A flagged or unusable value is moved under
    "withheld", so that no reader mistakes it for a result.
    """
    grades = {one.target: one.grade for one in target_grades(model.report)}
    answers = []
    for column, target in enumerate(model.targets):
        grade = grades[target.name]
        answer = _predicted_fields(model, predicted, column, captures)
        if own_flag := UNUSABLE if grade == UNUSABLE else flag:
            blank: TargetPrediction = {
                name: {} if isinstance(part, dict) else None for name, part in answer.items()
            }
            answer = blank | {"withheld": answer}
        answers.append(
            {"target": target.name, "unit": target.unit, "grade": grade, "flag": own_flag} | answer
        )
    return answers


def _predicted_fields(
    model: Model, predicted: Predicted, column: int, captures: Sequence[Capture]
) -> TargetPrediction:
    """Return one target's value with its interval, or its class with probabilities and votes.

    All rows of one sample have the same prediction, so the first is read.
    """
    target, value = model.targets[column], float(predicted.values[0, column])
    if not target.classes:
        low, high = (float(end[0, column]) for end in (predicted.low, predicted.high))
        return {"value": value, "low": low, "high": high}

    shares = predicted.probabilities[target.name][0].tolist()
    votes = zip(captures, predicted.votes.get(target.name, ()), strict=False)
    return {
        "value": target.class_name(value),
        "probabilities": dict(zip(target.classes, shares, strict=True)),
        "votes": {
            str(capture.extraction_id): [target.class_name(vote) for vote in parts]
            for capture, parts in votes
        },
    }


def _store_object_predictions(predicted: Predicted) -> str:
    """Store each object's class probabilities as a file, and return its SHA-256."""
    (probabilities,) = predicted.probabilities.values()
    arrays = {"probabilities": probabilities.astype(np.float32), "in_domain": predicted.in_domain}
    return store_arrays("calls", OBJECT_PREDICTIONS_VERSION, {}, arrays)


def _store_explanation(model: Model, cases: Features) -> str:
    """Compute each band's SHAP value, store them as a file, and return its SHA-256.

    The worker does this, so that a page only has to read the file.
    """
    explained = model.explain(cases)
    manifest = {
        "wavelengths_nm": model.report["shap"]["wavelengths_nm"],
        "baselines": explained.baseline.tolist(),
    }
    return store_arrays(
        "explanation", EXPLANATION_VERSION, manifest, {"contributions": explained.contributions.T}
    )
