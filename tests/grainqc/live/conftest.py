"""Tests of the running product: real workers, and a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.live import PASSWORD, LiveLab, embedded_environment, live_lab

PATIENCE_MS = 1000 * int(os.environ.get("TEST_PATIENCE_S", 120))  # a first upload may wait for compilation
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """An empty lab that is serving, with a viewer, a technician and a manager."""
    with live_lab(tmp_path_factory.mktemp("lab")) as empty, empty.serving() as serving:
        serving.add_users()
        yield serving


@pytest.fixture(scope="module")
def demo(demo_home, tmp_path_factory):
    """A copy of the demo that is serving. Its password is in `demo.home / "demo-password"`."""
    home = shutil.copytree(demo_home, tmp_path_factory.mktemp("demo") / "home")
    with LiveLab(home, embedded_environment(home)).serving("demo") as serving:
        yield serving


@pytest.fixture
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the browser tests need Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def log_in(browser):
    """`log_in(lab, "manager")` gives a page. A script error or a blocked resource on it fails the test."""
    errors = []

    def open_page(lab, username, password=PASSWORD):
        page = browser.new_page(base_url=lab.url, viewport={"width": 1440, "height": 900})
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto("/")
        page.get_by_label("User name").fill(username)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_role("button", name="Log out")).to_be_visible()
        return page

    yield open_page
    assert not errors
