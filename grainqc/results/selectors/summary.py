"""All results of one sample, for its page and the API."""

from functools import cached_property

from django.utils.translation import gettext as _

from analysis.learning.contamination.correction import ErrorRates
from grainqc.calibrations.models import ModelVersion
from grainqc.common.rounding import number_text
from grainqc.results.models import Prediction
from grainqc.results.selectors.contamination import ContaminationTable, contamination_table
from grainqc.results.selectors.objects import (
    SampleObjects,
    SizeHistogram,
    size_histograms,
)
from grainqc.results.selectors.predictions import (
    PredictedValue,
    measured_captures,
    missing_predictions,
    predicted_values,
)
from grainqc.results.selectors.review import ReviewProgress, review_progress
from grainqc.results.selectors.traits import SampleTraits
from grainqc.samples.lab_methods import SieveResult, sieve_result
from grainqc.samples.models import LabValue, Sample
from grainqc.samples.selectors import lab_values_of


class SampleSummary:
    """All results of one sample, each computed on first use. Pages and the API both read this."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    @cached_property
    def values(self) -> list[LabValue]:
        return lab_values_of(self.sample)

    @cached_property
    def sieving(self) -> SieveResult | None:
        return sieve_result(self.sample.fractions(), self.values)

    @cached_property
    def objects(self) -> SampleObjects:
        return SampleObjects(self.sample)

    @cached_property
    def table(self) -> ContaminationTable | None:
        return contamination_table(self.objects, self.values)

    @cached_property
    def review(self) -> ReviewProgress:
        return review_progress(self.objects)

    @cached_property
    def traits(self) -> SampleTraits:
        return SampleTraits(self.sample, self.values)

    @cached_property
    def sizes(self) -> list[SizeHistogram]:
        return [
            histogram for name in ("length", "width") for histogram in size_histograms(self.objects, name)
        ]

    @cached_property
    def sample_predictions(self) -> list[Prediction]:
        return [made for made in self.objects.all_predictions if not made.model.pipeline_spec.labels_objects]

    @cached_property
    def predicted(self) -> list[PredictedValue]:
        return predicted_values(self.sample_predictions)

    @cached_property
    def models_used(self) -> list[ModelVersion]:
        return list(dict.fromkeys(p.model for p in self.objects.predictions.values() if p.in_domain))

    @cached_property
    def models_suspended(self) -> list[ModelVersion]:
        models = dict.fromkeys(prediction.model for prediction in self.objects.all_predictions)
        return [model for model in models if model.status == ModelVersion.Status.SUSPENDED]

    @cached_property
    def pending_models(self) -> list[ModelVersion]:
        """The active models that have not predicted this sample yet."""
        return list(
            dict.fromkeys(
                missing.model for missing in missing_predictions(self.sample, measured_captures(self.sample))
            )
        )

    @cached_property
    def warnings(self) -> list[str]:
        """What a reader of the contamination table should know."""
        warnings = [
            _("%(model)s is not used for %(scan)s. %(why)s")
            % {"model": p.model, "scan": scan, "why": " ".join(p.findings)}
            for scan, p in self.objects.predictions.items()
            if not p.in_domain
        ]
        validated = {model for model, _method in self.objects.portion.scores}
        warnings += [
            _("%(model)s cannot detect %(classes)s reliably. Its predictions of this are not counted.")
            % {"model": model, "classes": ", ".join(missed)}
            for model in self.models_used
            if model not in validated and (missed := _unlearned_classes(model, self.objects.classes[0].pk))
        ]
        if not self.table:
            return warnings
        assessed = [
            fraction for fraction, shares in self.table.fractions.items() if fraction and any(shares.by_mass)
        ]
        if assessed and not self.sieving:
            warnings.append(
                _(
                    "A sieve mass is missing. So “Whole sample” is only for the kernels examined. Type "
                    "all sieve masses."
                )
            )
        elif (sound := self.table.whole.by_mass[0]) and sound.covered < 1:
            warnings.append(
                _("%s%% of the sample's mass has not been examined, so the results are less certain.")
                % number_text(100 * (1 - sound.covered), 1)
            )
        return warnings


def _unlearned_classes(model: ModelVersion, sound_id: int) -> list[str]:
    """Return the names of the classes that the model detects no better than chance."""
    (figures,) = model.report["classification"]
    if sound_id not in model.class_ids:
        return [known["name"] for known in figures["classes"]]
    sound = model.class_ids.index(sound_id)
    learned = ErrorRates(figures["confusion"], sound).learned | {sound}
    return [known["name"] for place, known in enumerate(figures["classes"]) if place not in learned]
