"""Rule 4 without coefficients: solve the problem under each known mistake, and compare scores."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from svm_verify.arrays import Floats, Rows
from svm_verify.certificate import Certificate
from svm_verify.checks.bias_causes import bias_cause
from svm_verify.checks.mistakes import Cause, kernel_mistakes
from svm_verify.optimum.api import solve_problem
from svm_verify.problem import Problem
from svm_verify.tolerances.bar import Bar

# Each hypothesis costs a solve.
MOST_ROWS = 64
# A mistake explains the scores if it leaves at most this share of their distance from the optimum.
UNEXPLAINED_SHARE = 0.1

Variants = Iterator[tuple[Cause, Floats]]


def explain_scores(
    optimum: Certificate, probes: Rows, scores: Floats, radius: Floats, bar: Bar
) -> Cause | None:
    """The first mistake whose optimum has these scores, to within `radius`."""
    best = _scores(optimum, probes)
    limit = np.minimum(radius, UNEXPLAINED_SHARE * np.abs(scores - best).max())
    for cause, variant in _variants(optimum, probes, scores, best, bar):
        if (np.abs(scores - variant) <= limit).all():
            return cause
    return None


def _scores(certificate: Certificate, probes: Rows) -> Floats:
    problem, fit = certificate.problem, certificate.fit
    return problem.kernel.sums(probes, problem.X, fit.beta).value + fit.bias


def _variants(
    optimum: Certificate, probes: Rows, scores: Floats, best: Floats, bar: Bar
) -> Variants:
    yield Cause("sign", "the scores are negated: the classes are swapped"), -best
    shift = float(np.median(scores - best))
    cause = bias_cause(optimum.with_bias(optimum.fit.bias + shift), bar)
    yield cause, best + shift
    factor = best @ scores / (best @ best)
    text = f"the scores are multiplied by {factor:.4g}: are they distances, f / ‖w‖?"
    problem = optimum.problem
    if len(problem.y) <= MOST_ROWS and np.isfinite(problem.C).all():
        yield from _refits(problem, scores, lambda other: _scores(solve_problem(other), probes))
    yield Cause("scores", text), factor * best


def _refits(problem: Problem, scores: Floats, refit: Callable[[Problem], Floats]) -> Variants:
    def with_C(C: Floats | float) -> Floats:
        return refit(Problem.classification(problem.X, problem.y, C, problem.kernel))

    def with_gamma(factor: float) -> Floats:
        return refit(replace(problem, kernel=replace(kernel, gamma=factor * kernel.gamma)))

    C, kernel, row = problem.C, problem.kernel, np.arange(len(problem.y))
    for cause, other in kernel_mistakes(kernel, problem.X):
        yield cause, refit(replace(problem, kernel=other))
    yield Cause("C", "behaves as if C were divided by the number of rows"), with_C(C / len(C))
    yield Cause("C", "behaves as if C were 1: is it ignored?"), with_C(1.0)
    for end, dropped in (("last", row[-1]), ("first", 0)):
        if (problem.y == problem.y[dropped]).sum() > 1:
            cause = Cause("rows", f"behaves as if the {end} row were dropped")
            yield cause, with_C(C * (row != dropped))
    factor, variant = _best_factor(lambda factor: with_C(factor * C), scores)
    yield Cause("C", f"behaves as if C were off by {factor - 1:+.1%}"), variant
    if "gamma" in kernel.parameters:
        factor, variant = _best_factor(with_gamma, scores)
        yield Cause("gamma", f"behaves as if gamma were off by {factor - 1:+.1%}"), variant


def _best_factor(scores_under: Callable[[float], Floats], scores: Floats) -> tuple[float, Floats]:
    """A few Gauss-Newton steps from 1, each at most doubling or halving the factor."""
    factor, nudge, variant = 1.0, 1e-4, scores_under(1.0)
    for _ in range(3):
        slope = (scores_under(factor * (1 + nudge)) - variant) / nudge
        step = np.linalg.lstsq(slope[:, None], scores - variant)[0][0]
        factor *= float(np.clip(1 + step, 0.5, 2))
        variant = scores_under(factor)
    return factor, variant
