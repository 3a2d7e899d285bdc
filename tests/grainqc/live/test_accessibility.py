"""Every kind of page, empty and full: axe-core finds nothing, and it fits a tablet and a phone."""

from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.template.loader import render_to_string
from django.urls import resolve
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError
from playwright.sync_api import expect

from tests.support.routes import all_routes

pytestmark = pytest.mark.slow

TABLET = {"width": 820, "height": 1180}
PHONE = {"width": 390, "height": 844}
LINKS = """[...document.querySelectorAll("a[href^='/']")].map((link) => link.pathname + link.search)"""
OVERFLOWING = """[...document.querySelectorAll(".list:not(.results) td, :has(> .limits), :has(> .stacked)")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1)
    .map((box) => box.innerText.slice(0, 40))"""
UNDRAWN = ".chart:visible:not(:has(.main-svg)), #swagger-ui:not(:has(.opblock-tag))"
NOT_PAGES = {
    *("healthz", "schema", "example", "picture", "manual-picture"),
    *("logout", "sheetimport-act", "job-progress", "review-progress", "gallery-screen", "sample-bench"),
    "modelversion-train-again",
}
DOORS = {"login", "setup", "password_reset", "password_reset_done", "password_reset_confirm"}
PAGES = {
    route.name: route
    for route in all_routes()
    if not route.name.startswith("api:") and route.name not in NOT_PAGES | DOORS
}
# The page of curves takes its records from the query.
ABOUT_NO_RECORD = [page.url() for page in PAGES.values() if "<" not in page.pattern and page.name != "curves"]


def faults_of(page):
    expect(page.locator(UNDRAWN)).to_have_count(0)
    faults = [
        f"{page.url}: {violation['id']} in {violation['nodes'][0]['html'][:150]}"
        for violation in Axe().run(page).response["violations"]
    ]
    # A table of figures may scroll within its card. A form may not.
    widest = "Math.max(...[...document.querySelectorAll('html, .limits')].map((box) => box.scrollWidth))"
    if (width := page.evaluate(widest)) > TABLET["width"]:
        faults.append(f"{page.url}: {width} px wide")
    page.set_viewport_size(PHONE)
    try:  # charts shrink a moment later
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth", timeout=20_000)
    except PlaywrightTimeoutError:
        faults.append(f"{page.url}: wider than a phone")
    faults += [f"{page.url}: “{text}” overflows on a phone" for text in page.evaluate(OVERFLOWING)]
    page.set_viewport_size(TABLET)
    return faults


def kind_of(address):
    return resolve(urlsplit(address).path).view_name


def crawl(page, starts):
    """The faults of these pages and of one of each other kind that links lead to, and the kinds not met."""
    page.set_viewport_size(TABLET)
    waiting, unmet, faults = list(starts), PAGES.keys() - set(map(kind_of, starts)), []
    for address in waiting:
        if not (answer := page.goto(address)).ok:
            faults.append(f"{address}: status {answer.status}")
        faults += faults_of(page)
        for link in page.evaluate(LINKS):
            if kind_of(link) in unmet:
                unmet.remove(kind_of(link))
                waiting.append(link)
    return faults, unmet


def test_an_empty_lab(lab, log_in):
    left_out = ("/users/", "/watched-folders/", "/backups/", "/crops/tested/", "/api/")
    lists = [url for url in ABOUT_NO_RECORD if not url.startswith(left_out)]
    faults, _unmet = crawl(log_in(lab, "manager"), lists)
    assert faults == []


def test_the_doors_and_the_error_pages(lab, browser):
    door, faults = browser.new_page(base_url=lab.url, viewport=TABLET), []
    for address in ("/login/", "/password/", "/password/sent/", "/password/x/expired/", "/nowhere/"):
        door.goto(address)
        faults += faults_of(door)
    # These take a fault, ten wrong passwords or a lab without users to reach.
    for name in ("400", "403", "403_csrf", "500", "accounts/locked_out", "accounts/setup"):
        door.set_content(render_to_string(f"{name}.html", {"csrf_token": "unused"}))
        faults += [f"{name}: {fault}" for fault in faults_of(door)]
    assert faults == []


def test_the_api_reference_with_a_route_open(lab, log_in):
    page = log_in(lab, "viewer")
    page.set_viewport_size(TABLET)
    page.goto("/api/docs/")
    page.locator(".opblock-tag").first.click()
    page.locator(".opblock-post .opblock-summary-control").first.click()
    expect(page.locator(".responses-table")).to_be_visible()
    assert faults_of(page) == []


def test_a_phone_shows_more_filters_on_request_and_while_they_are_in_use(lab, log_in):
    page = log_in(lab, "viewer")
    page.set_viewport_size(PHONE)
    for address in ("/samples/", "/results/"):
        page.goto(address)
        crop = page.locator("select[name=crop]")
        expect(crop).to_be_hidden()
        page.get_by_role("button", name="More filters").click()
        with page.expect_navigation():
            crop.select_option(label="Rice")
        expect(crop).to_be_visible()


def test_a_phone_shows_the_main_column_of_a_wide_list_without_scrolling(demo, log_in):
    page = log_in(demo, "manager", (demo.home / "demo-password").read_text())
    page.set_viewport_size(PHONE)
    main_columns = {
        "/lots/": "Signed as",
        "/worklist/all/": "Verdict",
        "/settlement/": "Outcome",
        "/results/": "Moisture",
        "/results/?columns=cultivar,moisture": "Variety",
    }
    for address, heading in main_columns.items():
        page.goto(address)
        expect(page.locator("thead").get_by_text(heading).first).to_be_in_viewport(ratio=1)


def test_the_demo(demo, log_in, tmp_path, tmp_path_factory):
    page = log_in(demo, "administrator", (demo.home / "demo-password").read_text())

    def rows(path):
        return page.request.get(f"/api/{path}").json()["results"]

    def add(path, /, **fields):
        headers = {"X-CSRFToken": page.locator("body").get_attribute("data-csrf")}
        assert page.request.post(f"/api/{path}/", data=fields, headers=headers).status == 201

    # What these pages hold depends on the pipeline, and on the record's state.
    codes = ("B-101", "B-102", "RICE-043", "RICE-044", "F-101")
    samples = [rows(f"samples/?search={code}")[0]["id"] for code in codes]
    starts = [*ABOUT_NO_RECORD, *(f"/samples/{sample}/" for sample in samples)]
    starts.append(f"/samples/{samples[0]}/chalk/")  # no link leads there: the demo scans no milled rice
    starts += [f"/training-runs/{run['id']}/" for run in rows("training-runs/")]
    for model in rows("models/?status=active") + rows("models/?status=suspended"):
        starts += [f"/models/{model['id']}/", f"/models/{model['id']}/monitoring/"]
    add("report-schedules", name="Month end", frequency="monthly", recipients="board@example.org")
    add("attributes", name="Site", key="site")
    add("saved-views", name="Means", query="view=means")
    starts += [f"/results/?view={view}" for view in ("means&across=crop", "scatter")]
    add("exclusions", sample=samples[2], pipeline="spectra", reason="Spilled")
    calibration = rows("models/?pipeline=spectra&status=active")[0]
    add(
        "transfers",
        model=calibration["id"],
        instrument=calibration["instrument"],
        changed_at="2020-01-01T08:00Z",
    )
    add("usual-specifications", supplier=rows("suppliers/")[0]["id"], specification=1)
    add("backups", folder=str(tmp_path_factory.mktemp("backups")))
    add("watched-folders", name="Scanner", path=str(tmp_path))
    page.goto("/weighbridge-sheets/new/")
    day = b"Ticket,Supplier,Net (kg)\n1,North Farm,25400\n2,,20000\n"
    page.locator("input[name=file]").set_input_files(
        {"name": "day.csv", "mimeType": "text/csv", "buffer": day}
    )
    page.get_by_role("button", name="Preview").click()
    page.goto("/imports/new/")
    page.locator("input[name=file]").set_input_files(demo.home / "examples/rice-milling-sheet.csv")
    page.get_by_role("button", name="Preview").click()
    assert crawl(page, starts) == ([], set())
