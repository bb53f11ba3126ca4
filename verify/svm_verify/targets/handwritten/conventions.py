"""Trivial problems that show which conventions a hand-written class follows.

They choose how to call it and are no part of its verdict.
"""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.task import make_task
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.inputs import InputCopies, seeded

# A solver may loop for ever on labels that it was not written for.
PATIENCE_SECONDS = 3.0


class Mark(IntEnum):
    CRASHED = 0
    WRONG = 1
    RIGHT_IN_OTHER_LABELS = 2
    RIGHT = 3


class Trial(NamedTuple):
    request: Request
    labels: list[int]

    def mark(
        self, answer: Callable[[Request, InputCopies], Evidence], *, patient: bool = False
    ) -> Mark:
        try:
            with seeded(0), nullcontext() if patient else _time_limit():
                evidence = answer(self.request, InputCopies())
        except Exception:
            return Mark.CRASHED
        labels = evidence.labels
        if labels is None and evidence.scores is not None:
            labels = (evidence.scores.ravel() > 0).astype(np.intp)
        if labels is None or not np.array_equal(labels, self.labels):
            return Mark.WRONG
        return Mark.RIGHT_IN_OTHER_LABELS if evidence.recoded_labels else Mark.RIGHT


def two_classes(capabilities: Capabilities) -> Trial:
    """Mirror images, so the boundary is x = 0; with labels −3 and 1 (from 2y − 1) it is not."""
    return _trial(capabilities, [-1, 1], {-1: 0, -0.2: 0, 0.2: 1, 1: 1})


def three_classes(capabilities: Capabilities) -> Trial:
    """Each pair's boundary is its midpoint. One-against-rest puts them elsewhere."""
    return _trial(capabilities, [-1, 0, 2], {-0.52: 0, -0.48: 1, 0.98: 1, 1.02: 2})


def _trial(capabilities: Capabilities, centres: list[int], labels: dict[float, int]) -> Trial:
    task = make_task(
        [[x, side] for x in centres for side in (-0.5, 0.5)],
        np.repeat(np.arange(len(centres)), 2),
        C=100.0 if capabilities.soft_margin else math.inf,
        kernel="linear" if "linear" in capabilities.kernels else "rbf",
        gamma=0.25,
    )
    return Trial(Request(task, np.array([[x, 0.0] for x in labels])), list(labels.values()))


@contextmanager
def _time_limit() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def give_up(*_: Any) -> None:
        raise TimeoutError

    handler = signal.signal(signal.SIGALRM, give_up)
    timer = signal.setitimer(signal.ITIMER_REAL, PATIENCE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
