"""The small trend of a key figure, as points that the page and the PDF both draw."""

from typing import NamedTuple

from grainqc.reports.layout import Chart

Point = tuple[float, float]


class Sparkline(NamedTuple):
    """x runs from 0 at the left to 1 at the right, and y from 0 at the bottom to 1 at the top."""

    points: list[Point]
    limits: list[tuple[Point, Point]]


def sparkline(chart: Chart) -> Sparkline:
    """Return the chart's first series as points, and each other one as a level line."""
    (low, high), steps = chart.value_range, len(chart.labels)
    means, *limits = (
        [
            ((step + 0.5) / steps, (value - low) / (high - low))
            for step, value in enumerate(series.values)
            if value is not None
        ]
        for series in chart.series
    )
    reach = 0.5 / steps
    return Sparkline(
        means, [((own[0][0] - reach, own[0][1]), (own[-1][0] + reach, own[0][1])) for own in limits]
    )
