"""The manual's rice and flour walk-throughs, on the demo. `test_intake.py` follows the malt house's."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture
def page(demo, log_in):
    return log_in(demo, "manager", (demo.home / "demo-password").read_text())


def follow(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).first.click()
        page.wait_for_load_state()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    page.wait_for_load_state()


def add_sample(page, code, crop):
    follow(page, "Today", "New sample")
    page.get_by_label("Code").fill(code)
    page.get_by_label("Crop").select_option(label=crop)
    press(page, "Save")


def add_scan(page, path):
    with page.expect_file_chooser() as chooser:
        page.locator(".zone", has_text="Drop or choose files").click()
    chooser.value.set_files(path)


def figure(page, name):
    """Wait for a number to follow `name` on the page, and return it."""
    pattern = re.compile(r"\s*".join([*map(re.escape, name.split()), r"(\d+\.\d+)"]))
    expect(page.locator("main")).to_contain_text(pattern)
    return float(pattern.search(page.locator("main").text_content())[1])


def test_from_a_milling_sheet_to_a_predicted_head_rice_rate(demo, page):
    main = page.locator("main")
    follow(page, "Samples", "Lab sheets", "Import a sheet")
    page.locator("input[name=file]").set_input_files(demo.home / "examples/rice-milling-sheet.csv")
    press(page, "Preview")
    expect(main).to_contain_text("12 new")
    press(page, "Import")
    expect(main).to_contain_text("What was imported")

    follow(page, "Models", "Train a model", "Cube or spectrum")
    page.get_by_label("Crop").select_option(label="Rice")
    expect(page.locator("#id_instrument :checked")).to_have_text("Specim FX17")
    ticked = page.locator("input[name=analytes]:checked").all()
    assert {box.get_attribute("value") for box in ticked} == {"BRR", "MRR", "HRR"}
    press(page, "Train")
    expect(main).to_contain_text("Typical error")
    press(page, "Activate")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Active")
    calibration = re.search(r"v\d+ on Specim FX17", main.inner_text())[0]

    page.get_by_placeholder("Search").first.fill("RICE-046")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("/samples/"))
    add_scan(page, demo.home / "examples/RICE-046.zip")
    assert figure(page, "Head rice rate, predicted") == pytest.approx(60, abs=2)
    assert figure(page, "Head rice rate") == 60
    expect(main).to_contain_text(calibration)


def test_the_brokens_and_chalk_of_milled_rice(demo, page):
    add_sample(page, "MILLED-1", "Rice")
    add_scan(page, demo.home / "examples/rice-milled.jpg")
    assert figure(page, "Broken kernels") == pytest.approx(12, abs=1)
    assert figure(page, "Chalky kernels") == pytest.approx(15, abs=3)


def test_from_a_flour_scan_to_its_type_and_traits(demo, page):
    page.get_by_role("link", name="Flour type").click()
    malting_specks = figure(page, "Husk specks")
    press(page, "Use as the reference sample")
    expect(page.locator("main")).to_contain_text("Reference sample: F-101")
    add_sample(page, "FLOUR-1", "Barley")
    add_scan(page, demo.home / "examples/flour-naked.jpg")
    expect(page.locator("main")).to_contain_text(re.compile(r"Type,\s*predicted\s*naked"))
    assert figure(page, "Husk specks") < malting_specks
    assert figure(page, "Colour difference (ΔE)") > 1
    page.get_by_label("Details: how the model decided").check()
    expect(page.get_by_text("N", exact=True).last).to_be_visible()
