import pytest

from grainqc.calibrations.models import Comparison, ModelVersion
from grainqc.calibrations.services.registry import suspend_model
from grainqc.results.models import Alarm, Check
from grainqc.results.services.poller import monitor_models
from grainqc.samples.models import Lot
from tests.support.mills import RiceMill, charts_in


def set_value(technician, sample, analyte, value):
    technician.send(f"/api/samples/{sample.pk}/values/", [{"analyte": analyte, "value": value}])
    monitor_models()


def test_only_a_prediction_made_before_the_value_is_checked_and_edits_are_followed(
    analyser, technician, new_sample
):
    trained = analyser.measure(analyser.receive(24))
    version = analyser.candidate()
    (known_before,) = analyser.measure(analyser.receive(1))
    set_value(technician, known_before, "protein", None)
    analyser.activate({"models": [version.pk]})
    assert known_before.predictions.exists()
    new_sample("Secret-25", retest_of=trained[0])
    retest, later = analyser.receive(2)
    analyser.measure([known_before, retest, later])
    monitor_models()

    (check,) = technician.read("/api/checks/")["results"]
    predicted = later.predictions.get().answers[0]["value"]
    assert (check["sample"], check["predicted"]) == (later.pk, predicted)
    set_value(technician, later, "protein", 12.5)
    assert (Check.objects.get().measured, Check.objects.get().predicted) == (12.5, predicted)
    assert "Secret-26" in technician.page(f"/models/{version.pk}/checks/")
    set_value(technician, later, "protein", None)
    assert not Check.objects.exists()


def test_the_lot_mates_and_plot_mates_of_training_samples_check_nothing(analyser, new_sample):
    seen, other = (Lot.objects.create(code=code, crop=analyser.crop) for code in ("seen", "other"))
    for number, ties in {0: {"lot": seen}, 1: {"group": "North"}, 24: {"lot": seen}}.items():
        new_sample(f"Secret-{number}", crop=analyser.crop, **ties)
    new_sample("Secret-25", crop=analyser.crop, group="north")
    stranger = new_sample("Secret-26", crop=analyser.crop, lot=other, group="South")
    analyser.calibrated()
    analyser.measure(analyser.receive(3))
    monitor_models()
    assert [check.sample for check in Check.objects.all()] == [stranger]


def test_one_wild_value_calls_for_a_look_once_and_suspends_nothing(analyser, manager):
    version = analyser.calibrated()
    analyser.measure(analyser.receive(1), off_by=8)
    monitor_models()
    alarm = Alarm.objects.get()
    assert ([sign["rule"] for sign in alarm.signs], alarm.model.status) == (["action"], "active")
    assert f"{version} must be checked" in manager.page("/")
    manager.send(f"/api/alarms/{alarm.pk}/close/", {"conclusion": "A slip in the lab."})
    monitor_models()
    assert Alarm.objects.count() == 1
    assert manager.read(f"/api/models/{version.pk}/health/")["state"] == "healthy"

    analyser.measure(analyser.receive(8, lamp_wear=30))
    monitor_models()
    health = f"/api/models/{version.pk}/health/"
    assert [manager.read(health, withheld_too=too)["targets"][0]["n"] for too in (False, True)] == [1, 9]
    assert "for 9 samples" in manager.page(alarm.get_absolute_url())
    assert [sign["rule"] for sign in Alarm.objects.first().signs] == ["domain"]


def test_a_drift_suspends_until_a_manager_closes_the_alarm_and_activates(
    analyser, manager, technician, mailbox, work
):
    manager.user.email = "manager@lab.example"
    manager.user.save()
    version = analyser.calibrated()
    samples = analyser.measure(analyser.receive(10), off_by=2)
    for _ in range(2):
        monitor_models()
        work()
    alarm = Alarm.objects.get()
    assert (alarm.suspends, alarm.model.status) == (True, "suspended")
    assert [message["Subject"] for message in mailbox.messages] == [f"{version} is suspended"]
    assert f"{version} is suspended" in technician.page(samples[0].get_absolute_url())
    page = technician.page(alarm.get_absolute_url())
    assert f"/certificates/?model_versions={version.pk}" in page
    errors = [check.measured - check.predicted for check in Check.objects.filter(vouched=True)]
    assert charts_in(page)[0]["data"][0]["y"] == pytest.approx(errors, abs=1e-4)
    assert set(charts_in(page)[0]["data"][0]["customdata"]) <= {one.get_absolute_url() for one in samples}

    close = f"/api/alarms/{alarm.pk}/close/"
    manager.send(f"/api/models/{version.pk}/activate/", expect=409)
    manager.send(f"/api/models/{version.pk}/retire/", expect=409)
    technician.send(close, {"conclusion": "Fine."}, expect=403)
    manager.send(close, {"conclusion": " "}, expect=400)
    assert manager.send(close, {"conclusion": "The lab's reagent was old."})["closed_by"] == manager.user.pk
    manager.send(close, {"conclusion": "Again."}, expect=409)
    assert manager.read(f"/api/models/{version.pk}/")["status"] == "suspended"
    manager.send(f"/api/models/{version.pk}/activate/")
    analyser.measure(analyser.receive(1))
    monitor_models()
    assert (Alarm.objects.count(), ModelVersion.objects.get().status) == (1, "active")

    suspend_model(version)
    analyser.activate({"models": [analyser.candidate().pk]})
    assert "is suspended" not in technician.page(samples[0].get_absolute_url())


def test_a_bias_correction_is_a_new_version(analyser, technician, work):
    version = analyser.calibrated()

    def correct(**wanted):
        asked = technician.send("/api/corrections/", {"model": version.pk, **wanted})
        work()
        return technician.read(f"/api/corrections/{asked['id']}/")

    assert "Fewer than 20 new samples" in correct()["error"]
    technician.send("/api/corrections/", {"model": version.pk, "kind": "slope", "latest": 10}, expect=400)
    analyser.measure(analyser.receive(14), off_by=1.5)
    corrected = ModelVersion.objects.get(pk=correct(latest=10)["version"])
    assert (corrected.version, corrected.status) == (2, "candidate")
    assert technician.read(f"/api/models/{corrected.pk}/training-set/")["count"] == 34
    assert "was corrected on 10 samples" in technician.page(corrected.get_absolute_url())

    (sample,) = analyser.receive(1)
    analyser.activate({"models": [corrected.pk]})
    technician.send(f"/api/samples/{sample.pk}/predict/")
    work()
    before, after = (made.answers[0]["value"] for made in sample.predictions.all())
    assert after - before == pytest.approx(1.5, abs=0.4)


def test_measure_next_lists_unmeasured_samples_and_drops_those_measured_since(analyser, technician, work):
    version = analyser.calibrated()
    usual, (novel,) = analyser.receive(4), analyser.receive(1, lamp_wear=5)
    shortlist = f"/api/shortlists/{technician.send('/api/shortlists/', {'model': version.pk})['id']}/"
    work()
    picks = technician.read(shortlist)["samples"]
    assert sorted(picks) == [sample.pk for sample in (*usual, novel)]
    assert picks[0] == novel.pk
    analyser.measure([novel])
    assert technician.read(shortlist)["samples"] == picks[1:]
    assert usual[0].code in technician.page(f"/models/{version.pk}/measure-next/")


def test_kernels_are_checked_by_the_blind_audit_alone(
    activate_new_model, scans, new_sample, technician, manager, classes, work
):
    version = activate_new_model()
    targeted = scans.add(new_sample("targeted"), {"good": 15, "halves": 5})
    kernels = technician.read(f"/api/samples/{targeted.sample_id}/kernels/")["results"]
    scans.label(targeted, [one["row"] for one in kernels if not one["audit"]])
    monitor_models()
    assert not Check.objects.exists()

    for number in range(2):
        sample = new_sample(f"audited-{number}")
        scans.add(sample, {"good": 20})
        picks = technician.read(f"/api/samples/{sample.pk}/kernels/", show="review")["results"]
        marks = [
            {
                "extraction": one["extraction"],
                "row": one["row"],
                "defect_class": classes["ergot"],
            }
            for one in picks
        ]
        technician.send(f"/api/samples/{sample.pk}/labels/", marks)
        monitor_models()
        if not number:
            assert Check.objects.values_list("target", "calls", "wrong").get() == ("damaged", 10, 10)
            assert not Alarm.objects.exists()
            assert len(Check.objects.get().audited_defects) == 10
    scans.label(targeted)
    assert Alarm.objects.get().model.status == "suspended"
    assert "Correct predictions: 0 of 20 checked" in technician.page(f"/models/{version}/monitoring/")

    schedule = manager.send("/api/schedules/", {"model": version})
    assert schedule["new_references"] == 60
    technician.send("/api/comparisons/", {"champion": version, "challenger": version}, expect=400)
    rival = ModelVersion.objects.get(pk=version)
    rival.pk, rival.version, rival.status = None, 2, "candidate"
    rival.save()
    technician.send("/api/comparisons/", {"champion": version, "challenger": rival.pk})
    manager.send(f"/api/schedules/{schedule['id']}/run/")
    work()
    scheduled, asked = Comparison.objects.all()
    assert [(one["target"], one["rows"]) for one in asked.differences] == [("sound", 15), ("damaged", 45)]
    assert (asked.verdict, scheduled.verdict) == ("too-few", "too-few")


def test_weighing_the_paddy_before_scanning_it_gives_no_rate_away(manager, technician, tmp_path, new_sample):
    mill = RiceMill(manager, tmp_path)
    mill.season()
    mill.activate(mill.train(recipes=["plsr"], analytes=["HRR"]))
    set_value(technician, sample := new_sample("weighed", crop=mill.crop), "paddy_mass", 200)
    mill.scan(sample.code, mill.spectra[43])
    set_value(technician, sample, "head_mass", 110)
    assert [check.measured for check in Check.objects.all()] == [55]
