"""Tell a gradient solver that descends the wrong objective from one that has not arrived yet.

On one case the two can look alike. So a slip is named only if it fits nearly all of them, which
differ in their penalty and in the side that their bias lies on.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import scipy

from svm_verify.checks.judge import Judgement
from svm_verify.checks.objective import first_step, judge_w
from svm_verify.core.arrays import Floats, dense
from svm_verify.core.findings import any_failed
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.model import LinearModel
from svm_verify.core.task import Task
from svm_verify.diagnosis.settings import mistaken_linear_tasks, mistaken_penalties
from svm_verify.optimum.api import solve_task
from svm_verify.tolerances.objective import CLEAR_BIAS, FITTING_SHARE, STRAIGHT_AHEAD

ASCENDS = Cause(Mistake.SIGN, "w points away from the optimum: is the loss's gradient negated?")
NEGATED_BIAS = Cause(Mistake.BIAS, "the bias is negated: the score is w·x + bias, not w·x − bias")
BIAS_GRADIENT = Cause(
    Mistake.BIAS, "the bias moves away from the optimum's: its gradient has the wrong sign"
)
HINGE_AT_0 = Cause(
    Mistake.OBJECTIVE,
    "w stays near 0, as with a hinge at 0: a row must count until y·f(x) reaches 1",
)
NO_PENALTY = Cause(
    Mistake.C,
    "w grows well past the optimum, to a lower loss: the penalty is missing or far too weak. "
    "Beside a loss that is summed and not averaged, λ must be 1/C",
)
LOGISTIC = Cause(Mistake.OBJECTIVE, "behaves as if the loss were logistic, which is no SVM's")
TOO_SLOW = "it is still on its way: give it more epochs or a larger learning rate"
TOO_NOISY = (
    "no known slip fits. Its steps may be too long: let the learning rate decay, average the "
    "steps, or give it more epochs"
)


def slip_in(judgements: Sequence[Judgement]) -> Cause | None:
    """The mistake that shows throughout these judgements, each of one w, if there is one."""

    def mostly(holds: Callable[[Judgement], object]) -> bool:
        return bool(np.mean([bool(holds(own)) for own in judgements]) >= FITTING_SHARE)

    if all(_w(own) @ _best_w(own) < 0 for own in judgements) and not mostly(_stays_near_0):
        return ASCENDS
    if mostly(_passes_with_its_bias_negated):
        return NEGATED_BIAS
    if mostly(_stays_near_0):
        return HINGE_AT_0
    if all(map(_bias_runs_away, judgements)):
        return BIAS_GRADIENT
    for fits in zip(*map(_refits, judgements), strict=True):
        if np.mean([passes for _, passes in fits]) >= FITTING_SHARE:
            return fits[0][0]
    return NO_PENALTY if mostly(_overshoots) else None


def other_loss_in(judgements: Sequence[Judgement], times: float) -> Cause | None:
    """The loss to whose optimum w lies that many `times` nearer, in nearly every case, if any.

    Under a strong penalty, another loss costs too little for the objective to show it. A w that
    has hardly left 0 is near every short optimum, so its own length counts too. To be far nearer,
    it must also be nearer than to the optimum under half or twice its C.
    """
    points = [(_point(own.w.model), _point(own.w.best)) for own in judgements if own.w]
    off = np.array([min(map(np.linalg.norm, (own, own - best))) for own, best in points])
    if times > 1:
        off = np.minimum(off, [times * _distance_to_other_C(own) for own in judgements])
    for rivals in zip(*map(_distances_to_other_losses, judgements), strict=True):
        distances = np.array([distance for _, distance in rivals])
        if np.mean(times * distances < off) >= FITTING_SHARE:
            return rivals[0][0]
    return None


def what_to_change(judgement: Judgement) -> Cause:
    """For a w that is too far from the optimum to pass, and shows no slip."""
    if judgement.w is None:
        return Cause(None, "its labels cannot tell a slow solver from a wrong one: show w and b")
    is_short = np.linalg.norm(_point(judgement.w.model)) < np.linalg.norm(_point(judgement.w.best))
    return Cause(Mistake.STOPPED_EARLY, TOO_SLOW) if is_short else Cause(None, TOO_NOISY)


def _point(model: LinearModel) -> Floats:
    return np.append(model.w, model.bias)


def _distance_to(task: Task, point: Floats) -> float:
    return float(np.linalg.norm(point - _point(LinearModel.of(solve_task(task).model))))


def _distance_to_other_C(judgement: Judgement) -> float:
    assert judgement.w is not None
    others = mistaken_penalties(judgement.task)[:2]
    return min(_distance_to(other, _point(judgement.w.model)) for _, other in others)


def _distances_to_other_losses(judgement: Judgement) -> Iterator[tuple[Cause, float]]:
    assert judgement.w is not None
    task, point = judgement.task, _point(judgement.w.model)
    for cause, other in mistaken_linear_tasks(task):
        if cause.mistake is not Mistake.BIAS:
            yield cause, _distance_to(other, point)
    # The task's C rests on a guess at what λ means, and that guess was made for a hinge.
    for factor in (1, 2, 1 / 2) * task.has_labels:
        yield LOGISTIC, _logistic_step(task.with_settings(C=task.C * factor), point)


def _logistic_step(task: Task, point: Floats) -> float:
    """The length of Newton's step on the logistic loss: near its optimum, the distance to that."""
    settings = task.formulation.settings
    rows = np.c_[dense(task.X), np.full(len(task.y), settings["fit_intercept"])]
    penalty = np.append(np.ones(len(point) - 1), settings["intercept_scaling"] ** -2.0)
    p = scipy.special.expit(rows @ point)
    gradient = penalty * point + task.C * rows.T @ (p - task.y)
    hessian = np.diag(penalty) + task.C * (rows.T * p * (1 - p)) @ rows
    return float(np.linalg.norm(np.linalg.lstsq(hessian, gradient)[0]))


def _w(judgement: Judgement) -> Floats:
    assert judgement.w is not None
    return judgement.w.model.w[:, 0]


def _best_w(judgement: Judgement) -> Floats:
    assert judgement.w is not None
    return judgement.w.best.w[:, 0]


def _passes_with_its_bias_negated(judgement: Judgement) -> bool:
    assert judgement.w is not None
    model = replace(judgement.w.model, bias=-judgement.w.model.bias)
    judged = judge_w(judgement.task, model, judgement.bar, judgement.optimum or ())
    return not any_failed(judged.findings)


def _stays_near_0(judgement: Judgement) -> bool:
    """Near 0 every row counts, so a sound solver that is slow is still going straight ahead."""
    assert judgement.optimum is not None
    w, ahead = _w(judgement), first_step(judgement.optimum[0].problem)[0]
    is_short = np.linalg.norm(w) < np.linalg.norm(_best_w(judgement)) / 3
    is_ahead = w @ ahead > STRAIGHT_AHEAD * np.linalg.norm(w) * np.linalg.norm(ahead)
    return bool(judgement.task.has_labels and is_short and not is_ahead)


def _bias_runs_away(judgement: Judgement) -> bool:
    """The optimum's bias lies where the first step points, and its own on the other side."""
    assert judgement.optimum is not None
    best = judgement.optimum[0]
    side = np.sign(first_step(best.problem)[1])
    return bool(side * best.fit.bias > CLEAR_BIAS / 10 and side * judgement.model.bias[0] < 0)


def _overshoots(judgement: Judgement) -> bool:
    judged, w, best = judgement.w, _w(judgement), _best_w(judgement)
    assert judged is not None
    has_less_loss = judged.objective[0] - w @ w / 2 < judged.least[0] - best @ best / 2
    return bool(has_less_loss and w @ w > 2 * best @ best)


def _refits(judgement: Judgement) -> Iterator[tuple[Cause, bool]]:
    """Each mistake in the settings, and whether w passes under it."""
    assert judgement.w is not None
    task, model = judgement.task, judgement.w.model
    for cause, other in (*mistaken_penalties(task)[:3], *mistaken_linear_tasks(task)):
        judged = judge_w(other, model, judgement.bar, solve_task(other).certificates)
        yield cause, not any_failed(judged.findings)
