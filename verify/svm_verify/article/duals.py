"""Computations on a small SVM, in exact arithmetic. Each returns its results by name."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations
from math import inf
from typing import Any, TypeAlias

import numpy as np
import sympy

import svm_fixtures
from svm_reference.smo import Array, State, best_move, moved
from svm_verify.article.example import Example
from svm_verify.article.rules import ArticleRule
from svm_verify.article.tracing import duality_gap, trace_of
from svm_verify.oracles.symbolic import ExactDual, ExactOptimum, active_sets, solve_exactly

Results: TypeAlias = dict[str, Any]
Computations: TypeAlias = dict[str, Callable[..., Results]]


def example_of(
    fixture: str = "",
    X: Sequence[Sequence[Any]] = (),
    y: Sequence[int] = (),
    lift: Sequence[str] = (),
    kernel: str = "",
    C: str = "",
) -> Example:
    """Build an example from a fixture, or from X and y. `lift` maps x to these formulas."""
    if fixture:
        example = Example.of(svm_fixtures.load(fixture))
    else:
        rows = [[sympy.sympify(f, {"x": row[0]}) for f in lift] for row in X] if lift else X
        points = np.array([[Fraction(str(cell)) for cell in row] for row in rows])
        example = Example(tuple(map(str, range(len(y)))), points, np.array(y))
    return replace(example, kernel=kernel or example.kernel, C=Fraction(C) if C else example.C)


def hyperplane(w: Sequence[Any], b: Any = 0, **points: Any) -> Results:
    return _hyperplane(example_of(**points), np.array(sympy.sympify(w)), sympy.sympify(b))


def _hyperplane(example: Example, w: Array, b: Any) -> Results:
    scores, norm = example.X @ w + b, sympy.sqrt(w @ w)
    margins = example.y * scores
    return {
        "w": w,
        "b": b,
        "f": scores,
        "sign of f": [sympy.sign(score) for score in scores],
        "margins": margins,
        "smallest margin is 1": sympy.Eq(sympy.Min(*margins), 1),
        "all classified correctly": sympy.Min(*margins) > 0,
        "distances": [abs(score) / norm for score in scores] if norm else None,
        "2/‖w‖": 2 / norm,
        "boundary point nearest 0": -b * w / norm**2,
    }


def optimum(without: str = "", **problem: Any) -> Results:
    """Solve the problem exactly, by trying active sets. `without` names a row to leave out."""
    whole = example_of(**problem)
    example = whole.rows([i for i, name in enumerate(whole.row_names) if name != without])
    dual = _exact_dual(example)
    best = solve_exactly(dual)
    results: Results = {"has an optimum": best is not None}
    if example.C == inf:
        results["separable"] = best is not None
    if best is None:
        return results
    alpha, y = np.array(best.alpha), example.y
    K = np.array([[dual.number(entry) for entry in row] for row in dual.K])
    margins = y * (K @ (alpha * y) + sum(best.bias_interval) / 2)
    names = np.array(example.row_names)
    return (
        results
        | _linear_model(example, best, whole)
        | {
            "α": alpha,
            "W": best.objective,
            "b interval": best.bias_interval,
            "b is unique": len(set(best.bias_interval)) == 1,
            "Σα of each class": [alpha[y < 0].sum(), alpha[y > 0].sum()],
            "rows misclassified": sum(bool(margin < 0) for margin in margins),
            "rows with α = 0": names[alpha == 0],
            "rows beyond the margin": names[[bool(margin.evalf() > 1) for margin in margins]],
        }
    )


def _linear_model(example: Example, best: ExactOptimum, whole: Example) -> Results:
    if example.kernel != "linear":
        return {}
    w, b = _plane(example, best)
    results = _hyperplane(example, w, b)
    if distances := results["distances"]:
        nearest = [min(np.array(distances)[example.y == label]) for label in (-1, 1)]
        results |= {"nearest distance": min(nearest), "width": sum(nearest)}
    if len(example.y) < len(whole.y) and (before := solve_exactly(_exact_dual(whole))):
        w_before, b_before = _plane(whole, before)
        results["hyperplane moves"] = [*w, b] != [*w_before, b_before]
    return results


def _plane(example: Example, best: ExactOptimum) -> tuple[Array, Any]:
    return (np.array(best.alpha) * example.y) @ example.X, sum(best.bias_interval) / 2


def _exact_dual(example: Example) -> ExactDual:
    settings = {
        name: getattr(example, name) for name in ("C", "kernel", "gamma", "degree", "coef0")
    }
    return ExactDual.of(example.X, example.y, **settings)


def every_active_set(**problem: Any) -> Results:
    example = example_of(**problem)
    tried = list(active_sets(_exact_dual(example)))
    counts = Counter(active.solutions for active in tried)
    optimal = [active for active in tried if active.optimum]
    return {
        "active sets": len(tried),
        "with no, one, many solutions": [counts["none"], counts["one"], counts["many"]],
        "meeting KKT": [[example.row_names[i] for i in active.free] for active in optimal],
        "solutions with all on the margin": max(tried, key=lambda a: len(a.free)).solutions,
        "maxima at vertices": len({active.optimum.alpha for active in optimal if active.optimum}),
    }


def first_step(**problem: Any) -> Results:
    """The Gram matrix, and what each pair would gain from α = 0."""
    example = example_of(**problem)
    dual, y = example.dual, example.y
    start, K = State.at(dual, dual.y - dual.y), sympy.Matrix(dual.K)
    pairs = list(combinations(range(len(y)), 2))
    gains = {pair: moved(start, best_move(start, *pair)).objective for pair in pairs}
    opposite = [(i, j) for i, j in pairs if y[i] != y[j]]
    names = np.array(example.row_names)
    return {
        "labels": y,
        "Gram matrix": dual.K,
        "symmetric": K.is_symmetric(),
        "singular": K.rank() < len(y),
        "rank": K.rank(),
        "errors": -start.r,
        "η": [dual.eta(*pair) for pair in opposite],
        "gains": [gains[pair] for pair in opposite],
        "best gain within a class": max(gains[pair] for pair in pairs if pair not in opposite),
        "best pair": names[list(max(pairs, key=gains.__getitem__))],
        "closest opposite pair": names[list(min(opposite, key=lambda pair: dual.eta(*pair)))],
    }


def after_steps(
    steps: int, rule: str = "article", then: Sequence[str] = (), **problem: Any
) -> Results:
    """The state that a rule reaches on a linear problem, and what the pair `then` would gain."""
    example = example_of(**problem)
    trace = trace_of(example, rule, steps)
    end, last, names = trace.end, trace.steps[-1], np.array(example.row_names)
    violators = ArticleRule().violators(end)
    t = sympy.Symbol("t")
    slope = last.errors[last.pair[1]] - last.errors[last.pair[0]]
    before = trace.steps[-2].objective if len(trace.steps) > 1 else 0
    results = _hyperplane(example, end.beta @ example.X, trace.bias) | {
        "pair": names[sorted(last.pair)],
        "W(t)": before + slope * t - last.eta * t**2 / 2,
        "t": last.t,
        "α": trace.alpha,
        "W": end.objective,
        "duality gap": duality_gap(end, trace.bias),
        "errors": trace.bias - end.r,
        "b from each support vector": end.r[end.beta != 0],
        "margins below 1": names[violators],
        "optimal": end.violation <= 0,
        "stop": end.stop and end.stop.name.lower(),
    }
    if violators.size:
        differences = abs(end.r - end.r[violators[0]])
        results["best partners"] = names[differences == differences.max()]
        results["their error difference"] = differences.max()
    if then:
        move = best_move(end, *map(example.row_names.index, then))
        results["gain"] = moved(end, move).objective - end.objective
    return results


def lagrangian(alpha: Sequence[Any] = (), **problem: Any) -> Results:
    """Form the hard margin's Lagrangian L, and derive the dual objective W from it.

    The unknowns are w1, w2, … and b. The multipliers are `alpha`, or else the symbols a1, a2, ….
    """
    example = example_of(**problem)
    (count, features), b = example.X.shape, sympy.Symbol("b")
    w = np.array(sympy.symbols(f"w1:{features + 1}"))
    a = np.array(sympy.sympify(alpha) if alpha else sympy.symbols(f"a1:{count + 1}"))
    margins = example.y * (example.X @ w + b)
    L = w @ w / 2 - a @ (margins - 1)
    stationary = sympy.solve([L.diff(unknown) for unknown in w], list(w))
    lowest, beta = L.subs(stationary).expand(), a * example.y
    W = (a.sum() - beta @ example.dual.K @ beta / 2).expand()
    return {
        "unknowns": sorted(map(str, sympy.Tuple(*margins).free_symbols)),
        "each at least 1": margins,
        "w": [stationary[unknown] for unknown in w],
        "∂L/∂b": L.diff(b),
        "L − W at that w": lowest - W,
        "W": W,
        "infimum of L": -sympy.oo if lowest.has(b) else lowest,
    }


COMPUTATIONS: Computations = {
    function.__name__: function
    for function in (hyperplane, optimum, every_active_set, first_step, after_steps, lagrangian)
}
