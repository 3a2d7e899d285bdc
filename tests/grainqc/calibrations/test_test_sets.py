import io
from zipfile import ZipFile

import pytest

from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.selectors.holdout import training_captures
from grainqc.jobs.services.worker import run_queued_jobs
from grainqc.samples.models import Attribute, Sample
from tests.support.analyser import Analyser


@pytest.fixture
def trial(manager, tmp_path):
    """An analyser with 24 samples from the North, and 8 from the South."""
    analyser = Analyser(manager, tmp_path)
    Attribute.objects.create(key="site", name="Site")
    for place, sample in enumerate(analyser.measure(analyser.receive(32))):
        Sample.objects.filter(pk=sample.pk).update(attributes={"site": "North" if place < 24 else "South"})
    return analyser


def sites(run, rows):
    samples = Sample.objects.filter(pk__in=[run["row_samples"][row] for row in rows])
    return [sample.attributes["site"] for sample in samples]


def test_a_run_trains_on_one_site_and_tests_on_the_other(trial):
    run = trial.train(recipes=["plsr"], test="Site=south")
    (figures,) = trial.report(run)["regression"]
    assert sites(run, figures["test"]["rows"]) == 8 * ["South"]
    assert sites(run, figures["cross_validation"]["rows"]) == 24 * ["North"]
    trained = training_captures(ModelVersion.objects.get())
    assert [capture.sample.attributes["site"] for capture in trained] == 24 * ["North"]


def test_an_exported_model_does_not_name_its_test_set(trial, manager):
    version = trial.candidate(test="site=South")
    with ZipFile(io.BytesIO(manager.get(f"/api/models/{version.pk}/export/").getvalue())) as archive:
        manifest = archive.read("manifest.json").decode()
    assert "without the test set. Each" in manifest
    assert [word for word in ("Site", "South", "North", "Secret") if word in manifest] == []


def test_a_plot_that_reaches_into_the_test_set_is_not_trained_on(trial):
    Sample.objects.filter(code__in=["Secret-0", "Secret-31"]).update(group="P1")
    (figures,) = trial.report(trial.train(recipes=["plsr"], test="site=South"))["regression"]
    assert (figures["cross_validation"]["n"], figures["test"]["n"]) == (23, 8)


def test_the_form_offers_each_value_with_its_count(trial, manager):
    Sample.objects.filter(code="Secret-31").update(attributes={"site": "south"})
    url = "/training-runs/new/?pipeline=spectra"
    page = manager.get(url)
    assert '<option value="site=South">Site South (8)</option>' in page.text
    chosen = page.context["form"].initial | {"recipes": "plsr", "test": "site=South"}
    run_page = manager.post(url, chosen, format="multipart").url
    run_queued_jobs()
    assert ModelVersion.objects.get().report["chosen_test_set"] == "Site = South"
    assert (
        "Site = South"
        in manager.get(run_page).text + manager.get(ModelVersion.objects.get().get_absolute_url()).text
    )


@pytest.mark.parametrize(
    ("test", "cause"),
    [("South", "KEY is one of site, crop_year"), ("site=West", "No sample of Wheat has Site")],
)
def test_an_unknown_test_set_is_refused_at_once(trial, manager, test, cause):
    wanted = {"pipeline": "spectra", "crop": trial.crop.pk, "analytes": ["protein"], "test": test}
    response = manager.post("/api/training-runs/", wanted, format="json")
    assert (response.status_code, cause in response.text) == (400, True)
    assert not TrainingRun.objects.exists()
