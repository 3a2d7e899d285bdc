"""From real scans to a contamination table."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.support.live import wait_for


def smallest_fifth(lab, scan):
    """Stands in for a person's eye: for each kernel of an uploaded scan, whether to call it defective."""
    capture = lab.api(f"/api/captures/?search={scan.name}&archived=false")["results"][0]["id"]
    rows = csv.DictReader(lab.fetch(f"/api/captures/{capture}/measurements/").decode().splitlines())
    areas = [float(row.get("area_px2") or row["area_mm2"]) for row in rows]
    return [area < sorted(areas)[len(areas) // 5] for area in areas]


@pytest.mark.slow
def test_in_the_browser(lab, log_in, public_data, tmp_path):
    page = log_in(lab, "technician")
    scans = sorted((public_data / "scans/sorghum").glob("*.jpg"))
    (tmp_path / "notes.jpg").write_text("not a picture")

    def add_sample(scan):
        page.goto("/samples/new/")
        page.get_by_label("Code").fill(scan.stem)
        page.get_by_role("button", name="Save").click()
        for label, grams in [("over 2.8", "60"), ("2.5–2.8", "30,5"), ("2.2–2.5", "8"), ("pan", "1.5")]:
            page.get_by_role("textbox", name=label).fill(grams)
        page.get_by_role("button", name="Save masses").click()
        expect(page.locator(".tile", has_text="Full grain")).to_contain_text("90.5%")
        page.locator(".zone", has_text="over 2.8").locator("input").set_input_files(
            [tmp_path / "notes.jpg", scan]
        )
        expect(page.locator(".outcomes")).to_contain_text("notes.jpg")
        expect(page.locator(".capture")).to_contain_text(re.compile(r"\d+ kernels"))

    for scan in scans[:4]:
        add_sample(scan)
        expect(page.locator("#results")).to_contain_text("sizes are in pixels")
        page.get_by_role("link", name="Open the gallery").click()
        expect(page.locator(".kernel.cursor")).to_be_visible()
        for key in ["Shift+ArrowDown", "2", "z", "Home"]:
            page.keyboard.press(key)
        page.keyboard.type("".join("3" if small else "1" for small in smallest_fifth(lab, scan)))
        expect(page.locator("#review-progress")).to_contain_text(
            re.compile(r"\b(\d+) of \1 kernels labelled")
        )
        expect(page.locator(".kernel[data-caption*=mould]")).to_have_count(0)

    page.goto("/training-runs/new/?pipeline=kernels")
    page.get_by_role("button", name="Train").click()
    page.get_by_role("link", name="Barley defects v1").click()
    expect(page.locator(".confusion")).to_contain_text("halves")
    expect(page.get_by_role("button", name="Activate")).to_have_count(0)

    boss = log_in(lab, "manager")
    boss.goto(page.url)
    boss.get_by_role("button", name="Activate").click()
    expect(boss.locator("h1")).to_contain_text("Active")

    add_sample(scans[4])
    table = page.locator("#contamination")
    expect(page.locator(".evidence")).to_contain_text("Predicted by Barley defects v1")
    table.get_by_text("Details by fraction").click()
    expect(table.get_by_role("row", name="Ergot")).to_contain_text("not assessed")
    expect(table.locator(".js-plotly-plot")).to_be_visible()
    table.get_by_role("row", name="Good").get_by_role("link").first.click()
    expect(page.locator(".kernel").first).to_have_attribute("data-caption", re.compile(r"good\?"))


def test_a_region_and_a_strike_in_the_viewer(lab, log_in, public_data):
    sample = lab.api("/api/samples/", {"code": "viewer"})
    with next((public_data / "scans/mixed").glob("*blue*")).open("rb") as scan:
        fields = {"sample": sample["id"], "pipeline": "kernels", "files": scan}
        path = f"/api/captures/{lab.api('/api/captures/', fields, multipart=True)['id']}/"
    assert lab.finished(path)["object_count"] == 30

    page = log_in(lab, "technician")
    page.goto(path.removeprefix("/api"))
    page.get_by_role("button", name="Select a region").click()
    box = page.locator("#viewer").bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 2, steps=3)
    page.mouse.up()
    wait_for(lambda: lab.api(path)["region"])
    in_region = lab.finished(path)["object_count"]
    assert 5 < in_region < 25

    expect(page.get_by_role("heading", name=f"{in_region} kernels")).to_be_visible()
    page.locator("polygon:not(.excluded)").first.click()
    page.get_by_role("button", name="Do not count").click()
    table = f"/api/samples/{sample['id']}/contamination/"
    wait_for(lambda: lab.api(table)["review"]["objects"] == in_region - 1)


def test_through_the_api(lab, public_data):
    crop = lab.api("/api/crops/", {"name": "Sorghum"}, role="manager")["id"]
    good, defect = (found["id"] for found in lab.api(f"/api/defect-classes/?crop={crop}")["results"][:2])
    samples, scans = [], sorted((public_data / "scans/sorghum").glob("*.jpg"))
    for scan in scans:
        samples.append(lab.api("/api/samples/", {"code": f"api-{scan.stem}", "crop": crop})["id"])
        for earlier in lab.api(f"/api/captures/?search={scan.name}")["results"]:
            lab.api(f"/api/captures/{earlier['id']}/", method="DELETE")
        with scan.open("rb") as file:
            fields = {"sample": samples[-1], "pipeline": "kernels", "files": file, "dpi": 300}
            capture = lab.api("/api/captures/", fields, multipart=True)
        assert lab.finished(f"/api/captures/{capture['id']}/")["object_count"] > 60
    for sample, scan in zip(samples[:4], scans, strict=False):
        small = smallest_fifth(lab, scan)
        kernels = lab.api(f"/api/samples/{sample}/kernels/?page_size=60")["results"]
        marks = [kernel | {"defect_class": defect if small[kernel["row"]] else good} for kernel in kernels]
        assert lab.api(f"/api/samples/{sample}/labels/", marks)["labelled"] == 60

    run = lab.api("/api/training-runs/", {"pipeline": "kernels", "crop": crop, "recipes": ["pca-mlp"]})
    (model,) = lab.finished(f"/api/training-runs/{run['id']}/")["models"]
    assert lab.api(f"/api/models/{model}/activate/", {}, role="manager")["status"] == "active"

    wait_for(lambda: lab.api(f"/api/predictions/?sample={samples[0]}")["count"])
    cells = lab.api(f"/api/samples/{samples[0]}/contamination/")["cells"]
    share = next(cell["share"] for cell in cells if cell["defect_class"] == defect and cell["by"] == "count")
    assert share["source"] == "predicted"
    assert 0 < share["low"] < share["value"] < share["high"] < 100
