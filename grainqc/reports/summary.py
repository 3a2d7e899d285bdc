"""The first page of a report on lots: totals, what needs attention, key figures and the supplier ranking."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any, TypeVar

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from analysis.milling import MILLING_RATES
from grainqc.common.rounding import number_text
from grainqc.reports.attention import attention_sentences
from grainqc.reports.delivery_sections import OUTCOME_NAMES, by_score, supplier_name, tonnes_column
from grainqc.reports.figure_types import FactorQuality, ReportFigures, SampleResult, Totals
from grainqc.reports.layout import (
    MONEY_DECIMALS,
    TONNES_DECIMALS,
    DrillDownUrls,
    Headline,
    KeyFigure,
    LinkedValue,
    ReportColumn,
    ReportTable,
    Summary,
    tonnes_text,
)
from grainqc.reports.periods import Period
from grainqc.reports.quality_sections import MEAN_DECIMALS, trend_chart
from grainqc.reports.selectors import scores

MAX_KEY_FIGURES, MAX_RANKED = 6, 8
WHOLE_NUMBERS_FROM = 200  # a larger mean, such as a falling number, is shown without decimals

Row = TypeVar("Row", FactorQuality, SampleResult)


def lot_summary(figures: ReportFigures, links: DrillDownUrls) -> Summary:
    return Summary(
        _headlines(figures, links),
        [*_cautions(figures), comparison_note(figures)],
        attention_sentences(figures, links),
        [_key_figure(q, figures, links) for q in _key_factors(figures["quality"])],
        _("Means of the signed lots. Heavier lots count more. The dashed line is the limit."),
        *_ranking(figures, links),
    )


def headline(
    name: str, figures: Any, read: Callable[[Any], float | None], url: str, unit: str = "", decimals: int = 0
) -> Headline:
    """Return the total that `read` takes from the figures, and from their `previous` and `last_year`."""
    earlier = {_("Previous"): read(figures["previous"]), _("Last year"): read(figures["last_year"])}
    return Headline(name, unit, decimals, read(figures), earlier, url)


def comparison_note(figures: ReportFigures) -> str:
    previous, last_year = (
        Period(one["first"], one["last"]) for one in (figures["previous"], figures["last_year"])
    )
    note = _("Previous: %(previous)s. Last year: %(last_year)s. The change is in brackets.")
    return note % {"previous": previous, "last_year": last_year}


def crops_in_turn(results: list[Row]) -> list[Row]:
    """Return each crop's first result, then each one's second, so that a small crop is shown too."""
    turns: dict[int, Iterator[int]] = defaultdict(count)
    return sorted(results, key=lambda result: next(turns[result["crop_id"]]))


def both_ends(ranked: list[Any]) -> list[Any]:
    """Return all of a short ranking, or else its first and its last rows."""
    half = MAX_RANKED // 2
    return ranked if len(ranked) <= MAX_RANKED else ranked[:half] + ranked[-half:]


def mean_text(mean: float, unit: str) -> str:
    return f"{number_text(mean, MEAN_DECIMALS if abs(mean) < WHOLE_NUMBERS_FROM else 0, ',')} {unit}".strip()


def _headlines(figures: ReportFigures, links: DrillDownUrls) -> list[Headline]:
    def part(outcome: str, name: str) -> Callable[[Any], float]:
        return lambda totals: totals["outcomes"][outcome][name]

    def tonnes(name: str, read: Callable[[Totals], float], url: str) -> Headline:
        return headline(name, figures, read, url, _("t"), TONNES_DECIMALS)

    found = [headline(_("Lots"), figures, part("all", "lots"), links.lots())]
    lots = figures["outcomes"]["all"]
    if lots["lots"] and not lots["tonnes"]:  # a lab with no weighbridge counts lots
        return found + [
            headline(str(label), figures, part(name, "lots"), links.lots(outcome=name))
            for name, label in OUTCOME_NAMES.items()
            if name in ("accept", "reject") or part(name, "lots")(figures)
        ]
    found += [
        tonnes(_("Delivered"), part("all", "tonnes"), links.lots()),
        tonnes(_("Payable"), part("all", "payable_tonnes"), links.page("settlement")),
        tonnes(
            _("Deducted"),
            lambda totals: totals["outcomes"]["deducted_tonnes"],
            links.lots(outcome="deducted"),
        ),
    ]
    if "destination" not in links.selection.filters:
        found.append(tonnes(_("Rejected"), part("reject", "tonnes"), links.lots(outcome="reject")))
    if any(totals["amount"] is not None for totals in (figures, figures["previous"], figures["last_year"])):
        url = links.page("settlement")
        found.append(
            headline(_("Amount to pay"), figures, lambda totals: totals["amount"], url, "", MONEY_DECIMALS)
        )
    return found


def _cautions(figures: ReportFigures) -> list[str]:
    """Return what the headlines do not cover."""
    every, unsigned = figures["outcomes"]["all"], figures["outcomes"]["unsigned"]
    other_kind = _("Real lots left out") if figures["simulated"] else _("Simulated lots left out")
    counts = {
        _("Lots without a weight"): every["lots_without_tonnage"] if every["tonnes"] else 0,
        _("Accepted lots without an amount"): figures["lots_without_amount"]
        * (figures["amount"] is not None),
        _("Reopened lots, counted as they were last signed"): figures["reopened_lots"],
        _("Lots left out because they were archived before signing"): figures["left_out"]["archived"],
        other_kind: figures["left_out"]["other_kind"],
    }
    cautions = [f"{name}: {lots:,}." for name, lots in counts.items() if lots]
    if unsigned["tonnes"]:
        waiting = ngettext(
            "%(lots)s lot (%(tonnes)s) is not signed, so it is not payable yet.",
            "%(lots)s lots (%(tonnes)s) are not signed, so they are not payable yet.",
            unsigned["lots"],
        )
        cautions.insert(
            0, waiting % {"lots": f"{unsigned['lots']:,}", "tonnes": tonnes_text(unsigned["tonnes"])}
        )
    return cautions


def _key_factors(factors: list[FactorQuality]) -> list[FactorQuality]:
    """Choose the results that most lots failed, then milling yields and lab values with a limit."""

    def importance(q: FactorQuality) -> tuple[Any, ...]:
        is_share = ":" in q["factor"]
        return (
            -q["lots_beyond_limit"],
            q["factor"] not in MILLING_RATES,
            not q["limits"],
            not q["mean"],
            is_share,
            -q["lots"],
        )

    chosen = crops_in_turn(sorted(factors, key=importance))[:MAX_KEY_FIGURES]
    return sorted(chosen, key=lambda q: (q["crop"], importance(q)))


def _key_figure(q: FactorQuality, figures: ReportFigures, links: DrillDownUrls) -> KeyFigure:
    mean, limits = q["mean"] or 0, [limit for limit in q["limits"] if limit["bound"].startswith("accept")]
    least, most = (
        [one["value"] for one in limits if one["bound"] == end] for end in ("accept_min", "accept_max")
    )
    bounds = [
        words % _(" or ").join(f"{value:.10g}" for value in values)
        for words, values in ((_("at least %s"), least), (_("at most %s"), most))
        if values
    ]
    lots = {"outside": f"{q['lots_beyond_limit']:,}", "lots": f"{q['lots']:,}"}
    if bounds:
        lines = [_("Limit: %s") % ", ".join(bounds), _("Lots outside: %(outside)s of %(lots)s") % lots]
    else:
        lines = [_("No limit"), _("Lots: %(lots)s") % lots]
    if q["lots_predicted"]:
        lines[-1] += _(", %s predicted") % f"{q['lots_predicted']:,}"
    unit, _comma, basis = q["unit"].partition(", ")
    title = f"{q['name']}, {basis}" if basis else q["name"]
    return KeyFigure(
        f"{q['crop']}: {title}" if len({other["crop"] for other in figures["quality"]}) > 1 else title,
        mean_text(mean, unit),
        lines,
        trend_chart({**q, "limits": limits}, figures, links),
        links.lots(crop=q["crop_id"], factor=q["factor"]),
        not min(least, default=mean) <= mean <= max(most, default=mean),
    )


def _ranking(figures: ReportFigures, links: DrillDownUrls) -> tuple[ReportTable | None, str]:
    """Return the best and the worst suppliers, and a note that says how they are scored."""
    if not (cards := [card for card in by_score(figures["suppliers"]) if card["score"] is not None]):
        return None, ""
    note = _(
        "Score: a lot gets 100 points if it is accepted in full, 50 with a deduction or concession, and 0 "
        "if it is rejected. The score is the mean. Every supplier starts with %(lots)d lots of %(points)d "
        "points, so one lot changes it only a little. Tonnes do not count."
    ) % {"lots": scores.STARTING_LOTS, "points": figures["starting_points"]}
    places: dict[float | None, int] = {}
    ranked = [(places.setdefault(card["score"], place), card) for place, card in enumerate(cards, 1)]
    if len(ranked) > MAX_RANKED:
        counts = {"half": MAX_RANKED // 2, "all": len(cards)}
        note = _("The best %(half)d and the worst %(half)d of %(all)d suppliers.") % counts + " " + note
    columns = [
        ReportColumn(_("Rank"), 0),
        ReportColumn(_("Supplier")),
        ReportColumn(_("Score"), 0),
        ReportColumn(_("Signed lots"), 0),
        tonnes_column(_("Delivered (t)")),
        ReportColumn(_("Main reason"), hide_if_zero=True),
    ]
    rows = [
        [
            place,
            LinkedValue(supplier_name(card), links.supplier(card["id"])),
            card["score"],
            scores.signed_lots(card["outcomes"]),
            card["outcomes"]["all"]["tonnes"],
            card["main_reason"],
        ]
        for place, card in both_ends(ranked)
    ]
    if "supplier" in links.selection.filters:  # alone, it has no rank
        return ReportTable(_("Score"), columns[2:], [rows[0][2:]]).without_zero_columns(), note
    return ReportTable(_("Supplier ranking"), columns, rows).without_zero_columns(), note
