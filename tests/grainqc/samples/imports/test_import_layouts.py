"""Sheets as people lay them out and save them."""

import csv
import io
from datetime import date, datetime

import openpyxl
import pytest
from django.utils import timezone

from grainqc.samples.models import Analyte, Crop, Lab, Lot, Sample

CLEAN = "Sample,Moisture,Protein\n007,12.5,10.25\n007,12.7,\nŻ-1,13,11\n"
VALUES = {
    "007 moisture 1": 12.5,
    "007 moisture 2": 12.7,
    "007 protein 1": 10.25,
    "Ż-1 moisture 1": 13,
    "Ż-1 protein 1": 11,
}


def workbook(rows, *more_sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for name in more_sheets:
        book.create_sheet(name).append(rows[-1])
    book.save(stream)
    return stream.getvalue()


LAYOUTS = {
    "clean": CLEAN,
    "as saved": "Wyniki badań, żniwa 2026\n\n"
    "SAMPLE ID;Moisture [%];protein_content, % dm\n007;12,5%;10,25\n\n"
    "007;12,7;n.d.\nŻ-1;13;11,0\nMean;12,7;10,6\n".encode("cp1250"),
    "workbook": workbook(
        [["Sample", "Moisture/%", "Protein"], ["007", 12.5, 10.25], ["007", 12.7], ["Ż-1", 13, 11]]
    ),
    "replicates across": "Sample,Moisture 2,Moisture_rep1,Protein (1),Protein mean\n"
    "007,12.7,12.5,10.25,9\nŻ-1,,13,11,9\n",
    "closing line": CLEAN + "Signed\n",
    "twin headings": "Sample,Moisture,Moisture,Protein\n007,12.5,12.7,10.25\nŻ-1,13,,11\n",
    "numbered replicates": "Sample,Rep,Moisture,Protein\n007,B,12.7,\nŻ-1,R1,13,11\n007,1,12.5,10.25\n",
    "counted rows": "No.,Próbka,Moisture,Protein\n1,007,12.5,10.25\n2,007,12.7,\n3,Ż-1,13,11\n",
    "long": "Sample\tParameter\tResult\tUnit\n007\tMOISTURE\t12.5\t%\n007\tprotein\t102.5\tg/kg DM\n"
    "007\tMoisture\t12.7\t\nŻ-1\tmoisture\t13\t%\nż-1\tProtein (%)\t11\t\n",
    "units below": "Sample,Moisture,Protein\n,%,g/kg\n007,12.5,102.5\n007,12.7,\nŻ-1,13,110\n",
    "both bases": "Sample,Moisture,Protein as is,Protein (dry basis)\n"
    "007,12.5,9,10.25\n007,12.7,,\nŻ-1,13,9,11\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_stores_the_same_values(sheets, stored, layout):
    sheets.load(LAYOUTS[layout])
    assert stored() == VALUES


@pytest.mark.parametrize(
    ("heading", "cell", "dry"),
    [
        ("Protein (% as-is)", 8.8, 10),
        ("protein_wb", 8.8, 10),
        ("Protein (14% mb)", 8.6, 10),
        ("Protein at 12,5 %", 8.75, 10),
        ("Protein (g/100 g d.m.)", 10, 10),
        ("Protein (fraction)", 0.1, 10),
        ("Protein (N x 6.25)", 10, 10),
    ],
)
def test_another_basis_or_unit_is_converted(sheets, stored, heading, cell, dry):
    sheet = sheets.load(f"Sample\t{heading}\tMoisture\nA\t{cell}\t12\n")
    assert stored()["A protein 1"] == dry
    assert any(heading in note for note in sheet["preview"]["notes"]) == ("d.m." not in heading)


def test_a_basis_may_have_a_column_and_the_moisture_may_be_stored(sheets, sample, enter, stored):
    enter(sample, moisture=20)
    sheets.load("Sample,Protein,Basis\nS-1,8,as is\nS-1,11,DM\n")
    assert stored() == {"S-1 moisture 1": 20, "S-1 protein 1": 10, "S-1 protein 2": 11}


def test_each_replicate_is_converted_with_its_own_moisture(sheets, reference):
    sheets.load("Sample,Protein as is,Moisture\nA,9,10\nA,8,20\nA,8.5,\n")
    assert reference("A", "protein") == 10


def test_masses_without_the_paddy_are_said_to_give_no_rates(sheets):
    assert (
        "rates cannot be calculated" in sheets.preview("Sample,Head rice (g)\nA,150\n")["preview"]["notes"][0]
    )


def test_an_analytes_own_name_states_no_basis(sheets, stored):
    for key, name in (("wet", "Wet gluten"), ("dry", "Dry gluten"), ("dm", "Dry matter")):
        Analyte.objects.create(key=key, name=name, unit="%")
    sheets.load("Sample,Dry gluten (%),WET GLUTEN,Dry matter %\nA,10,30,88\n")
    assert stored() == {"A dry 1": 10, "A wet 1": 30, "A dm 1": 88}


@pytest.mark.parametrize(
    ("content", "row", "column", "cause"),
    [
        ('Sample,Paddy\nA,"1,234"\n', 2, "Paddy", "could be 1234 or 1.234"),
        ("Sample,BRR\nA,0.82\n", 2, "BRR", "0.82 looks like a fraction of 1 for 82%"),
        ("Sample,Paddy,Brown rice\nA,100,120\n", 2, "Brown rice", "is above the paddy mass"),
        ("Sample,Protein\n\nA,101\n", 3, "Protein", "above the highest valid value"),
        ("Sample,Protein\nA,<0.5\n", 2, "Protein", "is not a number"),
        ("Sample,Paddy (g)\nA,80%\n", 2, "Paddy (g)", "is a percentage"),
        ("Sample,Protein (as is)\nA,10\n", 2, "Protein (as is)", "needs the sample's moisture"),
        ("Sample,Protein (lb/bu)\nA,10\n", None, "Protein (lb/bu)", "cannot be converted"),
        ("Sample,Moisture (d.b.)\nA,10\n", None, "Moisture (d.b.)", "states a moisture basis"),
        ("Sample,Pan (%)\nA,2\n", None, "Pan (%)", "cannot be converted"),
        ("Sample,Analyte,Value,Unit\nA,protein,10,N\n", 2, "Value", "cannot be converted"),
        ("Sample,Analyte,Value\nA,oil,4\n", 2, "Value", "There is no analyte “oil”"),
        ("Sample,Protein\nA,10\n,11\n", 3, "Sample", "code is missing"),
        (f"Sample,Protein\n{'A' * 101},10\n", 2, "Sample", "longer than 100"),
        ("Sample,Rep,Protein\nA,1,10\nA,1,11\n", 3, "Protein", "Row 2 already gives"),
        ("Sample,Rep,Protein\nA,first,10\n", 2, "Rep", "not a replicate number"),
        (
            "Sample,Cultivar,Protein\nA,Bojos,10\nA,Planet,11\n",
            3,
            "Cultivar",
            "Row 2 gives this sample “Bojos”",
        ),
        ("Sample,Crop,Protein\nA,Teff,10\n", 2, "Crop", "There is no crop “Teff”"),
        ("Sample,Crop,Lot,Protein\nA,Rice,L,8\nB,Wheat,L,9\n", 3, "Lot", "L is Rice, not Wheat"),
        ("Sample,Crop,Pan\nA,Rice,2\n", 2, "Pan", "not a fraction of the sieves used for A"),
        ("Sample,Live pests\nA,maybe\n", 2, "Live pests", "not one of: yes, no"),
        ("Sample,Sprouted (g)\nA,2\n", 2, "Sprouted (g)", "give the amount examined"),
        ("Sample,Test portion,Pan\nA,100,120\n", 2, "Test portion", "add up to 120 g"),
        ("Sample,Date,Protein\nA,03/04/2026,10\n", 2, "Date", "could be 2026-04-03 or 2026-03-04"),
        ("Sample,Date,Protein\nA,April 2026,10\n", 2, "Date", "is not a date"),
        ("Sample,Date,Protein\nA,46115,10\n", 2, "Date", "day number"),
    ],
)
def test_an_error_names_its_row_column_and_cause(sheets, content, row, column, cause):
    [error] = sheets.errors(content)
    assert error[:2] == (row, column)
    assert cause in error[2]


def test_a_code_that_lost_its_zeros_is_not_made_a_twin(sheets, new_sample):
    new_sample("007")
    assert (
        "may have lost its leading zeros" in sheets.errors(workbook([["Sample", "Protein"], [7, 10]]))[0][2]
    )


def test_no_sample_joins_a_signed_lot_and_other_lots_are_judged_again(sheets, new_sample):
    signed, open_lot = (Lot.objects.create(code=code, crop=Lab.current().default_crop) for code in "SO")
    new_sample("A", lot=open_lot)
    Lot.objects.update(judged=True)
    Lot.objects.filter(pk=signed.pk).update(locked_at=timezone.now())
    assert "Lot S has been signed" in sheets.errors("Sample,Lot,Protein\nB,s,10\n")[0][2]
    sheets.load("Sample,Protein\nA,10\n")
    assert dict(Lot.objects.values_list("code", "judged")) == {"S": True, "O": False}


@pytest.mark.parametrize(
    ("cell", "other"),
    [
        ("03/04/2026", "25/04/2026"),
        ("4/3/26 8:30", "4/25/26"),
        ("3.4.2026", "13.4.2026"),
        ("2026-04-03", "25/04/2026"),
        ("3 Apr 2026", ""),
        ("2026年4月3日", ""),
        (datetime(2026, 4, 3, 23, 30), ""),
    ],
)
def test_a_date_is_read_in_the_order_that_its_column_shows(sheets, cell, other):
    sheets.load(workbook([["Sample", "Date", "Protein"], ["A", cell, 10], ["B", other, 10]]))
    assert Sample.objects.get(code="A").received_at.date() == date(2026, 4, 3)


def test_a_person_can_settle_the_order_and_only_a_date_received_redates_a_sample(sheets, sample):
    sheet = sheets.preview("Sample,Date,Protein\nS-1,03/04/2026,10\n")
    sheet = sheets.correct(sheet, {"index": 1, "holds": "date", "read_as": "month-first"})
    assert (sheet["preview"]["refusal"], sheet["preview"]["changes"]) == ("", [])
    sheets.do("commit", sheets.correct(sheet, {"index": 1, "holds": "received", "read_as": "month-first"}))
    assert Sample.objects.get().received_at.date() == date(2026, 3, 4)


SIEVED = {"over 2.8 mm": 70, "2.5–2.8 mm": 20, "2.2–2.5 mm": 7, "pan": 3}


@pytest.mark.parametrize(
    "content",
    [
        "Sample;Test portion (g);> 2,8 mm;2,5-2,8 mm;2,2 - 2,5;< 2,2 mm\nA;100;70;20;7;3\n",
        "Sample,Portion,2.8,2.5,2.2,Pan\nA,100,70,20,7,3\n",
        "Sample,Test portion,Fraction,Mass (g)\nA,100,2.8,70\nA,100,2.5,20\nA,100,2.2,7\nA,100,PAN,3\n",
        "Sample,Analyte,Fraction,Value\nA,test portion,,100\nA,sieve mass,over 2.8 mm,70\n"
        "A,sieve_mass,2.5-2.8,20\nA,2.2–2.5 mm,,7\nA,Sieve mass,pan,3\n",
    ],
)
def test_sieve_masses_are_stored_per_fraction(sheets, stored, content):
    sheets.load(content)
    assert stored() == {"A test_portion 1": 100} | {f"A sieve_mass {name} 1": g for name, g in SIEVED.items()}


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("Sample,Examined (g),Sprouted (g),Dark ends (g)\nA,50,2,0\n", "damage_mass"),
        ("Sample,Kernels examined,Sprouted,dark_ends\nA,50,2,0\n", "damage_count"),
        ("Sample,Class,Mass (g),Examined (g)\nA,Sprouted,2,50\nA,dark ends,0,50\n", "damage_mass"),
        ("Sample,Defect,Count,Examined\nA,Sprouted,2,50\nA,dark ends,0,50\n", "damage_count"),
        (
            "Sample,Analyte,Value,Unit,Examined\nA,sprouted,2,kernels,50\nA,dark ends,0,kernels,50\n",
            "damage_count",
        ),
        (
            'Sample,"Examined, pan (g)","Sprouted, pan (g)",Dark ends <2.2 mm (g)\nA,50,2,0\n',
            "damage_mass pan",
        ),
    ],
)
def test_damage_is_stored_per_class(sheets, stored, content, kind):
    sheets.load(content)
    assert stored() == {f"A {kind} sprouted 1": 2, f"A {kind} dark ends 1": 0}
    assert {value.examined for value in Sample.objects.get().values.all()} == {50}


def test_further_sheets_of_a_workbook_are_not_ignored_silently(sheets):
    content = workbook([["Sample", "Protein"], ["A", 10]], "Week 2")
    assert "only sheet “Sheet” is read, not “Week 2”" in sheets.preview(content)["preview"]["notes"][0]


def test_flags_and_categories_are_imported_in_any_case(sheets, stored):
    sheets.load(workbook([["Sample", "Off odor", "Live pests", "Type"], ["A", True, 0, "NAKED"]]))
    assert stored() == {"A off_odour 1": True, "A live_pests 1": False, "A type 1": "naked"}


@pytest.mark.parametrize("crop", ["Barley", "Rice"])
def test_every_heading_of_the_template_is_recognised(sheets, viewer, crop):
    wanted = {"crop": Crop.objects.get(name=crop).pk, "export": "csv"}
    template = viewer.get("/api/imports/template/", wanted).getvalue().decode("utf-8-sig")
    [headings] = csv.reader(template.splitlines())
    sheet = sheets.preview(template + "A" + "," * (len(headings) - 1))
    meanings = {
        (c["holds"], c["analyte"], c["fraction"], c["defect_class"]) for c in sheet["columns"] if c["holds"]
    }
    assert len(meanings) == len(headings) > 20
    assert (sheet["preview"]["errors"], sheet["preview"]["notes"]) == ([], [])
    assert sheet["crop"] == wanted["crop"]
