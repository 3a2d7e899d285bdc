"""From spectra and lab values to compared calibrations, rankings and exclusions."""

import csv
import io

import numpy as np
import pytest

from analysis.simulate.rice import TRUE_BANDS_NM
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.selectors.validation import recommended_version
from grainqc.common.records import save_record
from grainqc.samples.models import Analyte
from tests.support.mills import RiceMill, charts_in


@pytest.fixture
def mill(manager, tmp_path):
    return RiceMill(manager, tmp_path)


def test_recipes_are_compared_on_one_split_and_ranked_by_wavelength(mill, viewer):
    samples = mill.season()
    run = mill.train(recipes=["plsr", "plsr-multi", "auto"])

    records = viewer.read(f"/api/training-runs/{run['id']}/comparison/")
    assert len(records) == 3 * 3 * 4
    reports = [viewer.read(f"/api/models/{model}/")["report"] for model in run["models"]]
    assert len({str(report["regression"][0]["test"]["rows"]) for report in reports}) == 1

    single, multi = (viewer.read(f"/api/models/{model}/wavelengths/") for model in run["models"][:2])
    tops = [
        {r["wavelength_nm"] for r in one if r["target"] == "BRR" and r["rank"] <= 20}
        for one in (single, multi)
    ]
    jaccard = len(tops[0] & tops[1]) / len(tops[0] | tops[1])
    assert viewer.read(f"/api/training-runs/{run['id']}/overlaps/")[0]["jaccard"] == jaccard
    assert f">{jaccard:.2f}<" in viewer.page(f"/training-runs/{run['id']}/")

    export = viewer.get(f"/api/models/{run['models'][2]}/wavelengths/?export=csv").getvalue()
    rows = list(csv.DictReader(io.StringIO(export.decode("utf-8-sig"))))
    assert len(rows) == 3 * 200
    assert float(rows[0]["wavelength_nm"]) == pytest.approx(TRUE_BANDS_NM["BRR"][0], abs=15)

    _, residuals, _, beeswarm = charts_in(viewer.page(f"/models/{run['models'][0]}/?target=HRR"))
    (points,) = residuals["data"]
    plotted = dict(zip(points["customdata"], np.add(points["x"], points["y"]), strict=True))
    assert [plotted[sample.get_absolute_url()] for sample in samples] == pytest.approx(
        mill.paddy.rates[:30, 2]
    )
    assert len(beeswarm["data"][0]["x"]) == 20 * 30


def test_the_test_set_has_no_say_in_the_recommendation():
    def version(validation, test):
        sets = {"validation": validation, "test": test, "cross_validation": test}
        figures = {name: {"rmse": rmse} for name, rmse in sets.items()}
        return ModelVersion(report={"regression": [figures], "classification": []})

    versions = [version(validation=1.1, test=0.1), version(validation=1.0, test=9.0)]
    assert recommended_version(versions) is versions[1]


def test_an_excluded_sample_is_still_scored_but_not_learned_from(mill, technician, viewer):
    mill.paddy.rates[4, 2] = 20
    wrong = mill.season()[4]
    before = mill.train(recipes=["plsr"])
    assert f"Reason to exclude {wrong.code}" in technician.page(f"/models/{before['models'][0]}/")

    wanted = {"sample": wrong.pk, "pipeline": "spectra", "reason": "The mill jammed"}
    viewer.send("/api/exclusions/", wanted, expect=403)
    technician.send("/api/exclusions/", wanted | {"reason": " "}, expect=400)
    technician.send("/api/exclusions/", wanted | {"pipeline": "flour"}, expect=400)
    exclusion = technician.send("/api/exclusions/", wanted)
    technician.send("/api/exclusions/", wanted, expect=(400, 409))

    after = mill.train(recipes=["plsr"])
    assert [(one["code"], one["by"]) for one in after["exclusions"]] == [(wrong.code, "technician")]
    for path in (f"/training-runs/{after['id']}/", wrong.get_absolute_url(), "/exclusions/"):
        assert "The mill jammed" in viewer.page(path)
    old, new = (mill.report(run)["regression"][2] for run in (before, after))
    assert (old["low"], new["low"]) == (20, np.sort(mill.paddy.rates[:30, 2])[1])
    for name in ("validation", "test", "cross_validation"):
        assert new[name]["rows"] == old[name]["rows"]
    errors = np.subtract(new["cross_validation"]["measured"], new["cross_validation"]["predicted"])
    assert errors[4] < -25
    assert np.abs(np.delete(errors, 4)).max() < 3.5

    technician.send(f"/api/exclusions/{exclusion['id']}/", method="delete")
    assert mill.report(mill.train(recipes=["plsr"]))["regression"][2]["secv"] == old["secv"]
    assert "The mill jammed" in viewer.page(f"/exclusions/{exclusion['id']}/")


def test_samples_on_nearly_the_same_grid_train_together(mill):
    names, spectra, nm = mill.paddy.names, mill.spectra, mill.nm
    samples = mill.scan_all(names[:8], spectra[:8])
    samples += mill.scan_all(names[8:14], spectra[8:14, 2:], nm[2:].round())
    samples.append(mill.scan(names[14], spectra[14], nm + 600))
    mill.mill(samples, mill.paddy.rates)
    run = mill.train(recipes=["plsr"])
    assert run["row_samples"] == [sample.pk for sample in samples[:14]]
    assert names[14] in run["notes"][0]
    assert "198 of 200" in run["notes"][1]


def test_the_form_suggests_what_has_data_and_offers_only_numbers(mill, technician):
    mill.season(3)
    form = technician.get("/training-runs/new/").context["form"]
    assert (form["crop"].value(), form["analytes"].value()) == (mill.crop.pk, ["BRR", "MRR", "HRR"])
    assert not {"type", "off_odour", "paddy_mass"} & {one.key for one in form.fields["analytes"].queryset}
    refusal = technician.send(
        "/api/training-runs/", {"pipeline": "spectra", "analytes": ["type"]}, expect=400
    )
    assert "predicts numbers" in refusal["detail"]

    given = {name: form[name].value() for name in ("crop", "instrument", "analytes", "recipes")}
    assert (
        "None of the chosen" in technician.post("/training-runs/new/", given | {"option_scatter": "snv"}).text
    )
    run = technician.post("/training-runs/new/", given | {"compare_all": "true"}).url
    assert len(technician.read(f"/api{run}")["recipes"]) == 9


def real_table(mill, path, columns):
    """Upload a public table, whose first columns are the sample and these analytes."""
    header, *rows = csv.reader(path.open())
    first = header.index("set") + 1
    samples = mill.scan_all([row[0] for row in rows], [row[first:] for row in rows], header[first:])
    mill.targets = columns
    values = {sample: row[1 : 1 + len(columns)] for sample, row in zip(samples, rows, strict=True)}
    mill.mill(values, values.values())
    return samples


def test_a_real_table_trains_well(mill, public_data):
    save_record(Analyte(key="oil", name="Oil", unit="%"))
    real_table(mill, public_data / "spectra/corn-m5.csv", ["moisture", "oil"])
    assert [figures["grade"] for figures in mill.report(mill.train())["regression"]] == ["control"] * 2


@pytest.mark.slow
def test_rice_scans_are_unusable_by_default(mill, public_data):
    sample, *_ = real_table(mill, public_data / "spectra/rice-scans.csv", ["BRR", "HRR"])
    mill.activate(run := mill.train())
    assert mill.manager.page(f"/training-runs/{run['id']}/").count("</strong> Unusable") == 2
    assert [(one["flag"], one["value"]) for one in mill.prediction(sample)["answers"]] == [
        ("unusable", None)
    ] * 2
