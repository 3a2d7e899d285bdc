"""How large a sample's kernels are."""

from dataclasses import dataclass

import numpy as np
from django.utils.translation import gettext as _

from grainqc.common.charts import Figure, figure, text
from grainqc.results.objects import SampleObjects

BINS = 36


@dataclass(frozen=True)
class Sizes:
    name: str
    unit: str
    n: int
    mean: float
    sd: float
    edges: list[float]
    counts: dict[str, list[int]]  # by fraction

    @property
    def chart(self) -> Figure:
        middles = np.convolve(self.edges, [0.5, 0.5], "valid").round(3).tolist()
        bars = [
            {"type": "bar", "name": text(name), "x": middles, "y": counts}
            for name, counts in self.counts.items()
        ]
        return figure(
            bars, x=f"{self.name} ({self.unit})", y=_("count"), height=200, barmode="stack", bargap=0.08
        )


def sizes_of(objects: SampleObjects, name: str) -> list[Sizes]:
    """Return a histogram of one column for each unit, so that pixels never mix with millimetres."""
    values, units = objects.column(name), objects.units(name)
    fractions = {c.fraction_id or 0: str(c.fraction or _("unsieved")) for c in objects.captures}
    histograms = []
    for unit in np.unique(units[objects.counted]).tolist():
        here = objects.counted & (units == unit)
        edges = np.histogram_bin_edges(values[here], BINS)
        parts = {label: values[here & (objects.fraction_ids == pk)] for pk, label in fractions.items()}
        counts = {label: np.histogram(part, edges)[0].tolist() for label, part in parts.items() if len(part)}
        mean, sd = float(values[here].mean()), float(values[here].std())
        histograms.append(Sizes(name, unit, int(here.sum()), mean, sd, edges.tolist(), counts))
    return histograms
