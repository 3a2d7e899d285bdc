import csv
import io
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import openpyxl

from analysis.spreadsheets import write_csv, xlsx_bytes


def through_csv(row):
    stream = io.StringIO()
    write_csv(stream, ["=heading"], [row])
    header, cells = csv.reader(io.StringIO(stream.getvalue(), newline=""))
    assert header == ["'=heading"]
    return cells


def through_xlsx(row):
    workbook = openpyxl.load_workbook(io.BytesIO(xlsx_bytes({"Lot": (["heading"], [row])})))
    return workbook["Lot"][2]


def test_csv_text_cannot_become_a_formula():
    typed = ["=1+1", "-2+3", "@SUM(A1)", "\t=A1", "-2.5", "007", 'a,"b"', "a\r=1"]
    assert through_csv(typed) == ["'=1+1", "'-2+3", "'@SUM(A1)", "'\t=A1", "-2.5", "007", 'a,"b"', "a\n=1"]


def test_csv_numbers_are_short_and_gaps_blank():
    values = [-1e-7, np.float32(0.1), np.int64(3), Decimal("1.50"), np.nan, None, True]
    assert through_csv(values) == ["-1e-07", "0.1", "3", "1.50", "", "", "true"]


def test_an_array_fills_a_cell_for_each_number_and_loses_no_digit():
    row = ["a", np.array([0.1, 9, np.nan, 9, -2], np.float32)[::2], np.empty(0), 7]
    assert through_csv(row) == ["a", "0.1", "", "-2.0", "7"]
    assert [cell.value for cell in through_xlsx(row)] == ["a", 0.1, None, -2, 7]
    values = (np.random.default_rng(0).normal(size=500) * 10.0 ** np.arange(-25, 25, 0.1)).astype(np.float32)
    assert np.array_equal(np.array(through_csv([values]), np.float32), values)


def test_xlsx_text_stays_text():
    cells = through_xlsx(["=1+1", "#N/A", "007", "Łódź\x00\x1b"])
    assert [cell.value for cell in cells] == ["=1+1", "#N/A", "007", "Łódź"]
    assert {cell.data_type for cell in cells} == {"s"}


def test_xlsx_numbers_and_times_keep_their_type():
    cells = through_xlsx([np.float32(0.1), np.nan, Decimal("-1.5"), datetime(2026, 3, 4, 5, tzinfo=UTC)])
    assert [cell.value for cell in cells] == [0.1, None, -1.5, datetime(2026, 3, 4, 5)]


def test_any_name_makes_a_sheet():
    workbook = openpyxl.load_workbook(io.BytesIO(xlsx_bytes({"2026/27 " + "x" * 40: (["a"], [])})))
    assert workbook.sheetnames == ["2026-27 " + "x" * 23]
