"""The report's sections on deliveries: outcomes, reasons, suppliers and turnaround."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from grainqc.certificates.models import Outcome
from grainqc.common.charts import COLOURS, INK
from grainqc.reports.figure_types import ReportFigures, Scorecard, StepFigures
from grainqc.reports.layout import (
    Chart,
    DrillDownUrls,
    LinkedValue,
    ReportColumn,
    ReportTable,
    Section,
    Series,
)
from grainqc.reports.selectors.sums import SIGNED, TURNAROUND_BANDS_H, UNSIGNED

OUTCOME_STYLES = {
    "accept": (gettext_lazy("Accepted in full"), "#009e73"),
    "deduct": (Outcome.DEDUCT.label, "#e69f00"),
    "concession": (Outcome.CONCESSION.label, "#56b4e9"),
    "reject": (Outcome.REJECT.label, "#b2182b"),
    UNSIGNED: (gettext_lazy("Not yet signed"), "#b4bdbd"),
}
MAX_BARS = 10

OUTCOME_NAMES = {name: label for name, (label, _colour) in OUTCOME_STYLES.items()}


def deliveries_section(figures: ReportFigures, links: DrillDownUrls) -> Section:
    steps, outcomes = figures["steps"], dict[str, Any](figures["outcomes"])
    labels = [step["label"] for step in steps]
    unit, bars = _outcome_bars(steps, [step_query(step) for step in steps], links)
    columns = [
        ReportColumn(_("Outcome")),
        ReportColumn(_("Lots"), 0),
        ReportColumn(_("Without tonnage"), 0, hide_if_zero=True),
        ReportColumn(_("Delivered (t)"), 2),
        ReportColumn(_("Payable (t)"), 2),
    ]
    rows = [
        [
            LinkedValue(str(label), links.lots(outcome=name) if name in OUTCOME_STYLES else links.lots()),
            *(outcomes[name][part] for part in ("lots", "lots_without_tonnage", "tonnes")),
            None if name == UNSIGNED else outcomes[name]["payable_tonnes"],
        ]
        for name, (label, _colour) in (OUTCOME_STYLES | {"all": (_("All lots"), "")}).items()
    ]
    by_step = ReportTable(
        _("Deliveries over time"),
        [
            ReportColumn(_("From")),
            ReportColumn(_("To")),
            *_tonnage_columns(),
            ReportColumn(_("Mean turnaround (h)"), 1),
        ],
        [[s["first"], s["last"], *_tonnage_cells(s), s["turnaround_hours"]] for s in steps],
        workbook_only=True,
    )
    return Section(
        _("Deliveries"),
        _("Each lot counts once, on the day it was received, as its latest certificate states it."),
        [Chart(_("Received (%s)") % unit, labels, bars, stacked=True, is_time_series=True)],
        [ReportTable(_("Outcomes"), columns, rows), by_step],
    )


def reasons_section(figures: ReportFigures, links: DrillDownUrls) -> Section:
    title = _("Reasons")
    if not (ranked := figures["reasons"]):
        return Section(title, _("No lot was rejected, or accepted with a deduction or by concession."))
    shown = ranked[:MAX_BARS]
    queries = [{"reason": reason["name"]} for reason in shown]
    unit, bars = _outcome_bars(shown, queries, links)
    running = Series(
        _("Cumulative (%)"),
        "share",
        INK,
        [reason["cumulative_percent"] for reason in shown],
        [links.lots(**query) for query in queries],
    )
    columns = [
        ReportColumn(_("Decided by")),
        ReportColumn(_("Lots"), 0),
        ReportColumn(_("Delivered (t)"), 1),
        ReportColumn(_("Deducted (t)"), 2),
        ReportColumn(_("Rejected (t)"), 1),
        ReportColumn(_("Cumulative (%)"), 0),
    ]
    rows = [
        [
            LinkedValue(reason["name"], links.lots(reason=reason["name"])),
            reason["outcomes"]["all"]["lots"],
            reason["outcomes"]["all"]["tonnes"],
            reason["outcomes"]["deducted_tonnes"],
            reason["outcomes"]["reject"]["tonnes"],
            reason["cumulative_percent"],
        ]
        for reason in ranked
    ]
    labels = [reason["name"] for reason in shown]
    whole = 100 * sum(series.values[0] or 0 for series in bars) / shown[0]["cumulative_percent"]
    return Section(
        title,
        _("Lots that were not accepted in full, each under the one factor that decided."),
        [Chart(_("Not accepted in full (%s)") % unit, labels, [*bars, running], stacked=True, y_max=whole)],
        [ReportTable(title, columns, rows)],
    )


def suppliers_section(figures: ReportFigures, links: DrillDownUrls) -> Section:
    cards = figures["suppliers"]
    shown = cards[:MAX_BARS]
    labels = [supplier_name(card) for card in shown]
    unit, bars = _outcome_bars(shown, [{"supplier": card["id"]} for card in shown], links)
    halves = [
        Series(
            name,
            "bar",
            colour,
            [dict[str, Any](card)[f"in_full_percent_{half}"] for card in shown],
            [
                links.lots(supplier=card["id"], first=steps[0]["first"], last=steps[-1]["last"])
                for card in shown
            ],
        )
        for name, half, colour, steps in (
            (_("First half"), "earlier", "#b4bdbd", figures["steps"][: len(figures["steps"]) // 2]),
            (_("Second half"), "later", COLOURS[0], figures["steps"][len(figures["steps"]) // 2 :]),
        )
        if steps
    ]
    columns = [
        ReportColumn(_("Supplier")),
        *_tonnage_columns(),
        ReportColumn(_("Lots in full (%)"), 0),
        ReportColumn(_("First half (%)"), 0),
        ReportColumn(_("Second half (%)"), 0),
        ReportColumn(_("Main reason")),
    ]
    rows = [
        [
            LinkedValue(supplier_name(card), links.report(supplier=card["id"])),
            LinkedValue(card["outcomes"]["all"]["lots"], links.lots(supplier=card["id"])),
            *_tonnage_cells(card)[1:],
            card["in_full_percent"],
            card["in_full_percent_earlier"],
            card["in_full_percent_later"],
            card["main_reason"],
        ]
        for card in cards
    ]
    note = _(
        "Most tonnes not accepted in full come first. The percentages are of signed lots, "
        "in the whole period and in each half of it."
    )
    if len(cards) > MAX_BARS:
        note += " " + _("The charts show the first %d suppliers.") % MAX_BARS
    return Section(
        _("Suppliers"),
        note,
        [
            Chart(_("Received (%s)") % unit, labels, bars, stacked=True),
            Chart(_("Signed lots accepted in full (%)"), labels, halves, decimals=0, y_max=100),
        ],
        [ReportTable(_("Supplier scorecards"), columns, rows)],
    )


def supplier_name(card: Scorecard) -> str:
    return card["name"] or _("(no supplier)")


def step_query(step: StepFigures) -> dict[str, Any]:
    """Return the query parameters that narrow a report to this step's days."""
    return {"first": step["first"], "last": step["last"]}


def _outcome_bars(
    groups: Sequence[Any], queries: list[dict[str, Any]], links: DrillDownUrls
) -> tuple[str, list[Series]]:
    """Return the unit and a bar series for each outcome that occurs.

    The unit is tonnes, or lots if no lot has a tonnage. `queries` has the filter for each group's link.
    """
    has_tonnage = any(group["outcomes"]["all"]["tonnes"] for group in groups)
    series = []
    for name, (label, colour) in OUTCOME_STYLES.items():
        parts = [group["outcomes"][name] for group in groups]
        if any(part["lots"] for part in parts):
            values = [part["tonnes" if has_tonnage else "lots"] for part in parts]
            urls = [links.lots(outcome=name, **query) for query in queries]
            series.append(Series(str(label), "bar", colour, values, urls))
    return (_("t") if has_tonnage else _("lots")), series


def _tonnage_columns() -> list[ReportColumn]:
    return [
        ReportColumn(_("Lots"), 0),
        ReportColumn(_("Not yet signed"), 0),
        ReportColumn(_("Without tonnage"), 0, hide_if_zero=True),
        ReportColumn(_("Delivered (t)"), 1),
        ReportColumn(_("Payable (t)"), 1),
        ReportColumn(_("Deducted (t)"), 2),
        ReportColumn(_("Rejected (t)"), 1),
    ]


def _tonnage_cells(group: StepFigures | Scorecard) -> list[Any]:
    outcomes = group["outcomes"]
    return [
        outcomes["all"]["lots"],
        outcomes["unsigned"]["lots"],
        outcomes["all"]["lots_without_tonnage"],
        outcomes["all"]["tonnes"],
        outcomes["all"]["payable_tonnes"],
        outcomes["deducted_tonnes"],
        outcomes["reject"]["tonnes"],
    ]


def turnaround_band_names() -> list[str]:
    return [
        _("Up to %d h") % TURNAROUND_BANDS_H[0],
        *(_("%(from)d to %(to)d h") % {"from": a, "to": b} for a, b in pairwise(TURNAROUND_BANDS_H)),
        _("Over %d h") % TURNAROUND_BANDS_H[-1],
    ]


def turnaround_section(figures: ReportFigures, links: DrillDownUrls) -> Section:
    title, steps = _("Turnaround"), figures["steps"]
    if not (signed := figures["turnaround"]["lots"]):
        return Section(title, _("No lot of this period has been signed."))
    hours = Series(
        _("Mean"),
        "bar",
        COLOURS[0],
        [step["turnaround_hours"] for step in steps],
        [links.lots(outcome=SIGNED, **step_query(step)) for step in steps],
    )
    rows = [
        [LinkedValue(name, links.lots(turnaround=number)), band["lots"], 100 * band["lots"] / signed]
        for number, (name, band) in enumerate(
            zip(turnaround_band_names(), figures["turnaround"]["bands"], strict=True)
        )
    ]
    return Section(
        title,
        _("From a lot's receipt to its first certificate, nights and weekends included."),
        [Chart(_("Mean turnaround (h)"), [step["label"] for step in steps], [hours], is_time_series=True)],
        [
            ReportTable(
                title,
                [
                    ReportColumn(_("Signed within")),
                    ReportColumn(_("Lots"), 0),
                    ReportColumn(_("Share (%)"), 0),
                ],
                rows,
            )
        ],
    )
