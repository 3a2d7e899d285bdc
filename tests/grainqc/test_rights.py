"""Who may use each page and each API route.

Reading takes a viewer. Writing through the API, and the pages that add or edit, take a technician.
The rest is listed.
"""

import pytest
from rest_framework.test import APIClient

from tests.support.routes import all_routes

ROLES = ("anyone", "viewer", "technician", "manager", "administrator")

# Kinds of record: the least role that reads them, and the least that writes them.
RECORDS = {
    "user": ("administrator", "administrator"),
    "watchedfolder": ("administrator", "administrator"),
    "backupschedule": ("administrator", "administrator"),
    "lab": ("viewer", "administrator"),
    "token": ("viewer", "viewer"),
    **dict.fromkeys(["reportschedule", "sentreport"], ("manager", "manager")),
    **dict.fromkeys(
        ["crop", "defectclass", "sieveset", "sizefraction", "analyte", "instrument"], ("viewer", "manager")
    ),
    **dict.fromkeys(
        ["modelversion", "schedule", "alarm", "specification", "specificationversion"], ("viewer", "manager")
    ),
}
# Routes that differ from their kind of record, on a page and in the API alike.
ROUTES = {
    "anyone": [
        "healthz",
        "login",
        "setup",
        "password_reset",
        "password_reset_done",
        "password_reset_confirm",
    ],
    "technician": [
        "modelversion-withdraw",
        "modelversion-restore",
        "modelversion-train-again",
        "capture-batch",
        "sheetimport-act",
        "lot-intake",
    ],
    "manager": [
        "modelversion-import",
        "modelversion-export",
        "modelversion-contents",
        "specification-limits",
        "lot-sign",
        "standing-sign",
        "lot-reopen",
        "lot-cancel-reopening",
        "certificate-withdraw",
        "statement-send",
    ],
}
SINGLE = {
    ("sample-values", "get"): "technician",
    ("sample-values", "post"): "technician",
    ("api:instrument-references", "post"): "technician",  # taken anew each shift
    ("api:instrument-references", "delete"): "technician",
    ("sheetimport-act", "get"): "viewer",  # who is told that it only takes a POST
    ("api:lot-terms", "patch"): "manager",
}
ROUTE_METHODS = [(route, method) for route in all_routes() for method in route.methods]


def least_role(route, method):
    name = route.name.removeprefix("api:")
    listed = next((role for role, names in ROUTES.items() if name in names), None)
    reader, writer = RECORDS.get(name.split("-")[0], ("viewer", "technician"))
    writes = method != "get" if name != route.name else name.endswith(("-new", "-edit"))
    return SINGLE.get((route.name, method)) or listed or (writer if writes else reader)


def is_refused(response):
    return response.status_code in (401, 403) or response.get("Location", "").startswith("/login/?next=")


@pytest.mark.slow
@pytest.mark.parametrize("role", ROLES)
def test_a_role_reaches_what_it_should_and_nothing_else(role, person):
    client = APIClient() if role == "anyone" else person(role)
    wrong = [
        (method, route.name)
        for route, method in ROUTE_METHODS
        if role == "anyone" or route.name not in ("logout", "schema")
        if is_refused(getattr(client, method)(route.url()))
        != (ROLES.index(role) < ROLES.index(least_role(route, method)))
    ]
    assert wrong == []
