"""Pages, API lists and exports with 10,000 and 100,000 samples; on PostgreSQL if DATABASE_URL is set.

Each simulated sample has a lot, ten lab values, a capture, a job and a prediction; 99% have a certificate.
"""

from functools import partial

from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.empty_lab import empty_lab, logged_in
from benchmarks.timing import best_seconds

SIZES = (10_000, 100_000)
MOST_GROWTH, AIM_MS = 2, 200
EXPORTS = ("/samples/?export=csv", "/samples/?export=xlsx&cultivar=1")  # the second has a sixth of the rows


def main() -> None:
    from tests.support.full_lab import FullLab, busy_pages

    lab = FullLab()
    client = logged_in(lab.manager)

    def fetch(url: str) -> None:
        answer = client.get(url)
        assert answer.status_code == 200, url

    def timed(url: str) -> tuple[float, int]:
        with CaptureQueriesContext(connection) as queries:
            fetch(url)
        count = len(queries)
        return 1000 * best_seconds(partial(fetch, url), 2), count

    pages, exports = [], []
    for size in SIZES:
        lab.grow_to(size, lab.add_lab_values, lab.add_captures, lab.add_results)
        pages.append({url: timed(url) for url in busy_pages(lab)})
        exports.append({url: best_seconds(partial(fetch, url), 1) for url in EXPORTS})
    report(*pages)
    for url in EXPORTS:
        print(f"{url}: {exports[0][url]:.1f} s, then {exports[1][url]:.1f} s")


def report(small: dict[str, tuple[float, int]], large: dict[str, tuple[float, int]]) -> None:
    print(f"{connection.vendor:<44}{SIZES[0]:>9,}{SIZES[1]:>9,}  growth  queries")
    for url, (ms, queries) in large.items():
        small_ms, small_queries = small[url]
        print(f"{url:<44}{small_ms:6.0f} ms{ms:6.0f} ms{ms / small_ms:7.1f}×  {small_queries}, {queries}")
    steady = sum(large[url][0] <= MOST_GROWTH * small[url][0] for url in large)
    quick = sum(ms <= AIM_MS for ms, _ in large.values())
    print(f"Of {len(large)}: {steady} within {MOST_GROWTH}×, {quick} within {AIM_MS} ms")


if __name__ == "__main__":
    with empty_lab():
        main()
