"""From flour scans to a trained model and a verdict."""

import pytest
from playwright.sync_api import expect

from analysis.simulate.flour import simulate_flour
from tests.support.live import wait_for

pytestmark = pytest.mark.slow

PER_TYPE = 5


def test_in_the_browser(lab, log_in, tmp_path):
    def scan(name, kind, cultivar, **how):
        simulate_flour(kind, cultivar=cultivar, size_mm=(36, 30), **how).save(
            path := tmp_path / f"{name}.png"
        )
        return path

    barley, scans = lab.api("/api/crops/?search=barley")["results"][0]["id"], []
    for kind in ("malting", "naked"):
        for number in range(PER_TYPE):
            line = {"crop": barley, "name": (code := f"{kind}{number}"), "type": kind}
            lab.api(
                "/api/samples/",
                {"code": code, "cultivar": lab.api("/api/cultivars/", line, role="manager")["id"]},
            )
            scans.append(scan(code, kind, number))

    page = log_in(lab, "manager")
    page.goto("/captures/add/")
    page.get_by_label("Kind", exact=True).select_option("flour")
    page.locator(".zone input").set_input_files(scans)
    wait_for(lambda: lab.api("/api/captures/?job__status=done")["count"] == len(scans))

    page.goto("/training-runs/new/")
    page.get_by_role("button", name="Compare all").click()
    expect(page.locator(".compared").first.locator("tbody tr")).to_have_count(13)
    page.get_by_text("Details: samples that were predicted wrongly").click()
    expect(page.get_by_role("figure", name="wrong votes").locator(".hm")).to_be_attached()
    for details in ("Details: the measurements", "Details: all 13 recipes. Validation"):
        page.get_by_text(details).click()
    expect(page.get_by_role("heading", name="sppe-rf permutation importance")).to_be_visible()
    page.get_by_role("link", name="auto", exact=True).first.click()
    page.get_by_role("button", name="Activate").click()
    expect(page.locator("h1")).to_contain_text("Active")

    page.goto("/samples/new/")
    page.get_by_label("Code").fill("unknown")
    page.get_by_role("button", name="Save").click()
    portions = [scan(f"portion-{seed}", "naked", 1, seed=seed) for seed in (1, 2)]
    page.locator(".zone.wide input").set_input_files(portions)
    expect(page.locator(".vote")).to_have_count(40)
    expect(page.locator(".vote:visible")).to_have_count(0)
    page.get_by_label("Details: how the model decided").check()
    expect(page.locator(".vote:visible")).to_have_count(40)
    expect(page.locator(".predicted strong")).to_contain_text("naked")
    expect(page.locator(".tile", has_text="Husk specks")).to_contain_text("per cm²")
