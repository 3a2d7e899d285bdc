"""What a paper needs: the score plot, measured against predicted, and the workbook of tables."""

import csv
import io
from collections import Counter

import numpy as np
import pytest
from openpyxl import load_workbook
from sklearn.decomposition import PCA

from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.validation import reword
from grainqc.samples.models import Attribute, Cultivar
from tests.support.mills import RiceMill, charts_in


@pytest.fixture
def mill(manager, tmp_path):
    return RiceMill(manager, tmp_path)


def csv_rows(person, url):
    return list(csv.DictReader(person.get(url).getvalue().decode("utf-8-sig").splitlines()))


def test_the_score_plot_is_coloured_by_any_property(mill, viewer):
    for key in ("site", "nitrogen", "line"):
        Attribute.objects.create(key=key, name=key.title())
    samples, cultivar = mill.season(), Cultivar.objects.create(crop=mill.crop, name="Pearl")
    for number, sample in enumerate(samples[:28]):
        site = "<b>North" if number < 10 else "South" if number < 20 else "south"
        sample.attributes = {"site": site, "nitrogen": f"{number}.5", "line": f"L{number}"}
        sample.cultivar = cultivar
        sample.save()
    url = f"/models/{mill.train(recipes=['plsr'])['models'][0]}/scores/"

    def traces(query):
        return {trace["name"]: trace for trace in charts_in(viewer.page(f"{url}?{query}"))[0]["data"]}

    by_site = traces("colour=attribute_site&spectra=measured&y=3")
    assert list(by_site) == ["Not given, n = 2", "&lt;b&gt;North, n = 10", "South, n = 18"]
    expected, north = PCA(3).fit_transform(mill.spectra[:30].astype(float)), by_site["&lt;b&gt;North, n = 10"]
    np.testing.assert_allclose(np.c_[north["x"], north["y"]], expected[:10, [0, 2]], rtol=1e-3, atol=1e-5)
    assert north["customdata"][0] == samples[0].get_absolute_url()
    assert "Pearl, n = 28" in traces("colour=cultivar")
    assert "Others, n = 16" in traces("colour=attribute_line")
    assert traces("colour=attribute_nitrogen")["Nitrogen, n = 28"]["marker"]["color"][:2] == [0.5, 1.5]
    assert "HRR (%), n = 30" in traces("colour=value_HRR")
    assert traces("colour=nonsense&x=99&y=") == traces("")

    first = csv_rows(viewer, f"{url}?spectra=measured&export=csv")[0]
    assert (first["Sample"], first["Site"]) == (samples[0].code, "<b>North")
    assert float(first["PC1"]) == pytest.approx(expected[0, 0], abs=1e-5)


def test_the_table_has_every_sample_even_if_the_charts_do_not(mill, viewer, monkeypatch):
    monkeypatch.setattr("analysis.learning.metrics._MAX_PLOT_POINTS", 8)
    samples = mill.season()
    version = ModelVersion.objects.get(pk=mill.train(recipes=["plsr"])["models"][0])
    figures = version.report["regression"][0]
    assert len(figures["cross_validation"]["rows"]) == 8

    url = f"/models/{version.pk}/predicted-values/"
    rows = csv_rows(viewer, f"{url}?q=brr&export=csv")
    assert [row["Sample"] for row in rows] == [sample.code for sample in samples]
    assert [float(row["Measured"]) for row in rows] == pytest.approx(mill.paddy.rates[:30, 0], abs=1e-3)
    for name, chosen, column in (
        ("cross_validation", rows, "Predicted in cross-validation"),
        ("test", [row for row in rows if row["Set"] == "Test"], "Predicted from the training set"),
    ):
        errors = np.array([float(row["Measured"]) - float(row[column]) for row in chosen])
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(figures[name]["rmse"], abs=1e-3)
    errors = [float(row["Measured − predicted"]) for row in csv_rows(viewer, f"{url}?sort=-error&export=csv")]
    assert errors == sorted(errors, reverse=True)
    assert f'href="{samples[29].get_absolute_url()}"' in viewer.page(f"{url}?page=2")
    assert len(viewer.read(f"/api{url}")) == 90


def test_the_workbook_has_the_papers_tables(mill, viewer):
    mill.season()
    run = mill.train(recipes=["plsr", "plsr-multi"])
    book = load_workbook(io.BytesIO(viewer.get(f"/api/training-runs/{run['id']}/workbook/").getvalue()))
    about, values, single, multi, top, shared, predicted = (
        [dict(zip(next(sheet.values), row, strict=True)) for row in list(sheet.values)[1:]] for sheet in book
    )
    assert "Recommended" in [row["Model"] for row in about]

    assert len(values) == 9
    for row in values:
        own = [
            one["Measured"]
            for one in predicted
            if (one["Set"], one["Analyte"]) == (row["Set"], row["Analyte"])
        ]
        expected = [len(own), max(own), min(own), np.mean(own), np.std(own, ddof=1)]
        assert [row[name] for name in ("n", "Maximum", "Minimum", "Mean", "SD")] == pytest.approx(expected)

    for rows, version in zip((single, multi), ModelVersion.objects.order_by("id"), strict=True):
        for row, figures in zip(rows, version.report["regression"], strict=True):
            assert (row["Recipe"], row["Analyte"]) == (version.recipe, figures["target"])
            expected = [figures["training"]["rmse"], figures["validation"]["r"], figures["test"]["rmse"]]
            assert [row["RMSEC"], row["rv"], row["RMSEP"]] == pytest.approx(expected)
        ranked = [band["wavelength_nm"] for band in version.report["shap"]["targets"][0]["top"]]
        assert [row[f"BRR, {version.recipe}"] for row in top] == ranked
    ours, theirs = ({row[f"BRR, {recipe}"] for row in top} for recipe in ("plsr", "plsr-multi"))
    assert shared[0]["Jaccard index"] == pytest.approx(len(ours & theirs) / len(ours | theirs))


def test_a_classifier_has_none_of_these_and_says_so(kernel_model, viewer):
    version = ModelVersion.objects.get()
    assert viewer.get(f"/api/training-runs/{version.run_id}/workbook/").status_code == 409
    for page in ("scores", "predicted-values"):
        assert "Only a calibration" in viewer.page(f"/models/{version.pk}/{page}/")


def test_with_a_chosen_test_set_each_sample_is_in_training_or_test(mill, viewer):
    Attribute.objects.create(key="site", name="Site")
    for number, sample in enumerate(mill.season()):
        sample.attributes = {"site": "North" if number < 8 else "South"}
        sample.save()
    run = mill.train(recipes=["plsr"], analytes=["BRR"], test="site=North")
    rows = viewer.read(f"/api/models/{run['models'][0]}/predicted-values/")
    assert Counter((row["attribute_site"], row["set"], row["cross_validated"] is None) for row in rows) == {
        ("North", "Test", True): 8,
        ("South", "Training", False): 22,
    }


def test_a_verdict_of_the_first_release_is_shown_in_plain_words():
    stored = "Unusable: on unseen groups it errs by 0.495 %, where samples vary by 0.6 %."
    assert reword(stored) == "Unusable. Typical error: 0.495 %. Spread of the lab values (SD): 0.6 %."
