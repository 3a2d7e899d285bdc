"""The evidence on the share of a set of classes, pooled over fractions into one interval."""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

from analysis.learning.contamination.correction import CorrectedShare
from analysis.learning.contamination.margins import Spread
from analysis.learning.contamination.shares import Basis, Source
from analysis.learning.metrics import wilson_interval

# Excluded kernels are taken to be at most this many times more, or less, likely to be of a class.
EXCLUDED_ODDS_RATIO = 4.0


class LabelledShare(NamedTuple):
    """The share among the examined kernels, from people's labels alone."""

    confirmed: float
    estimate: float  # with the audit extrapolated to the kernels that it represents
    unaudited: float  # unlabelled kernels that no audit represents: any of them may be of these classes
    unlabelled: float
    spread: Spread  # of the estimate

    @staticmethod
    def exactly(share: float) -> "LabelledShare":
        return LabelledShare(share, share, 0.0, 0.0, Spread())

    @staticmethod
    def total(parts: Sequence[tuple[float, "LabelledShare"]]) -> "LabelledShare":
        confirmed = estimate = unaudited = unlabelled = 0.0
        spread = Spread()
        for weight, part in parts:
            confirmed += weight * part.confirmed
            estimate += weight * part.estimate
            unaudited += weight * part.unaudited
            unlabelled += weight * part.unlabelled
            spread = spread.plus(part.spread, weight)
        return LabelledShare(confirmed, estimate, unaudited, unlabelled, spread)

    def limits(self, n: float) -> tuple[float, float]:
        """Return the 95% limits, combining the audit's error with the sampling error of `n` kernels.

        With every kernel labelled, this is Wilson's interval.
        """
        audit = self.spread.margins()
        most = min(self.estimate + self.unaudited, 1.0)
        low = self.estimate - hypot(audit.down, self.estimate - _share_interval(self.estimate, n)[0])
        high = most + hypot(audit.up, _share_interval(most, n)[1] - most)
        floor, ceiling = (
            _share_interval(self.confirmed, n)[0],
            _share_interval(self.confirmed + self.unlabelled, n)[1],
        )
        return max(low, floor), min(high, ceiling)


class Evidence(NamedTuple):
    """What one source (a tally or a scan) says about the share of a set of classes in one fraction."""

    value: float
    seen: LabelledShare
    n: int
    effective_n: float  # fewer than n when heavy kernels carry the share
    basis: Basis
    source: Source = "measured"
    provisional: bool = False
    corrected: CorrectedShare | None = None  # while the model's error rates are still relied on
    excluded: float = 0.0  # the share of kernels that could not be examined
    unclassified: float = 0.0  # the share with neither a prediction nor a label


def pooled_interval(parts: Sequence[tuple[float, Evidence]]) -> tuple[float, float, float]:
    """Return the value and 95% limits of a weighted mean of shares.

    The weights sum to 1. Either all parts rely on a model, or none does.
    """
    value = sum(weight * part.value for weight, part in parts)
    n = _effective_n(parts, value)
    seen = LabelledShare.total([(weight, part.seen) for weight, part in parts])
    low, high = seen.limits(n)
    if corrected := [(weight, part.corrected) for weight, part in parts if part.corrected]:
        model = CorrectedShare.pool(corrected)
        model_low, model_high = model.limits()
        # A scan may be outside the model's domain just because it is so damaged.
        unclassified = sum(weight * part.unclassified for weight, part in parts)
        model_low, model_high = model_low * (1 - unclassified), model_high + unclassified * (1 - model_high)
        # A limit that people's labels contradict shows that the error rates do not hold for this sample.
        if model_high >= low:
            # Labels that prove more than the model expected push its limit up by as much.
            high = min(high, model_high + max(low - max(model.value, 0.0), 0.0))
        if model_low <= value:
            low = max(low, model_low)
    sampling_low, sampling_high = _share_interval(value, n)
    low, high = min(low, sampling_low), max(high, sampling_high)
    excluded = sum(weight * part.excluded for weight, part in parts)
    low += excluded * (_with_odds_times(low, 1 / EXCLUDED_ODDS_RATIO) - low)
    high += excluded * (_with_odds_times(high, EXCLUDED_ODDS_RATIO) - high)
    return value, low, high


def _effective_n(parts: Sequence[tuple[float, Evidence]], value: float) -> float:
    """Kish's effective n, or less when the class sits in a fraction of which few kernels were examined."""
    kish = 1 / sum(weight**2 / part.effective_n for weight, part in parts)
    variance = sum(weight**2 * part.value * (1 - part.value) / part.effective_n for weight, part in parts)
    return min(kish, value * (1 - value) / variance) if variance > 1e-15 else kish


def _share_interval(share: float, n: float) -> tuple[float, float]:
    return wilson_interval(share * n, n)


def _with_odds_times(share: float, ratio: float) -> float:
    return ratio * share / (1 + (ratio - 1) * share)
