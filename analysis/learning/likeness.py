"""What a person is told when new rows are not what a model was trained on."""

from math import isclose

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Finding
from analysis.features import MM_PER_INCH, Column, Features
from analysis.learning.rates import wilson
from analysis.learning.report import Report
from analysis.pipeline import Pipeline

RESOLUTION_TOLERANCE = 0.05
USUAL_SHARE_OUTSIDE = 0.25  # a scan of a familiar kind stays under this, even a poor lot's


def check_finite(features: Features) -> None:
    if not (finite := np.isfinite(features.values).all(axis=0)).all():
        raise BadInputError(f"Some values of {features.columns[finite.argmin()].heading} are not numbers.")


def check_columns(trained: tuple[Column, ...], features: Features) -> None:
    if [column.name for column in trained] != [column.name for column in features.columns]:
        raise BadInputError("These measurements are not the ones that the model was trained on.")
    for ours, theirs in zip(trained, features.columns, strict=True):
        if ours != theirs:
            remedy = "give the scan's resolution" if features.mm_per_px is None else "train it with a scale"
            raise BadInputError(
                f"The model was trained on {ours.heading}, but these measurements give {theirs.heading}: "
                f"pixels and millimetres do not compare, so {remedy}."
            )
    check_finite(features)


def resolution_finding(trained_mm_per_px: float | None, mm_per_px: float | None) -> Finding | None:
    if isclose(trained_mm_per_px or 0, mm_per_px or 0, rel_tol=RESOLUTION_TOLERANCE):
        return None
    trained, given = (
        f"{MM_PER_INCH / scale:.0f} dpi" if scale else "an unknown resolution"
        for scale in (trained_mm_per_px, mm_per_px)
    )
    return Finding(
        "resolution",
        f"The model was trained at {trained}, but this was scanned at {given}. Texture changes with "
        "resolution, so the results cannot be trusted.",
    )


def unlike_findings(
    pipeline: Pipeline, in_domain: NDArray[np.bool_], names: NDArray[np.str_]
) -> list[Finding]:
    """A finding for each sample outside the domain, and each scan with too many objects outside it."""
    if pipeline.labelled == "sample":
        return [
            _unlike(f"{name or 'This sample'} is unlike the samples that the model was trained on")
            for name in dict.fromkeys(names[~in_domain])
        ]
    scans, scan_of_row, sizes = np.unique(names, return_inverse=True, return_counts=True)
    outside = np.bincount(scan_of_row[~in_domain], minlength=len(scans))
    if len(names) == len(scans):  # a picture per object: they can only be judged together
        scans, sizes, outside = np.array([""]), sizes.sum(keepdims=True), outside.sum(keepdims=True)
    return [
        _unlike(
            f"{count} of {size} {pipeline.row_name}s{f' in {scan}' if scan else ''} are unlike those that "
            "the model was trained on (another crop, lighting or resolution?)"
        )
        for scan, size, count in zip(scans, sizes, outside, strict=True)
        if wilson(count, size)[0] > USUAL_SHARE_OUTSIDE
    ]


def objection_findings(objections: list[tuple[int, str, str]], names: NDArray[np.str_]) -> list[Finding]:
    """The first objection to each sample."""
    findings: dict[str, Finding] = {}
    for row, code, cause in objections:
        findings.setdefault(names[row], _unlike(f"{names[row] or 'This sample'} {cause}", code))
    return list(findings.values())


def unusable_findings(report: Report) -> list[Finding]:
    return [
        Finding("unusable", f"The model failed its validation for {figures['target']}. {figures['verdict']}")
        for figures in report["regression"]
        if not figures["usable"]
    ]


def _unlike(cause: str, code: str = "out-of-domain") -> Finding:
    return Finding(code, f"{cause}, so the results cannot be trusted.")
