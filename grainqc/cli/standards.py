"""`fit --standards`: read the two tables of standards, and train a model for the other instrument."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from analysis.errors import BadInputError
from analysis.features import FeatureColumn, Features
from analysis.learning.chosen_test_set import ChosenTestSet
from analysis.learning.dataset import Dataset
from analysis.learning.model import Model
from analysis.learning.report import TransferSummary
from analysis.pipeline import Lazy, Pipeline
from analysis.readers.row_names import find_sample_column
from analysis.readers.tables import normalise_text
from analysis.spectra.bands import match_bands
from analysis.spectra.standards import Standards
from grainqc.cli.table_input import open_table
from grainqc.cli.terminal import print_stderr, print_warnings

prepare_transfer = Lazy("analysis.spectra.transfer:prepare_transfer")
train_transferred = Lazy("analysis.spectra.transfer:train_transferred")

MAX_NAMES_LISTED = 10


def add_standards_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--standards",
        nargs=2,
        type=Path,
        metavar=("FROM", "TO"),
        help="spectra of the same samples on TABLE's instrument and on another, which the model is then for",
    )


def read_standards(pipeline: Pipeline, arguments: Namespace, columns: tuple[FeatureColumn, ...]) -> Standards:
    """Pair the two tables' samples by name. `columns` are the bands of the training table."""
    old_path, new_path = arguments.standards
    old_names, old = _mean_spectra(pipeline, old_path, arguments)
    new_names, new = _mean_spectra(pipeline, new_path, arguments)
    try:
        old = match_bands(old, columns)
    except BadInputError as error:
        raise BadInputError(
            f"{old_path}: {error} "
            f"The first table of --standards must be from the instrument of {arguments.table}."
        ) from error
    shared = [key for key in old_names if key in new_names]
    if not shared:
        first_old, first_new = (next(iter(names.values())) for names in (old_names, new_names))
        raise BadInputError(
            f"{old_path} and {new_path} have no sample's name in common. "
            f"They begin with “{first_old}” and “{first_new}”."
        )
    if alone := [name for key, name in (old_names | new_names).items() if key not in shared]:
        listed = ", ".join(alone[:MAX_NAMES_LISTED]) + ", …" * (len(alone) > MAX_NAMES_LISTED)
        print_stderr(f"Not used as standards, because only one of the two tables has them: {listed}.")
    return Standards(
        np.array([old_names[key] for key in shared]),
        old.take([list(old_names).index(key) for key in shared]),
        new.take([list(new_names).index(key) for key in shared]),
    )


def train_for_new_instrument(
    pipeline: Pipeline, dataset: Dataset, arguments: Namespace, test: ChosenTestSet | None
) -> Model:
    standards = read_standards(pipeline, arguments, dataset.features.columns)
    try:
        prepared = prepare_transfer(dataset, standards, test)
    except BadInputError as error:
        raise BadInputError("{} and {}: {}".format(*arguments.standards, error)) from error
    print_warnings(list(prepared.rejected.values()))
    try:
        return train_transferred(prepared, arguments.recipe)
    except BadInputError as error:
        raise BadInputError(f"{arguments.table}: {error}") from error


def transfer_lines(summary: TransferSummary) -> Iterator[str]:
    yield ""
    yield f"The model is for the new instrument. From {summary['standards']} standards, expect there:"
    for one in summary["targets"]:
        yield (
            f"  {one['target']}: RMSEP {one['expected_error']:.3g}; "
            f"the two instruments differ by {one['disagreement']:.3g}"
        )


def _mean_spectra(pipeline: Pipeline, path: Path, arguments: Namespace) -> tuple[dict[str, str], Features]:
    """Return each sample's name by a key that ignores case and spacing, and its mean spectrum."""
    table = open_table(path, arguments.encoding)
    features = pipeline.read_cases(pipeline, table, None)
    column, doubt = (table.find(arguments.sample), "") if arguments.sample else find_sample_column(table)
    if doubt:
        raise BadInputError(
            f"{table.name}: {doubt} Standards are paired by name: give it the heading “sample”."
        )
    names = table.categories(column)
    if "" in names:
        raise table.error(names.index(""), column, "the standard has no name.")
    keys = np.array([normalise_text(name) for name in names])
    named = dict(zip(keys.tolist(), names, strict=True))
    return named, Features(
        np.array([features.values[keys == key].mean(axis=0) for key in named]), features.columns
    )
