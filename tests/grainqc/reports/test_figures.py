import html
import io
import json
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from openpyxl import load_workbook
from pytest import approx  # noqa: PT013

from grainqc.samples.models import Crop, Lot, Supplier
from tests.grainqc.reports.conftest import CHINESE, MARCH, POLISH


def tonnes(outcomes):
    return {name: part["tonnes"] for name, part in outcomes.items() if name != "deducted_tonnes"}


def charts_on(page):
    found = re.findall(r'aria-label="([^"]*)"[^>]* data-figure="([^"]*)"', page)
    return {html.unescape(title): json.loads(html.unescape(figure)) for title, figure in found}


def test_the_figures_match_a_calculation_by_hand(march):
    figures = march.figures()
    outcomes = figures["outcomes"]
    expected = {"accept": 30, "deduct": 20, "concession": 40, "reject": 10, "unsigned": 7.5, "all": 107.5}
    assert tonnes(outcomes) == expected
    assert outcomes["all"] == {"lots": 6, "lots_without_tonnage": 1, "tonnes": 107.5, "payable_tonnes": 85.76}
    assert outcomes["deducted_tonnes"] == 4.24
    pareto = [
        (r["name"], r["outcomes"]["all"]["tonnes"], r["cumulative_percent"]) for r in figures["reasons"]
    ]
    assert pareto == [("Moisture", 60, approx(600 / 7)), ("Protein", 10, 100)]

    assert [card["name"] for card in figures["suppliers"]] == [CHINESE, "=1+1", POLISH, "<b>"]
    slipping = figures["suppliers"][2]
    shares = [slipping[f"in_full_percent{half}"] for half in ("", "_earlier", "_later")]
    assert (shares, slipping["main_reason"]) == ([50, 100, 0], "Protein")

    moisture = next(factor for factor in figures["quality"] if factor["factor"] == "moisture")
    assert moisture["mean"] == approx((13 * 30 + 16 * 20 + 14 * 10 + 17 * 40) / 100)
    assert (moisture["lots"], moisture["lots_without_tonnage"], moisture["lots_beyond_limit"]) == (5, 1, 2)
    assert [step["mean"] for step in moisture["steps"] if step["lots"]] == [13, 16, 14, 17]
    assert {mean["supplier_id"]: mean["mean"] for mean in moisture["suppliers"]}[slipping["id"]] == 13.25
    assert [(limit["bound"], limit["value"]) for limit in moisture["limits"]] == [
        ("accept_max", 15),
        ("deduct_max", 16.5),
    ]

    assert figures["turnaround"]["mean_hours"] == approx(110 / 5)
    assert [band["lots"] for band in figures["turnaround"]["bands"]] == [2, 1, 1, 0, 1]


def test_each_bar_and_point_leads_to_the_lots_that_it_sums(march, viewer):
    charts = charts_on(viewer.page(f"/reports/?{MARCH}"))

    def lots_at(url):
        return viewer.read(f"/api{url}")["results"]

    for title in ("Received (t)", "Not accepted in full (t)"):
        bars = [trace for trace in charts[title]["data"] if trace.get("type") == "bar"]
        for trace in bars:
            assert [sum(lot["tonnes"] or 0 for lot in lots_at(url)) for url in trace["customdata"]] == trace[
                "y"
            ]
    assert len(lots_at(charts["Barley: Moisture (%)"]["data"][0]["customdata"][20])) == 2
    for chart in charts.values():
        trace = chart["data"][0]
        url = next(
            url for url, value in zip(trace["customdata"], trace["y"], strict=True) if value is not None
        )
        assert viewer.get(url).context["table"].paginator.count == len(lots_at(url))
    assert len(viewer.get(f"/reports/lots/?{MARCH}&export=csv&sort=outcome").getvalue().splitlines()) == 7


def test_a_column_of_lots_without_tonnage_is_shown_only_if_there_are_any(march, viewer):
    assert "Without weight" in viewer.page(f"/reports/?{MARCH}")
    weighed = "first=2025-03-01&last=2025-03-20"
    assert "Without weight" not in viewer.page(f"/reports/?{weighed}")
    workbook = viewer.get(f"/api/reports/figures/?{weighed}&export=xlsx").getvalue()
    assert "Without weight" in next(load_workbook(io.BytesIO(workbook))["Outcomes"].values)


def test_an_unchanged_limit_crosses_its_chart(march, viewer):
    charts = charts_on(viewer.page(f"/reports/?{MARCH}"))
    assert [trace["x"] for trace in charts["Barley: Moisture (%)"]["data"][1:]] == [[-0.5, 30.5]] * 2


def test_names_stay_text_and_the_files_hold_the_same_figures(march, viewer):
    page = viewer.page(f"/reports/?{MARCH}")
    assert "<b>" not in page
    assert "<b>" not in json.dumps(charts_on(page))
    assert "85.76 t" in page

    pages = march.pages(f"/api/reports/figures/?{MARCH}&export=full-pdf")
    assert f"Page 2 of {len(pages)}" in pages[1]
    printed = " ".join(pages)
    for words in (POLISH, CHINESE, "=1+1", "<b>", "<i>", "85.76 t", "Lots without a weight: 1."):
        assert words in printed

    workbook = load_workbook(io.BytesIO(viewer.get(f"/api/reports/figures/?{MARCH}&export=xlsx").getvalue()))
    assert list(workbook["Outcomes"].values)[-1] == ("All lots", 6, 1, 107.5, 85.76)
    assert [cell.data_type for cell in workbook["Supplier scorecards"]["A"] if cell.value == "=1+1"] == ["s"]


def test_a_reissue_replaces_its_lot_and_keeps_the_first_turnaround(season):
    sample = season.sign_after(season.test(season.arrive("2025-03-03T09:00Z"), moisture=18), 2)
    assert season.figures()["outcomes"]["reject"]["tonnes"] == 25
    season.reopen(sample)
    season.manager.send(f"/api/lots/{sample.lot_id}/", {"tonnes": 24}, "patch")
    reopened = season.figures()
    assert (reopened["reopened_lots"], reopened["outcomes"]["all"]["tonnes"]) == (1, 25)
    season.enter(sample, moisture=13)
    season.sign(sample)
    figures = season.figures()
    assert figures["outcomes"]["accept"] == figures["outcomes"]["all"]
    assert (figures["outcomes"]["all"]["tonnes"], figures["reasons"]) == (24, [])
    assert next(q["mean"] for q in figures["quality"] if q["factor"] == "moisture") == 13
    assert figures["turnaround"]["mean_hours"] == 2


def test_days_are_those_of_the_lab_when_the_clocks_change(season):
    moments = ("02-28T22:59", "02-28T23:00", "03-29T23:00", "03-30T21:59", "03-30T22:00", "03-31T22:00")
    for number, moment in enumerate(moments):
        season.arrive(f"2025-{moment}Z", tonnes=2**number)
    days = {step["label"]: step["outcomes"]["all"]["tonnes"] for step in season.figures()["steps"]}
    assert {day: t for day, t in days.items() if t} == {"2025-03-01": 2, "2025-03-30": 12, "2025-03-31": 16}
    months = season.figures("2025-01-15", "2025-12-31")["steps"]
    assert [step["outcomes"]["all"]["tonnes"] for step in months[:4]] == [0, 1, 30, 32]
    assert months[0]["first"] == "2025-01-15"


def test_filters_narrow_signed_and_unsigned_lots_alike(march):
    march.arrive("2025-03-05T09:00Z", POLISH, 3, crop_year=2024)
    polish = Supplier.objects.get(name=POLISH).pk
    for filters, expected in (
        ({}, 110.5),
        ({"supplier": polish}, 43),
        ({"supplier": polish, "cultivar": "null"}, 3),
        ({"cultivar": "null"}, 50.5),
        ({"crop_year": 2024}, 3),
        ({"crop": 2}, 0),
    ):
        assert march.figures(**filters)["outcomes"]["all"]["tonnes"] == expected


def test_simulated_and_archived_lots_are_left_out_and_counted(season, viewer):
    samples = [season.arrive("2025-03-03T09:00Z", tonnes=t) for t in (1, 2, 4, 8)]
    Lot.objects.filter(tonnes__in=(2, 4)).update(simulated=True)
    Lot.objects.filter(tonnes=8).update(archived=True)
    season.sign_after(season.test(samples[1]))
    figures = season.figures()
    assert (figures["outcomes"]["all"]["tonnes"], figures["quality"]) == (1, [])
    assert figures["left_out"] == {"archived": 1, "other_kind": 2}
    assert "Simulated lots left out: 2." in viewer.page(f"/reports/?{MARCH}")
    assert viewer.read(f"/api/reports/lots/?{MARCH}")["count"] == 1


def test_contamination_is_weighted_by_tonnage_for_each_cultivar_and_fraction(season):
    defects = (
        Crop.objects.get(name="Barley").defect_classes.filter(is_sound=False).values_list("name", flat=True)
    )
    for weight, halves in ((30, 1), (10, 2)):
        sample = season.arrive("2025-03-03T09:00Z", tonnes=weight, cultivar="Planet")
        season.test(sample)
        season.pick(sample, dict.fromkeys(defects, 0) | {"halves": halves}, fraction=sample.fractions()[0].pk)
        season.sign_after(sample)
    shares = {
        (s["cultivar"], s["fraction"], s["defect_class"]): s["mean"]
        for s in season.figures()["contamination"]
    }
    assert shares["Planet", "over 2.8 mm", "halves"] == approx(1.25)
    assert shares["Planet", "over 2.8 mm", None] == approx(1.25)
    assert shares["Planet", None, None] == approx(0.9)  # nine classes at 0.1%, and no ergot
    assert ("Planet", "pan", "halves") not in shares


def test_milling_yields_count_lots_alike_only_if_none_has_a_tonnage(season):
    rice = Crop.objects.get(name="Rice").pk
    for cultivar, weight, head in (("A", 30, 60), ("A", 10, 56), ("B", None, 60), ("B", None, 56)):
        sample = season.arrive("2025-03-03T09:00Z", tonnes=weight, cultivar=cultivar, crop=rice)
        season.enter(sample, moisture=13, BRR=80, MRR=70, HRR=head, off_odour="no", live_pests="no")
        season.sign_after(sample)
    assert [rate["mean"] for rate in season.figures()["milling"]] == [80, 70, 59, 80, 70, 58]
    assert "Head rice rate 59.00 %" in season.pages(f"/api/reports/figures/?{MARCH}&export=pdf")[0]


def test_more_lots_take_no_more_queries(season, viewer):
    counts = []
    for day in (1, 2, 3):
        season.sign_after(
            season.test(season.arrive(f"2025-03-0{day}T09:00Z", f"Farm {day}", cultivar=str(day)))
        )
        with CaptureQueriesContext(connection) as queries:
            viewer.page(f"/reports/?{MARCH}")
        counts.append(len(queries))
    assert counts[0] == counts[2]


def test_an_empty_lab_is_told_what_to_do_and_still_gets_its_files(viewer):
    assert "register a delivery" in viewer.page("/reports/")
    assert viewer.get("/api/reports/figures/?export=pdf").getvalue().startswith(b"%PDF")
    assert viewer.get("/api/reports/figures/?export=xlsx&first=1900-01-01&last=2200-12-31").status_code == 200


@pytest.mark.parametrize(
    "query",
    ["first=2025-03-02&last=2025-03-01", "last=9999-12-31", "first=soon", "supplier=9", "crop_year=1.5"],
)
def test_an_impossible_selection_is_refused(viewer, query):
    for path in ("/reports/", "/api/reports/figures/", "/api/reports/lots/"):
        assert viewer.get(f"{path}?{query}").status_code == 400
    assert "Nothing matches" in viewer.page(f"/reports/lots/?{query}")


def test_a_figure_for_part_of_a_sample_stays_out_of_the_trend(season, classes):
    season.specify({"kind": "mass", "classes": [classes["halves"]], "accept_max": 3})
    whole, partial = (season.arrive("2025-03-10T10:00Z") for _ in range(2))
    season.pick(whole, {"halves": 2})
    season.sign(whole)
    season.sieve(partial)
    season.pick(partial, {"halves": 0}, fraction=partial.fractions()[0].pk)
    season.sign(partial, concession_reason="No time for the rest")
    assert [(trend["mean"], trend["lots"]) for trend in season.figures()["quality"]] == [(2, 1)]


def test_each_sheet_that_can_be_added_up_ends_with_its_total(march, viewer):
    workbook = load_workbook(io.BytesIO(viewer.get(f"/api/reports/figures/?{MARCH}&export=xlsx").getvalue()))
    for name in ("Outcomes", "Deliveries over time", "Reasons", "Supplier scorecards", "Turnaround"):
        header, *rows, total = workbook[name].values
        for at, heading in enumerate(header):
            if heading == "Lots" or heading.endswith("(t)"):
                assert total[at] == approx(sum(row[at] or 0 for row in rows)), (name, heading)
    assert ("Delivered", "t", 107.5, 0, 0) in workbook["Totals"].values


def test_a_half_is_rounded_up_on_the_page_and_in_the_pdf(season, viewer):
    season.arrive("2025-03-03T09:00Z", tonnes=25.125)
    for shown in (
        viewer.page(f"/reports/?{MARCH}"),
        *season.pages(f"/api/reports/figures/?{MARCH}&export=full-pdf"),
    ):
        assert "25.13" in shown
        assert "25.12" not in shown.replace("25.125", "")


def test_equal_means_are_a_flat_line_on_a_readable_axis(season, viewer):
    season.specify({"analyte": "moisture", "accept_max": 13.1})
    for day, weights in ((3, [25]), (4, [7, 11.3, 29.9]), (5, [3.3])):
        for weight in weights:
            sample = season.arrive(f"2025-03-0{day}T09:00Z", tonnes=weight)
            season.enter(sample, moisture=13.1)
            season.sign(sample)
    page = viewer.page(f"/reports/?{MARCH}")
    chart = charts_on(page)["Barley: Moisture (%)"]
    assert set(chart["data"][0]["y"]) == {None, 13.1}
    assert chart["layout"]["yaxis"]["autorangeoptions"]["include"] == approx([11.79, 14.41])
    assert set(re.findall(r" ([\d.]+)h0", page)) == {"50.0"}  # the heights of the small trend's points
    assert "12.5 13 13.5" in " ".join(season.pages(f"/api/reports/figures/?{MARCH}&export=full-pdf"))


def test_a_reopened_lot_that_was_edited_is_listed_as_it_is_counted(season, viewer):
    sample = season.sign_after(season.test(season.arrive("2025-03-03T09:00Z", cultivar="Planet")))
    signed = viewer.read(f"/api/reports/lots/?{MARCH}")["results"]
    exported = viewer.get(f"/reports/lots/?{MARCH}&export=csv").getvalue()
    season.reopen(sample)
    edit = {"supplier": Supplier.objects.create(name="Other").pk, "cultivar": None, "crop_year": 2001}
    season.manager.send(
        f"/api/lots/{sample.lot_id}/", edit | {"tonnes": 9, "received_at": "2025-05-05T09:00Z"}, "patch"
    )
    assert viewer.read(f"/api/reports/lots/?{MARCH}")["results"] == signed
    assert viewer.get(f"/reports/lots/?{MARCH}&export=csv").getvalue() == exported
    assert b"North Farm,Barley,Planet,2025-03-03 10:00,25" in exported
    assert "Delivered: 25.000 t." in viewer.page(f"/reports/lots/?{MARCH}&sort=supplier")
    may = "first=2025-05-01&last=2025-05-31"
    assert viewer.read(f"/api/reports/lots/?{may}")["count"] == 0
    assert viewer.read(f"/api/reports/figures/?{may}")["outcomes"]["all"]["lots"] == 0


def test_a_defect_share_lists_only_the_lots_that_were_checked_for_it(season, viewer):
    season.specify({"analyte": "moisture", "accept_max": 15})
    for halves in ({"halves": 2}, {}):
        sample = season.arrive("2025-03-03T09:00Z")
        season.enter(sample, moisture=13)
        if halves:
            season.pick(sample, halves)
        season.sign(sample)
    (trace,) = charts_on(viewer.page(f"/reports/?{MARCH}"))["Barley: defects in the whole sample (%)"]["data"]
    assert (trace["y"], viewer.read(f"/api{trace['customdata'][0]}")["count"]) == ([2], 1)
