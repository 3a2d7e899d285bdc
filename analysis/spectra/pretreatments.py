"""The pretreatments and wavelength ranges that `auto` fits its members on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.learning.frozen import Step
from analysis.learning.steps import Activation, Chain, Scale, Select
from analysis.spectra.steps import SavitzkyGolay, Snv

MIN_BANDS = 20  # fewer are filter bands rather than a spectrum, and are used as they are


@dataclass(frozen=True)
class Pretreatment:
    name: str
    derivative: int = 0
    window: float = 0  # as a share of the bands
    min_window: int = 5  # in bands
    span: tuple[float, float] = (0, 1)  # the wavelength range, as shares of the bands
    snv: bool = True  # applied last, within the range
    antilog: bool = False  # applied first: absorbance becomes reflectance, so strong bands count less

    def step(self, X: NDArray) -> Step:
        return Chain((self.before_snv(X), Snv())) if self.snv else self.before_snv(X)

    def before_snv(self, X: NDArray) -> Step:
        bands = X.shape[1]
        steps: list[Step] = []
        if self.antilog:
            # The logistic's lower tail is an exponential that cannot overflow. The rate has no unit.
            spread = 3 * (float(X.std()) or 1)
            steps += [
                Scale(np.full(bands, X.mean() - 3 * spread), np.full(bands, -spread)),
                Activation("logistic"),
            ]
        if self.window:
            steps.append(SavitzkyGolay(max(self.min_window, int(bands * self.window) | 1), self.derivative))
        if self.span != (0, 1):
            steps.append(Select(np.arange(*(int(share * bands) for share in self.span))))
        return Chain(tuple(steps))


RAW = Pretreatment("raw spectra", snv=False)
FIRST_DERIVATIVE = Pretreatment("1st derivative", 1, 0.016, snv=False)
SECOND_DERIVATIVE_SNV = Pretreatment("2nd derivative, SNV", 2, 0.04, 11)
ANTILOG_SNV = Pretreatment("antilog, 1st derivative, SNV", 1, 0.016, antilog=True)
PRETREATMENTS = (
    SECOND_DERIVATIVE_SNV,
    ANTILOG_SNV,
    # For spectra whose level matters, or that were corrected before
    RAW,
    # For noisy spectra
    Pretreatment("smoothing, SNV", 0, 0.04, 11),
    Pretreatment("wide 1st derivative, SNV", 1, 0.06, 15),
    # For narrow peaks
    Pretreatment("narrow 2nd derivative, SNV", 2, 0.022, 7),
    # For spectra of which a part only disturbs, such as the visible range
    Pretreatment("2nd derivative of the first half, SNV", 2, 0.03, 7, (0, 0.5)),
    Pretreatment("antilog, 2nd derivative of the first two thirds, SNV", 2, 0.03, 7, (0, 0.65), antilog=True),
    Pretreatment("2nd derivative of the middle, SNV", 2, 0.03, 7, (0.2, 0.8)),
    Pretreatment("antilog, 1st derivative of the last two thirds, SNV", 1, 0.016, 5, (0.35, 1), antilog=True),
)


def applicable(pretreatments: tuple[Pretreatment, ...], X: NDArray) -> tuple[Pretreatment, ...]:
    return pretreatments if X.shape[1] >= MIN_BANDS else (RAW,)
