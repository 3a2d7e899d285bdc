"""Double clicks, reloads and ended logins in a real browser."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_delivery_sent_twice_is_one_lot(lab, log_in):
    page = log_in(lab, "technician")
    page.goto("/deliveries/new/")
    page.get_by_label("Supplier").first.fill("North Farm")
    page.get_by_role("button", name="Register").dblclick()
    expect(page.get_by_role("button", name="Save and next truck")).to_be_visible()

    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    token = page.locator("body").get_attribute("data-csrf")
    form = {"csrfmiddlewaretoken": token, "supplier": "North Farm", "crop": 1}
    with ThreadPoolExecutor() as threads:
        sent = [
            threads.submit(requests.post, f"{lab.url}/deliveries/new/", form, cookies=cookies)
            for _ in range(4)
        ]
    assert len({answer.result().url for answer in sent}) == 1
    assert lab.api("/api/lots/")["count"] == 2


def test_reloading_after_a_conflict_shows_the_stored_record(lab, log_in):
    supplier = lab.api("/api/suppliers/", {"name": "South Farm"})["id"]
    first, second = (log_in(lab, name) for name in ("manager", "technician"))
    for page in (first, second):
        page.goto(f"/suppliers/{supplier}/edit/")
    for page, address in ((first, "Mill Lane"), (second, "Kiln Road")):
        page.get_by_label("Address").fill(address)
        with page.expect_navigation():
            page.get_by_role("button", name="Save").click()
    expect(second.get_by_text("now “Mill Lane”, yours “Kiln Road”")).to_be_visible()
    second.reload()
    expect(second.get_by_label("Address")).to_have_value("Mill Lane")


def test_a_button_leads_to_the_login_page_when_the_login_has_ended(lab, log_in):
    page = log_in(lab, "viewer")
    page.goto("/account/")
    page.get_by_role("button", name="Create a token").click()
    expect(page.get_by_text("Copy the token now")).to_be_visible()
    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Revoke").first.click()
    expect(page).to_have_url(f"{lab.url}/login/?next=/account/")
