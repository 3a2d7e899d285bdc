"""`grainqc demo`, as someone who is trying GrainQC meets it."""

import html
import json
import re
from collections import Counter
from urllib.parse import parse_qs, urljoin, urlsplit

import plotly.graph_objects as go
import pytest
import requests
from django.urls import resolve

from tests.support.live import LiveLab, embedded_environment

pytestmark = pytest.mark.slow

# These differ by pipeline and by what has happened to the record, so more of them are opened.
VISITS = {
    "sample-detail": 8,
    "modelversion-detail": 16,
    "trainingrun-detail": 6,
    "modelversion-monitoring": 6,
}
ONE_OF_EACH_KIND = ("B-101", "B-102", "RICE-043", "RICE-044", "F-101", "WHEAT-070")


def logged_in(demo, username):
    password = re.search(rf"{username} / (\S+)", demo.printed)[1]
    browser = requests.Session()
    browser.trust_env = False
    browser.get(f"{demo.url}/login/")
    form = {"username": username, "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    assert "Log out" in browser.post(f"{demo.url}/login/", form).text
    return browser


def pages_of(demo, browser):
    """The name and text of each kind of page that links lead to."""
    waiting = [f"/search/?q={code}" for code in ONE_OF_EACH_KIND] + ["/"]
    known, visits = set(waiting), Counter()
    for url in waiting:
        answer = browser.get(demo.url + url)
        assert answer.status_code == 200, url
        if "text/html" not in answer.headers["Content-Type"]:
            continue
        yield resolve(urlsplit(answer.url).path).view_name, answer.text
        for link in re.findall(r'<a [^>]*href="([/?][^"#]*)', answer.text):
            link = urljoin(url, html.unescape(link))
            name, query = resolve(urlsplit(link).path).view_name, parse_qs(urlsplit(link).query)
            kind = (name, "export" in query)
            if link not in known and visits[kind] < VISITS.get(name, 1) and name != "api-docs":
                known.add(link)
                visits[kind] += 1
                waiting.append(link)


def test_it_starts_again_as_it_was_left_and_its_logins_work(demo, demo_home):
    assert "Setting up" not in demo.printed
    assert (demo_home / "demo-password").read_text() in demo.printed
    logged_in(demo, "technician")
    logged_in(demo, "manager")
    assert demo.rows("SELECT DISTINCT status FROM jobs_job") == [("done",)]
    assert demo.rows("SELECT DISTINCT simulated FROM samples_sample") == [(True,)]
    in_use = demo.rows("SELECT DISTINCT pipeline FROM calibrations_modelversion WHERE status = 'active'")
    assert sorted(in_use) == [("flour",), ("kernels",), ("spectra",)]


def test_every_kind_of_page_opens_is_marked_simulated_and_has_valid_figures(demo):
    opened, figures = set(), {}
    for name, text in pages_of(demo, logged_in(demo, "administrator")):
        opened.add(name)
        assert "Simulated data" in text, name
        figures |= dict.fromkeys(re.findall(r'data-figure="([^"]*)"', text), name)
    for figure in figures:
        go.Figure(json.loads(html.unescape(figure)))  # refuses a property or value that Plotly does not know
    assert opened >= {"gallery", "capture-detail", "certificate-detail", "result-trace", "lot-intake"}
    assert set(figures.values()) >= {
        "sample-detail",
        "modelversion-detail",
        "modelversion-monitoring",
        "report",
    }


def test_it_refuses_a_lab_with_real_records(tmp_path):
    lab = LiveLab(tmp_path, embedded_environment(tmp_path))
    lab.succeed("prepare")
    add = "from grainqc.samples.models import Sample; Sample.objects.create(code='real', crop_id=1)"
    lab.succeed("shell", "--no-imports", "-c", add)
    ended = lab.command("demo", "--port", "0")
    assert ended.returncode == 1
    assert "has real records" in ended.stderr
    assert lab.rows("SELECT code, simulated FROM samples_sample") == [("real", False)]
