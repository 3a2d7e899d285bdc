"""Spreading work that releases the GIL over the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import cv2

Task = TypeVar("Task")
Result = TypeVar("Result")


def in_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Return `work`'s result for each task, in order. For work that releases the GIL.

    It uses as many threads as OpenCV, so a worker that limits OpenCV's threads limits these too.
    """
    threads = min(cv2.getNumThreads(), len(tasks))
    if threads <= 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tasks))
