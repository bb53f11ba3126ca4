"""Run attempts on this machine's cores or on a dask cluster, skipping those already finished."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psutil
from joblib import Parallel, cpu_count, delayed, parallel_config

from svm_verify.comparison.attempts import Attempt, AttemptResult, run_attempt
from svm_verify.comparison.store import Store, software
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.errors import InputError
from svm_verify.targets.process.watchdog import exit_with_parent

CONNECT_SECONDS = 10


@dataclass(eq=False)
class Runner:
    """Runs attempts, or finds them in the store (`resumed`), and tells `progress` the fits done."""

    X: Floats
    y: Indices
    store: Store | None
    progress: Callable[[int], None]
    done: int = 0
    resumed: int = 0

    def run(self, attempts: list[Attempt]) -> list[AttemptResult]:
        results = [self.store.load(attempt) if self.store else None for attempt in attempts]
        waiting = [place for place, result in enumerate(results) if result is None]
        found = sum(len(t.candidates) for t, known in zip(attempts, results, strict=True) if known)
        self.resumed += found
        self._advance(found)
        jobs = (delayed(_numbered)(place, attempts[place], self.X, self.y) for place in waiting)
        for place, result in Parallel(return_as="generator_unordered")(jobs):
            results[place] = result
            if self.store:
                self.store.save(attempts[place], result)
            self._advance(len(attempts[place].candidates))
        return [result for result in results if result]

    def _advance(self, fits: int) -> None:
        self.done += fits
        self.progress(self.done)


def _numbered(place: int, attempt: Attempt, X: Floats, y: Indices) -> tuple[int, AttemptResult]:
    return place, run_attempt(attempt, X, y)


@contextmanager
def local_workers(jobs: int | None, bytes_each: int) -> Iterator[None]:
    """Run jobs in worker processes that end when this one does.

    By default there is one for each core, as far as free memory allows.
    """
    if jobs is None:
        jobs = min(cpu_count(), psutil.virtual_memory().available // bytes_each)
    try:
        with parallel_config(
            "loky", n_jobs=max(jobs, 1), initializer=exit_with_parent, initargs=(os.getpid(),)
        ):
            yield
    except BrokenExecutor as error:
        raise InputError("a worker died, perhaps for lack of memory: try fewer --jobs") from error


@contextmanager
def dask_workers(address: str) -> Iterator[None]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError('--dask needs dask: pip install "dask[distributed]"') from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a dask scheduler at {address}: {error}") from error
    try:
        with client, parallel_config(backend="dask", n_jobs=-1):
            _require_our_software(client)
            yield
    except (CancelledError, KilledWorker) as error:
        raise InputError(f"the dask cluster at {address} dropped our work: {error}") from error


def _require_our_software(client: Any) -> None:
    """Refuse workers with other library versions, since results are cached under ours."""
    try:
        installed = client.run(software)
    except ImportError as error:
        raise InputError(f"every dask worker needs svm-verify installed: {error}") from error
    if not installed:
        raise InputError("the dask cluster has no workers")
    for worker, versions in installed.items():
        if versions != software():
            raise InputError(f"dask worker {worker} has {versions}, but we have {software()}")
