"""What a sheet says about its cells besides their values, and what number formats mean."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

# Quoted and escaped text, a colour or locale, and the character after _ (a gap) or * (a filler).
FORMAT_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
ZERO_PADDED_FORMAT = re.compile("00+")


class Merge(NamedTuple):
    """A range of merged cells. Rows and columns count from 0, and both ends are included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class Markup:
    """A sheet's formats, formulas without values, merged cells and hidden parts. Places count from 0."""

    formats: list[tuple[int, int, str]] = field(default_factory=list)  # those that change a number's meaning
    faults: list[tuple[int, int, str]] = field(default_factory=list)  # the text that replaces the value
    merges: list[Merge] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)


def changes_meaning(pattern: str) -> bool:
    """Whether a number format shows 0.82 as 82%, or 7 as 007."""
    section = _first_section(pattern)
    return "%" in section or bool(ZERO_PADDED_FORMAT.fullmatch(section))


def apply_number_format(number: float, pattern: str) -> str | float:
    """Return the number as a format that `changes_meaning` shows it, without rounding."""
    section = _first_section(pattern)
    if "%" in section:
        return f"{100 * number:#.12g}%"
    return f"{number:0{len(section)}.0f}" if number.is_integer() else number


@lru_cache(maxsize=1000)
def _first_section(pattern: str) -> str:
    """Return the part of a format that is for positive numbers, without its literal text."""
    # Quoted text is kept as a mark, so that 00" kg" is not taken for a padded code.
    return FORMAT_LITERAL.sub(lambda found: "'" * (found[0][0] in '"\\'), pattern).split(";")[0]
