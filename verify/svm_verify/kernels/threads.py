"""Share work among the cores.

Each of our threads takes a tile through GEMM, exp and a sum while it is in cache, so BLAS must not
start threads of its own meanwhile. We use as many as BLAS would have, and thereby obey
OMP_NUM_THREADS, threadpoolctl and joblib.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np

from svm_verify.core.arrays import Floats

Job = TypeVar("Job")
# The most threads that work on one sum.
PARTIAL_SUMS = 16
Found = TypeVar("Found")


class _Crew(threading.local):
    """The helpers that this thread may set to work now."""

    pool: ThreadPoolExecutor | None = None
    helpers = 0


_crew = _Crew()
# BLAS's thread count belongs to the whole process, so one thread at a time may borrow it.
_lender = threading.Lock()


@cache
def _blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def borrowed_cores() -> Iterator[None]:
    """Hold BLAS to one thread, and keep helpers ready for every `spread` in the block."""
    libraries = _blas_libraries()
    if not _lender.acquire(blocking=False):
        yield
        return
    counts = [library.num_threads for library in libraries]
    cores = min(counts or [os.cpu_count() or 1])
    try:
        for library in libraries:
            library.set_num_threads(1)
        with ThreadPoolExecutor(max(cores - 1, 1)) as pool:
            _crew.pool, _crew.helpers = pool, cores - 1
            yield
    finally:
        _crew.pool, _crew.helpers = None, 0
        for library, count in zip(libraries, counts, strict=True):
            library.set_num_threads(count)
        _lender.release()


def gathered(work: Callable[[Job], Found], jobs: Sequence[Job]) -> list[Found]:
    """The result of each job, in order, from all cores."""
    if len(jobs) < 2:
        return [work(job) for job in jobs]
    results: dict[int, Found] = {}
    spread(lambda place: results.update({place: work(jobs[place])}), range(len(jobs)))
    return [results[place] for place in range(len(jobs))]


def spread(work: Callable[[Job], None], jobs: Sequence[Job]) -> None:
    """Do each job once, on all cores. An error or Ctrl-C abandons the jobs not yet begun."""
    if len(jobs) == 1:
        work(jobs[0])
        return
    waiting = iter(jobs)

    def take_jobs() -> None:
        try:
            for job in waiting:
                work(job)
        finally:
            deque(waiting, maxlen=0)

    with borrowed_cores():
        pool, helpers = _crew.pool, _crew.helpers
        begun = [pool.submit(take_jobs) for _ in range(min(helpers, len(jobs) - 1)) if pool]
        try:
            _crew.helpers = 0  # They are busy, so a job that spreads its own work does it alone.
            take_jobs()
        finally:
            _crew.helpers = helpers
            begun = [helper for helper in begun if not helper.cancel()]
            wait(begun)
        for helper in begun:
            helper.result()


def spread_sum(
    add: Callable[[Job, Floats], None], jobs: Sequence[Job], shape: tuple[int, ...]
) -> Floats:
    """Have each job `add` to a table of zeros, on all cores, and return that table.

    Each job adds to a partial sum that is fixed beforehand, so the rounding is the same every time.
    """
    sums = np.zeros((min(len(jobs), PARTIAL_SUMS), *shape))

    def add_up(index: int) -> None:
        for job in jobs[index :: len(sums)]:
            add(job, sums[index])

    spread(add_up, range(len(sums)))
    return np.asarray(sums.sum(axis=0))
