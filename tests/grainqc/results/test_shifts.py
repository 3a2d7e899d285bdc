"""After a bias suspends a model, only the samples since the change count."""

import pytest

from grainqc.calibrations.models import Comparison, Correction, Shift
from grainqc.calibrations.selectors.holdout import holdout_cases
from grainqc.results.services.poller import monitor_models

BIAS = 1.1


def suspend(analyser, before, after):
    """Return a model that a bias suspended, and the samples since the change. Their values come first."""
    version = analyser.calibrated()
    earlier, later = analyser.receive(before), analyser.receive(after)
    analyser.measure(later, off_by=BIAS)
    analyser.measure(earlier)
    monitor_models()
    return version, later


def test_the_correction_the_comparison_and_training_start_at_the_change(analyser, manager, work):
    version, later = suspend(analyser, 14, 12)
    assert Shift.objects.get().first_capture.sample == later[0]
    for tab in ("", "monitoring/"):
        assert "protein predictions changed at about sample" in manager.page(f"/models/{version.pk}/{tab}")

    manager.send("/api/corrections/", {"model": version.pk})
    work()
    correction = Correction.objects.get()
    assert set(correction.samples.all()) <= set(later)
    offset = float(correction.version.report["findings"][-1].split("prediction ")[1][:6])
    assert offset == pytest.approx(BIAS, abs=0.25)

    def compare():
        manager.send("/api/comparisons/", {"champion": version.pk, "challenger": correction.version_id})
        work()
        return Comparison.objects.first()

    assert compare().verdict == "too-few"
    run = manager.send("/api/training-runs/", {"pipeline": "spectra", "crop": 3, "analytes": ["protein"]})
    work()
    assert "and there are 12" in manager.read(f"/api/training-runs/{run['id']}/")["error"]

    later += analyser.measure(analyser.receive(18), off_by=BIAS)
    (difference,) = compare().differences
    assert difference["rows"] == 18
    assert difference["challenger"] < difference["champion"]
    analyser.activate({"models": [correction.version_id]})
    retrained = analyser.candidate()
    assert set(retrained.run.dataset.row_samples) == {sample.pk for sample in later}
    assert (
        f"change in the protein errors at sample {later[0]} were left out" in retrained.run.dataset.notes[0]
    )


@pytest.mark.slow
def test_a_scheduled_run_keeps_enough_samples_since_the_change_to_validate(analyser, manager, work):
    version, later = suspend(analyser, 5, 30)
    since = len(later) - later.index(Shift.objects.get().first_capture.sample)
    assert since >= 29  # the start is an estimate
    schedule = manager.send("/api/schedules/", {"model": version.pk})
    manager.send(f"/api/schedules/{schedule['id']}/run/")
    work()
    comparison = Comparison.objects.get()
    assert (comparison.challenger.report["rows"], comparison.differences[0]["rows"]) == (20, since - 20)


def test_a_shift_that_is_found_during_a_scheduled_run_does_not_fail_it(analyser, manager, work, monkeypatch):
    def monitor_meanwhile(version):
        monitor_models()
        return holdout_cases(version)

    version = analyser.calibrated()
    analyser.measure(analyser.receive(32), off_by=BIAS)
    monkeypatch.setattr("grainqc.calibrations.services.retraining.holdout_cases", monitor_meanwhile)
    schedule = manager.send("/api/schedules/", {"model": version.pk})
    manager.send(f"/api/schedules/{schedule['id']}/run/")
    work()
    assert Shift.objects.exists()
    assert Comparison.objects.get().challenger.report["rows"] == 20


def test_the_change_is_forgotten_when_its_values_are_put_right_or_the_model_is_activated(analyser, manager):
    version, later = suspend(analyser, 5, 8)
    analyser.measure(later)
    monitor_models()
    assert not Shift.objects.exists()

    analyser.measure(later, off_by=BIAS)
    monitor_models()
    manager.send(f"/api/alarms/{version.alarms.get().pk}/close/", {"conclusion": "An old reagent."})
    assert "will be used for training again" in manager.page(version.get_absolute_url())
    analyser.activate({"models": [version.pk]})
    monitor_models()
    assert not Shift.objects.exists()
