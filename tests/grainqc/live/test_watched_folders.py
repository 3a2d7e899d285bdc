"""A real scheduler watches a real folder, real workers measure, and a browser shows it."""

import os

import pytest
from playwright.sync_api import expect

from analysis.pipeline import pipelines
from tests.support.live import wait_for

ADD_ADMINISTRATOR = """
from grainqc.accounts.models import User
User.objects.filter(username="manager").update(role="administrator")
"""


@pytest.mark.slow
def test_scans_and_results_arrive_by_themselves(lab, log_in, tmp_path):
    (folder := tmp_path / "flatbed").mkdir()
    pipelines()["kernels"].write_example(tmp_path)
    picture = next(tmp_path.glob("*.*"))
    lab.succeed("shell", "--no-imports", "-c", ADD_ADMINISTRATOR)
    scanner = lab.api("/api/instruments/?pipeline=kernels")["results"][0]
    first, second = (lab.api("/api/samples/", {"code": code})["id"] for code in ("S-1", "S-2"))

    def scan(name):
        (folder / f"{name}{picture.suffix}").write_bytes(picture.read_bytes() + os.urandom(4))

    page = log_in(lab, "manager")
    page.goto("/setup/")
    page.get_by_role("link", name="Watched folders").click()
    page.get_by_role("link", name="Add").click()
    page.get_by_label("Name").fill("Flatbed")
    page.get_by_label("Folder").fill(str(folder))
    page.get_by_label("Instrument").select_option(label=scanner["name"])
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#condition")).to_have_text("Watching")

    page.goto(f"/samples/{first}/")
    page.get_by_label("pan (g)").fill("1.5")
    page.get_by_role("button", name="Scan this sample").dblclick()
    expect(page.get_by_text("New scans go to S-1")).to_be_visible()
    scan("scan0001_pan")
    expect(page.locator("#results img").first).to_be_visible()
    expect(page.get_by_label("pan (g)")).to_have_value("1.5")

    page.goto(f"/samples/{second}/")
    wait_for(lambda: not lab.api("/api/benches/")["count"])
    scan("scan0002")
    (folder / "results.csv").write_text("Sample,Protein\nS-1,10.5\n")
    page.get_by_role("link", name="2 files wait in the inbox").click()
    page.get_by_label("Sample or lot").fill("s-2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="scan0002")).to_contain_text("S-2")
    page.get_by_role("link", name="Check and import").click()
    page.get_by_role("button", name="Import").click()
    wait_for(lambda: not lab.api("/api/arrivals/?status=waiting")["count"])

    page.goto(f"/samples/{second}/")
    with (folder / "results.csv").open("a") as results:
        results.write("S-2,11.3\n")
    expect(page.locator("#results")).to_contain_text("11.3")

    page.goto("/inbox/")
    page.get_by_role("row", name="scan0001").get_by_role("button", name="Back to inbox").click()
    page.get_by_role("button", name="Place on S-1").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    folder.rename(tmp_path / "away")
    wait_for(lambda: any("Flatbed" in problem for problem in lab.api("/api/status/")["problems"]))
    (tmp_path / "away").rename(folder)
    scan("S-1")
    wait_for(lambda: lab.api(f"/api/captures/?sample={first}&archived=false")["count"] == 2)
