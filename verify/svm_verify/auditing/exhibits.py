"""Ask a target for a grid of answers on a failing case, to draw beside the optimum's."""

from dataclasses import replace

import numpy as np

from svm_verify.auditing.trials import Trial
from svm_verify.core.arrays import Floats, dense
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Exhibit
from svm_verify.core.model import wins
from svm_verify.core.task import Task
from svm_verify.targets.session import Session

TICKS = {1: 400, 2: 72}
PADDING = 0.15


def can_draw(trial: Trial) -> bool:
    if trial.request is None or trial.evidence is None:
        return False
    task = trial.request.task
    return task.X.shape[1] in TICKS and task.kernel.name != "precomputed"


def exhibit_of(session: Session, trial: Trial) -> Exhibit | None:
    """`None` if the target does not answer this time."""
    assert trial.request is not None
    assert trial.optimum is not None
    task, X = trial.request.task, dense(trial.request.task.X)
    axes = tuple(_axis(column, TICKS[X.shape[1]]) for column in X.T)
    mesh = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    grid = mesh.reshape(-1, len(axes))
    evidence = session.submit(replace(trial.request, probes=grid, single_rows=0)).result().evidence
    about_labels = all(f.check.startswith("labels") for f in trial.findings if f.failed)
    shown = _shown(evidence, task, grid, about_labels) if evidence else None
    if shown is None:
        return None
    best = _picture(trial.optimum.model.scores(grid), task)
    shape = mesh.shape[:-1]
    return Exhibit(trial.case.name, X, task.y, axes, best.reshape(shape), shown.reshape(shape))


def _axis(values: Floats, ticks: int) -> Floats:
    padding = PADDING * (np.ptp(values) or 1.0)
    return np.linspace(values.min() - padding, values.max() + padding, ticks)


def _shown(evidence: Evidence, task: Task, grid: Floats, about_labels: bool) -> Floats | None:
    if evidence.labels is not None and (about_labels or evidence.scores is None):
        labels = evidence.labels.astype(np.float64)
        return labels if len(task.classes) > 2 else np.sign(labels - 0.5)
    if evidence.scores is not None:
        return _picture(evidence.scores, task)
    if evidence.bias is None:
        return None
    if evidence.w is not None:
        return _picture(grid @ evidence.w + evidence.bias, task)
    if evidence.coef is None:
        return None
    # Indices out of range are a failure, which is to be drawn all the same.
    support = None if evidence.support is None else evidence.support % len(task.y)
    return _picture(replace(evidence, support=support).model(task).scores(grid), task)


def _picture(scores: Floats, task: Task) -> Floats:
    if len(task.classes) == 2:
        return scores[:, 0]
    return wins(scores, len(task.classes)).argmax(axis=1).astype(np.float64)
