"""Why scores or labels are not the optimum's: solve the task under each known mistake."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from svm_verify.checks.against_optimum import Band, NearOptimum, ScoreRange
from svm_verify.checks.judge import Judgement
from svm_verify.core.arrays import Floats
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import RANGES
from svm_verify.core.mistakes import BATCHING, SWAPPED, Cause, Mistake
from svm_verify.core.task import Task
from svm_verify.diagnosis.bias import bias_cause, known_biases
from svm_verify.diagnosis.kernels import kernel_mistakes
from svm_verify.diagnosis.outputs import Variants, rescaled
from svm_verify.diagnosis.settings import Mistaken, mistaken_linear_tasks, mistaken_penalties
from svm_verify.optimum.api import solve_problem
from svm_verify.tolerances.causes import UNEXPLAINED_SHARE

# Each hypothesis costs a solve.
MOST_ROWS = 40

Refit = Callable[[Task], Floats]


def explain_near_optimum(judgement: Judgement, near: NearOptimum) -> Cause | None:
    """The first mistake whose optimum has the scores that were seen, to within the envelope."""
    task, band, seen = judgement.task, near.bands[0], near.seen
    alone, together = judgement.evidence.row_scores, judgement.evidence.scores
    if alone is not None and together is not None:
        apart = np.abs(alone - together[: len(alone)]).max(axis=1)
        if (apart > 2 * band.rounding[: len(alone)]).any():
            return BATCHING
    if len(near.bands) > 1 or not band.envelope.stable:
        return None
    optimum, probes, radius = band.optimum, band.probes, band.radius
    if not seen.exactly and (not optimum.free.any() or len(np.unique(seen.least)) == 1):
        # Labels fit too many hypotheses if they are all alike, or if the bias is an interval.
        return None
    best = optimum.scores(probes)
    limit = np.minimum(radius, UNEXPLAINED_SHARE * seen.misfit(best).max())
    for cause, variant in _variants(task, band, seen, best):
        if (seen.misfit(variant) <= limit).all():
            return cause
    return None


def _variants(task: Task, band: Band, seen: ScoreRange, best: Floats) -> Variants:
    def refit(other: Task) -> Floats:
        try:
            return solve_problem(next(other.problems())).scores(band.probes)
        except InputError:  # That mistake leaves no optimum, so it is not the one.
            return best

    optimum, bar, bias = band.optimum, band.bar, band.optimum.fit.bias
    scores = seen.least if seen.exactly else None
    yield SWAPPED, -best
    if scores is None:
        for how, other in known_biases(optimum).items():
            yield (
                Cause(Mistake.BIAS, f"behaves as if the bias were {how}", how),
                best - bias + other,
            )
    else:
        shift = float(np.median(scores - best))
        yield bias_cause(optimum.with_bias(bias + shift), bar), best + shift
    if len(task.y) <= MOST_ROWS and np.isfinite(task.C):
        yield from ((cause, refit(other)) for cause, other in _mistaken_tasks(task))
        if scores is not None:
            yield from _fitted_refits(task, scores, refit)
    if scores is not None:
        yield from rescaled(best, scores)
    else:
        # The labels bound a shift of the scores from both sides.
        shift = float((seen.least - best).max() + (seen.most - best).min()) / 2
        yield Cause(Mistake.BIAS, f"behaves as if the bias were off by {shift:+.2g}"), best + shift


def _mistaken_tasks(task: Task) -> Mistaken:
    for cause, kernel in kernel_mistakes(task.kernel, task.X):
        yield cause, replace(task, kernel=kernel)
    yield from mistaken_linear_tasks(task)
    count, formulation = len(task.y), task.formulation
    if "C" in formulation.settings:
        yield from mistaken_penalties(task)
    for name in (name for name in _numeric_settings(task) if name != "C"):
        text = f"behaves as if {name} were {formulation.defaults[name]:g}: is it ignored?"
        yield Cause(Mistake(name), text), task.with_settings(**{name: formulation.defaults[name]})
    for end, row in (("last", count - 1), ("first", 0)):
        if task.keeps_every_class(np.delete(np.arange(count), row)):
            weight = (np.arange(count) != row) * task.sample_weights
            text = f"behaves as if the {end} row were dropped"
            yield Cause(Mistake.ROWS, text, end), replace(task, sample_weight=weight)


def _numeric_settings(task: Task) -> list[str]:
    return [name for name, value in task.formulation.settings.items() if name in RANGES and value]


def _fitted_refits(task: Task, scores: Floats, refit: Refit) -> Variants:
    def scores_under(name: str, factor: float) -> Floats:
        if name == "gamma":
            return refit(
                replace(task, kernel=replace(task.kernel, gamma=factor * task.kernel.gamma))
            )
        value = factor * task.formulation.settings[name]
        return refit(task.with_settings(**{name: value})) if RANGES[name][1](value) else 0 * scores

    names = [*_numeric_settings(task), *({"gamma"} & set(task.kernel.parameters))]
    fits = {name: _best_factor(partial(scores_under, name), scores) for name in names}
    # A change in one can pass for a change in another, so only the closest is offered.
    name = min(fits, key=lambda name: np.abs(fits[name][1] - scores).max())
    factor, variant = fits[name]
    yield Cause(Mistake(name), f"behaves as if {name} were off by {factor - 1:+.1%}"), variant


def _best_factor(scores_under: Callable[[float], Floats], scores: Floats) -> tuple[float, Floats]:
    """A few Gauss-Newton steps from 1, each at most doubling or halving the factor."""
    factor, nudge, variant = 1.0, 1e-4, scores_under(1.0)
    for _ in range(3):
        slope = (scores_under(factor * (1 + nudge)) - variant) / nudge
        step = np.linalg.lstsq(slope[:, None], scores - variant)[0][0]
        factor *= float(np.clip(1 + step, 0.5, 2))
        variant = scores_under(factor)
    return factor, variant
