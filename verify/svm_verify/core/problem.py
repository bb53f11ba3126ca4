"""The box QP that every binary SVM is, and a claimed solution of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from svm_verify.core.arrays import Floats, Rows
from svm_verify.kernels.kernel import Kernel

# Stands in for the X of a problem that is kept for later: with k classes, the pairs' copies of
# their rows would add up to k − 1 times the data.
NO_ROWS = np.empty((0, 0))


@dataclass(frozen=True, eq=False)
class Problem:
    """maximise W = yᵀβ − ½ βᵀKβ  subject to  lo ≤ β ≤ hi,  Σβ = total.

    For a classifier y is ±1 and β = α·y. Regression and one-class models are the same QP with
    another linear term y, other bounds, or another total.
    """

    X: Rows
    y: Floats
    lo: Floats
    hi: Floats
    kernel: Kernel
    total: float = 0.0

    @classmethod
    def classification(cls, X: Rows, y: Floats, C: Floats | float, kernel: Kernel) -> Self:
        """The dual for labels ±1 and each row's own Cᵢ. C = ∞ is the hard margin."""
        return cls(X, y, np.where(y < 0, -C, 0.0), np.where(y > 0, C, 0.0), kernel)

    @property
    def C(self) -> Floats:
        """The width of each row's box."""
        return self.hi - self.lo

    def kernel_sums(self, Z: Rows, beta: Floats) -> Floats:
        """Σⱼ K(z, xⱼ)βⱼ for each row z."""
        return self.kernel.times(Z, self.X, beta[:, None])[:, 0]


@dataclass(frozen=True, eq=False)
class Fit:
    """f(x) = Σ βᵢ K(xᵢ, x) + bias, with one βᵢ for each row of the problem."""

    beta: Floats
    bias: float
