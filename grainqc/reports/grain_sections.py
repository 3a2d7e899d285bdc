"""The sections on what the grain was like."""

from collections.abc import Callable, Iterable, Sequence
from itertools import cycle, groupby
from operator import itemgetter
from typing import Any

from django.utils.translation import gettext as _

from grainqc.common.charts import COLOURS
from grainqc.reports.delivery_sections import MOST_BARS, OUTCOMES, days_of, supplier_name
from grainqc.reports.layout import Addresses, Chart, Column, Link, Section, Series, Table
from grainqc.reports.selection import SIGNED
from grainqc.reports.shapes import Figures, Limit, Mean, OfCultivar, Quality, Share


def quality(figures: Figures, links: Addresses) -> Section:
    title = _("Quality against limits")
    if not (factors := figures["quality"]):
        return Section(title, _("No lot of this period has signed results."))
    summary = Table(
        _("Quality"),
        [
            *map(Column, (_("Crop"), _("Result"), _("Limits"))),
            *_mean_columns(),
            Column(_("Beyond a limit"), 0),
            Column(_("Predicted"), 0),
        ],
        [
            [
                q["crop"],
                Link(_heading(q), links.lots(crop=q["crop_id"], factor=q["factor"])),
                "; ".join(map(_limit_name, q["limits"])),
                *_mean_cells(q),
                q["lots_beyond_limit"],
                q["lots_predicted"],
            ]
            for q in factors
        ],
    )
    trends = Table(
        _("Quality over time"),
        [*map(Column, (_("Crop"), _("Result"), _("From"), _("To"))), *_mean_columns()],
        [
            [q["crop"], _heading(q), step["first"], step["last"], *_mean_cells(mean)]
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
        [_trend(q, figures, links) for q in judged],
        [summary, *(_by_supplier(crop, own, figures, links) for crop, own in _by_crop(judged)), trends],
    )


def contamination(figures: Figures, links: Addresses) -> Section:
    title = _("Contamination")
    if not (shares := figures["contamination"]):
        return Section(title, _("No signed lot of this period was examined for defects."))

    def fraction(share: Share) -> str:
        return share["fraction"] or _("whole sample")

    def defect(share: Share) -> str:
        return share["defect_class"] or _("All defects")

    charts, tables = [], []
    for crop, own in _by_crop(shares):
        if together := [share for share in own if not share["defect_class"]]:
            charts.append(
                _by_cultivar(_("%s: all defects, by fraction (%%)") % crop, together, fraction, links)
            )
        if classes := [share for share in own if share["defect_class"] and not share["fraction"]]:
            name = _("%s: defects in the whole sample (%%)") % crop
            charts.append(_by_cultivar(name, classes, defect, links, stacked=True))
        tables.append(_pivot(_("%s defects (%%)") % crop, own, defect, links, (_("Fraction"), fraction)))
    cells = Table(
        title,
        [*map(Column, (_("Crop"), _("Cultivar"), _("Fraction"), _("Defect class"))), *_mean_columns()],
        [[s["crop"], _cultivar(s), fraction(s), defect(s), *_mean_cells(s)] for s in shares],
        workbook_only=True,
    )
    note = _(
        "Shares by mass as they stood at signing (by count, where a lot was only counted), weighted by "
        "tonnage. Each is the mean of the lots in which that class was assessed; a dash means not assessed."
    )
    return Section(title, note, charts, [*tables, cells])


def milling(figures: Figures, links: Addresses) -> Section:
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
        [_by_cultivar(name, own, rate, links) for name, own in crops],
        [_pivot(name, own, rate, links) for name, own in crops],
    )


def _trend(q: Quality, figures: Figures, links: Addresses) -> Chart:
    urls = [links.lots(crop=q["crop_id"], factor=q["factor"], **days_of(step)) for step in figures["steps"]]
    series = [Series(_("Mean"), "line", COLOURS[0], [step["mean"] for step in q["steps"]], urls)]
    bounds = [limit["bound"] for limit in q["limits"]]
    for limit in q["limits"]:
        first, after = 0, len(urls)
        if len(set(bounds)) < len(bounds):  # the limits changed, so each runs from its first lot to its last
            first, after = limit["steps"].index(True), len(urls) - limit["steps"][::-1].index(True)
        values = [limit["value"] if first <= step < after else None for step in range(len(urls))]
        colour = OUTCOMES["reject" if limit["bound"].startswith("deduct") else "deduct"][1]
        series.append(Series(_limit_name(limit), "limit", colour, values))
    labels = [step["label"] for step in figures["steps"]]
    return Chart(f"{q['crop']}: {_heading(q)}", labels, series, is_time_series=True, decimals=2)


def _by_supplier(crop: str, factors: list[Quality], figures: Figures, links: Addresses) -> Table:
    means = [{mean["supplier_id"]: mean["mean"] for mean in q["suppliers"]} for q in factors]
    rows = [
        [
            Link(supplier_name(card), links.report(supplier=card["id"], crop=factors[0]["crop_id"])),
            *(of_factor.get(card["id"]) for of_factor in means),
        ]
        for card in figures["suppliers"]
        if any(card["id"] in of_factor for of_factor in means)
    ]
    columns = [Column(_("Supplier")), *(Column(_heading(q), 2) for q in factors)]
    return Table(_("%s by supplier") % crop, columns, rows)


def _by_cultivar(
    title: str, means: Sequence[Any], name_of: Callable[[Any], str], links: Addresses, stacked: bool = False
) -> Chart:
    """Return a bar chart of the cultivars with the most lots, with a series for each `name_of(mean)`."""
    largest = {mean["cultivar_id"]: mean for mean in sorted(means, key=itemgetter("lots"))}
    shown = sorted(largest.values(), key=lambda mean: -mean["lots"])[:MOST_BARS]
    if len(largest) > MOST_BARS:
        title = _("%(chart)s, the %(count)d commonest cultivars") % {"chart": title, "count": MOST_BARS}
    shown.sort(key=_cultivar)
    values = {(name_of(mean), mean["cultivar_id"]): mean["mean"] for mean in means}
    urls = [_lots_of(cultivar, links) for cultivar in shown]
    series = [
        Series(name, "bar", colour, [values.get((name, cultivar["cultivar_id"])) for cultivar in shown], urls)
        for name, colour in zip(dict.fromkeys(map(name_of, means)), cycle(COLOURS))
    ]
    return Chart(title, [_cultivar(cultivar) for cultivar in shown], series, stacked, decimals=2)


def _pivot(
    title: str,
    means: Sequence[Any],
    name_of: Callable[[Any], str],
    links: Addresses,
    *parts: tuple[str, Callable[[Any], str]],
) -> Table:
    """Return a table with a column for each `name_of(mean)` and a row for each cultivar.

    Each of `parts` is a heading and a key function, and splits a cultivar's row further.
    """
    names = list(dict.fromkeys(map(name_of, means)))
    rows = []
    for (_id, *labels), group in groupby(means, lambda m: [m["cultivar_id"], *(of(m) for _h, of in parts)]):
        own = {name_of(mean): mean for mean in group}
        most = max(own.values(), key=itemgetter("lots"))
        values = (own[name]["mean"] if name in own else None for name in names)
        rows.append([Link(_cultivar(most), _lots_of(most, links)), *labels, most["lots"], *values])
    columns = [Column(_("Cultivar")), *(Column(heading) for heading, _of in parts), Column(_("Lots"), 0)]
    return Table(title, [*columns, *(Column(name, 2) for name in names)], rows)


def _by_crop(figures: Iterable[Any]) -> list[tuple[str, list[Any]]]:
    return [(crop, list(own)) for crop, own in groupby(figures, itemgetter("crop"))]


def _lots_of(cultivar: OfCultivar, links: Addresses) -> str:
    return links.lots(crop=cultivar["crop_id"], cultivar=cultivar["cultivar_id"], outcome=SIGNED)


def _cultivar(figure: OfCultivar) -> str:
    return figure["cultivar"] or _("(no cultivar)")


def _heading(q: Quality) -> str:
    return f"{q['name']} ({q['unit']})" if q["unit"] else q["name"]


def _limit_name(limit: Limit) -> str:
    wording = {
        "accept_min": _("accept from %g"),
        "accept_max": _("accept up to %g"),
        "deduct_min": _("reject below %g"),
        "deduct_max": _("reject above %g"),
    }
    return wording[limit["bound"]] % limit["value"]


def _mean_columns() -> list[Column]:
    return [
        Column(_("Mean"), 2),
        Column(_("Lots"), 0),
        Column(_("Without tonnage"), 0, hide_if_zero=True),
        Column(_("Tonnes"), 1),
    ]


def _mean_cells(mean: Mean) -> list[Any]:
    return [mean["mean"], mean["lots"], mean["lots_without_tonnage"], mean["tonnes"]]
