"""A milling sheet from upload to undo, as it grows: `python -m benchmarks.lab_sheets [ROWS...]`.

The plain way saves each sample and its values through the services that the pages use. It is timed on some of
the rows, and scaled. The values are simulated.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from analysis.spreadsheets import write_csv
from benchmarks.empty_lab import empty_lab
from benchmarks.timing import print_ratio

SIZES, PLAIN_ROWS = (5_000, 50_000), 200
KEYS = ("paddy_mass", "brown_mass", "milled_mass", "head_mass")


def milling_rows(count: int) -> list[list[Any]]:
    masses_g = np.random.default_rng(0).uniform([249, 195, 170, 120], [251, 210, 185, 160], (count, 4))
    return [[f"{count}-{n}", f"P{n // 5}", *masses] for n, masses in enumerate(masses_g.round(1).tolist())]


def write_sheet(path: Path, count: int) -> None:
    with path.open("w", newline="") as stream:
        write_csv(stream, ["Sample", "Plot", *KEYS], milling_rows(count))


def timed(job: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """Seconds on the clock and on the processor, with any job that it queues."""
    from grainqc.jobs.services.worker import run_queued_jobs

    start = time.perf_counter(), time.process_time()
    job(*arguments)
    run_queued_jobs()
    return time.perf_counter() - start[0], time.process_time() - start[1]


def save_plainly() -> None:
    from grainqc.common.records import save_record
    from grainqc.samples.models import Analyte, Sample
    from grainqc.samples.services.values import ValueEntry, record_values

    analytes = [Analyte.objects.get(key=key) for key in KEYS]
    for code, plot, *masses in milling_rows(PLAIN_ROWS):
        record_values(
            save_record(Sample(code=code, group=plot)), list(map(ValueEntry, analytes, masses)), None
        )


def import_sheet(path: Path, count: int, plain_s: float) -> None:
    from grainqc.samples.models import SheetImport
    from grainqc.samples.services.imports import commit_import, undo_import, upload_sheet

    write_sheet(path, count)
    steps = {"preview": timed(upload_sheet, path, path.name, None)}
    sheet = SheetImport.objects.latest("id")
    steps["commit"] = timed(commit_import, sheet, None)
    assert sheet.values.count() == count * len(KEYS)
    steps["undo"] = timed(undo_import, sheet, None)
    print(", ".join(f"{step} {wall:.1f} s ({cpu:.1f} s of CPU)" for step, (wall, cpu) in steps.items()))
    print_ratio("preview and commit", plain_s * count / PLAIN_ROWS, steps["preview"][0] + steps["commit"][0])


if __name__ == "__main__":
    with empty_lab() as home:
        plain = timed(save_plainly)[0]
        for size in list(map(int, sys.argv[1:])) or SIZES:
            import_sheet(home / "mill.csv", size, plain)
