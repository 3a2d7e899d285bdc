"""Train a model on every row of a table, and print how it did on groups that it had not seen."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.learning.chosen_test_set import ChosenTestSet, without_test_set_title
from analysis.learning.dataset import Dataset, Target
from analysis.learning.estimator import Classifier
from analysis.learning.report import Outlier, Report, SetFigures, Slip, describe_rate
from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.readers.tables import Table, normalise_text
from grainqc.cli.standards import add_standards_argument, train_for_new_instrument, transfer_lines
from grainqc.cli.table_input import add_table_argument, open_table, table_errors
from grainqc.cli.table_rows import add_sample_argument, check_replicates, group_rows, name_rows
from grainqc.cli.terminal import (
    add_dpi_argument,
    add_pipeline_argument,
    file_errors,
    print_stderr,
    print_warnings,
)


def add_arguments(parser: ArgumentParser) -> None:
    add_pipeline_argument(parser)
    add_table_argument(parser)
    parser.add_argument("--target", required=True, metavar="COL[,COL]", help="what to predict")
    parser.add_argument(
        "--group", metavar="COL", help="what validation keeps whole (any column of lots, plots or photos)"
    )
    add_sample_argument(parser)
    parser.add_argument("--test", metavar="COL=VALUE", help="rows to test on, and not to train on")
    add_standards_argument(parser)
    parser.add_argument("--recipe", default="auto", metavar="NAME", help="how to train (auto)")
    parser.add_argument("--out", required=True, type=Path, metavar="MODEL", help="the model file to write")
    add_dpi_argument(parser)


@file_errors()
def run(arguments: Namespace) -> None:
    pipeline = pipelines()[arguments.pipeline]
    classifies = isinstance(pipeline.recipe(arguments.recipe).estimator(), Classifier)
    if arguments.standards and classifies:
        raise BadInputError("--standards is for spectra only.")
    table = open_table(arguments.table, arguments.encoding)
    _check_writable(arguments.out, [arguments.table, *(arguments.standards or ())])
    names = {table.find(name): name for name in map(str.strip, arguments.target.strip(", ").split(","))}
    targets, values = zip(*(_target(table, *pair, classifies) for pair in names.items()), strict=True)
    groups, grouped_by = group_rows(table, arguments.group, list(names))
    features = pipeline.read_cases(pipeline, table, arguments.dpi)
    named = name_rows(pipeline, table, arguments.sample)
    if not arguments.sample:
        for target, measured in zip(targets, values, strict=True):
            check_replicates(table, named, target, measured)
    test = _test_set(table, arguments.test) if arguments.test is not None else None
    dataset = Dataset(features, targets, np.column_stack(values), groups, named.names)
    if arguments.standards:
        model = train_for_new_instrument(pipeline, dataset, arguments, test)
    else:
        with table_errors(table):
            model = train(pipeline, dataset, arguments.recipe, test=test)
    without_test_set_title(model).save(arguments.out)
    print(*_report_lines(model.report), sep="\n")
    if grouped_by and not arguments.group:
        print(f"\nThe groups are those of {' and '.join(f'“{heading}”' for heading in grouped_by)}.")
    for finding in model.report["findings"]:
        print_stderr(finding)
    slips = model.report.get("slips", [])
    print_warnings([f"{_describe_row(slip, dataset.names)} It got no weight in the fit." for slip in slips])
    for kind in ("copy", "residual"):
        outliers = (one for one in model.report["outliers"] if one["kind"] == kind)
        print_warnings([_describe_row(one, dataset.names) for one in outliers])


def _check_writable(out: Path, tables: list[Path]) -> None:
    """Raise if the model file cannot be written, so that this is known before the training."""
    if out.is_dir() or out.resolve() in map(Path.resolve, tables):
        what = "a folder" if out.is_dir() else "the table itself"
        raise BadInputError(f"{out} is {what}; --out names the model file to write.")
    try:
        TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise BadInputError(f"{out} cannot be written: {str(error.strerror).lower()}.") from error


def _target(table: Table, column: int, name: str, classifies: bool) -> tuple[Target, NDArray[np.float64]]:
    labels = table.categories(column)
    classes = sorted(set(labels) - {""})
    # Classes may be coded 0, 1, 2, but a column of nearly all different numbers is a measurement.
    if table.is_numeric(column) and (not classifies or 2 * len(classes) > len(labels)):
        return Target(name), table.numbers([column])[:, 0]
    index = {label: place for place, label in enumerate(classes)}
    return Target(name, classes=tuple(classes)), np.array([index.get(label, np.nan) for label in labels])


def _test_set(table: Table, condition: str) -> ChosenTestSet:
    heading, _, value = (part.strip() for part in condition.partition("="))
    if not (heading and value):
        raise BadInputError("--test takes a column and a value, such as site=North.")
    column = table.find(heading)
    cells = table.categories(column)
    rows = np.array([normalise_text(cell) == normalise_text(value) for cell in cells])
    if not rows.any():
        found = list(dict.fromkeys(filter(None, cells)))
        shown = ", ".join(found[:12]) + ", …" * (len(found) > 12) if found else "nothing"
        raise BadInputError(f"{table.name}: no row has “{value}” under “{heading}”, which holds {shown}.")
    return ChosenTestSet(f"{table.header[column]} = {cells[rows.argmax()]}", rows)


def _report_lines(report: Report) -> Iterator[str]:
    yield f"{report['rows']:,} rows in {report['groups']:,} groups. {report['validation']}"
    titled = [(one["target"], one) for one in report["classification"]]
    chosen = report.get("chosen_test_set")
    test_set = f"test set ({chosen})" if chosen else "Kennard-Stone test set"
    titled += [(f"{one['target']}, {test_set}", one) for one in report.get("test_set", [])]
    for title, figures in titled:
        yield ""
        accuracy = describe_rate(figures["accuracy"])
        yield f"{title}: accuracy {accuracy}, balanced accuracy {figures['balanced_accuracy']:.1%}"
        width = max(len(one["name"]) for one in figures["classes"])
        for one in figures["classes"]:
            recall, precision = describe_rate(one["recall"]), describe_rate(one["precision"])
            yield f"  {one['name']:<{width}}  recall {recall}, precision {precision}"
    for calibration in report["regression"]:
        target = calibration["target"]
        yield ""
        yield _regression_summary(target, calibration["cross_validation"])
        yield f"  {calibration['verdict']}"
        if rest := calibration.get("without_slips"):
            count = calibration["cross_validation"]["n"] - rest["n"]
            yield f"  Without the samples that got no weight ({count:,}), the RMSE is {rest['rmse']:.3g}."
        if chosen and calibration["test"]["n"]:
            yield _regression_summary(f"{target}, {test_set}", calibration["test"])
    if transfer := report.get("transfer"):
        yield from transfer_lines(transfer)


def _describe_row(entry: Slip | Outlier, names: NDArray[np.str_]) -> str:
    partner = "" if (row := entry.get("partner")) is None else f" That sample is {names[row]}."
    return f"{names[entry['row']]}: {entry['message']}{partner}"


def _regression_summary(title: str, figures: SetFigures) -> str:
    named = {
        "RMSE": figures["rmse"],
        "bias": figures["bias"],
        "SEP": figures["sep"],
        "r": figures["r"],
        "RPD": figures["rpd"],
    }
    known = (f"{name} {value:.3g}" for name, value in named.items() if value is not None)
    return f"{title}: {', '.join(known)} (n = {figures['n']:,})"
