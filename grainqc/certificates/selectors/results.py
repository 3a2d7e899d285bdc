"""Every result of a sample in one form, whether it is a lab value, a prediction, a trait or a share."""

from collections.abc import Iterator
from decimal import ROUND_HALF_UP

from django.utils.translation import gettext as _

from grainqc.captures.models import Capture
from grainqc.certificates.models import Limit, Result, Zone
from grainqc.certificates.selectors.judging import unjudged_result
from grainqc.certificates.selectors.readings import SampleReadings
from grainqc.certificates.selectors.subjects import all_subjects
from grainqc.common.rounding import round_decimal
from grainqc.samples.models import Sample


def sample_results(sample: Sample) -> list[Result]:
    """Return an unsaved, unjudged `Result` for everything that the sample has a value of.

    `factor` is its key, the same as in specifications, certificates and reports. The zone is INCOMPLETE if no
    limit may be judged by the value, and empty otherwise.
    """
    readings, results = SampleReadings(sample, []), []
    for subject in all_subjects(sample):
        if (reading := readings.for_limit(subject)).value is not None:
            results.append(unjudged_result(subject, reading, ROUND_HALF_UP))
            results[-1].zone = Zone.INCOMPLETE if reading.missing_reason else ""
    return results + list(_share_results(readings))


def _share_results(readings: SampleReadings) -> Iterator[Result]:
    """Yield each defect class's share of the whole sample, by mass where it is known."""
    if not (table := readings.defects.table):
        return
    scans = [scan for scan in readings.objects.captures if scan.role == Capture.Role.PORTION]
    predictions = filter(None, map(readings.objects.trusted_prediction, scans))
    evidence = {
        "values": [value.pk for value in readings.values if value.defect_class_id],
        "captures": [scan.pk for scan in scans],
        "models": sorted({prediction.model_id for prediction in predictions}),
    }
    for defect, share in zip(table.classes, table.whole.by_mass, strict=False):
        if share and not defect.is_sound:
            kind = Limit.Kind.COUNT if share.basis == "count" else Limit.Kind.MASS
            value, low, high = (round_decimal(100 * one, 2) for one in (share.value, share.low, share.high))
            is_complete = round(share.covered, 9) == 1
            yield Result(
                factor=f"{kind}:{defect.pk}",
                name=defect.name,
                unit="%",
                basis=_(share.basis),
                value=float(value),
                text=f"{value:f}",
                low=float(low),
                high=float(high),
                n=share.kernels or None,
                source=share.source,
                zone="" if is_complete else Zone.INCOMPLETE,
                note="" if is_complete else _("Part of the sample's mass is not assessed."),
                evidence=evidence | {"classes": [defect.pk]},
            )
