"""Deliveries and weights from a weighbridge's sheet."""

from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from grainqc.certificates.models import Certificate
from grainqc.samples.models import Lot

SHEETS = "/api/weighbridge-sheets/"
DAY = """Ticket No;Date;Time;Vehicle Reg;Grower;Commodity;Gross (kg);Tare (kg);Nett (kg);Silo
0041;13.08.2026;08:10;WX-123;North Farm;Barley;40.000;15.000;25.000;2
0042;13.08.2026;11:55;wx 123;North Farm;Barley;39.500;15.020;24.480;2
0043;13.08.2026;12:30;KR 9;Hill Estate;Rice;30.000;0;30.000;
"""


@pytest.fixture
def upload(technician):
    def send(text):
        answer = technician.post(SHEETS, {"file": SimpleUploadedFile("day.csv", text.encode())})
        assert answer.status_code == 201, answer.content
        return answer.json()

    return send


@pytest.fixture
def commit(technician):
    def send(sheet, expect=200, **options):
        body = {"stamp": sheet["preview"]["stamp"], **options}
        return technician.send(f"{SHEETS}{sheet['id']}/commit/", body, expect=expect)

    return send


def faults(sheet):
    return {fault["row"]: fault["message"] for fault in sheet["preview"]["faults"]}


def test_a_days_sheet_weighs_signed_lots_and_adds_the_other_deliveries(lab, upload, commit, technician):
    second, first = (
        lab.receive(tonnes=None, vehicle="WX 123", received_at=f"2026-08-13T{at}Z")
        for at in ("12:05", "08:20")
    )
    lab.sign(lab.test(first))
    sheet = upload(DAY)
    assert (sheet["preview"]["added"], sheet["preview"]["updated"], faults(sheet)) == (1, 2, {})
    assert "New supplier" in technician.page(f"/weighbridge-sheets/{sheet['id']}/")
    assert Lot.objects.exclude(ticket="").count() == 0

    commit(sheet)
    commit(sheet, 409)
    lots = {lot.ticket: lot for lot in Lot.objects.all()}
    assert (lots["0041"], lots["0041"].tonnes, lots["0041"].destination) == (first.lot, 25, "2")
    assert (lots["0042"], lots["0042"].tonnes) == (second.lot, Decimal("24.48"))
    new = lots["0043"]
    assert (new.crop.name, new.gross_tonnes, new.tonnes, new.samples.count()) == ("Rice", 30, None, 1)
    assert f"{new.received_at:%F %R}" == "2026-08-13 12:30"
    assert (Certificate.objects.count(), lab.verdict(first)["payable_tonnes"]) == (1, 25)
    assert "Imported from day.csv" in technician.page(f"/lots/{first.lot_id}/history/")

    later = upload(DAY.replace("0;30.000;\n", "12.000;18.000;\n").replace("004", "4"))
    assert (later["preview"]["unchanged"], later["preview"]["added"]) == (2, 0)
    assert later["preview"]["changes"][0]["values"] == {"tare_tonnes": "12", "tonnes": "18"}


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        *(("Net (kg)", cell) for cell in ("25400", "25.400", "25,400", "25 400", "25400,0", "25.4 t")),
        *(("Net weight [t]", cell) for cell in ("25.4", "25,4", "25.400", "25,400")),
        *(("Net", cell) for cell in ("25400", "25,4", "25,400", "25,400 KG")),
        ("Tonnes", "25.4"),
        ("Net in kg", "25400"),
    ],
)
def test_a_weight_is_read_in_kilograms_or_tonnes(upload, heading, cell):
    sheet = upload(f"Ticket;Supplier;{heading}\n1;North;{cell}\n")
    assert sheet["preview"]["changes"][0]["values"]["tonnes"] == "25.4"


def test_rows_that_cannot_be_placed_are_named_and_stop_the_import(lab, upload, commit):
    lab.sign(lab.test(lab.receive(code="A")))
    for _trip in range(2):
        lab.receive(tonnes=None, vehicle="V 1")
    rows = {
        "A,1,,,,,24": "states its tonnes",
        ",2,V1,North Farm,,,20": "may be lot",
        ",3,,Nort Farm,,,20": "nearly the same",
        ",4,,,,,20": "give it a supplier",
        ",5,,North Farm,40,15,26": "is 25 t",
        ",6,,North Farm,,,20 lb": "in kg or t",
        ",7,,North Farm,,,-3": "not a weight",
        ",,,North Farm,,,20": "needs a lot code",
        ",8,,North Farm,,,20": "",
        ",08,,North Farm,,,21": "Row 10 is for the same",
    }
    sheet = upload("\n".join(["Lot,Ticket,Truck,Supplier,Gross t,Tare t,Net t", *rows]))
    found = faults(sheet)
    assert [cause for row, cause in enumerate(rows.values(), 2) if cause not in found.get(row, "")] == []
    commit(sheet, 400)
    assert commit(sheet, skip_faults=True)["preview"]["added"] == 1
    assert Lot.objects.count() == 4


def test_corrections_are_previewed_and_remembered(lab, upload, commit, technician):
    text = "Beleg,Date,Supplier,Menge\n1,03/04/2026,Barges,1200\n"
    url = f"{SHEETS}{(sheet := upload(text))['id']}/"
    assert "Choose the column" in faults(sheet)[None]
    technician.send(url, {"columns": ["ticket", "ticket", "", ""]}, "patch", expect=400)
    sheet = technician.send(url, {"columns": ["ticket", "date", "supplier", "tonnes"]}, "patch")
    assert "could be" in faults(sheet)[2]
    assert sheet["preview"]["notes"] == ["The sheet gives no unit for Menge. The values are read as kg."]
    corrected = technician.send(url, {"unit": "t", "date_order": "day-first"}, "patch")
    commit(sheet, 409)
    commit(corrected)
    commit(upload(text.replace("\n1,", "\n2,")))
    assert [(lot.tonnes, lot.received_at.month) for lot in Lot.objects.all()] == [(1200, 4)] * 2
