"""Run trials on this machine's cores or on a dask cluster, skipping those already finished."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psutil
from joblib import Parallel, cpu_count, delayed, parallel_config

from svm_verify.comparison.attempts import Attempt, AttemptResult, run_trial
from svm_verify.comparison.store import Store, software
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.errors import InputError
from svm_verify.targets.process.watchdog import exit_with_parent

CONNECT_SECONDS = 10


@dataclass(eq=False)
class Runner:
    """`progress` is told how many fits are done. `resumed` counts those found in the store."""

    X: Floats
    y: Indices
    store: Store | None
    progress: Callable[[int], None]
    done: int = 0
    resumed: int = 0

    def run(self, trials: list[Attempt]) -> list[AttemptResult]:
        outcomes = [self.store.load(trial) if self.store else None for trial in trials]
        waiting = [place for place, outcome in enumerate(outcomes) if outcome is None]
        found = sum(len(t.candidates) for t, known in zip(trials, outcomes, strict=True) if known)
        self.resumed += found
        self._advance(found)
        jobs = (delayed(_numbered)(place, trials[place], self.X, self.y) for place in waiting)
        for place, outcome in Parallel(return_as="generator_unordered")(jobs):
            outcomes[place] = outcome
            if self.store:
                self.store.save(trials[place], outcome)
            self._advance(len(trials[place].candidates))
        return [outcome for outcome in outcomes if outcome]

    def _advance(self, fits: int) -> None:
        self.done += fits
        self.progress(self.done)


def _numbered(place: int, trial: Attempt, X: Floats, y: Indices) -> tuple[int, AttemptResult]:
    return place, run_trial(trial, X, y)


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
    """The store files each outcome under our own versions."""
    try:
        installed = client.run(software)
    except ImportError as error:
        raise InputError(f"every dask worker needs svm-verify installed: {error}") from error
    if not installed:
        raise InputError("the dask cluster has no workers")
    for worker, versions in installed.items():
        if versions != software():
            raise InputError(f"dask worker {worker} has {versions}, but we have {software()}")
