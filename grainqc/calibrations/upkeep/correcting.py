"""The job that takes a calibration's bias or slope out, as a new version."""

import numpy as np
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.monitoring.adjustment import adjusted
from analysis.learning.number_figures import FEWEST_SAMPLES
from grainqc.accounts.models import User
from grainqc.calibrations.models import Correction
from grainqc.calibrations.registry import add_version, load_model
from grainqc.calibrations.upkeep.unseen import Grouping, answers_to, cases_beyond, learned_from
from grainqc.common.store import keep_saved
from grainqc.jobs.running import Run
from grainqc.jobs.services import queue_request

CORRECT = "calibrations.correct"


def start_correction(correction: Correction, by: User) -> Correction:
    if not correction.model.report["regression"]:
        raise BadInputError(_("%s predicts classes, which have no bias or slope.") % correction.model)
    if correction.kind == Correction.Kind.SLOPE and correction.latest < FEWEST_SAMPLES:
        raise BadInputError(_("Correcting a slope takes at least %d samples.") % FEWEST_SAMPLES)
    return queue_request(correction, CORRECT, by)


def correct_model(attempt: Run) -> None:
    """The correction job: fit the adjustment on the latest samples that are new to the model."""
    correction = Correction.objects.get(pk=attempt.job.subject_id)
    version = correction.model
    cases = cases_beyond(learned_from(version), version, [Grouping.SAMPLE])
    predicted = [
        (case, values) for case in cases if (values := answers_to(case, version, in_domain_only=True))
    ]
    pairs, used = {}, set()
    for target in version.targets.split(","):
        latest = [(case, values) for case, values in predicted if target in case.truth][-correction.latest :]
        if len(latest) == correction.latest:
            pairs[target] = np.hstack([(case.truth[target], values[target]) for case, values in latest])
            used |= {case.sample for case, _values in latest}
    if not pairs:
        raise BadInputError(
            _("Fewer than %(wanted)d samples with lab values are new to %(model)s and within its domain.")
            % {"wanted": correction.latest, "model": version}
        )
    model = adjusted(load_model(version), pairs, with_slope=correction.kind == Correction.Kind.SLOPE)
    sha256 = keep_saved(model.save)
    with attempt.commit():
        simulated = version.simulated or any(sample.simulated for sample in used)
        correction.version = add_version(version, model, sha256, simulated=simulated)
        correction.save()
        correction.samples.set(used)
