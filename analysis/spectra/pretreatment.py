"""Scatter correction, smoothing and scaling, fitted to the training rows."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.features import Column
from analysis.learning.explanation.ranking import summarise_shap
from analysis.learning.frozen import Matrix, Step
from analysis.learning.regressor import Regressor
from analysis.learning.steps import Chain, Scale
from analysis.spectra.bands import wavelengths_nm
from analysis.spectra.steps import Msc, SavitzkyGolay, Snv

DEFAULT_WINDOW = 9


class SpectralRegressor(Regressor):
    """The base of every spectra recipe. It adds the SHAP ranking of wavelengths to the training report."""

    row_noun = "spectrum"
    row_noun_plural = "spectra"

    def report_sections(
        self,
        X: Matrix,
        columns: Sequence[Column],
        targets: Sequence[str],
        refits: Sequence[Step],
        announce: Callable[[str], None],
    ) -> dict[str, Any]:
        announce("Ranking wavelengths")
        return {"shap": summarise_shap(self.frozen_, refits, X, wavelengths_nm(columns).tolist(), targets)}


class Pretreated(SpectralRegressor):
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
