"""A sample's traits. They are computed when they are read, so they follow each label and setting at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from django.urls import reverse
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.pipeline import Pipeline, pipelines
from analysis.traits import Trait, TraitInputs, TraitScan, TraitValue, count_unmeasured
from grainqc.captures.models import Capture
from grainqc.captures.models.extractions import DETAILS_FORMAT_VERSION
from grainqc.captures.selectors import STRUCK_OUT, labels_of, measurements_of
from grainqc.common.models import Record
from grainqc.common.rounding import number_text
from grainqc.common.storage import read_arrays
from grainqc.samples.lab_methods import measured_moisture, sieve_result
from grainqc.samples.models import SIEVE_MASS, DefectClass, LabValue, Sample

AnyRecord = TypeVar("AnyRecord", bound=Record)


@dataclass(frozen=True)
class TraitResult:
    """One trait of a sample, with the captures and lab values that it came from."""

    trait: Trait
    measured: TraitValue
    captures: Sequence[Capture]
    values: Sequence[LabValue]

    @property
    def url(self) -> str:
        """The page with its kernels, or "" if it has none."""
        if not len(self.measured.objects):
            return ""
        return reverse("gallery", args=[self.captures[0].sample_id], query={"trait": self.trait.key})

    def indices_in(self, captures: Sequence[Capture]) -> NDArray[np.intp]:
        """Return where its objects lie among the stacked rows of `captures`, which include its own."""
        if not len(self.measured.objects):
            return self.measured.objects
        ends = dict(zip(captures, np.cumsum([one.object_count or 0 for one in captures]), strict=True))
        own = [np.arange(ends[one] - (one.object_count or 0), ends[one]) for one in self.captures]
        return np.concatenate(own)[self.measured.objects]


class SampleTraits:
    """The traits of one sample, from every pipeline that it has measured portions of."""

    def __init__(self, sample: Sample, values: Sequence[LabValue]) -> None:
        self.sample, self.values = sample, values

    @cached_property
    def results(self) -> dict[str, TraitResult]:
        """The traits that apply to the sample's scans, by key, in the order of their declaration."""
        return {
            result.trait.key: result
            for pipeline in pipelines().values()
            for result in self._measure(pipeline)
        }

    @cached_property
    def portions(self) -> list[Capture]:
        """The captures that should give traits, whether or not they have been measured."""
        keys = [key for key, pipeline in pipelines().items() if pipeline.traits]
        captures = self.sample.captures.filter(archived=False, role=Capture.Role.PORTION, pipeline__in=keys)
        return list(captures.select_related("job", "extraction", "instrument"))

    def scans(self, captures: Sequence[Capture]) -> list[TraitScan]:
        """Return measured captures of one pipeline with their labels and their instruments' settings."""
        labels = labels_of(captures)
        foreign_classes = DefectClass.objects.filter(crop=self.sample.crop_id, is_foreign=True)
        foreign = list(foreign_classes.values_list("pk", flat=True))
        instruments = {one.pk: self._as_signed(one) for one in {capture.instrument for capture in captures}}
        references = {pk: _reference_scans(pk, one.reference_sample_id) for pk, one in instruments.items()}
        return [
            replace(
                _plain_scan(capture),
                details=_read_details(capture) if self.sample.crop.measures_chalk else {},
                unmeasured=count_unmeasured([(one["reason"], one["objects"]) for one in capture.left_out]),
                struck=labels[capture.pk] == STRUCK_OUT,
                foreign=np.isin(labels[capture.pk], foreign),
                mass_g=capture.mass_g,
                fraction=capture.fraction_id,
                chalk_threshold=instruments[capture.instrument_id].chalk_threshold,
                reference=references[capture.instrument_id],
            )
            for capture in captures
        ]

    def _measure(self, pipeline: Pipeline) -> list[TraitResult]:
        portions = [capture for capture in self.portions if capture.pipeline == pipeline.key]
        # Unsieved grain is the whole sample, of which the fractions would be a second look.
        portions = [capture for capture in portions if not capture.fraction_id] or portions
        if not (captures := [capture for capture in portions if capture.measured]):
            return []
        shares, gap = self._fraction_shares(captures)
        gap = next((_("%s has not been measured.") % one for one in portions if not one.measured), gap)
        moisture, moisture_values = measured_moisture(self.values)
        cultivar = self.sample.cultivar and self._as_signed(self.sample.cultivar)
        measured = pipeline.measure_traits(
            TraitInputs(
                self.scans(captures),
                fraction_shares=shares,
                reference_length_mm=cultivar.reference_length_mm if cultivar else None,
                moisture_percent=None if moisture is None else float(moisture),
                measures_chalk=self.sample.crop.measures_chalk,
            )
        )
        if outdated := self._outdated(captures, pipeline):
            reason = _("%s was measured by an older version of GrainQC. Open it and press “Measure again”.")
            measured = dict.fromkeys(measured, TraitValue(missing_reason=reason % outdated))
        sieve_masses = [value for value in self.values if shares and value.analyte.key == SIEVE_MASS]
        return [
            TraitResult(
                trait,
                replace(value, missing_reason=_(value.missing_reason) if value.missing_reason else gap),
                captures,
                sieve_masses + (moisture_values if trait.on_dry_matter else []),
            )
            for trait in pipeline.traits
            if (value := measured.get(trait.key))
        ]

    def _outdated(self, captures: Sequence[Capture], pipeline: Pipeline) -> Capture | None:
        """Return an unsigned sample's first capture with older outlines, which may include shadows."""
        if self.sample.locked_at:
            return None
        method = pipeline.outline_method
        return next((one for one in captures if one.measured and one.measured.outline_method != method), None)

    def _fraction_shares(self, captures: Sequence[Capture]) -> tuple[dict[int, float], str]:
        """Return each fraction's share of the mass, and why the scans do not stand for the whole sample."""
        if not (scanned := {capture.fraction_id for capture in captures if capture.fraction_id}):
            return {}, ""
        if not (sieving := sieve_result(self.sample.fractions(), self.values)):
            return {}, _("A sieve mass is missing. So this result is only for the scanned kernels.")
        shares = {fraction.pk: float(percent) / 100 for fraction, percent in sieving.percents.items()}
        unscanned = sum(share for pk, share in shares.items() if pk not in scanned)
        note = _("%s%% of the sample's mass is not scanned.") % number_text(100 * unscanned, 1)
        return shares, note if unscanned else ""

    def _as_signed(self, record: AnyRecord) -> AnyRecord:
        """Return the record as it was when the sample was signed, so that a new setting changes no result."""
        if not self.sample.locked_at:
            return record
        then = record.history.filter(history_date__lte=self.sample.locked_at).first()
        return then.instance if then else record


def _plain_scan(capture: Capture) -> TraitScan:
    assert capture.extraction
    return TraitScan(measurements_of(capture.extraction).features, capture.extraction.facts)


def _read_details(capture: Capture) -> dict[str, NDArray[Any]]:
    sha256 = capture.extraction and capture.extraction.details_sha256
    return read_arrays(sha256, "details", DETAILS_FORMAT_VERSION)[1] if sha256 else {}


def _reference_scans(instrument_id: int, sample_id: int | None) -> list[TraitScan]:
    if not sample_id:
        return []
    captures = Capture.objects.portions().filter(sample=sample_id, instrument=instrument_id)
    return [_plain_scan(capture) for capture in captures.select_related("extraction")]
