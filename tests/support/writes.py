"""A lot with every kind of result, and requests that aim each writing route at its records."""

from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.urls import reverse

from grainqc.calibrations.models import ModelVersion
from grainqc.samples.forms import LabValueForm
from grainqc.samples.models import Analyte, Cultivar, Sample
from tests.support.routes import all_routes

EXEMPT = {"api:lot-reopen", "logout"}  # the one way back into a signed lot, and the way out
EDIT = {"name": "Edited", "code": "Edited", "tonnes": 1, "decimals": 3, "role": "training", "dpi": 100}
FIRST_DAY = "2026-01-01"  # of the specification. The lot comes an hour into it, so the time zone matters.


class Write(NamedTuple):
    name: str
    method: str
    takes_id: bool


def writing_routes():
    """A page does not say which methods it takes, so each gets a POST."""
    return [
        Write(name, method, "<" in pattern)
        for name, pattern, methods in all_routes()
        if name not in EXEMPT and (":" in name or not name.endswith(("-list", "-history")))
        if pattern.count("<") == pattern.count(":pk>")
        for method in methods
        if method != "get"
    ]


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def upload_sheet(person, text):
    return person.post("/api/imports/", {"file": SimpleUploadedFile("lab.csv", text.encode())}).json()["id"]


def import_sheet(person, text):
    sheet = upload_sheet(person, text)
    person.send(f"/api/imports/{sheet}/commit/")
    return sheet


class WriteWalk:
    """Lot L has typed, imported, labelled and predicted results. It needs an active kernel model."""

    def __init__(self, lab, person, scans, classes, work):
        self.person, technician, model = person, lab.technician, ModelVersion.objects.get()
        halves = {"kind": "count", "classes": [classes["halves"]], "accept_max": 90}
        ergot = {"kind": "count", "classes": [classes["ergot"]], "accept_max": 90, "required": False}
        lab.specify({"analyte": "protein", "accept_max": 12}, halves, ergot, effective_from=FIRST_DAY)
        cultivar = Cultivar.objects.create(crop_id=1, name="Aurum")
        self.sample = sample = lab.receive(code="L", cultivar=cultivar.pk)
        technician.send(f"/api/lots/{sample.lot_id}/", {"received_at": f"{FIRST_DAY}T01:00Z"}, "patch")
        imported = import_sheet(technician, "Sample,Protein,Moisture\nL/1,10.5,13")
        lab.sieve(sample)
        capture = scans.add(sample, {"good": 16, "halves": 4})
        scans.label(capture, rows=range(3))
        late = technician.upload([scans.file()], sample=sample.pk, role="training").json()["job"]
        technician.send(f"/api/jobs/{late}/cancel/")
        self.other = Sample.objects.get(pk=technician.send("/api/samples/", {"code": "other"})["id"])
        previewed = upload_sheet(technician, "Sample,Protein\nL/1,11.5")
        technician.send("/api/training-runs/", {"pipeline": "kernels"})
        work()

        records = [sample, sample.lot, sample.lot.supplier, sample.crop, cultivar, sample.sieve_set, model]
        records += [sample.fractions()[0], Analyte.objects.get(key="moisture"), capture, capture.instrument]
        self.ids = {record._meta.model_name: record.pk for record in records} | {
            "defectclass": classes["ergot"],
            "job": late,
            "sheetimport": previewed,
            "user": technician.user.pk,
            "api:modelversion-activate": ModelVersion.objects.latest("id").pk,
            "api:sheetimport-undo": imported,
        }
        label = {"extraction": capture.extraction_id, "row": 9, "defect_class": classes["halves"]}
        version = {"limits": [{"kind": "full", "accept_min": 99}], "effective_from": FIRST_DAY}
        self.bodies = {
            "api:sample-values": [{"analyte": "protein", "value": 20}],
            "api:sample-visual-check": {"classes": [classes["ergot"]]},
            "api:sample-labels": [label],
            "api:lot-terms": {"specification": 1},
            "api:defectclass-list": {"crop": sample.crop_id, "name": "Added"},
            "api:specificationversion-list": {"specification": 1, **version},
            "api:lot-sign": {"seen": "whatever"},
            "lot-edit": {"code": "Edited", "received_at": "2025-01-01T00:00"},
            "sample-edit": {"code": "Edited", "received_at": "2025-01-01T00:00"},
            "sample-values": {row.boxes[0].name: "25" for row in LabValueForm(sample).sieve[1:]},
            "sheetimport-act": {"do": "import"},
        }
        self.scan = scans.file()
        self.uploads = {
            "api:capture-list": [{"sample": sample.pk}, {"sample": self.other.pk, "replaces": capture.pk}],
            "api:capture-batch": [{"sample": sample.pk}],
        }

    def url(self, route):
        record_id = self.ids.get(route.name) or self.ids.get(
            route.name.removeprefix("api:").partition("-")[0], 1
        )
        return reverse(route.name, args=[record_id] if route.takes_id else [])

    def requests(self, route):
        """Yield functions that each try the route once. They leave the jobs that they queue."""
        if route.name == "api:sheetimport-list":
            yield self._import_protein
        for fields in self.uploads.get(route.name, []):
            yield partial(self.person.upload, [self.scan], self.url(route), **fields)
        yield partial(self.send, route, self.bodies.get(route.name, EDIT))

    def send(self, route, body):
        encoding = "json" if ":" in route.name else "multipart"
        assert getattr(self.person, route.method)(self.url(route), body, format=encoding).status_code < 500

    def _import_protein(self):
        sheet = upload_sheet(self.person, "Sample,Protein\nL/1,12.5")
        self.person.post(f"/api/imports/{sheet}/commit/")
