"""The base classes of spectra recipes: pretreatment, and the SHAP ranking of wavelengths."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import FeatureColumn
from analysis.learning.estimator import Regressor
from analysis.learning.explanation.ranking import jaccard
from analysis.learning.explanation.shapley import shap_values
from analysis.learning.frozen import Matrix, Step
from analysis.learning.metrics import round_significant
from analysis.learning.report import RankedBand, Ranking, ShapSummary
from analysis.learning.splits import evenly_spaced_indices
from analysis.learning.steps import Chain, Scale
from analysis.spectra.bands import wavelengths_nm
from analysis.spectra.steps import Msc, SavitzkyGolay, Snv

DEFAULT_WINDOW = 9

TOP_BANDS = 20
_MAX_SHAP_ROWS = 300
_BEESWARM_ROWS = 100
_REFIT_ROWS = 48


class SpectralRegressor(Regressor):
    """The base of every spectra recipe. It adds the SHAP ranking of wavelengths to the training report."""

    row_noun = "spectrum"
    row_noun_plural = "spectra"

    def report_sections(
        self,
        X: Matrix,
        columns: Sequence[FeatureColumn],
        targets: Sequence[str],
        refits: Sequence[Step],
        announce: Callable[[str], None],
    ) -> dict[str, Any]:
        announce("Ranking wavelengths")
        return {"shap": summarise_shap(self.frozen_, refits, X, wavelengths_nm(columns).tolist(), targets)}


class PretreatedRegressor(SpectralRegressor):
    """A recipe with options for scatter correction and smoothing. A subclass implements `regress`."""

    def __init__(
        self,
        seed: int = 0,
        scatter: str | None = None,
        window: int | None = None,
        derivative: int | None = None,
    ) -> None:
        self.seed = seed
        self.scatter = scatter
        self.window = window
        self.derivative = derivative

    def regress(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        """Do what `learn` does, given pretreated and autoscaled spectra."""
        raise NotImplementedError

    def learn(self, X: NDArray, y: NDArray, groups: NDArray) -> Step:
        steps: list[Step] = []
        if self.scatter:
            steps.append({"snv": Snv(), "msc": Msc(X.mean(axis=0))}[self.scatter])
        if self.window or self.derivative:
            window, bands = self.window or DEFAULT_WINDOW, X.shape[1]
            if window % 2 == 0 or window > bands:
                raise BadInputError(
                    f"The Savitzky-Golay window must be odd and at most {bands}, not {window}."
                )
            steps.append(SavitzkyGolay(window, self.derivative or 0))
        treated = Chain(tuple(steps))(X)
        scale = Scale.standardising(treated)
        return Chain((*steps, scale, self.regress(scale(treated), y, groups)))


def summarise_shap(
    predictor: Step,
    refits: Sequence[Step],
    X: Matrix,
    wavelengths_nm: Sequence[float],
    targets: Sequence[str],
) -> ShapSummary:
    """Rank the wavelengths by mean absolute SHAP value, and measure how well the `refits` agree."""
    mean_spectrum = X.mean(axis=0)
    X = X[evenly_spaced_indices(len(X), _MAX_SHAP_ROWS)]
    values = shap_values(predictor, X, mean_spectrum)
    # Ranks need less precision than values, and the refits are six times the work.
    refit_rows = X[evenly_spaced_indices(len(X), _REFIT_ROWS)]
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
    shown = evenly_spaced_indices(len(X), _BEESWARM_ROWS)
    top: list[RankedBand] = [
        {
            "wavelength_nm": nm[band],
            "mean_abs": float(importance[band]),
            "best_rank": int(refit_ranks[:, band].min()),
            "worst_rank": int(refit_ranks[:, band].max()),
            "refits_in_top": int((refit_ranks[:, band] <= TOP_BANDS).sum()),
            "values": round_significant(values[shown, band], 3),
            "levels": (X[shown, band].argsort().argsort() / max(len(shown) - 1, 1)).round(2).tolist(),
        }
        for band in order
    ]
    return {
        "target": target,
        "baseline": float(baseline),
        "mean_abs": round_significant(importance, 4),
        "top": top,
        "stability": float(
            np.mean([jaccard(order, np.flatnonzero(ranks <= TOP_BANDS)) for ranks in refit_ranks])
        ),
    }
