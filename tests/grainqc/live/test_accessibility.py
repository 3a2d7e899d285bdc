"""Every kind of page, empty and full: axe-core finds nothing serious, and it fits a tablet."""

import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve
from playwright.sync_api import expect

from grainqc.workbench.navigation import MAIN

pytestmark = pytest.mark.slow

TABLET = {"width": 820, "height": 1180}
DOWNLOADS = ("/api/", "/examples/")
LINKS = """[...document.querySelectorAll("a[href^='/']")].map((link) => link.pathname + link.search)"""


def faults_of(page):
    expect(page.locator(".chart:visible:not(:has(.main-svg))")).to_have_count(0)
    faults = [
        f"{page.url}: {violation['id']} in {violation['nodes'][0]['html'][:150]}"
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]
    if (width := page.evaluate("document.documentElement.scrollWidth")) > TABLET["width"]:
        faults.append(f"{page.url}: {width} px wide")
    return faults


def kind_of(address):
    """Forms and histories come from one template each, so one of them stands for all."""
    name = resolve(urlsplit(address).path).url_name
    return re.sub(r".*-(history|edit)$", r"\1", name)


def crawl(page, starts):
    """The faults of these pages, and of one page of each other kind that their links lead to."""
    page.set_viewport_size(TABLET)
    waiting, kinds, faults = list(starts), set(map(kind_of, starts)), []
    while waiting:
        assert page.goto(waiting.pop(0)).ok, page.url
        faults += faults_of(page)
        for address in page.evaluate(LINKS):
            if not address.startswith(DOWNLOADS) and kind_of(address) not in kinds:
                kinds.add(kind_of(address))
                waiting.append(address)
    assert kinds > {link.page for link in MAIN}
    return faults


def test_an_empty_lab(lab, log_in, browser):
    assert crawl(log_in(lab, "manager"), ["/", "/search/"]) == []
    door = browser.new_page(base_url=lab.url, viewport=TABLET)
    door.goto("/")
    assert faults_of(door) == []
    door.get_by_role("link", name="Forgotten your password?").click()
    assert faults_of(door) == []


def test_the_demo(demo, log_in):
    page = log_in(demo, "administrator", (demo.home / "demo-password").read_text())

    def rows(path):
        return page.request.get(f"/api/{path}").json()["results"]

    # What these pages hold depends on the pipeline, and on the record's state.
    codes = ("B-101", "B-102", "RICE-043", "RICE-044", "F-101")
    starts = ["/", *(f"/samples/{rows(f'samples/?search={code}')[0]['id']}/" for code in codes)]
    starts += [f"/training-runs/{run['id']}/" for run in rows("training-runs/")]
    for model in rows("models/?status=active") + rows("models/?status=suspended"):
        starts += [f"/models/{model['id']}/", f"/models/{model['id']}/monitoring/"]
    page.goto("/imports/new/")
    page.locator("input[name=file]").set_input_files(demo.home / "examples/rice-milling-sheet.csv")
    page.get_by_role("button", name="Preview").click()
    assert crawl(page, starts) == []
