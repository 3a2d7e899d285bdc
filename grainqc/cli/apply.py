"""Predict every row of a table with a model from `fit`, and print CSV in the table's order."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from analysis.learning.model import Model, Predicted
from analysis.pipeline import pipelines
from grainqc.cli.table_input import add_table_argument, open_table, table_errors
from grainqc.cli.table_rows import add_sample_argument, name_rows
from grainqc.cli.terminal import add_dpi_argument, file_errors, print_csv, print_stderr, print_warnings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    add_table_argument(parser)
    add_sample_argument(parser)
    add_dpi_argument(parser)


@file_errors()
def run(arguments: Namespace) -> None:
    model = Model.load(arguments.model, str(arguments.model))
    table = open_table(arguments.table, arguments.encoding)
    pipeline = pipelines()[model.pipeline]
    named = name_rows(pipeline, table, arguments.sample)
    features = pipeline.read_cases(pipeline, table, arguments.dpi)
    with table_errors(table):
        predicted = model.predict(features, named.names)
    copied = [named.column] if pipeline.name_heading else sorted({0, named.column})
    given = ((table.header[column], table.texts(column)) for column in copied)
    headings, columns = zip(*given, *_columns(model, predicted), strict=True)
    print_csv(headings, zip(*columns, strict=True))
    if model.report.get("simulated"):
        print_stderr(f"{arguments.model} was trained on simulated data, so these are not real results.")
    print_warnings([finding.message for finding in predicted.findings])
    unlike = sum(finding.code == "out-of-domain" for finding in predicted.findings)
    if model.report["regression"] and unlike > max(1, len(set(named.names)) / 2):
        print_stderr("If these spectra are from another instrument or a new lamp, see “fit --standards”.")


def _columns(model: Model, predicted: Predicted) -> Iterator[tuple[str, Sequence[Any]]]:
    for target, values in zip(model.targets, predicted.values.T, strict=True):
        if target.classes:
            yield target.name, [target.class_name(call) or "undecided" for call in values]
        else:
            yield target.name, list(values.astype(np.float32))
    for place, target in enumerate(model.targets):
        if target.classes:
            prefix = "p_" if len(predicted.probabilities) == 1 else f"{target.name}_p_"
            for name, shares in zip(target.classes, predicted.probabilities[target.name].T, strict=True):
                yield prefix + name, list(shares.astype(np.float32))
        else:
            yield f"{target.name}_low", list(predicted.low[:, place].astype(np.float32))
            yield f"{target.name}_high", list(predicted.high[:, place].astype(np.float32))
    yield "in_domain", predicted.in_domain.tolist()
