"""Users at work while workers are killed at random; then the throughput of two workers against one.

It runs the commands of docker-compose.yml on the loopback address, with a PostgreSQL and a Redis of its own,
and simulated scans. It needs the test extra, and two idle cores for the ratio to mean anything.
"""

import argparse
import random
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import requests
from django.conf import settings

from analysis.simulate.barley import simulate_scan
from tests.support.live import PASSWORD, wait_for
from tests.support.stack import compose_up

KERNELS = {"good": 135, "halves": 15}
PAGES = ("/", "/samples/", "/captures/", "/jobs/", "/jobs/status/")
PAUSE_S = (0.5, 2.5)  # between a user's clicks
KILL_EVERY_S = (5, 15)
PATIENCE_S = 1800


@dataclass
class Tally:
    seconds: list[float] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    kills: int = 0


class User:
    """Someone at a browser."""

    def __init__(self, url: str, number: int, tally: Tally) -> None:
        self.url, self.tally, self.chance = url, tally, random.Random(number)
        self.browser = requests.Session()
        self.browser.get(f"{url}/login/")
        self.send("POST", "/login/", data={"username": "technician", "password": PASSWORD})

    def send(self, method: str, path: str, **content: Any) -> requests.Response:
        time.sleep(self.chance.uniform(*PAUSE_S))
        headers = {"X-CSRFToken": self.browser.cookies["csrftoken"] or ""}
        answer = self.browser.request(
            method, self.url + path, headers=headers, allow_redirects=False, **content
        )
        if path != "/login/":  # a password's hash is slow on purpose
            self.tally.seconds.append(answer.elapsed.total_seconds())
        if not answer.ok or (answer.is_redirect and path != "/login/"):
            self.tally.errors.append(f"{method} {path}: {answer.status_code}")
        return answer

    def receive(self, code: str, scan: bytes) -> None:
        sample = self.send("POST", "/api/samples/", json={"code": code}).json()["id"]
        file = (f"{code}.png", scan + code.encode())  # bytes after its end make it another file
        self.send(
            "POST", "/api/captures/", data={"sample": sample, "pipeline": "kernels"}, files={"files": file}
        )
        self.send("POST", f"/api/samples/{sample}/values/", json=[{"analyte": "moisture", "value": 12.5}])
        self.send("GET", self.chance.choice(PAGES))
        self.send("GET", f"/samples/{sample}/")


def scan_file(folder: Path, counts: dict[str, int], seed: int) -> Path:
    path = folder / f"{seed}.png"
    simulate_scan(counts, dpi=400, size_mm=(130, 130), touching=0, seed=seed).save(path)
    return path


@contextmanager
def killing_workers(lab: Any, tally: Tally) -> Iterator[None]:
    ended, chance = threading.Event(), random.Random(0)

    def kill() -> None:
        while not ended.wait(chance.uniform(*KILL_EVERY_S)):
            with suppress(IndexError, psutil.NoSuchProcess):
                chance.choice(lab.workers("analysis")).kill()
                tally.kills += 1

    with ThreadPoolExecutor(1) as background:
        killer = background.submit(kill)
        try:
            yield
        finally:
            ended.set()
        killer.result()


def wait_until_idle(lab: Any) -> None:
    unfinished = "SELECT count(*) FROM jobs_job WHERE status IN ('queued', 'running')"
    wait_for(lambda: lab.rows(unfinished) == [(0,)], PATIENCE_S, every_s=1)


def hold_users(lab: Any, scan: bytes, users: int, captures: int) -> bool:
    def shift(number: int) -> None:
        user = User(lab.url, number, tally)
        for code in range(number, captures, users):
            user.receive(f"load-{code}", scan)

    tally, started = Tally(), time.monotonic()
    with killing_workers(lab, tally), ThreadPoolExecutor(users) as people:
        list(people.map(shift, range(users)))
        wait_until_idle(lab)
    results = lab.rows(
        "SELECT (SELECT count(*) FROM captures_extraction WHERE capture_id = c.id),"
        " (SELECT count(*) FROM results_prediction WHERE sample_id = c.sample_id)"
        " FROM captures_capture c WHERE name LIKE 'load-%'"
    )
    lost = captures - sum(min(counts) > 0 for counts in results)
    doubled = sum(max(counts) > 1 for counts in results)
    ((repeated,),) = lab.rows("SELECT count(*) FROM jobs_job WHERE attempts > 1")
    median_ms, slow_ms = 1000 * np.percentile(tally.seconds, [50, 95])
    print(f"{users} users, {captures} captures, {time.monotonic() - started:.0f} s")
    print(f"  {len(tally.seconds)} requests: median {median_ms:.0f} ms, 95% under {slow_ms:.0f} ms")
    print(f"  {tally.kills} workers killed, {repeated} jobs started again")
    print(
        f"  {len(tally.errors)} error pages, {lost} results lost, {doubled} doubled",
        *tally.errors[:10],
        sep="\n",
    )
    return not (tally.errors or lost or doubled)


def captures_per_second(lab: Any, workers: int, captures: int) -> float:
    """Of measuring and predicting a queue that is full before the workers start on it."""
    lab.stop("analysis")
    lab.start(*["analysis"] * workers)
    listed = lab.api(f"/api/captures/?search=load-&page_size={captures}")["results"]
    for _round in ("which sees every worker warmed up", "which counts"):
        processes = wait_for(lambda: len(found := lab.workers("analysis")) == workers and found)
        for process in processes:
            process.suspend()
        for capture in listed:
            lab.api(f"/api/captures/{capture['id']}/measure/", {})
        started = time.time()
        for process in processes:
            process.resume()
        wait_until_idle(lab)
    ((ended,),) = lab.rows("SELECT max(finished_at) FROM jobs_job")
    return len(listed) / (ended.timestamp() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=20)
    parser.add_argument("--captures", type=int, default=500)
    size = parser.parse_args()
    settings.configure()  # the tests' uploads are encoded by Django
    with tempfile.TemporaryDirectory() as folder, compose_up(Path(folder) / "home") as lab:
        lab.add_users()
        lab.start("analysis")
        seeds = count()
        lab.activate_model(lambda kind: scan_file(Path(folder), {kind: 30}, next(seeds)))
        held = hold_users(lab, scan_file(Path(folder), KERNELS, 100).read_bytes(), size.users, size.captures)
        one, two = (captures_per_second(lab, workers, min(size.captures, 60)) for workers in (1, 2))
    print(f"Captures a second: one worker {one:.2f}, two workers {two:.2f}, {two / one:.2f}× as many")
    sys.exit(0 if held else 1)


if __name__ == "__main__":
    main()
