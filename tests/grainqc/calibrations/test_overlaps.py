"""One active model for each crop, analyte, instrument and fraction."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from analysis.simulate.wheat import simulate_wheat
from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Instrument
from grainqc.results.models import Prediction


@pytest.fixture
def models(analyser):
    """An active model of moisture and protein, and a candidate for protein alone."""
    wheat = simulate_wheat(24, seed=0)
    samples = analyser.receive(24)
    analyser.targets = ("moisture", "protein")
    analyser.mill(samples, zip(wheat.moisture, wheat.protein, strict=True))
    both, protein = analyser.candidate(), analyser.candidate(analytes=["protein"])
    analyser.activate({"models": [both.pk]})
    return both, protein


def active_ids():
    return set(ModelVersion.objects.filter(status="active").values_list("pk", flat=True))


def test_activating_says_what_it_replaces_and_retires_it(models, analyser, manager):
    both, protein = models
    lost = "No model will then predict moisture on this instrument."
    question = f'hx-confirm="Activate {protein}? This retires {both}. {lost}"'
    assert question in manager.page(protein.get_absolute_url())
    assert question in manager.page(protein.run.get_absolute_url())
    question = f"Retire {both}? Its predictions will no longer be used for unsigned lots. {lost}"
    assert f'hx-confirm="{question}' in manager.page(both.get_absolute_url())

    analyser.activate({"models": [protein.pk]})
    assert active_ids() == {protein.pk}


def test_an_overlap_from_before_is_reported_and_the_model_activated_last_judges(
    models, analyser, manager, caplog, work
):
    both, protein = models
    analyser.activate({"models": [protein.pk]})
    ModelVersion.objects.update(status="active")
    migration = import_module("grainqc.calibrations.migrations.0002_release_0_2_0")
    migration.report_overlapping_models(apps, SimpleNamespace(connection=connection))
    assert "Two active models predict Wheat protein on" in caplog.text
    assert f"Keep {both}" in manager.page("/")

    (sample,) = analyser.receive(1)
    for _ in range(2):  # with either prediction as the newer one
        results = manager.read(f"/api/samples/{sample.pk}/results/")
        assert [one["evidence"]["models"] for one in results if one["source"] == "predicted"] == [
            [both.pk],
            [protein.pk],
        ]
        assert manager.page(sample.get_absolute_url()).count("(95%)") == 2
        older = Prediction.objects.filter(sample=sample).first()
        older.delete()
        manager.send(f"/api/samples/{sample.pk}/predict/")
        work()

    analyser.activate({"models": [both.pk]})
    assert active_ids() == {both.pk}
    assert "predict the same analyte" not in manager.page("/")


def test_another_instrument_has_its_own_model_and_name(analyser):
    first = analyser.calibrated()
    second = ModelVersion.objects.get(pk=first.pk)
    second.pk, second.status = None, "candidate"
    second.instrument = Instrument.objects.create(name="Gate analyser", pipeline="spectra")
    second.save()
    analyser.activate({"models": [second.pk]})
    assert active_ids() == {first.pk, second.pk}
    assert str(second) == "Wheat protein v1 on Gate analyser" != str(first)
