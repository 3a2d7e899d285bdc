"""What a pipeline declares. Each folder of `analysis` with a `pipeline.py` defines one, as `PIPELINE`.

The web process reads these declarations, so they name their functions instead of importing them.
"""

import pkgutil
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from analysis.errors import BadInputError
from analysis.extraction import Batch, Extraction, File, Source
from analysis.features import Features
from analysis.learning.likeness import resolution_finding


@dataclass(frozen=True)
class Lazy:
    """A function or class named as `module:attribute`, imported when first called."""

    path: str

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return pkgutil.resolve_name(self.path)(*args, **kwargs)


IMAGE_TABLE = Lazy("analysis.learning.image_table:read_cases")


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


@dataclass(frozen=True)
class Pipeline:
    key: str
    version: int  # raised whenever a column's meaning changes, which parts old extractions from new models
    title: str
    row_name: str  # "kernel", "seed" or "tile"
    suffixes: tuple[str, ...]
    labelled: Literal["object", "sample"]
    recipes: tuple[Recipe, ...]  # the first is the default
    checker: Lazy  # (Source) -> None; reads headers only
    extractor: Lazy  # (Source) -> Extraction
    finder: Lazy | None = None  # (paths, references) -> list[File], where a path may stand for several files
    instruments: tuple[InstrumentPreset, ...] = ()  # what a new lab starts with; the first is the default
    example: Lazy | None = (
        None  # (folder) -> None; writes a small simulated capture, on which workers warm up
    )
    sorter: Lazy | None = None  # (files, scratch) -> Batch, where a capture is not simply one file
    grouper: Lazy | None = None  # (files) -> Batch, by names alone, where there is a sorter
    identifier: Lazy | None = None  # (Source) -> the sensor that its header names
    reference_checker: Lazy | None = None  # (files with roles) -> None, where captures take references
    pooler: Lazy | None = (
        None  # (list[Features]) -> Features, where a model does not read the rows as they are
    )
    table_reader: Lazy = IMAGE_TABLE  # (Pipeline, Table, dpi) -> Features, with a case for each table row
    matcher: Lazy | None = None  # (Features, Model) -> (Features on the model's columns, findings)
    objector: Lazy | None = None  # (Report, X, values, in_domain) -> (row, code, cause) against predictions
    aligner: Lazy | None = None  # (list[Features]) -> each on the columns that most share, or None
    predicts: Literal["classes", "numbers"] = "classes"

    def find(self, paths: Sequence[Path], references: Mapping[str, Path]) -> list[File]:
        """The files that a person means by some paths and by references, given as {role: path}."""
        if self.finder:
            return self.finder(paths, references)
        if references:
            raise BadInputError(f"White and dark references are for cubes; {self.key} takes none.")
        return [File(str(path), path) for path in paths]

    def sort(self, files: Sequence[File], scratch: Path) -> Batch:
        """The captures that some files hold. What must be unpacked is written under `scratch`."""
        if self.sorter:
            return self.sorter(files, scratch)
        return Batch([Source((file,), sample_name=Path(file.name).stem) for file in files])

    def sensor(self, source: Source) -> str:
        return self.identifier(source) if self.identifier else ""

    def cases(self, extracted: Sequence[Features]) -> Features:
        """What a model learns from and predicts, given the extractions of one sample."""
        return self.pooler(extracted) if self.pooler else Features.stack(extracted)

    def aligned(self, parts: Sequence[Features]) -> list[Features | None]:
        """Each part, ready to be stacked with the others; None for one that was measured unlike most."""
        if self.aligner:
            return self.aligner(parts)
        (columns, scale), _ = Counter((part.columns, part.mm_per_px) for part in parts).most_common(1)[0]
        return [
            part if part.columns == columns and not resolution_finding(scale, part.mm_per_px) else None
            for part in parts
        ]

    def check(self, source: Source) -> None:
        """Refuse at once what `extract` would refuse from the headers alone."""
        self.checker(source)

    def extract(self, source: Source) -> Extraction:
        return self.extractor(source)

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
