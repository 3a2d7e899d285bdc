"""The summary and the section on samples that belong to no lot. A lab without lots gets this summary."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from grainqc.reports.figure_types import ReportFigures, SampleFigures, SampleList, SampleResult
from grainqc.reports.layout import (
    Chart,
    DrillDownUrls,
    KeyFigure,
    LinkedValue,
    ReportColumn,
    ReportTable,
    Section,
    Summary,
)
from grainqc.reports.quality_sections import MEAN_DECIMALS, by_crop, mean_series
from grainqc.reports.summary import (
    MAX_KEY_FIGURES,
    MAX_RANKED,
    both_ends,
    comparison_note,
    crops_in_turn,
    headline,
    mean_text,
)

RANKED_RESULTS = 3  # columns in the summary's table of varieties


def sample_summary(figures: ReportFigures, samples: SampleFigures, links: DrillDownUrls) -> Summary:
    totals = {
        "samples": _("Samples"),
        "with_lab_values": _("With lab values"),
        "with_scans": _("With scans"),
        "cultivars": _("Varieties"),
    }
    results = sorted(samples["results"], key=_importance)
    return Summary(
        [
            headline(name, samples, itemgetter(key), links.results() if key == "samples" else "")
            for key, name in totals.items()
        ],
        [*_updating_note(samples), comparison_note(figures)],
        _attention(samples),
        [_key_figure(result, figures, links) for result in crops_in_turn(results)[:MAX_KEY_FIGURES]],
        _("Each sample counts once. The line shows the mean over time. Predictions are shown separately."),
        *_ranking(results, links),
    )


def samples_section(figures: ReportFigures, links: DrillDownUrls) -> Section | None:
    if not (samples := figures["samples"]) or not samples["results"]:
        return None
    results = sorted(samples["results"], key=lambda result: (result["crop"], _importance(result)))
    means = ReportTable(
        _("Results of samples"),
        [
            *map(ReportColumn, (_("Crop"), _("Result"))),
            ReportColumn(_("Mean"), MEAN_DECIMALS),
            ReportColumn(_("Samples"), 0),
        ],
        [[r["crop"], LinkedValue(_heading(r), _url(r, links)), r["mean"], r["samples"]] for r in results],
    )
    by_variety = [
        _variety_table(_("%s by variety") % crop, own, links)
        for crop, own in by_crop(results)
        if any(mean["cultivar_id"] for result in own for mean in result["cultivars"])
    ]
    note = [_("These samples are not in the figures of lots. Each counts once."), *_updating_note(samples)]
    return Section(_("Samples without a lot"), " ".join(note), tables=[means, *by_variety])


def _importance(result: SampleResult) -> tuple[bool, int, bool]:
    """Head rice is what rice is judged by. After it come the results that most samples have."""
    return not result["key"].startswith("HRR"), -result["samples"], result["key"] == "moisture"


def _updating_note(samples: SampleFigures) -> Iterator[str]:
    if count := samples["updating"]:
        yield (
            ngettext(
                "The results of %d sample are still being updated. Open the report again in a minute.",
                "The results of %d samples are still being updated. Open the report again in a minute.",
                count,
            )
            % count
        )


def _attention(samples: SampleFigures) -> list[LinkedValue]:
    def sentence(listed: SampleList, words: str) -> LinkedValue:
        codes = ", ".join(sample["code"] for sample in listed["oldest"])
        if more := listed["samples"] - len(listed["oldest"]):
            codes = _("%(codes)s and %(more)s more") % {"codes": codes, "more": f"{more:,}"}
        text = words % {"count": f"{listed['samples']:,}", "codes": codes}
        return LinkedValue(text, reverse("sample-detail", args=[listed["oldest"][0]["id"]]))

    otherwise, withheld, empty = (
        samples["predicted_otherwise"],
        samples["not_predicted"],
        samples["without_results"],
    )
    concerns = (
        (
            otherwise,
            ngettext(
                "%(count)s sample was predicted as another type than the stated one: %(codes)s.",
                "%(count)s samples were predicted as another type than the stated one: %(codes)s.",
                otherwise["samples"],
            ),
        ),
        (
            withheld,
            ngettext(
                "The model gave no result for %(count)s sample: %(codes)s. Open it to see why.",
                "The model gave no result for %(count)s samples: %(codes)s. Open them to see why.",
                withheld["samples"],
            ),
        ),
        (
            empty,
            ngettext(
                "%(count)s sample has no result yet: %(codes)s.",
                "%(count)s samples have no result yet: %(codes)s.",
                empty["samples"],
            ),
        ),
    )
    return [sentence(listed, words) for listed, words in concerns if listed["samples"]]


def _key_figure(result: SampleResult, figures: ReportFigures, links: DrillDownUrls) -> KeyFigure:
    unit, _comma, basis = result["unit"].partition(", ")
    title = ", ".join(filter(None, [_name(result), basis]))
    if len({other["crop"] for other in figures["samples"]["results"]}) > 1:  # type: ignore[index]
        title = f"{result['crop']}: {title}"
    steps = [step["mean"] for step in result["steps"]]
    trend = Chart(title, [step["label"] for step in figures["steps"]], [mean_series(steps, [])])
    means = [mean for mean in steps if mean is not None]
    ends = {"low": mean_text(min(means), ""), "high": mean_text(max(means), "")}
    covers = _("Share of %s samples") if result["category"] else _("Mean of %s samples")
    lines = [
        covers % f"{result['samples']:,}",
        _("Line: %(low)s to %(high)s") % ends if len(means) > 1 else "",
    ]
    return KeyFigure(title, mean_text(result["mean"] or 0, unit), lines, trend, _url(result, links))


def _ranking(results: list[SampleResult], links: DrillDownUrls) -> tuple[ReportTable | None, str]:
    """Return the varieties with the highest and the lowest mean of the first result that has varieties."""
    named = [result for result in results if any(mean["cultivar_id"] for mean in result["cultivars"])]
    if not named:
        return None, ""
    same_crop = (result for result in named if result["crop_id"] == named[0]["crop_id"])
    shown = sorted(same_crop, key=lambda result: bool(result["category"]))[:RANKED_RESULTS]  # numbers first
    table = _variety_table(_("Varieties of %s") % shown[0]["crop"], shown, links)
    rows = [row for row in table.rows if row[0].url and row[2] is not None]  # named, and with a mean
    note = _("Means, sorted by “%s”. The highest comes first.") % _name(shown[0])
    if len(rows) > MAX_RANKED:
        counts = {"half": MAX_RANKED // 2, "all": len(rows)}
        note += " " + _("These are the highest %(half)d and the lowest %(half)d of %(all)d.") % counts
    return ReportTable(table.title, table.columns, both_ends(rows)), note


def _variety_table(title: str, results: list[SampleResult], links: DrillDownUrls) -> ReportTable:
    """Return a row for each variety, the highest mean of the first result first."""
    means = [{mean["cultivar_id"]: mean for mean in result["cultivars"]} for result in results]
    rows: list[list[Any]] = []
    for pk, any_mean in {pk: mean for own in means for pk, mean in own.items()}.items():
        name = any_mean["cultivar"] or _("(no variety)")
        rows.append(
            [
                LinkedValue(name, links.results(crop=results[0]["crop_id"], cultivar=pk) if pk else ""),
                max(own[pk]["samples"] for own in means if pk in own),
                *(own[pk]["mean"] if pk in own else None for own in means),
            ]
        )
    rows.sort(key=lambda row: (row[2] is None, -(row[2] or 0), row[0].value))
    columns = [
        ReportColumn(_("Variety")),
        ReportColumn(_("Samples"), 0),
        *(ReportColumn(_heading(result), MEAN_DECIMALS) for result in results),
    ]
    total = [_("All samples"), sum(row[1] for row in rows), *(result["mean"] for result in results)]
    return ReportTable(title, columns, rows, total)


def _name(result: SampleResult) -> str:
    return f"{result['name']}: {result['category']}" if result["category"] else result["name"]


def _heading(result: SampleResult) -> str:
    unit = _("% of samples") if result["category"] else result["unit"]
    return f"{_name(result)} ({unit})" if unit else _name(result)


def _url(result: SampleResult, links: DrillDownUrls) -> str:
    return links.results(crop=result["crop_id"], sort=f"-{result['key']}")
