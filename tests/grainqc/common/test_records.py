"""What every kind of record gets from its register, shown on suppliers."""

import csv

import pytest
from django.apps import apps

from grainqc.common.models import Record
from grainqc.samples.models import Lot, Supplier


@pytest.fixture
def supplier(technician):
    return Supplier.objects.get(pk=technician.send("/api/suppliers/", {"name": "North Farm"})["id"])


def test_every_record_has_a_history():
    assert all(hasattr(model, "history") for model in apps.get_models() if issubclass(model, Record))


def test_the_history_says_who_changed_what_by_page_and_by_api(technician, manager, supplier):
    manager.post(f"/suppliers/{supplier.pk}/edit/", {"name": "South Farm", "seen_revision": 1})

    changed, created = technician.read(f"/api/suppliers/{supplier.pk}/history/")["results"]
    assert (created["by"], changed["by"]) == ("technician", "manager")
    assert changed["differences"] == [{"field": "Name", "before": "North Farm", "after": "South Farm"}]
    assert "South Farm" in technician.page(f"/suppliers/{supplier.pk}/history/")


def test_the_second_of_two_editors_is_told_and_overwrites_nothing(technician, manager, supplier):
    manager.send(f"/api/suppliers/{supplier.pk}/", {"address": "Mill Lane"}, "patch")

    page = technician.post(f"/suppliers/{supplier.pk}/edit/", {"name": "Mine", "seen_revision": 1})
    technician.send(f"/api/suppliers/{supplier.pk}/", {"name": "Mine", "revision": 1}, "patch", expect=409)
    assert "Someone else changed" in page.text
    assert Supplier.objects.values_list("name", "address").get() == ("North Farm", "Mill Lane")


def test_page_and_api_refuse_the_same_name_in_another_case(technician, supplier):
    assert "already in use" in technician.post("/suppliers/new/", {"name": "NORTH FARM"}).text
    assert "already in use" in str(technician.send("/api/suppliers/", {"name": "north farm"}, expect=400))


def test_a_record_in_use_is_archived_and_an_unused_one_deleted(technician, supplier):
    unused = technician.send("/api/suppliers/", {"name": "Typo"})["id"]
    technician.send("/api/lots/", {"code": "L-1", "supplier": supplier.pk})

    for pk in (supplier.pk, unused):
        technician.send(f"/api/suppliers/{pk}/", method="delete")
    assert list(Supplier.objects.values_list("name", "archived")) == [("North Farm", True)]
    assert "North Farm" not in technician.page("/lots/new/") + technician.page("/suppliers/")
    assert "North Farm" in technician.page(f"/lots/{Lot.objects.get().pk}/edit/")


def test_a_list_searches_sorts_pages_and_exports_what_it_shows(viewer):
    Supplier.objects.bulk_create(Supplier(name=f"Farm {number:02}") for number in range(60))
    Supplier.objects.create(name="=Mill <b>")

    second_page = viewer.page("/suppliers/?q=farm&sort=-name&page=2")
    assert "51–60 of 60" in second_page
    assert second_page.index("Farm 09") < second_page.index("Farm 00")
    assert "=Mill &lt;b&gt;" in viewer.page("/suppliers/?q=mill")
    exported = viewer.get("/suppliers/?q=mill&export=csv").getvalue().decode("utf-8-sig")
    assert [row["Name"] for row in csv.DictReader(exported.splitlines())] == ["'=Mill <b>"]


def test_a_form_takes_a_lot_by_its_typed_code(technician):
    lot = technician.send("/api/lots/", {"code": "007"})
    fields = {"code": "S", "received_at": "2027-01-01T10:00"}

    assert "There is no “7”" in technician.post("/samples/new/", fields | {"lot": "7"}).text
    technician.post("/samples/new/", fields | {"lot": " 007"})
    (sample,) = technician.read("/api/samples/")["results"]
    assert sample["lot"] == lot["id"]
    assert 'value="007"' in technician.page(f"/samples/{sample['id']}/edit/")


def test_a_history_says_which_lab_value_was_corrected(technician, sample):
    for values in ({"moisture": 18, "live_pests": "no"}, {"moisture": 13}):
        typed = [{"analyte": key, "value": value} for key, value in values.items()]
        technician.send(f"/api/samples/{sample.pk}/values/", typed)

    corrected, *earlier = technician.read(f"/api/samples/{sample.pk}/history/")["results"]
    assert corrected["record"].endswith("(Moisture)")
    assert corrected["differences"] == [{"field": "Value", "before": "18", "after": "13"}]
    pests = next(change for change in earlier if "Live pests" in change["record"])
    assert {"field": "Yes or no", "before": "", "after": "no"} in pests["differences"]


def test_a_conflict_shows_both_values_and_the_form_then_keeps_both_edits(technician, manager, supplier):
    manager.send(f"/api/suppliers/{supplier.pk}/", {"name": "Theirs", "address": "Mill Lane"}, "patch")
    both = "Name: now “Theirs”, yours “Mine”."

    stale = {"name": "Mine", "revision": 1}
    assert both in technician.send(f"/api/suppliers/{supplier.pk}/", stale, "patch", expect=409)["detail"]
    page = technician.post(f"/suppliers/{supplier.pk}/edit/", {"name": "Mine", "seen_revision": 1})
    assert both in page.text
    shown = {field.name: field.value() or "" for field in page.context["form"]}
    technician.post(f"/suppliers/{supplier.pk}/edit/", shown)
    assert Supplier.objects.values_list("name", "address").get() == ("Mine", "Mill Lane")


def test_a_deleted_record_keeps_its_history(technician, supplier):
    technician.send(f"/api/suppliers/{supplier.pk}/", method="delete")

    assert technician.read(f"/api/suppliers/{supplier.pk}/history/")["results"][0]["action"] == "Deleted"
    assert "North Farm" in technician.page(f"/suppliers/{supplier.pk}/history/")
    assert technician.get("/suppliers/999/history/").status_code == 404
