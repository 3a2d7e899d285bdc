"""The report's sections on results against limits, destinations, defects and milling yields."""

from collections.abc import Callable, Iterable, Sequence
from itertools import cycle, groupby
from operator import itemgetter
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from analysis.milling import MILLING_RATES
from grainqc.common.charts import COLOURS
from grainqc.common.rounding import round_decimal
from grainqc.reports.delivery_sections import (
    MAX_BARS,
    OUTCOME_STYLES,
    by_score,
    step_query,
    supplier_name,
    tonnes_column,
)
from grainqc.reports.figure_types import (
    AppliedLimit,
    CultivarKey,
    DefectShare,
    FactorQuality,
    ReportFigures,
    WeightedMean,
)
from grainqc.reports.layout import (
    Chart,
    DrillDownUrls,
    LinkedValue,
    ReportColumn,
    ReportTable,
    Section,
    Series,
)

MEAN_DECIMALS = 2
DESTINATION_NOTE = gettext_lazy(
    "The lots stored in this period, without rejected lots. Grain that was taken out is not recorded. "
    "Results are means of the signed lots, and heavier lots count more."
)


def quality_section(figures: ReportFigures, links: DrillDownUrls) -> Section | None:
    title = _("Quality against limits")
    if not (factors := figures["quality"]):
        return None
    summary = ReportTable(
        _("Quality"),
        [
            *map(ReportColumn, (_("Crop"), _("Result"), _("Limits"))),
            *_mean_columns(),
            ReportColumn(_("Lots outside the limit"), 0),
            ReportColumn(_("Lots predicted"), 0, hide_if_zero=True),
        ],
        [
            [
                q["crop"],
                LinkedValue(factor_heading(q), links.lots(crop=q["crop_id"], factor=q["factor"])),
                "; ".join(map(_limit_name, q["limits"])),
                *_mean_cells(q),
                q["lots_beyond_limit"],
                q["lots_predicted"],
            ]
            for q in factors
        ],
    )
    trends = ReportTable(
        _("Quality over time"),
        [*map(ReportColumn, (_("Crop"), _("Result"), _("From"), _("To"))), *_mean_columns()],
        [
            [q["crop"], factor_heading(q), step["first"], step["last"], *_mean_cells(mean)]
            for q in factors
            for step, mean in zip(figures["steps"], q["steps"], strict=True)
            if mean["lots"]
        ],
        workbook_only=True,
    )
    judged = [q for q in factors if q["limits"]]
    crops = by_crop(judged) if len(figures["suppliers"]) > 1 else []
    by_supplier = [_supplier_table(crop, own, figures, links) for crop, own in crops]
    return Section(
        title,
        _(
            "Means of all signed lots, also the rejected ones. Heavier lots count more. Lots without a "
            "weight are left out, unless no lot has a weight."
        ),
        [trend_chart(q, figures, links) for q in judged],
        [summary, *by_supplier, trends],
    )


def contamination_section(figures: ReportFigures, links: DrillDownUrls) -> Section | None:
    title = _("Contamination")
    if not (shares := figures["contamination"]):
        return None

    def fraction(share: DefectShare) -> str:
        return share["fraction"] or _("whole sample")

    def defect(share: DefectShare) -> str:
        return share["defect_class"] or _("All defects")

    charts, tables = [], []
    for crop, own in by_crop(shares):
        if together := [share for share in own if not share["defect_class"]]:
            charts.append(
                _cultivar_chart(_("%s: all defects, by fraction (%%)") % crop, together, fraction, links)
            )
        if classes := [share for share in own if share["defect_class"] and not share["fraction"]]:
            name = _("%s: defects in the whole sample (%%)") % crop
            charts.append(_cultivar_chart(name, classes, defect, links, stacked=True))
        tables.append(
            _pivot_table(_("%s defects (%%)") % crop, own, defect, links, (_("Fraction"), fraction))
        )
    cells = ReportTable(
        title,
        [*map(ReportColumn, (_("Crop"), _("Variety"), _("Fraction"), _("Defect class"))), *_mean_columns()],
        [[s["crop"], _cultivar_name(s), fraction(s), defect(s), *_mean_cells(s)] for s in shares],
        workbook_only=True,
    )
    note = _(
        "Percent by mass at signing, or by count if a lot was only counted. Each figure is the mean of the "
        "lots that were checked for that defect, and heavier lots count more. A dash means not checked."
    )
    return Section(title, note, charts, [*tables, cells])


def milling_section(figures: ReportFigures, links: DrillDownUrls) -> Section | None:
    title = _("Milling yields")
    if not (yields := figures["milling"]):
        return None
    names = {"BRR": _("Brown rice"), "MRR": _("Milled rice"), "HRR": _("Head rice")}

    def rate(figure: Any) -> str:
        return names[figure["factor"]]

    crops = [(_("%s milling yields (%%)") % crop, own) for crop, own in by_crop(yields)]
    return Section(
        title,
        _("Percent of the paddy's mass, in signed lots. Heavier lots count more."),
        [_cultivar_chart(name, own, rate, links) for name, own in crops],
        [_pivot_table(name, own, rate, links) for name, own in crops],
    )


def destinations_section(figures: ReportFigures, links: DrillDownUrls) -> Section | None:
    if not figures["destinations"]:
        return None
    tables = []
    for crop, places in by_crop(figures["destinations"]):
        factors = [
            q
            for q in figures["quality"]
            if q["crop"] == crop and (q["limits"] or q["factor"] in MILLING_RATES)
        ]
        columns = [
            ReportColumn(_("Destination")),
            ReportColumn(_("Lots"), 0),
            ReportColumn(_("Not yet signed"), 0, hide_if_zero=True),
            tonnes_column(_("Tonnes")),
            *(ReportColumn(factor_heading(q), MEAN_DECIMALS) for q in factors),
        ]
        rows: list[list[Any]] = [
            [
                LinkedValue(
                    one["name"], links.page("destination", destination=one["name"], crop=one["crop_id"])
                ),
                one["outcomes"]["all"]["lots"],
                one["outcomes"]["unsigned"]["lots"],
                one["outcomes"]["all"]["tonnes"],
                *(means.get(q["factor"]) for q in factors),
            ]
            for one in places
            for means in [{mean["factor"]: mean["mean"] for mean in one["quality"]}]
        ]
        total = [
            _("Total"),
            *(round(sum(row[at] for row in rows), 3) for at in (1, 2, 3)),
            *[None] * len(factors),
        ]
        tables.append(ReportTable(_("%s by destination") % crop, columns, rows, total))
    return Section(_("Destinations"), str(DESTINATION_NOTE), tables=tables)


def mean_series(means: Iterable[float | None], urls: list[str]) -> Series:
    """Return a line of means as they are printed, so that it shows no dip that its numbers do not."""
    rounded = [mean and float(round_decimal(mean, MEAN_DECIMALS)) for mean in means]
    return Series(_("Mean"), "line", COLOURS[0], rounded, urls)


def trend_chart(q: FactorQuality, figures: ReportFigures, links: DrillDownUrls) -> Chart:
    urls = [
        links.lots(crop=q["crop_id"], factor=q["factor"], **step_query(step)) for step in figures["steps"]
    ]
    series = [mean_series([step["mean"] for step in q["steps"]], urls)]
    bounds = [limit["bound"] for limit in q["limits"]]
    for limit in q["limits"]:
        first, after = 0, len(urls)
        if len(set(bounds)) < len(bounds):  # the limits changed, so each runs from its first lot to its last
            first, after = limit["steps"].index(True), len(urls) - limit["steps"][::-1].index(True)
        values = [limit["value"] if first <= step < after else None for step in range(len(urls))]
        colour = OUTCOME_STYLES["reject" if limit["bound"].startswith("deduct") else "deduct"][1]
        series.append(Series(_limit_name(limit), "limit", colour, values))
    labels = [step["label"] for step in figures["steps"]]
    return Chart(f"{q['crop']}: {factor_heading(q)}", labels, series, is_time_series=True, decimals=2)


def _supplier_table(
    crop: str, factors: list[FactorQuality], figures: ReportFigures, links: DrillDownUrls
) -> ReportTable:
    means = [{mean["supplier_id"]: mean["mean"] for mean in q["suppliers"]} for q in factors]
    rows = [
        [
            LinkedValue(supplier_name(card), links.supplier(card["id"], crop=factors[0]["crop_id"])),
            *(of_factor.get(card["id"]) for of_factor in means),
        ]
        for card in by_score(figures["suppliers"])
        if any(card["id"] in of_factor for of_factor in means)
    ]
    columns = [ReportColumn(_("Supplier")), *(ReportColumn(factor_heading(q), 2) for q in factors)]
    total = [_("All lots"), *(q["mean"] for q in factors)]
    return ReportTable(_("%s by supplier") % crop, columns, rows, total)


def _cultivar_chart(
    title: str,
    means: Sequence[Any],
    name_of: Callable[[Any], str],
    links: DrillDownUrls,
    stacked: bool = False,
) -> Chart:
    """Return a bar chart of the cultivars with the most lots, with a series for each `name_of(mean)`."""
    largest = {mean["cultivar_id"]: mean for mean in sorted(means, key=itemgetter("lots"))}
    shown = sorted(largest.values(), key=lambda mean: -mean["lots"])[:MAX_BARS]
    if len(largest) > MAX_BARS:
        title = _("%(chart)s, for the %(count)d varieties with most lots") % {
            "chart": title,
            "count": MAX_BARS,
        }
    shown.sort(key=_cultivar_name)
    cells = {(name_of(mean), mean["cultivar_id"]): mean for mean in means}
    series = []
    for name, colour in zip(dict.fromkeys(map(name_of, means)), cycle(COLOURS)):
        own = [cells.get((name, cultivar["cultivar_id"])) for cultivar in shown]
        urls = [_mean_lots_url(mean, links) if mean else "" for mean in own]
        series.append(Series(name, "bar", colour, [mean and mean["mean"] for mean in own], urls))
    return Chart(title, [_cultivar_name(cultivar) for cultivar in shown], series, stacked, decimals=2)


def _pivot_table(
    title: str,
    means: Sequence[Any],
    name_of: Callable[[Any], str],
    links: DrillDownUrls,
    *parts: tuple[str, Callable[[Any], str]],
) -> ReportTable:
    """Return a table with a column for each `name_of(mean)` and a row for each cultivar.

    Each of `parts` is a heading and a key function, and splits a cultivar's row further.
    """
    names = list(dict.fromkeys(map(name_of, means)))
    rows = []
    for (_id, *labels), group in groupby(means, lambda m: [m["cultivar_id"], *(of(m) for _h, of in parts)]):
        own = {name_of(mean): mean for mean in group}
        most = max(own.values(), key=itemgetter("lots"))
        values = (own[name]["mean"] if name in own else None for name in names)
        rows.append(
            [
                LinkedValue(_cultivar_name(most), _mean_lots_url(most, links)),
                *labels,
                most["lots"],
                *values,
            ]
        )
    columns = [
        ReportColumn(_("Variety")),
        *(ReportColumn(heading) for heading, _of in parts),
        ReportColumn(_("Lots"), 0),
    ]
    return ReportTable(title, [*columns, *(ReportColumn(name, 2) for name in names)], rows)


def by_crop(figures: Iterable[Any]) -> list[tuple[str, list[Any]]]:
    return [(crop, list(own)) for crop, own in groupby(figures, itemgetter("crop"))]


def _mean_lots_url(mean: Any, links: DrillDownUrls) -> str:
    """Return the URL of the lots in a milling yield or a defect share."""
    if "factor" in mean:
        covers = {"factor": mean["factor"]}
    else:
        covers = {"defect_class": mean["defect_class_id"], "fraction": mean["fraction_id"]}
    return links.lots(crop=mean["crop_id"], cultivar=mean["cultivar_id"], **covers)


def _cultivar_name(figure: CultivarKey) -> str:
    return figure["cultivar"] or _("(no variety)")


def factor_heading(q: FactorQuality) -> str:
    return f"{q['name']} ({q['unit']})" if q["unit"] else q["name"]


def _limit_name(limit: AppliedLimit) -> str:
    wording = {
        "accept_min": _("accept from %s"),
        "accept_max": _("accept up to %s"),
        "deduct_min": _("reject below %s"),
        "deduct_max": _("reject above %s"),
    }
    return wording[limit["bound"]] % f"{limit['value']:.10g}"


def _mean_columns() -> list[ReportColumn]:
    return [
        ReportColumn(_("Mean"), 2),
        ReportColumn(_("Lots"), 0),
        ReportColumn(_("Without weight"), 0, hide_if_zero=True),
        tonnes_column(_("Tonnes")),
    ]


def _mean_cells(mean: WeightedMean) -> list[Any]:
    return [mean["mean"], mean["lots"], mean["lots_without_tonnage"], mean["tonnes"]]
