"""Run a command, and see that none of its processes outlives it or the audit.

    python watchdog.py PARENT_PID MEMORY_BYTES COMMAND...

This is a process of its own because nobody else can be relied on: the audit may be killed, and
the target may be stuck in compiled code.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

# A status that neither shells nor signals give.
OUT_OF_MEMORY = 251
CANNOT_RUN = 127
# As in a shell, a process that signal N killed has status 128 + N.
SIGNALLED = 128
POLL_SECONDS = 0.1
PR_SET_CHILD_SUBREAPER = 36


def keep(parent: int, memory: int, command: list[str]) -> int:
    """Run the command until it ends, outgrows `memory` or loses `parent`; return its status."""
    stop_signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stop_signals.append(number))
    if sys.platform == "linux":
        # Orphans, even daemons, then become our children instead of init's.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        child = subprocess.Popen(command, process_group=0)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return CANNOT_RUN
    try:
        while not stop_signals and os.getppid() == parent:
            with suppress(subprocess.TimeoutExpired):
                status = child.wait(POLL_SECONDS)
                return status if status >= 0 else SIGNALLED - status
            if _resident_bytes() > memory:
                return OUT_OF_MEMORY
        return 0
    finally:
        _kill_all(child.pid)


def exit_with_parent(parent: int) -> None:
    """End this process once `parent` has gone, even if that was killed and could not tell it.

    For workers that a library starts, which cannot be run under this script. A thread is enough
    for them, since they run only our own code, whose long computations release the GIL.
    """

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def _resident_bytes() -> int:
    total = 0
    for process in _descendants():
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def _kill_all(group: int) -> None:
    survivors = _descendants()
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    while survivors:
        for process in survivors:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        time.sleep(0.002)
        survivors = _descendants()


if __name__ == "__main__":
    sys.exit(keep(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]))
