"""What a person most likely wants to train, going by the data that there is."""

from collections import Counter
from typing import Any

from django.db.models import Count, QuerySet

from analysis.pipeline import Pipeline
from grainqc.calibrations.runs import predictable_analytes
from grainqc.captures.models import Capture
from grainqc.samples.models import Analyte, Lab, LabValue, Sample
from grainqc.samples.references import source_keys

RECENT_CAPTURES = 1000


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
    return {"crop": crop, "instrument": instrument, "analytes": _measured_on(samples, pipeline)}


def _measured_on(samples: list[int], pipeline: Pipeline) -> list[str]:
    """Return the keys of the analytes known for over half as many samples as the commonest one."""
    values = LabValue.objects.filter(sample__in=samples).order_by()
    counts = dict(values.values_list("analyte__key").annotate(Count("sample", distinct=True)))
    with_cultivar_type = Sample.objects.filter(pk__in=samples, cultivar__type__gt="").count()
    # Skip yes/no analytes, such as an off odour: every delivery has them, but a picture seldom shows them.
    analytes = offered_analytes(pipeline).exclude(kind=Analyte.Kind.FLAG)
    known = {}
    for analyte in analytes:
        key, *masses = source_keys(analyte)
        weighed = min((counts.get(mass, 0) for mass in masses), default=0)
        known[key] = max(counts.get(key, 0), weighed, with_cultivar_type * analyte.from_cultivar)
    # A rare analyte would fail the whole run for want of samples.
    return [key for key, count in known.items() if count > max(known.values()) / 2]


def offered_analytes(pipeline: Pipeline) -> QuerySet[Analyte]:
    """Return the analytes that the training form offers.

    Built-in masses are left out: they say how much was taken, and nothing about the grain.
    """
    return predictable_analytes(pipeline).filter(archived=False).exclude(built_in=True, unit="g")
