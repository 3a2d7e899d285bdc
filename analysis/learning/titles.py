"""Columns' names in words, for charts. Each pipeline lists the rules for its own."""

import re
from collections.abc import Mapping

_COMMON_TITLE_RULES = {"_": " ", r"\bsd\b": "SD", r"\b(max|min)\b": r"\1imum"}


def in_words(rules: Mapping[str, str], name: str) -> str:
    """Return a column's name in words, for charts.

    `rules` are the pipeline's regular expressions with their replacements, and apply in order.
    """
    for pattern, replacement in {**rules, **_COMMON_TITLE_RULES}.items():
        name = re.sub(pattern, replacement, name)
    return name if name[1:2] == "*" else name[:1].upper() + name[1:]  # a* and b* keep their case
