"""Slips with scans and batches lose nothing, and can be put right."""

import shutil

import numpy as np
import pytest
from PIL import Image

from grainqc.captures.models import Capture, Instrument
from grainqc.captures.selectors import STRUCK_OUT, labels_of, measurements_of
from grainqc.captures.services.labels import LabelEdit, set_labels
from grainqc.jobs.models import Job
from grainqc.samples.models import Sample
from tests.support.uploads import send_batch

EMPTY_CORNER = [0, 0, 20, 20]


@pytest.fixture
def named_scan(scans):
    return lambda name: (path := scans.file()).rename(path.with_name(name))


@pytest.fixture
def blank(tmp_path):
    Image.fromarray(np.full((300, 300, 3), 30, np.uint8)).save(tmp_path / "B.png", dpi=(200, 200))
    return tmp_path / "B.png"


def test_a_labelled_scan_outlasts_a_failed_region_and_a_file_of_its_name(
    technician, scans, sample, edit, named_scan
):
    first, second = sample.fractions()[:2]
    scans.label(capture := scans.add(sample, fraction=first.pk))
    failed = edit(capture, region=EMPTY_CORNER)
    assert (failed.status, failed.measured) == ("failed", capture.extraction)
    assert "is still used" in technician.page(sample.get_absolute_url())
    for fraction in (second, first):
        technician.upload([named_scan(capture.name)], sample=sample.pk, fraction=fraction.pk)
    assert list(sample.captures.portions()) == [capture]


def test_a_failed_scan_gives_way_only_on_its_own_fraction(technician, sample, blank, named_scan, work):
    first, second = sample.fractions()[:2]
    failed = technician.upload([blank], sample=sample.pk, fraction=first.pk).json()["id"]
    work()
    for fraction, archived in ((second, False), (first, True)):
        technician.upload([named_scan("B.png")], sample=sample.pk, fraction=fraction.pk)
        assert Capture.objects.get(pk=failed).archived == archived


def test_cancelling_leaves_the_extraction_standing(technician, scans, sample):
    url = f"/api/captures/{scans.add(sample).pk}/"
    technician.send(f"/api/jobs/{technician.send(f'{url}measure/')['job']}/cancel/")
    assert technician.read(url)["object_count"] == 12


def test_a_dismissed_object_stays_dismissed_when_its_outline_changes(scans, sample, edit):
    capture = scans.add(sample)
    cut_at = int(measurements_of(capture.extraction).positions[:, 0].max())
    height = capture.extraction.height_px
    capture = edit(capture, region=[0, 0, cut_at - 2, height])
    capture = edit(capture, dismissed=[found["point"] for found in capture.left_out])
    assert capture.dismissed
    assert edit(capture, region=[0, 0, cut_at + 2, height]).left_out == []
    assert STRUCK_OUT not in labels_of([edit(capture, region=None)])[capture.pk]  # now whole kernels


def test_a_dismissed_object_does_not_return_as_a_kernel(scans, sample, edit):
    extraction = (capture := scans.add(sample)).extraction
    point = measurements_of(extraction).positions[3].tolist()
    extraction.excluded = [{"reason": "doubtful", "objects": 1, "point": point}]
    extraction.save()
    capture = edit(edit(capture, dismissed=[point]), dpi=201)
    assert np.flatnonzero(labels_of([capture])[capture.pk] == STRUCK_OUT).tolist() == [3]


def test_a_doubtful_object_keeps_its_class_when_it_returns_as_a_kernel(scans, sample, classes, edit):
    extraction = (capture := scans.add(sample)).extraction
    point = measurements_of(extraction).positions[3].tolist()
    extraction.excluded = [{"reason": "doubtful", "objects": 1, "point": point}]
    extraction.save()
    set_labels(sample, [LabelEdit(extraction.pk, extraction.object_count, classes["halves"])], None)
    assert labels_of([edit(capture, dpi=201)])[capture.pk][3] == classes["halves"]


def test_a_scan_marked_as_a_tray_leaves_the_samples_table(scans, sample, classes, edit):
    edit(scans.add(sample), tray_class=classes["halves"], role="portion")  # as its page sends it
    assert not sample.captures.portions().exists()


def test_an_undone_batch_frees_its_codes_and_files(technician, new_sample, named_scan, rice, work):
    old, files = new_sample("OLD"), [named_scan(f"{code}.png") for code in ("OLD", "A", "KEPT", "LATE")]
    batch = send_batch(technician, files[:3], create_in=rice, pipeline="kernels")[0]["batch"]
    work()
    send_batch(technician, files[3:], create_in=rice, pipeline="kernels", batch=batch)
    kept = Sample.objects.get(code="KEPT")
    technician.send(f"/api/samples/{kept.pk}/values/", [{"analyte": "protein", "value": 8}])
    assert "3 of 4 measured" in technician.page("/captures/add/")

    technician.send(f"/api/batches/{batch}/undo/")
    technician.send(f"/api/batches/{batch}/undo/", expect=409)
    assert set(Sample.objects.filter(archived=False)) == {old, kept}
    assert not Capture.objects.filter(archived=False).exists()
    assert not Job.objects.filter(status__in=Job.UNFINISHED).exists()

    other = Instrument.objects.create(name="Other", pipeline="kernels")
    again = send_batch(technician, files, create_in=old.crop_id, instrument=other.pk)
    assert [(one["created"], one["capture"]["instrument"]) for one in again] == [(True, other.pk)] * 4
    assert Sample.objects.get(code="A").crop == old.crop


def test_a_batch_with_a_signed_sample_is_not_undone(technician, sample, named_scan):
    batch = send_batch(technician, [named_scan("S-1.png")], pipeline="kernels")[0]["batch"]
    Sample.objects.update(locked_at=sample.created_at)
    assert "S-1 has been signed" in technician.send(f"/api/batches/{batch}/undo/", expect=409)["detail"]
    assert not Capture.objects.get().archived


def test_add_many_reports_a_scan_that_measuring_fails(technician, blank, rice, work):
    send_batch(technician, [blank], create_in=rice, pipeline="kernels")
    work()
    page = technician.page("/captures/add/")
    assert "1 failed" in page
    assert Capture.objects.get().job.error[:25] in page


def test_a_repeated_file_is_named_beside_its_twin(technician, sample, named_scan):
    first = named_scan("S-1_1.png")
    outcomes = send_batch(
        technician, [first, shutil.copy(first, first.with_name("S-1_2.png"))], pipeline="kernels"
    )
    assert [(one["name"], one["capture"]["name"]) for one in outcomes if not one["created"]] == [
        ("S-1_2.png", "S-1_1.png")
    ]
