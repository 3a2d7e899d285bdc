"""The lists of alarms and of a model's checks."""

import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations.models import ModelVersion
from grainqc.common.listing import Listing
from grainqc.results.models import Alarm

alarms = Listing(
    Alarm.objects.select_related("model__crop", "model__instrument", "model__fraction").defer(
        "model__report"
    ),
    columns=("raised_at", "model", "suspends", "closed_at", "closed_by", "conclusion"),
    special_columns={"closed_by": tables.Column()},
    search=("model__crop__name", "model__targets", "conclusion"),
    filters=("suspends",),
    empty=_("No model has raised an alarm. Lab values typed after a prediction are what checks it."),
)


class FigureColumn(tables.Column):
    def render(self, value: float) -> float:
        return float(f"{value:.4g}")

    def value(self, value: float) -> float:
        return value


def checks_listing(version: ModelVersion) -> Listing:
    figures = ("measured", "predicted") if version.report["regression"] else ("calls", "wrong")
    return Listing(
        version.checks.order_by("-known_at"),
        columns=("sample", "target", "known_at", *figures, "vouched"),
        special_columns={
            "measured": FigureColumn(),
            "predicted": FigureColumn(),
            "vouched": tables.BooleanColumn(verbose_name=_("Counted (not withheld)"), yesno="✓,–"),
        },
        search=("sample__code",),
        empty=_("No lab value or audit has come in for a sample that this model had predicted."),
        template="calibrations/lifecycle/list.html",
    )
