"""Telling a lab that has too little to train on what to add."""

import numpy as np
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.splits import MIN_GROUPS
from grainqc.calibrations.datasets import Gathered
from grainqc.calibrations.models import TrainingRun

NAMED = 5


def require_enough_groups(run: TrainingRun, training_set: Gathered) -> None:
    """Raise `BadInputError`, saying what data to add, if there are too few validation groups.

    The learners refuse such a dataset too, but their message cannot say what a group is in this run.
    """
    if (found := len(np.unique(training_set.dataset.groups))) >= MIN_GROUPS:
        return
    codes = sorted({capture.sample.code for capture in training_set.captures})
    words = {
        "groups": _plural(run.grouping),
        "found": found,
        "needed": MIN_GROUPS,
        "more": MIN_GROUPS - found,
        "codes": ", ".join(codes[:NAMED]) + (", …" if codes[NAMED:] else ""),
    }
    sentences = [
        _(
            "A model is tested on %(groups)s that it has not seen, so it needs %(needed)d, "
            "and there is data from %(found)d (%(codes)s)."
        ),
        _("Scan %(more)d more, label sound and damaged kernels in each, and train again.")
        if run.method.labelled == "object"
        else _("Add captures and lab values from at least %(more)d more, and train again."),
    ]
    if sum(bool(capture.tray_class_id) for capture in training_set.captures) >= MIN_GROUPS:
        sentences.append(
            _("If the sorted trays hold unrelated grain, keep each scan whole in validation instead.")
        )
    raise BadInputError(" ".join([*(sentence % words for sentence in sentences), *training_set.notes]))


def _plural(grouping: str) -> str:
    plurals: dict[str, str] = {
        TrainingRun.Grouping.LOT: _("separate lots, plots or samples"),
        TrainingRun.Grouping.CULTIVAR: _("cultivars"),
        TrainingRun.Grouping.SAMPLE: _("samples"),
        TrainingRun.Grouping.CAPTURE: _("scans"),
    }
    return plurals[grouping]
