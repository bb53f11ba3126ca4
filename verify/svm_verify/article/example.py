"""A small two-class problem, in fractions or in floats."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import inf
from typing import Any, Self

import numpy as np

from svm_fixtures import Fixture
from svm_reference.kernels import gram
from svm_reference.smo import Array, Dual, Number
from svm_verify.core.errors import KernelOverflow
from svm_verify.core.problem import Problem
from svm_verify.kernels.kernel import Kernel
from svm_verify.kernels.tiles import LARGEST_VALUE


@dataclass(frozen=True, eq=False)
class Example:
    """Named rows with labels ±1, and the SVM's settings.

    X, C, gamma and coef0 are all Fractions or all floats, but C may be `math.inf`.
    """

    row_names: tuple[str, ...]
    X: Array
    y: Array
    C: Number = inf
    kernel: str = "linear"
    gamma: Number = 1
    degree: int = 3
    coef0: Number = 0
    # The labels that −1 and +1 stand for.
    classes: tuple[Any, ...] = (-1, 1)

    @classmethod
    def of(cls, fixture: Fixture) -> Self:
        return cls(fixture.row_names, fixture.exact_X, fixture.y, **fixture.exact_settings)

    @property
    def is_exact(self) -> bool:
        return self.X.dtype == object

    @property
    def can_be_drawn(self) -> bool:
        return self.X.shape[1] <= 2 and self.kernel != "precomputed"

    def rows(self, kept: list[int]) -> Self:
        names = tuple(self.row_names[row] for row in kept)
        return replace(self, row_names=names, X=self.X[kept], y=self.y[kept])

    def in_floats(self) -> Self:
        C, gamma, coef0 = float(self.C), float(self.gamma), float(self.coef0)
        return replace(self, X=self.X.astype(np.float64), C=C, gamma=gamma, coef0=coef0)

    @cached_property
    def dual(self) -> Dual:
        """The dual problem in the form that the reference's SMO takes."""
        K = self.X
        if self.kernel != "precomputed":
            with np.errstate(all="ignore"):
                K = gram(self.kernel, self.X, self.X, self.gamma, self.degree, self.coef0)
        if not np.abs(K).max() < LARGEST_VALUE:
            raise KernelOverflow("the kernel overflows on this data: scale the features down")
        one = Fraction(1) if self.is_exact else 1.0
        return Dual.of(K, np.array([one * label for label in self.y.tolist()]), self.C)

    @cached_property
    def problem(self) -> Problem:
        """The problem in the form that the fast solver and the certificate take, in floats."""
        own = self.in_floats()
        kernel = Kernel(own.kernel, own.gamma, own.degree, own.coef0)
        return Problem.classification(own.X, own.y.astype(np.float64), own.C, kernel)
