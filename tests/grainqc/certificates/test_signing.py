import hashlib

import pytest
from rest_framework.test import APIClient

from grainqc.accounts.services import issue_token
from grainqc.certificates.models import Certificate
from grainqc.common.storage import store_bytes
from grainqc.samples.models import Sample


def test_a_certificate_states_all_that_it_must_in_any_script(lab, administrator, viewer):
    administrator.send("/api/labs/1/", {"name": "Słodownia Żółć", "time_zone": "Asia/Shanghai"}, "patch")
    notes = "\n".join(f"Method {number}" for number in range(60))
    lab.specify({"analyte": "moisture", "accept_max": 15}, notes=notes)
    sample = lab.receive("北大荒 <b>=1+1</b> &amp;", received_at="2026-07-31T22:00Z")
    certificate = lab.sign(lab.test(sample))

    first, second = lab.pages(certificate["pdf"])
    stated = [
        *("Słodownia Żółć", "C-000001", "Page 1 of 2", "北大荒 <b>=1+1</b> &amp;", sample.code, "Tested"),
        *("Received 2026-08-01 06:00", "(example) v2", "Moisture 13.0 % measured ≤ 15.0 Accept"),
    ]
    assert [words for words in stated if words not in first] == []
    closing = ["Page 2 of 2", "rounded half up", "only to the sample tested", "Authorised by manager"]
    assert [words for words in closing if words not in second] == []
    assert "SIMULATED" not in first
    assert "<b>=1+1" not in viewer.page(f"/certificates/{certificate['id']}/")


@pytest.mark.parametrize("per_unit", [True, False])
def test_a_certificate_explains_a_deduction_per_unit_only_if_a_limit_has_one(lab, per_unit):
    deduction = {"deduct_max": 16, "deduction_percent": 1, "per_unit": per_unit}
    lab.specify({"analyte": "moisture", "accept_max": 15, **deduction})
    certificate = lab.sign(lab.test(lab.receive()))

    assert ("“per unit” is multiplied" in " ".join(lab.pages(certificate["pdf"]))) == per_unit


def test_a_certificate_s_page_keeps_the_closing_note_that_it_was_signed_with(lab, viewer):
    certificate = lab.sign(lab.test(lab.receive()))
    page, note = f"/certificates/{certificate['id']}/", "do not include errors from the way the sample"
    assert note in viewer.page(page)
    assert note in " ".join(lab.pages(certificate["pdf"]))

    earlier = Certificate.objects.get().statement
    del earlier["scope"]
    Certificate.objects.update(statement=earlier)
    assert note not in viewer.page(page)
    assert "No interval covers how the lot was sampled." in viewer.page(page)


def test_the_pdf_is_fetched_with_a_token(lab, viewer):
    lab.sign(lab.test(lab.receive()))
    program = APIClient(headers={"Authorization": f"Token {issue_token(viewer.user)[1]}"})
    (listed,) = program.get("/api/certificates/").json()["results"]
    content = program.get(listed["pdf"], headers={"Accept": "application/pdf"}).getvalue()
    assert hashlib.sha256(content).hexdigest() == listed["pdf_sha256"]
    assert APIClient().get(listed["pdf"]).status_code == 401


def test_whoever_entered_a_result_signs_only_in_a_one_person_lab(lab, technician, manager, administrator):
    sample = lab.test(lab.receive())
    technician.send(f"/api/lots/{sample.lot_id}/sign/", {"seen": lab.verdict(sample)["stamp"]}, expect=403)
    manager.send(f"/api/samples/{sample.pk}/values/", [{"analyte": "moisture", "value": 12}])
    assert "another manager" in lab.sign(sample, expect=409)["detail"]
    administrator.send("/api/labs/1/", {"may_sign_own_results": True}, "patch")
    assert lab.sign(sample)["signed_by"] == "manager"


@pytest.mark.parametrize("replicate", [1, 2])
def test_withdrawing_a_value_counts_as_entering_a_result_until_it_is_typed_again(lab, manager, replicate):
    optional = {"analyte": "moisture", "accept_max": 15, "required": False}
    lab.specify({"analyte": "protein", "accept_max": 12}, optional)
    sample, wet = lab.test(lab.receive()), {"analyte": "moisture", "replicate": replicate, "value": 22}
    lab.enter(sample, wet)
    manager.send(f"/api/samples/{sample.pk}/values/", [wet | {"value": None}])
    assert "another manager" in lab.sign(sample, expect=409)["detail"]
    lab.enter(sample, wet)
    assert lab.sign(sample)["outcome"] == "reject"


def test_clearing_a_label_counts_as_entering_a_result(lab, manager, scans):
    scans.label(capture := scans.add(sample := lab.test(lab.receive())))
    manager.send(f"/api/samples/{sample.pk}/labels/", [{"extraction": capture.extraction_id, "row": 0}])
    assert "another manager" in lab.sign(sample, expect=409)["detail"]


@pytest.mark.parametrize("edit", ["tray_class", "archived"])
def test_editing_a_capture_counts_as_entering_a_result(lab, manager, scans, classes, edit):
    capture = scans.add(sample := lab.test(lab.receive()))
    change = {"tray_class": classes["good"], "archived": True}[edit]
    manager.send(f"/api/captures/{capture.pk}/", {edit: change}, "patch")
    assert "another manager" in lab.sign(sample, expect=409)["detail"]


@pytest.mark.parametrize("change", ["value", "tonnes", "specification"])
@pytest.mark.parametrize("while_signing", [False, True])
def test_only_what_the_manager_saw_is_signed(lab, technician, manager, monkeypatch, change, while_signing):
    sample = lab.test(lab.receive())
    meddle = {
        "value": lambda: lab.enter(sample, moisture=13.01),
        "tonnes": lambda: technician.send(f"/api/lots/{sample.lot_id}/", {"tonnes": 26}, "patch"),
        "specification": lambda: lab.specify({"analyte": "moisture", "accept_max": 15}),
    }[change]
    seen = lab.verdict(sample)["stamp"]
    if while_signing:
        monkeypatch.setattr(
            "grainqc.certificates.services.signing.store_bytes", lambda _pdf: (meddle(), "0" * 64)[1]
        )
    else:
        meddle()
    assert (
        "changed after you opened"
        in manager.send(f"/api/lots/{sample.lot_id}/sign/", {"seen": seen}, expect=409)["detail"]
    )
    assert not Certificate.objects.exists()


def test_a_signer_who_is_overtaken_takes_the_next_number(lab, monkeypatch):
    slow, quick = lab.test(lab.receive()), lab.test(lab.receive())

    def overtake(pdf):
        monkeypatch.undo()
        lab.sign(quick)
        return store_bytes(pdf)

    monkeypatch.setattr("grainqc.certificates.services.signing.store_bytes", overtake)
    certificate = lab.sign(slow)
    assert list(Certificate.objects.values_list("number", flat=True)) == ["C-000002", "C-000001"]
    assert "C-000002" in lab.pages(certificate["pdf"])[0]


def test_a_concession_stands_beside_the_computed_verdict(lab):
    assert "Incomplete" in lab.sign(untested := lab.receive(), expect=409)["detail"]
    assert lab.sign(untested, concession_reason="No time")["deciding_name"] == "Results missing"
    lab.sign(lab.test(lab.receive()), expect=400, concession_reason="Not needed")
    sample = lab.test(lab.receive(), protein=12.4)
    lab.sign(sample, expect=400, concession_deduction_percent=4)
    signed = lab.sign(sample, concession_reason="For blending", concession_deduction_percent=4)
    assert (signed["verdict"], signed["outcome"], signed["payable_tonnes"]) == ("reject", "concession", 24)
    assert "Computed verdict: reject. Deciding factor: Protein." in lab.pages(signed["pdf"])[0]


def test_a_correction_needs_a_reason_keeps_the_old_values_and_replaces(lab, manager):
    sample = lab.test(lab.receive(), moisture=18)
    old = lab.sign(sample)
    manager.send(f"/api/lots/{sample.lot_id}/reopen/", {"reason": " "}, expect=400)
    lab.reopen(sample, "13 was read as 18")
    lab.enter(sample, moisture=13)
    new = lab.sign(sample)

    assert (new["outcome"], new["replaces"], new["first_signed_at"]) == (
        "accept",
        old["id"],
        old["signed_at"],
    )
    assert "Replaces certificate C-000001. Reason: 13 was read as 18" in lab.pages(new["pdf"])[0]
    assert manager.read("/api/certificates/")["results"] == [new, old | {"current": False}]
    assert "Moisture: 18.0 % → 13.0 %" in manager.page(f"/certificates/{new['id']}/")
    assert "No longer valid" in manager.page(f"/certificates/{old['id']}/")
    assert "13 was read as 18" in manager.page(f"/lots/{sample.lot_id}/history/")
    moisture = Certificate.objects.get(pk=old["id"]).results.get(factor="moisture")
    assert "18 %" in manager.page(f"/certificates/{old['id']}/results/{moisture.pk}/")


def test_a_retest_is_a_new_sample_and_the_old_one_stays_frozen(lab, technician):
    first = lab.test(lab.receive(), moisture=18)
    lab.sign(first)
    retest = Sample.objects.get(pk=lab.reopen(first, "Disputed", retest=True)["sample"])
    assert (retest.retest_of, lab.verdict(retest)["verdict"]) == (first, "incomplete")
    technician.send(f"/api/samples/{first.pk}/values/", [{"analyte": "moisture", "value": 12}], expect=409)
    assert lab.sign(lab.test(retest))["sample"] == retest.pk
    assert "Rejected" in technician.page(first.get_absolute_url())


def test_a_simulated_sample_gets_a_marked_certificate_outside_the_real_series(lab):
    sample = lab.test(lab.receive())
    Sample.objects.filter(pk=sample.pk).update(simulated=True)
    signed = lab.sign(sample)
    assert (signed["number"], signed["simulated"]) == ("SIM-000001", True)
    assert all("SIMULATED DATA" in page for page in lab.pages(signed["pdf"]))
    assert lab.sign(lab.test(lab.receive()))["number"] == "C-000001"


def test_a_capture_that_is_being_measured_holds_the_signature_up(lab, technician, scans, work):
    sample = lab.test(lab.receive())
    technician.upload([scans.file()], sample=sample.pk)
    assert "being measured" in lab.sign(sample, expect=409)["detail"]
    work()
    lab.sign(sample)


def test_no_sample_joins_a_signed_lot(lab, technician, sample):
    lab.sign(signed := lab.test(lab.receive()))
    for joining in ({"lot": signed.lot_id}, {"retest_of": signed.pk}):
        assert "reopen" in technician.send("/api/samples/", {"code": "late"} | joining, expect=409)["detail"]
    technician.send(f"/api/samples/{sample.pk}/", {"lot": signed.lot_id}, "patch", expect=409)
    form = {"code": "late", "lot": signed.lot.code, "received_at": "2026-01-01T00:00"}
    assert "has been signed" in technician.post("/samples/new/", form).text
    lab.reopen(signed)
    technician.send(f"/api/samples/{sample.pk}/", {"lot": signed.lot_id}, "patch")


def test_a_lot_dated_in_the_future_is_not_signed(lab):
    sample = lab.receive(received_at="2199-01-01T08:00Z")
    assert "a date in the future" in lab.sign(sample, expect=409)["detail"]
