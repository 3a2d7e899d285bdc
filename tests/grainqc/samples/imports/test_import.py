"""Previewing, importing and undoing."""

from datetime import date

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from grainqc.samples.imports.preview import build_preview
from grainqc.samples.models import Analyte, Crop, Cultivar, LabValue, Lot, Sample, SheetImport

MILLING = """Sample,Cultivar,Plot,Lot,Paddy (g),Brown rice (g),Milled rice (g),Head rice (g)
007,Koshi,P1,L1,250,200,175,150
007,koshi,P1,L1,250,205,180,140
008,Nanjing,P2,L1,200,160,140,
"""


def test_a_milling_sheet_gives_rice_samples_with_rates(sheets, reference):
    sheet = sheets.preview(MILLING)
    assert sheet["preview"]["new_samples_by_crop"] == {"Rice": 2}
    assert (sheet["preview"]["new_cultivars"], sheet["preview"]["new_lots"]) == (["Koshi", "Nanjing"], ["L1"])
    assert not Sample.objects.exists()

    assert sheets.do("commit", sheet)["status"] == "imported"
    assert [reference("007", key) for key in ("BRR", "MRR", "HRR")] == [81, 71, 58]
    assert reference("008", "HRR") is None
    sample = Sample.objects.get(code="007")
    assert list(map(str, (sample.crop, sample.cultivar, sample.lot, sample.group))) == [
        "Rice",
        "Koshi",
        "L1",
        "P1",
    ]
    assert "Head rice rate" in sheets.person.page(sample.get_absolute_url())


def test_one_bad_row_stops_all_until_it_is_left_out(sheets, stored):
    sheet = sheets.preview("Sample,MRR,HRR\nA,70,60\nA,60,70\nA,71,61\n")
    assert "row 3, column “HRR”: HRR 70% is above MRR 60%" in sheets.do("commit", sheet, 400)["detail"]
    assert not Sample.objects.exists()

    sheets.do("commit", sheets.correct(sheet, left_out=[3]))
    assert stored() == {"A MRR 1": 70, "A HRR 1": 60, "A MRR 3": 71, "A HRR 3": 61}


def test_changes_are_shown_and_blanks_erase_nothing(sheets, new_sample, enter, stored):
    sample = new_sample("S-1", group="North")
    enter(sample, moisture=12, protein=10, germination=98)
    sheet = sheets.preview("Sample,Plot,Moisture,Protein,Germination,Cultivar\ns-1,,NA,10.5,98,Bojos\n")
    changes = [(c["row"], c["what"], c["before"], c["after"]) for c in sheet["preview"]["changes"]]
    assert changes == [(2, "Variety", "", "Bojos"), (2, "Protein", "10 %", "10.5 %")]

    sheets.do("commit", sheet)
    assert stored() == {"S-1 moisture 1": 12, "S-1 protein 1": 10.5, "S-1 germination 1": 98}
    assert Sample.objects.get().group == "North"


def test_the_same_file_again_changes_nothing(sheets, enter, stored):
    first = sheets.load(MILLING)
    enter(Sample.objects.get(code="008"), milled_mass=141)
    before, again = stored(), sheets.upload(MILLING, "renamed.csv")
    assert (again.status_code, again.json()["id"]) == (200, first["id"])
    sheets.do("commit", first, 409)
    assert stored() == before


def test_the_same_values_saved_another_way_are_not_called_a_success(sheets):
    sheets.load(MILLING)
    sheet = sheets.preview(MILLING.replace(",", ";"))
    assert "already stored" in sheets.do("commit", sheet, 400)["detail"]


@pytest.mark.parametrize(
    "content", ["Sample,Oil\nA,4.1\n", "Sample,Cultivar,Oil\nA,Bojos,4.1\n", "Sample,Protein\nA,NA\nB,\n"]
)
def test_a_sheet_that_gives_no_values_is_refused(sheets, content):
    sheets.do("commit", sheets.preview(content), 400)
    assert not Sample.objects.exists()


def test_a_list_of_samples_needs_no_values(sheets):
    sheets.load("Sample,Crop,Cultivar,Date received\nA,WHEAT,Arina,2026-04-03\n")
    sample = Sample.objects.get()
    assert (sample.crop.name, sample.cultivar.crop.name) == ("Wheat", "Wheat")
    assert sample.received_at.date() == date(2026, 4, 3)


@pytest.mark.parametrize("meanwhile", ["typed", "withdrawn", "signed", "created"])
def test_commit_refuses_if_records_changed_since_the_preview(
    sheets, sample, new_sample, enter, stored, meanwhile
):
    enter(sample, moisture=12)
    sheet = sheets.preview("Sample,Protein\nS-1,10\nS-2,11\n")
    {
        "typed": lambda: enter(sample, protein=9),
        "withdrawn": lambda: enter(sample, moisture=None),
        "signed": lambda: Sample.objects.update(locked_at=timezone.now()),
        "created": lambda: new_sample("s-2"),
    }[meanwhile]()
    before = stored()
    assert "changed since the preview" in sheets.do("commit", sheet, 409)["detail"]
    sheets.do("commit", sheet, 409, stamp=sheet["preview"]["stamp"])
    assert stored() == before


def test_an_analyte_whose_key_changed_since_the_preview_is_asked_for_again(sheets):
    sheet = sheets.preview("Sample,Protein\nA,10\n")
    Analyte.objects.filter(key="protein").update(key="crude")
    sheets.do("commit", sheet, 409)
    assert "no longer exists" in sheets.person.page(f"/imports/{sheet['id']}/")


def test_a_change_between_checking_and_writing_is_caught(sheets, sample, enter, stored, monkeypatch):
    sheet, preview_of = sheets.preview("Sample,Protein\nS-1,10\n"), build_preview
    monkeypatch.setattr(
        "grainqc.samples.services.imports.build_preview",
        lambda *args: (enter(sample, protein=9), preview_of(*args))[1],
    )
    sheets.do("commit", sheet, 409)
    assert stored() == {"S-1 protein 1": 9}


def test_work_on_other_samples_does_not_spoil_a_preview(sheets, sample, enter):
    sheet = sheets.preview(MILLING)
    enter(sample, moisture=12)
    assert sheets.do("commit", sheet, stamp=sheet["preview"]["stamp"])["status"] == "imported"


def test_a_signed_sample_is_an_error_only_if_it_would_change(sheets, sample, enter):
    enter(sample, protein=10)
    Sample.objects.update(locked_at=timezone.now())
    assert sheets.errors("Sample,Protein\nS-1,10\nS-2,11\n") == []
    [(row, _, message)] = sheets.errors("Sample,Protein\nS-1,10.1\n")
    assert (row, "has been signed" in message) == (2, True)


def test_history_says_who_and_which_import_and_the_file_is_kept(sheets, viewer):
    sheet = sheets.load(MILLING, "mill.csv")
    history = viewer.read(f"/api/samples/{Sample.objects.get(code='008').pk}/history/")["results"]
    assert [(change["by"], change["reason"]) for change in history] == 4 * [
        ("technician", f"Import {sheet['id']}: mill.csv")
    ]
    assert viewer.get(f"/api/imports/{sheet['id']}/file/").getvalue() == MILLING.encode()


def test_undo_restores_values_and_details_and_removes_what_is_unused(
    sheets, new_sample, enter, stored, manager
):
    enter(new_sample("S-1", group="North"), protein=10)
    sheet = sheets.load(
        "Sample,Plot,Cultivar,Lot,Protein\nS-1,South,Bojos,L1,11\nS-2,,Planet,L2,12\nS-3,,,,13\n"
    )
    enter(Sample.objects.get(code="S-3"), moisture=14)

    manager.send(f"/api/imports/{sheet['id']}/undo/")
    assert stored() == {"S-1 protein 1": 10, "S-3 moisture 1": 14}
    assert set(Sample.objects.values_list("code", "group", "lot")) == {
        ("S-1", "North", None),
        ("S-3", "", None),
    }
    assert not Lot.objects.exists()
    assert not Cultivar.objects.exists()
    latest = LabValue.history.latest("history_id")
    assert (latest.history_user, "undone" in latest.history_change_reason) == (manager.user, True)
    sheets.do("undo", sheet, 409)


def test_undo_removes_a_lot_that_only_the_worklist_has_looked_at(sheets):
    sheet = sheets.load("Sample,Lot,Protein\nS-1,L1,11\n")
    assert sheets.person.read("/api/worklist/")["count"] == 1
    sheets.do("undo", sheet)
    assert not Lot.objects.exists()
    assert sheets.person.read("/api/worklist/")["count"] == 0


def test_imports_are_undone_last_first_and_can_then_be_repeated(sheets, stored):
    first, second = (sheets.load(f"Sample,Protein\nA,{protein}\n") for protein in (10, 11))
    assert "“Protein” of sample A was changed later" in sheets.do("undo", first, 409)["detail"]
    sheets.do("undo", second)
    assert stored() == {"A protein 1": 10}
    sheets.do("undo", first)
    assert not Sample.objects.exists()
    assert sheets.load("Sample,Protein\nA,10\n")["id"] != first["id"]


@pytest.mark.parametrize("since", ["edited", "withdrawn", "signed", "moved", "outgrown"])
def test_undo_is_refused_once_its_values_are_edited_or_signed(sheets, sample, enter, stored, since):
    enter(sample, MRR=60)
    sheet = sheets.load("Sample,Plot,MRR,Moisture\nS-1,North,70,12\n")
    {
        "edited": lambda: enter(sample, moisture=13),
        "withdrawn": lambda: enter(sample, moisture=None),
        "signed": lambda: Sample.objects.update(locked_at=timezone.now()),
        "moved": lambda: sheets.person.send(f"/api/samples/{sample.pk}/", {"group": "South"}, "patch"),
        "outgrown": lambda: enter(sample, HRR=65),
    }[since]()
    before = stored()
    assert "cannot be undone" in sheets.do("undo", sheet, 409)["detail"]
    assert stored() == before


def test_corrections_are_remembered_for_the_next_sheet(sheets, stored):
    sheet = sheets.preview("ID,Probe,Eiweiß,Moisture\n1,A,0.105,12\n")
    corrections = {"index": 1, "holds": "sample"}, {"index": 2, "analyte": "protein", "read_as": "fractions"}
    sheets.do("commit", sheets.correct(sheet, *corrections, {"index": 3}))
    sheets.load("EIWEISS,Moisture,ID,Probe\n0.11,13,2,B\n")
    assert stored() == {"A protein 1": 10.5, "B protein 1": 11}


def test_names_in_a_long_sheet_are_chosen_on_the_page_and_remembered(sheets, technician, stored):
    sheet = sheets.preview("Sample,Analyte,Value\nA,Eiweiß,10\nA,Öl,4\nA,Moisture,12\n")
    assert sheet["preview"]["bad_rows"] == [2, 3]
    chosen = {"column1-what": "analyte", "column1-name0": "protein", "column1-name1": "*"}
    assert 'value="import"' in technician.post(f"/imports/{sheet['id']}/act/", chosen, follow=True).text
    sheets.do("commit", sheet)
    sheets.load("Sample,Analyte,Value\nB,öl,5\nB,EIWEIß,11\n")
    assert stored() == {"A protein 1": 10, "A moisture 1": 12, "B protein 1": 11}


def test_a_column_passed_over_can_be_imported_once_it_has_an_analyte(sheets, stored):
    first = sheets.load("Sample,Protein,Oil (%)\nA,10,4\n")
    Analyte.objects.create(key="oil", name="Oil", unit="%")
    sheets.do("commit", sheets.do("again", first, 201))
    assert stored() == {"A protein 1": 10, "A oil 1": 4}


@pytest.mark.parametrize(
    ("name", "content", "crops"),
    [
        ("lab.csv", "Sample,Protein\nA,10\n", {"Barley": 1}),
        ("Wheat_2026.csv", "Sample,Protein\nA,10\n", {"Wheat": 1}),
        ("lab.csv", "Sample,Analyte,Value\nA,HRR,60\n", {"Rice": 1}),
        ("lab.csv", "Sample,Protein\nW-1,10\nW-2,11\n", {"Wheat": 1}),
        ("lab.csv", "Sample,Cereal,Protein\nA,rice,8\nB,wheat,11\n", {"Rice": 1, "Wheat": 1}),
        ("maize.csv", "Sample,Protein\nA,10\n", {}),
    ],
)
def test_the_crop_of_new_samples_is_guessed(sheets, new_sample, name, content, crops):
    new_sample("W-1", crop=Crop.objects.get(name="Wheat"))
    preview = sheets.preview(content, name)["preview"]
    assert preview["new_samples_by_crop"] == crops
    assert ("Choose the crop" in preview["refusal"]) == (not crops)


def test_choosing_a_milling_rate_makes_the_samples_rice(sheets):
    sheet = sheets.correct(sheets.preview("Sample,Entero\nA,60\n"), {"index": 1, "analyte": "HRR"})
    assert sheet["preview"]["new_samples_by_crop"] == {"Rice": 1}


def test_a_large_sheet_goes_through_jobs(sheets, work, stored, monkeypatch):
    monkeypatch.setattr("grainqc.samples.services.imports.MAX_CELLS_WITHOUT_JOB", 5)
    sheet = sheets.preview(MILLING)
    assert sheet["preview"] is None
    assert "<progress" in sheets.person.page(f"/imports/{sheet['id']}/")
    sheets.do("commit", sheet, 409)
    work()
    sheets.do("commit", sheet, 202)
    sheets.person.send(f"/api/imports/{sheet['id']}/", {"left_out": [2]}, "patch", expect=409)
    work()
    assert len(stored()) == 11
    assert {value.entered_by for value in LabValue.objects.all()} == {sheets.person.user}


def test_queries_do_not_grow_with_the_rows(sheets):
    def queries(rows, protein):
        lines = (f"{rows}-{n},C{rows}-{n},L{rows}-{n},{protein},100,90,5,3,2\n" for n in range(rows))
        content = "Sample,Cultivar,Lot,Protein,Test portion,>2.8,2.5-2.8,2.2-2.5,Pan\n" + "".join(lines)
        with CaptureQueriesContext(connection) as made:
            sheets.load(content)
        return len(made)

    assert (queries(2, 10), queries(2, 11)) == (queries(30, 10), queries(30, 11))


def test_a_viewer_can_look_but_not_import(sheets, viewer):
    sheet = sheets.preview(MILLING)
    assert 'value="import"' not in viewer.page(f"/imports/{sheet['id']}/")
    assert viewer.post(f"/imports/{sheet['id']}/act/", {"do": "import"}).status_code == 403
    assert viewer.post(f"/api/imports/{sheet['id']}/commit/").status_code == 403
    assert viewer.get("/imports/new/").status_code == 403


def test_only_a_preview_can_be_discarded(sheets):
    done, waiting = sheets.load(MILLING), sheets.preview("Sample,Protein\nA,10\n")
    sheets.person.send(f"/api/imports/{done['id']}/", method="delete", expect=409)
    sheets.person.send(f"/api/imports/{waiting['id']}/", method="delete", expect=204)
    assert SheetImport.objects.get().pk == done["id"]


def test_the_pages_lead_from_upload_to_import(technician, stored):
    assert "Upload a sheet" in technician.page("/imports/")
    refused = technician.post("/imports/new/", {"file": SimpleUploadedFile("a.csv", b"Sample,Protein\n")})
    assert "no rows under the headings" in refused.text

    file = SimpleUploadedFile("a.csv", b"Sample,PC\nA,10\n<b>B</b>,ten\n")
    url = technician.post("/imports/new/", {"file": file}).url
    assert "No column holds a lab value" in technician.page(url)
    chosen = {"column0-what": "sample", "column1-what": "value:protein"}
    assert "“ten” is not a number" in technician.post(f"{url}act/", chosen, follow=True).text
    technician.post(f"{url}act/", {"do": "leave-out"})
    assert "Imported on" in technician.post(f"{url}act/", {"do": "import"}, follow=True).text
    assert stored() == {"A protein 1": 10}
    assert "<b>B" not in technician.page(url)
