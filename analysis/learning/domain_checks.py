"""Check new rows against what a model was trained on, and word the findings."""

from collections.abc import Iterator
from math import isclose
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.extraction import Finding
from analysis.features import MM_PER_INCH, FeatureColumn, Features
from analysis.learning.domain import MIN_SCAN_ROWS
from analysis.learning.metrics import wilson_interval
from analysis.learning.report import Report, column_title
from analysis.learning.splits import rows_by_name

if TYPE_CHECKING:
    from analysis.pipeline import Pipeline

RESOLUTION_TOLERANCE = 0.05
MAX_SHARE_OUTSIDE = 0.25  # a scan of a familiar kind stays under this, even a poor lot's


def check_finite(features: Features) -> None:
    if not (finite := np.isfinite(features.values).all(axis=0)).all():
        raise BadInputError(
            f"Some values of “{column_title({}, features.columns[finite.argmin()].name)}” are not numbers."
        )


def check_columns(trained: tuple[FeatureColumn, ...], features: Features) -> None:
    """Refuse features whose columns or units differ from the model's, or that are not finite."""
    if [column.name for column in trained] != [column.name for column in features.columns]:
        raise BadInputError("These measurements are not the ones that the model was trained on.")
    for ours, theirs in zip(trained, features.columns, strict=True):
        if ours != theirs:
            raise BadInputError(
                "The model was trained on sizes in millimetres, but this scan has sizes in pixels. "
                "Give the scan's resolution."
                if features.mm_per_px is None
                else "The model was trained on sizes in pixels, but this scan has sizes in millimetres. "
                "Train it again with scans of known resolution."
            )
    check_finite(features)


def resolution_finding(trained_mm_per_px: float | None, mm_per_px: float | None) -> Finding | None:
    """Return a finding if the two resolutions differ by more than the tolerance, or only one is known."""
    if isclose(trained_mm_per_px or 0, mm_per_px or 0, rel_tol=RESOLUTION_TOLERANCE):
        return None
    trained, given = (
        f"{MM_PER_INCH / scale:.0f} dpi" if scale else "an unknown resolution"
        for scale in (trained_mm_per_px, mm_per_px)
    )
    return Finding(
        "resolution",
        f"The model was trained at {trained}, but this was scanned at {given}. The results cannot be "
        "trusted. Scan again at the model's resolution.",
    )


def out_of_domain_samples(in_domain: NDArray[np.bool_], names: NDArray[np.str_]) -> list[Finding]:
    """Return a finding for each sample that has a row outside the domain."""
    return [
        _untrusted_finding(f"{name or 'This sample'} is unlike the samples that the model was trained on")
        for name in dict.fromkeys(names[~in_domain])
    ]


def out_of_domain_scans(
    pipeline: "Pipeline",
    columns: tuple[FeatureColumn, ...],
    shifts: NDArray[np.float64],
    in_domain: NDArray[np.bool_],
    names: NDArray[np.str_],
) -> Iterator[tuple[NDArray[np.intp], Finding]]:
    """Yield the rows of each out-of-domain scan, and a finding that says why.

    A scan is out of domain when most of its objects are shifted one way, or too many are outside the domain.
    """
    row_name = pipeline.row_name
    if len(np.unique(names)) == len(names):  # a picture per object: they can only be judged together
        names = np.full(len(names), "")
    for rows in rows_by_name(names):
        if len(rows) < MIN_SCAN_ROWS:
            continue
        scan = names[rows[0]]
        where, outside = f" in {scan}" if scan else "", int((~in_domain[rows]).sum())
        medians = np.median(shifts[rows], axis=0)
        column = int(np.abs(medians).argmax())
        beyond = int((shifts[rows, column] * np.sign(medians[column]) > 1).sum())
        if wilson_interval(beyond, len(rows))[0] > 0.5:
            side = "higher" if medians[column] > 0 else "lower"
            title = column_title(pipeline.titles, columns[column].name)
            cause = f"“{title}” is {side} in most {row_name}s{where} than in"
        elif wilson_interval(outside, len(rows))[0] > MAX_SHARE_OUTSIDE:
            cause = f"{outside} of {len(rows)} {row_name}s{where} are unlike"
        else:
            continue
        yield (
            rows,
            _untrusted_finding(
                f"{cause} those that the model was trained on",
                advice="Check the crop, the lighting and the resolution.",
            ),
        )


def failed_check_findings(failures: list[tuple[int, str, str]], names: NDArray[np.str_]) -> list[Finding]:
    """Return a finding for the first failed prediction check of each sample."""
    findings: dict[str, Finding] = {}
    for row, code, cause in failures:
        findings.setdefault(names[row], _untrusted_finding(f"{names[row] or 'This sample'} {cause}", code))
    return list(findings.values())


def unusable_findings(report: Report) -> list[Finding]:
    """Return a finding for each target that failed validation."""
    return [
        Finding("unusable", f"The model failed its validation for {figures['target']}. {figures['verdict']}")
        for figures in report["regression"]
        if not figures["usable"]
    ]


def _untrusted_finding(
    cause: str, code: str = "out-of-domain", advice: str = "Check the sample in the lab."
) -> Finding:
    return Finding(code, f"{cause}. The results cannot be trusted. {advice}")
