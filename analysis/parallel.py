"""Run many small pieces of work on all cores, in threads or in processes."""

import signal
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

Task = TypeVar("Task")
Result = TypeVar("Result")

Item = TypeVar("Item")

MAX_PROCESSES = 8
MIN_PARALLEL_SECONDS = 1.0  # for less work than this, starting processes costs more than it saves
LARGE_ITEM_SECONDS = 0.3  # a slower item uses threads itself, and several at once could fill memory
CHUNK_SECONDS = 0.1
TIMED_ITEMS = 3
THREAD_NAME = "map_in_threads"


def map_in_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Return `work`'s result for each task, in order. For work that releases the GIL.

    It uses as many threads as OpenCV, so a worker that limits OpenCV's threads limits these too. Work that is
    already in one of these threads starts no more.
    """
    threads = min(cv2.getNumThreads(), len(tasks))
    if threads <= 1 or threading.current_thread().name.startswith(THREAD_NAME):
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(threads, THREAD_NAME) as pool:
        return list(pool.map(work, tasks))


def map_in_processes(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `job`'s result for each item, in order, or raise its first error.

    For work that is mostly Python, where threads would not help. The first few items are timed, and processes
    are started only if they would save time.
    """
    results, seconds_each = [], float("inf")
    for item in items[:TIMED_ITEMS]:
        started = time.perf_counter()
        results.append(job(item))
        seconds_each = min(seconds_each, time.perf_counter() - started)  # the first also imports code
    rest, cores = items[TIMED_ITEMS:], cv2.getNumThreads()
    if cores == 1 or seconds_each > LARGE_ITEM_SECONDS or seconds_each * len(rest) <= MIN_PARALLEL_SECONDS:
        return [*results, *map(job, rest)]
    cv2.setNumThreads(1)  # this ends OpenCV's threads, which would not survive a fork
    try:
        with ProcessPoolExecutor(min(cores, MAX_PROCESSES), initializer=_init_worker) as pool:
            return [*results, *pool.map(job, rest, chunksize=1 + int(CHUNK_SECONDS / seconds_each))]
    finally:
        cv2.setNumThreads(cores)


def _init_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    cv2.setNumThreads(1)
    threadpool_limits(1)
