"""Read-only queries: a capture's instrument, measurements and labels, and samples' mean spectra."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Exists, OuterRef, Prefetch, Q, QuerySet, Subquery
from django.http import FileResponse
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Source
from analysis.features import FeatureColumn, Features
from analysis.pipeline import pipelines
from analysis.readers.colour_profiles import srgb_transform
from analysis.readers.image_headers import read_image_header
from grainqc.captures.models import Batch, Capture, Extraction, Instrument, Label, ReferenceFile
from grainqc.captures.models.captures import FAILED
from grainqc.common.bulk import batches
from grainqc.common.errors import ConflictError
from grainqc.common.exports import download_table
from grainqc.common.storage import read_arrays
from grainqc.samples.models import Crop, Cultivar, Sample

FEATURES_FORMAT_VERSION, OUTLINES_FORMAT_VERSION = 2, 1

# Special labels. Any other label is a defect class's id.
UNLABELLED, STRUCK_OUT = 0, -1

BATCHES_SHOWN, FAILURES_PER_BATCH = 5, 10

MAX_CHART_CULTIVARS = 12
MAX_CHART_SAMPLES = 96  # on one chart; each costs a file read for each of its captures


def default_instrument(pipeline: str) -> Instrument:
    return active_instruments(pipeline)[0]


def active_instruments(pipeline: str) -> list[Instrument]:
    """Return the pipeline's unarchived instruments, the default first. Raise `BadInputError` if none."""
    offered = Instrument.objects.filter(pipeline=pipeline, archived=False)
    if instruments := list(offered.prefetch_related("references")):
        return instruments
    raise BadInputError(_("There is no instrument for “%s”. Add one first.") % pipelines()[pipeline].title)


def check_instrument(instrument: Instrument, pipeline: str) -> None:
    if instrument.pipeline != pipeline:
        names = {"instrument": instrument, "kind": pipelines()[pipeline].title}
        raise BadInputError(_("%(instrument)s is not an instrument for “%(kind)s”.") % names)


def instrument_for(source: Source, offered: Sequence[Instrument]) -> Instrument:
    """Return the instrument whose sensor the source's files name, or else the default, `offered[0]`."""
    default = offered[0]
    sensor = default.pipeline_spec.sensor(source).casefold()
    named = [one for one in offered if one.sensor and one.sensor.casefold() in sensor]
    # A default with stored references is the lab's camera, even if its sensor field is empty.
    if not named or default in named or (not default.sensor and default.present_references):
        return default
    if len(named) > 1:
        names = {"file": source.name, "instruments": ", ".join(map(str, named))}
        raise BadInputError(
            _(
                "%(file)s: several instruments match this file (%(instruments)s). Choose one, and upload it "
                "again."
            )
            % names
        )
    return named[0]


def with_instrument_references(source: Source, instrument: Instrument) -> Source:
    """Return the source, with the instrument's stored references in place of those that it lacks."""
    if not source.missing_roles:
        return source
    stored_references = [file for file in instrument.present_references if file.role in source.missing_roles]
    instrument_files = (
        file.as_file()._replace(name=f"{instrument}/{file.name}") for file in stored_references
    )
    return replace(source, files=(*source.files, *instrument_files))


def has_stored_references() -> bool:
    """Return whether any active instrument has a stored white or dark reference."""
    return ReferenceFile.objects.filter(archived=False, instrument__archived=False).exists()


def default_pipeline_key(latest: Capture | None) -> str:
    """Return the latest capture's pipeline key, or else that of one which needs no model for results."""
    labelling = (key for key, pipeline in pipelines().items() if pipeline.labels_objects)
    return latest.pipeline if latest else next(labelling)


def latest_batches() -> QuerySet[Batch]:
    """Return the latest batches that are not undone, with counts of their captures and the first failures."""
    present = Q(captures__archived=False)
    failed = Capture.objects.filter(FAILED, archived=False).select_related("job", "sample")
    latest = list(Batch.objects.filter(undone_at=None).values_list("pk", flat=True)[:BATCHES_SHOWN])
    return (
        Batch.objects.filter(pk__in=latest)
        .annotate(
            capture_count=Count("captures", filter=present),
            measured_count=Count("captures__extraction", filter=present),
            failed_count=Count("captures", filter=Q(captures__in=failed)),
        )
        .select_related("sent_by")
        .prefetch_related(Prefetch("captures", failed[:FAILURES_PER_BATCH], to_attr="failures"))
        .order_by("-id")
    )


class Measurements(NamedTuple):
    """An extraction's features, and each object's x and y in pixels, shape (objects, 2)."""

    features: Features
    positions: NDArray[np.int32]


def measurements_of(extraction: Extraction | None) -> Measurements:
    if extraction is None:
        raise ConflictError(_("That scan has not been measured."))
    return _read_measurements(extraction.features_sha256)


def features_of(captures: Iterable[Capture]) -> list[Features]:
    return [_features_of(capture) for capture in captures]


def _features_of(capture: Capture) -> Features:
    features = measurements_of(capture.extraction).features
    if features.profile_ignored and not _has_colour_profile(capture):
        return replace(features, profile_ignored=False)
    return features


def _has_colour_profile(capture: Capture) -> bool:
    """Whether the capture is a picture with a profile other than sRGB."""
    if capture.pipeline_spec.group_files:
        return False
    with suppress(BadInputError):
        return any(srgb_transform(read_image_header(f.as_file()).profile) for f in capture.files.all())
    return False


def model_inputs(captures: Sequence[Capture]) -> Features:
    """Return the rows that a model takes for these captures of one sample.

    Raises `BadInputError` if the captures cannot be pooled.
    """
    return captures[0].pipeline_spec.build_cases(features_of(captures))


@lru_cache(maxsize=64)
def _read_measurements(sha256: str) -> Measurements:
    manifest, arrays = read_arrays(sha256, "features", FEATURES_FORMAT_VERSION)
    columns = _shared_columns(tuple((column["name"], column["unit"]) for column in manifest["columns"]))
    ignored = manifest["format_version"] == 1  # `features_of` finds out if there was a profile to ignore
    features = Features(arrays["values"], columns, manifest["mm_per_px"], arrays.get("unprofiled"), ignored)
    return Measurements(features, arrays["positions"])


@lru_cache(maxsize=16)
def _shared_columns(described: tuple[tuple[str, str], ...]) -> tuple[FeatureColumn, ...]:
    """Return one shared tuple of columns: a copy per spectrum would take far more memory than its values."""
    return tuple(FeatureColumn(name, unit) for name, unit in described)


def labels_of(captures: Sequence[Capture]) -> dict[int, NDArray[np.int64]]:
    """Return, by capture id, the label of each object of these measured captures, shape (objects,)."""
    labels = {c.pk: np.full(c.object_count or 0, c.tray_class_id or UNLABELLED, np.int64) for c in captures}
    # A worker may just have re-attached the labels to an extraction that the caller has not read.
    stored = Label.objects.filter(
        capture__extraction__in=[c.extraction_id for c in captures], row__isnull=False
    )
    for capture_id, row, class_id in stored.values_list("capture_id", "row", "defect_class_id"):
        labels[capture_id][row] = class_id or STRUCK_OUT
    return labels


def classes_before_strike(captures: Sequence[Capture]) -> dict[tuple[int, int | None], int | None]:
    """Return the class that each struck-out object had before, by capture id and row."""
    earlier = Label.history.filter(id=OuterRef("pk"), struck=False).order_by("-history_id")
    struck = Label.objects.filter(capture__in=captures, struck=True).annotate(
        before=Subquery(earlier.values("defect_class_id")[:1])
    )
    return {(capture, row): before for capture, row, before in struck.values_list("capture", "row", "before")}


def measurements_download(capture: Capture, file_format: str) -> FileResponse:
    """Return a file with a row per object of the capture: its position, label and features."""
    features, positions = measurements_of(capture.measured)
    names = {
        STRUCK_OUT: _("struck out"),
        **dict(capture.sample.crop.defect_classes.values_list("id", "name")),
    }
    labels = labels_of([capture])[capture.pk].tolist()
    header = ["file", "row", "x_px", "y_px", "label", *(column.heading for column in features.columns)]
    rows = (
        [capture.name, row, *positions[row].tolist(), names.get(labels[row], ""), values]
        for row, values in enumerate(features.values)
    )
    return download_table(PurePath(capture.name).stem, file_format, header, rows)


@dataclass(frozen=True)
class SampleCurve:
    """A sample's mean spectrum: `y` at the band positions `x`."""

    sample: Sample
    x: list[float]
    y: NDArray[np.float32]


def band_positions(features: Features) -> list[float]:
    """Return the columns' names as numbers, such as wavelengths, or an empty list if they are not numbers."""
    try:
        return [float(column.name) for column in features.columns]
    except ValueError:
        return []


def pooled_features_or_none(captures: Sequence[Capture]) -> Features | None:
    """Return `model_inputs` for one sample's measured captures. None if there are none or pooling fails."""
    with suppress(BadInputError):
        if measured := [capture for capture in captures if capture.measured]:
            return model_inputs(measured)
    return None


def _scanned_samples(instrument: Instrument) -> QuerySet[Sample]:
    own = Capture.objects.filter(sample=OuterRef("pk"), instrument=instrument, archived=False)
    return Sample.objects.filter(Exists(own), archived=False)


def scanned_cultivars(instrument: Instrument, crop: Crop) -> list[Cultivar]:
    """Return the crop's cultivars that have a sample scanned on this instrument."""
    return list(crop.cultivars.filter(Exists(_scanned_samples(instrument).filter(cultivar=OuterRef("pk")))))


def cultivar_curves(instrument: Instrument, crop: Crop, cultivars: Sequence[Cultivar]) -> list[SampleCurve]:
    """Return the mean spectra of each cultivar's newest samples, on one wavelength grid.

    With no cultivars, return those of the crop's newest samples.
    """
    groups = [Q(cultivar=cultivar) for cultivar in cultivars[:MAX_CHART_CULTIVARS]] or [Q(crop=crop)]
    samples, newest = _scanned_samples(instrument).order_by("-id").values("pk"), Q()
    for group in groups:
        newest |= Q(pk__in=samples.filter(group)[: MAX_CHART_SAMPLES // len(groups)])
    chosen = list(Sample.objects.filter(newest).order_by().values_list("pk", flat=True))
    cases = _aligned(instrument, _pooled_features(instrument, chosen))
    return [curve for sample, own in cases.items() if (curve := _mean_curve(sample, own)).x]


def all_curves(instrument: Instrument, crop: Crop, cultivars: Sequence[Cultivar]) -> list[SampleCurve]:
    """Return the mean spectrum of every sample of these cultivars or, with none, of the crop.

    A sample far from the usual grid keeps its own bands. One whose scans give no spectrum has no bands.
    """
    samples = _scanned_samples(instrument).filter(Q(cultivar__in=cultivars) if cultivars else Q(), crop=crop)
    cases: dict[Sample, Features | None] = {}
    for ids in batches(samples.order_by("id").values_list("pk", flat=True)):
        cases |= _pooled_features(instrument, ids)
    return [_mean_curve(*case) for case in (cases | _aligned(instrument, cases)).items()]


def _pooled_features(instrument: Instrument, sample_ids: Sequence[int]) -> dict[Sample, Features | None]:
    portions = Capture.objects.filter(
        sample__in=sample_ids, instrument=instrument, archived=False, role=Capture.Role.PORTION
    )
    captures = portions.select_related("job", "extraction", "sample__cultivar")
    by_sample = groupby(captures.order_by("sample_id", "id"), lambda capture: capture.sample)
    return {sample: pooled_features_or_none(list(own)) for sample, own in by_sample}


def _aligned(instrument: Instrument, cases: dict[Sample, Features | None]) -> dict[Sample, Features]:
    """Return the samples that are on or near the usual grid, with the bands that they share."""
    known = {sample: own for sample, own in cases.items() if own}
    aligned = instrument.pipeline_spec.align_features(list(known.values())) if known else []
    return {sample: own for sample, own in zip(known, aligned, strict=True) if own}


def _mean_curve(sample: Sample, features: Features | None) -> SampleCurve:
    if features and (x := band_positions(features)):
        return SampleCurve(sample, x, features.values.mean(axis=0))
    return SampleCurve(sample, [], np.empty(0, np.float32))
