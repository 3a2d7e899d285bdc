"""The report's sections on deliveries: outcomes, reasons, suppliers and turnaround."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from grainqc.certificates.models import Outcome
from grainqc.common.charts import COLOURS, INK
from grainqc.common.rounding import number_text
from grainqc.reports.figure_types import Outcomes, ReportFigures, Scorecard, StepFigures
from grainqc.reports.layout import (
    MONEY_DECIMALS,
    TONNES_DECIMALS,
    Chart,
    DrillDownUrls,
    LinkedValue,
    ReportColumn,
    ReportTable,
    Section,
    Series,
)
from grainqc.reports.selectors.scores import in_full_percent
from grainqc.reports.selectors.selection import SIGNED, TURNAROUND_BANDS_H, UNSIGNED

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
        ReportColumn(_("Without weight"), 0, hide_if_zero=True),
        tonnes_column(_("Delivered (t)")),
        tonnes_column(_("Payable (t)")),
    ]
    *rows, total = [
        [
            LinkedValue(str(label), links.lots(outcome=name) if name in OUTCOME_NAMES else links.lots()),
            *(outcomes[name][part] for part in ("lots", "lots_without_tonnage", "tonnes")),
            None if name == UNSIGNED else outcomes[name]["payable_tonnes"],
        ]
        for name, label in (OUTCOME_NAMES | {"all": _("All lots")}).items()
    ]
    by_step = ReportTable(
        _("Deliveries over time"),
        [
            ReportColumn(_("From")),
            ReportColumn(_("To")),
            *_tonnage_columns(),
            ReportColumn(_("Mean turnaround (h)"), 1),
        ],
        [[s["first"], s["last"], *_tonnage_cells(s["outcomes"]), s["turnaround_hours"]] for s in steps],
        [_("Total"), None, *_tonnage_cells(figures["outcomes"]), figures["turnaround"]["mean_hours"]],
        workbook_only=True,
    )
    return Section(
        _("Deliveries"),
        _("Each lot counts once, on the day it was received. Its figures come from its latest certificate."),
        [Chart(_("Received (%s)") % unit, labels, bars, stacked=True, is_time_series=True, decimals=2)],
        [ReportTable(_("Outcomes"), columns, rows, total), by_step],
    )


def reasons_section(figures: ReportFigures, links: DrillDownUrls) -> Section | None:
    if not (ranked := figures["reasons"]):
        return None
    title, shown = _("Reasons"), ranked[:MAX_BARS]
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
        ReportColumn(_("Main reason")),
        ReportColumn(_("Lots"), 0),
        *map(tonnes_column, (_("Delivered (t)"), _("Deducted (t)"), _("Rejected (t)"))),
        ReportColumn(_("Cumulative (%)"), 0),
    ]
    rows: list[list[Any]] = [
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
    total = [_("Total"), *(round(sum(row[at] for row in rows), 3) for at in range(1, 5)), None]
    labels = [reason["name"] for reason in shown]
    whole = 100 * sum(series.values[0] or 0 for series in bars) / shown[0]["cumulative_percent"]
    chart_title = _("Not accepted in full (%s)") % unit
    return Section(
        title,
        _("Why lots were not accepted in full. Each lot counts once, under its main reason."),
        [Chart(chart_title, labels, [*bars, running], stacked=True, decimals=2, y_max=whole)],
        [ReportTable(title, columns, rows, total)],
    )


def suppliers_section(figures: ReportFigures, links: DrillDownUrls) -> Section | None:
    cards = figures["suppliers"]
    if not any(card["id"] for card in cards):
        return None
    shown = cards[:MAX_BARS]
    unit, bars = _outcome_bars(shown, [{"supplier": card["id"]} for card in shown], links)
    columns = [
        ReportColumn(_("Supplier")),
        ReportColumn(_("Score"), 0, hide_if_zero=True),
        *_tonnage_columns(),
        ReportColumn(_("Amount"), MONEY_DECIMALS, hide_if_zero=True),
        ReportColumn(_("Accepted in full (%)"), 0),
        ReportColumn(_("Main reason")),
    ]
    rows = [
        [
            LinkedValue(supplier_name(card), links.supplier(card["id"])),
            card["score"],
            LinkedValue(card["outcomes"]["all"]["lots"], links.lots(supplier=card["id"])),
            *_tonnage_cells(card["outcomes"])[1:],
            card["amount"],
            card["in_full_percent"],
            card["main_reason"],
        ]
        for card in by_score(cards)
    ]
    outcomes = figures["outcomes"]
    total = [_("Total"), None, *_tonnage_cells(outcomes), figures["amount"], in_full_percent(outcomes), None]
    note = _("The table lists the best score first. “Accepted in full” is a share of the signed lots.")
    if len(cards) > MAX_BARS:
        note += " " + _("The chart shows the %d suppliers with most tonnes not accepted in full.") % MAX_BARS
    labels = [supplier_name(card) for card in shown]
    return Section(
        _("Suppliers"),
        note,
        [Chart(_("Received (%s)") % unit, labels, bars, stacked=True, decimals=2)],
        [ReportTable(_("Supplier scorecards"), columns, rows, total)],
    )


def by_score(cards: Sequence[Scorecard]) -> list[Scorecard]:
    """Return the best score first, and those without a score last. Of equal scores, more lots come first."""

    def rank(card: Scorecard) -> tuple[bool, float, int, str]:
        return (
            card["score"] is None,
            -(card["score"] or 0),
            -card["outcomes"]["all"]["lots"],
            card["name"] or "",
        )

    return sorted(cards, key=rank)


def tonnes_column(heading: str) -> ReportColumn:
    return ReportColumn(heading, TONNES_DECIMALS, hide_if_zero=True)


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
        ReportColumn(_("Not yet signed"), 0, hide_if_zero=True),
        ReportColumn(_("Without weight"), 0, hide_if_zero=True),
        *map(tonnes_column, (_("Delivered (t)"), _("Payable (t)"), _("Deducted (t)"), _("Rejected (t)"))),
    ]


def _tonnage_cells(outcomes: Outcomes) -> list[Any]:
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


def turnaround_section(figures: ReportFigures, links: DrillDownUrls) -> Section | None:
    title, steps = _("Turnaround"), figures["steps"]
    if not (signed := figures["turnaround"]["lots"]):
        return None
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
    columns = [ReportColumn(_("Signed within")), ReportColumn(_("Lots"), 0), ReportColumn(_("Share (%)"), 0)]
    note = _(
        "From the arrival of a lot to its first certificate, with nights and weekends. The mean is %s h."
    )
    return Section(
        title,
        note % number_text(figures["turnaround"]["mean_hours"] or 0, 1, ","),
        [Chart(_("Mean turnaround (h)"), [step["label"] for step in steps], [hours], is_time_series=True)],
        [ReportTable(title, columns, rows, [_("Total"), signed, 100])],
    )
