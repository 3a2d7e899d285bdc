"""What a model says of a whole sample, as it is stored and as the API gives it."""

from collections.abc import Sequence
from typing import Any

from analysis.learning.model import Model, Predicted
from grainqc.calibrations.verdicts import UNUSABLE, verdicts_of
from grainqc.captures.models import Capture

Answer = dict[str, Any]  # one entry of `Prediction.answers`, as it is stored and as the API gives it


def answers_of(model: Model, predicted: Predicted, flag: str, captures: Sequence[Capture]) -> list[Answer]:
    """Return the entries of `Prediction.answers`, one for each target.

    `flag` is the code of the finding against the sample, or "". A flagged or unusable value is moved under
    "withheld", so that no reader mistakes it for a result.
    """
    grades = {one.target: one.grade for one in verdicts_of(model.report)}
    answers = []
    for column, target in enumerate(model.targets):
        grade = grades[target.name]
        answer = _said(model, predicted, column, captures)
        if own_flag := UNUSABLE if grade == UNUSABLE else flag:
            blank: Answer = {name: {} if isinstance(part, dict) else None for name, part in answer.items()}
            answer = blank | {"withheld": answer}
        answers.append(
            {"target": target.name, "unit": target.unit, "grade": grade, "flag": own_flag} | answer
        )
    return answers


def _said(model: Model, predicted: Predicted, column: int, captures: Sequence[Capture]) -> Answer:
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
        "value": target.called(value),
        "probabilities": dict(zip(target.classes, shares, strict=True)),
        "votes": {
            str(capture.extraction_id): [target.called(vote) for vote in parts] for capture, parts in votes
        },
    }
