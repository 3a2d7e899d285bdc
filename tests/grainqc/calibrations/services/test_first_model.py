from datetime import timedelta

from django.db.models import F

from grainqc.calibrations.models import ModelVersion, TrainingRun
from grainqc.calibrations.services.first_model import PAUSE
from grainqc.captures.models import Label
from grainqc.celery import app
from grainqc.jobs.models import Job


def runs_started():
    app.tasks[app.conf.beat_schedule["first models"]["task"]].run()
    return TrainingRun.objects.count()


def let_time_pass():
    Label.objects.update(at=F("at") - PAUSE)
    TrainingRun.objects.update(created_at=F("created_at") - PAUSE)


def test_enough_labels_train_one_candidate_and_tell_the_manager(manager, scans, new_sample, work, mailbox):
    manager.user.email = "manager@example.com"
    manager.user.save()
    for number in range(3):
        let_time_pass()
        assert runs_started() == 0  # too few samples
        scans.label(scans.add(new_sample(f"T-{number}"), {"good": 35, "halves": 11}))
    assert runs_started() == 0  # somebody may still be labelling
    let_time_pass()
    assert runs_started() == runs_started() == 1

    Job.objects.filter(pk=TrainingRun.objects.get().job_id).update(status=Job.Status.FAILED)
    assert runs_started() == 1
    scans.label(scans.add(new_sample("more"), {"good": 90, "halves": 10}))
    let_time_pass()
    assert runs_started() == 2

    work()
    candidate = ModelVersion.objects.get(status=ModelVersion.Status.CANDIDATE)
    assert f"{candidate} is waiting for a decision" in manager.page("/")
    assert len(mailbox.messages) == 1
    Label.objects.update(at=TrainingRun.objects.first().created_at + timedelta(microseconds=1))
    let_time_pass()
    assert runs_started() == 2
