"""The page that sets two models side by side."""

from collections.abc import Iterator
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from analysis.learning.report import describe_rate
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.validation import (
    target_grades,
)
from grainqc.calibrations.selectors.versions import champion_of
from grainqc.common.rounding import number_text
from grainqc.common.templatetags.formatting import local_time

MAX_COMPARE_CHOICES = 100


def model_compare(request: HttpRequest, pk: int) -> HttpResponse:
    version = get_object_or_404(ModelVersion, pk=pk)
    siblings = version.siblings.exclude(pk=pk).defer("report")
    if (wanted := request.GET.get("with", "")).isdecimal():
        other: ModelVersion | None = get_object_or_404(ModelVersion, pk=wanted[:18])
    else:
        champion = champion_of(version)
        other = champion if champion and champion != version else version.predecessor or siblings.first()
    others = ModelVersion.objects.exclude(pk__in=version.siblings).select_related(
        "crop", "instrument", "fraction"
    )
    context: dict[str, Any] = {
        "version": version,
        "other": other,
        "offered": [*siblings[:MAX_COMPARE_CHOICES], *others.defer("report")[:MAX_COMPARE_CHOICES]],
    }
    if other:
        ours, theirs = dict(_comparison_rows(version)), dict(_comparison_rows(other))
        rows = [(label, ours.get(label), theirs.get(label)) for label in ours | theirs]
        context |= {
            "rows": [row for row in rows if any(cell not in (None, "") for cell in row[1:])],
            "rivals": other != version and other.binding == version.binding,
            "comparison": version.challenges.filter(champion=other).first(),
        }
    return render(request, "calibrations/lifecycle/compare.html", context)


def _comparison_rows(version: ModelVersion) -> Iterator[tuple[str, Any]]:
    """Yield the label and value of each row that the comparison page shows for one version."""
    report, origin = version.report, version.origin
    for figures in report["regression"]:
        held = figures["cross_validation"]
        error = f"{held['rmse']:.3g} {figures['unit']} (n = {held['n']})"
        yield _("%s: typical error") % figures["target"], error
        yield f"{figures['target']}: RPD", held["rpd"] and number_text(held["rpd"], 1)
    for figures in report["classification"]:
        rates = [(figures["target"], _("accuracy"), figures["accuracy"])]
        rates += [(one["name"], _("recall"), one["recall"]) for one in figures["classes"]]
        yield from ((f"{name}: {measure}", describe_rate(rate)) for name, measure, rate in rates if rate["n"])
    for verdict in target_grades(report):
        yield _("%s: validation") % verdict.target, verdict.sentence
    yield _("Status"), version.get_status_display()
    yield _("Instrument"), version.instrument
    yield _("Recipe"), version.recipe
    if run := origin.run:
        yield _("Options"), ", ".join(f"{name} {value}" for name, value in run.options.items())
        yield _("Random seed"), run.seed
        yield _("Training data"), run.dataset
    else:
        yield _("Imported from"), origin.imported_from
    if origin != version:
        yield _("Correction of"), version.correction.model
    yield _("Size of the training data"), _("%(rows)d examples from %(groups)d separate groups") % report
    if run and run.dataset:
        yield _("Excluded from training"), ", ".join(one["code"] for one in run.dataset.exclusions)
    yield _("Created"), version.created_at
    yield (
        _("Activated"),
        version.activated_at and f"{local_time(version.activated_at)}, {version.activated_by}",
    )
