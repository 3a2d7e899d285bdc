"""What a pipeline declares. Each folder of `analysis` with a `pipeline.py` defines one, as `PIPELINE`.

The web process reads these declarations, so they name their functions instead of importing them.
"""

import pkgutil
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from analysis.errors import BadInputError
from analysis.extraction import Batch, Extraction, File, Finding, Source
from analysis.features import Features
from analysis.learning.domain.likeness import resolution_finding

if TYPE_CHECKING:
    from analysis.learning.model import Model
    from analysis.readers.tables import Table
    from analysis.spectra.profiles import Profile


@dataclass(frozen=True)
class Lazy:
    """A function or class named as `module:attribute`, imported when first called."""

    path: str

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return pkgutil.resolve_name(self.path)(*args, **kwargs)


PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp")
_READ_PICTURES = Lazy("analysis.learning.image_table:read_cases")


@dataclass(frozen=True)
class Option:
    """A whole number or a word that a person may set on a recipe. Left out, the recipe chooses."""

    name: str
    label: str
    help: str
    minimum: int = 0
    maximum: int = 0
    choices: tuple[str, ...] = ()  # where given, the value is one of these and not a number


@dataclass(frozen=True)
class Recipe:
    name: str
    summary: str
    estimator: Callable[..., Any]  # a scikit-learn estimator, made with the chosen options and a seed
    options: tuple[Option, ...] = ()

    def check_options(self, options: Mapping[str, int | str]) -> None:
        offered = {option.name: option for option in self.options}
        for name, value in options.items():
            if not (option := offered.get(name)):
                raise BadInputError(f"The recipe “{self.name}” has no option “{name}”.")
            if option.choices:
                if value not in option.choices:
                    raise BadInputError(f"{option.label} must be one of {', '.join(option.choices)}.")
            elif not (isinstance(value, int) and option.minimum <= value <= option.maximum):
                raise BadInputError(
                    f"{option.label} must be a whole number from {option.minimum} to {option.maximum}."
                )


@dataclass(frozen=True)
class InstrumentPreset:
    name: str
    range_nm: tuple[float, float] | None = None
    sensor: str = ""  # what `Pipeline.sensor` says of its captures


def _as_given(paths: Sequence[Path], references: Mapping[str, Path]) -> list[File]:
    if references:
        raise BadInputError("White and dark references are for cubes; a picture takes none.")
    return [File(str(path), path) for path in paths]


def _one_capture_each(files: Sequence[File], scratch: Path) -> Batch:
    return Batch([Source((file,), sample_name=Path(file.name).stem) for file in files])


def _no_sensor(source: Source) -> str:
    return ""


def _like_most(parts: Sequence[Features]) -> list[Features | None]:
    (columns, scale), _ = Counter((part.columns, part.mm_per_px) for part in parts).most_common(1)[0]
    return [
        part if part.columns == columns and not resolution_finding(scale, part.mm_per_px) else None
        for part in parts
    ]


def _unchanged(features: Features, model: "Model") -> tuple[Features, list[Finding]]:
    return features, []


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """The defaults suit a pipeline whose captures are single pictures.

    From files to captures:
        find: the files that a person means by some paths, and by references given as {role: path}.
        group: which files belong together, by their names alone. None where a capture is one file.
        sort: the captures that some files hold. What must be unpacked goes into a scratch folder.
        sensor: the one that a capture's header names.
        check_references: refuses a bad white or dark reference. None where captures take none.
        profile_references: what such references hold, to be drawn.

    From a capture to rows:
        check: refuses at once what `extract` would refuse from the headers alone.
        extract: measures it.
        write_example: puts a small simulated capture into a folder, on which workers warm up.

    From rows to a model:
        cases: what a model learns from and predicts, given the extractions of one sample.
        aligned: each part, ready to be stacked with the others; None for one measured unlike most.
        read_cases: a case for each row of the table that `fit` or `apply` was given, at some dpi.
        match: features on a model's own columns, and findings on what that took.
        objections: (row, code, cause) for each prediction that cannot be right.
    """

    key: str
    version: int  # raised whenever a column's meaning changes, which parts old extractions from new models
    title: str
    row_name: str  # "kernel", "seed" or "tile"
    suffixes: tuple[str, ...]
    labelled: Literal["object", "sample"]
    predicts: Literal["classes", "numbers"] = "classes"
    recipes: tuple[Recipe, ...]  # the first is the default
    instruments: tuple[InstrumentPreset, ...]  # what a new lab starts with; the first is the default
    name_heading: str | None = "file"  # of the column that names a table's rows; None for the first
    titles: Mapping[str, str] = field(default_factory=dict)  # the rules of `in_words` for its columns

    find: Callable[[Sequence[Path], Mapping[str, Path]], list[File]] = _as_given
    group: Callable[[Sequence[File]], Batch] | None = None
    sort: Callable[[Sequence[File], Path], Batch] = _one_capture_each
    sensor: Callable[[Source], str] = _no_sensor
    check_references: Callable[[Sequence[File]], None] | None = None
    profile_references: Callable[[Sequence[File]], Sequence["Profile"]] | None = None

    check: Callable[[Source], None]
    extract: Callable[[Source], Extraction]
    write_example: Callable[[Path], None]

    cases: Callable[[Sequence[Features]], Features] = Features.stack
    aligned: Callable[[Sequence[Features]], list[Features | None]] = _like_most
    read_cases: Callable[["Pipeline", "Table", float | None], Features] = _READ_PICTURES
    match: Callable[[Features, "Model"], tuple[Features, list[Finding]]] = _unchanged
    objections: Callable[..., Iterable[tuple[int, str, str]]] | None = None

    def recipe(self, name: str) -> Recipe:
        for recipe in self.recipes:
            if recipe.name == name:
                return recipe
        known = ", ".join(recipe.name for recipe in self.recipes)
        raise BadInputError(f"There is no recipe “{name}” for {self.key}; choose from {known}.")


@cache
def pipelines() -> dict[str, Pipeline]:
    folders = sorted(path.parent.name for path in Path(__file__).parent.glob("*/pipeline.py"))
    declared = (import_module(f"analysis.{folder}.pipeline").PIPELINE for folder in folders)
    return {pipeline.key: pipeline for pipeline in declared}
