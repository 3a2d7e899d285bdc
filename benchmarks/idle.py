"""What an idle `serve` costs, and how soon it starts a job: `python -m benchmarks.idle`."""

import statistics
import time
from datetime import datetime

import psutil

from benchmarks.empty_lab import serving_lab
from tests.support.live import LiveLab

SETTLE_S, IDLE_S, JOBS = 25, 60, 30
TIME_JOBS = f"""
import time
from grainqc.jobs.models import Task
from grainqc.jobs.services.queueing import enqueue
from grainqc.samples.models import Sample
sample = Sample.objects.create(code="idle", crop_id=1)
for _ in range({JOBS}):
    enqueue(Task.PREDICT_SAMPLE, sample.pk, "Nothing to predict", None)
    time.sleep(0.313)
"""


def idle_percent(lab: LiveLab) -> dict[str, float]:
    """The share of one core that each process takes."""
    server = psutil.Process(lab.process.pid)
    processes = {"web": server} | {child.cmdline()[-1]: child for child in server.children()}
    before = {role: sum(process.cpu_times()[:2]) for role, process in processes.items()}
    time.sleep(IDLE_S)
    return {role: 100 * (sum(one.cpu_times()[:2]) - before[role]) / IDLE_S for role, one in processes.items()}


def job_ms(lab: LiveLab) -> float:
    """The median time from queueing to the end of a job that has nothing to do."""
    lab.succeed("shell", "--no-imports", "-c", TIME_JOBS)
    jobs = lab.api("/api/jobs/?status=done")["results"]
    times = [[datetime.fromisoformat(job[at]) for at in ("created_at", "finished_at")] for job in jobs]
    return 1000 * statistics.median((end - start).total_seconds() for start, end in times)


if __name__ == "__main__":
    with serving_lab() as lab:
        time.sleep(SETTLE_S)
        shares = idle_percent(lab)
        parts = ", ".join(f"{role} {share:.2f}" for role, share in shares.items())
        print(f"idle: {sum(shares.values()):.2f}% of a core ({parts})")
        print(f"an empty job, from queueing to its end: {job_ms(lab):.0f} ms")
