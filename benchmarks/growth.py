"""Time and memory at the usual size and at ten times it: `python -m benchmarks.growth [PART...]`.

The parts are kernels, spectra and sheets. The measurements are noisy copies of one simulated capture, each
moved a little by its label, so the models' accuracy means nothing.
"""

import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from django.db import connection
from threadpoolctl import threadpool_limits

from benchmarks.empty_lab import empty_lab, logged_in
from benchmarks.lab_sheets import SIZES, write_sheet

KERNELS_PER_SCAN = 500
CAPTURES = {"kernels": (40, 400), "spectra": (1000, 10_000)}
UNSIGNED_EVERY = 10  # only those samples are predicted when a model is activated

usual_cpu_s: dict[str, float] = {}


def show(title: str, job: Callable[[], object]) -> None:
    """With the jobs that it queues. Memory is the whole process's, looked at every 10 ms."""
    from grainqc.jobs.models import Job
    from grainqc.jobs.services.worker import run_queued_jobs

    process, ended, queries = psutil.Process(), threading.Event(), 0
    resident = [process.memory_info().rss]

    def watch() -> None:
        while not ended.wait(0.01):
            resident.append(process.memory_info().rss)

    def count(execute: Callable[..., Any], *query: Any) -> Any:
        nonlocal queries
        queries += 1
        return execute(*query)

    threading.Thread(target=watch, daemon=True).start()
    started_s, cpu_before_s = time.perf_counter(), time.process_time()
    with connection.execute_wrapper(count):
        job()
        run_queued_jobs()
    wall_s, cpu_s = time.perf_counter() - started_s, time.process_time() - cpu_before_s
    ended.set()
    assert not (errors := list(Job.objects.filter(status="failed").values_list("error"))), errors
    growth = f" (×{cpu_s / usual_cpu_s[title]:.1f})" if title in usual_cpu_s else ""
    usual_cpu_s.setdefault(title, cpu_s)
    memory = f"from {resident[0] / 1e6:,.0f} to at most {max(resident) / 1e6:,.0f} MB"
    print(
        f"  {title}: {wall_s:.1f} s, {cpu_s:.2f} s of CPU{growth}, {queries:,} queries, {memory}", flush=True
    )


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
    from grainqc.captures.models import Extraction
    from grainqc.captures.selectors import measurements_of
    from grainqc.captures.services.extraction import store_features
    from grainqc.samples.models import LabValue

    features, positions = measurements_of(first := lab.scan.extraction)
    rows = np.arange(KERNELS_PER_SCAN if lab.scan.pipeline_spec.labels_objects else len(features))
    effect = np.random.default_rng(0).normal(0, 0.002, len(features.columns))
    proteins = dict(LabValue.objects.filter(analyte__key="protein").values_list("sample", "number"))
    copies = list(Extraction.objects.filter(features_sha256=first.features_sha256).exclude(pk=first.pk))
    for copy in copies:
        labels = np.full(len(rows), 5 * float(proteins[copy.pk] or 0) - 65) if proteins else rows % 2
        noise = np.random.default_rng(copy.pk).normal(1, 0.01, (len(rows), len(effect)))
        values = features.values[rows % len(features)] * (noise + np.outer(labels, effect))
        varied = replace(features, values=values.astype(np.float32))
        copy.features_sha256 = store_features(varied, positions[rows % len(features)])
        copy.object_count = len(rows)
    Extraction.objects.bulk_update(copies, ["features_sha256", "object_count"], 500)


def time_model(lab: Any) -> None:
    from analysis.learning.dataset import Dataset
    from grainqc.calibrations.models import TrainingRun
    from grainqc.calibrations.selectors.datasets import collect_training_set
    from grainqc.calibrations.selectors.versions import load_model
    from grainqc.calibrations.services.registry import activate_model
    from grainqc.calibrations.services.training import start_training
    from grainqc.common.storage import store_output, stored_path
    from grainqc.samples.models import Analyte, Sample

    wanted: dict[str, Any] = {"instrument": lab.scan.instrument, "recipes": ["auto"]}
    if not lab.scan.pipeline_spec.labels_objects:
        wanted["analytes"] = Analyte.objects.filter(key="protein")
    show("the training job", lambda: start_training(lab.manager, lab.scan.pipeline, **wanted))
    run = TrainingRun.objects.latest("id")
    show("of which, freezing the dataset", lambda: store_output(collect_training_set(run).dataset.save))
    assert run.dataset
    dataset, version = Dataset.load(stored_path(run.dataset.sha256)), run.versions.get()
    show("predicting all rows at once", lambda: load_model(version).predict(dataset.features, dataset.names))
    unsigned = list(Sample.objects.values_list("pk", flat=True))[::UNSIGNED_EVERY]
    Sample.objects.update(locked_at=run.created_at)
    Sample.objects.filter(pk__in=unsigned).update(locked_at=None)
    show("activating, and predicting a tenth of the samples", lambda: activate_model(version, lab.manager))
    client = logged_in(lab.manager)
    show("exporting the samples", lambda: client.get("/samples/?export=csv"))


def grow_captures(pipeline: str) -> None:
    from tests.support.full_lab import FullLab

    lab = FullLab(pipeline)
    of_objects = lab.scan.pipeline_spec.labels_objects
    for captures in CAPTURES[pipeline]:
        lab.grow_to(
            captures, lab.add_captures, (lambda: add_labels(lab)) if of_objects else lab.add_lab_values
        )
        vary_measurements(lab)
        print(f"{captures * KERNELS_PER_SCAN:,} labelled kernels" if of_objects else f"{captures:,} spectra")
        time_model(lab)


def grow_sheets(path: Path) -> None:
    from grainqc.jobs.services.worker import run_queued_jobs
    from grainqc.samples.models import SheetImport
    from grainqc.samples.services.imports import commit_import, upload_sheet

    run_queued_jobs()  # its imports are no part of the first sheet's time
    for rows in SIZES:
        write_sheet(path, rows)
        print(f"A milling sheet of {rows:,} rows")
        show("previewing", lambda: upload_sheet(path, path.name, None))
        show("storing", lambda: commit_import(SheetImport.objects.latest("id"), None))


def run_apart(part: str) -> str:
    """A process can hold only one lab."""
    return subprocess.check_output([sys.executable, "-m", "benchmarks.growth", part], text=True)


if __name__ == "__main__":
    parts = sys.argv[1:] or [*CAPTURES, "sheets"]
    if len(parts) == 1:
        with empty_lab() as home, threadpool_limits(1):  # as in a worker
            grow_captures(parts[0]) if parts[0] in CAPTURES else grow_sheets(home / "mill.csv")
    else:
        with ThreadPoolExecutor(2) as pool:  # each part trains on one core
            for output in pool.map(run_apart, parts):
                print(output, end="", flush=True)
