"""Correct a calibration's bias, or its bias and slope. The result is a new version."""

import numpy as np
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.metrics import MIN_VALIDATION_SAMPLES
from analysis.learning.monitoring import correct_bias_and_slope
from grainqc.accounts.models import User
from grainqc.calibrations.models import Correction, Shift
from grainqc.calibrations.selectors.holdout import (
    Grouping,
    cases_in_other_groups,
    predict_case,
    training_captures,
)
from grainqc.calibrations.selectors.versions import load_model
from grainqc.calibrations.services.registry import create_model_version
from grainqc.common.storage import store_output
from grainqc.jobs.models import Task
from grainqc.jobs.services.queueing import save_and_enqueue
from grainqc.jobs.services.worker import JobRun


def start_correction(correction: Correction, by: User) -> Correction:
    if not correction.model.report["regression"]:
        raise BadInputError(_("%s predicts classes. Only a calibration can be corrected.") % correction.model)
    if correction.kind == Correction.Kind.SLOPE and correction.latest < MIN_VALIDATION_SAMPLES:
        raise BadInputError(_("A slope correction needs at least %d samples.") % MIN_VALIDATION_SAMPLES)
    return save_and_enqueue(correction, Task.CORRECT, by)


def correct_model(attempt: JobRun) -> None:
    """The correction job: fit the adjustment on the latest samples that are new to the model.

    After a shift, fewer samples than requested will do, because only those since then count.
    """
    correction: Correction = attempt.job.subject
    version = correction.model
    cases = cases_in_other_groups(training_captures(version), version, [Grouping.SAMPLE])
    predicted = [
        (case, values) for case in cases if (values := predict_case(case, version, in_domain_only=True))
    ]
    shift = Shift.latest_for(version)
    needed = correction.min_samples if shift else correction.latest
    pairs, used = {}, set()
    for target in version.targets.split(","):
        latest = [(case, values) for case, values in predicted if target in case.truth][-correction.latest :]
        if len(latest) >= needed:
            pairs[target] = np.hstack([(case.truth[target], values[target]) for case, values in latest])
            used |= {case.sample for case, _values in latest}
    if not pairs:
        cause = _(
            "Fewer than %(wanted)d new samples have both a lab value and a usable prediction from %(model)s."
        )
        if shift:
            cause += " " + _("Scans from before %(shift)s do not count. Add lab values for later ones.")
        raise BadInputError(cause % {"wanted": needed, "model": version, "shift": shift})
    model = correct_bias_and_slope(
        load_model(version), pairs, with_slope=correction.kind == Correction.Kind.SLOPE
    )
    sha256 = store_output(model.save)
    with attempt.commit():
        simulated = version.simulated or any(sample.simulated for sample in used)
        correction.version = create_model_version(version, model, sha256, simulated=simulated)
        correction.save()
        correction.samples.set(used)
