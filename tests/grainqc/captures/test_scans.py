"""A scan's life: sent, measured, corrected, labelled, replaced and locked."""

import csv
import io
from urllib.parse import unquote

import numpy as np
import pytest
from django.utils import timezone
from PIL import Image

from grainqc.captures.models import Capture, Instrument
from grainqc.captures.selectors import features_of, labels_of, measurements_of
from grainqc.common.storage import read_arrays, store_arrays
from grainqc.samples.models import Sample
from tests.support.colours import adobe_rgb
from tests.support.uploads import errors, send_batch, zipped


@pytest.fixture
def replace(technician, sample):
    def send(earlier_id, path, expect=201):
        response = technician.upload([path], sample=sample.pk, replaces=earlier_id)
        assert response.status_code == expect, response.content
        return response.json().get("id")

    return send


@pytest.fixture
def blank(tmp_path):
    Image.new("RGB", (300, 300)).save(tmp_path / "blank.png")
    return tmp_path / "blank.png"


def counted(sample):
    return [capture.pk for capture in sample.captures.portions()]


def test_the_same_file_is_200_on_its_sample_and_409_on_another(technician, scans, sample, new_sample, work):
    path = scans.file()
    first = technician.upload([path], sample=sample.pk)
    assert (first.status_code, first.json()["status"], first.json()["object_count"]) == (201, "queued", None)
    work()

    again = technician.upload([path.rename(path.with_name("renamed.png"))], sample=sample.pk)
    assert again.status_code == 200
    assert [again.json()[key] for key in ("id", "status", "object_count")] == [first.json()["id"], "done", 12]
    elsewhere = technician.upload([path.with_name("renamed.png")], sample=new_sample("S-2").pk)
    assert elsewhere.status_code == 409
    assert "renamed.png: this file is already on sample S-1" in elsewhere.json()["detail"]


def test_a_scan_that_failed_as_one_kind_can_be_sent_as_another(technician, sample, blank, work):
    for pipeline in ("kernels", "flour"):
        assert technician.upload([blank], sample=sample.pk, pipeline=pipeline).status_code == 201
        work()
    assert list(sample.captures.values_list("pipeline", "archived")) == [("kernels", True), ("flour", False)]


def test_a_zip_of_scans_gives_a_capture_each(technician, scans, sample, tmp_path):
    members = {f"day 1/{number}.png": scans.file().read_bytes() for number in (1, 2)} | {
        "__MACOSX/._1.png": "x"
    }
    outcomes = send_batch(technician, [zipped(tmp_path / "scans.zip", members)], sample=sample.pk)
    assert [(one["capture"]["name"], one["capture"]["pipeline"]) for one in outcomes] == [
        ("1.png", "kernels"),
        ("2.png", "kernels"),
    ]


def test_a_rescan_counts_once_and_only_when_it_is_measured(scans, sample, replace, work):
    first = scans.add(sample, fraction=sample.fractions()[0].pk)
    second = replace(first.pk, scans.file())
    assert counted(sample) == [first.pk]
    replace(first.pk, scans.file(), expect=409)
    work()
    assert counted(sample) == [second]
    assert Capture.objects.get(pk=second).fraction == first.fraction

    third = replace(second, scans.file())
    work()
    replace(first.pk, scans.file(), expect=409)
    assert counted(sample) == [third]


@pytest.mark.parametrize("named", ["the first", "the failed one"])
def test_a_rescan_that_fails_costs_nothing_and_can_be_repeated(named, scans, sample, replace, blank, work):
    first = scans.add(sample)
    failed = replace(first.pk, blank)
    work()
    assert counted(sample) == [first.pk]
    third = replace(first.pk if named == "the first" else failed, scans.file())
    work()
    assert counted(sample) == [third]


def test_a_replaced_scan_returns_only_when_its_rescan_is_removed(technician, scans, sample):
    first = scans.add(sample)
    second = scans.add(sample, replaces=first.pk)
    technician.send(f"/api/captures/{first.pk}/", {"archived": False}, "patch", expect=409)
    technician.send(f"/api/captures/{second.pk}/", method="delete")
    technician.send(f"/api/captures/{first.pk}/", {"archived": False}, "patch")
    assert counted(sample) == [first.pk]


def test_a_typed_scale_decides_between_the_instruments_and_the_tag(technician, scans, sample, edit, work):
    assert scans.add(sample).extraction.dpi == pytest.approx(200, abs=0.1)
    Instrument.objects.filter(pipeline="kernels").update(dpi=201)
    assert scans.add(sample).extraction.dpi == pytest.approx(201)
    capture = scans.add(sample, resolution=300)
    assert capture.extraction.dpi is None
    page = technician.page(sample.get_absolute_url())
    assert "The file says 300 dpi, but the instrument is set to 201 dpi" in page
    assert edit(capture, dpi=220).extraction.dpi == pytest.approx(220)
    again = technician.upload([scans.folder / capture.name], sample=sample.pk, dpi=300)
    work()
    assert Capture.objects.get(pk=again.json()["id"]).extraction.dpi == pytest.approx(300)


def test_rows_of_the_first_release_are_marked_if_their_profile_was_ignored(technician, scans, sample, work):
    plain, profiled = scans.file(), scans.file()
    Image.open(profiled).copy().save(profiled, dpi=(200, 200), icc_profile=adobe_rgb())
    for path in (plain, profiled):
        technician.upload([path], sample=sample.pk)
    work()
    captures = list(sample.captures.all())
    found = [(one.unprofiled is not None, one.profile_ignored) for one in features_of(captures)]
    assert found == [(False, False), (True, False)]
    for capture in captures:
        manifest, arrays = read_arrays(capture.extraction.features_sha256, "features", 2)
        capture.extraction.features_sha256 = store_arrays(
            "features", 1, manifest | {"format_version": 1}, arrays
        )
    assert [one.profile_ignored for one in features_of(captures)] == [False, True]


def test_with_no_scale_sizes_are_in_pixels_and_say_so(technician, scans, sample, work):
    path = scans.file()
    Image.fromarray(np.asarray(Image.open(path))).save(path, dpi=(72, 72))
    technician.upload([path], sample=sample.pk)
    work()
    extraction = sample.captures.get().extraction
    assert [finding["code"] for finding in extraction.findings] == ["no_scale"]
    assert "px" in {column.unit for column in measurements_of(extraction).features.columns}


def test_labels_follow_their_kernels_through_a_region_and_back(scans, sample, edit):
    capture = scans.add(sample, {"good": 10, "halves": 10})
    scans.label(capture)
    whole = capture.extraction

    capture = edit(capture, region=[whole.width_px // 3, 0, whole.width_px, whole.height_px])
    assert 0 < capture.object_count < whole.object_count
    assert measurements_of(capture.extraction).positions[:, 0].min() > whole.width_px // 3
    assert labels_of([capture])[capture.pk].tolist() == scans.truth(capture)

    capture = edit(capture, region=None)
    assert capture.object_count == whole.object_count
    assert labels_of([capture])[capture.pk].tolist() == scans.truth(capture)


def test_an_excluded_object_can_be_dismissed_or_accepted(scans, sample, edit):
    capture = scans.add(sample)
    cut_at = int(np.sort(measurements_of(capture.extraction).positions[:, 0])[-2])
    capture = edit(capture, region=[0, 0, cut_at, capture.extraction.height_px])
    measured, excluded, point = capture.object_count, capture.excluded_count, capture.left_out[0]["point"]

    dismissed = edit(capture, dismissed=[point])
    assert (dismissed.extraction, dismissed.excluded_count) == (capture.extraction, excluded - 1)
    accepted = edit(capture, dismissed=[], accepted=[point])
    assert (accepted.object_count, accepted.excluded_count) == (measured + 1, excluded - 1)


def test_a_tray_labels_every_kernel_and_is_no_portion(technician, scans, sample, classes):
    tray = scans.add(sample, {"halves": 8}, tray_class=classes["halves"])
    stray = {"extraction": tray.extraction_id, "row": 0, "defect_class": classes["good"]}
    technician.send(f"/api/samples/{sample.pk}/labels/", [stray])
    assert labels_of([tray])[tray.pk].tolist() == [classes["good"]] + [classes["halves"]] * 7

    rescan = scans.add(sample, {"halves": 8}, replaces=tray.pk)
    assert rescan.tray_class == tray.tray_class
    assert counted(sample) == []


def test_a_signed_sample_takes_no_file_and_no_edit(technician, scans, sample, work):
    capture = scans.add(sample)
    technician.upload([scans.file()], sample=sample.pk)
    Sample.objects.update(locked_at=timezone.now())
    work()

    assert counted(sample) == [capture.pk]
    assert technician.upload([scans.file()], sample=sample.pk).status_code == 409
    assert "signed" in errors(send_batch(technician, [scans.file()], sample=sample.pk))[0]
    url = f"/api/captures/{capture.pk}/"
    technician.send(url, {"dpi": 300}, "patch", expect=409)
    technician.send(url, method="delete", expect=409)
    technician.send(f"{url}measure/", expect=409)


def test_a_viewer_cannot_upload(viewer, scans, sample):
    assert viewer.upload([scans.file()], sample=sample.pk).status_code == 403
    assert viewer.get("/captures/add/").status_code == 403


@pytest.mark.parametrize("name", ['żyto "ozime"; 大麦.png', "=1+1.png", "a\r\nb.png", "x" * 300 + ".png"])
def test_files_with_awkward_names_come_back_unchanged(name, technician, scans, sample, work):
    path = scans.file()
    capture = technician.upload([path], sample=sample.pk, paths=[f"scans/{name}"]).json()
    work()

    original = technician.get(f"/api/captures/{capture['id']}/files/{capture['files'][0]['id']}/")
    assert original.getvalue() == path.read_bytes()
    assert name[-5:] in unquote(original["Content-Disposition"])
    table = technician.get(f"/api/captures/{capture['id']}/measurements/")
    rows = list(csv.reader(io.StringIO(table.getvalue().decode("utf-8-sig"))))
    assert len(rows) == 13
    assert not rows[1][0].startswith("=")
