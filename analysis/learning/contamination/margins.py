"""95% margins of error for sums of rare counts, whose errors are too skewed for ± 2 SD."""

from math import sqrt
from typing import NamedTuple

from analysis.learning.metrics import Z_95

# None found is consistent with up to three expected: the mid-P limit, or "rule of three".
RULE_OF_THREE = 3.0


class Margins(NamedTuple):
    down: float
    up: float


class Spread(NamedTuple):
    """The error of an estimate, in a form that adds up over independent parts."""

    variance: float = 0.0
    third_moment: float = 0.0
    # How far it would move if a kind of kernel that was never seen existed after all.
    unseen_down: float = 0.0
    unseen_up: float = 0.0

    def plus(self, other: "Spread", weight: float = 1.0) -> "Spread":
        # Finding none in several parts is a single zero count, so only the largest allowance is kept.
        return Spread(
            self.variance + weight**2 * other.variance,
            self.third_moment + weight**3 * other.third_moment,
            max(self.unseen_down, weight * other.unseen_down),
            max(self.unseen_up, weight * other.unseen_up),
        )

    def margins(self) -> Margins:
        """A score interval shifted by the skew. For a Poisson count it is the mid-P interval, within 0.1."""
        shift = RULE_OF_THREE / 2 * self.third_moment / self.variance if self.variance > 1e-18 else 0.0
        margin = sqrt(shift**2 + Z_95**2 * self.variance)
        return Margins(max(margin - shift, self.unseen_down), max(margin + shift, self.unseen_up))
