"""Build the dataset of a training run, and the groups of related samples that validation keeps whole."""

from collections.abc import Container, Iterator, Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.metrics import MIN_VALIDATION_SAMPLES
from grainqc.calibrations.models import Shift, TrainingRun
from grainqc.calibrations.selectors.reference_data import (
    eligible_captures,
)
from grainqc.calibrations.selectors.references import (
    GroupOf,
    TrainingSet,
    references_for,
)
from grainqc.calibrations.selectors.test_sets import with_test_set
from grainqc.common.caseless import fold
from grainqc.samples.models import Analyte, Sample
from grainqc.samples.selectors import active_attributes

Grouping = TrainingRun.Grouping
BY_ATTRIBUTE = "attribute:"  # followed by its key


def collect_training_set(run: TrainingRun, leave_out: Container[str] = ()) -> TrainingSet:
    """Collect the dataset that `run` trains on, without the validation groups named in `leave_out`."""
    group_of = validation_grouper(run.crop_id, run.grouping)
    captures = [capture for capture in eligible_captures(run) if group_of(capture) not in leave_out]
    training_set = references_for(run.pipeline_spec).training_set(run, captures, group_of)
    if shift := Shift.latest_for(run):
        if (found := len(set(training_set.row_samples))) < MIN_VALIDATION_SAMPLES:
            raise BadInputError(
                _(
                    "Training needs %(needed)d samples with lab values since %(shift)s, and there are "
                    "%(found)d. Until there are more, correct the bias on the Monitoring tab of "
                    "%(model)s."
                )
                % {"needed": MIN_VALIDATION_SAMPLES, "found": found, "shift": shift, "model": shift.model}
            )
        training_set.notes.append(_("Scans from before %s were left out.") % shift)
    return with_test_set(run, training_set)


def default_grouping(analytes: Sequence[Analyte]) -> str:
    """Group by cultivar if any analyte is a property of the cultivar, and otherwise by lot.

    A model that had seen a cultivar could predict its type merely by recognising the cultivar.
    """
    by_cultivar = any(analyte.from_cultivar for analyte in analytes)
    return TrainingRun.Grouping.CULTIVAR if by_cultivar else TrainingRun.Grouping.LOT


def offered_groupings() -> list[tuple[str, Any]]:
    """Return each grouping with its label: the fixed ones, and then one for each attribute."""
    return [*Grouping.choices, *((BY_ATTRIBUTE + one.key, one.name) for one in active_attributes())]


def group_links(samples: QuerySet[Sample], grouping: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each sample's id and the names of what links it to others, such as "lot 7".

    A link is the sample that it retests and, depending on `grouping`, its cultivar, its text of an
    attribute, or its lot and plot. A sample without the cultivar or attribute has its lot and plot.
    """
    rows = samples.order_by().values_list("pk", "retest_of", "cultivar", "lot", "group", "attributes")
    attribute = grouping.partition(BY_ATTRIBUTE)[2]
    for pk, retest_of, cultivar, lot, plot, attributes in rows:
        links: dict[str, object] = {"sample": retest_of}
        if grouping == Grouping.CULTIVAR and cultivar:
            links["cultivar"] = cultivar
        elif attribute in attributes:
            links[grouping] = fold(attributes[attribute])
        elif grouping != Grouping.SAMPLE:
            links |= {"lot": lot, "plot": plot.casefold()}
        yield pk, [f"{kind} {key}" for kind, key in links.items() if key]


def validation_grouper(crop_id: int, grouping: str) -> GroupOf:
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

    for pk, links in group_links(Sample.objects.filter(crop=crop_id), grouping):
        for link in links:
            first, second = sorted([root(f"sample {pk}"), root(link)])
            joined[second] = first
    return lambda capture: root(f"sample {capture.sample_id}")
