"""Choose the samples whose reference values would improve a model most ("Measure next")."""

from collections.abc import Iterable

import numpy as np

from analysis.features import Features
from analysis.learning.monitoring import select_informative_samples
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.reference_data import current_captures, pool_by_sample
from grainqc.calibrations.selectors.references import (
    references_for,
)
from grainqc.captures.models import Capture
from grainqc.jobs.models import Task
from grainqc.jobs.services.queueing import save_and_enqueue
from grainqc.jobs.services.worker import JobRun
from grainqc.results.models import Shortlist

SHORTLIST_LENGTH = 30
MAX_CAPTURES = 2000  # the latest with references, and as many without: older grain is seldom still kept


def start_shortlist(model: ModelVersion, by: User) -> Shortlist:
    return save_and_enqueue(Shortlist(model=model), Task.SHORTLIST, by)


def build_shortlist(attempt: JobRun) -> None:
    """The shortlist job: rank the samples without reference values by how much they would add."""
    shortlist: Shortlist = attempt.job.subject
    model = shortlist.model
    captures = current_captures(model).order_by("-id")
    known = references_for(model.pipeline_spec).has_reference(model)
    waiting = _mean_features(captures.exclude(known).filter(sample__locked_at=None)[:MAX_CAPTURES])
    if waiting:
        rows = _mean_features(captures.filter(known)[:MAX_CAPTURES]) | waiting
        aligned = zip(rows, model.pipeline_spec.align_features(list(rows.values())), strict=True)
        matching = {sample: features.values[0] for sample, features in aligned if features is not None}
        X, ids = np.array(list(matching.values())), np.array(list(matching))
        unmeasured = np.isin(ids, list(waiting))
        picks = select_informative_samples(X[~unmeasured], X[unmeasured], SHORTLIST_LENGTH)
        shortlist.sample_ids, shortlist.considered = ids[unmeasured][picks].tolist(), int(unmeasured.sum())
    with attempt.commit():
        shortlist.save()


def _mean_features(captures: Iterable[Capture]) -> dict[int, Features]:
    """Return, by sample id, the mean of the feature rows that a model would read."""
    rows = {}
    for sample, _captures, cases in pool_by_sample(captures):
        if len(cases) and np.isfinite(mean := cases.values.mean(axis=0, keepdims=True)).all():
            rows[sample.pk] = Features(mean, cases.columns, cases.mm_per_px)
    return rows
