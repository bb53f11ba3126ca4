"""The reference estimator: SMO on the whole Gram matrix of each pair of classes."""

from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np
from scipy import sparse

from .base import BaseSVC, Pair, PairFit
from .kernels import gram
from .ladder import rounding, solve
from .separation import separable
from .smo import Array, Dual, State, Stop

# No matrix may be larger than this: 800 MB, the Gram matrix of 10,000 rows.
MAX_ENTRIES = 10**8
# Rows are scored in blocks of about this many numbers.
BLOCK_ENTRIES = 2**20
# The most that rounding may add to `tol`: a tenth of the tolerance usual in other libraries.
MAX_ROUNDING = 1e-4
# Of the largest entry; well above what a Gram matrix computed in float32 shows.
MAX_ASYMMETRY = 1e-5


class TooLarge(ValueError, NotImplementedError):
    """A problem that the reference declines. An audit counts it as unsupported, not as a crash."""


class NotSeparable(ValueError):
    """A hard margin was asked for, and there is none."""


class NotConverged(ValueError):
    """SMO did not reach the optimum, so there is no model."""


class SVC(BaseSVC):
    """A C-support vector classifier that returns the optimum, to within `tol`, or raises."""

    def _solve_pairs(self, X: Any, pairs: Sequence[Pair]) -> list[PairFit]:
        largest = max(len(pair.rows) for pair in pairs)
        _check_size("the Gram matrix", largest, largest)
        return [self._solve(Dual.of(self._gram(X, pair.rows), pair.y, pair.C)) for pair in pairs]

    def _solve(self, dual: Dual) -> PairFit:
        if self.C == inf and not separable(dual.K, dual.y):
            raise NotSeparable(
                "the classes are not separable with this kernel, or only by a margin too thin "
                "for float64, so there is no hard margin; use a finite C"
            )
        end = solve(dual, self.tol, inf if self.max_iter == -1 else self.max_iter)
        _check_optimal(end, self.tol)
        return PairFit(end.beta, end.bias, end.steps)

    def _kernel_sums(self, Z: Any, coef: Array) -> Array:
        size = max(1, BLOCK_ENTRIES // max(len(coef), Z.shape[1]))
        blocks = (Z[start : start + size] for start in range(0, Z.shape[0], size))
        return np.vstack(
            [self._kernel(block, self.support_vectors_, self.support_) @ coef for block in blocks]
        )

    def _gram(self, X: Any, rows: Array) -> Array:
        own = X[rows]
        K = self._kernel(own, own, rows)
        if (K - K.T).max() > MAX_ASYMMETRY * abs(K).max():
            raise ValueError("the Gram matrix is not symmetric, so this is not a kernel")
        return K

    def _kernel(self, Z: Any, vectors: Any, rows: Array) -> Array:
        """K(Z, vectors), where `vectors` are those `rows` of the training set."""
        if callable(self.kernel):
            K = _dense(self.kernel(Z, vectors))
        elif self.kernel == "precomputed":
            K = _dense(Z[:, rows])
        else:
            K = gram(self.kernel, _dense(Z), _dense(vectors), self.gamma_, self.degree, self.coef0)
        if K.shape != (shape := (Z.shape[0], len(rows))):
            raise ValueError(f"kernel(A, B) must return a matrix of shape {shape}, not {K.shape}")
        if not np.isfinite(K).all():
            raise ValueError("the kernel gave NaN or infinity; scale the features")
        return K


def _check_optimal(end: State, tol: float) -> None:
    """SMO's r is a running sum, so judge β by a fresh one, and allow for rounding in that."""
    if end.stop is Stop.UNBOUNDED:
        raise NotSeparable(f"there is no hard margin: {end.stop.value}; use a finite C")
    if end.stop is Stop.STEP_LIMIT:
        raise NotConverged(
            f"SMO did not converge in {end.steps:,} steps: the KKT violation is "
            f"{end.violation:.1e}, not {tol:g}; scale the features, lower C or raise max_iter"
        )
    error = max(State.at(end.dual, end.beta).violation, 0) + rounding(end.dual.K, end.beta)
    if not error <= tol + MAX_ROUNDING:
        raise NotConverged(
            f"float64 rounding leaves the scores uncertain by {error:.1e}; "
            "centre and scale the features, or lower C"
        )


def _dense(X: Any) -> Array:
    if sparse.issparse(X):
        _check_size("a dense copy of the data", *X.shape)
        X = X.toarray()
    return np.asarray(X, dtype=float)


def _check_size(name: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_ENTRIES:
        raise TooLarge(
            f"{name} would be too large for the reference: {rows:,} × {columns:,} numbers, "
            f"over its limit of {MAX_ENTRIES:,}; use svm_verify.ExactSVC"
        )
