"""Intervals for a proportion."""

from math import sqrt

Z_95 = 1.959963984540054


def wilson(successes: float, n: float) -> tuple[float, float]:
    """The 95% Wilson interval, as proportions. Counts may be fractional, as an effective n is."""
    if n <= 0:
        return 0.0, 1.0
    centre = successes + Z_95**2 / 2
    margin = Z_95 * sqrt(max(successes * (n - successes), 0) / n + Z_95**2 / 4)
    # The ends are set exactly, so that rounding never leaves an observed 0 or 1 outside its interval.
    low = 0.0 if successes <= 0 else (centre - margin) / (n + Z_95**2)
    high = 1.0 if successes >= n else (centre + margin) / (n + Z_95**2)
    return float(low), float(high)
