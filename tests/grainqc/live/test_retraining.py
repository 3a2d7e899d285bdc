"""A real beat and real workers retrain a model, watch it, and leave the decisions to a manager."""

import csv

import pytest
from playwright.sync_api import expect

from analysis.simulate.wheat import WAVELENGTHS_NM, simulate_wheat
from tests.support.live import wait_for

pytestmark = pytest.mark.slow


def scan(lab, folder, wheat, name):
    samples = [lab.api("/api/samples/", {"code": f"{name}{row}"}) for row in range(len(wheat.protein))]
    with (path := folder / f"{name}.csv").open("w", newline="") as table:
        rows = ([sample["code"], *row] for sample, row in zip(samples, wheat.absorbance, strict=True))
        csv.writer(table).writerows([["sample", *WAVELENGTHS_NM], *rows])
    with path.open("rb") as file:
        lab.api("/api/captures/batch/", {"pipeline": "spectra", "files": [file]}, multipart=True)
    wait_for(lambda: not any(lab.api(f"/api/jobs/?status={one}")["count"] for one in ("queued", "running")))
    for sample, protein in zip(samples, wheat.protein, strict=True):
        lab.api(f"/api/samples/{sample['id']}/values/", [{"analyte": "protein", "value": protein}])


def test_a_schedule_yields_a_challenger_and_a_drift_an_alarm(lab, log_in, tmp_path):
    scan(lab, tmp_path, simulate_wheat(24), "old")
    run = lab.api(
        "/api/training-runs/", {"pipeline": "spectra", "analytes": ["protein"], "recipes": ["plsr"]}
    )
    (model,) = lab.finished(f"/api/training-runs/{run['id']}/")["models"]
    page = log_in(lab, "manager")
    page.goto(f"/models/{model}/")
    page.get_by_role("button", name="Activate").click()
    page.get_by_role("link", name="Schedule retraining").click()
    page.get_by_label("When").select_option("values")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("training starts at 30")).to_be_visible()

    # Only scans since the estimated start of the drift count towards the 30, so there are a few to spare.
    scan(lab, tmp_path, simulate_wheat(34, seed=24, lamp_wear=1), "new")
    wait_for(lambda: lab.api("/api/models/?status=candidate")["count"] and lab.api("/api/alarms/")["count"])
    wait_for(lambda: lab.api(f"/api/models/{model}/")["status"] == "suspended")

    page.goto("/")
    page.get_by_role("link", name="is suspended").click()
    page.get_by_label("What you found").fill("The lamp has worn.")
    page.get_by_role("button", name="Close the alarm").click()
    expect(page.get_by_role("heading", name="Closed alarm")).to_be_visible()
    page.goto("/")
    page.get_by_role("link", name="is waiting for a decision").click()
    page.get_by_role("button", name="Activate").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Active")
