"""What the models say of a whole sample, ready to show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import F

from grainqc.results.answers import Answer
from grainqc.results.explanations import Explanation, explanations_of
from grainqc.results.models import Prediction
from grainqc.samples.models import Analyte


@dataclass(frozen=True)
class PredictedValue:
    """The prediction of one analyte for a whole sample, ready to show."""

    prediction: Prediction
    analyte: Analyte
    answer: Answer | None  # None where the model could not be applied at all
    in_dataset: bool  # the model has seen this sample, so agreement with the lab proves nothing

    @property
    def shares(self) -> list[tuple[str, float]]:
        """Each class's share of the vote, the largest first."""
        shares = (self.answer or {}).get("probabilities", {})
        return sorted(shares.items(), key=lambda pair: -pair[1])

    @cached_property
    def explanation(self) -> Explanation | None:
        return next((one for one in explanations_of(self.prediction) if one.target == self.analyte.key), None)


def predicted_values(predictions: Sequence[Prediction]) -> list[PredictedValue]:
    keys = {made: made.model.targets.split(",") for made in predictions}
    analytes = Analyte.objects.filter(key__in=[key for own in keys.values() for key in own])
    queryset = Prediction.objects.filter(pk__in=[made.pk for made in predictions])
    seen = set(queryset.filter(extractions__datasets=F("model__run__dataset")).values_list("pk", flat=True))
    answers = {(made, answer["target"]): answer for made in predictions for answer in made.answers}
    return [
        PredictedValue(made, analyte, answers.get((made, analyte.key)), made.pk in seen)
        for analyte in analytes
        for made, own in keys.items()
        if analyte.key in own
    ]
