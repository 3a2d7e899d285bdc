"""Estimate when the bias that suspended a calibration began."""

from collections.abc import Iterator

import numpy as np
from django.db import transaction
from django.db.models import Max

from analysis.learning.monitoring import bias_onset
from grainqc.calibrations.models import ModelVersion, Shift
from grainqc.calibrations.services.registry import lock_versions
from grainqc.captures.models import Capture
from grainqc.results.selectors.monitoring import check_series


def update_shifts(model: ModelVersion) -> None:
    """Estimate a suspended model's shifts again, so that they follow new and withdrawn lab values."""
    if model.status != ModelVersion.Status.SUSPENDED or not model.report["regression"]:
        return
    shifts = list(_estimate_shifts(model))
    with transaction.atomic():
        if lock_versions(model).filter(pk=model.pk, status=ModelVersion.Status.SUSPENDED).exists():
            model.shifts.all().delete()
            Shift.objects.bulk_create(shifts)


def _estimate_shifts(model: ModelVersion) -> Iterator[Shift]:
    """Yield an unsaved shift for each biased target, from the checks since the model was activated.

    Checks are taken in the order of their scans, because lab values often come back in another order.
    """
    checked = Capture.objects.filter(
        extractions__predictions__model=model, sample__in=model.checks.values("sample")
    )
    last_capture = dict(checked.order_by().values_list("sample").annotate(Max("pk")))
    for series in check_series(model):
        series = series.after(model.activated_at)
        captures = np.array([last_capture[sample] for sample in series.columns["sample"]])
        errors = series.errors[captures.argsort()]
        if (onset := bias_onset(errors / series.sep)) is not None:
            yield Shift(
                model=model,
                target=series.target,
                first_capture_id=int(np.sort(captures)[onset]),
                bias=float(errors[onset:].mean()),
                samples=len(errors) - onset,
            )
