"""Tiles of the RBF kernel from the compiled loop, and the choice between that and NumPy."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from svm_verify.core.arrays import Floats, Indices, Rows, dense, squared_norms
from svm_verify.kernels.gaussians import LONGEST_REACH, Gaussians
from svm_verify.kernels.tiles import Selection, Tiles

# The loop beats BLAS while a panel of features fits in the first cache, or if it can skip this
# share of them as zeros; and for sums with up to so many columns of weights.
MOST_FEATURES, MOSTLY_ZEROS, MOST_COLUMNS = 72, 0.7, 4
# A matrix with no more entries is left to NumPy, so that small jobs never wait for a compiler.
FEW_ENTRIES = 300**2
# Importing numba and the loop takes as long as the loop saves on about this many entries.
LOADING_COST = 2**29

_entries_so_far = 0


def expect_long_work() -> None:
    """Use the compiled loop from now on. For callers whose whole job is to solve."""
    global _entries_so_far
    _entries_so_far = LOADING_COST


def _is_worth_loading(entries: int) -> bool:
    """True once NumPy would have lost as much time as the loop takes to load."""
    global _entries_so_far
    _entries_so_far += entries * (entries > FEW_ENTRIES)
    return entries > FEW_ENTRIES and _entries_so_far >= LOADING_COST


def fastest_gaussians(Z: Rows, X: Rows, gamma: float) -> Tiles:
    """K(Z, X), for tables that are both dense or both sparse."""
    if not (isinstance(X, np.ndarray) and _is_worth_loading(Z.shape[0] * len(X))):
        return Gaussians.between(Z, X, gamma)
    keeps_zeros = _suits_origin(dense(Z), X, gamma)
    tiles = Gaussians.between(Z, X, gamma, np.zeros(X.shape[1]) if keeps_zeros else None)
    if not (keeps_zeros or X.shape[1] <= MOST_FEATURES):
        return tiles
    return CompiledGaussians(_Tables(tiles), tiles.z_rows, tiles.x_rows)


def _suits_origin(Z: Floats, X: Floats, gamma: float) -> bool:
    """Whether Z is mostly zeros, which centring would fill in, and is accurate enough without."""
    sample = Z[:: 1 + len(Z) // 64]
    if np.count_nonzero(sample) > (1 - MOSTLY_ZEROS) * sample.size:
        return False
    return gamma * max(float(squared_norms(rows).max()) for rows in (Z, X)) <= LONGEST_REACH


class _Tables:
    """What the loop reads for all rows: the exponent's factors or, if those cancel, the rows."""

    def __init__(self, tiles: Gaussians) -> None:
        self._tiles, is_far = tiles, tiles.reach.max() > LONGEST_REACH
        left, right = (tiles.Z, tiles.X) if is_far else (tiles.left, tiles.right)
        self.left, self.right = np.ascontiguousarray(left), np.ascontiguousarray(right)
        self.gamma = tiles.gamma if is_far else None

    @cached_property
    def rough(self) -> "_Tables | None":
        rough = self._tiles.rough()
        return None if rough is None else _Tables(rough)


@dataclass
class CompiledGaussians(Tiles):
    """Choosing rows and columns copies nothing, since the loop gathers them itself."""

    tables: _Tables
    rows: Indices
    columns: Indices

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def select(self, rows: Selection, columns: Selection) -> Self:
        return type(self)(self.tables, self.rows[rows], self.columns[columns])

    def rough(self) -> Self | None:
        tables = self.tables.rough
        return None if tables is None else type(self)(tables, self.rows, self.columns)

    def fill(self, out: Floats) -> None:
        self._run(np.empty((len(self.columns), 0)), out)

    def matrix(self, space: Floats | None = None) -> Floats:
        size = len(self.rows) * len(self.columns)
        self.fill(out := (np.empty(size) if space is None else space[:size]).reshape(self.shape))
        return out

    def times(self, beta: Rows) -> Floats:
        count = math.prod(beta.shape[1:])
        if not (isinstance(beta, np.ndarray) and 0 < count <= MOST_COLUMNS):
            return super().times(beta)
        out = np.zeros((len(self.rows), count))
        self._run(np.array(beta, np.float64, order="C").reshape(len(beta), count), out)
        return out.reshape(len(out), *beta.shape[1:])

    def symmetric_times(self, beta: Floats) -> Floats:
        out = np.zeros(beta.shape)
        self._run(np.array(beta, np.float64, order="C"), out, is_symmetric=True)
        return out

    def _run(self, weights: Floats, out: Floats, is_symmetric: bool = False) -> None:
        from svm_verify.kernels.fused import exponentials

        tables, rows, columns = self.tables, self.rows.copy(), self.columns.copy()
        sides = tables.left, rows, tables.right, columns
        exponentials(*sides, tables.gamma, weights, out, is_symmetric)
