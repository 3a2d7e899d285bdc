"""Which predictions a sample should have, and which of those it has stand today."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.registry import active_models, serves
from grainqc.captures.models import Capture
from grainqc.results.models import Prediction
from grainqc.samples.models import Sample


@dataclass(frozen=True)
class Question:
    """A model, and the captures that it should predict together."""

    model: ModelVersion
    captures: list[Capture]

    @property
    def basis(self) -> str:
        return basis_of(self.captures)


def basis_of(captures: Iterable[Capture]) -> str:
    """Return the hash that identifies these captures' extractions, as in `Prediction.basis`."""
    return hashlib.sha256(
        str(sorted(capture.extraction_id or 0 for capture in captures)).encode()
    ).hexdigest()


def measured_captures(sample: Sample) -> list[Capture]:
    return list(sample.captures.measured().select_related("job", "extraction", "fraction"))


def questions(models: Iterable[ModelVersion], captures: Sequence[Capture]) -> list[Question]:
    """Return the predictions that these active models should make from one sample's captures."""
    required, covered = [], set()
    # If two models could label a scan, the one made for its fraction takes precedence.
    for model in sorted(models, key=lambda model: model.fraction_id is None):
        served = [capture for capture in captures if serves(model, capture)]
        if model.method.labelled == "object":
            required += [Question(model, [capture]) for capture in served if capture not in covered]
            covered.update(served)
        elif portions := _portions(served):
            required.append(Question(model, portions))
    return required


def unanswered(sample: Sample, captures: Sequence[Capture]) -> list[Question]:
    """Return the predictions that the sample should have, but does not have yet."""
    return unanswered_among([sample], captures)


def unanswered_among(samples: Sequence[Sample], captures: Iterable[Capture]) -> list[Question]:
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
        for required in questions(active[sample.crop_id, sample.simulated], own[sample.pk])
        if (required.model.pk, required.basis) not in made
    ]


def current_predictions(sample: Sample, captures: Sequence[Capture]) -> list[Prediction]:
    """Return the current prediction for each scan, and for each set of the sample's targets.

    That is the active model's, or else the latest. A prediction stops being current when the captures that it
    was made from are no longer the sample's measured ones. A signed sample keeps those it was signed with.
    """
    if sample.signed_predictions is not None:
        pinned = sample.predictions.filter(pk__in=sample.signed_predictions)
        return list(pinned.select_related("model__crop", "model__fraction"))
    preferred = {(one.model.pk, one.basis) for one in questions(active_models(sample), captures)}
    by_basis = {basis_of([capture]): capture for capture in captures}
    made = sample.predictions.select_related("model__crop", "model__fraction")
    current = {}
    for prediction in sorted(made, key=lambda made: ((made.model_id, made.basis) in preferred, made.pk)):
        model = prediction.model
        if model.method.labelled == "object":
            if prediction.basis in by_basis and serves(model, by_basis[prediction.basis]):
                current[prediction.basis] = prediction
        elif prediction.basis == basis_of(_portions(c for c in captures if serves(model, c))):
            current[str(model.binding)] = prediction
    return list(current.values())


def _portions(captures: Iterable[Capture]) -> list[Capture]:
    return [capture for capture in captures if capture.role == Capture.Role.PORTION]
