"""Which samples resemble each other too much to be parted in validation."""

from collections.abc import Callable, Iterator

from django.db.models import QuerySet

from grainqc.calibrations.models import TrainingRun
from grainqc.captures.models import Capture
from grainqc.samples.models import Sample

Grouping = TrainingRun.Grouping
GroupOf = Callable[[Capture], str]


def ties_of(samples: QuerySet[Sample], grouping: str) -> Iterator[tuple[int, list[str]]]:
    """For each sample's id, the names of what it shares with the others of its group."""
    rows = samples.order_by().values_list("pk", "retest_of", "cultivar", "lot", "group")
    for pk, retest_of, cultivar, lot, plot in rows:
        ties: dict[str, object] = {"sample": retest_of}
        if grouping == Grouping.CULTIVAR and cultivar:
            ties["cultivar"] = cultivar
        elif grouping != Grouping.SAMPLE:
            ties |= {"lot": lot, "plot": plot.casefold()}
        yield pk, [f"{kind} {key}" for kind, key in ties.items() if key]


def groups_in(crop_id: int, grouping: str) -> GroupOf:
    """Ties chain: a retest brings its lot to the sample that it repeats, and a plot joins its lots."""
    if grouping == Grouping.CAPTURE:
        return lambda capture: f"capture {capture.pk}"
    joined: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := joined.get(name, name)) != name:
            joined[name] = joined.get(parent, parent)  # shortens the path for the next walk
            name = parent
        return name

    for pk, ties in ties_of(Sample.objects.filter(crop=crop_id), grouping):
        for tie in ties:
            first, second = sorted([root(f"sample {pk}"), root(tie)])
            joined[second] = first
    return lambda capture: root(f"sample {capture.sample_id}")
