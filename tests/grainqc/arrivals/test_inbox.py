"""Setting folders up, their troubles, and the inbox."""

import shutil

import pytest
from django.conf import settings

from grainqc.arrivals.models import Arrival, FolderState
from grainqc.captures.models import Instrument
from tests.support.uploads import lumo_folder


def test_a_file_is_placed_put_right_and_dismissed_even_when_its_folder_is_gone(
    bench, technician, sample, new_sample
):
    new_sample("S-2")
    bench.scan("scan_pan.png")
    shutil.rmtree(bench.path)
    url = f"/api/arrivals/{Arrival.objects.get().pk}/"
    assert "scan_pan.png" in technician.page("/inbox/")
    technician.send(url + "place/", {"code": "S-3"}, expect=400)
    technician.send(url + "place/", {"code": "s-2"})
    technician.send(url + "place/", {"sample": sample.pk}, expect=409)
    assert bench.fate("scan_pan.png") == "S-2 pan"

    technician.send(url + "return/")
    technician.send(url + "dismiss/")
    assert "Nothing is waiting" in technician.page("/inbox/")
    technician.send(url + "return/")
    technician.send(url + "place/", {"sample": sample.pk})
    assert bench.fate("scan_pan.png") == "S-1 pan"


def test_a_waiting_file_follows_its_sample_but_a_dismissed_one_does_not(bench, technician, new_sample):
    bench.scan("S-8.png")
    technician.send("/api/arrivals/dismiss-all/", {"up_to": Arrival.objects.get().pk})
    bench.scan("S-9.png")
    bench.scan("scan.png")
    new_sample("S-8")
    bench.open(technician, new_sample("S-9"))
    bench.restart()
    bench.wait()
    assert [bench.fate(name)[:7] for name in ("S-8.png", "S-9.png", "scan.png")] == [
        "dismiss",
        "S-9",
        "waiting",
    ]


def test_a_cube_is_placed_with_its_references(bench, administrator, technician, sample):
    fx17 = Instrument.objects.get(name="Specim FX17")
    administrator.send(f"/api/watched-folders/{bench.folder.pk}/", {"instrument": fx17.pk}, "patch")
    bench.restart()
    lumo_folder(bench.path, "S-7")
    bench.wait()
    technician.send(f"/api/arrivals/{Arrival.objects.get().pk}/place/", {"sample": sample.pk})
    assert {file.role for file in sample.captures.get().files.all()} == {"", "white", "dark"}


def test_a_folder_that_vanishes_is_shown_and_nothing_is_taken_twice(bench, viewer, sample):
    bench.scan("S-1.png")
    away = bench.path.rename(bench.path.with_name("away"))
    bench.wait()
    assert "Check the path and the network" in viewer.page("/jobs/status/")
    assert any("Flatbed" in problem for problem in viewer.read("/api/status/")["problems"])
    away.rename(bench.path)
    assert bench.scan("S-1_2.png") == "S-1"
    assert (sample.captures.count(), Arrival.objects.count()) == (2, 2)
    assert "Watching" in viewer.page("/jobs/status/")
    bench.wait(300, watched=False)
    assert "not being read" in viewer.page("/jobs/status/")


def test_stray_files_are_listed_and_temporary_ones_and_links_are_not(bench, sample, scans):
    bench.write("cube.hdr", b"ENVI")
    bench.write("S-1.png.part")
    (bench.path / "S-1.png").symlink_to(scans.file())
    bench.wait()
    assert [arrival.name for arrival in Arrival.objects.waiting()] == ["out/cube.hdr"]
    (bench.path / "cube.hdr").unlink()
    bench.wait()
    assert not Arrival.objects.exists()


def test_old_files_from_before_the_watch_do_not_fill_the_inbox(bench, sample):
    for name in ("scan.png", "S-1.png"):
        bench.write(name, age_s=30 * 86_400)
    FolderState.objects.all().delete()
    bench.restart()
    bench.wait()
    assert (bench.fate("scan.png")[:9], bench.fate("S-1.png")) == ("dismissed", "S-1")


def test_an_idle_folder_asks_nothing_of_the_database(bench, sample, django_assert_num_queries):
    bench.scan("S-1.png")
    bench.wait(30)
    with django_assert_num_queries(0):
        bench.wait()


@pytest.mark.parametrize("path", ["scans", "/", "{home}/files", "{watched}/inner", "{watched}/../out"])
def test_a_path_that_cannot_be_right_is_refused(bench, administrator, path):
    body = {"name": "Other", "path": path.format(home=settings.HOME, watched=bench.path)}
    assert "path" in administrator.send("/api/watched-folders/", body, expect=400)
