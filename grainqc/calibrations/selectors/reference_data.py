"""Which captures, lab values and labels a model can learn from or be scored on.

Only lab values and people's labels count as reference data, never predictions. Training, holdout scoring,
schedules and shortlists all collect their samples here.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from django.db.models import Count, Q, QuerySet
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.pipeline import Pipeline
from grainqc.calibrations.models import Exclusion, ModelPurpose, Shift, lamp_changed_at
from grainqc.captures.models import Capture
from grainqc.captures.selectors import model_inputs
from grainqc.common.models import flag_word
from grainqc.samples.models import Analyte, Crop, Lab, LabValue, ParsedValue, Sample
from grainqc.samples.selectors import source_analyte_keys

RECENT_CAPTURES = 1000


def instrument_captures(purpose: ModelPurpose) -> QuerySet[Capture]:
    """Return all measured captures of the purpose's crop, instrument and fraction."""
    captures = Capture.objects.measured().filter(
        pipeline=purpose.pipeline,
        instrument=purpose.instrument_id,
        sample__crop=purpose.crop_id,
        sample__archived=False,
        sample__simulated=Lab.current().simulated,
    )
    if purpose.fraction_id:
        captures = captures.filter(fraction=purpose.fraction_id)
    return captures.select_related("job", "extraction", "sample__cultivar")


def eligible_captures(purpose: ModelPurpose) -> QuerySet[Capture]:
    """Return the measured captures that a model for this purpose could learn from.

    Those from before the latest shift or new lamp are left out, for training, corrections and comparisons.
    """
    captures = instrument_captures(purpose)
    if shift := Shift.latest_for(purpose):
        captures = captures.filter(pk__gte=shift.first_capture_id)
    if changed_at := lamp_changed_at(purpose):
        captures = captures.filter(created_at__gte=changed_at)
    return captures


def current_captures(purpose: ModelPurpose) -> QuerySet[Capture]:
    """Return the eligible captures that the current version of the pipeline measured."""
    return eligible_captures(purpose).filter(extraction__pipeline_version=purpose.pipeline_spec.version)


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


def sound_class_id(crop: Crop) -> int:
    return next(defect.pk for defect in crop.defect_classes.all() if defect.is_sound)


def active_exclusions(purpose: ModelPurpose) -> QuerySet[Exclusion]:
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


def suggested_training(pipeline: Pipeline, crop: int | None = None) -> dict[str, Any]:
    """Return the training form's initial values, from the data that the lab has.

    They are the commonest crop and instrument of recent captures, and the analytes measured on those samples.
    With `crop`, only that crop's captures count.
    """
    captures = Capture.objects.filter(pipeline=pipeline.key, archived=False).order_by("-id")
    if crop:
        captures = captures.filter(sample__crop=crop)
    recent = set(captures.values_list("sample", "sample__crop", "instrument")[:RECENT_CAPTURES])
    if not recent:
        return {"crop": crop or Lab.current().default_crop_id}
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
