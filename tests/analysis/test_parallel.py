import os
import threading

import cv2
import pytest

from analysis import parallel


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr("analysis.parallel.MIN_PARALLEL_SECONDS", 0)
    threads = cv2.getNumThreads()
    cv2.setNumThreads(2)
    yield
    cv2.setNumThreads(threads)


def test_work_in_a_thread_starts_no_more_threads(eager):
    def threads_used(_):
        return {threading.get_ident(), *parallel.map_in_threads(lambda _: threading.get_ident(), range(4))}

    assert [len(used) for used in parallel.map_in_threads(threads_used, range(2))] == [1, 1]
    assert len(threads_used(0)) > 1


def test_a_short_job_starts_no_process():
    assert set(parallel.map_in_processes(lambda _: os.getpid(), range(20))) == {os.getpid()}


def test_processes_keep_the_order(eager):
    assert parallel.map_in_processes(str, range(50)) == [str(number) for number in range(50)]
    assert cv2.getNumThreads() == 2


def test_the_first_error_comes_back_from_a_process(eager):
    with pytest.raises(ValueError, match="first"):
        parallel.map_in_processes(int, [*"12345", "first", "second"])
