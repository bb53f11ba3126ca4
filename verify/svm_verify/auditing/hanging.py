"""Tell a target that never ends from one that is only slow."""

from collections.abc import Sequence

from svm_verify.auditing.trials import Trial
from svm_verify.core.findings import Status
from svm_verify.core.uses import Use

# Even plain Python solves this many rows, over all its columns of scores, well within this time.
TINY_WORK, AMPLE_SECONDS = 50, 1.0
# No case but a `long` one is this many times harder than the few before it, size for size.
STEEPEST_RISE, RECENT = 300, 3
# A `long` run takes a few hundred times the work of a `slow` one, so it may rise this much more.
LONG_RISE = 10


def hangs(trials: Sequence[Trial]) -> list[Trial]:
    """The timeouts that slowness does not explain: the case is tiny, or like ones were quick."""
    found, passed = [], list[Trial]()
    for trial in trials:
        if trial.request is None or trial.case.tags & {"stress", "batch"}:
            continue
        if trial.status is Status.PASS:
            passed.append(trial)
        elif trial.status is Status.TIMEOUT and trial.seconds >= AMPLE_SECONDS:
            is_tiny = _work(trial) <= TINY_WORK and "large" not in trial.case.tags
            due = _due(trial, passed)
            if is_tiny or (due and trial.seconds >= STEEPEST_RISE * max(due)):
                found.append(trial)
    return found


def _due(trial: Trial, passed: list[Trial]) -> list[float]:
    """How long a case might take, going by each of the passed cases that are most like it."""
    if Use.LONG in trial.case.tags:
        return [LONG_RISE * t.seconds for t in passed if t.case.tags & {"slow", Use.LONG}]
    return [t.seconds * max(1, _work(trial) / _work(t)) ** 2 for t in passed[-RECENT:]]


def hang_note(trial: Trial) -> str:
    assert trial.request is not None
    case, rows = trial.case, len(trial.request.task.y)
    return (
        f"it probably never ends on {case.name}, which has only {rows} rows: "
        f"{trial.findings[0].message}. That case was built to expose {case.exposes}"
    )


def _work(trial: Trial) -> int:
    assert trial.request is not None
    return len(trial.request.task.y) * trial.request.task.column_count
