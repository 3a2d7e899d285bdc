"""The report's sections on results against limits, contamination, milling yields and model health."""

from collections.abc import Callable, Iterable, Sequence
from itertools import cycle, groupby
from operator import itemgetter
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _

from grainqc.common.charts import COLOURS
from grainqc.reports.delivery_sections import MAX_BARS, OUTCOME_STYLES, step_query, supplier_name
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
from grainqc.reports.selectors.sums import SIGNED


def quality_section(figures: ReportFigures, links: DrillDownUrls) -> Section:
    title = _("Quality against limits")
    if not (factors := figures["quality"]):
        return Section(title, _("No lot of this period has signed results."))
    summary = ReportTable(
        _("Quality"),
        [
            *map(ReportColumn, (_("Crop"), _("Result"), _("Limits"))),
            *_mean_columns(),
            ReportColumn(_("Beyond a limit"), 0),
            ReportColumn(_("Predicted"), 0),
        ],
        [
            [
                q["crop"],
                LinkedValue(_factor_heading(q), links.lots(crop=q["crop_id"], factor=q["factor"])),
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
            [q["crop"], _factor_heading(q), step["first"], step["last"], *_mean_cells(mean)]
            for q in factors
            for step, mean in zip(figures["steps"], q["steps"], strict=True)
            if mean["lots"]
        ],
        workbook_only=True,
    )
    judged = [q for q in factors if q["limits"]]
    return Section(
        title,
        _(
            "Means of signed lots, rejected ones too, weighted by tonnage. A lot without tonnage has no "
            "weight, unless none of the lots in a mean has any."
        ),
        [_trend_chart(q, figures, links) for q in judged],
        [summary, *(_supplier_table(crop, own, figures, links) for crop, own in _by_crop(judged)), trends],
    )


def contamination_section(figures: ReportFigures, links: DrillDownUrls) -> Section:
    title = _("Contamination")
    if not (shares := figures["contamination"]):
        return Section(title, _("No signed lot of this period was examined for defects."))

    def fraction(share: DefectShare) -> str:
        return share["fraction"] or _("whole sample")

    def defect(share: DefectShare) -> str:
        return share["defect_class"] or _("All defects")

    charts, tables = [], []
    for crop, own in _by_crop(shares):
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
        [*map(ReportColumn, (_("Crop"), _("Cultivar"), _("Fraction"), _("Defect class"))), *_mean_columns()],
        [[s["crop"], _cultivar_name(s), fraction(s), defect(s), *_mean_cells(s)] for s in shares],
        workbook_only=True,
    )
    note = _(
        "Shares by mass as they stood at signing (by count, where a lot was only counted), weighted by "
        "tonnage. Each is the mean of the lots in which that class was assessed; a dash means not assessed."
    )
    return Section(title, note, charts, [*tables, cells])


def milling_section(figures: ReportFigures, links: DrillDownUrls) -> Section:
    title = _("Milling yields")
    if not (yields := figures["milling"]):
        return Section(title, _("No signed lot of this period has a milling yield."))
    names = {"BRR": _("Brown rice"), "MRR": _("Milled rice"), "HRR": _("Head rice")}

    def rate(figure: Any) -> str:
        return names[figure["factor"]]

    crops = [(_("%s milling yields (%%)") % crop, own) for crop, own in _by_crop(yields)]
    return Section(
        title,
        _("Percent of the paddy's mass in signed lots, weighted by tonnage."),
        [_cultivar_chart(name, own, rate, links) for name, own in crops],
        [_pivot_table(name, own, rate, links) for name, own in crops],
    )


def model_health_section(figures: ReportFigures, _links: DrillDownUrls) -> Section:
    title = _("Model health")
    if not figures["models"]:
        return Section(
            title, _("No model is in use, and none was checked or raised an alarm in this period.")
        )
    columns = [
        ReportColumn(_("Model")),
        ReportColumn(_("Samples checked"), 0),
        ReportColumn(_("Alarms"), 0),
        ReportColumn(_("State today")),
        ReportColumn(_("Against the lab's own results")),
    ]
    rows = [
        [
            LinkedValue(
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
    return Section(title, note, tables=[ReportTable(title, columns, rows)])


def _trend_chart(q: FactorQuality, figures: ReportFigures, links: DrillDownUrls) -> Chart:
    urls = [
        links.lots(crop=q["crop_id"], factor=q["factor"], **step_query(step)) for step in figures["steps"]
    ]
    series = [Series(_("Mean"), "line", COLOURS[0], [step["mean"] for step in q["steps"]], urls)]
    bounds = [limit["bound"] for limit in q["limits"]]
    for limit in q["limits"]:
        first, after = 0, len(urls)
        if len(set(bounds)) < len(bounds):  # the limits changed, so each runs from its first lot to its last
            first, after = limit["steps"].index(True), len(urls) - limit["steps"][::-1].index(True)
        values = [limit["value"] if first <= step < after else None for step in range(len(urls))]
        colour = OUTCOME_STYLES["reject" if limit["bound"].startswith("deduct") else "deduct"][1]
        series.append(Series(_limit_name(limit), "limit", colour, values))
    labels = [step["label"] for step in figures["steps"]]
    return Chart(f"{q['crop']}: {_factor_heading(q)}", labels, series, is_time_series=True, decimals=2)


def _supplier_table(
    crop: str, factors: list[FactorQuality], figures: ReportFigures, links: DrillDownUrls
) -> ReportTable:
    means = [{mean["supplier_id"]: mean["mean"] for mean in q["suppliers"]} for q in factors]
    rows = [
        [
            LinkedValue(supplier_name(card), links.report(supplier=card["id"], crop=factors[0]["crop_id"])),
            *(of_factor.get(card["id"]) for of_factor in means),
        ]
        for card in figures["suppliers"]
        if any(card["id"] in of_factor for of_factor in means)
    ]
    columns = [ReportColumn(_("Supplier")), *(ReportColumn(_factor_heading(q), 2) for q in factors)]
    return ReportTable(_("%s by supplier") % crop, columns, rows)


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
        title = _("%(chart)s, the %(count)d commonest cultivars") % {"chart": title, "count": MAX_BARS}
    shown.sort(key=_cultivar_name)
    values = {(name_of(mean), mean["cultivar_id"]): mean["mean"] for mean in means}
    urls = [_cultivar_lots_url(cultivar, links) for cultivar in shown]
    series = [
        Series(name, "bar", colour, [values.get((name, cultivar["cultivar_id"])) for cultivar in shown], urls)
        for name, colour in zip(dict.fromkeys(map(name_of, means)), cycle(COLOURS))
    ]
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
                LinkedValue(_cultivar_name(most), _cultivar_lots_url(most, links)),
                *labels,
                most["lots"],
                *values,
            ]
        )
    columns = [
        ReportColumn(_("Cultivar")),
        *(ReportColumn(heading) for heading, _of in parts),
        ReportColumn(_("Lots"), 0),
    ]
    return ReportTable(title, [*columns, *(ReportColumn(name, 2) for name in names)], rows)


def _by_crop(figures: Iterable[Any]) -> list[tuple[str, list[Any]]]:
    return [(crop, list(own)) for crop, own in groupby(figures, itemgetter("crop"))]


def _cultivar_lots_url(cultivar: CultivarKey, links: DrillDownUrls) -> str:
    return links.lots(crop=cultivar["crop_id"], cultivar=cultivar["cultivar_id"], outcome=SIGNED)


def _cultivar_name(figure: CultivarKey) -> str:
    return figure["cultivar"] or _("(no cultivar)")


def _factor_heading(q: FactorQuality) -> str:
    return f"{q['name']} ({q['unit']})" if q["unit"] else q["name"]


def _limit_name(limit: AppliedLimit) -> str:
    wording = {
        "accept_min": _("accept from %g"),
        "accept_max": _("accept up to %g"),
        "deduct_min": _("reject below %g"),
        "deduct_max": _("reject above %g"),
    }
    return wording[limit["bound"]] % limit["value"]


def _mean_columns() -> list[ReportColumn]:
    return [
        ReportColumn(_("Mean"), 2),
        ReportColumn(_("Lots"), 0),
        ReportColumn(_("Without tonnage"), 0, hide_if_zero=True),
        ReportColumn(_("Tonnes"), 1),
    ]


def _mean_cells(mean: WeightedMean) -> list[Any]:
    return [mean["mean"], mean["lots"], mean["lots_without_tonnage"], mean["tonnes"]]
