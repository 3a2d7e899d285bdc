"""Correct the predicted shares of classes by the model's held-out confusion matrix."""

from collections.abc import Sequence
from math import hypot, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analysis.learning.contamination.margins import RULE_OF_THREE, Margins, Spread
from analysis.learning.metrics import wilson_interval

Vector = NDArray[np.float64]

# A class estimated at zero may still be present, so its errors keep this weight within a sum.
TRACE_SHARE = 0.002
EM_STEPS = 20


class CorrectedShare(NamedTuple):
    """The share of a set of classes according to the model alone, with its three sources of error."""

    value: float  # below zero when fewer were flagged than false alarms alone would give
    sampling: Spread
    false_alarms: Margins  # from the error rates of the classes outside the set
    misses: Margins  # from those of the classes in it, per unit of the true share

    @staticmethod
    def pool(parts: Sequence[tuple[float, "CorrectedShare"]]) -> "CorrectedShare":
        """Return the weighted mean. A model's errors are the same in all fractions, so do not cancel."""
        value, sampling, errors = 0.0, Spread(), [0.0] * 4
        for weight, part in parts:
            value += weight * part.value
            sampling = sampling.plus(part.sampling, weight)
            errors = [a + weight * b for a, b in zip(errors, part.false_alarms + part.misses, strict=True)]
        return CorrectedShare(value, sampling, Margins(*errors[:2]), Margins(*errors[2:]))

    def limits(self) -> tuple[float, float]:
        """Fieller's interval: the shares s with (s − value)² ≤ fixed² + (s × misses)²."""
        value = min(max(self.value, 0.0), 1.0)
        sampling = self.sampling.margins()
        down = hypot(sampling.down, self.false_alarms.down)
        up = hypot(sampling.up, self.false_alarms.up)
        low, high = 0.0, 1.0
        if value > down:
            low = (value**2 - down**2) / (value + _root(value, down, self.misses.down))
        if self.misses.up < 1:
            high = (value + _root(value, up, self.misses.up)) / (1 - self.misses.up**2)
        return low, min(high, 1.0)


def _root(value: float, fixed: float, relative: float) -> float:
    return sqrt(fixed**2 + relative**2 * (value**2 - fixed**2))


class ErrorRates:
    """A held-out confusion matrix, cut down to the classes that the model finds better than by chance."""

    def __init__(self, confusion: ArrayLike, sound: int) -> None:
        counts = np.asarray(confusion, float)
        totals = counts.sum(axis=1)
        self.learned = frozenset(
            index
            for index in range(len(counts))
            if wilson_interval(counts[index, index], totals[index])[0]
            > wilson_interval(counts[sound, index], totals[sound])[1]
        )
        self._kept = [sound, *sorted(self.learned)]
        # Predictions of any other class carry no information, and count as sound.
        self._merge = np.eye(len(counts))[:, self._kept]
        self._merge[:, 0] = 1 - self._merge[:, 1:].sum(axis=1)
        self._totals = np.maximum(totals[self._kept], 1)
        self._rates = counts[self._kept] @ self._merge / self._totals[:, None]
        # The small ridge gives two classes with identical rates a very wide interval, not a singular matrix.
        self._inverse = np.linalg.inv(self._rates + 1e-9 * np.eye(len(self._kept)))
        self._margins: dict[frozenset[int], tuple[Vector, Vector, Vector]] = {}

    def recall(self, index: int) -> float:
        row = self._kept.index(index)
        return float(self._rates[row, row])

    def estimate_shares(self, predicted: Vector) -> Vector:
        """Estimate each class's true share from its `predicted` share. They are at least 0 and sum to 1."""
        merged = predicted @ self._merge
        shares = (merged @ self._inverse).clip(0, 1)
        # Clipping a negative share to zero counts some kernels twice. Expectation-maximisation undoes that.
        for _ in range(EM_STEPS):
            shares *= self._rates @ (merged / (shares @ self._rates + 1e-12))
        by_class = np.zeros(len(predicted))
        by_class[self._kept] = shares
        return by_class

    def correct(self, predicted: Vector, n: float, members: frozenset[int]) -> CorrectedShare:
        """Estimate the true share of the `members` classes from the `predicted` shares of `n` kernels."""
        if members not in self._margins:
            inside = np.array([index in members for index in self._kept], float)
            scores = self._inverse @ inside  # a kernel's mean score is 1 if it is a member, else 0
            rows = [spread.margins() for spread in _spreads(self._rates, self._totals, scores)]
            # Scores that run higher than they did in validation mean a lower true share.
            self._margins[members] = inside, scores, np.square(rows)[:, ::-1]
        inside, scores, squared_margins = self._margins[members]
        merged = predicted @ self._merge
        composition = (merged @ self._inverse).clip(0, 1)
        within = inside * (composition + TRACE_SHARE)
        weights = np.array([composition * (1 - inside), within / within.sum()])
        false_alarms, misses = np.sqrt(weights**2 @ squared_margins).tolist()
        (sampling,) = _spreads(merged[None], np.array([n]), scores)
        return CorrectedShare(float(merged @ scores), sampling, Margins(*false_alarms), Margins(*misses))


def _spreads(rates: Vector, n: Vector, scores: Vector) -> list[Spread]:
    """Return the error of the mean score, for each row of prediction rates observed on `n` kernels."""
    steps = (scores - (rates @ scores)[:, None]) / n[:, None]
    squares = rates * steps**2
    columns = (
        n * squares.sum(axis=1),
        n * (squares * steps).sum(axis=1),
        -RULE_OF_THREE * steps.min(axis=1),
        RULE_OF_THREE * steps.max(axis=1),
    )
    return [Spread(*row) for row in np.array(columns).T.tolist()]
