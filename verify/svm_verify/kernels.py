"""The judge's kernels, in float64 and in blocks. They share no code with the reference's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svm_verify.arrays import Floats, Indices, Rows, dense, squared_norms
from svm_verify.errors import InputError

KERNEL_NAMES = ("linear", "rbf", "poly", "sigmoid", "precomputed", "callable")
BLOCK_ENTRIES = 2**20


class Sums(NamedTuple):
    """For each row z: `value` is Σⱼ K(z, xⱼ)βⱼ, and `size` is Σⱼ |K(z, xⱼ)βⱼ|."""

    value: Floats
    size: Floats


@dataclass(frozen=True)
class Kernel:
    """A kernel with every parameter resolved to a number.

    With "precomputed", a row holds its kernel values against every training row.
    With "callable", `function(A, B)` returns the matrix of kernel values.
    """

    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: Callable[[Any, Any], Any] | None = None

    def __post_init__(self) -> None:
        if self.name not in KERNEL_NAMES:
            raise InputError(f"unknown kernel {self.name!r}; choose from {', '.join(KERNEL_NAMES)}")
        if not 0 <= self.gamma < np.inf:
            raise InputError(f"gamma must be finite and not negative, not {self.gamma}")
        if not 0 <= self.degree < np.inf or self.degree != int(self.degree):
            raise InputError(f"degree must be a whole number, 0 or more, not {self.degree}")
        if not np.isfinite(self.coef0):
            raise InputError(f"coef0 must be finite, not {self.coef0}")

    @property
    def parameters(self) -> dict[str, float]:
        """The parameters that this kernel reads."""
        used = {
            "rbf": ["gamma"],
            "poly": ["gamma", "degree", "coef0"],
            "sigmoid": ["gamma", "coef0"],
        }
        return {name: getattr(self, name) for name in used.get(self.name, [])}

    @property
    def known_psd(self) -> bool:
        """Whether every Gram matrix is positive semidefinite, so that KKT implies the optimum."""
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)

    def __str__(self) -> str:
        return ", ".join([self.name, *(f"{k}={v:g}" for k, v in self.parameters.items())])

    def matrix(self, Z: Rows, X: Rows, columns: Indices | None = None) -> Floats:
        """K(Z, X[columns]) as a new dense matrix."""
        if self.name == "precomputed":
            return np.array(dense(Z if columns is None else Z[:, columns]))
        if columns is not None:
            X = X[columns]
        if self.function is not None:
            return np.array(dense(self.function(Z, X)), dtype=np.float64)
        if self.name == "rbf":
            from scipy.spatial.distance import cdist

            return np.asarray(np.exp(-self.gamma * cdist(dense(Z), dense(X), "sqeuclidean")))
        return self._of_products(dense(Z @ X.T))

    def _of_products(self, products: Floats) -> Floats:
        if self.name == "linear":
            return products
        inner = self.gamma * products + self.coef0
        return inner**self.degree if self.name == "poly" else np.tanh(inner)

    def diagonal(self, X: Rows) -> Floats:
        """K(x, x) for each training row."""
        if self.name == "precomputed":
            return np.array(X.diagonal())
        if self.function is not None:
            blocks = (X[start : start + 256] for start in range(0, X.shape[0], 256))
            return np.concatenate([self.matrix(block, block).diagonal() for block in blocks])
        return np.ones(X.shape[0]) if self.name == "rbf" else self._of_products(squared_norms(X))

    def largest(self, X: Rows) -> float:
        """max|K| over the training rows, or a bound on it from Cauchy-Schwarz."""
        if self.name == "precomputed":
            return float(max(X.max(), -X.min()))
        if self.name in ("poly", "sigmoid"):
            longest = squared_norms(X).max()
            return float(np.abs(self._of_products(np.array([-longest, longest]))).max())
        return float(np.abs(self.diagonal(X)).max())

    def sums(self, Z: Rows, X: Rows, beta: Floats, *, single: bool = False) -> Sums:
        """K(Z, X)β and its size, for β of shape (n,) or (n, k), never holding the whole of K.

        With `single`, each RBF term of the size is weighted by 1 + γ(‖z‖² + ‖x‖²): that is
        what float32 arithmetic loses when it expands the squared distance.
        """
        support = np.flatnonzero(beta if beta.ndim == 1 else beta.any(axis=1))
        value = np.zeros((Z.shape[0], *beta.shape[1:]))
        size = np.zeros_like(value)
        if support.size == 0:
            return Sums(value, size)
        step = max(1, BLOCK_ENTRIES // support.size)
        for start in range(0, Z.shape[0], step):
            block = slice(start, start + step)
            K = self.matrix(Z[block], X, support)
            value[block] = K @ beta[support]
            if single and self.name == "rbf":
                K *= 1 + self.gamma * np.add.outer(
                    squared_norms(Z[block]), squared_norms(X[support])
                )
            size[block] = np.abs(K) @ np.abs(beta[support])
        return Sums(value, size)
