"""Which predictions a sample needs, which are current, and what they contain."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from django.db.models import F, Max
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.versions import active_models, model_applies_to
from grainqc.captures.models import Capture
from grainqc.common.charts import COLOURS, Figure, make_figure
from grainqc.common.storage import read_arrays
from grainqc.results.models import Prediction
from grainqc.samples.models import Analyte, Sample

TargetPrediction = dict[
    str, Any
]  # one entry of `Prediction.answers`, as it is stored and as the API gives it

OBJECT_PREDICTIONS_VERSION = 1

EXPLANATION_VERSION = 1


@dataclass(frozen=True)
class PredictionRequest:
    """A model, and the captures that it should predict together."""

    model: ModelVersion
    captures: list[Capture]

    @property
    def basis(self) -> str:
        return extractions_digest(self.captures)


def extractions_digest(captures: Iterable[Capture]) -> str:
    """Return the hash that identifies these captures' extractions, as in `Prediction.basis`."""
    return hashlib.sha256(
        str(sorted(capture.extraction_id or 0 for capture in captures)).encode()
    ).hexdigest()


def measured_captures(sample: Sample) -> list[Capture]:
    return list(sample.captures.measured().select_related("job", "extraction", "fraction"))


def required_predictions(
    models: Iterable[ModelVersion], captures: Sequence[Capture]
) -> list[PredictionRequest]:
    """Return the predictions that these active models should make from one sample's captures."""
    required, covered = [], set()
    # If two models could label a scan, the one made for its fraction takes precedence.
    for model in sorted(models, key=lambda model: model.fraction_id is None):
        served = [capture for capture in captures if model_applies_to(model, capture)]
        if model.pipeline_spec.labels_objects:
            required += [PredictionRequest(model, [capture]) for capture in served if capture not in covered]
            covered.update(served)
        elif portions := _portions(served):
            required.append(PredictionRequest(model, portions))
    return required


def missing_predictions(sample: Sample, captures: Sequence[Capture]) -> list[PredictionRequest]:
    """Return the predictions that the sample should have, but does not have yet."""
    return missing_predictions_in_bulk([sample], captures)


def missing_predictions_in_bulk(
    samples: Sequence[Sample], captures: Iterable[Capture]
) -> list[PredictionRequest]:
    """Return the missing predictions of many samples, in as few queries as for one."""
    made = set(Prediction.objects.filter(sample__in=samples).values_list("model_id", "basis"))
    kinds = {(sample.crop_id, sample.simulated): sample for sample in samples}
    active = {kind: active_models(sample) for kind, sample in kinds.items()}
    own = defaultdict(list)
    for capture in captures:
        own[capture.sample_id].append(capture)
    return [
        required
        for sample in samples
        for required in required_predictions(active[sample.crop_id, sample.simulated], own[sample.pk])
        if (required.model.pk, required.basis) not in made
    ]


def current_predictions(sample: Sample, captures: Sequence[Capture]) -> list[Prediction]:
    """Return the current prediction for each scan, and for each of the sample's targets.

    That is the active model's, or else the latest. A prediction stops being current when the captures that it
    was made from are no longer the sample's measured ones. A signed sample keeps those it was signed with.

    Where two predict one analyte, the later in the list takes precedence: that of the latest scan, and then
    that of the model activated last. The order in which jobs ran plays no part.
    """
    if sample.signed_predictions is not None:
        pinned = sample.predictions.filter(pk__in=sample.signed_predictions)
        pinned = pinned.select_related("model__crop", "model__instrument", "model__fraction")
        return sorted(pinned, key=lambda made: (sample.signed_predictions or []).index(made.pk))
    required = required_predictions(active_models(sample), captures)
    ranks = {(one.model.pk, one.basis): len(required) - place for place, one in enumerate(required)}
    by_basis = {extractions_digest([capture]): capture for capture in captures}
    made = sample.predictions.select_related("model__crop", "model__instrument", "model__fraction")
    ranked = sorted(
        made.annotate(last_capture=Max("extractions__capture", default=0)),
        key=lambda one: (one.last_capture, ranks.get((one.model_id, one.basis), 0), one.pk),
    )
    current: dict[object, Prediction] = {}
    for prediction in ranked:
        model = prediction.model
        if model.pipeline_spec.labels_objects:
            if prediction.basis in by_basis and model_applies_to(model, by_basis[prediction.basis]):
                current[prediction.basis] = prediction
        elif prediction.basis == extractions_digest(
            _portions(c for c in captures if model_applies_to(model, c))
        ):
            current.update(dict.fromkeys(model.slots, prediction))
    return [prediction for prediction in ranked if prediction in current.values()]


def predictions_of(key: str, current: Sequence[Prediction]) -> list[Prediction]:
    """Return one current prediction of an analyte for each instrument and fraction, the latest scan first."""
    by_source: dict[object, Prediction] = {}
    for made in reversed(current):
        if key in made.model.target_keys:
            by_source.setdefault((made.model.instrument_id, made.model.fraction_id), made)
    return list(by_source.values())


def _portions(captures: Iterable[Capture]) -> list[Capture]:
    return [capture for capture in captures if capture.role == Capture.Role.PORTION]


class ObjectPredictions(NamedTuple):
    """The predicted class of each object in a scan, and its probability."""

    class_ids: NDArray[np.int64]  # (objects,)
    certainty: NDArray[np.float32]  # 0 for an object outside the model's domain
    probabilities: NDArray[np.float32]  # (objects, the model's classes)


def object_predictions(prediction: Prediction) -> ObjectPredictions:
    """Read the predicted class of each object from the prediction's file."""
    return _read_object_predictions(prediction.calls_sha256, tuple(prediction.model.class_ids))


@lru_cache(maxsize=256)
def _read_object_predictions(sha256: str, class_ids: tuple[int, ...]) -> ObjectPredictions:
    _, arrays = read_arrays(sha256, "calls", OBJECT_PREDICTIONS_VERSION)
    probabilities = arrays["probabilities"]
    return ObjectPredictions(
        np.array(class_ids)[probabilities.argmax(axis=1)],
        probabilities.max(axis=1) * arrays["in_domain"],
        probabilities,
    )


@dataclass(frozen=True)
class PredictionExplanation:
    """The SHAP values of one predicted number. The baseline plus the contributions equals the value."""

    target: str
    unit: str
    value: float
    baseline: float
    wavelengths_nm: list[float]
    contributions: list[float]

    @property
    def net(self) -> float:
        return self.value - self.baseline

    @property
    def chart(self) -> Figure:
        bars = {
            "type": "bar",
            "x": self.wavelengths_nm,
            "y": [float(f"{part:.4g}") for part in self.contributions],
            "marker": {"color": [COLOURS[part < 0] for part in self.contributions]},
            "hovertemplate": "%{x} nm: %{y:+.3g}<extra></extra>",
        }
        return make_figure([bars], x=_("Wavelength (nm)"), y=f"SHAP {self.unit}", height=160, bargap=0)


def prediction_explanations(prediction: Prediction) -> list[PredictionExplanation]:
    """Read the stored explanation of each target whose prediction is not withheld."""
    if not prediction.explanation_sha256:
        return []
    manifest, arrays = read_arrays(prediction.explanation_sha256, "explanation", EXPLANATION_VERSION)
    explained = zip(prediction.answers, manifest["baselines"], arrays["contributions"].tolist(), strict=True)
    return [
        PredictionExplanation(
            one["target"], one["unit"], one["value"], baseline, manifest["wavelengths_nm"], parts
        )
        for one, baseline, parts in explained
        if not one["flag"]
    ]


@dataclass(frozen=True)
class PredictedValue:
    """The prediction of one analyte for a whole sample, ready to show."""

    prediction: Prediction
    analyte: Analyte
    answer: TargetPrediction | None  # None where the model could not be applied at all
    in_dataset: bool  # the model learned from this sample, so agreement with the lab proves nothing

    @property
    def shares(self) -> list[tuple[str, float]]:
        """Each class's share of the vote, the largest first."""
        shares = (self.answer or {}).get("probabilities", {})
        return sorted(shares.items(), key=lambda pair: -pair[1])

    @property
    def largest_share(self) -> float:
        return max(share for _name, share in self.shares)

    @cached_property
    def explanation(self) -> PredictionExplanation | None:
        return next(
            (one for one in prediction_explanations(self.prediction) if one.target == self.analyte.key), None
        )


def predicted_values(predictions: Sequence[Prediction]) -> list[PredictedValue]:
    analytes = Analyte.objects.filter(key__in=[key for made in predictions for key in made.model.target_keys])
    queryset = Prediction.objects.filter(pk__in=[made.pk for made in predictions])
    in_dataset = queryset.filter(extractions__datasets=F("model__run__dataset"))
    seen = {
        pk
        for pk, sample_id, exclusions in in_dataset.values_list(
            "pk", "sample", "model__run__dataset__exclusions"
        )
        if all(exclusion["sample"] != sample_id for exclusion in exclusions)
    }
    answers = {(made, answer["target"]): answer for made in predictions for answer in made.answers}
    return [
        PredictedValue(made, analyte, answers.get((made, analyte.key)), made.pk in seen)
        for analyte in analytes
        for made in predictions_of(analyte.key, predictions)
    ]
