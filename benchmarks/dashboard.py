"""The management dashboard's time as the lab grows.

Simulated lots, each with a sample and a certificate, spread over the same three years at both sizes.
"""

from datetime import timedelta
from functools import partial
from typing import Any

from django.db import connection
from django.utils import timezone

from benchmarks.empty_lab import empty_lab, logged_in
from benchmarks.timing import best_seconds

SIZES = (10_000, 100_000)


def main() -> None:
    from grainqc.reports.selectors.sums import step_sums_cache
    from tests.support.full_lab import FullLab

    lab = FullLab()
    client = logged_in(lab.manager)

    def view(url: str, before: Any = None) -> None:
        if before:
            before()
        assert client.get(url).status_code == 200

    for size in SIZES:
        lab.grow_to(size, lab.add_findings)
        for days in (90, 365):
            url = f"/reports/?first={timezone.localdate() - timedelta(days - 1)}"
            first = best_seconds(partial(view, url, step_sums_cache.clear), 2)
            again = best_seconds(partial(view, url), 5)
            changed = best_seconds(partial(view, url, touch_latest), 5)
            listed = best_seconds(partial(view, url.replace("?", "lots/?")), 3)
            print(
                f"{connection.vendor}, {size:,} lots, {days} days: {1000 * again:.0f} ms; after a signing "
                f"{1000 * changed:.0f} ms; first view in a process {1000 * first:.0f} ms; "
                f"its lots {1000 * listed:.0f} ms"
            )


def touch_latest() -> None:
    """Has the effect of a signing: the latest step must be added up again."""
    from grainqc.certificates.models import Certificate

    latest = Certificate.objects.filter(current=True).order_by("-received_at").values("pk")[:1]
    Certificate.objects.filter(pk__in=latest).update(signed_at=timezone.now() + timedelta(9))


if __name__ == "__main__":
    with empty_lab():
        main()
