"""The job that measures captures and stores their extractions."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np
from django.db.models import OuterRef, Subquery
from django.utils.translation import gettext as _
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Extraction as Measured
from analysis.extraction import OutlineEdit, Region, Source
from analysis.features import Features
from analysis.imaging.previews import (
    jpeg_bytes,
    make_sprite_sheet,
    make_thumbnail,
    outline_contains,
    point_inside_outline,
)
from grainqc.accounts.models import User
from grainqc.captures.models import Capture, CaptureFile, Extraction
from grainqc.captures.models.extractions import DETAILS_FORMAT_VERSION
from grainqc.captures.selectors import (
    FEATURES_FORMAT_VERSION,
    OUTLINES_FORMAT_VERSION,
    STRUCK_OUT,
    measurements_of,
)
from grainqc.captures.services.captures import (
    EXTRACTION_INPUT_FIELDS,
    invalidate_compared_verdicts,
    queue_extraction,
    queue_prediction,
)
from grainqc.captures.services.labels import LabelEdit, reattach_labels, set_labels
from grainqc.common.damage import DamagedFileError
from grainqc.common.records import archive_record
from grainqc.common.storage import store_arrays, store_bytes
from grainqc.jobs.models import Task
from grainqc.jobs.services.queueing import enqueue
from grainqc.jobs.services.worker import JobRun
from grainqc.samples.services.locking import lock_sample, lock_unsigned_samples


def extract_captures(run: JobRun) -> None:
    """Measure the job's captures: a single one, or several rows of a table."""
    captures = list(
        Capture.objects.filter(job=run.job).select_related("instrument").prefetch_related("files")
    )
    if len(captures) == 1:
        _extract_one(captures[0], run)
    else:
        _extract_rows(captures, run)


def _extract_one(capture: Capture, run: JobRun) -> None:
    measured = capture.pipeline_spec.extract(capture_source(capture))
    if capture.extraction and (capture.region or capture.edits or capture.labels.exists()):
        _check_same_size(measured, capture.extraction)
    run.progress(0.6, "Drawing outlines")
    extraction = _store_extraction_files(capture, measured)
    # Only a capture that was measured before can have labels.
    mask = measured.mask() if capture.extraction_id else None
    with run.commit():
        sample = lock_sample(capture.sample_id)
        if not (current := Capture.objects.filter(pk=capture.pk, job=run.job).first()):
            return  # it was edited meanwhile, and a later job measures it
        extraction.save()
        Capture.objects.filter(pk=capture.pk).update(extraction=extraction)
        if mask is not None:
            reattach_labels(extraction, mask)
            _strike_out_dismissed(current, extraction, mask, run.job.requested_by)
        # Archive replaced captures only now, so that they stay in use if the rescan cannot be measured.
        for replaced in current.predecessors():
            if not (replaced.archived or current.archived):
                archive_record(replaced)
        invalidate_compared_verdicts(current)
        queue_prediction(sample, run.job.requested_by)


def _strike_out_dismissed(
    capture: Capture, extraction: Extraction, mask: NDArray[np.uint16], by: User | None
) -> None:
    """Strike out each dismissed object that `capture.extraction` excluded and `extraction` has measured."""
    assert capture.extraction
    # One that the border cut may now be a whole kernel.
    excluded = [found["point"] for found in capture.extraction.excluded if found["reason"] != "border"]
    points = (point for point in excluded if point in capture.dismissed and point not in capture.accepted)
    rows = {int(mask[y, x]) - 1 for x, y in points} - {-1}
    rows -= set(capture.labels.values_list("row", flat=True))  # giving an object a class also dismisses it
    edits = [LabelEdit(extraction.pk, row, STRUCK_OUT) for row in rows if not extraction.edit_stamp(row)]
    if edits and not capture.archived:
        set_labels(capture.sample, edits, by)


def _extract_rows(captures: list[Capture], run: JobRun) -> None:
    """Measure new captures that replace none. One that fails gets its own job, which reports the cause."""
    extractions = {}
    for done, capture in enumerate(captures):
        run.progress(done / len(captures), capture.name)
        with suppress(BadInputError, DamagedFileError):
            extractions[capture.pk] = _store_extraction_files(
                capture, capture.pipeline_spec.extract(capture_source(capture))
            )
    with run.commit():
        unsigned = lock_unsigned_samples(capture.sample_id for capture in captures)
        job_captures = Capture.objects.filter(job=run.job)
        for capture in job_captures.exclude(pk__in=extractions, sample__in=unsigned):
            queue_extraction(capture, run.job.requested_by)
        if Extraction.objects.bulk_create(
            extractions[pk] for pk in job_captures.values_list("pk", flat=True)
        ):
            job_captures.update(
                extraction=Subquery(Extraction.objects.filter(capture=OuterRef("pk")).values("pk"))
            )
            title = _("Predicting %(file)s and the following rows") % {"file": captures[0]}
            enqueue(Task.PREDICT_MEASURED, run.job.pk, title, run.job.requested_by, run.job.queue)


def remeasure(capture: Capture) -> None:
    """Measure a measured capture with the pipeline's present outlines, for training and validation only.

    The capture keeps its extraction and its labels, so no result changes and the sample may be signed.
    """
    original = capture.extraction
    assert original
    measured = capture.pipeline_spec.extract(replace(capture_source(capture), dpi=original.dpi))
    _check_same_size(measured, original)
    x, y = measurements_of(original).positions.T
    extraction = _store_extraction_files(capture, measured)
    extraction.original = original
    extraction.rows_of_original = (measured.mask()[y, x].astype(int) - 1).tolist()
    extraction.save()


def rebuild_extraction_files(extraction: Extraction) -> None:
    """Compute a stored extraction's files again, with the capture's settings of that time."""
    capture = Capture.objects.get(pk=extraction.capture_id)  # a copy, so that no caller saves old settings
    if then := capture.history.filter(history_date__lte=extraction.created_at).first():
        for name in EXTRACTION_INPUT_FIELDS:
            setattr(capture, name, getattr(then, name))
    _store_extraction_files(capture, capture.pipeline_spec.extract(capture_source(capture)))


def _check_same_size(measured: Measured, earlier: Extraction) -> None:
    if measured.size_px != (earlier.width_px, earlier.height_px):
        cause = _(
            "The picture %s now has a different size, so its labels do not fit. Remove the scan and add "
            "it again."
        )
        raise BadInputError(cause % earlier.capture)


def capture_source(capture: Capture) -> Source:
    """Return the capture's files and settings as a pipeline's input."""
    return Source(
        files=tuple(file.as_file() for file in capture.files.all() if file.role != CaptureFile.TABLE),
        dpi=capture.dpi,
        instrument_dpi=capture.instrument.dpi,
        region=Region(*capture.region) if capture.region else None,
        accepted=tuple((x, y) for x, y in capture.accepted),
        edits=tuple(OutlineEdit(**edit) for edit in capture.edits),
        range_nm=capture.instrument.range_nm,
    )


def _store_extraction_files(capture: Capture, measured: Measured) -> Extraction:
    """Put the features, outlines and pictures in the file store, and return an unsaved `Extraction`."""
    pictures, details = measured.pictures(), measured.details()
    width_px, height_px = measured.size_px
    return Extraction(
        capture=capture,
        pipeline_version=capture.pipeline_spec.version,
        outline_method=capture.pipeline_spec.outline_method,
        object_count=len(measured.features),
        mm_per_px=measured.features.mm_per_px,
        width_px=width_px,
        height_px=height_px,
        excluded=[
            {
                "reason": found.reason,
                "objects": int(found.objects),
                "point": _identifying_point(found.outline, capture.dismissed),
            }
            for found in measured.excluded
        ],
        findings=[asdict(finding) for finding in measured.findings],
        facts=measured.facts,
        edit_stamps={str(row): stamp for row, stamp in measured.edit_stamps.items()},
        features_sha256=store_features(measured.features, measured.positions),
        outlines_sha256=store_outlines(pictures.outlines, [found.outline for found in measured.excluded]),
        details_sha256=store_arrays("details", DETAILS_FORMAT_VERSION, {}, details) if details else "",
        overview_sha256=store_bytes(jpeg_bytes(pictures.overview)),
        thumbnail_sha256=store_bytes(jpeg_bytes(make_thumbnail(pictures, width_px))),
        crops_sha256=""
        if pictures.crops is None
        else store_bytes(jpeg_bytes(make_sprite_sheet(pictures.crops))),
    )


def _identifying_point(outline: NDArray[np.int32], dismissed: list[list[int]]) -> list[int]:
    """Return a point inside an excluded object: the one at which it was dismissed, if it was."""
    inside = (point for point in dismissed if outline_contains(outline, point))
    return next(inside, None) or point_inside_outline(outline)


def store_features(features: Features, positions: NDArray[np.int32]) -> str:
    """Write a feature matrix and its objects' positions to the file store, and return the SHA-256."""
    manifest = {"columns": [vars(column) for column in features.columns], "mm_per_px": features.mm_per_px}
    arrays: dict[str, NDArray] = {"values": features.values, "positions": positions}
    if features.unprofiled is not None:
        arrays["unprofiled"] = features.unprofiled
    return store_arrays("features", FEATURES_FORMAT_VERSION, manifest, arrays)


def store_outlines(objects: Sequence[NDArray[np.int32]], excluded: Sequence[NDArray[np.int32]]) -> str:
    """Write the outlines of measured and excluded objects to the file store, and return the SHA-256."""
    outlines = {
        "format_version": OUTLINES_FORMAT_VERSION,
        "objects": [outline.ravel().tolist() for outline in objects],
        "excluded": [outline.ravel().tolist() for outline in excluded],
    }
    return store_bytes(json.dumps(outlines, separators=(",", ":")).encode())
