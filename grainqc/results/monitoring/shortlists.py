"""What to measure next."""

from collections.abc import Iterable

import numpy as np

from analysis.features import Features
from analysis.learning.monitoring.selection import most_informative
from grainqc.accounts.models import User
from grainqc.calibrations.datasets import captures_for, current_captures, pool_by_sample
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.upkeep.unseen import has_reference
from grainqc.captures.models import Capture
from grainqc.jobs.running import Run
from grainqc.jobs.services import queue_request
from grainqc.results.models import Shortlist
from grainqc.samples.models import Sample

SHORTLIST = "results.shortlist"
LENGTH = 30
MOST_CAPTURES = 2000  # the latest with references, and as many without: older grain is seldom still kept


def start_shortlist(model: ModelVersion, by: User) -> Shortlist:
    return queue_request(Shortlist(model=model), SHORTLIST, by)


def choose_samples(attempt: Run) -> None:
    """The shortlist job: rank the samples without reference values by how much they would add."""
    shortlist = Shortlist.objects.get(pk=attempt.job.subject_id)
    model = shortlist.model
    captures = current_captures(model).prefetch_related(None).order_by("-id")
    waiting = _typical_rows(
        captures.exclude(has_reference(model)).filter(sample__locked_at=None)[:MOST_CAPTURES]
    )
    if waiting:
        rows = _typical_rows(captures.filter(has_reference(model))[:MOST_CAPTURES]) | waiting
        aligned = zip(rows, model.method.aligned(list(rows.values())), strict=True)
        matching = {sample: features.values[0] for sample, features in aligned if features is not None}
        X, ids = np.array(list(matching.values())), np.array(list(matching))
        unmeasured = np.isin(ids, list(waiting))
        picks = most_informative(X[~unmeasured], X[unmeasured], LENGTH)
        shortlist.sample_ids, shortlist.considered = ids[unmeasured][picks].tolist(), int(unmeasured.sum())
    with attempt.commit():
        shortlist.save()


def still_waiting(shortlist: Shortlist) -> list[Sample]:
    """Return the shortlisted samples that still have no reference value, the best first."""
    model = shortlist.model
    captures = captures_for(model).filter(sample__in=shortlist.sample_ids).exclude(has_reference(model))
    samples = Sample.objects.filter(pk__in=captures.values("sample")).select_related("cultivar", "lot")
    return sorted(samples, key=lambda sample: shortlist.sample_ids.index(sample.pk))


def _typical_rows(captures: Iterable[Capture]) -> dict[int, Features]:
    """Return, by sample id, the mean of the feature rows that a model would read."""
    rows = {}
    for sample, _captures, cases in pool_by_sample(captures):
        if len(cases) and np.isfinite(mean := cases.values.mean(axis=0, keepdims=True)).all():
            rows[sample.pk] = Features(mean, cases.columns, cases.mm_per_px)
    return rows
