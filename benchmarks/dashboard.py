"""The management report's time as the lab grows.

Simulated lots, each with a sample and a certificate, spread over the same three years at both sizes.
"""

import subprocess
import sys
import time
from datetime import timedelta
from functools import partial
from typing import Any

import django
from django.db import connection
from django.utils import timezone

from benchmarks.empty_lab import empty_lab, logged_in
from benchmarks.timing import best_seconds

SIZES = (10_000, 100_000)


def main() -> None:
    from tests.support.full_lab import FullLab

    lab = FullLab()
    client = logged_in(lab.manager)
    for size in SIZES:
        lab.grow_to(size, lab.add_findings)
        for days in (90, 365):
            url = f"/reports/?first={timezone.localdate() - timedelta(days - 1)}"
            command = [sys.executable, "-m", "benchmarks.dashboard", connection.settings_dict["NAME"], url]
            first, again = map(float, subprocess.check_output(command).split())
            listed = best_seconds(partial(view, client, url.replace("?", "lots/?")), 3)
            print(
                f"{connection.vendor}, {size:,} lots, {days} days: first view in a process "
                f"{1000 * first:.0f} ms, later {1000 * again:.0f} ms ({first / again:.1f}×); "
                f"its lots {1000 * listed:.0f} ms"
            )


def view(client: Any, url: str) -> None:
    assert client.get(url).status_code == 200


def time_in_new_process(database: str, url: str) -> None:
    """Print the seconds of the first view and of a later one, in a process that has only shown Today."""
    django.setup()
    connection.settings_dict["NAME"] = database
    from grainqc.accounts.models import User

    client = logged_in(User.objects.get(username="manager"))
    view(client, "/")
    start = time.perf_counter()
    view(client, url)
    print(time.perf_counter() - start, best_seconds(partial(view, client, url), 5))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        time_in_new_process(*sys.argv[1:])
    else:
        with empty_lab():
            main()
