"""Classification and regression metrics, and intervals for proportions."""

from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.learning.dataset import Target
from analysis.learning.report import ClassFigures, ClassificationFigures, Grade, Rate, Report, SetFigures
from analysis.learning.splits import evenly_spaced_indices

Z_95 = 1.959963984540054

MIN_VALIDATION_SAMPLES = 20
_MAX_PLOT_POINTS = 1000
# The minimum RPD for each use. Under 1.5 a model explains little more than half of the variance.
_GRADES: tuple[tuple[float, Grade, str], ...] = (
    (3.0, "control", "Good enough for quality control"),
    (2.4, "screening", "Good enough for screening. Check results near a limit in the lab"),
    (1.5, "ranking", "Only good enough to rank samples. Do not report its values"),
    (0.0, "unusable", "Unusable"),
)


def wilson_interval(successes: float, n: float) -> tuple[float, float]:
    """The 95% Wilson interval, as proportions. Counts may be fractional, as an effective n is."""
    if n <= 0:
        return 0.0, 1.0
    centre = successes + Z_95**2 / 2
    margin = Z_95 * sqrt(max(successes * (n - successes), 0) / n + Z_95**2 / 4)
    # The ends are set exactly, so that rounding never leaves an observed 0 or 1 outside its interval.
    low = 0.0 if successes <= 0 else (centre - margin) / (n + Z_95**2)
    high = 1.0 if successes >= n else (centre + margin) / (n + Z_95**2)
    return float(low), float(high)


def classification_figures(
    target: Target,
    truth: NDArray[np.intp],
    predicted: NDArray[Any],
    groups: NDArray[Any],
    scored: NDArray[np.bool_] | None = None,
) -> ClassificationFigures:
    """Return the confusion matrix, precision, recall and accuracy over the `scored` rows.

    A prediction of NaN (a tie) counts as wrong, and is in no cell of the matrix.
    """
    labels = range(len(target.classes))
    group_counts = [len(np.unique(groups[truth == label])) for label in labels]
    if scored is not None:
        truth, predicted, groups = truth[scored], predicted[scored], groups[scored]
    right = predicted == truth
    classes: list[ClassFigures] = [
        {
            "name": target.classes[label],
            "groups": group_counts[label],
            "precision": grouped_rate(right[predicted == label], groups[predicted == label]),
            "recall": grouped_rate(right[truth == label], groups[truth == label]),
        }
        for label in labels
    ]
    return {
        "target": target.name,
        "classes": classes,
        "confusion": [
            [int((predicted[truth == true] == column).sum()) for column in labels] for true in labels
        ],
        "accuracy": grouped_rate(right, groups),
        "balanced_accuracy": float(np.mean([right[truth == label].mean() for label in np.unique(truth)])),
    }


def grouped_rate(successes: NDArray[np.bool_], groups: NDArray[Any]) -> Rate:
    """Return the share of successes with its 95% Wilson interval.

    The interval is widened by the design effect where rows of one group succeed or fail together.
    """
    n = len(successes)
    if not n:
        return {"value": None, "low": 0.0, "high": 1.0, "n": 0}
    value = float(successes.mean())
    surplus = np.bincount(np.unique_inverse(groups)[1], successes - value)
    design_effect = 1.0
    if len(surplus) > 1 and 0 < value < 1:
        between_groups = (surplus**2).sum() / (1 - 1 / len(surplus))
        design_effect = max(1.0, between_groups / (n * value * (1 - value) / (1 - 1 / n)))
    low, high = wilson_interval(value * n / design_effect, n / design_effect)
    return {"value": value, "low": low, "high": high, "n": n}


def regression_metrics(rows: NDArray, measured: NDArray, predicted: NDArray) -> SetFigures:
    """Return r, RMSE, bias, SEP and RPD as in ISO 12099, and the points. Error = measured − predicted."""
    errors, n = measured - predicted, len(rows)
    sep = float(errors.std(ddof=1)) if n > 1 else None
    varied = n > 2 and np.ptp(measured) > 0 and np.ptp(predicted) > 0
    return {
        "n": n,
        "r": float(np.corrcoef(measured, predicted)[0, 1]) if varied else None,
        "rmse": float(np.sqrt(np.mean(errors**2))) if n else None,
        "bias": float(errors.mean()) if n else None,
        "sep": sep,
        "rpd": float(measured.std(ddof=1)) / sep if sep else None,
        "rows": rows.tolist(),
        "measured": round_significant(measured),
        "predicted": round_significant(predicted),
    }


def thin_report(report: Report) -> Report:
    """Return a copy with only enough points for a chart, and the slips, so that it is quick to read."""
    slips = {slip["row"] for slip in report.get("slips", ())}

    def thinned(entry: Any) -> Any:
        if not (isinstance(entry, dict) and "measured" in entry):
            return entry
        spaced = set(evenly_spaced_indices(len(entry["rows"]), _MAX_PLOT_POINTS).tolist())
        kept = [place for place, row in enumerate(entry["rows"]) if place in spaced or row in slips]
        return entry | {
            key: [entry[key][place] for place in kept] for key in ("rows", "measured", "predicted")
        }

    regression: Any = [{key: thinned(entry) for key, entry in one.items()} for one in report["regression"]]
    return {**report, "regression": regression}


def grade_calibration(measured: NDArray, predicted: NDArray, unit: str) -> tuple[Grade, str]:
    """Grade cross-validated predictions by their RPD. Returns the grade and a sentence that explains it."""
    if len(measured) < MIN_VALIDATION_SAMPLES:
        return (
            "unusable",
            f"Unusable. Validation needs {MIN_VALIDATION_SAMPLES} samples, and there are {len(measured)}.",
        )
    rmse, spread = np.sqrt(np.mean((measured - predicted) ** 2)), measured.std(ddof=1)
    ratio = spread / max(rmse, 1e-12)  # RPD, with any bias counted against it
    grade, use = next((grade, use) for min_rpd, grade, use in _GRADES if ratio >= min_rpd)
    error, spread = (f"{value:.3g} {unit}".strip() for value in (rmse, spread))
    return grade, f"{use}. Typical error: {error}. Spread of the lab values (SD): {spread}."


def round_significant(values: NDArray, digits: int = 6) -> list[float]:
    """Round to enough significant digits for a plot, so that a report stays small."""
    return [float(f"{value:.{digits}g}") for value in values.tolist()]
