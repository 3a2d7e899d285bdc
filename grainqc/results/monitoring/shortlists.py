"""What to measure next."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from analysis.errors import BadInputError
from analysis.features import Features
from analysis.learning.monitoring.selection import most_informative
from grainqc.accounts.models import User
from grainqc.calibrations.datasets import captures_for
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.upkeep.unseen import has_reference
from grainqc.captures.measurements import cases_of
from grainqc.captures.models import Capture
from grainqc.jobs.running import Run
from grainqc.jobs.services import queue_request
from grainqc.results.models import Shortlist
from grainqc.samples.models import Sample

SHORTLIST = "results.shortlist"
LENGTH = 30
MOST_CAPTURES = 2000  # the latest of each kind: older grain is seldom still on the shelf


def start_shortlist(model: ModelVersion, by: User) -> Shortlist:
    return queue_request(Shortlist(model=model), SHORTLIST, by)


def choose_samples(attempt: Run) -> None:
    shortlist = Shortlist.objects.get(pk=attempt.job.subject_id)
    model = shortlist.model
    captures = captures_for(model).prefetch_related(None).order_by("-id")
    captures = captures.filter(extraction__pipeline_version=model.method.version)
    waiting = _typical_rows(
        captures.exclude(has_reference(model)).filter(sample__locked_at=None)[:MOST_CAPTURES]
    )
    if waiting:
        rows = _typical_rows(captures.filter(has_reference(model))[:MOST_CAPTURES]) | waiting
        aligned = zip(rows, model.method.aligned(list(rows.values())), strict=True)
        alike = {sample: features.values[0] for sample, features in aligned if features is not None}
        X, ids = np.array(list(alike.values())), np.array(list(alike))
        unmeasured = np.isin(ids, list(waiting))
        picks = most_informative(X[~unmeasured], X[unmeasured], LENGTH)
        shortlist.sample_ids, shortlist.considered = ids[unmeasured][picks].tolist(), int(unmeasured.sum())
    with attempt.commit():
        shortlist.save()


def still_waiting(shortlist: Shortlist) -> list[Sample]:
    """The picks that nobody has measured since, the best first."""
    model = shortlist.model
    captures = captures_for(model).filter(sample__in=shortlist.sample_ids).exclude(has_reference(model))
    samples = Sample.objects.filter(pk__in=captures.values("sample")).select_related("cultivar", "lot")
    return sorted(samples, key=lambda sample: shortlist.sample_ids.index(sample.pk))


def _typical_rows(captures: Iterable[Capture]) -> dict[int, Features]:
    """By sample: the mean of the rows that a model would read."""
    by_sample = defaultdict(list)
    for capture in captures:
        by_sample[capture.sample_id].append(capture)
    rows = {}
    for sample_id, own in by_sample.items():
        with suppress(BadInputError):  # its captures do not pool, so it could not be trained on
            cases = cases_of(own)
            if len(cases) and np.isfinite(mean := cases.values.mean(axis=0, keepdims=True)).all():
                rows[sample_id] = Features(mean, cases.columns, cases.mm_per_px)
    return rows
