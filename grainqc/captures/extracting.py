"""The job that measures a capture, or the rows of a table."""

from contextlib import suppress
from dataclasses import asdict

from django.db.models import OuterRef, Subquery
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import Extraction as Measured
from analysis.extraction import Region, Source
from analysis.imaging.previews import inner_point, jpeg, sprite_sheet, thumbnail
from grainqc.captures.labels import reattach_labels
from grainqc.captures.measurements import keep_features, keep_outlines
from grainqc.captures.models import Capture, CaptureFile, Extraction
from grainqc.captures.revising import PREDICT_MEASURED, queue_extraction, queue_prediction
from grainqc.common.records import archive_record
from grainqc.common.store import keep_bytes
from grainqc.jobs.running import Run
from grainqc.jobs.services import enqueue
from grainqc.samples.lock import hold_sample, hold_unsigned


def extract_captures(run: Run) -> None:
    """Measure the job's captures: a single one, or several rows of a table."""
    captures = list(
        Capture.objects.filter(job=run.job).select_related("instrument").prefetch_related("files")
    )
    if len(captures) == 1:
        _extract_one(captures[0], run)
    else:
        _extract_rows(captures, run)


def _extract_one(capture: Capture, run: Run) -> None:
    measured = capture.method.extract(source_of(capture))
    run.progress(0.6, "Drawing outlines")
    extraction = _store_extraction_files(capture, measured)
    # Only a capture that was measured before can have labels.
    mask = measured.mask() if capture.extraction_id else None
    with run.commit():
        sample = hold_sample(capture.sample_id)
        if not (current := Capture.objects.filter(pk=capture.pk, job=run.job).first()):
            return  # it was edited meanwhile, and a later job measures it
        extraction.save()
        Capture.objects.filter(pk=capture.pk).update(extraction=extraction)
        if mask is not None:
            reattach_labels(capture, mask)
        # Archive replaced captures only now, so that they stay in use if the rescan cannot be measured.
        for replaced in current.predecessors():
            if not (replaced.archived or current.archived):
                archive_record(replaced)
        queue_prediction(sample, run.job.requested_by)


def _extract_rows(captures: list[Capture], run: Run) -> None:
    """Measure new captures that replace none. One that fails gets its own job, which reports the cause."""
    extractions = {}
    for done, capture in enumerate(captures):
        run.progress(done / len(captures), capture.name)
        with suppress(BadInputError):
            extractions[capture.pk] = _store_extraction_files(
                capture, capture.method.extract(source_of(capture))
            )
    with run.commit():
        unsigned = hold_unsigned(capture.sample_id for capture in captures)
        job_captures = Capture.objects.filter(job=run.job)
        for capture in job_captures.exclude(pk__in=extractions, sample__in=unsigned):
            queue_extraction(capture, run.job.requested_by)
        if Extraction.objects.bulk_create(
            extractions[pk] for pk in job_captures.values_list("pk", flat=True)
        ):
            job_captures.update(
                extraction=Subquery(Extraction.objects.filter(capture=OuterRef("pk")).values("pk"))
            )
            title = _("Predicting %(file)s and the rows after it") % {"file": captures[0]}
            enqueue(PREDICT_MEASURED, run.job.pk, title, run.job.requested_by, run.job.queue)


def source_of(capture: Capture) -> Source:
    """Return the capture's files and settings as a pipeline's input."""
    return Source(
        files=tuple(file.as_file() for file in capture.files.all() if file.role != CaptureFile.TABLE),
        dpi=capture.dpi or capture.instrument.dpi,
        region=Region(*capture.region) if capture.region else None,
        accepted=tuple((x, y) for x, y in capture.accepted),
        range_nm=capture.instrument.range_nm,
    )


def _store_extraction_files(capture: Capture, measured: Measured) -> Extraction:
    """Put the features, outlines and pictures in the file store, and return an unsaved `Extraction`."""
    pictures = measured.pictures()
    width_px, height_px = measured.size_px
    return Extraction(
        capture=capture,
        pipeline_version=capture.method.version,
        object_count=len(measured.features),
        mm_per_px=measured.features.mm_per_px,
        width_px=width_px,
        height_px=height_px,
        excluded=[
            {"reason": found.reason, "objects": int(found.objects), "point": inner_point(found.outline)}
            for found in measured.excluded
        ],
        findings=[asdict(finding) for finding in measured.findings],
        facts=measured.facts,
        features_sha256=keep_features(measured.features, measured.positions),
        outlines_sha256=keep_outlines(pictures.outlines, [found.outline for found in measured.excluded]),
        overview_sha256=keep_bytes(jpeg(pictures.overview)),
        thumbnail_sha256=keep_bytes(jpeg(thumbnail(pictures, width_px))),
        crops_sha256="" if pictures.crops is None else keep_bytes(jpeg(sprite_sheet(pictures.crops))),
    )
