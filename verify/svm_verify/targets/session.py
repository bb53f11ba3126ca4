"""Open any kind of target, and hand it requests."""

import ctypes
import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cached_property, partial
from typing import Any

import psutil

from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Request
from svm_verify.core.findings import Status
from svm_verify.core.task import Task
from svm_verify.formulations.catalogue import DEFAULT_TYPE, TYPES, linear_type_like, type_named
from svm_verify.targets.builtin import DRIVERS, LIBRARIES
from svm_verify.targets.capabilities import ALL_TYPES, Capabilities, lacking
from svm_verify.targets.loading import declared_type, load_adapter
from svm_verify.targets.outcome import Outcome, no_evidence
from svm_verify.targets.process.pool import Pool, Transport
from svm_verify.targets.process.worker import WorkerTransport
from svm_verify.targets.protocol import CommandTransport
from svm_verify.targets.running import run_request

DEFAULT_TIMEOUT = 30.0
# Each worker imports the target afresh, which a battery of small cases soon stops repaying.
MOST_DEFAULT_JOBS = 4
MOST_JOBS = 64


class InProcess:
    """Runs a target in this process, for a debugger: with no isolation and no timeout."""

    def __init__(self, target: Any, type: str | None, approximate: bool) -> None:
        with _printing_to_stderr():
            self._adapter = load_adapter(target, type, approximate)

    def describe(self) -> Capabilities:
        return self._adapter.capabilities

    def submit(self, request: Request, timeout: float) -> Future[Outcome]:
        with _printing_to_stderr():
            return _settled(run_request(self._adapter, request))

    def close(self) -> None:
        """There is no process to stop."""


class Session:
    """An open target, which takes requests.

    Its first use waits for the target to start, and raises `InputError` if it cannot.
    """

    def __init__(
        self, name: str, runner: Pool | InProcess, type: str | None, jobs: int, timeout: float
    ) -> None:
        self.name, self.jobs, self.timeout = name, jobs, timeout
        self._runner, self._type = runner, type

    @cached_property
    def capabilities(self) -> Capabilities:
        capabilities = self._runner.describe()
        if self._type in TYPES and self._type not in capabilities.types:
            raise lacking(self.name, self._type, capabilities.types)
        return capabilities

    @property
    def types(self) -> tuple[str, ...]:
        """The types to audit. If one was named, this does not wait for the target to start."""
        if self._type is None:
            return self.capabilities.types[:1]
        return self.capabilities.types if self._type == ALL_TYPES else (self._type,)

    def unsupported(self, task: Task) -> str | None:
        return self.capabilities.of(task.formulation.key).unsupported(task)

    def submit(self, request: Request, timeout: float | None = None) -> Future[Outcome]:
        if reason := self.unsupported(request.task):
            return _settled(no_evidence(Status.UNSUPPORTED, reason))
        return self._runner.submit(request, timeout or self.timeout)


@contextmanager
def open_target(
    target: Any = None,
    *,
    command: str | Sequence[str] | None = None,
    type: str | None = None,
    jobs: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    memory: int | None = None,
    approximate: bool = False,
) -> Iterator[Session]:
    """Start `jobs` workers without waiting for them; with 0, a Python target runs in this process.

    `type` is a type of SVM, "all" that the target offers, or None for its usual one.
    `timeout` is in seconds for each request. `memory` is in bytes for each worker; by default
    they share half of the machine's. With `approximate`, the target is a gradient solver.
    """
    if (target is None) == (command is None):
        raise InputError(
            "give either a target, such as sklearn or path/file.py:name, or a --command"
        )
    if os.name != "posix":
        raise InputError("running a target needs Linux or macOS; on Windows, use WSL")
    if jobs is None:
        jobs = min(_usable_cores(), MOST_DEFAULT_JOBS)
    if not 0 <= jobs <= MOST_JOBS:
        raise InputError(f"jobs must be from 0 to {MOST_JOBS}, not {jobs}")
    if not timeout > 0:
        raise InputError(f"timeout must be a positive number of seconds, not {timeout}")
    type = _checked_type(target, type)
    if approximate and type in TYPES:
        type = linear_type_like(type)
    driver = DRIVERS.get(target) if isinstance(target, str) else None
    runner: Pool | InProcess
    if jobs == 0 and command is None and driver is None:
        runner = InProcess(target, type, approximate)
    else:
        jobs = max(jobs, 1)
        transport: Transport
        if driver is not None:
            transport = CommandTransport(
                driver.command, f". To install what it needs: {driver.install}"
            )
        elif command is not None:
            transport = CommandTransport(command)
        else:
            transport = WorkerTransport(target, type, approximate)
        runner = Pool(
            transport, jobs, memory or psutil.virtual_memory().total // (2 * max(jobs, 2))
        )
    try:
        yield Session(_name(target, command), runner, type, jobs, timeout)
    finally:
        runner.close()


def types_of(target: Any, type: str | None, command: str | None = None) -> tuple[str, ...]:
    """The types that an audit would cover, for listing its cases before it runs.

    The target is started only if nothing else tells. If it cannot start, the audit will say so.
    """
    type = _checked_type(target, type)
    if type not in (None, ALL_TYPES):
        return (str(type),)
    if target is None and command is None:
        return tuple(TYPES) if type else (DEFAULT_TYPE,)
    with suppress(InputError):
        if type is None and command is None and (own := declared_type(target)):
            return (own,)
        with open_target(target, command=command, type=type, jobs=1) as session:
            return session.types
    return (DEFAULT_TYPE,)


def _checked_type(target: Any, type: str | None) -> str | None:
    """The type as the catalogue spells it. A built-in target's usual type is known."""
    if type is None and isinstance(target, str) and target in LIBRARIES:
        return LIBRARIES[target].usual_type
    if type is None:
        return DEFAULT_TYPE if isinstance(target, str) and target in DRIVERS else None
    return ALL_TYPES if str(type).lower() == ALL_TYPES else type_named(type).key


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _name(target: Any, command: str | Sequence[str] | None) -> str:
    if command is not None:
        return command if isinstance(command, str) else shlex.join(map(str, command))
    if isinstance(target, partial):
        target = target.func
    return target if isinstance(target, str) else getattr(target, "__name__", type(target).__name__)


def _settled(outcome: Outcome) -> Future[Outcome]:
    future: Future[Outcome] = Future()
    future.set_result(outcome)
    return future


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Send what a target prints, even from compiled code, to stderr: stdout is for the report."""
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        ctypes.CDLL(None).fflush(None)
        os.dup2(stdout, 1)
        os.close(stdout)
