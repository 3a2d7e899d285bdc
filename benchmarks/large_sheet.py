"""A very large sheet on SQLite, while someone else saves: `python -m benchmarks.large_sheet [ROWS]`.

It prints the peak memory of the process that does the jobs, and how long the other writer waits. The values
are simulated.
"""

import resource
import subprocess
import sys
from collections.abc import Callable

from django.db import connection

from benchmarks.empty_lab import empty_lab
from benchmarks.lab_sheets import timed, write_sheet

ROWS = 400_000
OTHER_WRITER = """
import select, sqlite3, sys, time
database, longest_s = sqlite3.connect(sys.argv[1], timeout=3600, isolation_level=None), 0
while not select.select([sys.stdin], [], [], 0.5)[0]:
    start = time.perf_counter()
    database.executescript("BEGIN IMMEDIATE; COMMIT")
    longest_s = max(longest_s, time.perf_counter() - start)
print(longest_s)
"""


def measure(step: str, action: Callable[..., object], *arguments: object) -> None:
    command = [sys.executable, "-c", OTHER_WRITER, connection.settings_dict["NAME"]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        wall_s, cpu_s = timed(action, *arguments)
        waited_s = float(other.communicate()[0])
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(
        f"{step}: {wall_s:.0f} s ({cpu_s:.0f} s of CPU), peak so far {peak_mb:.0f} MB, "
        f"another writer waited {waited_s:.1f} s at most",
        flush=True,
    )


if __name__ == "__main__":
    with empty_lab() as home:
        from grainqc.samples.models import SheetImport
        from grainqc.samples.services.imports import commit_import, undo_import, upload_sheet

        rows, path = int(sys.argv[1]) if sys.argv[1:] else ROWS, home / "mill.csv"
        measure("writing the file", write_sheet, path, rows)
        measure("preview", upload_sheet, path, path.name, None)
        measure("import", commit_import, sheet := SheetImport.objects.get(), None)
        assert sheet.values.count() == 4 * rows
        measure("undo", undo_import, sheet, None)
        assert not sheet.values.exists()
