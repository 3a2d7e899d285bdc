import re
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from grainqc.certificates.models import Limit, Specification
from grainqc.certificates.selectors.judging import describe_version, zone_of_interval
from grainqc.certificates.selectors.verdicts import specification_in_force
from grainqc.samples.models import Lot

LIMITS = "/specifications/1/limits/"
MOISTURE = {"analyte": "moisture", "accept_max": 14.5}


def bands(*pairs):
    return {"bands": [{"to": to, "deduction_percent": percent} for to, percent in pairs]}


def as_a_browser_posts(response):
    rows = response.context["rows"]
    fields = (field for form in (response.context["form"], rows.management_form, *rows) for field in form)
    posted = {f.html_name: f.value() for f in fields if f.value() is not None and f.value() is not False}
    for row in rows:
        pairs = posted.pop(name := row["bands"].html_name, [])
        posted |= {f"{name}-to": [to for to, _ in pairs], f"{name}-percent": [cut for _, cut in pairs]}
    return posted


def test_editing_in_the_browser_adds_a_version_and_keeps_the_rest(manager):
    posted = as_a_browser_posts(manager.get(LIMITS))
    added = {"form-12-subject": "sieve:4", "form-12-accept_max": "2.25"}
    edited = posted | added | {"form-2-accept_max": "14.5", "form-0-DELETE": "on"}
    changes = manager.post(LIMITS, edited, follow=True).context["changes"]

    assert [change.field for change in changes] == ["Effective from", "Off odour", "Moisture", "pan"]
    assert changes[2].after.startswith("≤ 14.5; up to 16.5 deduct 1.2% per unit")
    assert changes[3].after.startswith("≤ 2.25")
    assert "≤ 15.0" in describe_version(Specification.objects.get(pk=1).versions.get(number=1))["Moisture"]
    conflict = manager.post(LIMITS, posted)
    assert re.search("Someone else changed.*Moisture: now “≤ 14.5.*yours “≤ 15.0", conflict.text)
    assert manager.post(LIMITS, posted | {"based_on": conflict.context["form"]["based_on"].value()}).url


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ({"analyte": "moisture"}, "or both"),
        ({"analyte": "moisture", "accept_min": 5, "accept_max": 4}, "rise from left to right"),
        (
            {"analyte": "moisture", "accept_max": 15, "deduct_max": 14, "deduction_percent": 1},
            "value beside it",
        ),
        ({"analyte": "moisture", "accept_max": 15, "deduct_max": 16}, "a deduction needs both"),
        ({"analyte": "moisture", "accept_max": 0.05, "decimals": 1}, "more decimals"),
        ({"analyte": "moisture", "accept_max": 15, "basis": "dry"}, "no moisture basis"),
        ({"analyte": "moisture", "accept_max": 15, "required": False}, "one required"),
        ({"analyte": "live_pests", "expected": "few"}, "not one of"),
        ({"analyte": "sieve_mass", "accept_max": 1}, "several values"),
        (MOISTURE | bands((14, 1)), "end outside"),
        (MOISTURE | bands((15, 1), (15, 2)), "same value"),
        (MOISTURE | bands((15, 2), (16, 1)), "deduct more"),
        (MOISTURE | bands((15, 1)) | {"per_unit": True}, "either"),
        (MOISTURE | bands((15, 1)) | {"deduct_max": 16}, "a deduction needs both"),
        (MOISTURE | bands((15.05, 1), (16, 2)) | {"decimals": 1}, "more decimals"),
        ({"analyte": "live_pests", "expected": "no"} | bands((1, 1)), "not a number"),
        ({"kind": "mass", "accept_max": 1}, "needs at least one defect class"),
        ({"kind": "mass", "classes": [1], "accept_max": 1}, "not a defect"),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(manager, limit, cause):
    body = {"specification": 1, "limits": [limit]}
    assert cause in manager.send("/api/specification-versions/", body, expect=400)["detail"]
    assert Specification.objects.get(pk=1).versions.count() == 1


def test_a_delivery_can_name_another_specification_of_its_crop(lab, manager, technician):
    feed = manager.send("/api/specifications/", {"name": "Feed", "crop": 1})["id"]
    assert "has no limits yet" in manager.page(f"/specifications/{feed}/")
    lab.specify({"analyte": "moisture", "accept_max": 18}, specification=feed)
    lab.enter(sample := lab.receive(specification=feed), moisture=17)
    assert lab.verdict(sample)["verdict"] == "accept"
    technician.send("/api/deliveries/", {"supplier": "X", "crop": 2, "specification": feed}, expect=400)
    assert technician.read("/api/lots/")["count"] == 1

    manager.send(f"/api/specifications/{feed}/", method="delete")
    technician.send("/api/deliveries/", {"supplier": "X", "specification": feed}, expect=400)
    assert manager.send(f"/api/lots/{sample.lot_id}/terms/", {"specification": feed}, "patch")["results"]


def test_a_result_gets_only_the_deduction_of_its_own_band(lab):
    lab.specify(MOISTURE | {"accept_min": 10} | bands((17, 4), (15, 1), (16, 2.5), (9, 0.5), (8, 3)))
    sample, found = lab.receive(), {}
    expected = {7.9: "reject", 8: 3, 8.9: 3, 9: 0.5, 10: "accept", 14.5: "accept", 14.6: 1, 15.04: 1}
    expected |= {15.05: 2.5, 17: 4, 17.1: "reject"}
    for moisture in expected:
        lab.enter(sample, moisture=moisture)
        verdict = lab.verdict(sample)
        found[moisture] = verdict["deduction_percent"] or verdict["verdict"]
    assert found == expected
    assert "up to 15.0 deduct 1%; down to 8.0 deduct 3%" in verdict["results"][0]["limit_text"]

    limit = Limit.objects.latest("id")
    assert limit.thresholds() == [8, 9, 10, 14.5, 15, 16, 17]
    assert zone_of_interval(limit, Decimal("15.1"), Decimal(16)) == "deduct"
    assert zone_of_interval(limit, Decimal(15), Decimal(16)) == "review"


def test_bands_and_the_price_survive_an_edit_on_the_page_or_through_the_api(lab, manager):
    added = {"form-2-per_unit": "", "form-2-bands-to": [18, ""], "form-2-bands-percent": [3, ""]}
    manager.post(LIMITS, as_a_browser_posts(manager.get(LIMITS)) | added | {"price_per_tonne": "210.5"})
    shown = manager.post(LIMITS, as_a_browser_posts(manager.get(LIMITS)), follow=True).context
    assert (shown["shown"].number, shown["changes"]) == (3, [])
    terms = dict(shown["terms"])
    moisture = next(row for row in shown["limits"] if row["limit"].name == "Moisture")
    assert moisture["accepted"] == "≤ 15.0"
    assert moisture["deductions"][:2] == ["up to 16.5 deduct 1.2%", "up to 18.0 deduct 3%"]
    assert terms["Price per tonne"] == "210.50"
    read = manager.read(f"/api/specification-versions/{shown['shown'].pk}/")
    manager.send("/api/specification-versions/", read)
    assert manager.get("/specifications/1/").context["changes"] == []


def test_a_row_with_figures_but_no_subject_is_not_dropped(manager):
    posted = as_a_browser_posts(manager.get(LIMITS))
    for slip in ({"form-12-accept_max": "0"}, {"form-2-subject": ""}):
        assert "Choose what this limit is for" in manager.post(LIMITS, posted | slip).text
    assert Specification.objects.get(pk=1).versions.count() == 1


def test_an_automatic_name_follows_a_changed_subject(lab, manager):
    def names():
        return [limit.name for limit in Specification.objects.get(pk=1).versions.first().limits.all()]

    lab.specify({"analyte": "protein", "accept_max": 14}, {"kind": "full", "accept_min": 9, "name": "Plump"})
    changed = {"form-0-subject": "number:moisture", "form-1-subject": "sieve:screenings"}
    manager.post(LIMITS, as_a_browser_posts(manager.get(LIMITS)) | changed)
    assert names() == ["Moisture", "Plump"]
    lab.specify({"analyte": "protein", "accept_max": 14, "name": "Moisture"})
    assert names() == ["Protein"]


def test_a_version_dated_far_ahead_neither_blocks_nor_outlives_the_next(lab, manager):
    lab.specify(MOISTURE, effective_from="2072-01-01")
    assert "does not start until 2072-01-01" in manager.page(LIMITS)
    lab.specify(MOISTURE | {"accept_max": 18}, effective_from="2026-01-01")
    for received in ("2026-06-01T09:00Z", "2072-06-01T09:00Z"):
        lot = Lot.objects.get(pk=lab.receive().lot_id)
        lot.received_at = datetime.fromisoformat(received)
        assert specification_in_force(lot).number == 3


def test_a_first_version_covers_the_lots_that_wait_for_it(lab, manager):
    feed = manager.send("/api/specifications/", {"name": "Feed", "crop": 1})["id"]
    yesterday = timezone.now() - timedelta(days=1)
    lab.enter(sample := lab.receive(specification=feed, received_at=yesterday), moisture=14)
    form = manager.get(f"/specifications/{feed}/limits/").context["form"]
    assert form["effective_from"].value() == yesterday.date()
    manager.send("/api/specification-versions/", {"specification": feed, "limits": [MOISTURE]})
    assert lab.verdict(sample)["verdict"] == "accept"
