"""Exact solutions of small duals, by trying KKT active sets in SymPy.

An active set puts each row at α = 0, at α = C, or free on the margin. The free rows F then solve

    (Kβ)ᵢ + b = yᵢ  for i in F,        Σβ = 0,

and the result is the optimum if it lies in the box and leaves room for a bias. Some optimum always
has a system with only one solution for β, so systems with many can be passed over.

RBF entries are powers of one number q = exp(−g) with g rational, so the arithmetic runs on
rational functions of q. As q is transcendental, such a function is 0 at q only if it is 0
everywhere: ties are decided exactly.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import inf
from typing import Any, Literal, Self, TypeAlias

import sympy
from sympy.polys.matrices import DomainMatrix

from svm_verify.core.errors import InputError

# An element of `ExactDual.field`.
Element: TypeAlias = Any

_Q = sympy.Symbol("q")


@dataclass(frozen=True, eq=False)
class ExactDual:
    """K, y and C over the rationals, or over rational functions of q. C is None for ∞."""

    field: Any
    K: list[list[Element]]
    y: list[int]
    C: Element | None
    q: sympy.Expr | None = None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        *,
        C: Any = inf,
        kernel: str = "linear",
        gamma: Any = 1,
        degree: int = 3,
        coef0: Any = 0,
    ) -> Self:
        """X, C, gamma and coef0 are rational, and y is ±1."""
        points = sympy.Matrix([[sympy.Rational(cell) for cell in row] for row in X])
        K, q = _gram(points, kernel, sympy.Rational(gamma), degree, sympy.Rational(coef0))
        field = sympy.QQ if q is None else sympy.QQ.frac_field(_Q)
        entries = [[field.from_sympy(entry) for entry in row] for row in K.tolist()]
        bound = None if C == inf else field.from_sympy(sympy.Rational(C))
        return cls(field, entries, [int(label) for label in y], bound, q)

    def number(self, element: Element) -> sympy.Expr:
        expression = self.field.to_sympy(element)
        return expression if self.q is None else expression.xreplace({_Q: self.q})

    def negative(self, element: Element) -> bool:
        if self.q is None:
            return bool(element < 0)
        return bool(element and self.number(element).evalf(strict=True) < 0)

    def residuals(self, beta: Sequence[Element]) -> list[Element]:
        """r = y − Kβ."""
        return [
            label - sum((k * b for k, b in zip(row, beta, strict=True)), self.field.zero)
            for label, row in zip(self.y, self.K, strict=True)
        ]


@dataclass(frozen=True)
class ExactOptimum:
    alpha: tuple[sympy.Expr, ...]
    bias_interval: tuple[sympy.Expr, sympy.Expr]
    objective: sympy.Expr


@dataclass(frozen=True)
class ActiveSet:
    """How many solutions (β, b) its system has, and the optimum if it leads to one."""

    free: tuple[int, ...]
    at_C: tuple[int, ...]
    solutions: Literal["none", "one", "many"]
    optimum: ExactOptimum | None = None


def solve_exactly(dual: ExactDual) -> ExactOptimum | None:
    """The optimum under a positive semidefinite kernel, or None if no hard margin exists."""
    return next((tried.optimum for tried in active_sets(dual) if tried.optimum), None)


def active_sets(dual: ExactDual) -> Iterator[ActiveSet]:
    """All 3ⁿ of them, or 2ⁿ for a hard margin."""
    rows = range(len(dual.y))
    # Likeliest first: under a hard RBF margin most rows are free, and otherwise few are.
    most_first = dual.q is not None and dual.C is None
    for size in sorted(range(len(rows) + 1), reverse=most_first):
        for free in combinations(rows, size):
            others = [] if dual.C is None else [row for row in rows if row not in free]
            for choice in product((False, True), repeat=len(others)):
                at_C = tuple(row for row, chosen in zip(others, choice, strict=True) if chosen)
                yield try_active_set(dual, free, at_C)


def try_active_set(dual: ExactDual, free: tuple[int, ...], at_C: tuple[int, ...]) -> ActiveSet:
    zero, one = dual.field.zero, dual.field.one
    C = zero if dual.C is None else dual.C
    beta = [C * label if row in at_C else zero for row, label in enumerate(dual.y)]
    r = dual.residuals(beta)
    equations = [[*(dual.K[i][j] for j in free), one, r[i]] for i in free]
    equations.append([*(one for _ in free), zero, -sum(beta, zero)])
    unknowns = len(free) + 1
    reduced, pivots = DomainMatrix(equations, (unknowns, unknowns + 1), dual.field).rref()
    if unknowns in pivots:
        return ActiveSet(free, at_C, "none")
    if len(pivots) < unknowns:
        # With no free row only b is left open, and β is already known.
        return ActiveSet(free, at_C, "many", None if free else _if_optimal(dual, beta))
    for row, equation in zip(free, reduced.to_list(), strict=False):
        beta[row] = equation[-1]
    return ActiveSet(free, at_C, "one", _if_optimal(dual, beta))


def _if_optimal(dual: ExactDual, beta: list[Element]) -> ExactOptimum | None:
    alpha = [value * label for value, label in zip(beta, dual.y, strict=True)]
    if any(dual.negative(a) or (dual.C is not None and dual.negative(dual.C - a)) for a in alpha):
        return None
    r = dual.residuals(beta)
    below: list[Element] = []
    above: list[Element] = []
    for value, a, label in zip(r, alpha, dual.y, strict=True):
        if dual.C is None or dual.C - a:
            (below if label > 0 else above).append(value)
        if a:
            (above if label > 0 else below).append(value)
    if any(dual.negative(high - low) for low, high in product(set(below), set(above))):
        return None
    twice_W = sum(b * (label + value) for b, label, value in zip(beta, dual.y, r, strict=True))
    return ExactOptimum(
        tuple(map(dual.number, alpha)),
        (max(map(dual.number, set(below))), min(map(dual.number, set(above)))),
        dual.number(twice_W) / 2,
    )


def _gram(
    X: sympy.Matrix, kernel: str, gamma: sympy.Rational, degree: int, coef0: sympy.Rational
) -> tuple[sympy.Matrix, sympy.Expr | None]:
    """K, and for RBF the value of the q in which it is written."""
    G = X * X.T
    if kernel == "linear":
        return G, None
    if kernel == "poly":
        return G.applyfunc(lambda product: (gamma * product + coef0) ** degree), None
    if kernel != "rbf":
        raise InputError(f"exact solutions need the linear, poly or rbf kernel, not {kernel!r}")
    exponents = sympy.Matrix(*G.shape, lambda i, j: gamma * (G[i, i] + G[j, j] - 2 * G[i, j]))
    g = sympy.gcd_list(list(exponents)) or 1
    return exponents.applyfunc(lambda exponent: _Q ** (exponent / g)), sympy.exp(-g)
