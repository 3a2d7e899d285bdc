"""Results with 20 columns at 100,000 samples, and refreshing its cells; on PostgreSQL if DATABASE_URL is set.

The samples are simulated. Pages are compared with the plain list of samples in the same run.
"""

import time
from functools import partial

from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.empty_lab import empty_lab, logged_in
from benchmarks.timing import best_seconds

SIZES = (10_000, 100_000)
AIM_MS = 300
REFRESHED = {"LAB": 5000, "PREDICTED": 200, "KERNELS": 50}  # samples of each part
WHOLE_TABLE = (
    "/results/?view=means&by=cultivar&across=site&columns=protein,moisture",
    "/results/?view=trend&y=protein",
    "/api/results/?export=csv",
)


def main() -> None:
    from grainqc.results_table.models import Part, StaleSample
    from grainqc.results_table.services import refresh_cells
    from tests.support.full_lab import FIRST_ID, FullLab, results_pages

    lab = FullLab()
    client = logged_in(lab.manager)

    def fetch(url: str) -> None:
        assert client.get(url).status_code == 200, url

    def timed(url: str) -> tuple[float, int]:
        with CaptureQueriesContext(connection) as queries:
            fetch(url)
        count = len(queries)
        return 1000 * best_seconds(partial(fetch, url), 3), count

    runs = []
    for size in SIZES:
        lab.grow_to(size, lab.add_lab_values, lab.add_captures, lab.add_results)
        runs.append({url: timed(url) for url in ["/samples/", *results_pages(lab)]})
    small, large = runs
    print(f"{connection.vendor:<62}{SIZES[0]:>9,}{SIZES[1]:>9,}  queries  of /samples/")
    for url, (ms, queries) in large.items():
        name = url.partition("moisture_predicted&")[2] or url[:24]
        ratio = ms / large["/samples/"][0]
        print(f"{name:<62}{small[url][0]:6.0f} ms{ms:6.0f} ms  {small[url][1]}, {queries}{ratio:9.1f}×")
    print(f"Of {len(large)}: {sum(ms <= AIM_MS for ms, _ in large.values())} within {AIM_MS} ms")
    for url in WHOLE_TABLE:
        print(f"{url}: {best_seconds(partial(fetch, url), 1):.1f} s")
    for name, count in REFRESHED.items():
        stale = (StaleSample(sample_id=FIRST_ID + n, part=Part[name]) for n in range(count))
        StaleSample.objects.bulk_create(stale)
        started = time.perf_counter()
        refresh_cells([Part[name]])
        print(
            f"Refreshing {Part[name].label}: {1000 * (time.perf_counter() - started) / count:.2f} ms a sample"
        )


if __name__ == "__main__":
    with empty_lab():
        main()
