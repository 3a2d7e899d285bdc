from argparse import Namespace
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from grainqc.calibrations.models import Comparison, ModelVersion, Schedule, ScheduledRun
from grainqc.calibrations.selectors.holdout import training_captures
from grainqc.calibrations.services.schedules import fire_schedules
from grainqc.captures.models import Capture
from grainqc.cli import retrain
from grainqc.results.services.poller import monitor_models
from grainqc.samples.models import Lab, Sample
from tests.support.mills import FlourMill


@pytest.fixture
def run_now(manager, work):
    def run(schedule):
        started = manager.send(f"/api/schedules/{schedule['id']}/run/")
        work()
        return manager.read(f"/api/scheduled-runs/{started['id']}/")

    return run


def test_a_missed_run_happens_once_and_is_skipped_without_new_data(
    analyser, manager, technician, work, capsys
):
    Lab.objects.update(time_zone="Asia/Tokyo")
    wanted = {"model": analyser.calibrated().pk, "cadence": "daily", "at": "02:00"}
    technician.send("/api/schedules/", wanted, expect=403)
    assert "model" in manager.page("/schedules/new/")
    schedule = manager.send("/api/schedules/", wanted)
    assert datetime.fromisoformat(schedule["next_run"]).astimezone(UTC).hour == 17
    fire_schedules()
    assert not ScheduledRun.objects.exists()

    Schedule.objects.update(counted_from=timezone.now() - timedelta(days=9))
    fire_schedules()
    manager.send(f"/api/schedules/{schedule['id']}/run/", expect=409)
    retrain.run(Namespace())
    assert "already being retrained" in capsys.readouterr().out
    work()
    fire_schedules()
    assert ScheduledRun.objects.get().outcome == "skipped"
    for page in (f"/schedules/{schedule['id']}/", "/scheduled-runs/"):
        assert "no new data since Wheat protein v1" in manager.page(page)
    assert "daily at 02:00" in manager.page("/schedules/")

    retrain.run(Namespace())
    assert ScheduledRun.objects.first().outcome == "queued"


def test_new_values_yield_a_challenger_that_is_judged_on_groups_neither_saw(
    analyser, manager, work, mailbox, run_now
):
    champion = analyser.calibrated()
    schedule = manager.send(
        "/api/schedules/", {"model": champion.pk, "cadence": "values", "after_values": 40}
    )
    samples = analyser.receive(40, lamp_wear=2)
    analyser.measure(samples[:39])
    fire_schedules()
    assert manager.read(f"/api/schedules/{schedule['id']}/")["new_references"] == 39
    assert not ScheduledRun.objects.exists()

    analyser.measure(samples[39:])
    for _ in range(2):
        fire_schedules()
        work()
    challenger, comparison = ScheduledRun.objects.get().candidate, Comparison.objects.get()
    champion.refresh_from_db()
    assert (champion.status, challenger.status, challenger.recipe) == ("active", "candidate", "plsr")
    (difference,) = comparison.differences
    assert (comparison.verdict, difference["groups"], training_captures(challenger).count()) == (
        "better",
        20,
        44,
    )
    (message,) = mailbox.messages
    for told in (message.get_content(), manager.page("/"), manager.page(comparison.get_absolute_url())):
        assert "Activate v2" in told
    assert run_now(schedule)["outcome"] == "skipped"

    backwards = manager.send("/api/comparisons/", {"champion": challenger.pk, "challenger": champion.pk})
    work()
    backwards = manager.read(f"/api/comparisons/{backwards['id']}/")
    assert backwards["verdict"] == "worse"
    assert backwards["differences"][0]["low"] == pytest.approx(-difference["high"])


def test_new_samples_of_known_plots_are_too_few_to_tell_and_a_failure_is_told_once(
    analyser, manager, work, mailbox, run_now
):
    champion = analyser.calibrated()
    schedule = manager.send("/api/schedules/", {"model": champion.pk})
    samples = analyser.measure(analyser.receive(14, lamp_wear=1))
    Sample.objects.filter(code__in=["Secret-0", *(sample.code for sample in samples[:9])]).update(group="A")
    run = run_now(schedule)
    assert "Too little data to compare" in run["summary"]
    assert ModelVersion.objects.get(pk=run["candidate"]).run.dataset.rows == 38

    Capture.objects.update(archived=True)
    assert run_now(schedule)["outcome"] == "failed"
    for _ in range(2):
        fire_schedules()
        work()
    assert [message["Subject"] for message in mailbox.messages[1:]] == [
        "Retraining Wheat protein on NIR spectrometer failed"
    ]
    assert "Retraining Wheat protein on NIR spectrometer failed" in manager.page("/")


def test_flour_is_retrained_on_new_cultivars_and_checked_against_typed_types(manager, tmp_path, run_now):
    mill = FlourMill(manager, tmp_path)
    mill.season(per_type=3)
    mill.activate(run := mill.train(recipes=["whole-knn"]))
    schedule = manager.send("/api/schedules/", {"model": run["models"][0]})
    for kind in ("malting", "naked"):
        for number in range(3, 9):
            mill.flour(kind, kind, number)

    assert manager.read(f"/api/schedules/{schedule['id']}/")["new_references"] == 12
    assert run_now(schedule)["outcome"] == "candidate"
    comparison = Comparison.objects.get()
    assert (comparison.verdict, comparison.differences[0]["groups"]) == ("unclear", 8)
    assert "type: wrong predictions" in manager.page(comparison.get_absolute_url())
    assert manager.read(f"/api/models/{run['models'][0]}/contents/")["holds_training_rows"]

    mill.activate({"models": [comparison.challenger_id]})
    for code, typed in (("right", "naked"), ("wrong", "malting")):
        sample = mill.scan(Sample.objects.create(code=code, crop=mill.crop), "naked")
        manager.send(f"/api/samples/{sample.pk}/values/", [{"analyte": "type", "value": typed}])
    monitor_models()
    (target,) = manager.read(f"/api/models/{comparison.challenger_id}/health/")["targets"]
    assert (target["agreement"]["value"], target["agreement"]["n"]) == (0.5, 2)
