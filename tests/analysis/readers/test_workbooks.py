import pytest

from analysis.errors import BadInputError
from tests.support.workbooks import ods, ods_of, rewritten, xls, xlsx

every_format = pytest.mark.parametrize("write", [xlsx, xls, ods])
WITH_FORMULA = [["Sample", "Protein"], ["A", 11.5], ["B", "=B2+1"]]
EMPTY_VALUE = r"<v ?/>|<v></v>"
CALCULATED = ' fullCalcOnLoad="1"', ""
NAMESPACED = (r"<(/?)(?=\w)", r"<\1x:"), ("xmlns=", "xmlns:x=")


def numbers(table, column=1):
    return table.numbers([column]).ravel().tolist()


@pytest.mark.parametrize(
    "content",
    [
        xlsx(WITH_FORMULA),
        xls(WITH_FORMULA),
        ods(WITH_FORMULA),
        rewritten(xlsx(WITH_FORMULA), (EMPTY_VALUE, "<v>0</v>")),  # as XlsxWriter saves it
        rewritten(xlsx(WITH_FORMULA), (EMPTY_VALUE, "<v>0</v>"), *NAMESPACED),
        rewritten(xlsx(WITH_FORMULA), (EMPTY_VALUE, ""), CALCULATED),
        rewritten(xlsx(WITH_FORMULA), (EMPTY_VALUE, ""), (r' r="\w+"', ""), CALCULATED),
    ],
    ids=["xlsx", "xls", "ods", "zero", "namespaced", "no value", "no places"],
)
def test_a_formula_that_was_never_calculated_is_refused(read, content):
    with pytest.raises(BadInputError, match="row 3, column “Protein”: The formula was never calculated"):
        numbers(read(content))


@pytest.mark.parametrize(("stored", "changes"), [(12.5, []), (12.5, [CALCULATED]), (0, [CALCULATED])])
def test_a_calculated_formula_gives_its_value(read, stored, changes):
    content = rewritten(xlsx(WITH_FORMULA), (EMPTY_VALUE, f"<v>{stored}</v>"), *changes)
    assert numbers(read(content)) == [11.5, stored]


def test_a_formula_that_gives_empty_text_is_blank(read):
    content = rewritten(xlsx(WITH_FORMULA), ('<c r="B3"', '<c r="B3" t="str"'), CALCULATED)
    assert read(content).texts(1) == ["11.5", ""]


@every_format
def test_an_error_is_neither_a_number_nor_a_name(read, write):
    rows = [["Sample", "Protein", "Lot"], ["A", "#DIV/0!", "L"], ["B", 9, "#DIV/0!"], [None, "#DIV/0!"]]
    table = read(write(rows))
    assert table.texts(0) == ["A", "B"]  # the last row is a form's, and was not filled in
    with pytest.raises(BadInputError, match="row 2, column “Protein”: “#DIV/0!” is a spreadsheet error"):
        numbers(table)
    with pytest.raises(BadInputError, match="row 3, column “Lot”: “#DIV/0!”"):
        table.texts(2)


@every_format
def test_merged_cells_reach_all_their_rows_and_replicates(read, write):
    rows = [
        ["Harvest 2026", None, None, None],
        ["Sample", "Lot", "Protein", None],
        ["A", "L1", 10, 10.2],
        ["B", None, 11, 11.2],
        ["C", None, 12, None],
        ["D", None, 13, 13.2],
    ]
    table = read(write(rows, merged=["A1:D1", "C2:D2", "B3:B5", "C5:D5"]))
    assert table.header == ("Sample", "Lot", "Protein", "Protein")
    assert (table.texts(1), table.texts(3)) == (["L1", "L1", "L1", ""], ["10.2", "11.2", "", "13.2"])


@pytest.mark.parametrize(
    ("upper", "lower", "merged", "headings"),
    [
        (["Sample", "Protein", None], [None, 1, 2], ["A1:A2", "B1:C1"], "Sample|Protein 1|Protein 2"),
        (["Sample", "Protein", None], [None, "I", "II"], ["B1:C1"], "Sample|Protein 1|Protein 2"),
        ([None, "Protein", None], ["Sample", "Rep 1", "Rep 2"], ["B1:C1"], "Sample|Protein 1|Protein 2"),
        (
            [None, "Protein", None],
            ["Sample", "as is", "dm"],
            ["B1:C1"],
            "Sample|Protein (as is)|Protein (dm)",
        ),
        ([None, "Milling", None], ["Sample", "BRR", "HRR"], ["B1:C1"], "Sample|BRR|HRR"),
        ([None, "Wavelength"], ["Sample", 950, 952, 954], ["B1:D1"], "Sample|950|952|954"),
        (["Sample", "Oil", "Ash"], [None, "%", "g/kg"], ["A1:A2"], "Sample|Oil (%)|Ash (g/kg)"),
        (["Harvest", None, None], ["Sample", "Oil", "Oil"], ["A1:C1"], "Sample|Oil|Oil"),
        (["Harvest", None, "2026/27"], ["Sample", "Lot", "Oil"], ["A1:B1"], "Sample|Lot|Oil"),
    ],
)
def test_two_rows_of_headings_are_joined(read, upper, lower, merged, headings):
    table = read(xlsx([upper, lower, ["A", 10, 10.5], ["B", 11, 11.5]], merged))
    assert ("|".join(table.header), table.texts(0)) == (headings, ["A", "B"])


def test_columns_that_are_merged_only_for_width_are_one(read):
    table = read(xlsx([["Sample", None, "Oil"], ["A", None, 4]], merged=["A1:B1", "A2:B2"]))
    assert table.header == ("Sample", "Oil")


@every_format
def test_hidden_rows_are_left_out_and_named(read, write):
    content = write([["Sample", "Oil"], ["A", 4], ["B", 9], ["C", 5]], hidden_rows=[3], hidden_columns=[2])
    table, preview = read(content), read(content, preview=True)
    assert (table.texts(0), table.hidden_columns) == (["A", "C"], {1})
    assert table.unread_sheet_warnings == [
        "lab.csv: hidden rows are not read (3). Show them, or delete them."
    ]
    assert (preview.texts(0), preview.hidden_rows) == (["A", "B", "C"], (3,))


@pytest.mark.parametrize("write", [xlsx, xls, lambda rows: rewritten(xlsx(rows), *NAMESPACED)])
def test_only_a_true_percent_format_scales(read, write):
    scaling = ["0%", "0.0%", "0.0\\ %", "[Red]0.0%;-0.0%", "0.0%_)"]
    literal = ["0.0_%", "0.0\\%", '0.0" %"', "0.0*%", "0.0;0.0%"]
    cells = [(0.125, pattern) for pattern in scaling] + [(12.5, pattern) for pattern in literal]
    assert numbers(read(write([["Sample", "Oil"], *(["A", cell] for cell in cells)]))) == [12.5] * 10


def test_an_open_document_percentage_is_told_by_what_it_shows(read):
    cell = '<table:table-cell office:value-type="{}" office:value="{}"><text:p>{}</text:p></table:table-cell>'
    cells = [cell.format(*given) for given in (("percentage", 0.125, "13%"), ("float", 0.125, "12,5 %"))]
    cells += [cell.format("float", 12.5, "12.5%")]
    heading = '<table:table-cell office:value-type="string"><text:p>Oil</text:p></table:table-cell>'
    content = ods_of("".join(f"<table:table-row>{one}</table:table-row>" for one in (heading, *cells)))
    assert numbers(read(content), 0) == [12.5] * 3
