"""Rows as curves, where columns are named by numbers, as bands are by their wavelengths."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import Features
from grainqc.captures.measurements import cases_of
from grainqc.captures.models import Capture, Instrument
from grainqc.samples.models import Crop, Cultivar, Sample

MOST_CULTIVARS = 12
MOST_SAMPLES = 96  # on one chart; each costs a file read for each of its captures


@dataclass(frozen=True)
class SampleCurve:
    """A sample's mean spectrum: `y` at the band positions `x`."""

    sample: Sample
    x: list[float]
    y: NDArray[np.float32]


def positions_of(features: Features) -> list[float]:
    """Return the columns' names as numbers, such as wavelengths, or an empty list if they are not numbers."""
    try:
        return [float(column.name) for column in features.columns]
    except ValueError:
        return []


def pooled(captures: Sequence[Capture]) -> Features | None:
    """Return `model_inputs` for one sample's measured captures. None if there are none or pooling fails."""
    with suppress(BadInputError):
        if measured := [capture for capture in captures if capture.measured]:
            return cases_of(measured)
    return None


def _scanned_samples(instrument: Instrument) -> QuerySet[Sample]:
    own = Capture.objects.filter(sample=OuterRef("pk"), instrument=instrument, archived=False)
    return Sample.objects.filter(Exists(own), archived=False)


def cultivars_on(instrument: Instrument, crop: Crop) -> list[Cultivar]:
    """Return the crop's cultivars that have a sample scanned on this instrument."""
    return list(crop.cultivars.filter(Exists(_scanned_samples(instrument).filter(cultivar=OuterRef("pk")))))


def cultivar_curves(instrument: Instrument, crop: Crop, cultivars: Sequence[Cultivar]) -> list[SampleCurve]:
    """Return the mean spectra of each cultivar's newest samples, on one wavelength grid.

    With no cultivars, return those of the crop's newest samples.
    """
    groups = [Q(cultivar=cultivar) for cultivar in cultivars[:MOST_CULTIVARS]] or [Q(crop=crop)]
    samples, newest = _scanned_samples(instrument).order_by("-id").values("pk"), Q()
    for group in groups:
        newest |= Q(pk__in=samples.filter(group)[: MOST_SAMPLES // len(groups)])
    chosen = list(Sample.objects.filter(newest).order_by().values_list("pk", flat=True))
    portions = Capture.objects.filter(
        sample__in=chosen, instrument=instrument, archived=False, role=Capture.Role.PORTION
    )
    captures = portions.select_related("job", "extraction", "sample__cultivar")
    by_sample = groupby(captures.order_by("sample_id", "id"), lambda capture: capture.sample)
    cases = {sample: own for sample, sample_captures in by_sample if (own := pooled(list(sample_captures)))}
    aligned = zip(cases, instrument.method.aligned(list(cases.values())) if cases else (), strict=True)
    return [
        SampleCurve(sample, x, own.values.mean(axis=0))
        for sample, own in aligned
        if own and (x := positions_of(own))
    ]
