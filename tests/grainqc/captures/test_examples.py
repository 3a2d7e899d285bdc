"""Example kernels follow the lab's labels."""

import pytest

from grainqc.captures.services.examples import MAX_EXAMPLES
from grainqc.samples.models import Sample

URL = "/api/example-kernels/"


@pytest.fixture
def capture(scans, sample):
    return scans.add(sample, {"good": 8})


def keep(person, capture, *rows):
    return person.post(
        URL, [{"extraction": capture.extraction_id, "row": row} for row in rows], format="json"
    )


def label(person, capture, defect_class, *rows):
    marks = [{"extraction": capture.extraction_id, "row": row, "defect_class": defect_class} for row in rows]
    person.send(f"/api/samples/{capture.sample_id}/labels/", marks)


def kept(person):
    return [(one["row"], one["defect_class"]) for one in person.get(URL).json()["results"]]


def test_another_sample_s_gallery_and_the_class_s_page_show_an_example(
    technician, viewer, capture, scans, new_sample, classes
):
    label(technician, capture, classes["halves"], 2)
    Sample.objects.update(locked_at=capture.created_at)
    assert [keep(technician, capture, 2).status_code for _ in range(2)] == [204, 204]
    assert kept(viewer) == [(2, classes["halves"])]

    scans.add(other := new_sample("other"))
    picture = f"url(/extractions/{capture.extraction_id}/crops/) 100.0000% 0.0000% / 300.00%"
    for address in (f"/samples/{other.pk}/kernels/", f"/defect-classes/{classes['halves']}/"):
        assert picture in viewer.get(address).content.decode()
    assert picture not in viewer.get(f"/defect-classes/{classes['good']}/").content.decode()


def test_an_example_shows_only_while_its_kernel_has_that_class(technician, capture, classes, work):
    label(technician, capture, classes["halves"], 0)
    keep(technician, capture, 0)
    for wrong in (classes["good"], None):
        label(technician, capture, wrong, 0)
        assert kept(technician) == []
    label(technician, capture, classes["halves"], 0)
    technician.send(f"/api/captures/{capture.pk}/measure/")
    work()
    assert keep(technician, capture, 0).status_code == 409
    capture.refresh_from_db()
    keep(technician, capture, 0)
    assert kept(technician) == [(0, classes["halves"])]
    technician.delete(f"/api/captures/{capture.pk}/")
    assert kept(technician) == []


def test_a_sorted_tray_gives_examples(technician, scans, sample, classes):
    tray = scans.add(sample, {"good": 8}, tray_class=classes["good"])
    keep(technician, tray, 0, 1)
    label(technician, tray, classes["halves"], 1)
    assert kept(technician) == [(0, classes["good"])]


def test_a_refused_list_keeps_nothing_and_removing_leaves_the_label(technician, capture, classes):
    label(technician, capture, classes["good"], *range(MAX_EXAMPLES + 1))
    assert "Give it a class first" in keep(technician, capture, 0, 7).text
    assert "not measured" in keep(technician, capture, 0, 99).text
    assert "examples at most" in keep(technician, capture, *range(MAX_EXAMPLES + 1)).text
    assert kept(technician) == []

    keep(technician, capture, 0)
    technician.delete(f"{URL}{technician.get(URL).json()['results'][0]['id']}/")
    assert (kept(technician), capture.labels.count()) == ([], MAX_EXAMPLES + 1)
