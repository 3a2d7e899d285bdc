"""Measure labelled scans again, so that no model learns from or is scored on two kinds of outlines."""

from contextlib import suppress

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.calibrations.models import ModelPurpose
from grainqc.calibrations.selectors.labelled_scans import labelled_scans
from grainqc.calibrations.selectors.reference_data import current_captures
from grainqc.captures.services.extraction import remeasure
from grainqc.jobs.services.worker import JobRun


def remeasure_labelled_scans(purpose: ModelPurpose, attempt: JobRun) -> None:
    """Give each labelled scan with older outlines a remeasurement, unless it has one.

    Each is stored at once, so a retry continues where the job stopped. A scan that fails stays left out.
    """
    older = current_captures(purpose).exclude(extraction__outline_method=purpose.pipeline_spec.outline_method)
    _scans, outdated = labelled_scans(list(older))
    for number, capture in enumerate(outdated, 1):
        counts = {"number": number, "count": len(outdated)}
        attempt.progress(0, _("Measuring labelled scan %(number)d of %(count)d again") % counts)
        with suppress(BadInputError):
            remeasure(capture)
