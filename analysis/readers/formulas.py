"""Recognise the cells in which a formula left no value."""

import re

NOT_CALCULATED = "#NOT CALCULATED"  # stands for a formula whose result the workbook does not hold
FORMULA_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/]*[!?]|Err:\d{3}|#{3,}")  # in any language: #DIV/0!, #WERT!


def formula_fault(text: str) -> str:
    """Return why a cell holds no value, as sentences for the user; blank for an ordinary cell."""
    if text == NOT_CALCULATED:
        return "The formula was never calculated. Open the file in a spreadsheet, recalculate and save it."
    if FORMULA_ERROR.fullmatch(text):
        return f"“{text[:40]}” is a spreadsheet error. Correct the cell, or empty it."
    return ""
