"""Every form and page button is safe to send twice. A new route joins by itself."""

import re
from pathlib import Path

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from grainqc.samples.models import Lot, Supplier
from tests.support.deliveries import Deliveries
from tests.support.writes import EDIT, WriteWalk, undone, writing_routes

REPEATED = "You had already sent this."


def open_page(person, url="/account/"):
    """Return the token of a freshly loaded page."""
    return re.search(r'data-csrf="(\w+)"', person.page(url))[1]


def submit(person, url, token, **fields):
    return person.post(url, {"csrfmiddlewaretoken": token, **fields}, follow=True)


@pytest.mark.slow
@pytest.mark.usefixtures("kernel_model")
def test_no_route_does_its_work_twice(technician, manager, administrator, scans, classes, work):
    walk = WriteWalk(Deliveries(technician, manager), administrator, scans, classes, work)
    walk.bodies |= {
        "delivery-new": {"supplier": "North Farm", "crop": 1, "tonnes": 25},
        "trainingrun-new": {"crop": 1, "instrument": walk.ids["instrument"], "grouping": "lot", "seed": 0},
    }
    token, done = open_page(administrator), set()

    def send(route):
        body, request = walk.bodies.get(route.name, EDIT), getattr(administrator, route.method)
        if route.name.startswith("api:"):
            button = {"HX-Request": "true", "X-CSRFToken": token}
            return request(walk.url(route), body, format="json", headers=button)
        return request(walk.url(route), body | {"csrfmiddlewaretoken": token})

    for route in writing_routes():
        with undone():
            first = send(route)
            if first.status_code not in (range(200, 300) if route.name.startswith("api:") else [302]):
                continue  # refused, or not a form
            with CaptureQueriesContext(connection) as queries:
                second = send(route)
        writes = [query["sql"] for query in queries if re.match("INSERT|UPDATE|DELETE", query["sql"])]
        assert [sql for sql in writes if "django_session" not in sql] == [], route
        assert second.status_code < 400, route
        assert second.get("Location") == first.get("Location"), route
        done.add(route.name)
    assert done >= {"delivery-new", "trainingrun-new", "sample-values", "account", "api:job-retry"}


def test_every_form_carries_its_pages_token():
    for template in Path(settings.ASSETS, "templates").rglob("*.html"):
        for form in re.findall(r'<form[^>]*method="post".*?</form>', template.read_text(), re.DOTALL):
            assert "{% csrf_token %}" in form, template


def test_a_repeat_is_told_but_a_second_truck_is_registered(technician):
    token, truck = open_page(technician), {"supplier": "North Farm", "crop": 1, "tonnes": 25}
    assert REPEATED not in submit(technician, "/deliveries/new/", token, **truck).text
    assert REPEATED in submit(technician, "/deliveries/new/", token, **truck).text
    submit(technician, "/deliveries/new/", token, **truck, vehicle="went back and typed another")
    submit(technician, "/deliveries/new/", open_page(technician), **truck)
    assert Lot.objects.count() == 3


def test_a_refused_form_can_be_sent_again(technician):
    token, twin = open_page(technician), Supplier.objects.create(name="Farm")
    assert "already in use" in submit(technician, "/suppliers/new/", token, name="Farm").text
    twin.delete()
    assert "Saved “Farm”" in submit(technician, "/suppliers/new/", token, name="Farm").text


@pytest.mark.parametrize(("protein", "repeated"), [(b"10", True), (b"11", False)])
def test_files_are_compared_by_their_content(technician, protein, repeated):
    token = open_page(technician)
    for value in (b"10", protein):
        sheet = SimpleUploadedFile("lab.csv", b"Sample,Protein\nS," + value)
        page = submit(technician, "/imports/new/", token, file=sheet)
    assert page.status_code == 200
    assert (REPEATED in page.text) == repeated
