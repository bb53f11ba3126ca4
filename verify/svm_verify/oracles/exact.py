"""Arithmetic that cannot err: balls that enclose a value, and rationals that are one.

The same code runs on both, since a comparison of balls is true only where it is certain.
Every float64 input stands for exactly the number that it is.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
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


@dataclass(frozen=True, eq=False)
class Arithmetic:
    """A problem's kernel in balls, or in rationals if `exact`."""

    problem: Problem
    exact: bool = False

    def numbers(self, values: Floats | Numbers) -> Numbers:
        convert = rational if self.exact else ball
        return array(map(convert, values.ravel().tolist())).reshape(values.shape)

    def matrix(self, entries: Numbers) -> Any:
        height, width = entries.shape
        return (fmpq_mat if self.exact else arb_mat)(height, width, entries.ravel().tolist())

    def gram(self, rows: Indices, columns: Indices) -> Numbers:
        """K among training rows."""
        X = self.problem.X
        if self.problem.kernel.name != "precomputed":
            return self._kernel(X[rows], columns)
        # W sees only the symmetric part, and a computed Gram matrix may differ from it by a bit.
        return (self._kernel(X[rows], columns) + self._kernel(X[columns], rows).T) / 2

    def residual(self, beta: Numbers, rows: Indices | None = None) -> Numbers:
        """r = y − Kβ on the given training rows, or on all."""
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
        """[K 1; 1ᵀ 0] on the given rows: the matrix of their margins and of Σβ."""
        system = self.numbers(1 - np.diag([0.0] * len(rows) + [1.0]))
        system[:-1, :-1] = self.gram(rows, rows)
        return system

    def _times(self, entries: Numbers, vector: Numbers) -> Numbers:
        return array((self.matrix(entries) * self.matrix(vector[:, None])).entries())

    def _kernel(self, Z: Rows, columns: Indices) -> Numbers:
        kernel = self.problem.kernel
        if kernel.name == "precomputed":
            return self.numbers(dense(Z[:, columns]))
        left, right = self.numbers(dense(Z)), self.numbers(dense(self.problem.X[columns]))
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
    """By squaring, because `**` of a ball around 0 is NaN."""
    if degree == 0:
        return base * 0 + 1
    half = _power(base, degree // 2)
    return half * half * base if degree % 2 else half * half


def largest(balls: Sequence[arb] | Numbers) -> arb:
    """A ball around the greatest of several values; `max` would need them to be apart."""
    return max(value.lower() for value in balls).union(max(value.upper() for value in balls))
