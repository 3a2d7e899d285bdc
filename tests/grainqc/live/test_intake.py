"""A truck on the intake screen, as a technician takes it."""

import re

import pypdfium2
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

MAX_CLICKS, MAX_KERNELS_LOOKED_AT = 6, 30
# In the screen's order: odour, pests, moisture, protein, capacity, test weight, portion and the four sieves.
SOUND_BARLEY = ("n", "n", "13.4", "10,6", "99", "68", "100", "60", "33", "6", "1")
COUNT_CLICKS = "addEventListener('pointerdown', () => countClick(), true)"


def type_and_enter(page, *texts):
    for text in texts:
        page.keyboard.type(text)
        page.keyboard.press("Enter")


def review_kernels(page):
    """Confirm each screenful, and return how many kernels were shown.

    In this clean scan, a doubtful object is straw and an audit pick is good.
    """
    shown, tiles = 0, page.get_by_role("listbox", name="Kernels").get_by_role("option")
    while "/kernels/" in page.url:
        expect(tiles.first).to_be_visible()
        shown += tiles.count()
        tiles.first.evaluate("tile => (tile.dataset.seen = true)")
        for question in [tile.get_attribute("title") for tile in page.locator(".unanswered").all()]:
            page.keyboard.press("0" if question == "What is this?" else "1")
        page.wait_for_timeout(500)  # the gallery ignores a quicker Enter
        page.keyboard.press("Enter")
        page.wait_for_function("() => !document.querySelector('#gallery [data-seen]')")
    return shown


def test_a_clean_truck_from_arrival_to_certificate(demo, log_in):
    page, clicks, paths = log_in(demo, "technician", (demo.home / "demo-password").read_text()), [], set()
    page.expose_function("countClick", lambda: clicks.append(1))
    page.add_init_script(COUNT_CLICKS)
    page.reload()
    page.on("framenavigated", lambda frame: paths.add(frame.url.split("?")[0].split("/")[-2]))

    page.get_by_role("link", name="New delivery").click()
    expect(page.get_by_label("Supplier", exact=False).first).to_be_focused()
    page.keyboard.type("North Farm")
    page.keyboard.press("Tab")
    type_and_enter(page, "WX 123")
    expect(page.get_by_label("Off odour")).to_be_focused()
    expect(page.locator(".verdict")).to_contain_text("Malting barley (example) v1")
    type_and_enter(page, *SOUND_BARLEY)
    with page.expect_file_chooser() as chooser:
        page.locator(".zone.wide").click()
    chooser.value.set_files(demo.home / "examples/barley-clean.jpg")
    expect(page.locator(".verdict")).to_contain_text("predicted")
    page.get_by_role("link", name="Review kernels").click()
    page.wait_for_url(re.compile("/kernels/"))
    looked_at = review_kernels(page)
    page.get_by_role("button", name="Release").click()

    url = page.get_by_role("link", name="PDF").get_attribute("href")
    with pypdfium2.PdfDocument(page.request.get(url).body()) as certificate:
        text = certificate[0].get_textpage().get_text_range()
    assert all(words in text for words in ("Accepted", "WX 123", "Malting barley (example)", "Ergot"))
    expect(page.locator("#slip")).to_contain_text("Accepted")
    page.get_by_label("Net (t)").fill("25.4")
    lot_id = page.url.split("/")[-3]
    page.get_by_role("button", name="Save and next truck").click()
    expect(page.get_by_role("heading", name="New delivery")).to_be_visible()
    lot = page.request.get(f"/api/lots/{lot_id}/").json()
    assert (lot["vehicle"], float(lot["tonnes"])) == ("WX 123", 25.4)
    print(f"{len(clicks)} clicks, {looked_at} kernels")
    assert 0 < len(clicks) <= MAX_CLICKS
    assert 0 < looked_at <= MAX_KERNELS_LOOKED_AT
    assert paths == {"new", "intake", "kernels"}  # the first two are the screen before and after registering


def test_by_keyboard_with_slips_and_no_scanner(demo, log_in):
    page = log_in(demo, "technician", (demo.home / "demo-password").read_text())
    verdict, moisture = page.locator(".verdict"), page.get_by_label("Moisture")
    demo.use_demo_users()
    page.goto("/deliveries/new/")
    type_and_enter(page, "Hill Estate")
    expect(page.get_by_label("Off odour")).to_be_focused()
    values_url = f"/api/samples/{page.locator('#values').get_attribute('data-sample')}/values/"

    demo.api(values_url, [{"analyte": "protein", "value": 10.9}])  # as an analyser's file would
    type_and_enter(page, "n", "n", "134")
    expect(page.locator("#values-error")).to_contain_text("Not saved. Moisture")
    expect(page.get_by_label("Protein")).to_have_value("10.9")
    page.keyboard.press("Alt+n")  # must not leave the refused value behind
    expect(page.locator("#toast")).to_contain_text("Not saved")
    moisture.fill("")
    type_and_enter(page, *SOUND_BARLEY[2:])
    expect(page.locator("#values-error")).to_be_hidden()

    page.get_by_text("Defects sorted by hand").press("Enter")
    page.get_by_label("Amount examined").fill("100")
    page.get_by_label("halves").fill("1.2")
    page.keyboard.press("Alt+z")
    expect(page.get_by_role("button", name="Release")).to_be_visible()
    expect(verdict).to_contain_text("1.2 %")

    moisture.fill("16")  # typed, but not entered: the verdict on the screen is not the one to sign
    page.keyboard.press("Alt+s")
    expect(verdict).to_contain_text("Deduction: 1.2%")
    expect(page.locator("#toast")).not_to_contain_text("Not saved")  # it says why nothing was signed
    expect(page.get_by_text("A manager must sign").first).to_be_visible()
    moisture.fill("14")
    page.keyboard.press("Enter")
    expect(release := page.get_by_role("button", name="Release")).to_be_visible()
    held = []
    page.route("**/sign/", lambda route: held.append(route))
    with page.expect_request("**/sign/"):
        page.keyboard.press("Alt+s")
    page.evaluate("document.body.dispatchEvent(new Event('refresh'))")
    expect(release).to_be_enabled()  # the button was replaced before its answer came
    held[0].continue_()
    expect(page.locator("#slip")).to_contain_text("14.0 %")
    page.emulate_media(media="print")
    expect(page.locator("#slip")).to_be_visible()
    expect(verdict).to_be_hidden()
