"""Timing that compares two ways of doing a job within one run."""

import time
from collections.abc import Callable


def best_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time: other work on the machine only ever adds to it."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def print_ratio(title: str, plain_seconds: float, our_seconds: float) -> None:
    ratio = plain_seconds / our_seconds
    print(f"{title}: plain {plain_seconds:.3f} s, GrainQC {our_seconds:.3f} s, {ratio:.1f}× faster")
