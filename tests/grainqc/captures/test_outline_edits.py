"""Splitting, joining and adding objects through the API."""

import pytest
from django.utils import timezone

from grainqc.captures.models import Capture
from grainqc.captures.selectors import UNLABELLED, labels_of, measurements_of
from grainqc.samples.models import Sample


@pytest.fixture
def capture(scans, sample):
    return scans.add(sample, {"good": 8, "ergot": 2})


@pytest.fixture
def edit(capture, technician, work):
    """Replace the capture's edits, and return it as it is then measured."""

    def send(*edits):
        response = technician.patch(f"/api/captures/{capture.pk}/", {"edits": edits}, format="json")
        assert response.status_code == 200, response.content
        work()
        return Capture.objects.get(pk=capture.pk)

    return send


def split_of(capture, row):
    x, y = measurements_of(capture.extraction).positions[row].tolist()
    return {"kind": "split", "points": [[x - 3, y], [x + 3, y]]}


def labels(capture):
    return labels_of([capture])[capture.pk].tolist()


def test_a_split_survives_measuring_again_and_an_undo_brings_the_label_back(
    capture, edit, scans, technician, classes, work
):
    scans.label(capture)
    before, line = labels(capture), split_of(capture, 4)
    split = edit(line)
    assert sorted(labels(split)) == sorted([*before[:4], *before[5:], UNLABELLED, UNLABELLED])

    pieces = [row for row, label in enumerate(labels(split)) if label == UNLABELLED]
    marks = [
        {"extraction": split.extraction_id, "row": row, "defect_class": classes["halves"]} for row in pieces
    ]
    technician.send(f"/api/samples/{capture.sample_id}/labels/", marks)
    again = technician.send(f"/api/captures/{capture.pk}/measure/")
    work()
    assert again["edits"] == [line]
    assert labels(Capture.objects.get(pk=capture.pk)).count(classes["halves"]) == 2

    assert labels(edit()) == before
    history = technician.read(f"/api/captures/{capture.pk}/history/?page_size=100")["results"]
    changes = [one for change in history for one in change["differences"] if "Edits" in one["field"]]
    assert [("split" in one["before"], "split" in one["after"]) for one in changes] == [(1, 0), (0, 1)]


def test_an_edit_that_hits_nothing_is_named_on_the_page(capture, edit, technician):
    assert edit({"kind": "split", "points": [[0, 0], [1, 1]]}).object_count == 10
    assert "Edit 1 (split) changed nothing" in technician.page(f"/captures/{capture.pk}/")


def test_bad_edits_and_signed_samples_are_refused(capture, technician):
    def status(edit):
        return technician.patch(f"/api/captures/{capture.pk}/", {"edits": [edit]}, format="json").status_code

    line = split_of(capture, 0)
    for bad in ({"kind": "split"}, {"kind": "cut"} | {"points": line["points"]}, line | {"kind": "add"}):
        assert status(bad) == 400
    assert status({"kind": "join", "points": [[1, 1]] * 3}) == 400
    Sample.objects.update(locked_at=timezone.now())
    assert status(line) == 409
    assert Capture.objects.get().edits == []
