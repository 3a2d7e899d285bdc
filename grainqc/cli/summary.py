"""The options and the table of `measure --summary`: a row of traits for each file."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.errors import BadInputError
from analysis.pipeline import Pipeline
from analysis.traits import Trait, TraitInputs, TraitScan, TraitValue

EXTRA_DECIMALS = 2  # so that a program can round by its own rule
ESTIMATED_THRESHOLD = 0
# Each option, and the trait that a pipeline must have to take it.
OPTION_TRAITS = {
    "mass": "thousand_kernel_weight_g",
    "reference_length": "broken_percent",
    "chalk": "chalky_percent",
    "reference": "delta_e",
}


def add_summary_arguments(parser: ArgumentParser) -> None:
    def positive_number(text: str) -> float:
        if not 0 < (number := float(text)) < math.inf:
            raise ValueError
        return number

    def grey_level(text: str) -> int:
        if not 1 <= (level := int(text)) <= 255:
            raise ValueError
        return level

    group = parser.add_argument_group("traits")
    group.add_argument("--summary", action="store_true", help="print a row of traits for each file")
    group.add_argument("--mass", type=positive_number, metavar="G", help="of the grain in each picture")
    group.add_argument(
        "--reference-length", type=positive_number, metavar="MM", help="of the variety's whole kernels"
    )
    group.add_argument(
        "--chalk",
        type=grey_level,
        nargs="?",
        const=ESTIMATED_THRESHOLD,
        metavar="LEVEL",
        help="measure chalk in milled rice, from this grey level up or from an estimated one",
    )
    group.add_argument("--reference", type=Path, metavar="FILE", help="the flour that ΔE is measured from")


def check_summary_arguments(pipeline: Pipeline, arguments: Namespace) -> None:
    for name, key in OPTION_TRAITS.items():
        option = f"--{name.replace('_', '-')}"
        if getattr(arguments, name) is None:
            continue
        if not arguments.summary:
            raise BadInputError(f"{option} goes with --summary.")
        if key not in {trait.key for trait in pipeline.traits}:
            raise BadInputError(f"{option} does not apply to {pipeline.key}.")


def summarise(
    pipeline: Pipeline, name: str, scan: TraitScan, reference: Sequence[TraitScan], arguments: Namespace
) -> dict[str, TraitValue]:
    """Return one file's traits, by key."""
    if arguments.reference_length and not scan.features.mm_per_px:
        raise BadInputError(f"{name}: --reference-length needs a known resolution; give --dpi.")
    scan = replace(scan, mass_g=arguments.mass, chalk_threshold=arguments.chalk, reference=reference)
    return pipeline.measure_traits(
        TraitInputs(
            [scan], reference_length_mm=arguments.reference_length, measures_chalk=arguments.chalk is not None
        )
    )


def summary_table(
    pipeline: Pipeline, names: Sequence[str], summaries: Sequence[dict[str, TraitValue]]
) -> tuple[list[str], list[list[Any]]]:
    """Return the header and the rows, with a column for each trait that applies to any of the files."""
    traits = [trait for trait in _printed_traits(pipeline) if any(trait.key in one for one in summaries)]
    rows = [
        [name, *(_cell(trait, summary.get(trait.key, TraitValue())) for trait in traits)]
        for name, summary in zip(names, summaries, strict=True)
    ]
    return ["file", *(trait.key for trait in traits)], rows


def summary_remarks(pipeline: Pipeline, summary: dict[str, TraitValue], arguments: Namespace) -> list[str]:
    """Return what a reader should know about one file's traits, except those that were not asked for."""
    unasked = {OPTION_TRAITS[name] for name in ("mass", "reference") if getattr(arguments, name) is None}
    values = [summary.get(trait.key) for trait in _printed_traits(pipeline) if trait.key not in unasked]
    remarks = (remark for value in values if value for remark in (value.missing_reason, value.note))
    return list(dict.fromkeys(filter(None, remarks)))


def _printed_traits(pipeline: Pipeline) -> list[Trait]:
    return [trait for trait in pipeline.traits if not trait.on_dry_matter]  # the command knows no moisture


def _cell(trait: Trait, measured: TraitValue) -> float | None:
    return None if measured.value is None else round(measured.value, trait.decimals + EXTRA_DECIMALS)
