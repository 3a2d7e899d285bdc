"""Which samples resemble each other too much to be parted in validation."""

from collections.abc import Callable, Iterator

from django.db.models import QuerySet

from grainqc.calibrations.models import TrainingRun
from grainqc.captures.models import Capture
from grainqc.samples.models import Sample

Grouping = TrainingRun.Grouping
GroupOf = Callable[[Capture], str]


def ties_of(samples: QuerySet[Sample], grouping: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each sample's id and the names of what links it to others, such as "lot 7".

    A link is the sample that it retests and, depending on `grouping`, its cultivar or its lot and plot.
    """
    rows = samples.order_by().values_list("pk", "retest_of", "cultivar", "lot", "group")
    for pk, retest_of, cultivar, lot, plot in rows:
        links: dict[str, object] = {"sample": retest_of}
        if grouping == Grouping.CULTIVAR and cultivar:
            links["cultivar"] = cultivar
        elif grouping != Grouping.SAMPLE:
            links |= {"lot": lot, "plot": plot.casefold()}
        yield pk, [f"{kind} {key}" for kind, key in links.items() if key]


def groups_in(crop_id: int, grouping: str) -> GroupOf:
    """Return a function that names the validation group of any capture of this crop.

    Samples in one group are too alike to be split between training and validation. Links are transitive
    (union-find): a retest joins its lot to the sample that it repeats, and a plot joins all of its lots.
    """
    if grouping == Grouping.CAPTURE:
        return lambda capture: f"capture {capture.pk}"
    joined: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := joined.get(name, name)) != name:
            joined[name] = joined.get(parent, parent)  # path compression
            name = parent
        return name

    for pk, links in ties_of(Sample.objects.filter(crop=crop_id), grouping):
        for link in links:
            first, second = sorted([root(f"sample {pk}"), root(link)])
            joined[second] = first
    return lambda capture: root(f"sample {capture.sample_id}")
