"""The rows, filters, means, charts and exports of the results table."""

import html
import io
import json
import re
from statistics import stdev

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from openpyxl import load_workbook

from grainqc.samples.models import Analyte, Attribute, Cultivar, Sample
from tests.support.full_lab import FullLab, results_pages
from tests.support.writes import import_sheet

TRIAL = """Sample,Genotype,Site,Block,Date received,Protein,Moisture,Off odour
A1,Aurum,North,2,2026-03-01,10.0,13.0,no
A1,Aurum,North,2,2026-03-01,10.6,,
A2,Aurum,north,10,2026-03-02,11.5,12.0,yes
A3,Aurum,South,2,2026-03-02,12.5,,
B1,=Bora,North,2,2026-03-03,9.0,14.5,no
C1,,,,2026-03-04,,11.0,
"""


@pytest.fixture
def trial(technician):
    import_sheet(technician, TRIAL)


def test_a_row_per_sample_holds_the_mean_of_its_replicates(trial, exported):
    rows = exported(sort="sample")
    assert next(iter(rows[0])) == "sample"
    assert [(row["sample"], row["site"], row["protein"], row["off_odour"]) for row in rows] == [
        ("A1", "North", "10.3", "no"),
        ("A2", "north", "11.5", "yes"),
        ("A3", "South", "12.5", ""),
        ("B1", "North", "9.0", "no"),
        ("C1", "", "", ""),
    ]
    assert (rows[3]["cultivar"], rows[3]["received"]) == ("'=Bora", "2026-03-03")


@pytest.mark.parametrize(
    ("query", "codes"),
    [
        ({}, "C1 B1 A3 A2 A1"),
        ({"ordering": "protein"}, "B1 A1 A2 A3 C1"),
        ({"ordering": "-protein"}, "A3 A2 A1 B1 C1"),
        ({"ordering": "-off_odour"}, "A2 B1 A1 C1 A3"),
        ({"protein__min": "10,3", "protein__max": "11.5", "sort": "sample"}, "A1 A2"),
        ({"protein__min": "10", "moisture__max": "12.5"}, "A2"),
        ({"site__is": "NORTH", "sort": "-moisture"}, "B1 A1 A2"),
        ({"block__is": "2", "off_odour__is": "No"}, "B1 A1"),
        ({"first": "2026-03-02", "last": "2026-03-03", "search": "a"}, "A3 A2"),
    ],
)
def test_filters_and_order(trial, table, query, codes):
    assert list(table(**query)) == codes.split()


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("columns=protien", "no column “protien”"),
        ("sort=nothing", "no column “nothing”"),
        ("protein__min=lots", "“lots”"),
        ("site__min=3", "not a number"),
        ("first=yesterday", "first"),
    ],
)
def test_a_wrong_parameter_is_named_on_the_page_and_in_the_api(trial, viewer, query, cause):
    for url in ("/results/", "/api/results/"):
        response = viewer.get(f"{url}?{query}")
        assert response.status_code == 400
        assert cause in response.text


def test_a_mistyped_filter_does_not_return_every_sample(trial, viewer):
    assert "__is" in viewer.get("/api/results/?site=North").json()["detail"]


def test_the_long_export_has_a_row_per_result(trial, viewer):
    response = viewer.get("/api/results/?q=A2&columns=site,protein,off_odour&layout=long&export=xlsx")
    header, *rows = load_workbook(io.BytesIO(response.getvalue())).active.values
    assert header[:7] == ("sample", "site", "result", "value", "text", "unit", "source")
    assert [row[:7] for row in rows] == [
        ("A2", "north", "protein", 11.5, None, "%, dry matter", "measured"),
        ("A2", "north", "off_odour", None, "yes", None, "measured"),
    ]


def test_means_count_each_sample_once(trial, viewer):
    url = "/api/results/means/"
    assert viewer.read(url, columns="protein", across="site") == [
        {"cultivar": "=Bora", "samples": 1, "protein_North": 9.0, "protein_South": None},
        {"cultivar": "Aurum", "samples": 3, "protein_North": 10.9, "protein_South": 12.5},
        {"cultivar": "", "samples": 1, "protein_North": None, "protein_South": None},
    ]
    two, ten = viewer.read(url, columns="protein", by="block", layout="long")
    assert (two["block"], two["n"], two["mean"], ten["block"], ten["sd"]) == ("2", 3, 10.6, "10", None)
    assert two["sd"] == pytest.approx(stdev([10.3, 12.5, 9.0]), abs=1e-6)
    assert viewer.get(url, {"by": "protein"}).status_code == 400


def test_charts_draw_the_filtered_samples(trial, viewer):
    def traces(query):
        page = viewer.page(f"/results/?{query}")
        return json.loads(html.unescape(re.search('data-figure="(.*?)"', page)[1]))["data"]

    points, daily = traces("view=trend&y=protein&site__is=north")
    assert (points["text"], points["y"]) == (["A1", "A2", "B1"], [10.3, 11.5, 9.0])
    assert daily["x"] == ["2026-03-01", "2026-03-02", "2026-03-03"]
    bars = traces("view=histogram&y=protein&colour=site")
    assert {bar["name"]: sum(bar["y"]) for bar in bars} == {"North": 3, "South": 1}
    (points,) = traces("view=scatter&y=protein&x=moisture")
    assert (points["x"], points["y"]) == ([13, 12, 14.5], [10.3, 11.5, 9.0])


@pytest.mark.parametrize("view", ["", "means", "trend", "histogram", "scatter"])
def test_every_view_says_what_to_do_when_it_is_empty(viewer, technician, view):
    assert "There are no results yet" in viewer.page(f"/results/?view={view}")
    import_sheet(technician, "Sample,Protein\nS,10")
    assert "10.0" in viewer.page(f"/results/?view={view}")
    assert "No results match" in viewer.page(f"/results/?view={view}&protein__min=50")


def test_a_saved_view_opens_for_everyone(trial, technician, viewer):
    technician.send("/api/saved-views/", {"name": "<North>", "query": "site__is=North&view=means"})
    assert 'href="/results/?site__is=North&amp;view=means">&lt;North&gt;' in viewer.page("/results/")
    assert "Results: &lt;North&gt;" in viewer.page("/results/?view=means&q=&site__is=North")


def test_a_predicted_value_has_a_column_of_its_own(analyser, table, viewer, exported):
    analyser.calibrated()
    both, unmeasured = analyser.receive(2)
    analyser.measure([both])
    rows = table()
    shown = {one["key"]: one for one in viewer.read(f"/api/samples/{unmeasured.pk}/results/")}["protein"]
    assert rows[unmeasured.code]["protein"] is None
    assert rows[unmeasured.code]["protein_predicted"] == pytest.approx(shown["value"], abs=0.05)
    assert rows[both.code]["protein"] == round(analyser.protein[both], 2)
    long = exported(q=both.code, layout="long")
    assert [
        (row["result"], row["source"], bool(row["low"])) for row in long if row["sample"] == both.code
    ] == [
        ("protein", "measured", False),
        ("protein_predicted", "predicted", True),
    ]
    assert "Protein, predicted" in viewer.page("/results/")


def test_an_analyte_keeps_its_key_beside_a_trait_or_detail_with_that_key(technician, table):
    Analyte.objects.create(key="count", name="Colonies")
    Analyte.objects.create(key="lot", name="Lot number")
    sample = technician.send("/api/samples/", {"code": "S"})
    entries = [{"analyte": "count", "value": 7}, {"analyte": "lot", "value": 3}]
    technician.send(f"/api/samples/{sample['id']}/values/", entries)
    assert (table()["S"]["count"], table()["S"]["lot"], table()["S"]["lot_"]) == (7, 3, None)


def test_lots_show_and_export_the_results_of_the_sample_that_decides(lab, viewer, manager, exported):
    first = lab.receive(code="L")
    lab.enter(first, protein=10.4)
    retest = Sample.objects.get(pk=manager.send("/api/samples/", {"code": "R", "retest_of": first.pk})["id"])
    lab.enter(retest, protein=11.7)
    assert "10.4" in viewer.page("/lots/")
    manager.send(f"/api/lots/{first.lot_id}/terms/", {"sample": retest.pk}, "patch")
    (row,) = exported("/lots/")
    assert (row["Sample"], row["Protein (%, dry matter)"]) == ("R", "11.7")
    assert re.search("L/1</a></th>.*10.4.*R</a></th>.*11.7", viewer.page(f"/lots/{first.lot_id}/"), re.DOTALL)
    assert {row["protein"] for row in exported(lot=first.lot_id)} == {"10.4", "11.7"}


def test_mean_spectra_export_for_all_samples(analyser, exported, monkeypatch):
    monkeypatch.setattr("grainqc.captures.selectors.MAX_CHART_SAMPLES", 2)
    samples = analyser.receive(5)
    Sample.objects.filter(pk=samples[0].pk).update(
        cultivar=Cultivar.objects.create(crop=analyser.crop, name="A")
    )
    rows = exported(
        "/api/spectra/", crop=analyser.crop.pk, instrument=samples[0].captures.get().instrument_id
    )
    assert [row["sample"] for row in rows] == [sample.code for sample in samples]


def test_the_number_of_queries_is_fixed_however_it_is_sorted_or_filtered(viewer):
    lab, counts = FullLab(), []
    for size in (60, 200):
        lab.grow_to(size, lab.add_lab_values, lab.add_captures, lab.add_results)
        counts.append({})
        for url in results_pages(lab):
            with CaptureQueriesContext(connection) as made:
                response = viewer.get(url)
            assert response.status_code == 200, url
            if "No results match" not in response.text:  # with no rows to read
                counts[-1][url] = len(made)
    assert len(counts[0]) > 12
    assert {url: counts[1][url] for url in counts[0]} == counts[0]


def test_a_trials_sample_shows_its_attributes_and_no_verdict_unless_asked(trial, viewer):
    url = Sample.objects.get(code="A3").get_absolute_url()
    page = viewer.page(url)
    assert "Site: South" in page
    assert "Compare with the specification" in page
    assert 'aria-label="Verdict"' not in page
    assert 'aria-label="Verdict"' in viewer.page(f"{url}?verdict=1")


def test_an_attribute_named_like_a_fixed_column_keeps_its_values(technician, viewer, exported):
    Attribute.objects.bulk_create(Attribute(key=name.lower(), name=name) for name in ("Source", "N"))
    import_sheet(technician, "Sample,Source,N,Protein\nS1,Farm,none,10\nS2,Farm,,12\n")
    row = viewer.read("/api/results/", layout="long", ordering="sample")["results"][0]
    assert (row["source_"], row["source"]) == ("Farm", "measured")
    means = exported("/api/results/means/", by="n", layout="long")
    assert {(row["n_"], row["n"]) for row in means} == {("none", "1"), ("", "1")}
    (row,) = viewer.read("/api/results/means/", by="source", across="n")
    assert (row["protein_none"], row["protein_NA"]) == (10, 12)


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_exported_means_of_simulated_samples_are_marked(trial, exported, layout):
    Sample.objects.filter(code="A3").update(simulated=True)
    rows = exported("/api/results/means/", by="site", columns="protein", layout=layout)
    assert [row["site"] for row in rows if row["simulated"] == "true"] == ["South"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [("site__is=North&site__is=South", "more than once"), ("received__is=2026-03-01", "use “first” and")],
)
def test_a_filter_that_would_be_misread_is_refused(trial, viewer, query, cause):
    response = viewer.get(f"/api/results/?{query}")
    assert (response.status_code, cause in response.json()["detail"]) == (400, True)
