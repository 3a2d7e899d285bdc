"""Numbers as people type them: 1234.5, 1234,5, 1,234.5, 1 234,5, −3, 82 %."""

import math
import re
from collections.abc import Iterable

NUMBER = re.compile(
    r"""[-+]?(?:
        (?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?
        | [1-9]\d{0,2}(?P<grouping>[., '])\d{3}(?:(?P=grouping)\d{3})*(?:(?!(?P=grouping))[.,]\d+)?
    )""",
    re.VERBOSE | re.ASCII,
)
EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # one and a bit, or over a thousand
TYPOGRAPHY = str.maketrans("−–\u00a0\u202f\u2009’", "--   '")


class UnreadableNumberError(ValueError):
    """The message finishes a sentence that starts with the cell's text."""


def is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(_tidy(text)))


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """Which of point and comma these texts show, beyond doubt, to be a decimal mark."""
    marks = set()
    for text in texts:
        if ("," in text and "," not in marks) or ("." in text and "." not in marks):
            text = _tidy(text)
            if (match := NUMBER.fullmatch(text)) and not EITHER_WAY.fullmatch(text):
                marks |= {*text} & {".", ","} - {match["grouping"]}
    return marks


def parse_number(text: str, marks: set[str]) -> float:
    """`marks` are the decimal marks of the numbers around it, which may settle 1,234 and 1.234."""
    text = _tidy(text)
    match = NUMBER.fullmatch(text)
    if not match:
        raise UnreadableNumberError("is not a number.")
    if (doubt := EITHER_WAY.fullmatch(text)) and doubt[1] not in (marks or {"."}):
        whole, decimal = text.replace(doubt[1], ""), text.replace(",", ".")
        raise UnreadableNumberError(f"could be {whole} or {decimal}. Write it as {whole} or {text}0.")
    number = float(text.replace(match["grouping"] or " ", "").replace(",", "."))
    if not math.isfinite(number):
        raise UnreadableNumberError("is too large.")
    return number


def _tidy(text: str) -> str:
    # A leading apostrophe is how spreadsheets mark a number typed as text.
    return text.translate(TYPOGRAPHY).strip().removeprefix("'").removesuffix("%").rstrip()
