"""Tiles of the RBF kernel: as fast as a matrix product, and as accurate as taking differences."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows, squared_norms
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
    dtype: Any = np.float64

    @classmethod
    def between(cls, Z: Rows, X: Rows, gamma: float, centre: Floats | None = None) -> Self:
        if centre is None and isinstance(X, np.ndarray):
            centre = X.mean(axis=0)
        left, z_reach = _extended(Z, centre, gamma, 0)
        right, x_reach = _extended(X, centre, gamma, 1)
        underflow = 2 * float(z_reach.max() + x_reach.max()) > -LOWEST_EXPONENT[8]
        z_rows, x_rows = np.arange(len(z_reach)), np.arange(len(x_reach))
        return cls(left, right, gamma, Z, X, z_rows, x_rows, z_reach, underflow)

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

    def fill(self, out: Floats) -> None:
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
