"""Training through the web, and a list's export, at the usual size and at ten times it: time and memory.

The measurements are noisy copies of one simulated capture.
"""

import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from django.db import connection

from benchmarks.empty_lab import empty_lab, logged_in

KERNELS_PER_SCAN = 500
CAPTURES = {"kernels": (40, 400), "spectra": (1000, 10_000)}
UNSIGNED_EVERY = 10  # only those samples are predicted when a model is activated


def show(title: str, job: Callable[[], object], memory: bool = False) -> None:
    queries: list[object] = []

    def count(execute: Callable[..., Any], *query: Any) -> Any:
        queries.append(None)
        return execute(*query)

    started = time.perf_counter()
    with connection.execute_wrapper(count):
        job()
    line = f"  {title}: {time.perf_counter() - started:.2f} s, {len(queries):,} queries"
    if memory:  # a run of its own, since tracing slows it
        tracemalloc.start()
        job()
        line += f", at most {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        tracemalloc.stop()
    print(line, flush=True)


def add_labels(lab: Any) -> None:
    from grainqc.captures.models import Label
    from tests.support.full_lab import insert_like

    rows = " UNION ".join(f"SELECT {row} AS place" for row in range(KERNELS_PER_SCAN))
    insert_like(
        Label(x=0, y=0, origin=Label.Origin.REVIEW),
        join=f"CROSS JOIN ({rows}) r",
        capture_id="n",
        row="r.place",
        defect_class_id=f"{lab.barley.defect_classes.first().pk} + r.place % 2",
        at="received_at",
    )


def vary_measurements(lab: Any) -> None:
    from grainqc.captures.measurements import keep_features, measurements_of
    from grainqc.captures.models import Extraction

    features, positions = measurements_of(first := lab.scan.extraction)
    rows = np.arange(KERNELS_PER_SCAN if lab.scan.method.labelled == "object" else len(features))
    rows %= len(features)
    copies = list(Extraction.objects.filter(features_sha256=first.features_sha256).exclude(pk=first.pk))
    for copy in copies:
        noise = np.random.default_rng(copy.pk).normal(1, 0.01, (len(rows), len(features.columns)))
        varied = replace(features, values=(features.values[rows] * noise).astype(np.float32))
        copy.features_sha256, copy.object_count = keep_features(varied, positions[rows]), len(rows)
    Extraction.objects.bulk_update(copies, ["features_sha256", "object_count"], 500)


def time_training(lab: Any) -> None:
    from grainqc.calibrations.datasets import gather
    from grainqc.calibrations.registry import activate_model
    from grainqc.calibrations.runs import start_training
    from grainqc.jobs.running import run_queued_jobs
    from grainqc.jobs.services import cancel_job
    from grainqc.samples.models import Analyte, Sample

    of_objects = lab.scan.method.labelled == "object"
    protein: dict[str, Any] = {"analytes": Analyte.objects.filter(key="protein"), "recipes": ["plsr"]}
    wanted = {} if of_objects else protein
    run = start_training(lab.manager, lab.scan.pipeline, instrument=lab.scan.instrument, **wanted)
    show("gathering", lambda: gather(run), memory=True)
    if of_objects and run.job:  # `kernel_classification` times the recipes
        cancel_job(run.job, lab.manager)
        return
    show("the whole training job", run_queued_jobs)
    unsigned = Sample.objects.filter(
        pk__in=list(Sample.objects.values_list("pk", flat=True))[::UNSIGNED_EVERY]
    )
    Sample.objects.update(locked_at=run.created_at)
    unsigned.update(locked_at=None)
    activate_model(run.versions.get(), lab.manager)
    show(f"predicting {unsigned.count():,} earlier samples", run_queued_jobs)
    client = logged_in(lab.manager)
    show("exporting the samples", lambda: client.get("/samples/?export=csv"), memory=True)


def main(pipeline: str) -> None:
    from tests.support.full_lab import FullLab

    lab = FullLab(pipeline)
    of_objects = lab.scan.method.labelled == "object"
    for captures in CAPTURES[pipeline]:
        lab.grow_to(
            captures, lab.add_captures, (lambda: add_labels(lab)) if of_objects else lab.add_lab_values
        )
        vary_measurements(lab)
        print(f"{captures * KERNELS_PER_SCAN:,} labelled kernels" if of_objects else f"{captures:,} spectra")
        time_training(lab)


if __name__ == "__main__":
    if sys.argv[1:]:
        with empty_lab():
            main(sys.argv[1])
    else:  # a process can hold only one lab
        for key in CAPTURES:
            subprocess.run([sys.executable, "-m", "benchmarks.growth", key], check=True)
