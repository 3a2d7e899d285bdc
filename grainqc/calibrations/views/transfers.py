"""The pages that start a transfer, and that follow it from its standards to its candidate."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _

from analysis.errors import BadInputError
from analysis.pipeline import pipelines
from analysis.spectra.standards import MIN_STANDARDS
from grainqc.calibrations.models import WANTED_STANDARDS, ModelVersion, Transfer
from grainqc.calibrations.selectors.transfers import rejected_standards, standards_of
from grainqc.calibrations.services.transfers import start_transfer
from grainqc.calibrations.views.figures import target_context
from grainqc.captures.models import Instrument
from grainqc.common.roles import Role, role_required
from grainqc.jobs.models import Job, Task

TRANSFERS_SHOWN = 20
CALIBRATING_PIPELINES = [key for key, pipeline in pipelines().items() if pipeline.predicts == "numbers"]


class TransferForm(forms.Form):
    model = forms.ModelChoiceField(
        ModelVersion.objects.filter(pipeline__in=CALIBRATING_PIPELINES)
        .exclude(status=ModelVersion.Status.RETIRED)
        .select_related("crop", "instrument", "fraction")
        .defer("report"),
        label=_("Calibration"),
    )
    instrument = forms.ModelChoiceField(
        Instrument.objects.filter(pipeline__in=CALIBRATING_PIPELINES, archived=False),
        label=_("To instrument"),
        help_text=_("After a new lamp or a repair, choose the same instrument."),
    )
    changed_at = forms.DateTimeField(
        label=_("Lamp changed at"),
        help_text=_("Only for the same instrument. Scans added before this time count as the old lamp's."),
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
        required=False,
    )


@role_required(Role.TECHNICIAN)
def transfer_new(request: HttpRequest) -> HttpResponse:
    form = TransferForm(request.POST or None, initial=request.GET.dict())
    if form.is_valid():
        try:
            return redirect(start_transfer(**form.cleaned_data))
        except BadInputError as error:
            form.add_error(None, str(error))
    started = Transfer.objects.select_related("instrument", "model__crop", "model__fraction")
    context = {"form": form, "transfers": started.defer("model__report")[:TRANSFERS_SHOWN]}
    return render(request, "calibrations/transfer_new.html", context)


def transfer_detail(request: HttpRequest, pk: int) -> HttpResponse:
    transfer = get_object_or_404(Transfer.objects.select_related("model", "instrument"), pk=pk)
    # Read jobs before results: one that ends in between is then polled once more, rather than missed.
    measuring = list(Job.objects.filter(task=Task.EXTRACT, status__in=Job.UNFINISHED).order_by("id")[:1])
    run = transfer.runs.select_related("job", "dataset").first()
    candidate = run.versions.first() if run else None
    standards = standards_of(transfer)
    scanned = [standard for standard in standards if standard.new]
    context: dict[str, Any] = {
        "transfer": transfer,
        "measuring": measuring,
        "run": run,
        "candidate": candidate,
        "scanned": len(scanned),
        "missing": max(WANTED_STANDARDS - len(standards), 0),
        "min_standards": MIN_STANDARDS,
        "is_ready": len(scanned) >= MIN_STANDARDS and not (run and run.job and run.job.unfinished),
    }
    if run and candidate:
        summary = candidate.report["transfer"]
        before = {one["target"]: one for one in transfer.model.report["regression"]}
        context |= target_context(candidate, None) | {
            "figures": [(one, before[one["target"]]) for one in summary["targets"]],
            "used": summary["standards"],
        }
    rejected = rejected_standards(run, scanned) if run else set()
    context["standards"] = [(standard, standard.sample in rejected) for standard in standards]
    return render(request, "calibrations/transfer.html", context)
