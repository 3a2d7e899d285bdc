"""The lab values and scans that a calibration suspects: its page, withdrawing them, and the way back."""

import re
from decimal import Decimal

import numpy as np
import pytest
from django.utils import timezone

from analysis.simulate.wheat import simulate_wheat
from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.samples.models import Sample
from tests.support.mills import RiceMill, charts_in


def protein(sample):
    return sorted(sample.values.values_list("replicate", "number"))


def suspects(person, version):
    return {one["kind"]: one for one in person.read(f"/api/models/{version.pk}/suspects/")}


def act(person, version, action, kind, **options):
    key = suspects(person, version)[kind]["key"]
    return person.send(f"/api/models/{version.pk}/suspects/{action}/", {"key": key}, **options)


@pytest.fixture
def spoiled(analyser, technician):
    """A model whose lowest and highest sample are swapped, and a sample typed at a tenth, in duplicate."""
    samples = sorted(analyser.measure(analyser.receive(60)), key=analyser.protein.get)
    low, slipped, high = samples[0], samples[30], samples[-1]
    analyser.mill([low, high], [[round(analyser.protein[one], 2)] for one in (high, low)])
    tenth = round(analyser.protein[slipped] / 10, 3)
    duplicates = [{"analyte": "protein", "value": round(tenth + n / 1000, 3), "replicate": n} for n in (1, 2)]
    technician.send(f"/api/samples/{slipped.pk}/values/", duplicates)
    return analyser.candidate(recipes=["auto"], seed=3), low, high, slipped


def test_suspects_are_named_withdrawn_restored_and_trained_without(spoiled, technician, viewer, work):
    version, low, high, slipped = spoiled
    (figures,) = version.report["regression"]
    for url in (version.get_absolute_url(), version.run.get_absolute_url()):
        page = technician.page(url)
        assert page.count("These two samples may be swapped.") == 1
        assert page.count("The decimal point may be in the wrong place.") == 1
        assert all(sample.code in page for sample in (low, high, slipped))
        assert all(f"{figures[name]['rmse']:.3g}" in page for name in ("cross_validation", "without_slips"))
        assert "Train again<" not in page
    assert len(charts_in(page)[1]["data"][-1]["x"]) == 3  # the rings
    assert "Withdraw value" not in viewer.page(version.get_absolute_url())

    before = {sample: protein(sample) for sample in (low, high, slipped)}
    for kind in ("swap", "decimal", "decimal"):  # the last is a second click
        act(technician, version, "withdraw", kind)
    assert not any(map(protein, before))
    change = technician.read(f"/api/samples/{slipped.pk}/history/")["results"][0]
    assert (change["by"], change["reason"]) == (str(technician.user), f"Withdrawn as suspect in {version}")
    assert "Train again<" in technician.page(version.get_absolute_url())

    for kind in ("swap", "decimal", "decimal"):
        act(technician, version, "restore", kind)
    assert {sample: protein(sample) for sample in before} == before

    for kind in ("swap", "decimal"):
        act(technician, version, "withdraw", kind)
    answer = technician.post(f"/models/{version.pk}/train-again/")
    work()
    run = TrainingRun.objects.first()
    assert (answer.url, run.seed, run.recipes) == (run.get_absolute_url(), 3, ["auto"])
    (clean,) = run.versions.get().report["regression"]
    assert clean["cross_validation"]["n"] == 57
    assert clean["secv"] < figures["secv"] / 3
    assert ModelVersion.objects.get(pk=version.pk).run.dataset.rows == 60


def test_an_old_page_cannot_withdraw_or_overwrite_a_corrected_value(spoiled, technician):
    version, low, high, slipped = spoiled
    values = f"/api/samples/{slipped.pk}/values/"
    act(technician, version, "withdraw", "decimal")
    technician.send(values, [{"analyte": "protein", "value": 12}])
    for action in ("restore", "withdraw"):
        act(technician, version, action, "decimal", expect=409)
    assert protein(slipped) == [(1, Decimal(12))]
    assert "Changed to 12" in technician.page(version.get_absolute_url())
    technician.send(f"/api/models/{version.pk}/suspects/withdraw/", {"key": "value-9999"}, expect=400)

    # If one sample of a pair is signed, neither changes.
    Sample.objects.filter(pk=high.pk).update(locked_at=timezone.now())
    act(technician, version, "withdraw", "swap", expect=409)
    assert all(map(protein, (low, high)))


def test_a_bad_scan_is_removed_from_the_models_page(analyser, technician):
    analyser.measure(analyser.receive(50))
    spectrum = simulate_wheat(1, seed=99).absorbance[0]
    bad = analyser.scan("Bad scan", spectrum + np.random.default_rng(0).normal(0, 0.2, len(spectrum)))
    analyser.mill([bad], [[12]])
    version = analyser.candidate(recipes=["auto"])
    (capture,) = suspects(technician, version)["scan"]["captures"]
    assert capture == bad.captures.get().pk
    assert "Remove scan" in technician.page(version.get_absolute_url())
    technician.send(f"/api/captures/{capture}/", {"archived": True}, "patch")
    page = technician.page(version.get_absolute_url())
    assert "Restore scan" in page
    assert "Train again<" in page


def test_a_copied_spectrum_is_shown_with_its_original_but_the_report_names_neither(analyser, viewer):
    analyser.measure(analyser.receive(24))
    analyser.mill([analyser.scan("Copy", simulate_wheat(24).absorbance[3])], [[12]])
    version = analyser.candidate()
    assert re.search("exact copy.* That sample is (Secret-3|Copy)", viewer.page(version.get_absolute_url()))
    assert not re.search("Secret|Copy", str(version.report))


def test_a_rate_from_masses_loses_its_own_mass_and_keeps_the_paddy(manager, tmp_path):
    mill = RiceMill(manager, tmp_path)
    sample, *_others = mill.season(46)
    masses = {"paddy_mass": 200, "brown_mass": 164, "milled_mass": 140, "head_mass": 13}
    entries = [
        {"analyte": key, "value": value} for key, value in (dict.fromkeys(mill.targets) | masses).items()
    ]
    manager.send(f"/api/samples/{sample.pk}/values/", entries)
    version = ModelVersion.objects.get(pk=mill.train(analytes=["HRR"])["models"][0])
    (key,) = (
        one["key"]
        for one in manager.read(f"/api/models/{version.pk}/suspects/")
        if [value["sample"] for value in one["values"]] == [sample.pk]
    )
    manager.send(f"/api/models/{version.pk}/suspects/withdraw/", {"key": key})
    assert masses.keys() - {value.analyte.key for value in sample.values.all()} == {"head_mass"}
    manager.send(f"/api/models/{version.pk}/suspects/restore/", {"key": key})
    assert {value.analyte.key: value.value for value in sample.values.all()} == masses


def test_a_model_without_slips_or_without_its_samples_opens(spoiled, manager):
    version, *_samples = spoiled
    ModelVersion.objects.filter(pk=version.pk).update(run=None)  # as if imported
    page = manager.page(version.get_absolute_url())
    assert "These two samples may be swapped." in page
    assert "Withdraw value" not in page
    act(manager, version, "withdraw", "swap", expect=400)
    assert (
        "was not trained in this lab" in manager.post(f"/models/{version.pk}/train-again/", follow=True).text
    )
    assert "Row 1" in manager.page(f"/models/{version.pk}/predicted-values/")
    assert "Only a calibration that was trained" in manager.page(f"/models/{version.pk}/scores/")

    del version.report["slips"], version.report["regression"][0]["without_slips"]  # as release 0.1.0 wrote it
    version.save()
    assert "Suspect" not in manager.page(version.get_absolute_url())
