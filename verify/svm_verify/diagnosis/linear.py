"""Why a linear model is not the optimum: it may be that of other settings, or be unfinished."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from svm_verify.checks.judge import Judgement
from svm_verify.checks.objective import JudgedW, judge_w, objective_of
from svm_verify.core.arrays import column_ranges
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Verdict, verdict_of
from svm_verify.core.mistakes import SWAPPED, Cause, Mistake
from svm_verify.core.model import LinearModel
from svm_verify.core.schemes import OneVsRest
from svm_verify.core.task import Task
from svm_verify.formulations.linear import FREE, Linear
from svm_verify.optimum.binary import solve_problem
from svm_verify.tolerances.causes import UNEXPLAINED_SHARE, UNSCALED

# Each hypothesis costs a solve, so they are tried on no more stored entries times columns.
MOST_WORK = 200_000

Mistaken = Iterator[tuple[Cause, Task]]


def mistaken_linear_tasks(task: Task) -> Mistaken:
    """The task under each mistake in the settings that only the linear types have."""
    own = task.formulation
    if not isinstance(own, Linear):
        return
    B = own.intercept_scaling if own.fit_intercept else 0.0
    biases = {
        0.0: "had no bias",
        FREE: "left the bias free, as SVC and SGDClassifier do",
        1.0: "penalised the bias as intercept_scaling = 1 does",
    }
    if B and B not in biases:
        biases |= {B**2: "squared intercept_scaling", B**0.5: "took intercept_scaling's root"}
    for other, how in biases.items():
        if other != B:
            cause = Cause(Mistake.BIAS, f"behaves as if it {how}", how)
            yield cause, task.with_settings(fit_intercept=other > 0, intercept_scaling=other or 1.0)
    loss = next(loss for loss in own.losses if loss != own.loss)
    cause = Cause(Mistake.OBJECTIVE, f"behaves as if the loss were {loss}, not {own.loss}", loss)
    yield cause, task.with_settings(loss=loss)


def mistaken_weights(task: Task) -> Mistaken:
    """The task under each mistake in weighting its rows, or in weighing loss against penalty."""
    tasks = {}
    if task.sample_weight is not None:
        tasks["the sample weights were ignored"] = replace(task, sample_weight=None)
        tasks["the sample weights were divided by their mean"] = replace(
            task, sample_weight=task.sample_weight / task.sample_weight.mean()
        )
    if task.class_weight is not None:
        tasks["the class weights were ignored"] = replace(task, class_weight=None)
        if not isinstance(task.scheme, OneVsRest):
            swapped = task.class_weight[::-1]
            tasks["the class weights were in reverse order"] = replace(task, class_weight=swapped)
        elif task.scheme.weights_the_rest:
            how = 'only the class that stands against the rest were weighted (multiclass "ovr")'
            tasks[how] = replace(task, multiclass="ovr")
        else:
            how = 'every row kept the weight of its own class (multiclass "ovr-rows")'
            tasks[how] = replace(task, multiclass="ovr-rows")
    for how, other in tasks.items():
        yield Cause(Mistake.WEIGHTS, f"behaves as if {how}", how), other


def mistaken_penalties(task: Task) -> Mistaken:
    count = len(task.y)
    factors = {
        "halved: the penalty is doubled, or the loss has a factor of ½": 1 / 2,
        "doubled: the penalty is halved": 2,
        "divided by the number of rows": 1 / count,
        "multiplied by the number of rows": count,
        "1: is it ignored?": 1 / task.C,
    }
    for how, factor in factors.items():
        if factor != 1:
            text = f"behaves as if C were {how}"
            yield Cause(Mistake.C, text, text), task.with_settings(C=task.C * factor)


def explain_w(judgement: Judgement) -> Cause | None:
    """The mistake under which w is nearest the optimum, if it would pass, and by far."""
    task, judged, optimum = judgement.task, judgement.w, judgement.optimum
    assert judged is not None
    assert optimum is not None
    fitting = [
        (other.excess, cause)
        for cause, other in _rejudged(judgement, judged.model)
        if verdict_of(other.findings) is Verdict.PASS
        and other.excess <= UNEXPLAINED_SHARE * judged.excess
    ]
    if fitting:
        return min(fitting, key=lambda one: one[0])[1]
    if max(column_ranges(task.X).max(), abs(task.X).max()) > UNSCALED:
        text = "the features are unscaled, which makes these solvers stop far too soon: scale them"
        return Cause(Mistake.ACCURACY, text)
    if progress_of(judgement) > 1 / 2:
        text = (
            "stopped early: it is on the way to the optimum, and the tol of such a solver bounds "
            "nothing. Train it for longer, or use ExactLinearSVC or ExactLinearSVR"
        )
        return Cause(Mistake.STOPPED_EARLY, text)
    return None


def progress_of(judgement: Judgement) -> float:
    """How much of the way from w = 0 down to the optimum the objective has come."""
    judged, zero = judgement.w, np.zeros(judgement.task.X.shape[1])
    assert judged is not None
    start = sum(objective_of(best.problem, zero, 0.0) for best in judgement.optimum or ())
    return float((start - judged.objective.sum()) / ((start - judged.least.sum()) or np.inf))


def _rejudged(judgement: Judgement, model: LinearModel) -> Iterator[tuple[Cause, JudgedW]]:
    task, bar, optimum = judgement.task, judgement.bar, judgement.optimum
    assert optimum is not None
    models = {
        SWAPPED: replace(model, vectors=-model.vectors, bias=-model.bias),
        Cause(Mistake.BIAS, "the bias is negated", "negated"): replace(model, bias=-model.bias),
    }
    if (B := task.formulation.settings["intercept_scaling"]) not in (1, FREE):
        text = "the bias is its feature's weight, not yet multiplied by intercept_scaling"
        models[Cause(Mistake.BIAS, text, "unscaled")] = replace(model, bias=model.bias * B)
    for cause, other in models.items():
        yield cause, judge_w(task, other, bar, optimum)
    if task.X.size * task.column_count > MOST_WORK or not np.isfinite(task.C):
        return
    for family in (mistaken_linear_tasks, mistaken_weights, mistaken_penalties):
        for cause, mistaken in family(task):
            with suppress(InputError):  # That mistake leaves no optimum, so it is not the one.
                best = [solve_problem(problem) for problem in mistaken.problems()]
                yield cause, judge_w(mistaken, model, bar, best)
