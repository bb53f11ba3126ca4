"""A pool of processes that run a target. One that crashes or times out is replaced."""

import queue
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol

from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Request
from svm_verify.core.findings import Status
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.outcome import Outcome, no_evidence
from svm_verify.targets.process.child import Child, Died, OutOfMemory

START_UP_SECONDS, PLACE_SECONDS = 60.0, 1.0
# A worker holds the rows as a message, as text, as a pickle, as arrays and as the target's copy.
OWN_COPIES = 6


class Transport(Protocol):
    """How to start one kind of process and talk to it. `advice` is shown if it does not start."""

    command: list[str]
    greeting: dict[str, Any]
    advice: str
    # Whether the process can be asked which line it is on while it is busy.
    tells_its_place: bool

    def capabilities(self, reply: Mapping[str, Any]) -> Capabilities: ...

    def messages(self, request: Request, capabilities: Capabilities) -> list[dict[str, Any]]: ...

    def outcome(self, reply: Mapping[str, Any], request: Request) -> Outcome: ...


class WorkerSlot:
    """Holds one worker process, which starts in the background and is restarted if it dies."""

    def __init__(self, transport: Transport, memory: int) -> None:
        self._transport, self._memory = transport, memory
        self._closed = False
        self._lock = threading.Lock()
        self._start()

    def _start(self) -> None:
        self._capabilities: Capabilities | None = None
        self._child = Child(self._transport.command, self._memory)
        self._child.send(self._transport.greeting)
        self._spent = False

    def ready(self) -> Capabilities:
        if self._spent:
            with self._lock:
                if not self._closed:
                    self._start()
        if self._capabilities is None:
            try:
                self._capabilities = self._transport.capabilities(self._greeted())
            except InputError:
                self._retire()
                raise
        return self._capabilities

    def _greeted(self) -> Mapping[str, Any]:
        try:
            return self._child.receive(START_UP_SECONDS)
        except Died as death:
            raise InputError(
                f"the target did not start: it {death}{self._transport.advice}"
            ) from None
        except TimeoutError:
            raise InputError(
                f"the target did not start within {START_UP_SECONDS:g} s "
                f"(a command must flush each reply, as one line){self._child.last_words}"
            ) from None

    def run(self, request: Request, timeout: float) -> Outcome:
        try:
            messages = self._transport.messages(request, self.ready())
        except InputError as error:
            return no_evidence(Status.CRASH, str(error))
        started = time.perf_counter()
        try:
            for message in messages:
                self._child.send(message)
                reply = self._child.receive(started + timeout - time.perf_counter())
            outcome = self._transport.outcome(reply, request)
        except Died as death:
            self._retire()
            if isinstance(death, OutOfMemory) and self._is_crowded_by(request):
                raise MemoryError(
                    f"a worker {death}, much of it for svm-verify's own copies of the data. "
                    "Use fewer rows, or fewer --jobs"
                ) from None
            outcome = no_evidence(Status.CRASH, f"the target {death}")
        except TimeoutError:
            outcome = no_evidence(Status.TIMEOUT, f"no answer within {timeout:g} s{self._place()}")
            self._retire()
        return replace(outcome, seconds=time.perf_counter() - started)

    def _place(self) -> str:
        """Where the busy target is. Compiled code that holds Python's lock gives no answer."""
        if self._transport.tells_its_place:
            self._child.send({"ask": "place"})
            with suppress(TimeoutError, Died):
                if place := self._child.receive(PLACE_SECONDS)["place"]:
                    return f" (it was at {place})"
        return ""

    def _is_crowded_by(self, request: Request) -> bool:
        """Whether our copies of the rows, made dense, may take half of the worker's memory."""
        rows, features = request.task.X.shape
        return OWN_COPIES * 8 * (rows + request.probes.shape[0]) * features > self._memory / 2

    def _retire(self) -> None:
        self._child.stop()
        self._spent = True

    def interrupt(self) -> None:
        with self._lock:
            self._closed = True
            self._child.interrupt()

    def close(self) -> None:
        self._child.stop()


class Pool:
    """Runs each request on the next idle worker."""

    def __init__(self, transport: Transport, jobs: int, memory: int) -> None:
        self._slots = [WorkerSlot(transport, memory) for _ in range(jobs)]
        self._idle: queue.SimpleQueue[WorkerSlot] = queue.SimpleQueue()
        for slot in self._slots:
            self._idle.put(slot)
        self._threads = ThreadPoolExecutor(jobs)

    def describe(self) -> Capabilities:
        """Wait for the first worker, and return what the target can do. Call it before `submit`."""
        return self._slots[0].ready()

    def submit(self, request: Request, timeout: float) -> Future[Outcome]:
        return self._threads.submit(self._run, request, timeout)

    def _run(self, request: Request, timeout: float) -> Outcome:
        slot = self._idle.get()
        try:
            return slot.run(request, timeout)
        finally:
            self._idle.put(slot)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for slot in self._slots:
            slot.interrupt()
        self._threads.shutdown()
        for slot in self._slots:
            slot.close()
