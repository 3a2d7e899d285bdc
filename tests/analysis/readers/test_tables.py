from datetime import datetime

import numpy as np
import openpyxl
import pytest
import xlwt

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers.band_headings import find_bands
from analysis.readers.tables import read_table
from tests.support.workbooks import ods_of, saved

CLEAN = "sample,protein,cultivar\n007,11.5,Bojos\n010,9.25,Planet\n011,,Bojos\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def assert_same_as_clean(table):
    assert table.texts(0) == table.texts(table.find("sample")) == ["007", "010", "011"]
    np.testing.assert_array_equal(table.numbers([table.find("protein")])[:, 0], [11.5, 9.25, np.nan])
    assert table.categories(table.find("cultivar")) == ["Bojos", "Planet", "Bojos"]


AS_SAVED = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "separator line": "sep=;\n" + SEMICOLONS,
    "titles with commas": "Malt house, line 2\nHarvest, 2026\n\n" + SEMICOLONS,
    "padded titles": "Protein,,\nOperator:,Ann,\nLab,North,\nYear,2026,\n,,\n" + CLEAN,
    "unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n , ,\n"),
    "blank columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", " , "),
    "headings": CLEAN.replace("sample,protein", 'SAMPLE,"Protein\n(%)"'),
    "typed values": CLEAN.replace("11.5", "11.5 %")
    .replace("9.25", '"9,25"')
    .replace(",,Bojos", ",n/a,BOJOS"),
    "repeated header": CLEAN.replace("010", "sample,protein,cultivar\n010"),
    "units": CLEAN.replace("007", ",%,\n007"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "markdown table": "".join(f"| {line} |\n" for line in CLEAN.replace(",", " | ").splitlines()).replace(
        "| 007", "|:---|---:|---|\n| 007"
    ),
    "footer": CLEAN + "Mean,10.4,\n\nChecked by Ann\n",
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form):
    assert_same_as_clean(read(AS_SAVED[form]))


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["Łódź", "大麦"]),
        ("cp1252", ["Müller", "Grüne Gerste", "Blé d'été"]),
        ("cp1250", ["jęczmień browarny", "pszenica zwyczajna", "żyto ozime", "słód pilzneński"]),
        ("cp1251", ["ячмень пивоваренный", "пшеница озимая"]),
        ("gb18030", ["广占水稻品种", "黑龙江大米", "啤酒大麦"]),
    ],
)
def test_names_survive_legacy_encodings(read, encoding, names):
    text = "name;protein\n" + "".join(f"{name};1,5\n" for name in names)
    assert read(text.encode(encoding)).texts(0) == names


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1252", "Søren"), ("cp1252", "Crème"), ("cp1250", "Żyto"), ("cp1251", "Ячмень"), ("gb18030", "南粳")],
)
def test_one_accented_word_shows_the_encoding(read, encoding, name):
    text = "Sample,Cultivar,Protein\n" + "S1,Bojos,11.5\n" * 8 + f"S9,{name},11.2\n"
    assert read(text.encode(encoding), preview=True).texts(1)[-1] == name


def test_semicolons_in_notes_do_not_become_the_separator(read):
    assert read("code,note\nA,wet; musty\nB,dry; clean\n").texts(1) == ["wet; musty", "dry; clean"]


def test_one_column_of_windows_paths_is_kept_whole(read):
    paths = [r"C:\scans\Ann's 1.jpg", r"C:\scans\tray 2.jpg"]
    assert read("file\n" + "\n\n".join(paths)).texts(0) == paths


def test_a_workbook_reads_as_it_is_shown(read):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    sheet.append(["Harvest 2026"])
    sheet.append([])
    sheet.append(["sample", "protein", "cultivar", "day", 950])
    sheet.append([7, 0.115, "Bojos", datetime(2026, 3, 4), 1.234])
    sheet.append(["010", "9,25", "Planet", None, 2])
    sheet.append(["011", None, "Bojos", None, 3])
    sheet["A4"].number_format, sheet["B4"].number_format = "000", "0.0%"
    table = read(saved(workbook))
    assert_same_as_clean(table)
    assert (table.row_numbers, table.texts(3)[0], table.header[4]) == ((4, 5, 6), "2026-03-04", "950")
    assert table.numbers([4]).ravel().tolist() == [1.234, 2, 3]


def test_every_other_sheet_with_a_table_is_named(read):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    for name in ("Old", "March", "April"):
        sheet = workbook.create_sheet(name)
        sheet.append(["sample", "protein"])
        sheet.append([name, 11.5])
    workbook["Old"].sheet_state = "hidden"
    table = read(saved(workbook))
    assert (table.name, table.texts(0)) == ("lab.csv, sheet “March”", ["March"])
    assert table.unread_sheet_warnings == [
        "lab.csv: only sheet “March” is read, not “Old”, “April”. Save each as its own file."
    ]
    del workbook["Old"], workbook["April"]
    assert read(saved(workbook)).unread_sheet_warnings == []


def test_a_sheet_too_large_for_memory_is_refused(read):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["ALL13000"] = 1
    with pytest.raises(BadInputError, match=r"12,000,000 cells.*save it as CSV"):
        read(saved(workbook))


def test_a_percent_sign_in_quotes_does_not_scale_the_number(read):
    workbook = openpyxl.Workbook()
    for row in (["sample", "protein"], ["A", 11.5], ["B", 0.0925]):
        workbook.active.append(row)
    workbook.active["B2"].number_format, workbook.active["B3"].number_format = '0.0"%"', "0.00%"
    assert read(saved(workbook)).numbers([1]).ravel().tolist() == [11.5, 9.25]


def test_an_old_excel_sheet_reads_as_it_is_shown(read):
    workbook = xlwt.Workbook()
    workbook.add_sheet("Cover").write(0, 0, "Read me first")
    sheet = workbook.add_sheet("Lab")
    rows = [
        [("sample", "@"), ("protein", "@"), ("cultivar", "@"), ("day", "@")],
        [(7, "000"), (0.115, "0.0%"), ("Bojos", "@"), (datetime(2026, 3, 4), "DD/MM/YY")],
        [("010", "@"), (9.25, "0.0"), ("Planet", "@")],
        [(11, "000"), (None, "0%"), ("Bojos", "@")],
    ]
    for row, cells in enumerate(rows, 2):
        for column, (value, pattern) in enumerate(cells, 1):
            sheet.write(row, column, value, xlwt.easyxf(num_format_str=pattern))
    table = read(saved(workbook))
    assert_same_as_clean(table)
    assert (table.row_numbers, table.texts(3)[0]) == ((4, 5, 6), "2026-03-04")


def test_an_open_document_sheet_reads_as_it_is_shown(read):
    def cell(shown, kind="string", value=0):
        stored = f'office:value="{value}"' * (kind != "string")
        text = f"<text:p>{shown}</text:p>"
        return f'<table:table-cell office:value-type="{kind}" {stored}>{text}</table:table-cell>'

    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    lines = [
        cell("sample") + cell("protein") + cell("cultivar"),
        cell("007", "float", 7) + cell("11.5%", "percentage", 0.115) + cell("Bojos"),
        cell("010") + cell("9.25", "float", 9.25) + cell("Planet"),
        cell("011", "float", 11) + "<table:table-cell/>" + cell("Bojos"),
    ]
    blank = f'<table:table-row table:number-rows-repeated="3">{gap}</table:table-row>'
    rows = blank + "".join(f"<table:table-row>{gap}{line}</table:table-row>" for line in lines)
    assert_same_as_clean(read(ods_of(rows)))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["1.234", "2"], [1.234, 2]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234.5", "1,234,567", "1,500", "１２"], [1234.5, 1234567, 1500, 12]),
        (["1.234,5", "1\u00a0234", "−0,123", "1,5E-2"], [1234.5, 1234, -0.123, 0.015]),
    ],
)
def test_numbers_are_read_in_the_style_of_their_column(read, typed, meant):
    assert (
        read("code;mass\n" + "".join(f"A;{text}\n" for text in typed)).numbers([1]).ravel().tolist() == meant
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\ncode;mass\nA;12\nB;1,234\n", "row 5, column “mass”: “1,234” could be 1234 or 1.234"),
        ("code;mass\nA;1,5\nB;1.234\n", "row 3, column “mass”: “1.234” could be 1234 or"),
        ("code,mass\nA,1\nB,<0.5\n", "row 3, column “mass”: “<0.5” is not a number"),
        ("code,mass\nA,1_0\n", "not a number"),
        ("code,mass\nA,inf\n", "not a number"),
        ("code,mass\nA,1e999\n", "too large"),
        ("code,mass\nA,1,5\nB,2,5\n", "row 2: it has 3 cells under 2 headings"),
        ('code,mass\nA,1\n"B,2\nC,3\n', "row 3: a quotation mark is never closed"),
        ("code,weight\nA,1\n", "no column “mass”. The columns are code, weight"),
        ("code,mass,mass\nA,1,2\n", "columns 2 and 3 are both"),
        ("code,mass\n", "no rows"),
        ("", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(255)), "not a table"),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(BadInputError, match=rf"^lab\.csv.*{message}"):  # noqa: PT012
        table = read(content)
        table.numbers([table.find("mass")])


def test_a_stray_far_cell_is_refused_before_it_fills_memory(read):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["BZ1000000"] = 1
    with pytest.raises(BadInputError, match="BZ1000000"):
        read(saved(workbook))


def test_wavelength_headings_are_found_however_written(read):
    table = read("Instrument;DA 7250\nid;plot 2;9.5e+02;952,5;955 nm;X957.5\nA;1;0,1;0,2;0,3;0,4\n")
    assert find_bands(table).nm.tolist() == [950, 952.5, 955, 957.5]


def test_real_sheets_are_read(public_data):
    tables = {path.name: read_table(File(path.name, path)) for path in (public_data / "sheets").iterdir()}
    rice, leaves = tables["caas_rice_100_varieties.xlsx"], tables["MicroNIR_calib.csv"]
    assert (len(rice), rice.numbers([rice.find("Head_rice_rate")])[0, 0]) == (100, 64.5)
    assert leaves.numbers(find_bands(leaves).columns)[0, 0] == 0.726022237642088
    assert tables["perten_style_maize_scans.csv"].header[0] == "ID"
    assert all(table.row_numbers[0] == 2 for table in tables.values())
