"""The things in a report that most need a manager's attention, as sentences."""

from collections.abc import Iterator
from typing import NamedTuple

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from grainqc.common.rounding import number_text
from grainqc.reports.figure_types import Outcomes, ReportFigures, Scorecard
from grainqc.reports.layout import DrillDownUrls, LinkedValue, tonnes_text
from grainqc.reports.selectors import scores
from grainqc.reports.selectors.figures import MAX_WAITING_DAYS, overdue_period
from grainqc.reports.selectors.selection import UNSIGNED

MAX_SHOWN = 3
MIN_SUPPLIER_LOTS, MIN_POINTS_BEHIND = 3, 15  # before a supplier is named as worse than the others


class Concern(NamedTuple):
    """`size` counts lots. One that was rejected, or is left undone, is 1, and one with a deduction ½."""

    size: float
    sentence: str
    url: str


def attention_sentences(figures: ReportFigures, links: DrillDownUrls) -> list[LinkedValue]:
    """Return the largest concern of each kind, largest first. Further ones fill any places that are left."""
    kinds = (_reasons, _weak_suppliers, _falls, _waiting_lots, _unpaid_lots)
    ranked = [sorted(kind(figures, links), key=lambda concern: -concern.size) for kind in kinds]
    placed = sorted(
        (place > 0, -concern.size, concern) for own in ranked for place, concern in enumerate(own)
    )
    shown = sorted((concern for *_rank, concern in placed[:MAX_SHOWN]), key=lambda concern: -concern.size)
    return [LinkedValue(concern.sentence, concern.url) for concern in shown]


def _reasons(figures: ReportFigures, links: DrillDownUrls) -> Iterator[Concern]:
    signed = scores.signed_lots(figures["outcomes"])
    for reason in figures["reasons"]:
        outcomes, lots = reason["outcomes"], reason["outcomes"]["all"]["lots"]
        sentence = _("%(reason)s was the main problem in %(lots)s of %(signed)s signed lots.") % {
            "reason": reason["name"],
            "lots": f"{lots:,}",
            "signed": f"{signed:,}",
        }
        losses = (
            (_("%s were rejected."), outcomes["reject"]["tonnes"]),
            (_("The deductions total %s."), outcomes["deducted_tonnes"]),
        )
        sentence = " ".join([sentence, *(words % tonnes_text(tonnes) for words, tonnes in losses if tonnes)])
        yield Concern(_lots_lost(outcomes), sentence, links.lots(reason=reason["name"]))


def _weak_suppliers(figures: ReportFigures, links: DrillDownUrls) -> Iterator[Concern]:
    everyone = figures["outcomes"]
    for card in figures["suppliers"]:
        own, signed = card["outcomes"], scores.signed_lots(card["outcomes"])
        others = scores.signed_lots(everyone) - signed
        if not card["id"] or min(signed, others) < MIN_SUPPLIER_LOTS:
            continue
        points = scores.total_points(own)
        if (scores.total_points(everyone) - points) / others - points / signed >= MIN_POINTS_BEHIND:
            sentence = _(
                "%(name)s: %(own)s of %(signed)s signed lots were accepted in full. Of the other "
                "suppliers' lots, %(others)s%% were."
            ) % {
                "name": card["name"],
                "own": f"{own['accept']['lots']:,}",
                "signed": f"{signed:,}",
                "others": number_text(100 * (everyone["accept"]["lots"] - own["accept"]["lots"]) / others, 0),
            }
            yield Concern(_lots_lost(own), _with_reason(sentence, card), links.supplier(card["id"]))


def _falls(figures: ReportFigures, links: DrillDownUrls) -> Iterator[Concern]:
    now, before = figures["outcomes"], figures["previous"]["outcomes"]
    if scores.has_fallen(before, now):
        sentence = _("Lots accepted in full fell to %(now)s%%, from %(before)s%% in the previous period.")
        shares = scores.in_full_percent(before), scores.in_full_percent(now)
        yield _fall(sentence, *shares, scores.signed_lots(now), links.lots())
    for card in figures["suppliers"]:
        if card["id"] and card["has_fallen"]:
            sentence = _(
                "%(name)s: the share of lots accepted in full fell during this period, from %(before)s%% to "
                "%(now)s%%."
            )
            shares = card["in_full_percent_earlier"], card["in_full_percent_later"]
            lots = scores.signed_lots(card["outcomes"]) / 2
            fall = _fall(sentence, *shares, lots, links.supplier(card["id"]), name=card["name"] or "")
            yield fall._replace(sentence=_with_reason(fall.sentence, card))


def _fall(
    sentence: str, before: float | None, now: float | None, lots: float, url: str, **words: str
) -> Concern:
    before, now = before or 0, now or 0
    words |= {"before": number_text(before, 0), "now": number_text(now, 0)}
    return Concern(lots * (before - now) / 100, sentence % words, url)


def _waiting_lots(figures: ReportFigures, links: DrillDownUrls) -> Iterator[Concern]:
    if lots := figures["overdue_lots"]:
        sentence = ngettext(
            "%(lots)s lot arrived more than %(days)d days ago and is not signed yet.",
            "%(lots)s lots arrived more than %(days)d days ago and are not signed yet.",
            lots,
        ) % {"lots": f"{lots:,}", "days": MAX_WAITING_DAYS}
        yield Concern(lots, sentence, links.lots(outcome=UNSIGNED, **overdue_period(links.selection).query))


def _unpaid_lots(figures: ReportFigures, links: DrillDownUrls) -> Iterator[Concern]:
    """A lab that enters no prices, or no weights, is not told that they are missing."""
    outcomes = figures["outcomes"]
    accepted = (outcomes["accept"], outcomes["deduct"], outcomes["concession"])
    unweighed = sum(part["lots_without_tonnage"] for part in accepted)
    if unweighed and outcomes["all"]["tonnes"]:
        sentence = ngettext(
            "%s accepted lot has no net weight. Enter it, so that the tonnes are complete.",
            "%s accepted lots have no net weight. Enter the weights, so that the tonnes are complete.",
            unweighed,
        )
        yield Concern(unweighed, sentence % f"{unweighed:,}", links.lots(missing="weight"))
    if figures["amount"] is not None and (unpriced := figures["lots_without_amount"] - unweighed):
        sentence = ngettext(
            "%s accepted lot has no price, so the amount leaves it out.",
            "%s accepted lots have no price, so the amount leaves them out.",
            unpriced,
        )
        yield Concern(0, sentence % f"{unpriced:,}", links.page("settlement", missing="price"))


def _lots_lost(outcomes: Outcomes) -> float:
    return scores.signed_lots(outcomes) - scores.total_points(outcomes) / 100


def _with_reason(sentence: str, card: Scorecard) -> str:
    return f"{sentence} {_('Main reason: %s.') % card['main_reason']}" if card["main_reason"] else sentence
