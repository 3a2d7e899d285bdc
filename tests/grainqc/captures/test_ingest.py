"""An instrument's folder, looked at as time passes."""

import shutil
import sys

import pytest
from PIL import Image

from analysis.extraction import File
from analysis.simulate.flour import simulate_flour
from grainqc.arrivals.services.polling import FolderPoller
from grainqc.captures.models import Capture
from grainqc.captures.services.instruments import store_references
from grainqc.captures.services.upload_planning import Upload
from grainqc.cli import main
from grainqc.samples.models import SheetImport
from tests.support.uploads import files_in, lumo_folder, spectra_table


class Watcher:
    def __init__(self, folder):
        self.poller, self.now_s = FolderPoller(folder, Upload("", []), watching=True), 0

    def after(self, seconds):
        """What is told in so many seconds."""
        told = []
        for self.now_s in range(self.now_s + 1, self.now_s + seconds + 1):  # noqa: B020
            told += [o.error or (o.created and o.capture.name) for o in self.poller.poll(self.now_s)]
        return list(filter(None, told))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.fixture
def ingest(db, folder, monkeypatch, capsys):
    monkeypatch.setattr("grainqc.arrivals.services.polling.MIN_UNCHANGED_S", 0)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["grainqc", "ingest", str(folder), *words])
        try:
            status = main()
        except SystemExit as exit_:
            status = exit_.code
        return status or 0, *capsys.readouterr()

    return run


def test_every_kind_is_taken_once_and_the_folder_is_left_alone(ingest, folder, scans, work):
    lumo_folder(folder, "A")
    scans.file().rename(folder / "B-rep2.png")
    spectra_table(folder / "bench.csv", ["C"], moisture=[12.5])
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files_in(folder)}

    status, printed, _ = ingest("--create", "rice")
    work()
    assert status == 0
    assert "3 taken" in printed
    assert SheetImport.objects.get().get_absolute_url() in printed
    measured = sorted(Capture.objects.measured().values_list("sample__code", "pipeline"))
    assert measured == [("A", "spectra"), ("B", "kernels"), ("C", "spectra")]
    assert "0 taken" in ingest()[1]
    assert {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files_in(folder)} == before


def test_bad_input_ends_non_zero_after_the_rest_is_taken(ingest, folder, sample):
    simulate_flour("naked", background=None, size_mm=(18, 18)).save(folder / "S-1.png")
    (folder / "S-1_2.png").write_text("notes")
    status, _, told = ingest("--pipeline", "flour")
    assert (status, told) == (
        1,
        "grainqc: out/S-1_2.png: not an image in JPEG, PNG, TIFF, BMP, WebP or HEIC format.\n",
    )
    assert sample.captures.get().pipeline == "flour"
    assert "no crop “teff”" in ingest("--create", "teff")[0]


def test_a_scan_that_cannot_be_measured_ends_non_zero_with_its_cause(ingest, folder, scans, sample):
    scans.file().rename(folder / "S-1_1.png")
    Image.new("RGB", (300, 300)).save(folder / "S-1_2.png")
    status, printed, told = ingest()
    good, blank = sample.captures.all()
    assert (status, good.status, blank.status) == (1, "done", "failed")
    assert "2 taken (1 could not be measured)" in printed
    assert "S-1_2.png" in told
    assert blank.job.error in told


def test_a_file_is_left_until_it_is_complete(folder, scans, sample):
    content, watcher = scans.file().read_bytes(), Watcher(folder)
    for size in range(1000, 6000, 1000):
        (folder / "S-1.png").write_bytes(content[:size])
        assert watcher.after(1) == []
    (stalled,) = watcher.after(20)
    assert "incomplete" in stalled
    assert not Capture.objects.exists()
    (folder / "S-1.png").write_bytes(content)
    assert watcher.after(5) == ["S-1.png"]


def test_a_cube_waits_for_its_own_references_before_it_takes_the_instruments(folder, fx17, sample, tmp_path):
    monday = lumo_folder(tmp_path, "monday") / "capture"
    roles = {"WHITE": "white", "DARK": "dark"}
    kept = [File(path.name, path, role) for start, role in roles.items() for path in monday.glob(f"{start}*")]
    store_references(fx17, kept, None)
    watcher, whole = Watcher(folder), lumo_folder(tmp_path, "S-1_1")
    shutil.copytree(whole, folder / whole.name, ignore=shutil.ignore_patterns("*REF_*"))
    lumo_folder(folder, "S-1_2", references=False)
    assert watcher.after(20) == []

    shutil.copytree(whole, folder / whole.name, dirs_exist_ok=True)
    assert watcher.after(20) == ["S-1_1.hdr", "S-1_2.hdr"]
    whites = [capture.files.filter(role="white").first().name for capture in Capture.objects.all()]
    assert "WHITEREF_S-1_1" in whites[0]
    assert "WHITEREF_monday" in whites[1]


def test_a_cubes_own_references_replace_the_instruments_when_they_come_late(folder, fx17, sample, tmp_path):
    monday = lumo_folder(tmp_path, "monday") / "capture"
    kept = [File(p.name, p, role) for role in ("white", "dark") for p in monday.glob(f"{role.upper()}*")]
    store_references(fx17, kept, None)
    watcher, whole = Watcher(folder), lumo_folder(tmp_path, "S-1")
    shutil.copytree(whole, folder / whole.name, ignore=shutil.ignore_patterns("*REF_*"))
    assert watcher.after(40) == ["S-1.hdr"]
    shutil.copytree(whole, folder / whole.name, dirs_exist_ok=True)
    assert watcher.after(5) == ["S-1.hdr"]
    assert "WHITEREF_S-1" in sample.captures.get(archived=False).files.filter(role="white").first().name


def test_a_refusal_is_told_once_and_taken_when_its_sample_appears(folder, scans, new_sample):
    scans.file().rename(folder / "A.png")
    spectra_table(folder / "t.csv", ["B"])
    watcher = Watcher(folder)
    assert len(watcher.after(10)) == 2
    new_sample("A")
    assert watcher.after(10) == ["A.png"]
    new_sample("B")
    assert watcher.after(10) == ["t.csv row 2"]


def test_nothing_is_read_again_even_after_a_restart(folder, sample, monkeypatch):
    lumo_folder(folder, "S-1")
    assert Watcher(folder).after(5) == ["S-1.hdr"]
    monkeypatch.setattr(
        "grainqc.captures.services.uploads.sha256_of", lambda path: pytest.fail(f"{path} was read")
    )
    assert Watcher(folder).after(5) == []


def test_what_a_person_has_removed_does_not_come_back(folder, technician, sample):
    watcher = Watcher(folder)
    spectra_table(folder / "t.csv", ["S-1"], moisture=[12])
    watcher.after(5)
    technician.send(f"/api/captures/{sample.captures.get().pk}/", method="delete")
    spectra_table(folder / "t.csv", ["S-1", "S-1"], moisture=[12, 12])
    assert watcher.after(5) == ["t.csv row 3"]
    assert SheetImport.objects.count() == 1
