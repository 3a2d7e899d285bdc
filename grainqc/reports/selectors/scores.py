"""The score that ranks suppliers, and the test for a real fall in the share of lots accepted in full."""

from math import sqrt

from grainqc.certificates.models import Outcome
from grainqc.common.rounding import round_decimal
from grainqc.reports.figure_types import Outcomes

POINTS = {Outcome.ACCEPT: 100, Outcome.DEDUCT: 50, Outcome.CONCESSION: 50, Outcome.REJECT: 0}
STARTING_LOTS = 5  # every score starts with so many lots of the starting points
# Nearer to 0 or 100, two lots would score the same as two hundred.
MIN_STARTING_POINTS, MAX_STARTING_POINTS = 20, 80
MIN_LOTS_COMPARED, MIN_FALL_PERCENT, MIN_FALL_Z = 5, 10, 3


def signed_lots(outcomes: Outcomes) -> int:
    return outcomes["all"]["lots"] - outcomes["unsigned"]["lots"]


def total_points(outcomes: Outcomes) -> int:
    return sum(points * outcomes[name]["lots"] for name, points in POINTS.items())  # type: ignore[literal-required]


def in_full_percent(outcomes: Outcomes) -> float | None:
    signed = signed_lots(outcomes)
    return 100 * outcomes["accept"]["lots"] / signed if signed else None


def starting_points(everyone: Outcomes) -> int:
    """Return the mean points of all suppliers' lots, kept within the limits above."""
    mean = total_points(everyone) / signed if (signed := signed_lots(everyone)) else MAX_STARTING_POINTS
    return min(max(int(round_decimal(mean, 0)), MIN_STARTING_POINTS), MAX_STARTING_POINTS)


def supplier_score(outcomes: Outcomes, start: int) -> float | None:
    """Return the mean points of a supplier's signed lots and the starting lots (a Bayesian average)."""
    if not (signed := signed_lots(outcomes)):
        return None
    return (total_points(outcomes) + STARTING_LOTS * start) / (signed + STARTING_LOTS)


def has_fallen(earlier: Outcomes, later: Outcomes) -> bool:
    """Whether the share of lots accepted in full fell by more than chance explains (two-proportion z)."""
    both = (earlier, later)
    counts = [signed_lots(one) for one in both]
    fall = (in_full_percent(earlier) or 0) - (in_full_percent(later) or 0)
    if min(counts) < MIN_LOTS_COMPARED or fall < MIN_FALL_PERCENT:
        return False
    pooled = sum(one["accept"]["lots"] for one in both) / sum(counts)
    return fall / 100 >= MIN_FALL_Z * sqrt(pooled * (1 - pooled) * sum(1 / count for count in counts))
