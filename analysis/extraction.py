"""What goes into a pipeline's `extract`, and what comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import Features


class File(NamedTuple):
    """An input file: the name to show, and where its bytes are."""

    name: str  # the user's name for it; messages use this, since stored files are named by their hash
    path: Path
    role: str = ""  # "white", "dark" or "whitedark" for a reference, which captures may share
    encoding: str = ""  # of a text table, if a person named it when sending the file


class Region(NamedTuple):
    """A rectangle, in pixels of the upright picture."""

    x: int
    y: int
    width: int
    height: int

    def crop(self, picture: NDArray[Any]) -> NDArray[Any]:
        return picture[self.y : self.y + self.height, self.x : self.x + self.width]


class OutlineEdit(NamedTuple):
    """A person's correction of the objects found: a line to split, two points to join or a loop to add."""

    kind: Literal["split", "join", "add"]
    points: Sequence[Sequence[int]]  # each as x, y


@dataclass(frozen=True)
class Source:
    """One capture to be measured: its files, and what is known about how it was taken."""

    files: tuple[File, ...]
    dpi: float | None = None  # typed for this capture; it overrides the instrument's and the file's
    instrument_dpi: float | None = None  # used unless the file's own tag contradicts it
    region: Region | None = None
    accepted: tuple[tuple[int, int], ...] = ()  # (x, y) in excluded objects that a person wants measured
    edits: tuple[OutlineEdit, ...] = ()  # applied in order, where objects are labelled
    single_object: bool = False  # the picture is one object, which may touch the border
    range_nm: tuple[float, float] | None = None  # the instrument's usable wavelengths
    sample_name: str = ""  # what the files themselves call the sample
    missing_roles: tuple[str, ...] = ()  # roles for which it has no reference
    table: File | None = None  # the table that it is a row of, if any

    @property
    def name(self) -> str:
        return self.files[0].name

    def region_within(self, shape: tuple[int, ...]) -> Region:
        """The part of a picture of this shape to search: the region of interest, clipped to it, or all."""
        height, width = shape[:2]
        wanted = self.region or Region(0, 0, width, height)
        left, top = max(wanted.x, 0), max(wanted.y, 0)
        right, bottom = min(wanted.x + wanted.width, width), min(wanted.y + wanted.height, height)
        if right <= left or bottom <= top:
            raise BadInputError(f"{self.name}: the region of interest lies outside the picture.")
        return Region(left, top, right - left, bottom - top)


@dataclass(frozen=True)
class Batch:
    """Files that arrived together, sorted into captures."""

    sources: list[Source]
    refusals: list[str] = field(default_factory=list)  # a message for each file that is in no capture
    others: list[File] = field(default_factory=list)  # what `Pipeline.group_files` leaves to other pipelines
    ignored: list[File] = field(default_factory=list)  # files recognised as previews, notes or junk


@dataclass(frozen=True)
class Finding:
    """A warning that a person should read before trusting a result."""

    code: str
    message: str


@dataclass(frozen=True)
class Excluded:
    """An object that was found but not measured."""

    reason: str  # "border", "clump", "doubtful" (of kernel size, so it needs review) or "clutter"
    outline: NDArray[np.int32]  # (points, 2) as x, y
    objects: int  # how many objects it is thought to hold; 0 for clutter


@dataclass(frozen=True)
class Pictures:
    """The pictures shown to people. Coordinates are pixels of the upright, full-size picture."""

    overview: NDArray[np.uint8]  # (h, w, 3) RGB of the whole picture, possibly scaled down
    outlines: list[NDArray[np.int32]]  # per row, (points, 2) as x, y
    crops: NDArray[np.uint8] | None = None  # (rows, h, w, 3) RGB, where each object gets a label


@dataclass(frozen=True)
class Extraction:
    """The result of measuring one capture."""

    features: Features  # a row per kernel, seed or tile
    positions: NDArray[np.int32]  # (rows, 2) as x, y: a pixel well inside each row's object
    size_px: tuple[int, int]  # width and height of the upright picture
    # Both are computed on demand, because a table of measurements needs neither.
    pictures: Callable[[], Pictures]
    mask: Callable[[], NDArray[np.uint16]]  # (height, width): 0 for background, else row number + 1
    excluded: tuple[Excluded, ...] = ()
    findings: tuple[Finding, ...] = ()
    edit_stamps: dict[int, str] = field(
        default_factory=dict
    )  # by row, a checksum of the edits that shaped it
    # Arrays with a row per object that traits need, and that are no inputs of a model. Computed on demand.
    details: Callable[[], dict[str, NDArray[Any]]] = dict
    facts: dict[str, Any] = field(default_factory=dict)  # plain JSON for the pipeline's result template
