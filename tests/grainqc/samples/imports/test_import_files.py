"""What the import makes of formulas, merged and hidden cells, encodings, and earlier choices of columns."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from grainqc.samples.models import Sample
from tests.support.workbooks import xlsx

DOUBTFUL = "Sample,Cultivar,Protein\nA,Ячмень,11\n".encode("cp1251")


def test_formulas_without_values_are_errors_of_their_rows(sheets, stored):
    rows = [["Sample", "Protein", "Note"], ["A", "=1+9"], ["B", "#DIV/0!"], ["#REF!", 9], ["D", 11, "#REF!"]]
    sheet = sheets.preview(xlsx(rows))
    assert [(e["row"], e["column"], e["message"][:22]) for e in sheet["preview"]["errors"]] == [
        (2, "Protein", "The formula was never "),
        (3, "Protein", "“#DIV/0!” is a spreads"),
        (4, "Sample", "“#REF!” is a spreadshe"),
    ]
    sheets.do("commit", sheet, 400)
    sheets.do("commit", sheets.correct(sheet, left_out=[2, 3, 4]))
    assert stored() == {"D protein 1": 11}


@pytest.mark.parametrize("labels", [None, [1, 2], ["Rep 1", "Rep 2"], ["A", "B"], ["I", "II"]])
def test_merged_lots_and_headings_reach_every_value(sheets, stored, labels):
    rows = [["Sample", "Lot", "Protein (%)", None], [None, None, *(labels or ())]]
    rows += [["A", "L1", 10, 10.2], ["B", None, 11, 11.2]]
    sheets.load(xlsx(rows, merged=["C1:D1", "B3:B4"]))
    assert stored() == {"A protein 1": 10, "A protein 2": 10.2, "B protein 1": 11, "B protein 2": 11.2}
    assert Sample.objects.filter(lot__code="L1").count() == 2


def test_hidden_rows_and_values_are_left_out_until_they_are_put_back(sheets, technician, stored):
    rows = [["Sample", "Protein", "Protein"], ["A", 10, 15], ["B", 11, 16]]
    sheet = sheets.preview(xlsx(rows, hidden_rows=[3], hidden_columns=[3]))
    assert (sheet["left_out"], sheet["preview"]["new_samples"]) == ([3], ["A"])
    page = technician.get(f"/imports/{sheet['id']}/").text
    assert "Rows hidden in the workbook: 3." in page
    assert "Column “Protein” is hidden" in page
    technician.post(f"/imports/{sheet['id']}/act/", {"do": "put-back"})
    sheets.do("commit", sheet)
    assert stored() == {"A protein 1": 10, "B protein 1": 11}


def test_a_doubtful_encoding_is_asked_for_on_the_page(sheets, technician):
    sheet = sheets.preview(DOUBTFUL)
    assert sheet["preview"]["encoding_choices"]["cp1253"] == "ίχμενό"
    assert "encoding is not clear" in sheets.do("commit", sheet, 400)["detail"]
    act = f"/imports/{sheet['id']}/act/"
    assert (
        "it is not in utf-8"
        in technician.post(act, {"do": "encoding", "encoding": "utf-8"}, follow=True).text
    )
    assert "ίχμενό" in technician.post(act, {"do": "encoding", "encoding": "cp1253"}, follow=True).text
    technician.post(act, {"do": "encoding", "encoding": "cp1251"})
    sheets.do("commit", sheet)
    assert Sample.objects.get().cultivar.name == "Ячмень"


def test_the_api_takes_an_encoding(sheets, technician):
    sent = {"file": SimpleUploadedFile("lab.csv", DOUBTFUL), "encoding": "Windows-1253"}
    sheet = technician.post("/api/imports/", sent).json()
    assert (sheet["encoding"], sheet["preview"]["accented_names"]) == ("cp1253", ["ίχμενό"])
    technician.send(f"/api/imports/{sheet['id']}/", {"encoding": "French"}, "patch", expect=400)
    assert sheets.correct(sheet, encoding="cp1251")["preview"]["new_cultivars"] == ["Ячмень"]


@pytest.mark.parametrize("code", ["Sample", "ID"])
def test_another_code_column_is_not_forced_on_later_sheets(sheets, stored, code):
    sheet = sheets.preview(f"{code},Variety,Protein\n1,Bojos,10\n")
    sheets.do("commit", sheets.correct(sheet, {"index": 1, "holds": "sample"}))
    sheets.load(f"{code},Variety,Protein\nS-2,Planet,11\n")
    sheets.load(f"{code},Protein\nS-3,12\n")
    assert stored() == {"Bojos protein 1": 10, "S-2 protein 1": 11, "S-3 protein 1": 12}
    assert Sample.objects.get(code="S-2").cultivar.name == "Planet"


def test_a_column_named_for_a_role_keeps_it_in_later_sheets(sheets):
    sheet = sheets.preview("Sample,Lot,Silo,Protein\nA,L1,S1,10\n")
    sheets.do("commit", sheets.correct(sheet, {"index": 2, "holds": "lot"}))
    sheets.load("Sample,Lot,Silo,Protein\nB,L2,S2,10\n")
    sheets.load("Sample,Silo,Protein\nC,S3,10\n")
    assert dict(Sample.objects.values_list("code", "lot__code")) == {"A": "S1", "B": "L2", "C": "S3"}
