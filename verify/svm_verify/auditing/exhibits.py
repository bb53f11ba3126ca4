"""The answers of the fit that failed, on a grid, to draw beside the optimum's."""

from dataclasses import replace

import numpy as np
import scipy

from svm_verify.auditing.trials import Trial
from svm_verify.core.arrays import Floats, dense
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Exhibit
from svm_verify.core.task import Task
from svm_verify.targets.session import Session

TICKS = {1: 400, 2: 72}
PADDING = 0.15
# Answers this close draw the same picture, and float32 sums over another batch differ by less.
SAME = 1e-5
MOST_INTERPOLATED = 500


def can_draw(trial: Trial) -> bool:
    if trial.request is None or trial.evidence is None:
        return False
    task = trial.request.task
    return task.X.shape[1] in TICKS and task.kernel.name != "precomputed"


def exhibit_of(session: Session, trial: Trial) -> Exhibit | None:
    """The picture of a failed trial; `None` if its evidence has nothing to draw.

    The target is run again to answer on a grid, but a randomised solver may then fit another
    model. So that run counts only if it repeats every answer of the first. Otherwise the picture
    is made from the first run's own evidence.
    """
    assert trial.evidence is not None
    assert trial.request is not None
    assert trial.optimum is not None
    task, X = trial.request.task, dense(trial.request.task.X)
    axes = tuple(_axis(column, TICKS[X.shape[1]]) for column in X.T)
    mesh = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    grid = mesh.reshape(-1, len(axes))
    failed, probes = trial.evidence, dense(trial.request.probes)
    request = replace(trial.request, probes=np.vstack([probes, grid]), single_rows=0)
    again = session.submit(request).result().evidence
    about_labels = all(f.check.startswith("labels") for f in trial.findings if f.failed)
    answers = _shown(failed, task, probes, about_labels)
    if answers is None:
        return None
    best, count = _picture(trial.optimum.model.scores(request.probes), task), len(probes)
    coefficients = replace(failed, scores=None, labels=None)
    for evidence in filter(None, [again, coefficients]):
        shown = _shown(evidence, task, dense(request.probes), about_labels)
        if shown is not None and _repeats(evidence, shown[:count], failed, answers):
            shown, filled_in = shown[count:], False
            break
    else:
        shown, filled_in = _between(probes, answers, grid, best, task), True
    shape = mesh.shape[:-1]
    pictures = best[count:].reshape(shape), shown.reshape(shape)
    return Exhibit(trial.case.name, X, task.y, axes, *pictures, filled_in)


def _repeats(evidence: Evidence, shown: Floats, failed: Evidence, answers: Floats) -> bool:
    """Whether `evidence` is of the fit that failed: the same answers, and the same bias."""
    if evidence.labels is None and _are_labels(answers) and not _are_labels(shown):
        shown = np.where(shown > 0, 1.0, -1.0)
    pairs = [(shown, answers)]
    if evidence.bias is not None and failed.bias is not None:
        pairs.append((evidence.bias, failed.bias))
    return all(np.allclose(a, b, rtol=SAME, atol=SAME, equal_nan=True) for a, b in pairs)


def _are_labels(answers: Floats) -> bool:
    return bool(np.isin(answers, (-1, 1)).all())


def _between(probes: Floats, answers: Floats, grid: Floats, best: Floats, task: Task) -> Floats:
    """Fill in the grid: labels from the nearest probe, and scores by interpolating their error.

    `best` is the optimum's picture, at the probes and then on the grid.
    """
    if len(task.classes) > 2 or _are_labels(answers) or not np.isfinite(answers).all():
        return np.asarray(answers[scipy.spatial.KDTree(probes).query(grid)[1]])
    # In units of the picture's size, where the smoothing only absorbs repeated probes.
    known, size = slice(min(len(probes), MOST_INTERPOLATED)), np.ptp(grid, axis=0)
    error = scipy.interpolate.RBFInterpolator(
        probes[known] / size, answers[known] - best[known], smoothing=1e-6
    )
    return np.asarray(best[len(probes) :] + error(grid / size))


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
    return _picture(evidence.model(task).scores(grid), task)


def _picture(scores: Floats, task: Task) -> Floats:
    if task.column_count == 1:
        return scores[:, 0]
    return task.scheme.predict(scores).astype(np.float64)
