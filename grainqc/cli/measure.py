"""Measure scans or cubes, and print CSV with a row for each kernel, seed or tile, or for each file."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.features import Features
from analysis.learning.oddness import oddness, standardise
from analysis.parallel import map_in_processes
from analysis.pipeline import Pipeline, pipelines
from analysis.spreadsheets import Rows
from analysis.traits import TraitScan, count_unmeasured
from grainqc.cli.summary import (
    add_summary_arguments,
    check_summary_arguments,
    summarise,
    summary_remarks,
    summary_table,
)
from grainqc.cli.terminal import (
    add_dpi_argument,
    add_encoding_argument,
    add_pipeline_argument,
    expand_wildcards,
    file_errors,
    print_csv,
    print_stderr,
)


class Measured(NamedTuple):
    """What the command keeps of one file's extraction."""

    name: str
    scan: TraitScan
    positions: NDArray[np.int32]
    remarks: list[str]
    mask_png: bytes
    sample: str  # of a row of a table, which its file's name does not show; else ""

    @property
    def features(self) -> Features:
        return self.scan.features


def add_arguments(parser: ArgumentParser) -> None:
    add_pipeline_argument(parser)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    add_dpi_argument(parser)
    add_encoding_argument(parser)
    parser.add_argument("--white", type=Path, metavar="FILE", help="the cubes' white reference")
    parser.add_argument("--dark", type=Path, metavar="FILE", help="the cubes' dark reference")
    parser.add_argument(
        "--masks",
        type=Path,
        metavar="DIR",
        help="write DIR/<stem>.png: 0 for background, else the row's number",
    )
    add_summary_arguments(parser)


@file_errors()
def run(arguments: Namespace) -> None:
    pipeline = pipelines()[arguments.pipeline]
    check_summary_arguments(pipeline, arguments)
    references = {role: path for role in ("white", "dark") if (path := getattr(arguments, role))}
    found = pipeline.find_files(expand_wildcards(arguments.files), references)
    files = [file._replace(encoding=arguments.encoding) for file in found]
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:  # Windows cannot delete a mapped cube
        sources = _sources(pipeline, files, Path(scratch), arguments.dpi)
        mask_paths = _mask_paths(arguments.masks, sources, files) if arguments.masks else []
        measure = partial(_measure, pipeline, bool(mask_paths), arguments.chalk is not None)
        measured = map_in_processes(measure, sources)
        reference_files = pipeline.find_files([arguments.reference], {}) if arguments.reference else []
        reference = [
            measure(source).scan
            for file in reference_files
            for source in _sources(pipeline, [file], Path(scratch), arguments.dpi)
        ]
    header, rows = (
        _summary_table(pipeline, measured, reference, arguments)
        if arguments.summary
        else (_header(pipeline, measured), _object_rows(pipeline, measured))
    )
    for path, one in zip(mask_paths, measured, strict=False):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(one.mask_png)
    print_csv(header, rows)
    _print_remarks(measured)


def _summary_table(
    pipeline: Pipeline, measured: Sequence[Measured], reference: Sequence[TraitScan], arguments: Namespace
) -> tuple[list[str], Rows]:
    """Return the header and rows of the files' traits, and add to each file's remarks."""
    summaries = [summarise(pipeline, one.name, one.scan, reference, arguments) for one in measured]
    for one, summary in zip(measured, summaries, strict=True):
        one.remarks.extend(summary_remarks(pipeline, summary, arguments))
    return summary_table(pipeline, [one.name for one in measured], summaries)


def _object_rows(pipeline: Pipeline, measured: Sequence[Measured]) -> Rows:
    is_named = any(one.sample for one in measured)
    return (
        [one.name, row + 1, *one.positions[row].tolist(), values, *odd, *[one.sample] * is_named]
        for one in measured
        for row, (values, odd) in enumerate(
            zip(one.features.values, _oddness_cells(pipeline, one), strict=True)
        )
    )


def _oddness_cells(pipeline: Pipeline, one: Measured) -> list[list[float]]:
    """Return each row's cell for the column `oddness`, which only objects that people label have."""
    if not pipeline.labels_objects:
        return [[]] * len(one.features)
    return [[round(odd, 4)] for odd in oddness(standardise(one.features.values)).tolist()]


def _sources(pipeline: Pipeline, files: Sequence[File], scratch: Path, dpi: float | None) -> list[Source]:
    batch = pipeline.assemble_captures(files, scratch)
    if batch.refusals or not batch.sources:
        raise BadInputError(next(iter(batch.refusals), f"{files[0].name}: there is nothing to measure."))
    for source in batch.sources:
        pipeline.check(source)
    return [replace(source, dpi=dpi) for source in batch.sources]


def _mask_paths(folder: Path, sources: Sequence[Source], files: Sequence[File]) -> list[Path]:
    owners = {file.path.resolve(): file.name for file in files}
    paths = [folder / f"{Path(source.name).stem}.png" for source in sources]
    for path, source in zip(paths, sources, strict=True):
        if owner := owners.get(path.resolve()):
            raise BadInputError(f"{source.name}: its mask, {path}, would overwrite {owner}.")
        owners[path.resolve()] = f"that of {source.name}"
    return paths


def _measure(pipeline: Pipeline, with_mask: bool, with_details: bool, source: Source) -> Measured:
    extraction = pipeline.extract(source)
    remarks = [finding.message for finding in extraction.findings]
    if left_out := Counter(part.reason for part in extraction.excluded):
        remarks.append(f"Not measured: {', '.join(f'{n} {reason}' for reason, n in left_out.items())}.")
    mask_png = cv2.imencode(".png", extraction.mask())[1].tobytes() if with_mask else b""
    scan = TraitScan(
        extraction.features,
        extraction.facts,
        extraction.details() if with_details else {},
        count_unmeasured([(part.reason, part.objects) for part in extraction.excluded]),
    )
    sample = source.sample_name if source.table else ""
    return Measured(source.name, scan, extraction.positions, remarks, mask_png, sample)


def _header(pipeline: Pipeline, measured: Sequence[Measured]) -> list[str]:
    first = measured[0]
    for other in measured:
        if other.features.columns != first.features.columns:
            scales_differ = bool(other.features.mm_per_px) != bool(first.features.mm_per_px)
            cause = "only one has a known resolution; give --dpi" if scales_differ else "their columns differ"
            raise BadInputError(f"{first.name} and {other.name} cannot share a table: {cause}.")
    header = [
        "file",
        pipeline.row_name,
        "x_px",
        "y_px",
        *(column.heading for column in first.features.columns),
        *["oddness"] * pipeline.labels_objects,
    ]
    return [*header, "sample"] if any(one.sample for one in measured) else header


def _print_remarks(measured: Sequence[Measured]) -> None:
    names_by_remark: dict[str, list[str]] = {}
    for one in measured:
        for remark in one.remarks:
            names_by_remark.setdefault(remark, []).append(one.name)
    for remark, (first, *others) in names_by_remark.items():
        print_stderr(f"{first} and {len(others)} more: {remark}" if others else f"{first}: {remark}")
