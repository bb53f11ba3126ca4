"""Exact solutions of small duals, by trying KKT active sets in SymPy.

An active set puts each row at one of its bounds, or free on the margin. The free rows F then solve

    (Kβ)ᵢ + (the level of i's group) = yᵢ  for i in F,        Σβ = its total  in each group,

and the result is the optimum if it lies in the box and leaves room for the levels. A classifier has
one group, whose level is the bias. Some optimum always has a system with only one solution for β,
so systems with many can be passed over.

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

from svm_verify.core.arrays import dense
from svm_verify.core.errors import InputError
from svm_verify.core.problem import Problem

# An element of `ExactDual.field`.
Element: TypeAlias = Any

_Q = sympy.Symbol("q")


@dataclass(frozen=True, eq=False)
class ExactDual:
    """A `Problem` over the rationals, or over rational functions of q.

    K includes the ridge and `bias_scale`. An infinite bound is None.
    """

    field: Any
    K: list[list[Element]]
    y: list[Element]
    lo: list[Element | None]
    hi: list[Element | None]
    # The rows of each group, and their required sum.
    groups: list[tuple[list[int], Element]]
    q: sympy.Expr | None = None
    bias_scale: Element = 0
    per_margin: bool = False

    @classmethod
    def classification(
        cls, field: Any, K: list[list[Element]], y: list[int], C: Element | None, q: Any = None
    ) -> Self:
        """The dual for labels ±1. C is None for a hard margin."""
        lo = [field.zero if label > 0 else None if C is None else -C for label in y]
        hi = [C if label > 0 else field.zero for label in y]
        return cls(field, K, y, lo, hi, [(list(range(len(y))), field.zero)], q)

    @classmethod
    def of_problem(cls, problem: Problem) -> Self:
        """Each float64 stands for exactly the number that it is, so keep to short binary ones."""
        kernel = problem.kernel
        field, K, q = _gram(
            dense(problem.X), kernel.name, kernel.gamma, kernel.degree, kernel.coef0
        )

        def exact(values: Any) -> list[Element]:
            return [_element(field, value) for value in values]

        (bias_scale,), totals = exact([problem.bias_scale]), exact(problem.sums)
        K = [[entry + bias_scale for entry in row] for row in K]
        for row, ridge in enumerate(exact([] if problem.ridge is None else problem.ridge)):
            K[row][row] += ridge
        if len(totals) == 2:
            totals = [(totals[0] - totals[1]) / 2, (totals[0] + totals[1]) / 2]
        members = [own.nonzero()[0].tolist() for own in problem.groups]
        y, lo, hi = exact(problem.y), exact(problem.lo), exact(problem.hi)
        groups = list(zip(members, totals, strict=True))
        return cls(field, K, y, lo, hi, groups, q, bias_scale, problem.per_margin)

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
        """A C-SVC. X, C, gamma and coef0 are rational, and y is ±1."""
        field, K, q = _gram(X, kernel, gamma, degree, coef0)
        return cls.classification(field, K, [int(label) for label in y], _element(field, C), q)

    def bounds(self, row: int) -> tuple[Element | None, Element | None]:
        """The bounds at which the row's α is 0 and C. A box that spans 0 has lo, then hi."""
        lo, hi = self.lo[row], self.hi[row]
        return (hi, lo) if hi is not None and not hi else (lo, hi)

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
    """With two equalities, `tube` is the middle of the optimal ones, and the biases suit it."""

    alpha: tuple[sympy.Expr, ...]
    bias_interval: tuple[sympy.Expr, sympy.Expr]
    objective: sympy.Expr
    beta: tuple[sympy.Expr, ...]
    tube: sympy.Expr


@dataclass(frozen=True)
class ActiveSet:
    """How many solutions (β, b) its system has, and the optimum if it leads to one."""

    free: tuple[int, ...]
    at_C: tuple[int, ...]
    solutions: Literal["none", "one", "many"]
    optimum: ExactOptimum | None = None


def solve_exactly(dual: ExactDual) -> ExactOptimum | None:
    """The optimum under a positive semidefinite kernel, or None if there is no margin."""
    return next((tried.optimum for tried in active_sets(dual) if tried.optimum), None)


def active_sets(dual: ExactDual) -> Iterator[ActiveSet]:
    """Solve the system of each choice of free and bounded rows.

    All 3ⁿ of them, or 2ⁿ for a hard margin.
    """
    boxes = enumerate(zip(dual.lo, dual.hi, strict=True))
    rows = [row for row, (lo, hi) in boxes if lo is None or hi is None or hi - lo]
    bounded = [row for row in rows if dual.bounds(row)[1] is not None]
    # Likeliest first: under an RBF kernel with no C most rows are free, and otherwise few are.
    most_first = dual.q is not None and not bounded
    for size in sorted(range(len(rows) + 1), reverse=most_first):
        for free in combinations(rows, size):
            if any(dual.bounds(row)[0] is None for row in rows if row not in free):
                continue
            others = [row for row in bounded if row not in free]
            for choice in product((False, True), repeat=len(others)):
                at_C = tuple(row for row, chosen in zip(others, choice, strict=True) if chosen)
                yield try_active_set(dual, free, at_C)


def try_active_set(dual: ExactDual, free: tuple[int, ...], at_C: tuple[int, ...]) -> ActiveSet:
    zero, one = dual.field.zero, dual.field.one
    beta: list[Element] = [
        zero if row in free else dual.bounds(row)[row in at_C] for row in range(len(dual.y))
    ]
    r, corner = dual.residuals(beta), [zero] * len(dual.groups)
    equations = [
        [
            *(dual.K[i][j] for j in free),
            *(one if i in own else zero for own, _ in dual.groups),
            r[i],
        ]
        for i in free
    ]
    for own, total in dual.groups:
        missing = total - sum((beta[row] for row in own), zero)
        equations.append([*(one if j in own else zero for j in free), *corner, missing])
    unknowns = len(equations)
    reduced, pivots = DomainMatrix(equations, (unknowns, unknowns + 1), dual.field).rref()
    if unknowns in pivots:
        return ActiveSet(free, at_C, "none")
    # A group with no free row leaves its level open, but not β.
    open_levels = sum(set(free).isdisjoint(own) for own, _ in dual.groups)
    if len(pivots) < unknowns - open_levels:
        return ActiveSet(free, at_C, "many")
    for row, equation in zip(free, reduced.to_list(), strict=False):
        beta[row] = equation[-1]
    return ActiveSet(free, at_C, "many" if open_levels else "one", _if_optimal(dual, beta))


def _if_optimal(dual: ExactDual, beta: list[Element]) -> ExactOptimum | None:
    for value, lo, hi in zip(beta, dual.lo, dual.hi, strict=True):
        if (lo is not None and dual.negative(value - lo)) or (
            hi is not None and dual.negative(hi - value)
        ):
            return None
    r, levels = dual.residuals(beta), []
    fixed = set() if dual.groups else {dual.field.zero}
    for own in [own for own, _ in dual.groups] or [list(range(len(r)))]:
        below = {r[i] for i in own if dual.hi[i] is None or dual.hi[i] - beta[i]} | fixed
        above = {r[i] for i in own if dual.lo[i] is None or dual.lo[i] - beta[i]} | fixed
        if any(dual.negative(high - low) for low, high in product(below, above)):
            return None
        low = max(map(dual.number, below), default=-sympy.oo)
        levels.append((low, min(map(dual.number, above), default=sympy.oo)))
    return _optimum(dual, beta, r, levels)


def _optimum(
    dual: ExactDual, beta: list[Element], r: list[Element], levels: list[tuple[Any, Any]]
) -> ExactOptimum | None:
    (low, high), tube, margin = levels[0], sympy.S.Zero, sympy.S.One
    if not dual.groups:
        low = high = dual.number(dual.bias_scale * sum(beta, dual.field.zero))
    elif len(levels) == 2:
        finite = [[end for end in level if abs(end) != sympy.oo] for level in levels]
        lower, upper = (sum(ends) / len(ends) for ends in finite)
        tube = (upper - lower) / 2
        low, high = _overlap((low + tube, high + tube), (levels[1][0] - tube, levels[1][1] - tube))
    linear = dual.number(sum(b * label for b, label in zip(beta, dual.y, strict=True)))
    W = (
        dual.number(sum(b * (label + own) for b, label, own in zip(beta, dual.y, r, strict=True)))
        / 2
    )
    if dual.per_margin:
        margin, tube = 1 - tube, sympy.S.Zero
        if not margin > 0:
            return None
        W = linear / margin - (linear - W) / margin**2
    alpha = [-b if hi is not None and not hi else b for b, hi in zip(beta, dual.hi, strict=True)]
    return ExactOptimum(
        tuple(dual.number(value) / margin for value in alpha),
        (low / margin, high / margin),
        W,
        tuple(dual.number(value) / margin for value in beta),
        tube,
    )


def _overlap(one: tuple[Any, Any], other: tuple[Any, Any]) -> tuple[Any, Any]:
    """Of two intervals. Equal ends may be written differently, so they are compared as numbers."""

    def size(end: sympy.Expr) -> Any:
        return end.evalf(50)

    return max(one[0], other[0], key=size), min(one[1], other[1], key=size)


def _element(field: Any, value: Any) -> Element | None:
    return None if value in (inf, -inf) else field.from_sympy(sympy.Rational(value))


def _gram(
    X: Any, kernel: str, gamma: Any, degree: int, coef0: Any
) -> tuple[Any, list[list[Element]], sympy.Expr | None]:
    """The field, K, and for RBF the value of the q in which it is written."""
    points = sympy.Matrix([[sympy.Rational(cell) for cell in row] for row in X])
    G, gamma, coef0, q = points * points.T, sympy.Rational(gamma), sympy.Rational(coef0), None
    if kernel == "linear":
        K = G
    elif kernel == "poly":
        K = G.applyfunc(lambda product: (gamma * product + coef0) ** degree)
    elif kernel == "rbf":
        exponents = sympy.Matrix(*G.shape, lambda i, j: gamma * (G[i, i] + G[j, j] - 2 * G[i, j]))
        g = sympy.gcd_list(list(exponents)) or 1
        K, q = exponents.applyfunc(lambda exponent: _Q ** (exponent / g)), sympy.exp(-g)
    else:
        raise InputError(f"exact solutions need the linear, poly or rbf kernel, not {kernel!r}")
    field = sympy.QQ if q is None else sympy.QQ.frac_field(_Q)
    return field, [[field.from_sympy(entry) for entry in row] for row in K.tolist()], q
