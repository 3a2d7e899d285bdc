"""Many files at once, in a browser."""

import pytest
from playwright.sync_api import expect

from analysis.simulate.flour import simulate_flour
from tests.support.uploads import lumo_folder, spectra_table

pytestmark = pytest.mark.slow


def drop(page, zone, *paths):
    """As a file manager does it: only then does the page get folders to walk."""
    box = zone.bounding_box()
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    browser = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        browser.send(
            "Input.dispatchDragEvent", {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": data}
        )


def test_a_study_is_dropped_as_a_folder_and_finds_its_samples(lab, log_in, tmp_path):
    for name in ("p-1_1", "P1-rep2", "P2"):
        lumo_folder(tmp_path / "study", name)
    for number in range(120):  # more than a browser lists at one go
        (tmp_path / "study" / f"{number}.log").touch()
    sample = lab.api("/api/samples/", {"code": "P1"})
    page = log_in(lab, "technician")
    page.goto("/captures/")
    page.get_by_role("link", name="Add many").click()
    page.wait_for_load_state()

    drop(page, page.locator(".zone"), tmp_path / "study")
    outcomes = page.locator(".outcomes")
    expect(outcomes).to_contain_text("2 received")
    expect(outcomes).to_contain_text("there is no sample “P2”")
    expect(outcomes).to_contain_text("skipped: 126")

    page.get_by_label("Missing samples").select_option(label="Create as Rice")
    page.get_by_role("button", name="Send again").click()
    expect(outcomes).to_contain_text("3 received")
    expect(page.get_by_text("already added")).to_be_hidden()
    captures = lab.api(f"/api/captures/?sample={sample['id']}")["results"]
    assert [lab.finished(f"/api/captures/{one['id']}/")["object_count"] for one in captures] == [2, 2]

    # The sample page takes a folder too, whichever kind is chosen.
    page.goto(f"/samples/{sample['id']}/")
    page.get_by_label("Kind of scan").select_option("kernels")
    page.get_by_label("Choose a folder").set_input_files(lumo_folder(tmp_path, "late"))
    expect(page.locator("#results")).to_contain_text("late.hdr")

    # With no kind chosen, the picture gives it.
    page.reload()
    simulate_flour("malting").save(tmp_path / "heap.png")
    page.locator(".zone.wide input").set_input_files(tmp_path / "heap.png")
    expect(page.locator("#results")).to_contain_text("heap.png")
    assert lab.api("/api/captures/?search=heap")["results"][0]["pipeline"] == "flour"


def test_an_upload_is_cancelled_and_carried_on(lab, log_in, tmp_path):
    page = log_in(lab, "technician")
    page.goto("/captures/add/")
    page.get_by_label("Missing samples").select_option(label="Create as Barley")
    page.route("**/batch/", lambda route: None, times=1)  # it never gets an answer
    with page.expect_request("**/batch/"):
        page.locator(".zone input").set_input_files(spectra_table(tmp_path / "bench.csv", ["T1", "T2"]))
    page.locator(".sending").get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("stopped before all")).to_be_visible()
    assert lab.api("/api/captures/?search=bench")["count"] == 0

    page.get_by_role("button", name="Send again").click()
    page.get_by_role("link", name="Check and import bench.csv").click()
    expect(page.locator(".facts")).to_contain_text("2 new, 0 already stored")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_text("Imported on")).to_be_visible()
    assert lab.api("/api/captures/?search=bench")["count"] == 2


def test_references_are_kept_on_an_instruments_page(lab, log_in, tmp_path):
    folder = lumo_folder(tmp_path, "morning") / "capture"
    page = log_in(lab, "technician")
    page.goto("/instruments/")
    page.get_by_role("link", name="Specim FX17").click()
    for role in ("White", "Dark"):
        page.get_by_label(f"{role}: header").set_input_files(sorted(folder.glob(f"{role.upper()}*")))
    page.get_by_role("button", name="Save references").click()
    expect(page.get_by_role("link", name="DARKREF_morning.raw")).to_be_visible()


def test_a_refusal_stays_while_the_next_fraction_is_dropped(lab, log_in, tmp_path):
    page = log_in(lab, "technician")
    page.goto(f"/samples/{lab.api('/api/samples/', {'code': 'hurried'})['id']}/")
    for fraction, name in [("over 2.8", "first.jpg"), ("pan", "second.jpg")]:
        (tmp_path / name).write_text(name)
        page.locator(".zone", has_text=fraction).locator("input").set_input_files(tmp_path / name)
        expect(page.locator(".outcomes")).to_contain_text(name)
        expect(page.get_by_role("button", name="Send again")).to_be_visible()
    expect(page.locator(".outcomes")).to_contain_text("2 refused")


def test_a_sample_of_a_lot_is_removed_from_its_form(lab, log_in):
    lot = lab.api("/api/lots/", {"code": "L-1"})
    sample = lab.api("/api/samples/", {"code": "mistaken", "lot": lot["id"]})
    page = log_in(lab, "technician")
    page.goto(f"/samples/{sample['id']}/edit/")
    with page.expect_response(lambda answer: answer.request.method == "DELETE") as removal:
        page.get_by_role("button", name="Remove").click()
    # Sent along, the form's fields would act as filters, and a typed password would reach the logs.
    assert (removal.value.status, "?" in removal.value.url) == (204, False)
    assert lab.api("/api/samples/?search=mistaken")["count"] == 0
