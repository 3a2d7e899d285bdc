"""Which of two models errs less on the same groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, sqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Verdict = Literal["better", "worse", "unclear", "too-few"]

FEWEST_GROUPS = 8
CONFIDENCE = 0.99  # stricter than usual, because a schedule repeats the test many times
_MIN_GAIN = 0.05  # of the champion's error; less is not worth a change
_TOLERATED_LOSS = 0.1  # of the champion's error on one target, in return for a clear gain on another


@dataclass(frozen=True)
class Difference:
    """Two models' errors on the same rows, as RMSEP or as an error rate. Each group has the same weight."""

    rows: int
    groups: int
    champion: float
    challenger: float
    low: float | None  # the interval of challenger − champion; None with too few groups
    high: float | None


def number_difference(
    measured: NDArray[Any], champion: NDArray[Any], challenger: NDArray[Any], groups: NDArray[Any]
) -> Difference:
    """Compare two models' RMSEP, paired by group."""
    old, new = (_by_group((measured - predicted) ** 2, groups) for predicted in (champion, challenger))
    rmseps = sqrt(old.mean()), sqrt(new.mean())
    # a − b = (a² − b²) / (a + b)
    return Difference(len(groups), len(old), *rmseps, *_interval((new - old) / max(sum(rmseps), 1e-12)))


def class_difference(
    truth: NDArray[Any], champion: NDArray[Any], challenger: NDArray[Any], groups: NDArray[Any]
) -> Difference:
    """Compare two classifiers' error rates, paired by group."""
    old, new = (_by_group(predicted != truth, groups) for predicted in (champion, challenger))
    min_margin = -log(1 - CONFIDENCE) / len(groups)  # a disagreement this common may not have turned up yet
    return Difference(
        len(groups), len(old), float(old.mean()), float(new.mean()), *_interval(new - old, min_margin)
    )


def verdict_on(differences: Sequence[Difference]) -> Verdict:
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
    if (n := len(differences)) < FEWEST_GROUPS:
        return None, None
    z = ndtri((1 + CONFIDENCE) / 2)
    margin = max(z * differences.std() / sqrt(n - z**2), min_margin)
    return float(differences.mean() - margin), float(differences.mean() + margin)
