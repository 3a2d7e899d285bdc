"""Random valid and mistaken actions through the API cause no 500, strand no lot and change no certificate.

`GRAINQC_RANDOM_RUNS=200` searches deeper, and `GRAINQC_RANDOM_SEED` searches elsewhere.
"""

import hashlib
import os
from contextlib import ExitStack
from functools import partial
from itertools import count

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from grainqc.certificates.models import Certificate, Contamination, Result, Specification
from grainqc.samples.models import Analyte, Crop, LabValue, Lot, Sample, SheetImport, Supplier
from tests.support.writes import undone

RUNS = int(os.environ.get("GRAINQC_RANDOM_RUNS", "5"))
SEED = int(os.environ.get("GRAINQC_RANDOM_SEED", "0"))
STEPS = 40
MOISTURE = {"analyte": "moisture", "accept_max": 14, "deduct_max": 16, "deduction_percent": 2}
CONCESSION = {"concession_reason": "For blending", "concession_deduction_percent": 4}
STATUS_FIELDS = {"current", "withdrawn_at", "withdrawn_by_id", "withdrawal_reason"}
GONE = 10**9  # the id of no record


def one_of(*choices):
    return st.sampled_from(choices)


def edits(**choices):
    """One field, with one of its values."""
    return one_of(*({name: value} for name, values in choices.items() for value in values))


places = st.integers(0, 5)  # in a list of records, since ids differ from run to run
dates = (
    "2026-03-01T08:00Z",
    "1999-01-01T08:00Z",
    "2199-01-01T08:00Z",
    "9999-12-31T23:00Z",
    "0026-01-01",
    "x",
)
codes = ("A", "a", "B", "A/1", "", "=1+1", "Ż" * 100, "a\x00")
lot_edits = edits(
    tonnes=(30, 0, None, -1, "1e30"),
    gross_tonnes=(40, 5),
    tare_tonnes=(15, 50),
    code=codes,
    crop=(1, 2, GONE),
    received_at=dates,
    archived=(True, False),
    destination=("Silo 2",),
    revision=(1,),
)
sample_edits = edits(archived=(True, False), lot=(None,), crop=(2,), code=codes, received_at=dates)
moistures = one_of(13, 15, 19)
numbers = moistures | one_of(None, 130, -1, "13,5", "wet", "NaN", 1e300)
reasons = one_of("Typing error", "Disputed <b>", " ")
concessions = one_of({}, CONCESSION, {"end_concession": True}, {"concession_deduction_percent": 400})


def pick(model, place, **filters):
    ids = list(model.objects.filter(**filters).order_by("pk").values_list("pk", flat=True))
    return ids[place % len(ids)] if ids else GONE


def stated(certificate):
    """All that a certificate states, and none of its status."""
    own = Certificate.objects.values().get(pk=certificate)
    rows = [list(model.objects.filter(certificate=certificate).values()) for model in (Result, Contamination)]
    return {name: value for name, value in own.items() if name not in STATUS_FIELDS}, rows


class Intake(RuleBasedStateMachine):
    def __init__(self, lab, administrator, work):
        super().__init__()
        self.lab, self.technician, self.manager = lab, lab.technician, lab.manager
        self.administrator, self.work = administrator, work
        self.issued, self.stamps, self.cleanup = {}, {}, ExitStack()
        self.serials = count()
        self.cleanup.enter_context(undone())

    def attempt(self, person, url, body=None, method="post"):
        """Send a request that may be refused, but only with a message."""
        response = getattr(person, method)(f"/api/{url}/", body, format="json")
        assert response.status_code < 500
        assert response.status_code < 400 or response.json()
        return response

    @initialize()
    def open_with_a_reopened_a_signed_and_a_waiting_lot(self):
        self.lab.specify(MOISTURE)
        reopened, signed, _waiting = samples = [self.lab.receive(code=code) for code in "ABC"]
        for sample in samples:
            self.lab.enter(sample, moisture=13)
        self.lab.sign(reopened)
        self.lab.sign(signed)
        self.lab.reopen(reopened)

    @rule(details=lot_edits, supplier=one_of("North Farm", "north  farm", "South", ""))
    def receive(self, details, supplier):
        self.attempt(self.technician, "deliveries", {"supplier": supplier, **details})

    @rule(lot=places, edit=lot_edits)
    def edit_lot(self, lot, edit):
        self.attempt(self.technician, f"lots/{pick(Lot, lot)}", edit, "patch")

    @rule(code=one_of("S", "T", *codes), link=one_of(("lot", Lot), ("retest_of", Sample)), place=places)
    def add_sample(self, code, link, place):
        self.attempt(self.technician, "samples", {"code": code, link[0]: pick(link[1], place)})

    @rule(sample=places, edit=sample_edits)
    def edit_sample(self, sample, edit):
        self.attempt(self.technician, f"samples/{pick(Sample, sample)}", edit, "patch")

    @rule(sample=places, lot=places)
    def move_sample(self, sample, lot):
        self.attempt(self.technician, f"samples/{pick(Sample, sample)}", {"lot": pick(Lot, lot)}, "patch")

    @rule(model=one_of(Lot, Sample, Supplier, Specification, Analyte, Crop), place=places)
    def remove(self, model, place):
        self.attempt(self.manager, f"{model._meta.model_name}s/{pick(model, place)}", method="delete")

    @rule(sample=places, analyte=one_of("moisture", "moisture", "protein", "off_odour"), value=numbers)
    def type_value(self, sample, analyte, value):
        entry = {"analyte": analyte, "value": value}
        self.attempt(self.technician, f"samples/{pick(Sample, sample)}/values", [entry])

    @rule(
        rows=st.dictionaries(
            one_of("A/1", "B/1", "S", "T"),
            st.tuples(one_of("A", "D", "C", "B"), numbers),
            min_size=1,
            max_size=2,
        )
    )
    def import_sheet(self, rows):
        lines = [
            "Sample;Lot;Moisture",
            *(f"{code};{lot};{value or ''}" for code, (lot, value) in rows.items()),
        ]
        sheet = SimpleUploadedFile("lab.csv", "\n".join(lines).encode())
        assert self.technician.post("/api/imports/", {"file": sheet}).status_code < 500
        self.attempt(self.technician, f"imports/{pick(SheetImport, -1)}/commit")

    @rule(sheet=places)
    def undo_import(self, sheet):
        self.attempt(self.technician, f"imports/{pick(SheetImport, sheet)}/undo")

    @rule(start=one_of("2000-01-01", "2072-01-01", "0026-01-01"), most=one_of(12, 14, 20, None))
    def publish_limits(self, start, most):
        version = {"specification": 1, "effective_from": start, "limits": [MOISTURE | {"accept_max": most}]}
        self.attempt(self.manager, "specification-versions", version)

    @rule(lot=places, term=one_of(Sample, Specification), place=places)
    def choose_terms(self, lot, term, place):
        chosen = {term._meta.model_name: pick(term, place)}
        self.attempt(self.manager, f"lots/{pick(Lot, lot)}/terms", chosen, "patch")

    @rule(zone=one_of("Pacific/Kiritimati", "America/Adak", "Mars"))
    def set_time_zone(self, zone):
        self.attempt(self.administrator, "labs/1", {"time_zone": zone}, "patch")

    @rule(lot=places, concession=concessions, look_first=one_of(True, True, False))
    def sign(self, lot, concession, look_first):
        if (lot := pick(Lot, lot)) != GONE and look_first:
            self.stamps[lot] = self.manager.read(f"/api/lots/{lot}/verdict/")["stamp"]
        self.attempt(self.manager, f"lots/{lot}/sign", {"seen": self.stamps.get(lot), **concession})

    @precondition(lambda _self: Lot.objects.filter(locked_at=None).exists())
    @rule(lot=places)
    def finish_a_lot(self, lot):
        self.finish(Lot.objects.get(pk=pick(Lot, lot, locked_at=None)))

    @rule(lot=places, reason=reasons, retest=st.booleans())
    def reopen(self, lot, reason, retest):
        lot = pick(Lot, lot, locked_at__isnull=False)
        self.attempt(self.manager, f"lots/{lot}/reopen", {"reason": reason, "retest": retest})

    @rule(lot=places)
    def cancel_reopening(self, lot):
        lot = pick(Lot, lot, locked_at=None, certificates__isnull=False)
        self.attempt(self.manager, f"lots/{lot}/cancel-reopening")

    @rule(certificate=places, reason=reasons, archive=st.booleans())
    def withdraw(self, certificate, reason, archive):
        url = f"certificates/{pick(Certificate, certificate)}/withdraw"
        self.attempt(self.manager, url, {"reason": reason, "archive_lot": archive})

    @rule(model=one_of(Lot, Sample, Certificate), place=places)
    def open_a_record(self, model, place):
        if record := model.objects.filter(pk=pick(model, place)).first():
            self.manager.page(record.get_absolute_url())

    @rule(url=one_of("/", "/worklist/sign/", "/lots/", "/api/reports/figures/", "/api/worklist/"))
    def open_an_overview(self, url):
        self.work()
        self.manager.page(url)

    @invariant()
    def certificates_never_change(self):
        now = {pk: stated(pk) for pk in Certificate.objects.values_list("pk", flat=True)}
        assert {pk: now.get(pk) for pk in self.issued} == self.issued
        self.issued = now

    @invariant()
    def a_signed_lot_is_as_its_certificate_states(self):
        for lot in Lot.objects.exclude(locked_at=None):
            certificate = lot.certificates.select_related("sample").get(current=True)
            assert (certificate.sample.lot_id, certificate.statement["lot"]) == (lot.pk, lot.code)
            assert certificate.sample.locked_at
            assert certificate.tonnes in (None, lot.tonnes)
            values = LabValue.objects.filter(sample=certificate.sample, analyte__key="moisture")
            assert [float(value.value) for value in values] == [
                result.value for result in certificate.results.filter(factor="moisture", value__isnull=False)
            ]
        assert not Certificate.objects.filter(current=True, lot__archived=True).exists()

    def teardown(self):
        with self.cleanup:
            for lot in Lot.objects.filter(locked_at=None):
                self.finish(lot)
            self.certificates_never_change()
            for certificate in Certificate.objects.all():
                url = f"/api/certificates/{certificate.pk}/pdf/"
                pdf = self.manager.get(url, {"as_signed": True}).getvalue()
                assert hashlib.sha256(pdf).hexdigest() == certificate.pdf_sha256
            connection.check_constraints()

    def finish(self, lot):
        """Do what the refusals ask of a manager, and sign. No step may be refused."""
        url, send = f"/api/lots/{lot.pk}", self.manager.send
        if lot.archived or str(lot.received_at) < "2000" or str(lot.received_at) > "2100":
            self.technician.send(f"{url}/", {"archived": False, "received_at": dates[0]}, "patch")
        if (verdict := self.manager.read(f"{url}/verdict/"))["sample"] is None:
            sample = self.technician.send(
                "/api/samples/", {"code": f"drawn {next(self.serials)}", "lot": lot.pk}
            )
            verdict = send(f"{url}/terms/", {"sample": sample["id"]}, "patch")
        missing = {result["factor"] for result in verdict["results"] if result["zone"] == "incomplete"}
        if verdict["obstacle"] or missing - {"moisture"}:  # this lab measures only moisture
            added = send("/api/specifications/", {"name": f"Added {next(self.serials)}", "crop": lot.crop_id})
            self.lab.specify(MOISTURE, specification=added["id"])
            verdict = send(f"{url}/terms/", {"specification": added["id"]}, "patch")
        if verdict["verdict"] == "incomplete":
            self.lab.enter(Sample.objects.get(pk=verdict["sample"]), moisture=13)
            verdict = self.manager.read(f"{url}/verdict/")
        assert verdict["verdict"] in ("accept", "deduct", "reject")
        concession = {} if verdict["verdict"] == "accept" else CONCESSION
        send(f"{url}/sign/", {"seen": verdict["stamp"], **concession})


def test_no_sequence_of_slips_breaks_the_lab(lab, administrator, work):
    run_state_machine_as_test(
        seed(SEED)(partial(Intake, lab, administrator, work)),
        settings=settings(
            max_examples=RUNS,
            stateful_step_count=STEPS,
            phases=[Phase.generate],  # shrinking takes many minutes; a failure prints its steps
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
