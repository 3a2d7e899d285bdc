"""Find the scans and lab values that would spoil a calibration, such as a swapped pair."""

import numpy as np
from numpy.typing import NDArray

from analysis.learning.estimator import Screening
from analysis.spectra.gaussian_process import GaussianProcess, known_means
from analysis.spectra.members import Member, member_weights, robust_sd
from analysis.spectra.pretreatments import ANTILOG_SNV, RAW, SECOND_DERIVATIVE_SNV, applicable
from analysis.spectra.relevance import WeightedBands
from analysis.spectra.ridge import Ridge

MIN_SAMPLES = 20  # with fewer, nothing can be told from chance
MAX_SHARE = 0.1  # of the samples; more than this are not slips
_ALWAYS_ALLOWED = 8  # slips, in a small set

SCAN_LIMIT = 8  # times the median distance. Sound scans reach 4 to 6, and failed ones 40 or more
_SCAN_PENALTY = 1e-4  # of the total variance: weaker directions are noise

_PRETREATMENTS = (RAW, SECOND_DERIVATIVE_SNV, ANTILOG_SNV)
VALUE_LIMIT = 6.0  # standard errors
SWAP_LIMIT = 3.3  # for both samples of a pair that would fit if swapped
_SWAP_FITS = 2.0  # standard errors
_MIN_GAIN = 2.0  # in squared standard errors: a target that a swap changes less keeps its values
_WORST = 0.6  # of the largest excess
_MIN_SD = 1e-3  # of the values' own, so that rounding is no slip where the fit is exact
_MAX_SUSPECTS = 300  # among which pairs are sought
_MAX_ROUNDS = 8


def screen(X: NDArray, y: NDArray, samples: NDArray) -> Screening:
    """`y` is (rows, targets), and NaN where not measured. Replicates share a number in `samples`."""
    scans, values = np.zeros(len(X), bool), np.zeros(y.shape, bool)
    if len(np.unique(samples)) >= MIN_SAMPLES:
        scans = bad_scans(X)
        values[~scans] = _wrong_values(X[~scans], y[~scans], samples[~scans])
    return Screening(scans, values)


def bad_scans(X: NDArray) -> NDArray[np.bool_]:
    """Return a mask of the spectra that no mixture of the others comes near.

    Spectra that resemble each other are never bad, however unlike the rest: they may be a new season's.
    """
    distances = [_distances(one.step(X)(X)) for one in applicable((RAW, SECOND_DERIVATIVE_SNV), X)]
    bad = np.any([one > SCAN_LIMIT * np.median(one) for one in distances], axis=0)
    return bad & (bad.mean() <= MAX_SHARE)


def _distances(X: NDArray) -> NDArray:
    """Each row's Mahalanobis distance from the other rows, with a ridge penalty."""
    typical = np.median(np.square(X - np.median(X, axis=0)).sum(axis=1))
    leverages = Ridge.linear(X).leverages(_SCAN_PENALTY * typical * len(X))
    return np.sqrt(leverages / np.maximum(1 - 1 / len(X) - leverages, 1e-12))


def _wrong_values(X: NDArray, y: NDArray, samples: NDArray) -> NDArray[np.bool_]:
    """Set aside the worst values and refit, until all the others fit. Then take back those that fit too."""
    known = np.isfinite(y)
    members: list[Member] = [
        GaussianProcess(one, X, y, samples, weigh_ranges=False) for one in applicable(_PRETREATMENTS, X)
    ]
    members.append(WeightedBands(RAW, X))
    _, first, sample_of_row = np.unique(samples, return_index=True, return_inverse=True)
    counts = np.array([len(np.unique(samples[rows])) for rows in known.T])
    wrong, stale = np.zeros(y.shape, bool), counts >= MIN_SAMPLES
    errors, inflation, sds = np.zeros(y.shape), np.ones(y.shape), np.ones(y.shape[1])
    for _ in range(_MAX_ROUNDS):
        for target in np.flatnonzero(stale):
            rows, aside = known[:, target] & ~wrong[:, target], wrong[:, target]
            fits = [member.fit(rows, y[:, target], samples) for member in members]
            weights = member_weights(np.array([robust_sd(fit.errors) for fit in fits]))
            errors[rows, target] = weights @ [fit.errors for fit in fits]
            predicted = [
                member.features(X[aside]) @ fit.weights + fit.intercept
                for member, fit in zip(members, fits, strict=True)
            ]
            errors[aside, target] = y[aside, target] - weights @ predicted
            inflation[rows, target] = weights @ [fit.inflation for fit in fits]
            sd = robust_sd(errors[rows, target] / inflation[rows, target])
            sds[target] = max(sd, _MIN_SD * y[known[:, target], target].std(), 1e-30)
        by_sample = (
            known_means(np.where(known, part, np.nan), samples)[first]
            for part in (y, errors, inflation * sds)
        )
        excess = _excess(*by_sample)[sample_of_row] * known
        # One gross error spoils the predictions of its neighbours, so only the worst go in a round.
        more = ~wrong & (excess > np.maximum(1, _WORST * (excess * ~wrong).max(axis=0)))
        more &= (wrong | more)[first].sum(axis=0) <= np.maximum(MAX_SHARE * counts, _ALWAYS_ALLOWED)
        wrong, stale = wrong | more, more.any(axis=0)
        if not stale.any():
            break
    return wrong & (excess > 1)


def _excess(y: NDArray, errors: NDArray, standard_errors: NDArray) -> NDArray:
    """Return the evidence against each value, as a multiple of its limit. All are (samples, targets)."""
    z = np.nan_to_num(np.abs(errors) / standard_errors)
    excess = z / VALUE_LIMIT
    worst = np.argsort(-z.max(axis=1))[:_MAX_SUSPECTS]
    suspects = worst[z[worst].max(axis=1) > _SWAP_FITS]
    swaps = _swap_evidence(y[suspects], errors[suspects], standard_errors[suspects])
    excess[suspects] = np.maximum(excess[suspects], swaps / SWAP_LIMIT)
    return excess


def _swap_evidence(y: NDArray, errors: NDArray, standard_errors: NDArray) -> NDArray:
    """Return how much better each value and its best partner's would fit if swapped, in standard errors."""
    # (samples, partners, targets): squared errors with the partner's value, and what a swap takes off them
    swapped = ((y - (y - errors)[:, None]) / standard_errors[:, None]) ** 2
    gains = (errors / standard_errors)[:, None] ** 2 - swapped
    gains = np.nan_to_num(gains + gains.swapaxes(0, 1)) / 2
    misfits = np.maximum(swapped, swapped.swapaxes(0, 1))
    fits = misfits <= _SWAP_FITS**2
    # If two whole samples were swapped, the evidence of all targets adds up.
    whole = fits.any(axis=2, keepdims=True) & ~(misfits > (2 * _SWAP_FITS) ** 2).any(axis=2, keepdims=True)
    together = gains.sum(axis=2, keepdims=True) * whole * (gains > _MIN_GAIN)
    return np.sqrt(np.maximum(gains * fits, together).max(axis=1, initial=0))
