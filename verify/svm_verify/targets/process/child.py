"""A long-lived child process that answers each line of JSON with another."""

import json
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, islice
from typing import IO, Any

import msgspec

from svm_verify.targets.process import watchdog

LONGEST_LINE = 2**28
SHOWN_LINES = 5
SHOWN_LENGTH = 300
# Node.js and Java print an error first, and then more frames than are shown.
OUTER_FRAME = re.compile(rb"\s+at \S")


class Died(Exception):
    """The process ended, or can no longer be understood. The message says how."""


class OutOfMemory(Died):
    """The process was stopped for using more memory than it is allowed."""


class Child:
    """A running command that is sent messages and replies to them.

    Whatever else it prints, on either stream, is kept only to explain its death.
    """

    def __init__(self, command: Sequence[str], memory: int) -> None:
        self._memory = memory
        self._process = subprocess.Popen(
            [sys.executable, "-P", watchdog.__file__, str(os.getpid()), str(memory), *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Idle BLAS and OpenMP threads spin, and would take the other workers' cores.
            env={"OPENBLAS_NUM_THREADS": "1", "OMP_WAIT_POLICY": "passive", **os.environ},
            # Ctrl-C then reaches the audit alone, which stops its children in good order.
            start_new_session=True,
        )
        self._ids = count()
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._printed: deque[bytes] = deque(maxlen=SHOWN_LINES)
        # A thread for each pipe, so that a full one never blocks the audit.
        self._threads = [
            threading.Thread(target=job, args=[pipe], daemon=True)
            for job, pipe in [
                (self._write, self._process.stdin),
                (self._read_replies, self._process.stdout),
                (self._read_printing, self._process.stderr),
            ]
        ]
        for thread in self._threads:
            thread.start()

    def send(self, message: dict[str, Any]) -> None:
        self._awaited = next(self._ids)
        self._printed.clear()
        self._outbox.put(msgspec.json.encode({"id": self._awaited, **message}) + b"\n")

    def receive(self, timeout: float) -> dict[str, Any]:
        """The reply to the last message. Raises `TimeoutError` or `Died`."""
        deadline = time.monotonic() + timeout
        while (remaining := deadline - time.monotonic()) > 0:
            try:
                line = self._replies.get(timeout=min(remaining, threading.TIMEOUT_MAX))
            except queue.Empty:
                break
            if line is None:
                self._replies.put(None)
                raise self._death()
            try:
                reply = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise Died(f"wrote a reply that is not JSON ({error}): {_shown(line)}") from error
            if "id" not in reply and "protocol" in reply:
                raise Died('must repeat the "id" of each request in its reply')
            if reply.get("id") == self._awaited:
                return reply
            self._printed.append(line)
        raise TimeoutError

    @property
    def last_words(self) -> str:
        lines = [_shown(line) for line in self._printed.copy()]
        return f". It last printed: {' | '.join(lines)}" if lines else ""

    def interrupt(self) -> None:
        self._process.terminate()

    def stop(self) -> None:
        self.interrupt()
        self._process.wait()
        self._outbox.put(None)
        for thread in self._threads:
            thread.join(timeout=1)

    def _death(self) -> Died:
        self.stop()
        status = self._process.returncode
        if status == watchdog.OUT_OF_MEMORY:
            limit = f"{self._memory / 2**30:.2g} GiB"
            return OutOfMemory(f"was stopped for using more than {limit} of memory")
        event = f"exited with status {status}"
        with suppress(ValueError):
            killer = signal.Signals(status - watchdog.SIGNALLED)
            event = f"was killed by {killer.name} ({signal.strsignal(killer)})"
        return Died(event + self.last_words)

    def _write(self, pipe: IO[bytes]) -> None:
        with suppress(BrokenPipeError), pipe:
            while (line := self._outbox.get()) is not None:
                pipe.write(line)
                pipe.flush()

    def _read_replies(self, pipe: IO[bytes]) -> None:
        with pipe:
            while line := pipe.readline(LONGEST_LINE):
                # Progress dots printed without a newline may come before a reply.
                start = line.find(b"{")
                if start >= 0 and (b'"id"' in line or b'"protocol"' in line):
                    self._replies.put(line[start:])
                elif line.strip():
                    self._printed.append(line[:SHOWN_LENGTH])
        self._replies.put(None)

    def _read_printing(self, pipe: IO[bytes]) -> None:
        with pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                # From the end, since a chatty target prints far more than is kept.
                latest = filter(_is_telling, reversed(chunk.splitlines()))
                self._printed.extend(reversed(list(islice(latest, SHOWN_LINES))))


def _is_telling(line: bytes) -> bool:
    return bool(line.strip()) and not OUTER_FRAME.match(line)


def _shown(line: bytes) -> str:
    return line[:SHOWN_LENGTH].decode(errors="replace").strip()
