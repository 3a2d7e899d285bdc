"""From cubes and a milling sheet to a ranking and a prediction."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from analysis.simulate.rice import TRUE_BANDS_NM, simulate_paddy, write_cube
from tests.support.live import wait_for

pytestmark = pytest.mark.slow

MILLED = 30


def test_in_the_browser(lab, log_in, tmp_path):
    paddy = simulate_paddy(46, seed=1)
    paddy.rates[8, 2] /= 10
    lines = ["Sample;Cultivar;BRR (%);MRR (%);HRR (%)"]
    for row in range(MILLED):
        write_cube(tmp_path / "study", paddy.names[row], paddy.reflectance[row], seed=row, lines=28, seeds=4)
        cells = [paddy.names[row], paddy.cultivars[row], *(f"{rate:.1f}" for rate in paddy.rates[row])]
        lines.append(";".join(cells).replace(".", ","))
    (tmp_path / "milling.csv").write_text("\n".join(lines))

    page = log_in(lab, "manager")
    page.goto("/imports/new/")
    page.locator("input[name=file]").set_input_files(tmp_path / "milling.csv")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator(".notice.success").first).to_contain_text("Imported")

    page.goto("/captures/add/")
    page.locator(".zone input").set_input_files(
        shutil.make_archive(tmp_path / "study", "zip", tmp_path / "study")
    )
    wait_for(lambda: lab.api("/api/captures/?job__status=done")["count"] == MILLED)

    page.goto("/training-runs/new/")
    page.get_by_text("Recipes, validation and options").click()
    for recipe in ("plsr:", "plsr-multi:"):
        page.get_by_label(recipe).check()
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.get_by_text("Details: single-task and multi-task wavelengths")).to_be_visible()
    page.get_by_text("Details: all 3 recipes").click()
    page.locator("details").get_by_role("link", name="auto", exact=True).first.click()
    best_nm = float(page.locator("#wavelengths tbody th").first.inner_text())
    assert best_nm == pytest.approx(TRUE_BANDS_NM["BRR"][0], abs=15)
    expect(page.locator("#wavelengths .js-plotly-plot")).to_have_count(2)

    # The mistyped head rice rate fails that target, and its point leads to the sample to blame.
    expect(page.locator("main .notice.error")).to_contain_text("HRR: Unusable")
    expect(page.locator("#suspects")).to_contain_text("RICE-009")
    page.get_by_label("Reason to exclude").first.fill("The mill jammed")
    page.keyboard.press("Enter")
    expect(page.locator("#outliers")).to_contain_text("Excluded The mill jammed")
    page.get_by_role("button", name="Include again").click()
    expect(page.locator("#outliers")).not_to_contain_text("The mill jammed")
    page.get_by_role("button", name="Activate").click()
    expect(page.locator("h1")).to_contain_text("Active")
    page.get_by_role("link", name="HRR", exact=True).click()
    page.get_by_role("figure", name="Cross-validated errors").locator(".scatterlayer .point").nth(8).click(
        force=True
    )
    expect(page.locator("h1")).to_have_text("RICE-009")

    page.goto("/samples/new/")
    page.get_by_label("Code").fill("new paddy")
    page.get_by_label("Crop").select_option(label="Rice")
    page.get_by_role("button", name="Save").click()
    cube = write_cube(tmp_path, "new", paddy.reflectance[43]).folder
    page.locator(".zone input").set_input_files(sorted(cube.glob("capture/*")))
    brown = page.locator(".predicted", has_text="Brown rice rate")
    expect(brown).to_contain_text("(95%)")
    assert float(re.search(r"([\d.]+)%", brown.inner_text())[1]) == pytest.approx(paddy.rates[43, 0], abs=1)
    expect(page.locator(".predicted", has_text="Head rice rate")).to_contain_text("Unusable model")
    page.locator(".explanation summary").first.click()
    expect(page.locator(".explanation[open] .js-plotly-plot")).to_be_visible()

    page.get_by_role("link", name="By variety").click()
    expect(page.locator(".legend")).to_contain_text("River Pearl, n = 15")
