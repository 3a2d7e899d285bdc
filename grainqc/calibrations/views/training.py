"""The pages that start a training run and compare its recipes."""

from collections.abc import Sequence
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from analysis.errors import BadInputError
from analysis.pipeline import pipelines
from grainqc.accounts.authentication import current_user
from grainqc.calibrations.charts import (
    fit_charts,
    importance_chart,
)
from grainqc.calibrations.forms import TrainingForm
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.selectors.reference_data import suggested_training
from grainqc.calibrations.selectors.validation import (
    SET_LABELS,
    recommended_version,
    wavelength_overlaps,
)
from grainqc.calibrations.services.training import start_training
from grainqc.calibrations.views.figures import classification_context, figures_for, target_context
from grainqc.captures.models import Capture
from grainqc.captures.selectors import default_pipeline_key
from grainqc.common.roles import Role, role_required


@role_required(Role.TECHNICIAN)
def training_run_new(request: HttpRequest) -> HttpResponse:
    key = request.GET.get("pipeline") or default_pipeline_key(Capture.objects.order_by("-id").first())
    if key not in pipelines():
        raise Http404
    crop = request.GET.get("crop", "")
    initial = (
        suggested_training(pipelines()[key], int(crop) if crop.isdecimal() else None) | request.GET.dict()
    )
    if targets := request.GET.get("targets"):
        initial["analytes"] = targets.split(",")
    form = TrainingForm(pipelines()[key], request.POST or None, initial=initial)
    if form.is_valid():
        try:
            return redirect(start_training(current_user(request), key, **form.training_arguments()))
        except BadInputError as error:
            form.add_error(None, str(error))
    return render(request, "calibrations/train.html", {"form": form, "pipelines": pipelines().values()})


def training_run_detail(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(TrainingRun.objects.select_related("job", "dataset"), pk=pk)
    versions = list(run.versions.select_related("crop", "instrument", "fraction").order_by("id"))
    context = {"run": run, "versions": versions, **_run_context(run, versions, request.GET.get("target"))}
    return render(request, "calibrations/run.html", context)


def _run_context(run: TrainingRun, versions: Sequence[ModelVersion], requested: str | None) -> dict[str, Any]:
    """Return the template context that compares a run's recipes on one target."""
    if not (best := recommended_version(versions)):
        return {}
    context = {"best": best, **target_context(best, requested)}
    target = str(context["target"])
    if not (figures := figures_for(target, best.report["regression"])):
        ranked = [version for version in versions if version.report["importance"] and len(versions) > 1]
        importance = [(version, importance_chart(version)) for version in ranked]
        return context | classification_context(run, versions, target) | {"importances": importance}
    split = ("validation", "test")
    of_each = ((version, figures_for(target, version.report["regression"])) for version in versions)
    return context | {
        "regression": figures,
        "sets": [(SET_LABELS[name], figures[name]["n"]) for name in split],
        "compared": [(version, own, [own[name] for name in split]) for version, own in of_each],
        "charts": fit_charts(best, figures),
        "overlaps": [overlap for overlap in wavelength_overlaps(versions) if overlap.target == target],
    }
