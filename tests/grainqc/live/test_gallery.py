"""The gallery in a browser, used well and used carelessly. The scans are simulated."""

import re
from itertools import count
from math import sqrt

import pytest
from playwright.sync_api import expect

from analysis.simulate.barley import simulate_scan

pytestmark = pytest.mark.slow
SEEDS = count()


@pytest.fixture
def scan_of(tmp_path):
    def simulate(counts):
        side_mm, seed = sqrt(90 * sum(counts.values())) + 15, next(SEEDS)
        path = tmp_path / f"scan-{seed}.png"
        simulate_scan(counts, dpi=200, size_mm=(side_mm, side_mm), touching=0, seed=seed).save(path)
        return path

    return simulate


@pytest.fixture
def classes(lab):
    crop = lab.api("/api/crops/?search=Barley")["results"][0]["id"]
    return {found["name"]: found["id"] for found in lab.api(f"/api/defect-classes/?crop={crop}")["results"]}


def press(page, *keys, status=None):
    for key in keys:
        page.keyboard.press(key)
    if status:
        expect(page.locator("#gallery-status")).to_contain_text(status)


def open_gallery(page, sample, query=""):
    page.goto(f"/samples/{sample}/kernels/?{query}")
    expect(page.locator(".kernel.cursor")).to_be_visible()


def test_slips_lose_no_label(lab, log_in, scan_of, classes):
    sample = lab.api("/api/samples/", {"code": "slips"})["id"]
    capture = lab.finished(lab.upload(scan_of({"good": 420}), sample))
    first, second = log_in(lab, "technician"), log_in(lab, "manager")

    def stored():
        return [one["defect_class"] for one in lab.api(f"/api/samples/{sample}/kernels/")["results"][:4]]

    for page in (first, second):
        open_gallery(page, sample)
    press(first, "3", "3", "3", status="Saved")
    press(second, "End", "a", "1", status="Not saved")
    expect(second.locator(".kernel.labelled")).to_have_count(3)
    assert stored() == [classes["halves"]] * 3 + [None]

    first.context.set_offline(True)
    press(first, "1", status="Not saved")
    expect(first.locator(".kernel.cursor")).to_have_id("kernel-3")
    expect(first.locator(".kernel.labelled")).to_have_count(3)
    first.context.set_offline(False)

    press(first, "Control+a", status=f"Selected: {capture['object_count']}")
    press(first, "Home", "x", status="Saved")
    first.get_by_role("link", name="Done").click()
    first.wait_for_url(f"**/samples/{sample}/")
    first.go_back()
    expect(first.locator(".kernel.struck")).to_have_count(1)
    first.goto(f"/captures/{capture['id']}/")
    first.locator("polygon.struck").click()
    with first.expect_response("**/labels/"):
        first.get_by_role("button", name="Count it again").click()
    assert stored()[0] == classes["halves"]

    tray = lab.api("/api/samples/", {"code": "tray"})["id"]
    path = lab.upload(scan_of({"halves": 6}), tray, tray_class=classes["halves"])
    lab.finished(path)
    open_gallery(first, tray)
    press(first, "Backspace", status="sorted tray")
    press(first, "1", "Home", "Backspace", status="Saved")
    expect(first.locator(".kernel").first).to_have_attribute("data-caption", "✓ halves")
    press(first, "Home")
    first.locator(f"[data-class='{classes['good']}'][data-key]").dblclick()
    expect(first.locator(".kernel[data-caption='✓ good']")).to_have_count(1)
    for scan in (path, f"/api/captures/{capture['id']}/"):
        lab.api(scan, method="DELETE")


def test_a_clean_truck_takes_one_screenful(lab, log_in, scan_of, classes, tmp_path):
    page = log_in(lab, "technician")
    limit = {"kind": "mass", "classes": [classes["halves"]], "accept_max": 3}
    version = {"specification": 1, "limits": [limit], "effective_from": "2000-01-01"}
    lab.api("/api/specification-versions/", version, role="manager")

    def deliver(counts):
        made = lab.api("/api/deliveries/", {"supplier": "North Farm", "tonnes": 25})
        lab.finished(lab.upload(scan_of(counts), made["sample"]))
        return made["sample"]

    # With no model, Enter confirms a screenful, and Undo goes back to it.
    open_gallery(page, early := deliver({"good": 100}), "show=review")
    press(page, "Enter", "Enter")
    expect(page.locator("#review-progress")).to_contain_text("30 of 100 kernels labelled")
    expect(page.locator("#gallery")).to_have_attribute("aria-busy", "false")
    press(page, "z")
    expect(page.locator("#review-progress")).to_contain_text(re.compile(r"\b0 of 100 kernels labelled"))
    assert lab.api(f"/api/samples/{early}/review/")["labelled"] == 0

    lab.activate_model(lambda kind: scan_of({kind: 25}))
    sample = deliver({"good": 200, "halves": 1})
    page.goto(f"/samples/{sample}/")
    expect(page.locator(".evidence")).to_contain_text("Barley defects")
    open_gallery(page, sample)
    page.locator(".kernel[data-caption='Which class?']").first.click()
    pick = page.locator(".kernel.cursor").get_attribute("id")
    press(page, "Enter", status="class for this kernel first")
    expect(page.locator(".kernel.cursor")).to_have_id(pick)

    open_gallery(page, sample, "show=review&next=/samples/")
    looks, picks = page.locator(".kernel").count(), page.locator(".kernel.unanswered").count()
    assert 10 <= picks < looks <= 30
    page.screenshot(path=tmp_path / "screenful.png")
    press(page, "Enter", status="class for this kernel first")
    press(page, "Shift+ArrowRight", "1", status="one by one")
    for _held_down in range(3):
        page.keyboard.down("1")
    page.keyboard.up("1")
    expect(page.locator(".kernel.unanswered")).to_have_count(picks - 1)

    page.set_viewport_size({"width": 375, "height": 700})
    for _pick in range(picks - 1):
        page.get_by_role("button", name="good").click()
    page.screenshot(path=tmp_path / "screenful-phone.png")
    page.get_by_role("button", name="Confirm the rest").click()
    page.wait_for_url(f"{lab.url}/samples/")
    review = lab.api(f"/api/samples/{sample}/review/")
    assert (review["left"], review["labelled"]) == (0, looks)


def test_the_sample_page_fits_a_phone(lab, log_in, scan_of, classes, tmp_path):
    sample = lab.api("/api/deliveries/", {"supplier": "North Farm", "tonnes": 25})["sample"]
    for _scan in range(4):
        lab.finished(lab.upload(scan_of({"good": 10, "halves": 1}), sample))
    kernels = lab.api(f"/api/samples/{sample}/kernels/")["results"]
    marks = [one | {"defect_class": classes["good" if one["row"] else "halves"]} for one in kernels]
    lab.api(f"/api/samples/{sample}/labels/", marks)
    page = log_in(lab, "manager")
    page.goto(f"/samples/{sample}/")
    page.screenshot(path=tmp_path / "sample.png", full_page=True)
    page.set_viewport_size({"width": 375, "height": 700})
    page.screenshot(path=tmp_path / "sample-phone.png", full_page=True)
    for summary in (".verdict h2", ".evidence > p"):
        assert page.locator(summary).bounding_box()["width"] > 150
    zone = page.locator(".verdict td[class*=zone-]").first.bounding_box()
    assert zone["x"] + zone["width"] <= page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_kernel_becomes_an_example_and_is_removed_again(lab, log_in, scan_of):
    sample = lab.api("/api/samples/", {"code": "examples"})["id"]
    lab.finished(lab.upload(scan_of({"good": 12}), sample))
    open_gallery(page := log_in(lab, "technician"), sample)
    press(page, "k")
    expect(page.locator("#toast")).to_contain_text("Give it a class first")

    press(page, "3", "ArrowLeft", "k", "k")
    expect(page.locator("#examples figure")).to_contain_text("halves")
    expect(page.locator(".example:visible")).to_have_count(1)
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Remove this example").click()
    expect(page.locator("#example-kernels")).to_be_hidden()
    expect(page.locator(".kernel.labelled")).to_have_count(1)

    with page.expect_popup() as opened:
        page.get_by_role("link", name="Help").click()
    expect(opened.value.locator(":target")).to_be_in_viewport()
