"""Tiles of the RBF kernel: as fast as a matrix product, and as accurate as taking differences."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows, dense, squared_norms
from svm_verify.core.errors import KernelOverflow
from svm_verify.kernels.threads import spread
from svm_verify.kernels.tiles import (
    LARGEST_VALUE,
    TILE_ENTRIES,
    TILE_WIDTH,
    Paired,
    Selection,
    cut,
    rows_of,
)

# Expanding −γ‖z − x‖² loses about u·γ‖z‖² of each entry; beyond this many u we take differences.
LONGEST_REACH = 16.0
# exp is many times slower where it underflows.
LOWEST_EXPONENT = {8: -600.0, 4: -60.0}
# The compiled loop beats BLAS while a panel of features fits in the first cache, or if it can skip
# this share of them as zeros; and for sums with up to so many columns of weights.
FUSED_FEATURES, FUSED_ZEROS, FUSED_COLUMNS = 72, 0.7, 4
# A matrix with fewer entries is left to NumPy, so that small jobs never wait for a compiler.
FUSED_ENTRIES = 600**2
# Importing numba and the loop takes as long as the loop saves on about this many entries.
LOADING_COST = 2**29


class _Loop:
    """Whether to use the compiled loop: once NumPy has spent as long as it would take to load."""

    spent = 0

    @classmethod
    def is_worth_it(cls, entries: int) -> bool:
        if entries <= FUSED_ENTRIES:
            return False
        cls.spent += entries
        return cls.spent >= LOADING_COST


def expect_long_work() -> None:
    """Use the compiled loop from now on. For callers that have imported numba anyway."""
    _Loop.spent = LOADING_COST


@dataclass
class Gaussians(Paired):
    """exp(−γ‖z − x‖²), whose exponent is one product: [z, −γ‖z‖², 1] · [2γx, 1, −γ‖x‖²].

    z and x are measured from the centre of X. Where z is still far out, the terms cancel badly,
    and the entries that matter are recomputed from the differences of the rows as given.
    """

    gamma: float
    Z: Rows
    X: Rows
    z_rows: Indices
    x_rows: Indices
    reach: Floats  # γ‖z‖² of each row
    may_underflow: bool
    is_fused: bool
    dtype: Any = np.float64

    @classmethod
    def between(cls, Z: Rows, X: Rows, gamma: float) -> Self:
        centre, is_fused = None, False
        if isinstance(X, np.ndarray):
            centre = X.mean(axis=0)
            if _Loop.is_worth_it(Z.shape[0] * len(X)):
                if keeps_zeros := _suits_origin(Z, X, gamma):
                    centre[:] = 0.0
                is_fused = keeps_zeros or X.shape[1] <= FUSED_FEATURES
        left, z_reach = _extended(Z, centre, gamma, 0)
        right, x_reach = _extended(X, centre, gamma, 1)
        underflow = 2 * float(z_reach.max() + x_reach.max()) > -LOWEST_EXPONENT[8]
        z_rows, x_rows = np.arange(len(z_reach)), np.arange(len(x_reach))
        return cls(left, right, gamma, Z, X, z_rows, x_rows, z_reach, underflow, is_fused)

    def select(self, rows: Selection, columns: Selection) -> Self:
        return type(self)(
            rows_of(self.left, rows),
            rows_of(self.right, columns),
            self.gamma,
            self.Z,
            self.X,
            self.z_rows[rows],
            self.x_rows[columns],
            self.reach[rows],
            self.may_underflow,
            self.is_fused,
            self.dtype,
        )

    def rough(self) -> Self | None:
        if self.reach.max() > LONGEST_REACH**3:
            return None
        left, right = self.left.astype(np.float32), self.right.astype(np.float32)
        underflow = 4 * float(self.reach.max()) > -LOWEST_EXPONENT[4]
        near = np.zeros_like(self.reach)
        return replace(
            self, left=left, right=right, reach=near, may_underflow=underflow, dtype=np.float32
        )

    def matrix(self, space: Floats | None = None) -> Floats:
        if not self.is_fused:
            return super().matrix(space)
        size = math.prod(self.shape)
        out = (np.empty(size) if space is None else space[:size]).reshape(self.shape)
        self.fill(out)
        return out

    def times(self, beta: Rows) -> Floats:
        columns = math.prod(beta.shape[1:])
        if not (self.is_fused and isinstance(beta, np.ndarray) and columns <= FUSED_COLUMNS):
            return super().times(beta)
        out = np.zeros((self.shape[0], columns))
        self._fused(beta.reshape(len(beta), columns), out)
        return out.reshape(len(out), *beta.shape[1:])

    def _fused(self, weights: Floats, out: Floats) -> None:
        from svm_verify.kernels.fused import exponentials

        if 0 in self.shape:
            return
        lowest = LOWEST_EXPONENT[self.left.dtype.itemsize]
        if self.reach.max() > LONGEST_REACH:
            Z, X = dense(self.Z[self.z_rows]), dense(self.X[self.x_rows])
            exponentials(Z, X, self.gamma, lowest, weights, out)
        else:
            exponentials(dense(self.left), dense(self.right), None, lowest, weights, out)

    def fill(self, out: Floats) -> None:
        if self.is_fused and out.dtype == np.float64:
            self._fused(np.empty((self.shape[1], 0)), out)
            return
        self._multiply(out)
        if self.reach.max() > LONGEST_REACH:
            self._take_differences(out)
        if self.may_underflow:
            out.clip(LOWEST_EXPONENT[out.itemsize], 0.0, out=out)
        np.exp(out, out=out)

    def _take_differences(self, exponents: Floats) -> None:
        far = np.flatnonzero(self.reach > LONGEST_REACH)
        reach, features = self.reach[far], self.Z.shape[1]
        # Entries below LONGEST_REACH / reach, even after the worst rounding, lose nothing.
        negligible = np.log(LONGEST_REACH / reach) - 2.0**-49 * features * reach
        found = np.flatnonzero(exponents[far] > negligible[:, None])
        for part in cut(len(found), 1 + TILE_ENTRIES // min(features, TILE_WIDTH)):
            i, j = np.divmod(found[part], exponents.shape[1])
            differences = self.Z[self.z_rows[far[i]]] - self.X[self.x_rows[j]]
            exponents[far[i], j] = -self.gamma * squared_norms(differences)


def _suits_origin(Z: Rows, X: Floats, gamma: float) -> bool:
    """Whether Z is mostly zeros, which centring would fill in, and is accurate enough without."""
    sample = dense(Z[:: 1 + Z.shape[0] // 64])
    if np.count_nonzero(sample) > (1 - FUSED_ZEROS) * sample.size:
        return False
    return gamma * max(float(squared_norms(rows).max()) for rows in (Z, X)) <= LONGEST_REACH


def _extended(rows: Rows, centre: Floats | None, gamma: float, side: int) -> tuple[Rows, Floats]:
    """One side's factor of the exponent, and each row's γ‖x‖²."""
    count, features = rows.shape
    scale = math.sqrt(2 * gamma)
    if centre is None:
        scaled, tail = rows * scale, np.ones((count, 2))
        tail[:, side] = -squared_norms(scaled) / 2
        factor = sparse.hstack([scaled, sparse.csr_array(tail)], "csr")
    else:
        factor = np.empty((count, features + 2))
        tail = factor[:, -2:]

        def extend(band: slice) -> None:
            scaled = rows[band] - centre
            scaled *= scale
            factor[band, :-2] = scaled
            tail[band, side], tail[band, 1 - side] = -squared_norms(scaled) / 2, 1.0

        spread(extend, cut(count, 1 + TILE_ENTRIES // features))
    reach = -tail[:, side]
    if not reach.max() < LARGEST_VALUE:
        raise KernelOverflow("the rbf kernel overflows on this data: scale the features down")
    return factor, reach
