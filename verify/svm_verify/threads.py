"""Share work among the cores.

Each of our threads takes a tile through GEMM, exp and a sum while it is in cache, so BLAS must not
start threads of its own meanwhile. We use as many as BLAS would have, and thereby obey
OMP_NUM_THREADS, threadpoolctl and joblib.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

Job = TypeVar("Job")

# BLAS's thread count belongs to the whole process, so one thread at a time may borrow it.
_lender = threading.Lock()
_borrowed = threading.local()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def borrowed_cores() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number of threads that the caller may run."""
    if not _lender.acquire(blocking=False):
        yield getattr(_borrowed, "count", 1)
        return
    try:
        counts = [library.num_threads for library in _blas().lib_controllers]
        _borrowed.count = min(counts, default=os.cpu_count() or 1)
        with _blas().limit(limits=1):
            yield _borrowed.count
    finally:
        _borrowed.count = 1
        _lender.release()


def spread(work: Callable[[Job], None], jobs: Sequence[Job]) -> None:
    """Do each job once, on all cores. An error or Ctrl-C abandons the jobs not yet begun."""
    waiting = iter(jobs)

    def take_jobs() -> None:
        try:
            for job in waiting:
                work(job)
        finally:
            deque(waiting, maxlen=0)

    if len(jobs) < 2:
        take_jobs()
        return
    with borrowed_cores() as count, ThreadPoolExecutor(count) as pool:
        helpers = [pool.submit(take_jobs) for _ in range(min(count, len(jobs)) - 1)]
        take_jobs()
        for helper in helpers:
            helper.result()
