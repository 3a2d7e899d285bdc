from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.learning.report import describe_rate
from grainqc.calibrations.models import ModelVersion, Schedule
from grainqc.calibrations.registry import champion_of
from grainqc.calibrations.upkeep.api import import_upload
from grainqc.calibrations.upkeep.forms import ImportForm
from grainqc.calibrations.upkeep.schedules import new_references
from grainqc.calibrations.upkeep.transfer import contents_of
from grainqc.calibrations.upkeep.urls import training_set_listing
from grainqc.calibrations.verdicts import verdicts_of
from grainqc.common.roles import Role, requires
from grainqc.common.templatetags.figures import moment

MOST_OFFERED = 100


def compare(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    siblings = version.siblings.exclude(pk=pk).defer("report")
    if (wanted := request.GET.get("with", "")).isdecimal():
        other: ModelVersion | None = get_object_or_404(ModelVersion, pk=wanted[:18])
    else:
        champion = champion_of(version)
        other = champion if champion and champion != version else version.predecessor or siblings.first()
    others = ModelVersion.objects.exclude(pk__in=version.siblings).select_related("crop", "fraction")
    context: dict[str, Any] = {
        "version": version,
        "other": other,
        "offered": [*siblings[:MOST_OFFERED], *others.defer("report")[:MOST_OFFERED]],
    }
    if other:
        ours, theirs = dict(_facts(version)), dict(_facts(other))
        rows = [(label, ours.get(label), theirs.get(label)) for label in ours | theirs]
        context |= {
            "rows": [row for row in rows if any(cell not in (None, "") for cell in row[1:])],
            "rivals": other != version and other.binding == version.binding,
            "comparison": version.challenges.filter(champion=other).first(),
        }
    return render(request, "calibrations/upkeep/compare.html", context)


def training_set(request: HttpRequest, pk: int) -> HttpResponseBase:
    version = get_object_or_404(ModelVersion, pk=pk)
    return training_set_listing(version).page(request, version=version)


def schedule(request: HttpRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(Schedule, pk=pk)
    context = {
        "schedule": found,
        "template": champion_of(found.model) or found.model,
        "new_references": new_references(found),
        "runs": list(found.runs.select_related("job", "candidate__crop", "candidate__fraction")[:20]),
    }
    return render(request, "calibrations/upkeep/schedule.html", context)


@requires(Role.MANAGER)
def export(request: HttpRequest, pk: int) -> HttpResponse:
    context: dict[str, Any] = {"version": (version := get_object_or_404(ModelVersion, pk=pk))}
    try:
        context["contents"] = contents_of(version)
    except BadInputError as error:
        context["error"] = error
    return render(request, "calibrations/upkeep/export.html", context)


@requires(Role.MANAGER)
def take_in(request: HttpRequest) -> HttpResponse:
    form = ImportForm(request.POST, request.FILES) if request.method == "POST" else ImportForm()
    if form.is_valid():
        try:
            return redirect(import_upload(**form.cleaned_data))
        except BadInputError as error:
            form.add_error(None, str(error))
    return render(request, "calibrations/upkeep/import.html", {"form": form})


def _facts(version: ModelVersion) -> Iterator[tuple[str, Any]]:
    """Yield the label and value of each row that the comparison page shows for one version."""
    report, origin = version.report, version.ancestry[-1]
    for figures in report["regression"]:
        held = figures["cross_validation"]
        error = f"{held['rmse']:.3g} {figures['unit']} (n = {held['n']})"
        yield _("%s: typical error") % figures["target"], error
        yield f"{figures['target']}: RPD", held["rpd"] and f"{held['rpd']:.1f}"
    for figures in report["classification"]:
        rates = [(figures["target"], _("accuracy"), figures["accuracy"])]
        rates += [(one["name"], _("recall"), one["recall"]) for one in figures["classes"]]
        yield from ((f"{name}: {measure}", describe_rate(rate)) for name, measure, rate in rates if rate["n"])
    for verdict in verdicts_of(report):
        yield _("%s: verdict") % verdict.target, verdict.sentence
    yield _("Status"), version.get_status_display()
    yield _("Instrument"), version.instrument
    yield _("Recipe"), version.recipe
    if run := origin.run:
        yield _("Options"), ", ".join(f"{name} {value}" for name, value in run.options.items())
        yield _("Seed"), run.seed
        yield _("Frozen dataset"), run.dataset
    else:
        yield _("Imported from"), origin.imported_from
    if origin != version:
        yield _("Corrects"), version.correction.model
    yield _("Trained on"), _("%(rows)d rows in %(groups)d groups") % report
    yield _("Created"), version.created_at
    yield _("Activated"), version.activated_at and f"{moment(version.activated_at)}, {version.activated_by}"
