"""The jobs that ask the active models about samples."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from analysis.errors import BadInputError
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.registry import load_model
from grainqc.calibrations.verdicts import chance_findings
from grainqc.captures.measurements import cases_of
from grainqc.captures.models import Capture
from grainqc.jobs.running import Run
from grainqc.results.answers import answers_of
from grainqc.results.calls import keep_calls
from grainqc.results.current import Question, unanswered_among
from grainqc.results.explanations import keep_explanation
from grainqc.results.models import Prediction
from grainqc.samples.lock import hold_unsigned
from grainqc.samples.models import Sample

Answered = tuple[Question, Prediction]
REMARKS = ("interpolated", "unusable")  # these do not put a sample outside the domain
SAMPLES_AT_ONCE = 100


def predict_sample(run: Run) -> None:
    """Make the missing predictions of one sample."""
    completed = [(request, _answer(request)) for request in _open_questions([run.job.subject_id])]
    with run.commit():
        _store(completed)


def predict_backlog(run: Run) -> None:
    """Predict the samples that arrived before the model was activated, newest first.

    A retry continues where the job stopped. Samples of unsigned lots are predicted again, so that a version
    that was rolled back does not decide any lot's verdict.
    """
    model = ModelVersion.objects.get(pk=run.job.subject_id)
    predicted = Prediction.objects.filter(
        extractions=OuterRef("extraction"), model__targets=model.targets, in_domain=True
    ).exclude(model__status=ModelVersion.Status.SUSPENDED)
    undecided = Q(sample__lot__isnull=False, sample__lot__locked_at=None, sample__lot__archived=False)
    captures = Capture.objects.measured().filter(
        ~Exists(predicted) | undecided, instrument=model.instrument_id
    )
    waiting = Sample.objects.filter(
        pk__in=captures.values("sample"), crop=model.crop_id, locked_at=None, archived=False
    )
    _predict_each(waiting, run)


def predict_measured(run: Run) -> None:
    """Predict the samples of the captures that one job measured."""
    served = ModelVersion.objects.filter(status=ModelVersion.Status.ACTIVE).values("instrument")
    captures = Capture.objects.filter(job=run.job.subject_id, instrument__in=served)
    _predict_each(Sample.objects.filter(pk__in=captures.values("sample")), run)


def _predict_each(waiting: QuerySet[Sample], run: Run) -> None:
    ids = list(waiting.values_list("pk", flat=True))
    for start in range(0, len(ids), SAMPLES_AT_ONCE):
        completed = []
        for request in _open_questions(ids[start : start + SAMPLES_AT_ONCE]):
            run.progress(start / len(ids), request.captures[0].name)
            completed.append((request, _answer(request)))
        _store(completed)
    with run.commit():
        pass


def _open_questions(sample_ids: Sequence[int]) -> list[Question]:
    captures = Capture.objects.measured().filter(sample__in=sample_ids).select_related("extraction")
    return unanswered_among(list(Sample.objects.filter(pk__in=sample_ids)), captures)


def _answer(request: Question) -> Prediction:
    """Run the model and return an unsaved prediction. If it refuses the input, the findings say why."""
    sample_id = request.captures[0].sample_id
    prediction = Prediction(sample_id=sample_id, model=request.model, basis=request.basis)
    try:
        model = load_model(request.model)
        cases = cases_of(request.captures)
        predicted = model.predict(cases)
    except BadInputError as error:
        prediction.in_domain, prediction.findings = False, [str(error)]
        return prediction
    prediction.findings = [finding.message for finding in predicted.findings]
    flag = next((finding.code for finding in predicted.findings if finding.code not in REMARKS), "")
    prediction.in_domain = not flag
    if request.model.method.labelled == "object":
        prediction.calls_sha256 = keep_calls(predicted)
        return prediction
    prediction.answers = answers_of(model, predicted, flag, request.captures)
    prediction.findings += chance_findings(model.report)
    prediction.in_domain = not all(answer["flag"] for answer in prediction.answers)
    if prediction.in_domain and "shap" in model.report:
        prediction.explanation_sha256 = keep_explanation(model, cases)
    return prediction


@transaction.atomic
def _store(completed: Sequence[Answered]) -> None:
    """Save the predictions, except for samples signed meanwhile and those another job has saved."""
    unsigned = hold_unsigned(made.sample_id for _, made in completed)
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
