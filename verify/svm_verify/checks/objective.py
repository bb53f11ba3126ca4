"""Rule 5: hold a linear model's w and bias to the optimum by what they cost.

LIBLINEAR and the gradient solvers show no α, and their `tol` bounds nothing about their answer.
So the objective may exceed the optimum's by the share `tol`. Rows that conflict can make it so
large that a doubled w hides in that share, so the scores near the margin are held as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svm_verify.core.arrays import Floats, Indices, Rows, dense
from svm_verify.core.certificate import Certificate
from svm_verify.core.columns import Part
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Status, blame, within, worst_of_each_check
from svm_verify.core.mistakes import NOT_FINITE
from svm_verify.core.model import LinearModel, Model
from svm_verify.core.problem import Problem
from svm_verify.core.task import Task
from svm_verify.tolerances.bar import FLOAT64_UNIT, Bar, rounding
from svm_verify.tolerances.objective import GAP_SHARE, NEAR_THE_MARGIN, score_change_limit
from svm_verify.tolerances.stored import target_spread

# Up to this many features, w is solved for from the scores of a model that does not show it.
MOST_FEATURES = 1024


@dataclass(frozen=True, eq=False)
class JudgedW:
    """A linear model beside the optimum. Each array has an entry for each column of scores."""

    model: LinearModel
    best: LinearModel
    objective: Floats
    least: Floats
    findings: list[Finding]

    @property
    def excess(self) -> float:
        """The share by which the worst column's objective is too high."""
        return max(map(_excess, self.objective, self.least))


def primal_objective(problem: Problem, e: Floats, squared_norm: float, bias: float) -> float:
    """½‖w‖², plus what the bias costs, plus the loss of the errors e = y − f."""
    bound = np.where(e > 0, problem.hi, problem.lo)
    counts = (bound != 0) & (e != 0)
    if problem.ridge is None or not problem.ridge.any():
        loss = e[counts] @ bound[counts]
    else:
        loss = e[counts] ** 2 @ (0.5 / problem.ridge[counts])
    if bias and not problem.sums:
        loss += bias * bias / (2 * problem.bias_scale) if problem.bias_scale else np.inf
    return float(squared_norm / 2 + loss)


def objective_of(problem: Problem, w: Floats, bias: float) -> float:
    scores = (problem.data @ w)[problem.data_rows] + bias
    return primal_objective(problem, problem.y - scores, float(w @ w), bias)


def first_step(problem: Problem) -> tuple[Floats, float]:
    """The direction in which the objective falls fastest from w = 0 and a bias of 0."""
    pull = np.where(problem.y > 0, problem.hi, problem.lo)
    if problem.ridge is not None:
        pull = np.divide(problem.y, problem.ridge, out=np.zeros(len(pull)), where=pull != 0)
    return np.asarray(problem.data.T @ problem.on_data(pull)), float(pull.sum())


def nearest_optimal(own: Floats, best: Floats, optimum: Certificate) -> Floats:
    """The optimum's scores. Where its bias is an interval, the one nearest to `own` counts."""
    if optimum.free.any() or not optimum.problem.sums:
        return best
    middle = ((own - best).max() + (own - best).min()) / 2
    return best + np.clip(middle, *np.sort(optimum.bias_range(optimum.residue)) - optimum.fit.bias)


def shown_w(task: Task, probes: Rows, evidence: Evidence) -> LinearModel | None:
    """The w and the bias that were shown, or else the only ones that fit the scores at the probes.

    A bias that is neither shown nor seen in any score is 0, unless the labels show otherwise.
    """
    w, bias, scores = evidence.w, evidence.bias, evidence.scores
    if w is None and evidence.coef is not None and bias is not None:
        w = evidence.model(task).weights()
    if w is None:
        if scores is None or probes.shape[1] > MOST_FEATURES or not np.isfinite(scores).all():
            return None
        rows = np.column_stack([dense(probes), np.ones(len(scores))])
        solved, _, rank, _ = np.linalg.lstsq(rows, scores)
        if rank < rows.shape[1]:
            return None
        w = solved[:-1]
    if bias is None:
        bias = np.zeros(task.column_count)
        if scores is not None:
            seen = np.median(scores - probes @ w, axis=0)
            bias = np.where(abs(seen) > rounding(Bar().u, abs(scores).max(axis=0)), seen, 0.0)
        elif evidence.labels is not None and evidence.coef is None:
            sums, size, _ = LinearModel.from_w(w, bias, task.classes, task.multiclass).sums(probes)
            possible = task.scheme.possible(sums, Bar().score_allowance(size, 0.0))
            if not possible[np.arange(len(sums)), evidence.labels].all():
                return None
    return LinearModel.from_w(w, bias, task.classes, task.multiclass)


def judge_w(task: Task, model: LinearModel, bar: Bar, optimum: Sequence[Certificate]) -> JudgedW:
    best = LinearModel.of(Model.from_fits(task, optimum))
    objective, least, findings = [], [], []
    absent = np.flatnonzero(abs(task.X).sum(axis=0) == 0)
    for index, (part, own) in enumerate(zip(task.parts, optimum, strict=True)):
        pair = model.column(index), best.column(index)
        value, lowest = (objective_of(own.problem, one.w[:, 0], one.bias[0]) for one in pair)
        objective.append(value)
        least.append(lowest)
        found = [_judge_excess(value, lowest, bar), _judge_scores(part, *pair, own, absent, bar)]
        if not _excess(lowest, own.objective) <= GAP_SHARE * bar.tol:
            message = "the optimum could not be certified: centre and scale X, or lower C"
            found = [Finding("optimum", Status.INCONCLUSIVE, message)]
        where = f" ({part})" if task.column_count > 1 else ""
        findings += [replace(finding, message=finding.message + where) for finding in found]
    if not (np.isfinite(model.vectors).all() and np.isfinite(model.bias).all()):
        message = "an entry of w or the bias is NaN or infinite"
        findings = blame([Finding("w.finite", Status.FAIL, message)], NOT_FINITE)
    return JudgedW(model, best, np.array(objective), np.array(least), worst_of_each_check(findings))


def _excess(objective: float, least: float) -> float:
    """A regression whose tube holds every row costs nothing, and then allows only rounding."""
    return float(np.maximum(objective - least, 0.0) / max(least, FLOAT64_UNIT))


def _judge_excess(objective: float, least: float, bar: Bar) -> Finding:
    message = f"its objective is {objective:.8g}; the optimum's is {least:.8g}"
    return within("w.objective", _excess(objective, least), bar.tol, message)


def _judge_scores(
    part: Part,
    model: LinearModel,
    best: LinearModel,
    optimum: Certificate,
    absent: Indices,
    bar: Bar,
) -> Finding:
    """At the training rows, and at a row that has one of the features `absent` from them all."""
    own, due = (one.scores(part.data)[part.rows[part.weight > 0], 0] for one in (model, best))
    due = nearest_optimal(own, due, optimum)
    unit, reach = (1.0, NEAR_THE_MARGIN) if part.labels else (target_spread(part.y), np.inf)
    change = np.abs(own.clip(-reach, reach) - due.clip(-reach, reach)).max()
    message = f"a score{' near the margin' * bool(part.labels)} is {change:.2g} from the optimum's"
    stray = np.abs(model.w[absent]).max() * abs(part.data).max() if absent.size else 0.0
    if stray > change:
        change, message = stray, f"a feature that no row has would move a score by {stray:.2g}"
    limit = score_change_limit(bar.tol, unit, float(np.abs(due).max()), optimum.S)
    return within("w.scores", change, limit, message)
