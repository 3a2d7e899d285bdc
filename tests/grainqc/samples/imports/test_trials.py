"""Sheets of trials: attributes, lines, codes made from them, and columns that become analytes."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from grainqc.samples.models import Analyte, Attribute, Sample


def roles(sheet):
    return [column["attribute"] or column["analyte"] or column["holds"] for column in sheet["columns"]]


def attributes():
    return dict(Sample.objects.values_list("code", "attributes"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sample,Genotype,Protein\nS1,G1,10", "sample cultivar protein"),
        ("Sample,Line,Protein\nS1,DH-12,10", "sample cultivar protein"),
        ("Sample,Line,Protein\nS1,12,10", "sample  protein"),
        ("Sample,Line,Variety,Protein\nS1,East,Aurum,10", "sample  cultivar protein"),
        ("Plot,Line,Site,Protein\n101,G1,N,10\n201,G1,S,11", "sample cultivar site protein"),
        ("Plot,Line,Site,Protein\n101,G1,N,10\n101,G2,S,11", "group cultivar site protein"),
        ("geno,Year,Protein\nG1,2025.0,10\nG1,2026.0,11", "cultivar year protein"),
        ("Year,Site,Genotype,Block,Protein\n2025,N,G1,1,10", "year site cultivar block protein"),
    ],
)
def test_the_preview_suggests_a_trials_columns(sheets, text, expected):
    sheet = sheets.preview(text)
    assert (roles(sheet), sheet["preview"]["refusal"]) == (expected.split(" "), "")


def test_a_line_at_two_sites_is_two_samples_in_any_order_of_columns(sheets, stored):
    sheet = sheets.preview("Genotype,Site,Block,Protein\nG1,North,1,10\nG1,South,1,12\nG1,South,NA,13")
    assert sheet["preview"]["new_attributes"] == ["Site", "Block"]
    assert not Attribute.objects.exists()
    sheets.do("commit", sheet)
    sheets.load("Block,Site,Line,Moisture\n1,North,G1,14")
    assert stored() == {
        "G1-1-North protein 1": 10,
        "G1-1-South protein 1": 12,
        "G1-South protein 1": 13,
        "G1-1-North moisture 1": 14,
    }
    assert attributes()["G1-1-South"] == {"site": "South", "block": "1"}


def test_plots_that_pandas_wrote_with_a_point_are_the_same_samples(sheets):
    sheets.load("Plot,Line,Site,Protein\n101,G1,N,10\n101,G1,S,11")
    sheets.load("Plot,Line,Site,Moisture\n101.0,G1,N,13\n101.0,G1,S,14")
    assert sorted(Sample.objects.values_list("code", "group")) == [("G1-N-101", "101"), ("G1-S-101", "101")]


def test_one_code_at_two_sites_is_an_error_and_not_two_replicates(sheets):
    ((row, column, message),) = sheets.errors("Sample,Site,Protein\nS1,North,10\nS1,South,12")
    assert (row, column) == (3, "Site")
    assert "give each its own code" in message


def test_undoing_restores_attributes_and_removes_the_new_ones(sheets, technician):
    sheets.load("Sample,Site,Protein\nS1,North,10")
    second = sheets.load("Sample,Site,Treatment\nS1,South,N120\nS2,,N0")
    assert second["preview"]["changes"][0]["before"] == "North"
    assert attributes() == {"S1": {"site": "South", "treatment": "N120"}, "S2": {"treatment": "N0"}}
    sheets.do("undo", second)
    assert attributes() == {"S1": {"site": "North"}}
    assert [attribute.key for attribute in Attribute.objects.all()] == ["site"]

    third, url = sheets.load("Sample,Site\nS1,West"), f"/api/samples/{Sample.objects.get().pk}/"
    technician.send(url, {"attributes": {"site": "East"}}, "patch")
    assert "changed" in sheets.do("undo", third, expect=409)["detail"]


def test_an_unknown_column_becomes_an_attribute_and_is_known_next_time(sheets):
    sheet = sheets.preview("Sample,Pôle,地点,Protein\nS1,a,b,10")
    sheets.do("commit", sheets.correct(sheet, *({"index": n, "holds": "attribute"} for n in (1, 2))))
    sheets.load("Sample,地点,POLE,Protein\nS2,d,c,10")
    names = dict(Attribute.objects.values_list("key", "name"))
    assert {names[key]: text for key, text in attributes()["S2"].items()} == {"Pôle": "c", "地点": "d"}


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("Beta-glucan (% dm)", ["4.12", "3.9"], ("beta_glucan", "Beta-glucan", "number", "%", "dry", 2)),
        ("Viscosity (mPa·s)", ["1.5", "NA"], ("viscosity", "Viscosity", "number", "mPa·s", "", 1)),
        ("Yield (t/ha)", ["7", "8"], ("yield", "Yield", "number", "t/ha", "", 0)),
        ("Lodged", ["yes", "No"], ("lodged", "Lodged", "flag", "", "", 1)),
        ("Ear", ["2-row", "6-row"], ("ear", "Ear", "category", "", "", 1)),
    ],
)
def test_an_unknown_column_becomes_an_analyte(sheets, manager, stored, heading, cells, expected):
    sheets.person = manager
    sheet = sheets.preview(f"Sample,{heading}\nS1,{cells[0]}\nS2,{cells[1]}")
    sheets.do("commit", sheets.correct(sheet, {"index": 1, "holds": "new-analyte"}))
    fields = Analyte.objects.values_list("key", "name", "kind", "unit", "basis", "decimals")
    assert fields.last() == expected
    assert f"S1 {expected[0]} 1" in stored()
    sheets.do("undo", sheet)
    assert not fields.filter(key=expected[0])


def test_an_analyte_that_was_chosen_by_mistake_is_removed_again(manager, technician):
    upload = {"file": SimpleUploadedFile("t.csv", b"Sample,Row,Protein\nS1,4,10")}
    url, count = manager.post("/imports/new/", upload)["Location"], Analyte.objects.count()
    assert "New analyte</option>" not in technician.page(url)
    technician.post(f"{url}act/", {"column1-what": "new-analyte"})
    assert Analyte.objects.count() == count
    manager.post(f"{url}act/", {"column1-what": "new-analyte"})
    assert "New analytes" in manager.page(url)
    manager.post(f"{url}act/", {"column1-what": ""})
    assert Analyte.objects.count() == count
    manager.post(f"{url}act/", {"column1-what": "attribute:row"})
    manager.post(f"{url}act/", {"do": "import"})
    assert attributes() == {"S1": {"row": "4"}}


def test_attributes_are_edited_filtered_and_exported_with_samples(sheets, technician):
    sheets.load("Sample,Site,Year,Protein\nS1,North,2025,10\nS2,Süd,2026,11")
    first = Sample.objects.get(code="S1")
    assert 'value="North"' in technician.page(f"/samples/{first.pk}/edit/")
    form = {"code": "S1", "received_at": "2026-01-01T00:00", "attribute-site": " West ", "attribute-year": ""}
    assert technician.post(f"/samples/{first.pk}/edit/", form).status_code == 302
    assert attributes()["S1"] == {"site": "West"}
    assert "site: North, year: 2025" in technician.page(f"/samples/{first.pk}/history/")

    assert [one["code"] for one in technician.read("/api/samples/", site__is="SÜD")["results"]] == ["S2"]
    header, row = technician.get("/samples/?year__is=2026&export=csv").getvalue().decode().splitlines()
    assert ("Site,Year" in header, row.startswith("S2,"), "Süd,2026" in row) == (True, True, True)
    refused = technician.send(f"/api/samples/{first.pk}/", {"attributes": {"sight": "x"}}, "patch", 400)
    assert "no attribute “sight”" in refused["attributes"][0]


@pytest.mark.parametrize("key", ["protein", "Lot", "2025"])
def test_an_attribute_cannot_take_the_key_of_another_column(technician, key):
    assert "key" in technician.send("/api/attributes/", {"name": "Any", "key": key}, expect=400)
