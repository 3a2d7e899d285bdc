"""The job that measures a capture."""

from dataclasses import asdict

from analysis.extraction import Extraction as Measured
from analysis.extraction import File, Region, Source
from analysis.imaging.previews import inner_point, jpeg, sprite_sheet, thumbnail
from grainqc.captures.labels import reattach_labels
from grainqc.captures.measurements import keep_features, keep_outlines
from grainqc.captures.models import Capture, Extraction
from grainqc.captures.revising import queue_prediction
from grainqc.common.records import save_record
from grainqc.common.store import keep_bytes, stored_path
from grainqc.jobs.running import Run
from grainqc.samples.lock import hold_sample


def extract_capture(run: Run) -> None:
    capture = Capture.objects.select_related("instrument").get(pk=run.job.subject_id)
    measured = capture.method.extract(source_of(capture))
    run.progress(0.6, "Drawing outlines")
    extraction = _keep(capture, measured)
    mask = (
        measured.mask() if capture.extraction_id else None
    )  # only a capture measured before can have labels
    with run.commit():
        sample = hold_sample(capture.sample_id)
        if not Capture.objects.filter(pk=capture.pk, job=run.job).exists():
            return  # it was edited meanwhile, and a later job measures it
        extraction.save()
        Capture.objects.filter(pk=capture.pk).update(extraction=extraction)
        if mask is not None:
            reattach_labels(capture, mask)
        # Only now, so that a rescan which cannot be measured costs the sample nothing.
        for replaced in Capture.objects.filter(
            replacements=capture, replacements__archived=False, archived=False
        ):
            replaced.archived = True
            save_record(replaced)
        queue_prediction(sample, run.job.requested_by)


def source_of(capture: Capture) -> Source:
    return Source(
        files=tuple(File(file.name, stored_path(file.sha256), file.role) for file in capture.files.all()),
        dpi=capture.dpi or capture.instrument.dpi,
        region=Region(*capture.region) if capture.region else None,
        accepted=tuple((x, y) for x, y in capture.accepted),
        range_nm=capture.instrument.range_nm,
    )


def _keep(capture: Capture, measured: Measured) -> Extraction:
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
