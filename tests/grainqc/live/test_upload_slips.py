"""Slips in uploading, and a damaged file, in a browser."""

import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from analysis.simulate.barley import simulate_scan

pytestmark = pytest.mark.slow


def save_scan(path, seed):
    simulate_scan({"good": 8}, dpi=200, size_mm=(45, 45), touching=0, seed=seed).save(path)
    return path


def test_add_many_names_a_failure_and_a_twin_and_is_undone(lab, log_in, tmp_path):
    scan, blank = save_scan(tmp_path / "U1-rep1.png", 901), tmp_path / "U2.png"
    Image.fromarray(np.full((300, 300, 3), 30, np.uint8)).save(blank, dpi=(200, 200))
    page = log_in(lab, "technician")
    page.goto("/captures/add/")
    page.get_by_label("Kind", exact=True).select_option("kernels")
    page.get_by_label("Missing samples").select_option(label="Create as Rice")
    page.locator(".zone input").set_input_files([scan, shutil.copy(scan, tmp_path / "U1-rep2.png"), blank])
    expect(page.locator(".outcomes")).to_contain_text("U1-rep2.png is the same file as U1-rep1.png")
    expect(page.locator("#measuring")).to_contain_text("1 of 2 measured. 1 failed.")
    page.get_by_role("button", name="Undo").first.click()
    expect(page.locator("#measuring")).not_to_contain_text("1 failed.")
    assert lab.api("/api/samples/?code=U1")["count"] == 0


def test_a_tray_applies_to_one_drop_and_a_lost_scan_is_repaired_on_status(lab, log_in, tmp_path):
    sample = lab.api("/api/samples/", {"code": "tray first"})
    page = log_in(lab, "technician")
    page.goto(f"/samples/{sample['id']}/")
    page.get_by_text("Resolution, sorted tray, rescan").click()
    page.get_by_label("Sorted tray of").select_option(label="halves")
    for seed in (902, 903):
        page.locator(".zone.wide input").set_input_files(scan := save_scan(tmp_path / f"{seed}.png", seed))
        expect(page.locator("#results")).to_contain_text(scan.name)
    tray, portion = lab.api(f"/api/captures/?sample={sample['id']}")["results"]
    assert (bool(tray["tray_class"]), portion["tray_class"]) == (True, None)

    (file,) = lab.finished(f"/api/captures/{portion['id']}/")["files"]
    (lab.home / "files" / file["sha256"][:2] / file["sha256"]).unlink()
    page.goto(f"/api/captures/{portion['id']}/files/{file['id']}/")
    expect(page.get_by_role("alert").first).to_contain_text("903.png of sample tray first is damaged")
    page.goto("/jobs/status/")
    page.get_by_label("Choose undamaged copies").set_input_files(scan)
    expect(page.get_by_role("heading", name="Damaged files")).to_be_hidden()
