"""Suppliers at the gate, signing many lots, and release by a technician."""

import pytest

from grainqc.certificates.models import Certificate
from grainqc.certificates.services.lots import refresh_worklist
from grainqc.samples.models import Lot, Supplier
from grainqc.samples.supplier_names import SupplierNames

MOISTURE = {"analyte": "moisture", "accept_max": 15, "deduct_max": 17, "deduction_percent": 2}


@pytest.fixture
def tested(lab):
    lab.specify(MOISTURE)

    def receive(moisture):
        lab.enter(sample := lab.receive(), moisture=moisture)
        return sample

    return receive


def test_a_delivery_gets_its_suppliers_usual_specification_for_its_crop(lab, manager):
    def named(**details):
        return Lot.objects.get(pk=lab.receive(**details).lot_id).standing.specification_id

    feed = manager.send("/api/specifications/", {"name": "Feed", "crop": 1})["id"]
    supplier = manager.send("/api/suppliers/", {"name": "North Farm"})["id"]
    manager.send("/api/usual-specifications/", {"supplier": supplier, "specification": feed})
    manager.send("/api/usual-specifications/", {"supplier": supplier, "specification": 1}, expect=400)
    assert "North Farm: Feed" in manager.page(f"/suppliers/{supplier}/")
    assert [named(), named(specification=1), named(crop=2), named(supplier="South")] == [feed, 1, None, None]
    manager.send(f"/api/specifications/{feed}/", method="delete")
    assert named() is None


@pytest.mark.parametrize(
    ("typed", "queried"),
    [
        *(
            (name, True)
            for name in ("Nort Farm", "NorthFarm", "North Farms Ltd.", "Farm, North", "Nörth Farm")
        ),
        *((name, False) for name in ("north  FARM", "South Farm", "North Farm 2", "Ltd")),
    ],
)
def test_which_names_are_near_duplicates(db, typed, queried):
    Supplier.objects.create(name="North Farm")
    assert bool(SupplierNames().similar(typed)) == queried


@pytest.mark.parametrize(("url", "field"), [("/deliveries/new/", "supplier"), ("/suppliers/new/", "name")])
def test_a_page_queries_a_near_duplicate_supplier(technician, url, field):
    Supplier.objects.create(name="North Farm")
    assert "This is a new supplier" not in technician.page(url)
    asked = technician.post(url, {field: "Nort Farm"}).text
    assert "nearly the same as “North Farm”" in asked
    assert "This is a new supplier" in asked
    assert (Supplier.objects.count(), Lot.objects.count()) == (1, 0)
    technician.post(url, {field: "Nort Farm", "new_supplier": "on"})
    assert Supplier.objects.count() == 2


def test_the_api_names_a_near_duplicate_supplier_or_refuses_it(technician):
    Supplier.objects.create(name="North Farm")
    technician.send("/api/deliveries/", {"supplier": "Nort Farm", "new_supplier": False}, expect=409)
    assert technician.send("/api/deliveries/", {"supplier": "Nort Farm"})["similar_suppliers"] == [
        "North Farm"
    ]


def test_a_manager_signs_the_ticked_lots_but_none_that_has_changed(lab, tested, manager):
    *_, changed = [tested(moisture) for moisture in (14, 16, 20, 13)]
    refresh_worklist(seconds=60)
    page = manager.get("/worklist/sign/")
    assert page.text.count(" checked") == 3  # not the rejected one
    ticked = {"lots": [f"{verdict.lot.pk}:{verdict.stamp}" for verdict, _ in page.context["rows"]]}
    lab.enter(changed, moisture=14.5)
    for _click in range(2):
        answer = manager.post("/worklist/sign/", ticked, follow=True).text
        assert "3 lots are signed." in answer
        assert "changed after you opened the page" in answer
    assert [signed.outcome for signed in Certificate.objects.order_by("id")] == ["accept", "deduct", "reject"]


def test_signing_many_says_when_it_had_no_time_to_judge_them_all(tested, manager, monkeypatch):
    monkeypatch.setattr("grainqc.certificates.views.SIGNING_REFRESH_BUDGET_S", 0)  # time for one lot
    tested(14), tested(13)
    pages = [manager.get("/worklist/sign/") for _reload in range(2)]
    assert [len(page.context["rows"]) for page in pages] == [1, 2]
    assert ["still being updated" in page.text for page in pages] == [True, False]


def test_a_lab_may_let_technicians_release_what_is_accepted_in_full(lab, tested, technician, administrator):
    def seen(sample):
        return {"lot": sample.lot_id, "seen": lab.verdict(sample)["stamp"]}

    good, other, wet = tested(14), tested(13), tested(16)
    technician.send(f"/api/lots/{good.lot_id}/sign/", seen(good), expect=403)
    assert "Release…" not in technician.page(good.get_absolute_url())
    administrator.send("/api/labs/1/", {"technicians_may_release": True}, "patch")
    assert "Release…" in technician.page(good.get_absolute_url())
    assert f"/api/lots/{good.lot_id}/sign/" in technician.page(f"/lots/{good.lot_id}/intake/")
    assert technician.send(f"/api/lots/{good.lot_id}/sign/", seen(good))["signed_by"] == str(technician.user)

    technician.send(f"/api/lots/{wet.lot_id}/sign/", seen(wet) | {"concession_reason": "Fine"}, expect=409)
    lab.reopen(good)
    answer = technician.send("/api/worklist/sign/", {"lots": [seen(good), seen(wet), seen(other)]})
    assert [signed["lot"] for signed in answer["signed"]] == [other.lot_id]
    assert [refused["detail"] for refused in answer["refused"]] == [
        f"A manager must sign lot {sample.lot}." for sample in (good, wet)
    ]
