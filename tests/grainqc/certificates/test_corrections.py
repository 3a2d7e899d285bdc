"""A signature made by mistake, and a reopening made by mistake, can both be put right."""

import hashlib

import pytest

from grainqc.calibrations.models import ModelVersion
from grainqc.certificates.models import Certificate, Result
from grainqc.samples.models import Lot, Sample


@pytest.fixture
def withdraw(manager):
    def send(certificate, expect=200, **options):
        body = {"reason": "Wrong truck", **options}
        return manager.send(f"/api/certificates/{certificate['id']}/withdraw/", body, expect=expect)

    return send


@pytest.fixture
def cancel(manager):
    return lambda sample, expect=200: manager.send(
        f"/api/lots/{sample.lot_id}/cancel-reopening/", expect=expect
    )


def test_a_withdrawn_certificate_keeps_its_number_and_pdf_and_is_void(lab, manager, withdraw):
    lab.specify({"analyte": "moisture", "accept_max": 15}, notes="\n".join(["Method"] * 60))
    signed = lab.sign(sample := lab.test(lab.receive()))
    withdraw(signed, 400, reason=" ")
    void = withdraw(signed)
    withdraw(signed, 409)

    assert (void["number"], void["current"], void["withdrawn_by"]) == ("C-000001", False, "manager")
    pages = lab.pages(void["pdf"])
    assert ["VOID" in page and "Reason: Wrong truck" in page for page in pages] == [True, True]
    assert "Moisture 13.0" in pages[0]
    stored = manager.get(void["pdf"], {"as_signed": "true"}).getvalue()
    assert hashlib.sha256(stored).hexdigest() == signed["pdf_sha256"]
    assert "Void" in manager.page(f"/certificates/{void['id']}/")
    assert "is valid until" not in manager.page(sample.lot.get_absolute_url())

    lab.enter(sample, moisture=16)
    again = lab.sign(sample)
    assert (again["number"], again["replaces"], again["outcome"]) == ("C-000002", void["id"], "reject")


@pytest.mark.parametrize("reopened", [False, True])
def test_a_withdrawn_lot_is_not_payable(lab, manager, withdraw, cancel, reopened):
    signed = lab.sign(sample := lab.test(lab.receive()))
    if reopened:
        lab.reopen(sample)
        assert "withdraw" in manager.send(f"/api/lots/{sample.lot_id}/", None, "delete", 409)["detail"]
    assert manager.read("/api/reports/figures/")["outcomes"]["all"]["payable_tonnes"] == 25
    withdraw(signed, archive_lot=True)
    figures = manager.read("/api/reports/figures/")
    assert not figures["outcomes"]["all"]["payable_tonnes"]
    assert figures["left_out"]["archived"] == 1
    cancel(sample, 409)


@pytest.mark.parametrize("retest", [False, True])
def test_a_reopening_can_be_cancelled(lab, technician, manager, cancel, retest):
    signed = lab.sign(sample := lab.test(lab.receive()))
    cancel(sample, 409)
    lab.reopen(sample, retest=retest)
    assert "Cancel the reopening" in manager.page(sample.lot.get_absolute_url())
    lab.specify({"analyte": "moisture", "accept_max": 10})
    technician.send(f"/api/lots/{sample.lot_id}/", {"ticket": "T-1"}, "patch")

    assert cancel(sample).items() >= {"number": "C-000001", "outcome": "accept"}.items()
    assert manager.read("/api/certificates/")["results"] == [signed]
    assert list(Sample.objects.exclude(locked_at=None)) == list(Sample.objects.all()) == [sample]
    assert manager.read("/api/worklist/")["results"] == []


@pytest.mark.parametrize("what", ["lab values", "the lot's details", "labels"])
def test_a_reopening_is_cancelled_only_once_its_changes_are_put_back(lab, technician, scans, cancel, what):
    scans.label(capture := scans.add(sample := lab.test(lab.receive())))
    lab.sign(sample)
    lab.reopen(sample)
    lot, cleared = f"/api/lots/{sample.lot_id}/", [{"extraction": capture.extraction_id, "row": 0}]
    change, put_back = {
        "lab values": (lambda: lab.enter(sample, moisture=14), lambda: lab.enter(sample, moisture=13)),
        "the lot's details": (
            lambda: technician.send(lot, {"tonnes": 30}, "patch"),
            lambda: technician.send(lot, {"tonnes": 25}, "patch"),
        ),
        "labels": (
            lambda: technician.send(f"/api/samples/{sample.pk}/labels/", cleared),
            lambda: scans.label(capture),
        ),
    }[what]
    change()
    assert f"Changed since signing: {what}." in cancel(sample, 409)["detail"]
    put_back()
    cancel(sample)
    assert Lot.objects.get().locked_at


def test_a_cancelled_reopening_keeps_the_predictions_that_were_signed(lab, kernel_model, scans, work, cancel):
    scans.add(sample := lab.test(lab.receive()))
    lab.sign(sample)
    signed = Sample.objects.get(pk=sample.pk).signed_predictions
    lab.technician.send("/api/training-runs/", {"pipeline": "kernels"})
    work()
    lab.manager.send(f"/api/models/{ModelVersion.objects.latest('id').pk}/activate/")
    lab.reopen(sample)
    work()
    cancel(sample)
    assert sample.predictions.count() == 2
    assert (
        Sample.objects.get(pk=sample.pk).signed_predictions
        == signed
        == [sample.predictions.earliest("id").pk]
    )


def test_correcting_a_concession_offers_it_again_and_does_not_end_it_unasked(lab, manager):
    sample = lab.test(lab.receive(), protein=12.4)
    lab.sign(sample, concession_reason="For blending", concession_deduction_percent=4)
    lab.reopen(sample)
    page = manager.page(f"/lots/{sample.lot_id}/intake/")
    assert "For blending</textarea>" in page
    assert 'value="4.00"' in page
    assert "Sign: reject" not in page
    assert f'value="{sample.lot_id}:' not in manager.page("/worklist/sign/")
    assert "by concession" in lab.sign(sample, expect=409)["detail"]
    assert lab.sign(sample, end_concession=True)["outcome"] == "reject"


def test_another_sample_can_be_named_when_the_governing_one_is_archived(lab, technician, manager, new_sample):
    first = lab.receive()
    second = new_sample("second", lot=first.lot)
    technician.send(f"/api/samples/{first.pk}/", {"archived": True}, "patch")
    choices = (
        manager.page(first.lot.get_absolute_url()).partition('name="sample"')[2].partition("</select>")[0]
    )
    assert f'value="{second.pk}"' in choices
    assert "selected" not in choices


def test_a_replacement_lists_its_new_tonnage(lab, technician, manager):
    lab.sign(sample := lab.test(lab.receive()))
    lab.reopen(sample)
    technician.send(f"/api/lots/{sample.lot_id}/", {"tonnes": 2.5}, "patch")
    page = manager.page(f"/certificates/{lab.sign(sample)['id']}/")
    assert "Barley, 2.5 t" in page.partition("→")[2]
    assert "Payable: 25 t → 2.5 t" in page


def test_a_trace_shows_the_labels_as_they_were_signed(lab, technician, manager, scans, classes):
    lab.specify({"kind": "count", "classes": [classes["halves"]], "accept_max": 90})
    scans.label(capture := scans.add(sample := lab.receive(), {"good": 9, "halves": 3}))
    lab.sign(sample)
    trace = f"/certificates/{Certificate.objects.get().pk}/results/{Result.objects.get(zone='accept').pk}/"
    assert "as they are today" not in manager.page(trace)
    lab.reopen(sample)
    relabelled = {"extraction": capture.extraction_id, "defect_class": classes["halves"]}
    technician.send(f"/api/samples/{sample.pk}/labels/", [relabelled | {"row": row} for row in range(12)])
    lab.sign(sample)
    page = manager.page(trace)
    assert page.count('class="kernel"') == 3
    assert "as they are today" in page


def test_a_sum_that_rejects_before_it_is_complete_states_its_least_and_is_reported(lab, manager, classes):
    lab.specify({"kind": "mass", "classes": [classes["halves"], classes["ergot"]], "accept_max": 3})
    lab.pick(sample := lab.receive(), {"halves": 10})
    signed = lab.sign(sample)
    assert signed["results"][0].items() >= {"zone": "reject", "value": 10, "text": "≥ 10.0"}.items()
    assert "≥ 10.0 %" in lab.pages(signed["pdf"])[0]
    assert manager.read("/api/reports/figures/")["quality"][0]["lots_beyond_limit"] == 1
