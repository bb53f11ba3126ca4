"""Why a linear model is not the optimum: it may be that of other settings, or be unfinished."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from svm_verify.checks.judge import Judgement
from svm_verify.checks.objective import JudgedW, judge_w, objective_of, shown_w
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Verdict, verdict_of
from svm_verify.core.mistakes import SWAPPED, Cause, Mistake
from svm_verify.core.model import LinearModel
from svm_verify.diagnosis.settings import (
    mistaken_linear_tasks,
    mistaken_penalties,
    mistaken_weights,
)
from svm_verify.formulations.linear import FREE
from svm_verify.optimum.binary import solve_problem
from svm_verify.tolerances.causes import UNEXPLAINED_SHARE, is_unscaled

# Each hypothesis costs a solve, so they are tried on no more stored entries times columns.
MOST_WORK = 200_000
NEARLY_OPTIMAL = Cause(
    Mistake.STOPPED_EARLY,
    "its objective is within a tenth of tol, but that is flat enough to leave the scores off: "
    "tighten its stopping rule. If that changes nothing, a setting is slightly off",
)


def explain_w(judgement: Judgement) -> Cause | None:
    """The mistake under which a linear type's w is far nearer the optimum, if it would pass."""
    if (judged := _judged_w(judgement)) is None:
        return None
    fitting = [
        (other.excess, cause)
        for cause, other in _rejudged(judgement, judged.model)
        if verdict_of(other.findings) is Verdict.PASS
        and other.excess < UNEXPLAINED_SHARE * judged.excess
    ]
    if fitting:
        return min(fitting, key=lambda one: one[0])[1]
    is_close = not judgement.w and not judgement.fit and judged.excess <= judgement.bar.tol / 10
    return NEARLY_OPTIMAL if is_close else None


def explain_unfinished(judgement: Judgement) -> Cause | None:
    """Why a w that is no other problem's optimum may have fallen short of this one's."""
    task, judged = judgement.task, _judged_w(judgement)
    if judged is None:
        return None
    if is_unscaled(task.X):
        text = "the features are unscaled, which makes these solvers stop far too soon: scale them"
        return Cause(Mistake.ACCURACY, text)
    zero = np.zeros(task.X.shape[1])
    untrained = sum(objective_of(best.problem, zero, 0.0) for best in judgement.optimum or ())
    if not judged.objective.sum() < (untrained + judged.least.sum()) / 2:
        return None
    text = (
        "it may have stopped early: it is most of the way to the optimum, and no other setting "
        "fits. The tol of such a solver bounds nothing, so lower it and allow more passes"
    )
    return Cause(Mistake.STOPPED_EARLY, text)


def _judged_w(judgement: Judgement) -> JudgedW | None:
    """Its w beside the optimum, by whichever rule it was judged."""
    task, optimum = judgement.task, judgement.optimum
    if judgement.w or not (task.formulation.judged_by_objective and optimum):
        return judgement.w
    model = shown_w(task, judgement.probes, judgement.evidence)
    scores, cap = judgement.evidence.scores, judgement.own_bar.cap
    if not model or (
        scores is not None and abs(scores - model.scores(judgement.probes)).max() > cap
    ):
        return None  # It is then the scores that are wrong, whatever w is.
    return judge_w(task, model, judgement.bar, optimum)


def _rejudged(judgement: Judgement, model: LinearModel) -> Iterator[tuple[Cause, JudgedW]]:
    task, bar, optimum = judgement.task, judgement.bar, judgement.optimum
    assert optimum is not None
    models = {
        SWAPPED: replace(model, vectors=-model.vectors, bias=-model.bias),
        Cause(Mistake.BIAS, "the bias is negated", "negated"): replace(model, bias=-model.bias),
    }
    due = np.array([best.fit.bias for best in optimum])
    worst = np.abs(model.bias - due).argmax()
    text = f"w is right but the bias is {model.bias[worst]:.4g}, not {due[worst]:.4g}"
    any_bias = Cause(Mistake.BIAS, text), replace(model, bias=due)
    if (B := task.formulation.settings["intercept_scaling"]) not in (1, FREE):
        text = "the bias is its feature's weight, not yet multiplied by intercept_scaling"
        models[Cause(Mistake.BIAS, text, "unscaled")] = replace(model, bias=model.bias * B)
    named = [(cause, judge_w(task, other, bar, optimum)) for cause, other in models.items()]
    yield from named
    if all(verdict_of(judged.findings) is not Verdict.PASS for _, judged in named):
        yield any_bias[0], judge_w(task, any_bias[1], bar, optimum)
    if task.X.size * task.column_count > MOST_WORK or not np.isfinite(task.C):
        return
    for family in (mistaken_linear_tasks, mistaken_weights, mistaken_penalties):
        for cause, mistaken in family(task):
            with suppress(InputError):  # That mistake leaves no optimum, so it is not the one.
                best = [solve_problem(problem) for problem in mistaken.problems()]
                yield cause, judge_w(mistaken, model, bar, best)
