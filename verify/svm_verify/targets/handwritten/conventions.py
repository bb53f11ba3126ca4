"""Tiny problems whose answers show which conventions a hand-written class follows.

They choose how to call it, and are no part of its verdict.
"""

import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import IntEnum
from itertools import product
from typing import Any, NamedTuple, TypeVar

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.evidence import Evidence
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.core.task import Task
from svm_verify.formulations.tasks import encode_targets, make_task
from svm_verify.targets.inputs import seeded
from svm_verify.targets.running import is_our_memory_error

T = TypeVar("T")
# A solver may loop for ever on labels that it was not written for.
PATIENCE_SECONDS = 5.0
# Two fits under one kernel differ by no more than a loose solver's error; two kernels by far more.
SAME_SCORES = 0.05
SAME_LABELS = 0.98


class Mark(IntEnum):
    """How well a way of calling the class did, from worst to best."""

    CRASHED = 0
    WRONG_IN_OTHER_LABELS = 1
    WRONG = 2
    RIGHT_IN_OTHER_LABELS = 3
    RIGHT = 4


class EasyTask(NamedTuple):
    """A task, some rows to predict, and the classes that they should get."""

    task: Task
    probes: Floats
    labels: tuple[int, ...] = ()

    def mark(self, shown: Evidence | BaseException) -> Mark:
        if isinstance(shown, BaseException):
            return Mark.CRASHED
        if np.array_equal(_labels(shown), self.labels):
            return Mark.RIGHT_IN_OTHER_LABELS if shown.recoded_labels else Mark.RIGHT
        return Mark.WRONG_IN_OTHER_LABELS if shown.recoded_labels else Mark.WRONG


def _example(X: Any, y: Any, probes: Any, labels: Any = (), gamma: float = 0.25) -> EasyTask:
    task = make_task(X, y, C=100.0, kernel="linear", gamma=gamma, degree=3, coef0=1.0)
    return EasyTask(task, np.array(probes, dtype=float), tuple(labels))


def _on_a_line(centres: list[int], labels: dict[float, int]) -> EasyTask:
    X, y = list(product(centres, (-0.5, 0.5))), np.repeat(np.arange(len(centres)), 2)
    return _example(X, y, [[x, 0.0] for x in labels], labels.values())


# Mirror images, so the boundary is x = 0. With labels −3 and 1 (from 2y − 1) it is not.
TWO_CLASSES = _on_a_line([-1, 1], {-1: 0, -0.2: 0, 0.2: 1, 1: 1})
# Each pair's boundary is its midpoint. One-against-rest puts them elsewhere.
THREE_CLASSES = _on_a_line([-1, 0, 2], {-0.52: 0, -0.48: 1, 0.98: 1, 1.02: 2})
_TIPS = [[0, 2], [-2, -1], [2, -1]]
# A line cuts each of these classes off from the rest.
TRIANGLE = _example([*_TIPS, *np.multiply(_TIPS, 0.75)], [0, 1, 2] * 2, _TIPS, [0, 1, 2])
_CORNERS = [[-1, -1], [1, 1], [-1, 1], [1, -1]]
# No line separates these, so a class that gets them right has a kernel.
XOR = _example(_CORNERS, [0, 0, 1, 1], _CORNERS, [0, 0, 1, 1])
# Each kernel draws a clearly different boundary through these.
LOPSIDED = _example(
    [[0, 0], [-0.5, 0.75], [2, 0.5], [0.5, -2], [1.5, -1]],
    [0, 0, 1, 1, 1],
    list(product(np.linspace(-4, 4, 11), repeat=2)),
    gamma=0.5,
)
# Pairs of targets, so far apart that only a regressor's outputs span them both.
LEVELS = np.array([[10.0, 20.0], [-6.0, 4.0]])
_SQUARE = list(product((1, 2), (-0.5, 0.5)))
# For one-class: every kernel takes in the square's middle, and shuts out a point beyond the
# origin. A point far out on the other side is shut out only by a kernel that bends.
_WITHOUT_LABELS = [
    (TWO_CLASSES, _example(_SQUARE, [0, 0, 1, 1], [[1.5, 0], [-3, 0]], [1, 0])),
    (XOR, _example(_SQUARE, [0, 0, 1, 1], [[1.5, 0], [-3, 0], [9, 0]], [1, 0, 0])),
]


def posed_as(formulation: Formulation, example: EasyTask) -> EasyTask:
    """The example under another type. A regression fits the labels ±1, and its sign predicts."""
    if formulation.learns is Learns.NOTHING:
        example = next((own for usual, own in _WITHOUT_LABELS if usual is example), example)
    task, own = example.task, formulation.with_defaults()
    own = own.stating(C=task.C) if "C" in own.settings else own
    classes, y = encode_targets(own, 2 * task.y - 1, len(task.y))
    return example._replace(task=replace(task, formulation=own, classes=classes, y=y))


def follows_targets(scores_for: Callable[[Floats], Floats | None]) -> bool:
    """Whether scores at the probes of `TWO_CLASSES` span about as much as the targets do.

    Where they lie and which way they run do not count, since a faulty regressor is still one.
    """
    return all(
        (scores := scores_for(levels)) is not None
        and not np.isin(scores, levels).all()  # A classifier's labels span them too.
        and 0.3 < np.ptp(scores) / np.ptp(levels) < 2.5
        for levels in LEVELS
    )


def same_fit(one: Evidence | BaseException, other: Evidence | BaseException) -> bool:
    """Whether two runs on one example gave the same model, as far as their outputs show."""
    if isinstance(one, BaseException) or isinstance(other, BaseException):
        return False
    if one.scores is not None and other.scores is not None:
        return np.allclose(one.scores, other.scores, rtol=SAME_SCORES, atol=SAME_SCORES)
    return bool(np.mean(_labels(one) == _labels(other)) >= SAME_LABELS)


def _labels(shown: Evidence) -> Any:
    if shown.labels is None and shown.scores is not None:
        return (shown.scores.ravel() > 0).astype(np.intp)
    return shown.labels


def attempt(run: Callable[[], T]) -> T | BaseException:
    """What a short run of the class's code returns, or else the error that it raises."""
    try:
        with seeded(0), _time_limit(), warnings.catch_warnings(action="ignore"):
            return run()
    except (Exception, SystemExit) as error:
        if is_our_memory_error(error):
            raise
        return error


@contextmanager
def _time_limit() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def give_up(*_: Any) -> None:
        raise TimeoutError(f"no answer within {PATIENCE_SECONDS:g} s")

    handler = signal.signal(signal.SIGALRM, give_up)
    timer = signal.setitimer(signal.ITIMER_REAL, PATIENCE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
