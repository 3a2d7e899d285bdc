"""Parse numbers as people type them: 1234.5, 1234,5, 1,234.5, 1 234,5, −3, 82 %."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

NUMBER = re.compile(
    r"""[-+]?(?:
        (?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?
        | [1-9]\d{0,2}(?P<grouping>[., '])\d{3}(?:(?P=grouping)\d{3})*(?:(?!(?P=grouping))[.,]\d+)?
    )""",
    re.VERBOSE | re.ASCII,
)
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")  # 1,234 may be 1.234 or 1234
TYPOGRAPHY = str.maketrans("−–\u00a0\u202f\u2009’０１２３４５６７８９．％－", "--   '0123456789.%-")


class NumberStyle(NamedTuple):
    """Which of the point and the comma are known to be decimal marks, and which thousands separators."""

    decimal: set[str]
    grouping: set[str]


class UnreadableNumberError(ValueError):
    """A text cannot be read as a number. The message finishes a sentence that starts with that text."""


def is_number(text: str) -> bool:
    return bool(NUMBER.fullmatch(_tidy(text)))


def detect_number_style(texts: Iterable[str]) -> NumberStyle:
    """Infer the decimal mark and the thousands separator from those of `texts` that are unambiguous."""
    decimal, grouping = set(), set()
    for text in map(_tidy, texts):
        if (match := NUMBER.fullmatch(text)) and not AMBIGUOUS_NUMBER.fullmatch(text):
            marks = {*text} & {".", ","}
            decimal |= marks - {match["grouping"]}
            grouping |= marks & {match["grouping"]}
    return NumberStyle(decimal, grouping)


def parse_number(text: str, style: NumberStyle) -> float:
    """Parse a number. `style` is that of the numbers around it, and decides what 1,234 and 1.234 mean."""
    text = _tidy(text)
    match = NUMBER.fullmatch(text)
    if not match:
        raise UnreadableNumberError("is not a number.")
    grouping = match["grouping"] or " "
    if (ambiguous := AMBIGUOUS_NUMBER.fullmatch(text)) and ambiguous[1] not in style.decimal:
        grouping = ambiguous[1]
        if grouping not in style.grouping:
            whole, decimal = text.replace(grouping, ""), text.replace(",", ".")
            raise UnreadableNumberError(f"could be {whole} or {decimal}. Write it as {whole} or {text}0.")
    number = float(text.replace(grouping, "").replace(",", "."))
    if not math.isfinite(number):
        raise UnreadableNumberError("is too large.")
    return number


def _tidy(text: str) -> str:
    # A leading apostrophe is how spreadsheets mark a number typed as text.
    return text.translate(TYPOGRAPHY).strip().removeprefix("'").removesuffix("%").rstrip()
