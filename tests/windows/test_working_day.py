"""A day's work in the demo. The tests run in this order, and the last one stops the server."""

import io
import shutil
from zipfile import ZipFile

import psutil
from pypdf import PdfReader

from analysis.simulate import barley, rice
from tests.support.live import wait_for


def scan(folder, seed):
    barley.simulate_scan({"good": 12}, size_mm=(50, 50), touching=0, seed=seed).save(folder / f"{seed}.jpg")
    return folder / f"{seed}.jpg"


def new_sample(lab, code, crop):
    crop = lab.api(f"/api/crops/?search={crop}")["results"][0]["id"]
    return lab.api("/api/samples/", {"code": code, "crop": crop})["id"]


def test_the_demo_is_set_up_and_serves_its_pages_and_certificates(demo):
    assert f"Its data is in {demo.home}." in demo.printed
    assert b"Log in" in demo.fetch("/login/")
    assert demo.fetch("/static/grainqc/css/base.css")
    certificate = demo.api("/api/certificates/")["results"][0]
    pdf = PdfReader(io.BytesIO(demo.fetch(f"/api/certificates/{certificate['id']}/pdf/")))
    assert certificate["number"] in pdf.pages[0].extract_text()


def test_an_uploaded_scan_is_measured(demo, tmp_path):
    capture = demo.upload(scan(tmp_path, 1), new_sample(demo, "Żółć 大麦", "Barley"))
    assert demo.finished(capture)["object_count"] == 12


def test_a_zipped_cube_is_measured_and_leaves_no_scratch_folder(demo, tmp_path):
    (tmp_path / "cube").mkdir()
    rice.write_example(tmp_path / "cube")
    shutil.make_archive(tmp_path / "cube", "zip", tmp_path / "cube")
    capture = demo.upload(tmp_path / "cube.zip", new_sample(demo, "cube", "Rice"), "spectra")
    assert demo.finished(capture)["status"] == "done"
    wait_for(lambda: not any(path.is_dir() for path in (demo.home / "tmp").iterdir()), 20)


def test_a_scan_in_a_watched_folder_finds_its_sample(demo, tmp_path):
    sample = new_sample(demo, "W-2", "Barley")
    instrument = demo.api("/api/instruments/?pipeline=kernels")["results"][0]["id"]
    folder = {"name": "Scanner", "path": str(tmp_path), "instrument": instrument}
    demo.api("/api/watched-folders/", folder, role="administrator")
    scan(tmp_path, 2).rename(tmp_path / "W-2.jpg")
    (capture,) = wait_for(lambda: demo.api(f"/api/captures/?sample={sample}")["results"], every_s=1)
    assert demo.finished(f"/api/captures/{capture['id']}/")["object_count"] == 12


def test_a_model_is_trained_at_a_lower_priority(demo):
    run = demo.finished(demo.start_training())
    assert (run["status"], len(run["models"])) == ("done", 1)
    (training,), (analysis,) = demo.workers("training"), demo.workers("analysis")
    assert training.nice() == psutil.BELOW_NORMAL_PRIORITY_CLASS != analysis.nice()


def test_a_backup_of_the_running_lab_is_replaced_and_restored(demo, lab):
    for _ in range(2):
        demo.succeed("backup", lab.folder / "kopia ż.backup")
    with ZipFile(lab.folder / "kopia ż.backup") as backup:
        assert not any("\\" in member.orig_filename for member in backup.infolist())
    lab.succeed("restore", "kopia ż.backup")
    for table in ("samples_sample", "captures_capture", "certificates_certificate"):
        assert lab.rows(f"SELECT * FROM {table}") == demo.rows(f"SELECT * FROM {table}") != []


def test_a_worker_that_dies_is_replaced(demo, tmp_path):
    demo.workers("analysis")[0].kill()
    capture = demo.upload(scan(tmp_path, 3), new_sample(demo, "after", "Barley"))
    assert demo.finished(capture)["object_count"] == 12


def test_ctrl_c_stops_everything_cleanly(demo):
    with demo.leaving_no_process():
        demo.press_ctrl_c()
    assert demo.process.wait() == 0
    assert "Traceback" not in demo.printed
    assert demo.rows("PRAGMA integrity_check") == [("ok",)]
    assert demo.rows("SELECT error FROM jobs_job WHERE status = 'failed'") == []
