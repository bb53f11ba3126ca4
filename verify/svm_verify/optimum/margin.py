"""A nu-SVC is solved with its box as given, and then divided by the margin that results."""

from dataclasses import replace

from svm_verify.core.certificate import Certificate
from svm_verify.core.errors import InputError
from svm_verify.core.problem import Fit, Problem
from svm_verify.tolerances.optimum import thinnest_margin


class NoMargin(InputError):
    """At this nu the optimum has w = 0, so there is no model."""


def without_margin(problem: Problem) -> Problem:
    """The same optimum, with a tube of minus the margin: 1 − tube would round a thin one away."""
    assert problem.side is not None
    return replace(problem, y=problem.y - problem.side)


def in_model_units(problem: Problem, found: Certificate) -> Certificate:
    """Rescale the optimum of `without_margin(problem)`, so that its margin is 1 and its tube 0."""
    margin = -found.fit.tube
    if not margin > max(thinnest_margin(found.S), found.violation):
        raise NoMargin(
            f"nu = {problem.sums[1] / problem.C.sum():.6g} leaves no margin between the classes "
            "with this kernel (or none wide enough for float64): raise nu"
        )
    scale = 1 / margin
    fit = Fit(found.fit.beta * scale, found.fit.bias * scale)
    assert problem.side is not None
    r = problem.y - (problem.y - problem.side - found.r) * scale
    return Certificate(problem.scaled(scale), fit, r, found.S * scale, found.S_bound * scale)
