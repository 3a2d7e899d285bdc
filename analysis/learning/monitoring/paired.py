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
CONFIDENCE = 0.99  # stricter than usual, because a schedule asks again and again
_LEAST_GAIN = 0.05  # of the champion's error; less is not worth a change
_TOLERATED_LOSS = 0.1  # of the champion's error on one target, in return for a clear gain on another


@dataclass(frozen=True)
class Difference:
    """Errors as RMSEP or as the share of wrong calls. Each group weighs the same."""

    rows: int
    groups: int
    champion: float
    challenger: float
    low: float | None  # the interval of challenger less champion; None with too few groups
    high: float | None


def number_difference(
    measured: NDArray[Any], champion: NDArray[Any], challenger: NDArray[Any], groups: NDArray[Any]
) -> Difference:
    old, new = (_by_group((measured - predicted) ** 2, groups) for predicted in (champion, challenger))
    rmseps = sqrt(old.mean()), sqrt(new.mean())
    # a − b = (a² − b²) / (a + b)
    return Difference(len(groups), len(old), *rmseps, *_interval((new - old) / max(sum(rmseps), 1e-12)))


def class_difference(
    truth: NDArray[Any], champion: NDArray[Any], challenger: NDArray[Any], groups: NDArray[Any]
) -> Difference:
    old, new = (_by_group(called != truth, groups) for called in (champion, challenger))
    unseen = -log(1 - CONFIDENCE) / len(groups)  # a disagreement this common may not have turned up yet
    return Difference(
        len(groups), len(old), float(old.mean()), float(new.mean()), *_interval(new - old, unseen)
    )


def verdict_on(differences: Sequence[Difference]) -> Verdict:
    """Better means clearly better on one target, and about as good on all the others."""
    if any(one.low is not None and one.low > 0 for one in differences):
        return "worse"
    if not differences or any(one.high is None for one in differences):
        return "too-few"
    gains = any(one.high is not None and one.high < -_LEAST_GAIN * one.champion for one in differences)
    holds = all(one.challenger <= (1 + _TOLERATED_LOSS) * one.champion for one in differences)
    return "better" if gains and holds else "unclear"


def _by_group(losses: NDArray[Any], groups: NDArray[Any]) -> NDArray[np.float64]:
    group_of_row = np.unique_inverse(groups)[1]
    return np.bincount(group_of_row, losses) / np.bincount(group_of_row)


def _interval(differences: NDArray[np.float64], least_reach: float = 0) -> tuple[float | None, float | None]:
    """The centres about which the signs could be chance. It is a little wider than Student's interval."""
    if (n := len(differences)) < FEWEST_GROUPS:
        return None, None
    z = ndtri((1 + CONFIDENCE) / 2)
    reach = max(z * differences.std() / sqrt(n - z**2), least_reach)
    return float(differences.mean() - reach), float(differences.mean() + reach)
