"""Decide a picture's resolution from what was typed, its instrument and its tags."""

from collections.abc import Iterable
from math import isclose
from typing import NamedTuple

from analysis.errors import BadInputError
from analysis.extraction import Finding, Source

SCANNER_DPI = (100, 20_000)  # 72 and 96, which programs write by default, fall below it
SCREEN_DPI = (120, 144, 168, 192)  # what scaled displays stamp on screenshots and exports
TOLERANCE = 0.02
SCALE_CONFLICT = "scale_conflict"


class Resolution(NamedTuple):
    """A resolution tag, in dpi."""

    across: float
    down: float

    @property
    def is_square(self) -> bool:
        return _agree(self.across, self.down)

    @property
    def dpi(self) -> float:
        """The resolution once the pixels have been made square."""
        return self.across if self.is_square else min(self)

    def __str__(self) -> str:
        return f"{self.across:g} dpi" if self.is_square else f"{self.across:g} × {self.down:g} dpi"


class Scale(NamedTuple):
    dpi: float | None
    conflict: Finding | None = None  # why there is no dpi, if figures disagree


def credible_resolutions(tags: Iterable[tuple[float, float]]) -> tuple[Resolution, ...]:
    """Return the tags that a scanner could have written. There are none unless the first, the file's own, is.

    An editor that resizes a picture writes its own tag, and may leave an old one in the EXIF block.
    """
    # PNG and BMP store whole pixels per metre, so 600 dpi comes back as 599.9988.
    found = [
        Resolution(*(round(dpi, 0) if abs(dpi - round(dpi, 0)) < 0.03 else dpi for dpi in t)) for t in tags
    ]
    return tuple(filter(_is_credible, found)) if found and _is_credible(found[0]) else ()


def _is_credible(tag: Resolution) -> bool:
    lowest, highest = SCANNER_DPI
    return all(max(tag) / 8 <= dpi <= highest for dpi in tag) and lowest <= max(tag) not in SCREEN_DPI


def decide_scale(source: Source, tags: tuple[Resolution, ...]) -> Scale:
    """Return the dpi typed for the capture, or else the one on which its instrument and its tags agree."""
    if source.dpi:
        if not tags or tags[0].is_square:
            return Scale(source.dpi)
        if _fits(source.dpi, tags[0]):
            return Scale(tags[0].dpi)
        raise BadInputError(
            f"{source.name}: the file says {tags[0]}, but {source.dpi:g} dpi was given. Give one of the "
            "file's two values, or scan at the same resolution in both directions."
        )
    if not tags:
        return Scale(source.instrument_dpi)
    first, set_dpi = tags[0], source.instrument_dpi
    if other := next((tag for tag in tags if not all(map(_agree, tag, first))), None):
        return _conflict(f"The file says both {first} and {other}")
    if set_dpi and not _fits(set_dpi, first):
        return _conflict(f"The file says {first}, but the instrument is set to {set_dpi:g} dpi")
    return Scale(set_dpi if set_dpi and first.is_square else first.dpi)


def _conflict(cause: str) -> Scale:
    return Scale(None, Finding(SCALE_CONFLICT, f"{cause}. Type the correct dpi to get sizes in mm."))


def _fits(dpi: float, tag: Resolution) -> bool:
    return any(_agree(dpi, side) for side in tag)


def _agree(one: float, other: float) -> bool:
    return isclose(one, other, rel_tol=TOLERANCE)
