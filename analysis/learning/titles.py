"""Columns' names in words, for charts. Each pipeline lists the rules for its own."""

import re
from collections.abc import Mapping

_COMMON = {"_": " ", r"\bsd\b": "SD", r"\b(max|min)\b": r"\1imum"}


def in_words(rules: Mapping[str, str], name: str) -> str:
    """`rules` are regular expressions with what replaces them, and apply in their order."""
    for pattern, replacement in {**rules, **_COMMON}.items():
        name = re.sub(pattern, replacement, name)
    return name if name[1:2] == "*" else name[:1].upper() + name[1:]  # a* and b* keep their case
