"""Whatever changes an unsigned lot's verdict must raise `Lot.changes`. A new route joins by itself."""

from functools import partial
from typing import NamedTuple

import pytest
from django.db import connection
from django.forms import model_to_dict
from django.urls import reverse

from grainqc.certificates.selectors.verdicts import compute_verdict
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.worker import run_job
from grainqc.samples.models import Lot
from tests.support.writes import WriteWalk, import_sheet, undone, writing_routes

OTHER_VALUES = {"time_zone": "America/Chicago", "role": "training", "counts_as": "screenings", "crop": 2}


class State(NamedTuple):
    changes: int
    verdict: tuple


class Watch:
    """Runs requests and their jobs one at a time, and notes which of them change a lot's verdict."""

    def __init__(self, code):
        self.lot = Lot.objects.get(code=code)
        self.start, self.changed, self.stale = self._read(), set(), set()

    def attempt(self, name, request):
        with undone():
            state = self._step(name, request, self.start)
            while job := Job.objects.filter(status=Job.Status.QUEUED).order_by("id").first():
                state = self._step(f"job {job.task}", partial(run_job, job), state)

    def _step(self, name, action, before):
        statements = set()

        def note_statement(execute, sql, *arguments):
            statements.add(sql.split()[0])
            return execute(sql, *arguments)

        with connection.execute_wrapper(note_statement):
            action()
        after = self._read() if statements & {"INSERT", "UPDATE", "DELETE"} else before
        if after.verdict != before.verdict:
            (self.changed if after.changes > before.changes else self.stale).add(name)
        return after

    def _read(self):
        now = compute_verdict(self.lot)
        return State(now.lot.changes, (now.zone, now.deciding_name, list(map(model_to_dict, now.results))))


def field_edits(record):
    """Yield each field of an API record that another value can be made up for, with that value."""
    for field, value in record.items():
        if field in OTHER_VALUES:
            yield field, OTHER_VALUES[field]
        elif isinstance(value, bool):
            yield field, not value
        elif isinstance(value, int | float) and field not in ("id", "revision"):
            yield field, value + 1
        elif field == "name":
            yield field, "Edited"


@pytest.mark.slow
def test_no_route_or_job_leaves_a_verdict_stale(lab, kernel_model, administrator, scans, classes, work):
    walk = WriteWalk(lab, administrator, scans, classes, work)
    retest = lab.technician.send("/api/samples/", {"code": "L/2", "retest_of": walk.sample.pk})
    walk.bodies["api:lot-terms"] = {"sample": retest["id"]}
    watch = Watch("L")

    for route in writing_routes():
        for request in walk.requests(route):
            watch.attempt(route.name, request)
        if route.method == "patch" and (record := administrator.get(walk.url(route))).status_code == 200:
            for field, value in field_edits(record.json()):
                watch.attempt(f"{route.name} {field}", partial(walk.send, route, {field: value}))

    assert watch.stale == set()
    # Each way to a verdict was reached, so forgetting its call would have shown.
    assert watch.changed >= {
        "api:analyte-detail decimals",
        "api:capture-detail role",
        "api:defectclass-detail archived",
        "api:lab-detail time_zone",
        "api:lot-terms",
        "api:modelversion-retire",
        "api:sample-detail archived",
        "api:sample-labels",
        "api:sample-values",
        "api:sheetimport-commit",
        "api:sheetimport-undo",
        "api:specification-detail is_default",
        "api:specificationversion-list",
        "lot-edit",
        f"job {Task.EXTRACT}",
        f"job {Task.PREDICT_BACKLOG}",
    }


def test_a_sample_that_an_import_moves_or_moves_back_changes_both_lots(lab, technician):
    lab.enter(lab.receive(code="A"), protein=10)
    technician.send("/api/lots/", {"code": "B"})
    move = partial(import_sheet, technician, "Sample,Lot\nA/1,B")
    for lot in "AB":
        (watch := Watch(lot)).attempt("move", move)
        with undone():
            undo = partial(technician.send, f"/api/imports/{move()}/undo/")
            (back := Watch(lot)).attempt("undo", undo)
        assert (watch.changed, back.changed) == ({"move"}, {"undo"})


@pytest.mark.parametrize("method", ["patch", "delete"])
def test_removing_the_one_sieve_without_a_mass_changes_the_verdict(lab, manager, method):
    lab.specify({"kind": "full", "accept_min": 90})
    sample = lab.receive(code="L")
    *weighed, pan = sample.fractions()
    lab.enter(sample, *({"analyte": "sieve_mass", "fraction": one.pk, "value": 33} for one in weighed))
    url = reverse("api:sizefraction-detail", args=[pan.pk])
    (watch := Watch("L")).attempt("remove", partial(manager.send, url, {"archived": True}, method))
    assert (watch.changed, watch.stale) == ({"remove"}, set())
