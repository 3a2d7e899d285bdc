"""Which captures, lab values and labels a model can learn from or be scored on.

Only lab values and people's labels count as reference data, never predictions. Training, holdout scoring,
schedules and shortlists all collect their samples here.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count, Prefetch, Q, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.pipeline import Pipeline
from grainqc.calibrations.models import Binding, Exclusion, ModelVersion
from grainqc.captures.models import Capture, Label
from grainqc.captures.selectors import UNLABELLED, labels_of, model_inputs
from grainqc.common.models import flag_word
from grainqc.samples.models import Analyte, Lab, LabValue, ParsedValue, Sample
from grainqc.samples.selectors import reference_value, source_analyte_keys

RECENT_CAPTURES = 1000


def eligible_captures(purpose: Binding) -> QuerySet[Capture]:
    """Return the measured captures that a model for this purpose could learn from."""
    captures = Capture.objects.measured().filter(
        pipeline=purpose.pipeline,
        instrument=purpose.instrument_id,
        sample__crop=purpose.crop_id,
        sample__archived=False,
        sample__simulated=Lab.current().simulated,
    )
    if purpose.fraction_id:
        captures = captures.filter(fraction=purpose.fraction_id)
    captures = captures.select_related("job", "extraction", "sample__cultivar")
    if purpose.pipeline_spec.labelled == "object":
        return captures
    return captures.prefetch_related("sample__values__analyte")


def current_captures(purpose: Binding) -> QuerySet[Capture]:
    """Return the eligible captures that the current version of the pipeline measured."""
    return eligible_captures(purpose).filter(extraction__pipeline_version=purpose.pipeline_spec.version)


def source_lab_values(analytes: Iterable[Analyte]) -> QuerySet[LabValue]:
    """Return the lab values from which these analytes' reference values are computed."""
    return LabValue.objects.filter(
        analyte__key__in=[key for one in analytes for key in source_analyte_keys(one)]
    )


def has_reference(model: ModelVersion) -> Q:
    """Return a filter for the captures whose samples have lab values or labels for this model."""
    if model.pipeline_spec.labelled == "object":
        labelled = Label.objects.filter(struck=False).values("capture__sample")
        sorted_trays = Capture.objects.exclude(tray_class=None).values("sample")
        return Q(sample__in=labelled) | Q(sample__in=sorted_trays)
    known = Q(sample__in=source_lab_values(model.analytes()).values("sample"))
    if any(analyte.from_cultivar for analyte in model.analytes()):
        return known | Q(sample__cultivar__type__gt="")
    return known


def references_by_sample(
    captures: Sequence[Capture], analytes: Sequence[Analyte]
) -> dict[Sample, list[ParsedValue | None]]:
    """Return each sample's reference value for each analyte. Samples that have none are left out."""
    sources = Prefetch("sample__values", source_lab_values(analytes))
    prefetch_related_objects(captures, sources, "sample__values__analyte")
    references = {
        sample: [reference_value(sample, analyte, sample.values.all()) for analyte in analytes]
        for sample in {capture.sample for capture in captures}
    }
    return {sample: row for sample, row in references.items() if any(value is not None for value in row)}


def labels_by_capture(captures: Sequence[Capture]) -> dict[Capture, NDArray[np.int64]]:
    """Return the label of each object, for the captures in which at least one object has a class."""
    labels = labels_of(captures)
    return {capture: labels[capture.pk] for capture in captures if (labels[capture.pk] > UNLABELLED).any()}


class PooledSample(NamedTuple):
    """A sample, its captures, and the feature rows that a model reads from them together."""

    sample: Sample
    captures: list[Capture]
    features: Features


def pool_by_sample(captures: Iterable[Capture], notes: list[str] | None = None) -> Iterator[PooledSample]:
    """Yield each sample's pooled features, in the order of `captures`.

    A sample whose captures cannot be pooled can be neither trained on nor predicted. It is skipped, and the
    reason is appended to `notes`.
    """
    by_sample: dict[Sample, list[Capture]] = {}
    for capture in captures:
        by_sample.setdefault(capture.sample, []).append(capture)
    for sample, own in by_sample.items():
        try:
            features = model_inputs(own)
        except BadInputError as error:
            if notes is not None:
                notes.append(_("%(sample)s was left out. %(why)s") % {"sample": sample, "why": error})
        else:
            yield PooledSample(sample, own, features)


def reference_class_name(value: ParsedValue | None) -> str:
    """Return the class that a categorical or yes/no reference value stands for; "" for none."""
    return flag_word(value) if isinstance(value, bool) else str(value or "")


def active_exclusions(purpose: Binding) -> QuerySet[Exclusion]:
    return Exclusion.objects.filter(pipeline=purpose.pipeline, sample__crop=purpose.crop_id, archived=False)


def predictable_analytes(pipeline: Pipeline) -> QuerySet[Analyte]:
    """Return the analytes measured once per sample, of the kind that the pipeline predicts."""
    analytes = Analyte.objects.filter(scope=Analyte.Scope.SAMPLE)
    numeric = Q(kind=Analyte.Kind.NUMBER)
    return analytes.filter(numeric if pipeline.predicts == "numbers" else ~numeric)


def offered_analytes(pipeline: Pipeline) -> QuerySet[Analyte]:
    """Return the analytes that the training form offers.

    Built-in masses are left out: they say how much was taken, and nothing about the grain.
    """
    return predictable_analytes(pipeline).filter(archived=False).exclude(built_in=True, unit="g")


def suggested_training(pipeline: Pipeline) -> dict[str, Any]:
    """Return the training form's initial values, from the data that the lab has.

    They are the commonest crop and instrument of recent captures, and the analytes measured on those samples.
    """
    captures = Capture.objects.filter(pipeline=pipeline.key, archived=False).order_by("-id")
    recent = set(captures.values_list("sample", "sample__crop", "instrument")[:RECENT_CAPTURES])
    if not recent:
        return {"crop": Lab.current().default_crop_id}
    crop, instrument = Counter(one[1:] for one in recent).most_common(1)[0][0]
    samples = [one[0] for one in recent if one[1:] == (crop, instrument)]
    return {
        "crop": crop,
        "instrument": instrument,
        "analytes": _commonly_measured_analytes(samples, pipeline),
    }


def _commonly_measured_analytes(samples: list[int], pipeline: Pipeline) -> list[str]:
    """Return the keys of the analytes known for over half as many samples as the commonest one."""
    values = LabValue.objects.filter(sample__in=samples).order_by()
    counts = dict(values.values_list("analyte__key").annotate(Count("sample", distinct=True)))
    with_cultivar_type = Sample.objects.filter(pk__in=samples, cultivar__type__gt="").count()
    # Skip yes/no analytes, such as an off odour: every delivery has them, but a picture seldom shows them.
    analytes = offered_analytes(pipeline).exclude(kind=Analyte.Kind.FLAG)
    known = {}
    for analyte in analytes:
        key, *masses = source_analyte_keys(analyte)
        weighed = min((counts.get(mass, 0) for mass in masses), default=0)
        known[key] = max(counts.get(key, 0), weighed, with_cultivar_type * analyte.from_cultivar)
    # A rare analyte would fail the whole run for want of samples.
    return [key for key, count in known.items() if count > max(known.values()) / 2]
