"""Computations on formulas, in SymPy. Each returns its results by name."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy
from sympy import exp, factorial, sympify

from svm_verify.article.duals import Computations, Results

x, y, z = sympy.symbols("x y z")


def formulas(of: Mapping[str, str], at: Mapping[str, Any] | None = None) -> Results:
    """Evaluate named formulas `at` a point. They are in SymPy's syntax, with exact decimals."""
    point = sympify(dict(at or {}), rational=True)
    return {name: sympify(text, rational=True).xreplace(point) for name, text in of.items()}


def extremes(f: str, zero: Sequence[str], at_most_zero: str = "-1") -> Results:
    """Find the minimum and maximum of f(x, y) under constraints, by Lagrange's method.

    The candidates are the stationary points of L = f + Σ λ·zero + α·at_most_zero.
    """
    objective, equalities, g = sympify(f), sympify(zero), sympify(at_most_zero)
    alpha, lambdas = sympy.Symbol("alpha"), sympy.symbols(f"lambda:{len(zero)}")
    L = objective + sum(map(sympy.Mul, lambdas, equalities)) + alpha * g
    system = [L.diff(x), L.diff(y), *equalities, alpha * g]
    stationary = sympy.solve(system, [x, y, *lambdas, alpha], dict=True)
    feasible = [point for point in stationary if g.subs(point) <= 0]
    results: Results = {"candidates": len({(point[x], point[y]) for point in feasible})}
    for name, choose in [("minimum", min), ("maximum", max)]:
        point = choose(feasible, key=objective.subs)
        results |= {
            name: objective.subs(point),
            f"{name} at": [point[x], point[y]],
            f"λ, α at the {name}": [point.get(unknown) for unknown in (*lambdas, alpha)],
            f"α ≥ 0 at the {name}": point[alpha] >= 0,
        }
    return results


def rbf_sum(centres: Any, weights: Any, gamma: str, at: Any) -> Results:
    """Evaluate the RBF score f = Σ weight · K(centre, at), term by term."""
    offsets = [sympy.Matrix(at) - sympy.Matrix(centre) for centre in centres]
    squares = [offset.dot(offset) for offset in offsets]
    K = [exp(-sympify(gamma) * square) for square in squares]
    terms = list(map(sympy.Mul, sympify(weights), K))
    return {
        "squared distances": squares,
        "K": K,
        "terms": terms,
        "f": sum(terms),
        "class": sympy.sign(sum(terms)),
        "sum of weights": sum(sympify(weights)),
    }


def maclaurin(feature: str, gamma: str, at: Sequence[int], terms: Sequence[int]) -> Results:
    """Check that the features φₙ(x) give the RBF kernel, as K = Σ φₙ(x)φₙ(z).

    The error of stopping after each number of `terms` is measured `at` one pair (x, z).

    With u = 2γxz, K = exp(−γ(x² + z²))·eᵘ. By Lagrange's form of the remainder of eᵘ, N terms
    miss K by at most exp(−γ(|x| − |z|)²)·|u|ᴺ/N!.
    """
    n, g = sympy.Symbol("n", integer=True, nonnegative=True), sympify(gamma)
    phi = sympify(feature, {"n": n})
    product, K = phi * phi.subs(x, z), exp(-g * (x - z) ** 2)
    point = dict(zip((x, z), at, strict=True))
    missed = [abs(K - sympy.summation(product, (n, 0, N - 1))).subs(point) for N in terms]
    scale, u = exp(-g * (abs(x) - abs(z)) ** 2), abs(2 * g * x * z)
    bounds = [(scale * u**N / factorial(N)).subs(point) for N in terms]
    return {
        "whole series": sympy.powsimp(sympy.summation(product, (n, 0, sympy.oo))).factor(deep=True),
        "error": [float(error.evalf()) for error in missed],
        "remainder bound": [float(bound) for bound in bounds],
        "within the bound": all(e <= bound for e, bound in zip(missed, bounds, strict=True)),
    }


COMPUTATIONS: Computations = {
    function.__name__: function for function in (formulas, extremes, rbf_sum, maclaurin)
}
