"""Whatever breaks, an upload ends in exactly one result, or in one failure that can be tried again."""

import os
import signal
import socket
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
import redis
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from grainqc.common.storage import sha256_of
from tests.support.live import LiveLab, embedded_environment, is_alive, wait_for

pytestmark = pytest.mark.slow
codes = count()


def new_sample(lab):
    return lab.api("/api/samples/", {"code": f"S-{next(codes)}"})["id"]


def assert_takes_typed_results(lab):
    typed = lab.api(f"/api/samples/{new_sample(lab)}/values/", [{"analyte": "moisture", "value": 12.5}])
    assert [entry["value"] for entry in typed] == [12.5]


def assert_measured_once(lab, *captures):
    for path in captures:
        capture = lab.finished(path)
        assert (capture["status"], capture["object_count"]) == ("done", 12), capture["error"]
        assert lab.rows(f"SELECT count(*) FROM captures_extraction WHERE capture_id = {capture['id']}") == [
            (1,)
        ]


def job_of(lab, path):
    return f"/api/jobs/{lab.api(path)['job']}/"


def stored_in(lab, sha256):
    (folder := lab.home / "files" / sha256[:2]).mkdir(parents=True, exist_ok=True)
    return folder / sha256


@contextmanager
def stalling(lab, sha256):
    """A worker that opens this stored file waits there, so a fault surely comes in the middle of its job."""
    (mark := stored_in(lab, sha256).with_suffix(".stall")).touch()
    try:
        yield
    finally:
        mark.unlink()


def worker_in(lab, job, attempt):
    wait_for(lambda: (found := lab.api(job))["status"] == "running" and found["attempts"] == attempt)
    time.sleep(1)  # it is now waiting for the file
    (worker,) = lab.workers(lab.api(job)["queue"])
    return worker


@contextmanager
def frozen(*processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


def idle_worker(lab):
    """Idle, and so in no transaction that would stay open if it were frozen."""
    wait_for(
        lambda: not any(queue["waiting"] + queue["running"] for queue in lab.api("/api/status/")["queues"])
    )
    return wait_for(lambda: lab.workers("analysis"))[0]


def test_a_worker_killed_during_extraction_is_missed_at_once(lab, new_scan):
    scan = new_scan()
    with stalling(lab, sha256_of(scan)):
        capture = lab.upload(scan, new_sample(lab))
        worker = worker_in(lab, job := job_of(lab, capture), attempt=1)
    worker.kill()
    wait_for(lambda: (found := lab.api(job))["status"] == "queued" or found["attempts"] == 2, seconds=10)
    assert_measured_once(lab, capture)
    assert lab.api(job)["attempts"] == 2


def test_a_worker_killed_during_training_leaves_one_model(lab, new_scan):
    lab.add_trays(new_scan)
    ((features,),) = lab.rows("SELECT features_sha256 FROM captures_extraction ORDER BY id DESC LIMIT 1")
    with stalling(lab, features):
        worker = worker_in(lab, job_of(lab, run := lab.start_training()), attempt=1)
        assert_measured_once(lab, lab.upload(new_scan(), new_sample(lab)))  # no truck waits for training
    worker.kill()
    assert lab.finished(run)["status"] == "done"
    assert lab.api("/api/models/")["count"] == 1


def test_a_file_that_kills_its_worker_fails_visibly_and_the_queue_moves_on(lab, new_scan):
    poison = new_scan()
    (mark := stored_in(lab, sha256_of(poison)).with_suffix(".poison")).touch()
    poisoned, next_in_line = (lab.upload(scan, new_sample(lab)) for scan in (poison, new_scan()))
    assert "This job was interrupted 3 times" in lab.finished(poisoned)["error"]
    assert_measured_once(lab, next_in_line)
    mark.unlink()
    assert lab.api("/api/status/")["failures"][0]["id"] == lab.api(poisoned)["job"]
    lab.api(f"{job_of(lab, poisoned)}retry/", {})
    assert_measured_once(lab, poisoned)


def test_cancelling_a_job_that_hangs_frees_its_worker(stack, new_scan):
    endless = new_scan()
    with stalling(stack, sha256_of(endless)):
        hanging, next_in_line = (stack.upload(scan, new_sample(stack)) for scan in (endless, new_scan()))
        worker_in(stack, job := job_of(stack, hanging), attempt=1)
        stack.api(f"{job}cancel/", {})
        assert_measured_once(stack, next_in_line)


def test_messages_that_come_twice_change_nothing(lab, new_scan):
    with frozen(idle_worker(lab)):
        capture = lab.upload(new_scan(), new_sample(lab))
        again = "from grainqc.jobs.services.queueing import wake_worker\n" + 5 * "wake_worker('analysis')\n"
        lab.succeed("shell", "--no-imports", "-c", again)
    assert_measured_once(lab, capture)
    assert lab.api(job_of(lab, capture))["attempts"] == 1


def test_jobs_outlast_a_redis_that_is_flushed_and_stopped(stack, new_scan):
    idle_worker(stack)
    stack.stop("analysis")
    captures = [stack.upload(new_scan(), new_sample(stack)) for _ in range(3)]
    broker = redis.from_url(stack.environment["REDIS_URL"])
    assert broker.llen("analysis") >= 3
    broker.flushall()
    stack.stop("redis")

    captures.append(stack.upload(new_scan(), new_sample(stack)))
    assert_takes_typed_results(stack)
    assert not stack.api("/api/status/")["broker_answers"]

    stack.start("analysis", "redis")
    assert_measured_once(stack, *captures)


def test_running_workers_find_a_restarted_redis(stack, new_scan):
    idle_worker(stack)
    stack.stop("redis")
    capture = stack.upload(new_scan(), new_sample(stack))
    stack.start("redis")
    assert_measured_once(stack, capture)


def test_uploads_do_not_wait_for_a_redis_that_hangs(stack, new_scan):
    with frozen(psutil.Process(stack.running["redis"][0].pid)):
        captures = [stack.upload(new_scan(), new_sample(stack)) for _ in range(3)]
        assert_takes_typed_results(stack)
    assert_measured_once(stack, *captures)


def test_work_goes_on_after_postgresql_restarts(stack, new_scan):
    with frozen(idle_worker(stack)):
        captures = [stack.upload(new_scan(), new_sample(stack)) for _ in range(10)]
    stack.finished(captures[0])
    stack.stop("postgres")
    with pytest.raises(AssertionError, match=r"503 .*The database does not answer"):
        stack.api(captures[0])
    time.sleep(2)
    stack.start("postgres")
    assert_measured_once(stack, *captures)


@contextmanager
def disk_filled(lab, leaving_bytes):
    if not lab.home.is_mount():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("it takes the right to mount a small disk")
    filler = lab.home / "filler"
    with suppress(OSError):
        filler.write_bytes(bytes(psutil.disk_usage(lab.home).free - leaving_bytes))
    try:
        yield
    finally:
        filler.unlink()


def test_a_nearly_full_disk_refuses_uploads_but_takes_typed_results(lab, new_scan):
    sample, scan = new_sample(lab), new_scan()
    with disk_filled(lab, leaving_bytes=50 * 10**6):
        with pytest.raises(AssertionError, match=r"507 .*disk is full"):
            lab.upload(scan, sample)
        assert_takes_typed_results(lab)
    assert lab.api(f"/api/captures/?sample={sample}")["count"] == 0
    assert_measured_once(lab, lab.upload(scan, sample))


def test_a_disk_that_fills_during_a_job_leaves_nothing_half_saved(lab, new_scan):
    with frozen(worker := idle_worker(lab)):
        capture = lab.upload(new_scan(), new_sample(lab))
        with disk_filled(lab, leaving_bytes=0):
            worker.resume()
            with suppress(AssertionError):  # SQLite is on that disk too, and may be unable to note a failure
                wait_for(lambda: lab.api(capture)["status"] == "failed", seconds=10)
            assert lab.api(capture)["extraction"] is None
    if (ended := lab.finished(capture))["status"] == "failed":
        assert "disk is full" in ended["error"]
        lab.api(f"{job_of(lab, capture)}retry/", {})
    assert_measured_once(lab, capture)


@pytest.mark.parametrize("missing_bytes", [30, 5000])
def test_an_upload_that_is_broken_off_leaves_nothing(lab, new_scan, missing_bytes):
    sample, scan, address = new_sample(lab), new_scan(), urlsplit(lab.url)
    with scan.open("rb") as whole, new_scan().open("rb") as cut:
        body = encode_multipart(BOUNDARY, {"sample": sample, "pipeline": "kernels", "files": [whole, cut]})
    head = (
        f"POST /api/captures/batch/ HTTP/1.1\r\nHost: {address.netloc}\r\nContent-Length: {len(body)}\r\n"
        f"Authorization: Token {lab.tokens['technician']}\r\nContent-Type: {MULTIPART_CONTENT}\r\n\r\n"
    )
    with socket.create_connection((address.hostname, address.port), timeout=60) as connection:
        connection.sendall(head.encode() + body[:-missing_bytes])
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12) in (b"", b"HTTP/1.1 400")
    assert lab.api(f"/api/captures/?sample={sample}")["count"] == 0
    wait_for(lambda: not list((lab.home / "tmp").glob("*.upload*")), seconds=20)
    assert_measured_once(lab, lab.upload(scan, sample))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
def test_the_server_leaves_no_process_behind_and_its_job_is_taken_up_again(tmp_path, new_scan, ending):
    environment = embedded_environment(tmp_path) | {"PYTHONPATH": str(Path(__file__).with_name("poison"))}
    lab, scan = LiveLab(tmp_path, environment), new_scan()
    with lab.serving(), stalling(lab, sha256_of(scan)):
        lab.add_users()
        capture = lab.upload(scan, new_sample(lab))
        worker_in(lab, job_of(lab, capture), attempt=1)
        children = psutil.Process(lab.process.pid).children(recursive=True)
        assert len(children) >= 3
        lab.process.send_signal(ending)
        lab.process.wait(30)
        wait_for(lambda: not any(is_alive(child.pid) for child in children), seconds=30)
    with lab.serving():
        assert_measured_once(lab, capture)
