"""Find a sample's value for each limit of a specification, with its interval and its evidence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from django.utils.translation import gettext as _

from analysis.traits import Trait
from grainqc.captures.models import Capture
from grainqc.certificates.models import Limit
from grainqc.certificates.selectors.defect_readings import DefectReadings, VerdictObjects
from grainqc.certificates.selectors.limit_reading import (
    MEASURED,
    PREDICTED,
    LimitReading,
    Number,
    prediction_rejection_reason,
)
from grainqc.common.models import flag_word
from grainqc.common.rounding import number_text
from grainqc.results.models import Prediction
from grainqc.results.selectors.predictions import predictions_of
from grainqc.results.selectors.traits import SampleTraits
from grainqc.samples.lab_methods import (
    MASS_OF_RATE,
    conflicting_milling_rate,
    convert_moisture_basis,
    measured_moisture,
    sieve_result,
)
from grainqc.samples.models import (
    SIEVE_MASS,
    TEST_PORTION,
    Analyte,
    LabValue,
    Sample,
)
from grainqc.samples.selectors import lab_values_of, reference_value, source_analyte_keys


class SampleReadings:
    """Looks up one sample's reading for each of the given limits."""

    def __init__(self, sample: Sample, limits: Sequence[Limit]) -> None:
        self.sample, self.values, self.objects = sample, lab_values_of(sample), VerdictObjects(sample)
        self.traits = SampleTraits(sample, self.values)
        self.defects = DefectReadings(self.objects, self.values, [one for one in limits if one.sums_classes])

    def for_limit(self, limit: Limit) -> LimitReading:
        if limit.analyte:
            return self._convert_basis(self._consistent_reading(limit.analyte), limit.analyte, limit.basis)
        if limit.trait_spec:
            return self._trait_reading(limit.trait_spec)
        return self.defects.for_limit(limit) if limit.sums_classes else self._sieve_reading(limit)

    def _lab_values(self, keys: Iterable[str]) -> list[LabValue]:
        return [value for value in self.values if value.analyte.key in keys]

    def _consistent_reading(self, analyte: Analyte) -> LimitReading:
        """Return the analyte's reading, unless it is a predicted milling rate that contradicts another.

        A model keeps its own milling rates in order, but does not know the lab's or another model's.
        """
        reading = self._analyte_reading(analyte)
        if reading.source != PREDICTED or analyte.key not in MASS_OF_RATE:
            return reading
        if other := conflicting_milling_rate(analyte.key, self._milling_rates):
            return LimitReading(
                missing_reason=_("The predicted value does not agree with this sample's %s.") % other
            )
        return reading

    @cached_property
    def _milling_rates(self) -> dict[str, float]:
        rates = {
            rate.key: self._analyte_reading(rate).value
            for rate in Analyte.objects.filter(key__in=MASS_OF_RATE)
        }
        return {key: float(percent) for key, percent in rates.items() if percent is not None}

    def _analyte_reading(self, analyte: Analyte) -> LimitReading:
        """Return the lab value, or else the latest scan's prediction. A cultivar's usual type is not used."""
        entered = self._lab_values(source_analyte_keys(analyte))
        value = reference_value(self.sample, analyte, entered) if entered else None
        if isinstance(value, bool):
            value = flag_word(value)
        if value is not None and (analyte.kind != Analyte.Kind.CATEGORY or _any_unsieved(entered)):
            return LimitReading(value, source=MEASURED, values=entered)
        if analyte.kind == Analyte.Kind.CATEGORY and _any_unsieved(entered):
            return LimitReading(
                missing_reason=_("The replicates disagree. Check them, or repeat the test."), values=entered
            )
        predicted = [
            self._predicted_reading(prediction, answer)
            for prediction in predictions_of(analyte.key, self.objects.all_predictions)
            for answer in prediction.answers
            if answer["target"] == analyte.key and not prediction.model.fraction_id
        ]
        return min(
            predicted,
            key=lambda found: bool(found.missing_reason),
            default=LimitReading(missing_reason=_("No result.")),
        )

    def _predicted_reading(self, prediction: Prediction, answer: dict) -> LimitReading:
        if reason := prediction_rejection_reason(prediction, self.sample):
            return LimitReading(missing_reason=reason)
        if answer["flag"] or answer.get("grade") == "ranking":
            return LimitReading(
                missing_reason=_("%s is not accurate enough for a verdict on this sample. Enter a lab value.")
                % prediction.model
            )
        return LimitReading(
            answer["value"],
            (answer["low"], answer["high"]) if "low" in answer else None,
            PREDICTED,
            captures=list(Capture.objects.filter(extractions__predictions=prediction)),
            predictions=[prediction],
        )

    def _convert_basis(self, reading: LimitReading, analyte: Analyte, basis: str) -> LimitReading:
        """Convert a reading between dry matter and as-is, using the sample's measured moisture."""
        if reading.value is None or not basis:
            return reading
        reading = replace(reading, basis=str(Analyte.Basis(basis).label))
        if basis == analyte.basis:
            return reading
        moisture, entered = measured_moisture(self.values)
        if moisture is None:
            return LimitReading(
                missing_reason=_("Enter the sample's moisture. It is needed to convert this result to %s.")
                % reading.basis
            )
        moistures = (moisture, Decimal(0)) if basis == Analyte.Basis.DRY else (Decimal(0), moisture)

        def convert(number: Number | str | None) -> Decimal:
            return convert_moisture_basis(Decimal(str(number)), *moistures)

        return replace(
            reading,
            value=convert(reading.value),
            interval=reading.interval and (convert(reading.interval[0]), convert(reading.interval[1])),
            note=_("Converted at %s%% moisture.") % number_text(moisture, 2),
            values=[*reading.values, *entered],
        )

    def _trait_reading(self, trait: Trait) -> LimitReading:
        if not (result := self.traits.results.get(trait.key)):
            return LimitReading(missing_reason=_(trait.needs or "No result."))
        measured = result.measured
        if measured.value is None:
            return LimitReading(missing_reason=measured.missing_reason)
        return LimitReading(
            measured.value,
            source=MEASURED,
            basis=trait.basis and _(trait.basis),
            n=measured.n,
            missing_reason=measured.missing_reason,
            note=measured.note,
            values=result.values,
            captures=result.captures,
        )

    def _sieve_reading(self, limit: Limit) -> LimitReading:
        if not (sieving := sieve_result(self.sample.fractions(), self.values)):
            return LimitReading(
                missing_reason=_("A sieve mass is missing. Type the mass on each sieve and in the pan.")
            )
        if limit.fraction:
            percent = sieving.percents.get(limit.fraction)
        else:
            percent = sieving.full_percent if limit.kind == Limit.Kind.FULL else sieving.screenings_percent
        if percent is None:
            return LimitReading(missing_reason=_("This sample's sieve set does not have this fraction."))
        return LimitReading(percent, source=MEASURED, values=self._lab_values([SIEVE_MASS, TEST_PORTION]))


def _any_unsieved(values: Iterable[LabValue]) -> bool:
    return any(value.fraction_id is None for value in values)
