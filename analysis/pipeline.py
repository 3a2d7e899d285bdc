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
from analysis.learning.domain_checks import resolution_finding
from analysis.traits import Trait, TraitInputs, TraitValue

if TYPE_CHECKING:
    from analysis.learning.model import Model
    from analysis.readers.tables import Table
    from analysis.spectra.capture import ReferenceProfile


@dataclass(frozen=True)
class Lazy:
    """A function or class named as `module:attribute`, imported when first called."""

    path: str

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return pkgutil.resolve_name(self.path)(*args, **kwargs)


RULES = "rules"  # the outline method of everything that records none
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif")
_READ_PICTURE_CASES = Lazy("analysis.learning.image_table:read_image_cases")


@dataclass(frozen=True)
class Option:
    """A setting of a recipe: a whole number or one of some words. If it is not set, the recipe chooses."""

    name: str
    label: str
    help: str
    minimum: int = 0
    maximum: int = 0
    choices: tuple[str, ...] = ()  # where given, the value is one of these and not a number


@dataclass(frozen=True)
class Recipe:
    """A named way to train a model for a pipeline."""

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
    """An instrument that a new lab starts with."""

    name: str
    range_nm: tuple[float, float] | None = None
    sensor: str = ""  # what `Pipeline.sensor` returns for its captures


def _find_picture_files(paths: Sequence[Path], references: Mapping[str, Path]) -> list[File]:
    if references:
        raise BadInputError("White and dark references are only for cubes, not for pictures.")
    return [File(str(path), path) for path in paths]


def _one_capture_per_file(files: Sequence[File], scratch: Path) -> Batch:
    return Batch([Source((file,), sample_name=Path(file.name).stem) for file in files])


def _no_sensor(source: Source) -> str:
    return ""


def _no_traits(inputs: TraitInputs) -> dict[str, TraitValue]:
    return {}


def _align_to_majority(parts: Sequence[Features]) -> list[Features | None]:
    """Return the parts, with None for each whose columns or resolution differ from the commonest."""
    (columns, scale), _ = Counter((part.columns, part.mm_per_px) for part in parts).most_common(1)[0]
    return [
        part if part.columns == columns and not resolution_finding(scale, part.mm_per_px) else None
        for part in parts
    ]


def _match_unchanged(features: Features, model: "Model") -> tuple[Features, list[Finding]]:
    return features, []


@dataclass(frozen=True, kw_only=True)
class Pipeline:
    """The functions and settings for one kind of capture. The defaults suit captures that are one picture.

    From files to captures:
        find_files: lists the files at some paths, and the references given as {role: path}.
        group_files: groups the files that belong together, by name alone. None where a capture is one file.
        assemble_captures: returns the captures in some files. Archives are unpacked into a scratch folder.
        sensor: returns the name of the sensor in a capture's header.
        check_references: refuses a bad white or dark reference. None where captures take none.
        profile_references: returns the profiles of such references, for charts.

    From a capture to rows:
        check: reads only the headers, and refuses a capture that `extract` would refuse for them.
        extract: measures a capture.
        write_example: writes a small simulated capture into a folder. Workers warm up on it.

    From rows to results, with no model:
        measure_traits: returns the value of each of `traits` that applies to a sample's scans, by key.

    From rows to a model:
        build_cases: turns one sample's extractions into cases, the rows that a model trains on and predicts.
        align_features: makes feature matrices stackable, with None for each that is measured unlike most.
        read_cases: returns a case for each row of the table that `fit` or `apply` was given, at some dpi.
        match_columns: converts features to a model's columns, and returns findings about the conversion.
        prediction_checks: yields (row, code, cause) for each prediction that cannot be right.
    """

    key: str
    version: int  # raise it whenever a column's meaning changes, so that new models do not read old rows
    # How labelled objects are outlined. Old models still read rows of a new method, but training mixes none.
    outline_method: str = RULES
    title: str
    row_name: str  # "kernel", "seed" or "tile"
    suffixes: tuple[str, ...]
    labelled: Literal["object", "sample"]
    predicts: Literal["classes", "numbers"] = "classes"
    recipes: tuple[Recipe, ...]  # the first is the default
    instruments: tuple[InstrumentPreset, ...]  # what a new lab starts with; the first is the default
    name_heading: str | None = "file"  # of the column that names a table's rows; None for the first
    titles: Mapping[str, str] = field(default_factory=dict)  # {regex: replacement}, to title its columns

    find_files: Callable[[Sequence[Path], Mapping[str, Path]], list[File]] = _find_picture_files
    group_files: Callable[[Sequence[File]], Batch] | None = None
    assemble_captures: Callable[[Sequence[File], Path], Batch] = _one_capture_per_file
    sensor: Callable[[Source], str] = _no_sensor
    check_references: Callable[[Sequence[File]], None] | None = None
    profile_references: Callable[[Sequence[File]], Sequence["ReferenceProfile"]] | None = None

    check: Callable[[Source], None]
    extract: Callable[[Source], Extraction]
    write_example: Callable[[Path], None]

    traits: tuple[Trait, ...] = ()
    measure_traits: Callable[[TraitInputs], dict[str, TraitValue]] = _no_traits

    build_cases: Callable[[Sequence[Features]], Features] = Features.stack
    align_features: Callable[[Sequence[Features]], list[Features | None]] = _align_to_majority
    read_cases: Callable[["Pipeline", "Table", float | None], Features] = _READ_PICTURE_CASES
    match_columns: Callable[[Features, "Model"], tuple[Features, list[Finding]]] = _match_unchanged
    prediction_checks: Callable[..., Iterable[tuple[int, str, str]]] | None = None

    @property
    def labels_objects(self) -> bool:
        """Whether people label each object. If not, a sample's lab values apply to all of its rows."""
        return self.labelled == "object"

    def recipe(self, name: str) -> Recipe:
        for recipe in self.recipes:
            if recipe.name == name:
                return recipe
        known = ", ".join(recipe.name for recipe in self.recipes)
        raise BadInputError(f"There is no recipe “{name}” for {self.key}; choose from {known}.")


@cache
def pipelines() -> dict[str, Pipeline]:
    """Every pipeline, by its key."""
    folders = sorted(path.parent.name for path in Path(__file__).parent.glob("*/pipeline.py"))
    declared = (import_module(f"analysis.{folder}.pipeline").PIPELINE for folder in folders)
    return {pipeline.key: pipeline for pipeline in declared}


@cache
def declared_traits() -> dict[str, Trait]:
    """Every pipeline's traits, by key."""
    return {trait.key: trait for pipeline in pipelines().values() for trait in pipeline.traits}
