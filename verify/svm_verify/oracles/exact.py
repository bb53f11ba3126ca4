"""Arithmetic that cannot err: balls that enclose a value, and rationals that are one.

The same code runs on both, since a comparison of balls is true only where it is certain.
Every float64 input stands for exactly the number that it is.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mat
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows, dense
from svm_verify.core.problem import Problem

# An array of Fractions, rationals or balls.
Numbers: TypeAlias = NDArray[Any]
BLOCK_ENTRIES = 2**17


def rational(value: float | Fraction) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def ball(value: float | Fraction) -> arb:
    return arb(value) if isinstance(value, float) else arb(rational(value))


def middle(value: arb) -> Fraction:
    mantissa, exponent = value.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def ends(value: arb) -> tuple[Fraction, Fraction]:
    return middle(value) - middle(value.rad()), middle(value) + middle(value.rad())


def decimal(value: Fraction, digits: int, rounding: str) -> Decimal:
    """`value` to so many significant digits."""
    context = Context(digits, rounding)
    return context.divide(value.numerator, value.denominator).normalize(context)


def array(values: Iterable[Any]) -> Numbers:
    return np.fromiter(values, dtype=object)


def totals(problem: Problem) -> list[Fraction]:
    """The sum that each of the problem's groups must have."""
    sums = [Fraction(total) for total in problem.sums]
    return [(sums[0] - sums[1]) / 2, (sums[0] + sums[1]) / 2] if len(sums) == 2 else sums


def is_free(problem: Problem, beta: Numbers) -> Numbers:
    return np.asarray((beta > problem.lo) & (beta < problem.hi))


def groups_among(problem: Problem, rows: Indices) -> Floats:
    """A column of 0s and 1s for each group that has any of these rows."""
    columns = [own[rows] for own in problem.groups if own[rows].any()]
    return np.array(columns, float).reshape(len(columns), len(rows)).T


@dataclass(frozen=True, eq=False)
class Arithmetic:
    """A problem's matrix H = K + diag(ridge) + bias_scale in balls, or in rationals if `exact`."""

    problem: Problem
    exact: bool = False

    @cached_property
    def X(self) -> Rows:
        return self.problem.X

    def numbers(self, values: Floats | Numbers) -> Numbers:
        convert = rational if self.exact else ball
        return array(map(convert, values.ravel().tolist())).reshape(values.shape)

    def matrix(self, entries: Numbers) -> Any:
        height, width = entries.shape
        return (fmpq_mat if self.exact else arb_mat)(height, width, entries.ravel().tolist())

    def gram(self, rows: Indices, columns: Indices) -> Numbers:
        """H among training rows."""
        problem, H = self.problem, self._kernel(self.X[rows], columns)
        if problem.kernel.name == "precomputed":
            # W sees only the symmetric part, and a computed matrix may differ from it by a bit.
            H = (H + self._kernel(self.X[columns], rows).T) / 2
        if problem.ridge is not None:
            i, j = np.nonzero(rows[:, None] == columns)
            H[i, j] += self.numbers(problem.ridge[rows[i]])
        return H + self.numbers(np.array([problem.bias_scale], float)) if problem.bias_scale else H

    def residual(self, beta: Numbers, rows: Indices | None = None) -> Numbers:
        """r = y − Hβ on the given training rows, or on all."""
        rows = np.arange(len(beta)) if rows is None else rows
        support = _support(beta)
        blocks = np.array_split(rows, 1 + len(rows) * len(support) // BLOCK_ENTRIES)
        sums = [self._times(self.gram(block, support), beta[support]) for block in blocks]
        return self.numbers(self.problem.y[rows]) - np.concatenate(sums)

    def sums(self, Z: Rows, beta: Numbers) -> Numbers:
        """Σⱼ K(z, xⱼ)βⱼ for each row z."""
        support = _support(beta)
        return self._times(self._kernel(Z, support), beta[support])

    def bordered(self, rows: Indices) -> Numbers:
        """[H E; Eᵀ 0] on the given rows: the matrix of their margins and of their groups' sums."""
        E = groups_among(self.problem, rows)
        corner = np.zeros((E.shape[1], E.shape[1]))
        system = self.numbers(np.block([[np.zeros((len(rows), len(rows))), E], [E.T, corner]]))
        system[: len(rows), : len(rows)] = self.gram(rows, rows)
        return system

    def newton_system(self, beta: Numbers, rows: Indices) -> tuple[Numbers, Numbers]:
        """The equations of the step that puts `rows` on the margin, and changes no group's sum."""
        system = self.bordered(rows)
        right = np.append(self.residual(beta, rows), np.zeros(len(system) - len(rows), object))
        return system, right[:, None]

    def _times(self, entries: Numbers, vector: Numbers) -> Numbers:
        return array((self.matrix(entries) * self.matrix(vector[:, None])).entries())

    def _kernel(self, Z: Rows, columns: Indices) -> Numbers:
        kernel = self.problem.kernel
        if kernel.name == "precomputed":
            return self.numbers(dense(Z[:, columns]))
        left, right = self.numbers(dense(Z)), self.numbers(dense(self.X[columns]))
        products = array((self.matrix(left) * self.matrix(right.T)).entries())
        products = products.reshape(len(left), len(right))
        gamma, coef0 = self.numbers(np.array([kernel.gamma, kernel.coef0], dtype=float))
        if kernel.name == "rbf":
            halves = [(side * side).sum(axis=1) / 2 for side in (left, right)]
            return np.exp((products - np.add.outer(*halves)) * (2 * gamma))
        if kernel.name == "sigmoid":
            return np.tanh(products * gamma + coef0)
        if kernel.name == "poly":
            return _power(products * gamma + coef0, int(kernel.degree))
        return products


def _support(beta: Numbers) -> Indices:
    # For a ball, `!= 0` would leave out one that merely may be 0.
    return np.flatnonzero(~(beta == 0))


def _power(base: Numbers, degree: int) -> Numbers:
    """Raise to a whole power by squaring, because `**` of a ball around 0 is NaN."""
    if degree == 0:
        return base * 0 + 1
    half = _power(base, degree // 2)
    return half * half * base if degree % 2 else half * half


def largest(balls: Sequence[arb] | Numbers) -> arb:
    """A ball around the greatest of several values; `max` would need them to be apart."""
    return max(value.lower() for value in balls).union(max(value.upper() for value in balls))
