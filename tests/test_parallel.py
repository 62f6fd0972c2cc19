"""``map_parallel`` returns every result in order, and falls back to the calling process."""

import os
import subprocess
import sys
import threading
import time

import pytest

from replaylib.parallel import map_parallel


def wait_for_second_process(directory, divisor):
    """Wait until two processes have called this function, and return ``10 // divisor``."""
    (directory / str(os.getpid())).touch()
    deadline = time.monotonic() + 60
    while len(list(directory.iterdir())) < 2 and time.monotonic() < deadline:
        time.sleep(0.02)
    return 10 // divisor


def map_with_two_jobs(function, *argument_lists):
    return list(map_parallel(function, *argument_lists, is_large=True, jobs=2, scheduler=None))


def test_worker_is_used_and_order_is_preserved(tmp_path):
    assert map_with_two_jobs(wait_for_second_process, [tmp_path] * 4, [1, 2, 5, 10]) == [
        10,
        5,
        2,
        1,
    ]
    assert len(list(tmp_path.iterdir())) == 2


def test_worker_exception_is_raised_in_caller(tmp_path):
    with pytest.raises(ZeroDivisionError):
        map_with_two_jobs(wait_for_second_process, [tmp_path] * 2, [1, 0])


def test_unpicklable_call_runs_in_calling_process(tmp_path):
    def run_task(divisor, _):
        return wait_for_second_process(tmp_path, divisor)

    assert map_with_two_jobs(run_task, [1, 2, 5], [None, None, threading.Lock()]) == [10, 5, 2]


def test_prefetched_calls_keep_their_order(tmp_path):
    divisors = range(1, 41)
    results = map_with_two_jobs(wait_for_second_process, [tmp_path] * 40, divisors)
    assert results == [10 // divisor for divisor in divisors]


def test_thread_limit_covers_a_library_imported_after_its_first_use():
    script = """
from threadpoolctl import threadpool_info
from replaylib.parallel import limit_native_threads
with limit_native_threads():
    import numpy
with limit_native_threads():
    print({pool["num_threads"] for pool in threadpool_info()})
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"{1}\n"
