"""The sections on how the lab itself did."""

from itertools import pairwise

from django.urls import reverse
from django.utils.translation import gettext as _

from grainqc.common.charts import COLOURS
from grainqc.reports.delivery_sections import days_of
from grainqc.reports.layout import Addresses, Chart, Column, Link, Section, Series, Table
from grainqc.reports.selection import SIGNED
from grainqc.reports.shapes import Figures
from grainqc.reports.sums import BANDS_H


def band_names() -> list[str]:
    return [
        _("Up to %d h") % BANDS_H[0],
        *(_("%(from)d to %(to)d h") % {"from": a, "to": b} for a, b in pairwise(BANDS_H)),
        _("Over %d h") % BANDS_H[-1],
    ]


def turnaround(figures: Figures, links: Addresses) -> Section:
    title, steps = _("Turnaround"), figures["steps"]
    if not (signed := figures["turnaround"]["lots"]):
        return Section(title, _("No lot of this period has been signed."))
    hours = Series(
        _("Mean"),
        "bar",
        COLOURS[0],
        [step["turnaround_hours"] for step in steps],
        [links.lots(outcome=SIGNED, **days_of(step)) for step in steps],
    )
    rows = [
        [Link(name, links.lots(turnaround=number)), band["lots"], 100 * band["lots"] / signed]
        for number, (name, band) in enumerate(zip(band_names(), figures["turnaround"]["bands"], strict=True))
    ]
    return Section(
        title,
        _("From a lot's receipt to its first certificate, nights and weekends included."),
        [Chart(_("Mean turnaround (h)"), [step["label"] for step in steps], [hours], is_time_series=True)],
        [Table(title, [Column(_("Signed within")), Column(_("Lots"), 0), Column(_("Share (%)"), 0)], rows)],
    )


def models(figures: Figures, _links: Addresses) -> Section:
    title = _("Model health")
    if not figures["models"]:
        return Section(
            title, _("No model is in use, and none was checked or raised an alarm in this period.")
        )
    columns = [
        Column(_("Model")),
        Column(_("Samples checked"), 0),
        Column(_("Alarms"), 0),
        Column(_("State today")),
        Column(_("Against the lab's own results")),
    ]
    rows = [
        [
            Link(
                _("%s (simulated)") % model["name"] if model["simulated"] else model["name"],
                reverse("modelversion-monitoring", args=[model["id"]]),
            ),
            model["checked_samples"],
            model["alarms"],
            model["state"],
            model["summary"],
        ]
        for model in figures["models"]
    ]
    note = _("Checks and alarms are those of the period. Of the filters, only the crop applies.")
    return Section(title, note, tables=[Table(title, columns, rows)])
