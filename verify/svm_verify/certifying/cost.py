"""Measure a model that does not pass against the optimum, and settle what was in doubt.

Rounding may excuse a solver, but nothing excuses a model whose scores are far from the optimum's.
Measuring never turns a fail into a pass.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svm_verify.checks.judge import Judgement, Optimum
from svm_verify.checks.objective import nearest_optimal, primal_objective
from svm_verify.core.arrays import Floats, Rows
from svm_verify.core.certificate import Certificate
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Status, any_failed, because
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.model import Model
from svm_verify.diagnosis.training import explain_fit
from svm_verify.optimum.binary import solve_problem
from svm_verify.optimum.margin import NoMargin
from svm_verify.optimum.solution import is_certified
from svm_verify.tolerances.causes import is_unscaled
from svm_verify.tolerances.stored import harmless_change

# The checks on which the distance from the optimum has the last word.
MEASURABLE = {
    *("dual.box", "dual.equality", "dual.kkt", "dual.nu", "dual.size", "model.vectors"),
    *("scores.optimum", "labels.optimum", "w.objective", "w.scores"),
}


@dataclass(frozen=True)
class Cost:
    # The share by which its objective exceeds the optimum's. None without coefficients.
    excess: float | None
    # The largest change in a score. Of labels alone, the largest score at a changed label.
    score_change: float
    labels_changed: int | None
    row_count: int
    remedy: str

    @property
    def facts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("excess", "score_change", "labels_changed")}

    @property
    def distance(self) -> str:
        text = f"scores are up to {self.score_change:.2g} from the optimum's"
        if self.labels_changed is not None:
            text += f" and {self.labels_changed:,} of {self.row_count:,} labels differ"
        return text

    def __str__(self) -> str:
        if self.excess is None:
            return f"Its {self.distance}."
        share = f"{self.excess:,.0%}" if self.excess >= 0.1 else f"{100 * self.excess:.2g}%"
        return f"Its {self.distance}. Its objective is {share} too high."


def settled(judgement: Judgement, findings: list[Finding]) -> tuple[list[Finding], Cost | None]:
    """The findings, with those in doubt decided by the cost, if that can be measured."""
    unmet = [f for f in findings if f.check in MEASURABLE and f.status is not Status.PASS]
    fit = judgement.fit
    if not (unmet and judgement.task.kernel.known_psd) or (fit and not fit.can_score):
        return findings, None
    try:
        optimum = judgement.optimum or _optimum(judgement)
    except NoMargin as error:
        finding = Finding(
            "dual.margin", Status.FAIL, "the optimum has no margin, so no model is right"
        )
        return [because(finding, Cause(Mistake.NU, str(error))), *findings], None
    except InputError:  # There is no optimum, as under a hard margin that the data does not have.
        return findings, None
    if not all(map(is_certified, optimum)):
        return findings, None
    cost = _cost(judgement, optimum)
    if any_failed(findings):
        return findings, cost
    decided = _decide(judgement, optimum, cost)
    return [decided(finding) if finding in unmet else finding for finding in findings], cost


def _optimum(judgement: Judgement) -> Optimum:
    """Solve from the model's own coefficients, under the settings stated or else inferred."""
    assert judgement.fit is not None
    task, fits = judgement.task, [dual.certificate for dual in judgement.fit.placed.posed.duals]
    problems = [fit.problem for fit in fits] if task.formulation.inferred else task.problems()
    return [solve_problem(own, fit.fit.beta) for own, fit in zip(problems, fits, strict=True)]


def _cost(judgement: Judgement, optimum: Optimum) -> Cost:
    """On the training rows if the model has coefficients or a w, and else on its probes."""
    task, evidence, fit = judgement.task, judgement.evidence, judgement.fit
    rows = task.X if fit or judgement.w else judgement.probes
    best, own = Model.from_fits(task, optimum), evidence.scores
    if own is None and evidence.w is not None and evidence.bias is not None:
        own = rows @ evidence.w + evidence.bias
    if fit or judgement.w:
        blocks = map(judgement.model.scores, best.blocks(rows))
        change, changed = _distance(blocks, best, rows, optimum)
    elif own is not None:
        change, changed = _distance(best.blocks(own), best, rows, optimum)
    else:
        scores = best.scores(rows)
        shifts = np.array([np.sort(one.bias_range(one.residue)) - one.fit.bias for one in optimum])
        shifts[[not one.problem.sums for one in optimum]] = 0.0
        change = _least_change(judgement, scores + shifts.mean(axis=1), np.ptp(shifts, axis=1) / 2)
        changed = int(np.count_nonzero(evidence.labels != task.scheme.predict(scores)))
    excess = judgement.w.excess if judgement.w else None
    if fit:
        primal = sum(map(_primal, (dual.certificate for dual in fit.placed.posed.duals), optimum))
        least = sum(one.objective for one in optimum)
        excess = max(primal - least, 0.0) / abs(least) if least else np.inf
    return Cost(excess, change, changed, rows.shape[0], _remedy(judgement))


def _distance(
    blocks: Iterable[Floats], best: Model, rows: Rows, optimum: Optimum
) -> tuple[float, int | None]:
    """The largest change in a score, and how many labels differ, from scores in `best.blocks`."""
    ends, labels = [], []
    for own, due in zip(blocks, map(best.scores, best.blocks(rows)), strict=True):
        ends += [(own - due).min(axis=0), (own - due).max(axis=0)]
        if len(best.classes):
            labels.append(best.classes[[best.scheme.predict(own), best.scheme.predict(due)]])
    errors = np.transpose(ends)
    shifts = np.array(list(map(nearest_optimal, errors, np.zeros_like(errors), optimum)))
    change = float(np.abs(errors - shifts).max())
    if not labels:
        return change, None
    own, due = np.hstack(labels)
    if shifts.any():
        due = replace(best, bias=best.bias + shifts[:, 0]).predict(rows)
    return change, int(np.count_nonzero(own != due))


def _least_change(judgement: Judgement, best: Floats, leeway: Floats) -> float:
    """How far the optimum's scores must move, to within a tenth, to give the labels shown."""
    labels, change = judgement.evidence.labels, 0.0
    rows, step = np.arange(len(best)), judgement.bar.tol / 10
    while not judgement.task.scheme.possible(best, leeway + change)[rows, labels].all():
        change = max(step, 1.1 * change)
    return change


def _primal(fit: Certificate, optimum: Certificate) -> float:
    """½‖w‖² plus the loss, of the model's scores on the optimum's problem."""
    problem, sums = optimum.problem, fit.sums
    e = optimum.e + (problem.y - optimum.r + optimum.fit.bias) - (sums + fit.fit.bias)
    objective = primal_objective(problem, e, float(fit.fit.beta @ sums), fit.fit.bias)
    multipliers = (fit.fit.bias, optimum.fit.tube)[: len(problem.sums)]
    return float(objective + np.dot(multipliers, problem.sums))


def _remedy(judgement: Judgement) -> str:
    exact = "or use an exact estimator such as ExactSVC"
    if is_unscaled(judgement.task.X):
        return f"the features are unscaled: scale them, {exact}"
    return f"train it with a smaller tol, {exact}"


def _decide(judgement: Judgement, optimum: Optimum, cost: Cost) -> Callable[[Finding], Finding]:
    """What becomes of a finding that was in doubt."""
    fit, bar = judgement.fit, judgement.own_bar
    passing, failing = harmless_change(bar, min(one.S for one in optimum))
    duals = fit.placed.posed.duals if fit else []
    is_harmless = cost.score_change <= passing and not judgement.has_a_stray_bias
    if cost.score_change <= failing and not is_harmless:
        return lambda finding: finding
    cause = Cause(Mistake.ACCURACY, cost.remedy)
    if not is_harmless and fit and any(any_failed(dual.findings) for dual in duals):
        cause = explain_fit(fit.placed, optimum)

    def decided(finding: Finding) -> Finding:
        status, limit = (Status.PASS, passing) if is_harmless else (Status.FAIL, failing)
        new = Finding(finding.check, status, cost.distance, cost.score_change, limit)
        return new if is_harmless else because(new, cause)

    return decided
