"""Which wavelengths a calibration relies on, by SHAP, and whether its refits agree. NumPy only."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.learning.explanation.shapley import shap_values
from analysis.learning.frozen import Matrix, Step
from analysis.learning.number_figures import rounded
from analysis.learning.report import RankedBand, Ranking, ShapSummary
from analysis.learning.splits import evenly

TOP_BANDS = 20
_MAX_SHAP_ROWS = 300
_BEESWARM_ROWS = 100
_REFIT_ROWS = 48


def jaccard(first: Iterable[Hashable], second: Iterable[Hashable]) -> float:
    """Return the Jaccard index of two selections: their intersection over their union."""
    one, other = set(first), set(second)
    return len(one & other) / len(one | other) if one or other else 1.0


def summarise_shap(
    predictor: Step,
    refits: Sequence[Step],
    X: Matrix,
    wavelengths_nm: Sequence[float],
    targets: Sequence[str],
) -> ShapSummary:
    """Rank the wavelengths by mean absolute SHAP value, and measure how well the `refits` agree."""
    mean_spectrum = X.mean(axis=0)
    X = X[evenly(len(X), _MAX_SHAP_ROWS)]
    values = shap_values(predictor, X, mean_spectrum)
    # Ranks need less precision than values, and the refits are six times the work.
    refit_rows = X[evenly(len(X), _REFIT_ROWS)]
    refitted = np.array(
        [np.abs(shap_values(refit, refit_rows, mean_spectrum, 2)).mean(axis=0) for refit in refits]
    )
    refit_ranks = (-refitted).argsort(axis=1).argsort(axis=1) + 1
    baselines = predictor(mean_spectrum[None])[0]
    return {
        "wavelengths_nm": list(wavelengths_nm),
        "mean_spectrum": mean_spectrum.tolist(),
        "rows": len(X),
        "refits": len(refits),
        "targets": [
            _rank_bands(
                name, baselines[index], values[..., index], refit_ranks[..., index], X, wavelengths_nm
            )
            for index, name in enumerate(targets)
        ],
    }


def _rank_bands(
    target: str, baseline: float, values: Matrix, refit_ranks: NDArray, X: Matrix, nm: Sequence[float]
) -> Ranking:
    importance = np.abs(values).mean(axis=0)
    order = np.argsort(-importance, kind="stable")[:TOP_BANDS]
    shown = evenly(len(X), _BEESWARM_ROWS)
    top: list[RankedBand] = [
        {
            "wavelength_nm": nm[band],
            "mean_abs": float(importance[band]),
            "best_rank": int(refit_ranks[:, band].min()),
            "worst_rank": int(refit_ranks[:, band].max()),
            "refits_in_top": int((refit_ranks[:, band] <= TOP_BANDS).sum()),
            "values": rounded(values[shown, band], 3),
            "levels": (X[shown, band].argsort().argsort() / max(len(shown) - 1, 1)).round(2).tolist(),
        }
        for band in order
    ]
    return {
        "target": target,
        "baseline": float(baseline),
        "mean_abs": rounded(importance, 4),
        "top": top,
        "stability": float(
            np.mean([jaccard(order, np.flatnonzero(ranks <= TOP_BANDS)) for ranks in refit_ranks])
        ),
    }
