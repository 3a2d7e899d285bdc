import errno
import os
import socket
import time
from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from analysis.errors import BadInputError
from grainqc.celery import app
from grainqc.common.storage import clear_stale_scratch
from grainqc.jobs import tasks
from grainqc.jobs.models import Job
from grainqc.jobs.services.maintenance import record_backup_time, sweep_jobs
from grainqc.jobs.services.queueing import enqueue, wake_worker
from grainqc.jobs.services.worker import _WORK, ClaimLostError, claim_job, run_next_job
from grainqc.samples.models import Supplier


def add_supplier(run):
    with run.commit():
        Supplier.objects.create(name=f"Farm {run.job.pk}, attempt {run.job.attempts}")


@pytest.fixture
def queue(db, monkeypatch):
    """`queue(work)` is a waiting job that does `work`."""

    def add(work=add_supplier, queue="analysis"):
        monkeypatch.setitem(_WORK, work.__name__, work)
        return enqueue(work.__name__, 1, "A test", None, queue)

    return add


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    settings.HOME = tmp_path
    for folder in ("alive", "tmp"):
        (tmp_path / folder).mkdir()
    return tmp_path


@pytest.fixture
def sent(monkeypatch):
    """The queue of each message to the broker."""
    queues = []
    monkeypatch.setattr("grainqc.jobs.services.queueing._broker_backoff_until", 0.0)
    monkeypatch.setattr(app, "send_task", lambda _task, _args, queue: queues.append(queue))
    return queues


def fresh(job):
    return Job.objects.get(pk=job.pk)


def fall_silent(job, seconds):
    Job.objects.filter(pk=job.pk).update(heard_at=timezone.now() - timedelta(seconds=seconds))


def show_life(home, role, pid=1, seconds_ago=0):
    (path := home / "alive" / f"{role}@{socket.gethostname()}@{pid}").touch()
    os.utime(path, (time.time() - seconds_ago,) * 2)


def test_only_one_worker_gets_a_job(queue):
    job = queue()
    assert claim_job(job)
    assert claim_job(job) is None
    assert fresh(job).attempts == 1


def test_a_message_that_comes_twice_gives_one_result(queue):
    queue()
    tasks.work("analysis")
    tasks.work("analysis")
    assert Supplier.objects.count() == 1


def test_a_worker_takes_the_oldest_job_of_its_own_queue_and_asks_for_the_next(queue, sent):
    jobs = [queue(queue="training"), queue(), queue()]
    tasks.work("analysis")
    assert [fresh(job).status for job in jobs] == ["queued", "done", "queued"]
    assert sent == ["analysis"]


def test_no_worker_is_woken_before_the_commit(queue, sent, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        queue()
        assert sent == []
    assert sent == ["analysis"]


def test_a_dead_broker_fails_nothing_and_is_waited_for_once(sent, monkeypatch):
    def refuse(*_args, queue):
        sent.append(queue)
        raise ConnectionError

    monkeypatch.setattr(app, "send_task", refuse)
    for _ in range(3):
        wake_worker("analysis")
    assert sent == ["analysis"]


def test_the_sweep_tells_a_dead_worker_from_a_late_one(queue):
    dead, late = claim_job(queue()), claim_job(queue())
    with late.heartbeat():
        for run in (dead, late):
            fall_silent(run.job, 10)
        sweep_jobs()
    assert [fresh(run.job).status for run in (dead, late)] == ["queued", "running"]


def test_a_worker_that_was_given_up_cannot_store_a_second_result(queue):
    cut_off = claim_job(job := queue())
    with cut_off.heartbeat():
        fall_silent(job, 60)
        sweep_jobs()
        assert run_next_job("analysis")
        with pytest.raises(ClaimLostError):
            add_supplier(cut_off)
    assert [supplier.name for supplier in Supplier.objects.all()] == [f"Farm {job.pk}, attempt 2"]


def test_after_three_dead_workers_a_job_fails_and_can_be_tried_again(queue, technician, work):
    job = queue()
    for _ in range(3):
        assert claim_job(job)
        fall_silent(job, 10)
        sweep_jobs()
    page = technician.page(job.get_absolute_url())
    assert "This job was interrupted 3 times" in page
    assert "Try again" in page
    technician.send(f"/api/jobs/{job.pk}/retry/")
    work()
    assert (fresh(job).status, fresh(job).error) == ("done", "")
    technician.send(f"/api/jobs/{job.pk}/retry/", expect=409)


def test_the_sweep_wakes_as_many_workers_as_are_idle(queue, sent, home):
    jobs = [queue() for _ in range(5)] + [queue(queue="training")]
    claim_job(jobs[0])
    for pid, seconds_ago in enumerate([0, 0, 0, 300]):
        show_life(home, "analysis", pid, seconds_ago)
    sweep_jobs()
    assert sent == ["analysis"] * 2


def test_a_cancelled_job_stores_nothing(queue, technician, viewer):
    run = claim_job(job := queue())
    viewer.send(f"/api/jobs/{job.pk}/cancel/", expect=403)
    assert technician.send(f"/api/jobs/{job.pk}/cancel/")["error"] == "Cancelled by technician."
    with pytest.raises(ClaimLostError):
        add_supplier(run)
    assert not Supplier.objects.exists()
    technician.send(f"/api/jobs/{job.pk}/cancel/", expect=409)


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (BadInputError("scan.png: it is blank."), "failed", "scan.png: it is blank."),
        (OSError(errno.ENOSPC, "No space left on device"), "failed", "disk is full"),
        (MemoryError(), "failed", "stopped unexpectedly (MemoryError)"),
        (OperationalError("the connection is lost"), "running", ""),  # and the sweep queues it again
    ],
)
def test_an_error_while_storing_leaves_no_part_of_a_result(queue, work, error, status, message):
    def break_off(run):
        with run.commit():
            Supplier.objects.create(name="Half a result")
            raise error

    job = queue(break_off)
    work()
    assert fresh(job).status == status
    assert message in fresh(job).error
    assert not Supplier.objects.exists()


def test_only_old_scratch_is_cleared(home):
    for name in ("old", "new"):
        (home / "tmp" / name).mkdir()
        (home / "tmp" / name / "part").touch()
        (home / "tmp" / f"{name}.upload").touch()
    for path in (home / "tmp").glob("old*"):
        os.utime(path, (time.time() - 25 * 3600,) * 2)
    clear_stale_scratch()
    assert sorted(path.name for path in (home / "tmp").iterdir()) == ["new", "new.upload"]


def test_the_status_page_says_what_is_missing(queue, technician, home):
    queue()
    claim_job(queue()).fail("It would not do.")
    show_life(home, "training")
    page = technician.page("/jobs/status/")
    for words in ("The analysis worker is not", "scheduler is not", "no backup", "It would not do."):
        assert words in page
    assert "The training worker is not" not in page

    show_life(home, "analysis")
    show_life(home, "scheduler")
    record_backup_time()
    status = technician.read("/api/status/")
    assert all(problem.startswith("The disk") for problem in status["problems"])
    assert [(q["queue"], q["workers"], q["waiting"]) for q in status["queues"]] == [
        ("analysis", 1, 1),
        ("training", 1, 0),
    ]
