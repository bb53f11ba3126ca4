"""Cut a failing case down to the few rows that it needs to fail in the same way."""

import time
from dataclasses import replace

import numpy as np

from svm_verify.auditing.trials import Trial, run_cases
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Status
from svm_verify.core.task import Task
from svm_verify.targets.session import Session
from svm_verify.tolerances.bar import Bar

MOST_RUNS = 100
MOST_SECONDS = 5.0


def shrunk(session: Session, trial: Trial, bar: Bar, seed: int) -> Trial:
    """Drop ever smaller runs of rows, while the failure stays and the budget lasts."""
    assert trial.request is not None
    task, deadline, runs = trial.request.task, time.monotonic() + MOST_SECONDS, 0
    wanted = _symptom(trial)
    start, width = 0, len(task.y) // 2
    while runs < MOST_RUNS and time.monotonic() + trial.seconds < deadline:
        if start >= len(task.y):
            if width == 1:
                break
            start, width = 0, max(1, min(width, len(task.y)) // 2)
        kept = np.delete(np.arange(len(task.y)), slice(start, start + width))
        start += width
        if not task.keeps_every_class(kept):
            continue
        runs += 1
        try:
            smaller = _run_on(task.subset(kept), session, trial, bar, seed)
        except InputError:  # These rows have no optimum, as when nu is infeasible for them.
            continue
        if _symptom(smaller) == wanted:
            task, trial, start = task.subset(kept), smaller, start - width
    return trial


def _run_on(task: Task, session: Session, trial: Trial, bar: Bar, seed: int) -> Trial:
    case = replace(trial.case, draw=lambda rng: task, needs=None)
    return run_cases(session, [case], bar, seed=seed)[0]


def _symptom(trial: Trial) -> tuple[str, str | None] | None:
    """The check and the mistake; for a crash, the kind of exception."""
    for finding in trial.findings:
        if finding.status is Status.CRASH:
            return finding.check, finding.guess
        if finding.failed:
            return finding.check, finding.mistake
    return None
