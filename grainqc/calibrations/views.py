from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from analysis.errors import BadInputError
from analysis.pipeline import pipelines
from grainqc.calibrations.figures import model_figures, run_figures
from grainqc.calibrations.forms import TrainingForm
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.runs import start_training
from grainqc.calibrations.suggestions import suggested_training
from grainqc.captures.instruments import usual_pipeline
from grainqc.captures.models import Capture
from grainqc.common.roles import Role, requires, signed_in


@requires(Role.TECHNICIAN)
def train(request: HttpRequest) -> HttpResponse:
    key = request.GET.get("pipeline") or usual_pipeline(Capture.objects.order_by("-id").first())
    if key not in pipelines():
        raise Http404
    initial = suggested_training(pipelines()[key]) | request.GET.dict()
    if targets := request.GET.get("targets"):
        initial["analytes"] = targets.split(",")
    form = TrainingForm(pipelines()[key], request.POST or None, initial=initial)
    if form.is_valid():
        try:
            return redirect(start_training(signed_in(request), key, **form.training_arguments()))
        except BadInputError as error:
            form.add_error(None, str(error))
    return render(request, "calibrations/train.html", {"form": form, "pipelines": pipelines().values()})


def training_run(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(TrainingRun.objects.select_related("job", "dataset"), pk=pk)
    versions = list(run.versions.select_related("crop", "fraction").order_by("id"))
    context = {"run": run, "versions": versions, **run_figures(run, versions, request.GET.get("target"))}
    return render(request, "calibrations/run.html", context)


def model_version(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    figures = model_figures(version, request.GET.get("target"))
    return render(
        request, "calibrations/model.html", {"version": version, "report": version.report} | figures
    )
