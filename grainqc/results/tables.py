"""The lists of alarms and of a model's checks."""

import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from grainqc.calibrations.models import ModelVersion
from grainqc.common.listing import Listing, LocalTimeColumn
from grainqc.results.models import Alarm

alarms = Listing(
    Alarm.objects.select_related("model__crop", "model__instrument", "model__fraction").defer(
        "model__report"
    ),
    columns=("raised_at", "model", "suspends", "closed_at", "closed_by", "conclusion"),
    special_columns={"closed_by": tables.Column()},
    search=("model__crop__name", "model__targets", "conclusion"),
    filters=("suspends",),
    empty=_(
        "There are no alarms. A model is checked whenever you enter a lab value for a sample that it "
        "predicted."
    ),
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
            "known_at": LocalTimeColumn(_("Checked")),
            "target": tables.Column(_("Analyte or class")),
            "calls": tables.Column(_("Predictions checked")),
            "vouched": tables.BooleanColumn(verbose_name=_("Used for monitoring"), yesno="✓,–"),
        },
        search=("sample__code",),
        empty=_(
            "There are no checks yet. Enter lab values or check kernels for samples that this model "
            "predicted."
        ),
        template="calibrations/lifecycle/list.html",
    )
