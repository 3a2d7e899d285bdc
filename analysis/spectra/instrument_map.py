"""Turn one instrument's spectra into what another would have measured, from a few standards.

Ten standards cannot fix a free map between bands, as (piecewise) direct standardisation needs. They do fix
how spectrometers really differ: in wavelength scale, resolution, gain and baseline.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from analysis.learning.frozen import Matrix
from analysis.spectra.bands import detect_quantity

_DEGREE = 2  # of the shift, blur and gain along the spectrum
_ROUNDS = 5
_BLUR_SHARE = 1 / 150  # of the bands: the width of the blur that is mixed in or taken out
_DETAIL_SHARE = 1 / 250  # of the bands: the width of the derivative that the map is fitted on
_MIN_BANDS = 30  # with fewer, a spectrum has no peaks to align, and only the baseline is corrected
# What instruments usually differ by: shift in widths of the blur, the blur's share, and the gain's logarithm.
_PRIOR_SDS = np.array([0.5, 0.5, 0.05])
_PRIOR_DECAY = 0.5  # for each degree
_CORRELATED_WIDTHS = 10  # residuals count as independent only this many widths of the derivative apart


@dataclass(frozen=True, eq=False)
class InstrumentMap:
    """A function from (rows, old bands) to (rows, new bands). Both grids rise."""

    old_nm: NDArray
    new_nm: NDArray
    conversion: str  # "absorbance" or "reflectance" if the old spectra must be turned into that, else ""
    curves: Matrix  # (3, new bands): the shift in bands, the blur, and the gain's logarithm
    baseline: NDArray  # (new bands,)

    def __call__(self, X: Matrix) -> Matrix:
        shift, blur, log_gain = self.curves
        nm = np.clip(self.new_nm + shift * np.gradient(self.new_nm), self.old_nm[0], self.old_nm[-1])
        X = CubicSpline(self.old_nm, _convert(X, self.conversion), axis=1)(nm)
        return (X + blur * _blurring(X)) * np.exp(log_gain) + self.baseline


def fit_instrument_map(old_nm: NDArray, old: Matrix, new_nm: NDArray, new: Matrix) -> InstrumentMap:
    """Fit the map on standards: row i of `old` and of `new` is the same sample."""
    quantities = detect_quantity(old_nm, old.mean(axis=0)), detect_quantity(new_nm, new.mean(axis=0))
    conversion = quantities[1] if set(quantities) == {"absorbance", "reflectance"} else ""
    bands = len(new_nm)
    fitted = InstrumentMap(old_nm, new_nm, conversion, np.zeros((3, bands)), np.zeros(bands))
    scale = np.log(new.mean(axis=0).std() / fitted(old).mean(axis=0).std())
    if abs(scale) > np.log(1.2):  # another unit or path length
        fitted.curves[2] = scale
    if bands >= _MIN_BANDS:
        fitted = _align(fitted, old, new)
    return replace(fitted, baseline=(new - fitted(old)).mean(axis=0))


def _align(start: InstrumentMap, old: Matrix, new: Matrix) -> InstrumentMap:
    """Fit the shift, blur and gain by Gauss-Newton steps on second derivatives, which have no baseline.

    The mean spectrum and the standards' departures from it are weighted by how well each can be fitted. So
    a fixed pattern in one instrument, such as that of its white tile, does not pass for a shift.
    """
    bands = len(start.new_nm)
    polynomials = legvander(np.linspace(-1, 1, bands), _DEGREE).T
    overall_sds = _PRIOR_SDS * [_width(bands, _BLUR_SHARE), 1, 1]
    prior_sds = np.outer(overall_sds, _PRIOR_DECAY ** np.arange(_DEGREE + 1)).ravel()
    fitted, amounts = start, np.zeros(len(prior_sds))
    for _ in range(_ROUNDS):
        moved = fitted(old)
        # Slopes midway between the instruments, so that the noise of neither biases the fit.
        middle = (moved + new - (new - moved).mean(axis=0)) / 2
        terms = np.array([np.gradient(middle, axis=1), _blurring(middle), middle])
        slopes = _detail(terms[:, None] * polynomials[:, None]).reshape(len(amounts), len(old), -1)
        stacked = np.concatenate([slopes, _detail(new - moved)[None]])
        mean = stacked.mean(axis=1)
        # Repacking scales a whole spectrum, which says nothing about the instruments.
        shape = _detail(middle.mean(axis=0))
        departures = stacked - mean[:, None]
        departures -= (departures @ shape)[..., None] * shape / (shape @ shape + 1e-300)
        products = _weighted_products(mean, bands)
        products += _weighted_products(departures.reshape(len(stacked), -1), bands)
        amounts += np.linalg.solve(
            products[:-1, :-1] + np.diag(prior_sds**-2), products[:-1, -1] - amounts / prior_sds**2
        )
        fitted = replace(start, curves=start.curves + amounts.reshape(3, -1) @ polynomials)
    return fitted


def _weighted_products(rows: Matrix, bands: int) -> Matrix:
    """Return the rows' cross-products over the variance of the last, which holds the residuals."""
    variance = np.mean(rows[-1] ** 2) + 1e-12 * np.mean(rows**2) + 1e-300
    return rows @ rows.T / (variance * _CORRELATED_WIDTHS * _width(bands, _DETAIL_SHARE))


def _detail(X: NDArray) -> NDArray:
    """Return the smoothed second derivative, without the ends."""
    width = _width(X.shape[-1], _DETAIL_SHARE)
    end = round(4 * width)
    return np.diff(gaussian_filter1d(X, width), 2)[..., end:-end]


def _blurring(X: Matrix) -> Matrix:
    """Return what blurring adds to each spectrum. A straight end stays as it is."""
    width = _width(X.shape[1], _BLUR_SHARE)
    end = round(4 * width)
    padded = np.pad(X, ((0, 0), (end, end)), "reflect", reflect_type="odd")
    return gaussian_filter1d(padded, width)[:, end:-end] - X


def _width(bands: int, share: float) -> float:
    return max(1.0, bands * share)


def _convert(X: Matrix, quantity: str) -> Matrix:
    """Convert to absorbance or reflectance. The gain and the baseline take care of per cent."""
    if quantity == "absorbance":
        return -np.log10(np.maximum(X, 1e-6))
    return 10.0**-X if quantity == "reflectance" else X
