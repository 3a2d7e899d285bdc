"""Scatter correction, smoothing and scaling, fitted to the training rows."""

from numpy.typing import NDArray

from analysis.errors import BadInputError
from analysis.learning.frozen import Step
from analysis.learning.regressor import Regressor
from analysis.learning.steps import Chain, Scale
from analysis.spectra.steps import Msc, SavitzkyGolay, Snv

DEFAULT_WINDOW = 9


class Pretreated(Regressor):
    """A recipe that takes the pretreatment options. A subclass implements `regress`."""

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
        """As `learn`, from pretreated and autoscaled spectra."""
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
