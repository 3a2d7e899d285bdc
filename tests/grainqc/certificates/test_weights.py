"""Weights that come after the signature, and what is then paid."""

import csv
from decimal import Decimal

import pytest

from grainqc.certificates.models import Certificate
from grainqc.certificates.selectors.judging import tonnes_after_deduction
from grainqc.certificates.selectors.settlement import settled_certificate
from grainqc.samples.models import Lot

BANDED = {"analyte": "moisture", "accept_max": 15, "bands": [{"to": 17, "deduction_percent": 2.5}]}


@pytest.fixture
def signed(lab):
    lab.specify(BANDED, price_per_tonne="200.10")

    def sign(moisture=16, tonnes=None, **details):
        lab.enter(sample := lab.receive(tonnes=tonnes, **details), moisture=moisture)
        lab.sign(sample)
        return sample

    return sign


def weigh(person, sample, expect=200, **fields):
    return person.send(f"/api/lots/{sample.lot_id}/", fields, "patch", expect=expect)


def test_a_signed_lot_is_weighed_and_payment_follows_with_no_new_certificate(lab, signed, technician):
    def reported():
        figures = technician.read("/api/reports/figures/")
        outcome = figures["outcomes"]["all"]
        return outcome["tonnes"], outcome["payable_tonnes"], outcome["lots_without_tonnage"]

    sample = signed()
    certificates = list(Certificate.objects.values())
    assert reported() == (0, 0, 1)
    weigh(technician, sample, ticket="T-17", gross_tonnes=40)
    assert weigh(technician, sample, tare_tonnes=15, destination="Silo 2")["tonnes"] == 25
    assert reported() == (25, 24.375, 0)
    assert weigh(technician, sample, tare_tonnes=16, tonnes=25)["tonnes"] == 24  # as the page sends it
    assert reported() == (24, 23.4, 0)
    assert lab.verdict(sample)["payable_tonnes"] == 23.4
    assert "4,682.34" in technician.page(sample.lot.get_absolute_url())
    assert list(Certificate.objects.values()) == certificates
    latest = technician.read(f"/api/lots/{sample.lot_id}/history/")["results"][0]
    assert latest["by"] == str(technician.user)
    assert {"field": "Tare (t)", "before": "15", "after": "16"} in latest["differences"]
    assert technician.read("/api/lots/", search="t-17")["count"] == 1
    assert technician.read("/api/worklist/")["count"] == 0


def test_what_a_certificate_states_changes_only_by_a_correction(lab, signed, technician):
    sample = signed(tonnes=25, destination="Silo 1")
    for change in ({"tonnes": 24}, {"tonnes": None}, {"gross_tonnes": 40, "tare_tonnes": 16}):
        assert "states its tonnes" in weigh(technician, sample, 409, **change)["detail"]
    assert "states its destination" in weigh(technician, sample, 409, destination="Silo 2")["detail"]
    assert "has been signed" in weigh(technician, sample, 409, ticket="1", vehicle="X")["detail"]
    weigh(technician, sample, ticket="1", gross_tonnes=40, tare_tonnes=15)
    lab.reopen(sample)
    weigh(technician, sample, tare_tonnes=16)
    assert lab.sign(sample)["tonnes"] == 24


def test_weights_that_do_not_add_up_are_refused(signed, technician):
    sample = signed()
    assert "less than" in str(weigh(technician, sample, 400, gross_tonnes=15, tare_tonnes=40))
    assert "is 25 t" in str(weigh(technician, sample, 400, gross_tonnes=40, tare_tonnes=15, tonnes=26))


def test_a_late_weight_is_paid_to_the_kilogram_as_an_early_one(signed):
    lot = signed().lot
    for kg in range(24_001, 24_120):  # several end in half a kilogram
        Lot.objects.filter(pk=lot.pk).update(tonnes=(tonnes := Decimal(kg) / 1000))
        assert settled_certificate(lot).settled_tonnes == tonnes_after_deduction(tonnes, Decimal("2.5"))


def test_the_settlement_list_prices_each_lot_as_it_was_signed(lab, signed, technician, viewer):
    weigh(technician, signed(code="late"), ticket="=1", gross_tonnes=40, tare_tonnes=16)
    weigh(technician, signed(20, code="rejected"), tonnes=10)
    signed(14, tonnes=10.05, code="early")
    signed(code="unweighed")
    lab.receive(code="unsigned")
    lab.specify(BANDED, price_per_tonne=999)

    listed = viewer.read("/api/reports/settlement/")["results"]
    amounts = {"late": 4682.34, "rejected": 0, "early": 2011.01, "unweighed": None, "unsigned": None}
    assert {lot["code"]: lot["amount"] for lot in listed} == amounts
    page = viewer.page("/settlement/?sort=-amount")
    assert "Payable: 33.450 t. Amount: 6,693.35." in " ".join(page.split())
    assert "2 lots have no amount yet" in page
    for url in ("/settlement/", "/api/reports/settlement/"):
        exported = viewer.get(url, {"export": "csv", "outcome": "deduct"}).getvalue().decode("utf-8-sig")
        _, late = csv.DictReader(exported.splitlines())
        figures = [float(late[name]) for name in ("Gross (t)", "Net (t)", "Payable tonnes", "Amount")]
        assert figures == [40, 24, 23.4, 4682.34]
