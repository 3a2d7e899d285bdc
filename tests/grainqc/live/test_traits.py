"""From a scan of milled rice to its traits and its chalk threshold."""

import pytest
from playwright.sync_api import expect

from analysis.simulate.milled_rice import simulate_milled_rice

pytestmark = pytest.mark.slow


def test_in_the_browser(lab, log_in, tmp_path):
    rice = simulate_milled_rice(60, broken_percent=15, chalky_percent=25, touching=0)
    rice.save(scan := tmp_path / "rice.png")
    crop = lab.api("/api/crops/?search=rice")["results"][0]["id"]
    sample = lab.api("/api/samples/", {"code": "R-1", "crop": crop})["id"]
    page = log_in(lab, "manager")
    page.goto(f"/samples/{sample}/")
    page.locator(".zone.wide input").set_input_files(scan)

    weight = page.locator(".tile", has_text="Thousand-kernel weight")
    for typed, shown in ((f"{rice.mass_g:.2f}", "g"), ("", "–")):
        page.get_by_label("Mass of all grain in rice.png").fill(typed)
        page.get_by_role("button", name="Save mass").click()
        expect(weight.locator("strong")).to_contain_text(shown)
        page.screenshot(path=tmp_path / f"sample-{shown}.png", full_page=True)

    page.get_by_role("link", name="Show the chalk").click()
    page.get_by_label("Try a threshold").fill("205")
    page.get_by_label("Try a threshold").press("Enter")
    page.get_by_role("button", name="Keep 205 for this scanner").click()
    expect(page.get_by_text("saved threshold is 205")).to_be_visible()
    page.screenshot(path=tmp_path / "chalk.png")

    page.get_by_role("link", name="Done").click()
    page.locator(".tile", has_text="Broken kernels").get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("Broken kernels")
    expect(page.locator(".kernel")).to_have_count(rice.count - 51)
    page.screenshot(path=tmp_path / "gallery.png")
