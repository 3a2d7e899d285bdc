"""Statistics for a model in use: control charts, bias correction, comparison and sample selection.

Errors are measured − predicted, in time order.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import log, sqrt
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import chdtri, fdtri, ndtri, stdtrit

from analysis.errors import BadInputError
from analysis.learning.frozen import Matrix
from analysis.learning.metrics import MIN_VALIDATION_SAMPLES
from analysis.learning.model import Model
from analysis.learning.steps import Affine, Chain, Scale

Series = NDArray[np.float64]

WARNING_SEP, ACTION_SEP = 2, 3
_REFERENCE_FREEDOM = 59  # the CUSUM's limits suppose a SEP from 60 samples
_ODDS_RATIO = 4  # the factor on a classifier's odds of error that its CUSUM looks for
_INTRACLASS_CORRELATION = 0.05  # the correlation of errors among the kernels of one sample

_MIN_ONSET_EVIDENCE = 16  # the least sum² / n of any run of errors that trips the bias CUSUM
_PLAUSIBLE_SLOPES = (0.5, 2.0)

ComparisonOutcome = Literal["better", "worse", "unclear", "too-few"]

MIN_COMPARISON_GROUPS = 8
CONFIDENCE = 0.99  # stricter than usual, because a schedule repeats the test many times
_MIN_GAIN = 0.05  # of the champion's error; less is not worth a change
_TOLERATED_LOSS = 0.1  # of the champion's error on one target, in return for a clear gain on another

_SELECTION_COMPONENTS = 20


@dataclass(frozen=True)
class CalibrationTests:
    """Bias, SEP and slope in the manner of ISO 12099, each at 95%. Under 20 samples none of them fails."""

    n: int
    bias: float
    bias_limit: float
    sep: float
    sep_limit: float
    rmsep: float
    slope: float  # of measured on predicted
    slope_limit: float  # how far from 1 it may be

    @property
    def decisive(self) -> bool:
        return self.n >= MIN_VALIDATION_SAMPLES

    @property
    def failed(self) -> list[str]:
        beyond = {
            "bias": abs(self.bias) > self.bias_limit,
            "sep": self.sep > self.sep_limit,
            "slope": abs(self.slope - 1) > self.slope_limit,
        }
        return [name for name, fails in beyond.items() if fails and self.decisive]


def run_calibration_tests(measured: Series, predicted: Series, secv: float, freedom: int) -> CalibrationTests:
    """Test bias, SEP and slope. Needs three samples. `freedom` is the calibration's degrees of freedom."""
    errors, n = measured - predicted, len(measured)
    sep, offsets = float(errors.std(ddof=1)), predicted - predicted.mean()
    spread = max(float(offsets @ offsets), 1e-30)
    slope = 1 + float(offsets @ errors) / spread
    residuals = errors - errors.mean() - (slope - 1) * offsets
    return CalibrationTests(
        n=n,
        bias=float(errors.mean()),
        bias_limit=float(stdtrit(n - 1, 0.975)) * sep / sqrt(n),
        sep=sep,
        sep_limit=secv * sqrt(fdtri(n - 1, freedom, 0.95)),
        rmsep=sqrt(np.mean(errors**2)),
        slope=slope,
        slope_limit=float(stdtrit(n - 2, 0.975)) * sqrt(residuals @ residuals / (n - 2) / spread),
    )


def chart_sep(secv: float, freedom: int) -> float:
    """Return the SEP that scales the control chart and the CUSUM.

    An SECV from few samples may be too small by chance, so it is raised.
    """
    return max(secv, 1e-9) * max(
        1, sqrt(_variance_upper_bound(freedom) / _variance_upper_bound(_REFERENCE_FREEDOM))
    )


def chart_signals(z: Series) -> dict[str, int]:
    """Return the index at which each control chart rule is first broken. `z` is the errors in SEPs."""

    def count_in_window(hits: NDArray[np.bool_], span: int) -> NDArray[np.intp]:
        return sliding_window_view(np.r_[np.zeros(span, bool), hits], span)[1:].sum(axis=1)

    broken = {
        "action": np.abs(z) > ACTION_SEP,
        "warning": (count_in_window(z > WARNING_SEP, 3) >= 2) | (count_in_window(z < -WARNING_SEP, 3) >= 2),
        "run": (count_in_window(z > 0, 9) == 9) | (count_in_window(z < 0, 9) == 9),
    }
    return {rule: int(places.argmax()) for rule, places in broken.items() if places.any()}


def regression_cusum(z: Series, targets: int = 1) -> Series:
    """Return the CUSUM for bias or extra scatter after each error in `z`, scaled so that 1 suspends a model.

    Each of a model's `targets` is a chance of a false alarm, so the limits rise with their number.
    """
    z, limit_factor = z.clip(-ACTION_SEP, ACTION_SEP), 1 + 0.25 * log(targets)
    bias = np.maximum(cusum(z - 0.5), cusum(-z - 0.5)) / 8
    return np.maximum(bias, cusum(z**2 - 2) / 25) / limit_factor


def bias_onset(z: Series) -> int | None:
    """Return the index at which a lasting bias most likely began, or None if there is none.

    `z` is the errors in SEPs. This is the maximum likelihood estimate of a step away from a mean of zero.
    The errors from there on must also fail the bias test, which mere extra scatter seldom does.
    """
    sums = np.cumsum(z.clip(-ACTION_SEP, ACTION_SEP)[::-1])[::-1]
    evidence = sums**2 / np.arange(len(z), 0, -1)
    if evidence.max(initial=0) < _MIN_ONSET_EVIDENCE:
        return None
    since = z[(onset := int(evidence.argmax())) :]
    limit = stdtrit(len(since) - 1, 0.975) * since.std(ddof=1) / sqrt(len(since))
    return onset if abs(since.mean()) > limit else None


def classification_cusum(checked: Series, wrong: Series, tolerated: Series, targets: int = 1) -> Series:
    """Return a classifier's CUSUM after each sample, scaled so that 1 suspends the model.

    The arrays hold, per sample, the predictions checked, those wrong, and the tolerated error rate. It sums
    the log likelihood ratio of four times the tolerated odds of error. Errors within a sample are correlated,
    so its kernels count for at most 20, and it takes three samples to suspend a model.
    """
    limit = 7 + log(targets)
    tolerated = np.maximum(tolerated, 0.01)
    independent = checked / (1 + _INTRACLASS_CORRELATION * (checked - 1))
    ratios = independent * (wrong / checked * log(_ODDS_RATIO) - np.log1p((_ODDS_RATIO - 1) * tolerated))
    return cusum(np.minimum(ratios, 0.4 * limit)) / limit


def cusum(steps: Series) -> Series:
    """Page's sum, which starts afresh whenever it would fall below zero."""
    totals = np.cumsum(steps)
    return totals - np.minimum.accumulate(np.minimum(totals, 0))


def _variance_upper_bound(freedom: int) -> float:
    """Return the 90% upper confidence bound of a variance, as a multiple of its estimate."""
    return freedom / float(chdtri(freedom, 0.9))


def correct_bias_and_slope(model: Model, pairs: Mapping[str, Matrix], with_slope: bool) -> Model:
    """Return the model with a bias, and optionally slope, correction added as a final step.

    `pairs` has, by target, a row of measured values and one of predictions, on samples new to the model. Only
    a bias or slope that fails its test is corrected, since any other correction adds error.
    """
    (head,) = model.heads
    count = len(head.targets)
    slopes, offsets, widening = np.ones(count), np.zeros(count), np.ones(count)
    notes = []
    for figures in model.report["regression"]:
        if (name := figures["target"]) not in pairs:
            continue
        (measured, predicted), index = pairs[name], head.targets.index(name)
        tests = run_calibration_tests(measured, predicted, figures["secv"], figures["secv_freedom"])
        if with_slope and "slope" in tests.failed:
            if not _PLAUSIBLE_SLOPES[0] <= tests.slope <= _PLAUSIBLE_SLOPES[1]:
                raise BadInputError(
                    f"The slope for {name} is {tests.slope:.2f}. That is too far from 1 to correct. "
                    "Train the model again."
                )
            slopes[index] = tests.slope
        elif abs(tests.bias) <= tests.bias_limit:
            continue
        offsets[index] = measured.mean() - slopes[index] * predicted.mean()
        widening[index] = max(slopes[index], 1) * np.sqrt(1 + 1 / tests.n)
        notes.append(
            f"{name} was corrected on {tests.n} samples: new value = {slopes[index]:.3f} × prediction "
            f"{offsets[index]:+.3f}. The validation results are from before the correction."
        )
    if not notes:
        tested = "bias and slope tests" if with_slope else "bias test"
        raise BadInputError(f"These samples pass the {tested}, so there is nothing to correct.")
    head = replace(
        head,
        predictor=Chain((head.predictor, Affine(np.diag(slopes), offsets))),
        margin=head.margin and Chain((head.margin, Affine(np.diag(widening), np.zeros(len(widening))))),
    )
    return replace(
        model, heads=(head,), report={**model.report, "findings": model.report["findings"] + notes}
    )


@dataclass(frozen=True)
class PairedDifference:
    """Two models' errors on the same rows, as RMSEP or as an error rate. Each group has the same weight."""

    rows: int
    groups: int
    champion: float
    challenger: float
    low: float | None  # the interval of challenger − champion; None with too few groups
    high: float | None


def rmsep_difference(
    measured: NDArray[Any], champion: NDArray[Any], challenger: NDArray[Any], groups: NDArray[Any]
) -> PairedDifference:
    """Compare two models' RMSEP, paired by group."""
    old, new = (_by_group((measured - predicted) ** 2, groups) for predicted in (champion, challenger))
    rmseps = sqrt(old.mean()), sqrt(new.mean())
    # a − b = (a² − b²) / (a + b)
    return PairedDifference(len(groups), len(old), *rmseps, *_interval((new - old) / max(sum(rmseps), 1e-12)))


def error_rate_difference(
    truth: NDArray[Any], champion: NDArray[Any], challenger: NDArray[Any], groups: NDArray[Any]
) -> PairedDifference:
    """Compare two classifiers' error rates, paired by group."""
    old, new = (_by_group(predicted != truth, groups) for predicted in (champion, challenger))
    min_margin = -log(1 - CONFIDENCE) / len(groups)  # a disagreement this common may not have turned up yet
    return PairedDifference(
        len(groups), len(old), float(old.mean()), float(new.mean()), *_interval(new - old, min_margin)
    )


def comparison_outcome(differences: Sequence[PairedDifference]) -> ComparisonOutcome:
    """Decide whether the challenger is better: clearly so on one target, and about as good on the others."""
    if any(one.low is not None and one.low > 0 for one in differences):
        return "worse"
    if not differences or any(one.high is None for one in differences):
        return "too-few"
    gains = any(one.high is not None and one.high < -_MIN_GAIN * one.champion for one in differences)
    no_loss = all(one.challenger <= (1 + _TOLERATED_LOSS) * one.champion for one in differences)
    return "better" if gains and no_loss else "unclear"


def _by_group(losses: NDArray[Any], groups: NDArray[Any]) -> NDArray[np.float64]:
    group_of_row = np.unique_inverse(groups)[1]
    return np.bincount(group_of_row, losses) / np.bincount(group_of_row)


def _interval(differences: NDArray[np.float64], min_margin: float = 0) -> tuple[float | None, float | None]:
    """Return the confidence interval of the mean difference, by inverting a sign-flip test.

    It is a little wider than Student's interval.
    """
    if (n := len(differences)) < MIN_COMPARISON_GROUPS:
        return None, None
    z = ndtri((1 + CONFIDENCE) / 2)
    margin = max(z * differences.std() / sqrt(n - z**2), min_margin)
    return float(differences.mean() - margin), float(differences.mean() + margin)


def select_informative_samples(measured: Matrix, unmeasured: Matrix, count: int) -> list[int]:
    """Choose up to `count` rows of `unmeasured` to send to the lab next, the most informative first.

    Each pick most lowers the variance with which a ridge regression on whitened principal components would
    predict all the rows, given the measured ones and the picks before it (a greedy I-optimal design).
    """
    X = np.vstack([measured, unmeasured]).astype(np.float64)
    directions, roots, _ = np.linalg.svd(Scale.standardising(X)(X), full_matrices=False)
    real = np.flatnonzero(roots > 1e-9 * roots[0])[: min(_SELECTION_COMPONENTS, max(len(X) // 2, 1))]
    scores = np.column_stack([directions[:, real] * np.sqrt(len(X)), np.ones(len(X))])
    known, offered = scores[: len(measured)], scores[len(measured) :]
    covariance = np.linalg.inv(known.T @ known + np.eye(scores.shape[1]))
    picks: list[int] = []
    for _ in range(min(count, len(offered))):
        covariances = offered @ covariance
        variances = 1 + np.vecdot(covariances, offered)
        gains = np.vecdot(covariances, covariances) / variances
        gains[picks] = -1
        picks.append(best := int(gains.argmax()))
        covariance -= np.outer(covariances[best], covariances[best]) / variances[best]
    return picks
