import pytest

from grainqc.certificates.models import Specification
from grainqc.certificates.selectors.judging import describe_version

LIMITS = "/specifications/1/limits/"


def as_a_browser_posts(response):
    rows = response.context["rows"]
    fields = (field for form in (response.context["form"], rows.management_form, *rows) for field in form)
    return {f.html_name: f.value() for f in fields if f.value() is not None and f.value() is not False}


def test_editing_in_the_browser_adds_a_version_and_keeps_the_rest(manager):
    posted = as_a_browser_posts(manager.get(LIMITS))
    added = {"form-9-subject": "sieve:screenings", "form-9-accept_max": "2.25"}
    edited = posted | added | {"form-2-accept_max": "14.5", "form-0-subject": ""}
    changes = manager.post(LIMITS, edited, follow=True).context["changes"]

    assert [change.field for change in changes] == ["Effective from", "Off odour", "Moisture", "Screenings"]
    assert changes[2].after.startswith("≤ 14.5; up to 16.5 deduct 1.2% per unit")
    assert changes[3].after.startswith("≤ 2.25")
    assert "≤ 15.0" in describe_version(Specification.objects.get(pk=1).versions.get(number=1))["Moisture"]
    assert "Someone else changed" in manager.post(LIMITS, posted).text


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ({"analyte": "moisture"}, "least or the most"),
        ({"analyte": "moisture", "accept_min": 5, "accept_max": 4}, "run upwards"),
        ({"analyte": "moisture", "accept_max": 15, "deduct_max": 14, "deduction_percent": 1}, "beyond"),
        ({"analyte": "moisture", "accept_max": 15, "deduct_max": 16}, "go together"),
        ({"analyte": "moisture", "accept_max": 0.05, "decimals": 1}, "more decimals"),
        ({"analyte": "moisture", "accept_max": 15, "basis": "dry"}, "no stated basis"),
        ({"analyte": "moisture", "accept_max": 15, "required": False}, "one required"),
        ({"analyte": "live_pests", "expected": "few"}, "not one of"),
        ({"analyte": "sieve_mass", "accept_max": 1}, "no single value"),
        ({"kind": "mass", "accept_max": 1}, "choose the defect classes"),
        ({"kind": "mass", "classes": [1], "accept_max": 1}, "not a defect"),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused(manager, limit, cause):
    body = {"specification": 1, "limits": [limit]}
    assert cause in manager.send("/api/specification-versions/", body, expect=400)["detail"]
    assert Specification.objects.get(pk=1).versions.count() == 1


def test_a_delivery_can_name_another_specification_of_its_crop(lab, manager, technician):
    feed = manager.send("/api/specifications/", {"name": "Feed", "crop": 1})["id"]
    assert "sets its limits" in manager.page(f"/specifications/{feed}/")
    lab.specify({"analyte": "moisture", "accept_max": 18}, specification=feed)
    lab.enter(sample := lab.receive(specification=feed), moisture=17)
    assert lab.verdict(sample)["verdict"] == "accept"
    technician.send("/api/deliveries/", {"supplier": "X", "crop": 2, "specification": feed}, expect=400)
    assert technician.read("/api/lots/")["count"] == 1

    manager.send(f"/api/specifications/{feed}/", method="delete")
    technician.send("/api/deliveries/", {"supplier": "X", "specification": feed}, expect=400)
    assert manager.send(f"/api/lots/{sample.lot_id}/terms/", {"specification": feed}, "patch")["results"]
