"""Rule 4 without coefficients: solve the problem under each known mistake, and compare scores."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from svm_verify.checks.bias_causes import bias_cause
from svm_verify.checks.kernel_causes import kernel_mistakes
from svm_verify.checks.output_causes import Variants, rescaled
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.certificate import Certificate
from svm_verify.core.mistakes import SWAPPED, Cause, Mistake
from svm_verify.core.problem import Problem
from svm_verify.optimum.api import solve_problem
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.causes import UNEXPLAINED_SHARE

# Each hypothesis costs a solve.
MOST_ROWS = 40

Refit = Callable[[Problem], Floats]


class Seen(NamedTuple):
    """Where a target's scores lie. A label only says on which side of 0."""

    least: Floats
    most: Floats

    @classmethod
    def of_labels(cls, labels: Indices) -> Self:
        return cls(np.where(labels, 0, -np.inf), np.where(labels, np.inf, 0))

    @property
    def exactly(self) -> bool:
        return np.array_equal(self.least, self.most)

    def misfit(self, scores: Floats) -> Floats:
        return np.abs(scores - scores.clip(self.least, self.most))


def explain_seen(
    optimum: Certificate, probes: Rows, seen: Seen, radius: Floats, bar: Bar
) -> Cause | None:
    """The first mistake whose optimum has the scores that were seen, to within `radius`."""
    if not seen.exactly and (not optimum.free.any() or len(np.unique(seen.least)) == 1):
        # Labels fit too many hypotheses if they are all alike, or if the bias is an interval.
        return None
    best = optimum.scores(probes)
    limit = np.minimum(radius, UNEXPLAINED_SHARE * seen.misfit(best).max())
    for cause, variant in _variants(optimum, probes, seen, best, bar):
        if (seen.misfit(variant) <= limit).all():
            return cause
    return None


def _variants(optimum: Certificate, probes: Rows, seen: Seen, best: Floats, bar: Bar) -> Variants:
    def refit(other: Problem) -> Floats:
        return solve_problem(other).scores(probes)

    problem, bias = optimum.problem, optimum.fit.bias
    scores = seen.least if seen.exactly else None
    yield SWAPPED, -best
    if scores is None:
        yield Cause(Mistake.BIAS, "behaves as if the bias were negated"), best - 2 * bias
    else:
        shift = float(np.median(scores - best))
        yield bias_cause(optimum.with_bias(bias + shift), bar), best + shift
    if len(problem.y) <= MOST_ROWS and np.isfinite(problem.C).all():
        yield from _known_refits(problem, refit)
        if scores is not None:
            yield from _fitted_refits(problem, scores, refit)
    if scores is not None:
        yield from rescaled(best, scores)


def _with_C(problem: Problem, C: Floats | float) -> Problem:
    return Problem.classification(problem.X, problem.y, C, problem.kernel)


def _known_refits(problem: Problem, refit: Refit) -> Variants:
    C, row = problem.C, np.arange(len(problem.y))
    for cause, kernel in kernel_mistakes(problem.kernel, problem.X):
        yield cause, refit(replace(problem, kernel=kernel))
    cause = Cause(Mistake.C, "behaves as if C were divided by the number of rows")
    yield cause, refit(_with_C(problem, C / len(C)))
    if np.ptp(C) == 0:
        yield (
            Cause(Mistake.C, "behaves as if C were 1: is it ignored?"),
            refit(_with_C(problem, 1.0)),
        )
    for end, dropped in (("last", row[-1]), ("first", 0)):
        if (problem.y == problem.y[dropped]).sum() > 1:
            cause = Cause(Mistake.ROWS, f"behaves as if the {end} row were dropped")
            yield cause, refit(_with_C(problem, C * (row != dropped)))


def _fitted_refits(problem: Problem, scores: Floats, refit: Refit) -> Variants:
    def with_gamma(factor: float) -> Floats:
        return refit(replace(problem, kernel=replace(kernel, gamma=factor * kernel.gamma)))

    def with_C(factor: float) -> Floats:
        return refit(_with_C(problem, factor * problem.C))

    kernel = problem.kernel
    ways = {"C": with_C, "gamma": with_gamma} if "gamma" in kernel.parameters else {"C": with_C}
    fits = {name: _best_factor(way, scores) for name, way in ways.items()}
    # A change in one can pass for a change in the other, so only the closer is offered.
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
