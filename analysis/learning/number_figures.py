"""How well numbers were predicted, in the manner of ISO 12099. An error is measured less predicted."""

import numpy as np
from numpy.typing import NDArray

from analysis.learning.report import Grade, SetFigures
from analysis.learning.splits import evenly

FEWEST_SAMPLES = 20
_MAX_PLOT_POINTS = 1000
# The minimum RPD for each use. Under 1.5 a model explains little more than half of the variance.
_GRADES: tuple[tuple[float, Grade, str], ...] = (
    (3.0, "control", "Good enough for quality control"),
    (2.4, "screening", "Good enough for screening; check results near a limit in the lab"),
    (1.5, "ranking", "Only good enough to rank samples, not to report their values"),
    (0.0, "unusable", "Unusable"),
)


def set_figures(rows: NDArray, measured: NDArray, predicted: NDArray) -> SetFigures:
    """Return r, RMSE, bias, SEP and RPD as in ISO 12099, and points to plot. Error = measured − predicted."""
    errors, n = measured - predicted, len(rows)
    sep = float(errors.std(ddof=1)) if n > 1 else None
    varied = n > 2 and np.ptp(measured) > 0 and np.ptp(predicted) > 0
    shown = evenly(n, _MAX_PLOT_POINTS)
    return {
        "n": n,
        "r": float(np.corrcoef(measured, predicted)[0, 1]) if varied else None,
        "rmse": float(np.sqrt(np.mean(errors**2))) if n else None,
        "bias": float(errors.mean()) if n else None,
        "sep": sep,
        "rpd": float(measured.std(ddof=1)) / sep if sep else None,
        "rows": rows[shown].tolist(),
        "measured": rounded(measured[shown]),
        "predicted": rounded(predicted[shown]),
    }


def judge(measured: NDArray, predicted: NDArray, unit: str) -> tuple[Grade, str]:
    """Grade cross-validated predictions by their RPD. Returns the grade and a sentence that explains it."""
    if len(measured) < FEWEST_SAMPLES:
        return "unusable", f"Unusable: {len(measured)} samples cannot validate it; it takes {FEWEST_SAMPLES}."
    rmse, spread = np.sqrt(np.mean((measured - predicted) ** 2)), measured.std(ddof=1)
    ratio = spread / max(rmse, 1e-12)  # RPD, with any bias counted against it
    grade, use = next((grade, use) for min_rpd, grade, use in _GRADES if ratio >= min_rpd)
    error, spread = (f"{value:.3g} {unit}".strip() for value in (rmse, spread))
    return grade, f"{use}: on unseen groups it errs by {error}, where samples vary by {spread}."


def rounded(values: NDArray, digits: int = 6) -> list[float]:
    """Round to enough significant digits for a plot, so that a report stays small."""
    return [float(f"{value:.{digits}g}") for value in values.tolist()]
