"""What the members of `auto` have in common, and how they are averaged."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from analysis.learning.frozen import Step

# A member's weight is its error to this power. Picking the best, or stacking, overfits a hundred samples.
_WEIGHT_EXPONENT = -6
_MIN_WEIGHT = 0.05  # of the best member's


@dataclass(frozen=True)
class Fit:
    """A member's linear fit of one target."""

    weights: NDArray  # (features,)
    intercept: float
    errors: NDArray  # (rows,): each row's error with its group held out
    inflation: NDArray  # (rows,): how many times the noise such an error is expected to be


class Member(Protocol):
    name: str
    features: Step  # from a spectrum to the columns that a `Fit` weighs

    def fit(self, rows: NDArray[np.bool_], y: NDArray, groups: NDArray) -> Fit:
        """Fit one target on these rows. `y` and `groups` have an entry for every row."""


def member_weights(errors: NDArray) -> NDArray:
    """Return weights that sum to 1 along the first axis, which is the members'."""
    errors = errors + 1e-12
    weights = (errors / errors.min(axis=0)) ** _WEIGHT_EXPONENT
    weights[weights < _MIN_WEIGHT] = 0
    return weights / weights.sum(axis=0)


def robust_sd(errors: NDArray) -> float:
    """The SD of normal errors with the same 80th percentile. The median would miss a less precise origin."""
    return float(np.quantile(np.abs(errors), 0.8) / ndtri(0.9))
