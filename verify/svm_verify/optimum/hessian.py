"""The matrix of a problem's quadratic term, where that is more than the kernel's own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svm_verify.core.arrays import Floats, Indices, distinct, summed
from svm_verify.kernels.tiles import ALL, Selection, Stored, Tiles

# The source of a β that has no kernel values: the one that stands for a penalised bias.
NO_ROW = -1
# Copying an entry is cheaper than computing it, but only by so much.
FEW_DISTINCT = 0.7


@dataclass
class Hessian(Tiles):
    """Hᵢⱼ = K[sourceᵢ, sourceⱼ] + ridgeᵢ·[i = j], for i in `rows` and j in `columns`.

    A regression lists each row of K twice, and its kernel values are computed once.
    """

    K: Tiles
    source: Indices
    ridge: Floats | None
    rows: Indices
    columns: Indices

    def __post_init__(self) -> None:
        self.dtype = self.K.dtype

    @classmethod
    def whole(cls, K: Tiles, source: Indices, ridge: Floats | None) -> Self:
        return cls(K, source, ridge, np.arange(len(source)), np.arange(len(source)))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def select(self, rows: Selection, columns: Selection) -> Self:
        return replace(self, rows=self.rows[rows], columns=self.columns[columns])

    def rough(self) -> Self | None:
        rough = self.K.rough()
        return None if rough is None else replace(self, K=rough)

    def fill(self, out: Floats) -> None:
        self.matrix(out.reshape(-1))

    def matrix(self, space: Floats | None = None) -> Floats:
        down, across = self.source[self.rows], self.source[self.columns]
        (rows, row_place), (columns, column_place) = self._distinct(down), self._distinct(across)
        if len(rows) * len(columns) < FEW_DISTINCT**2 * len(down) * len(across):
            values = self.K.select(rows, columns).matrix(
                np.empty(len(rows) * len(columns), None if space is None else space.dtype)
            )
            out = Stored(values, row_place, column_place).matrix(space)
        else:
            out = self.K.select(down, across).matrix(space)
        out[down == NO_ROW], out[:, across == NO_ROW] = 0.0, 0.0
        if self.ridge is not None:
            own, i, j = np.intersect1d(self.rows, self.columns, True, return_indices=True)
            out[i, j] += self.ridge[own]
        return out

    def times(self, beta: Floats) -> Floats:
        down, across = self.source[self.rows], self.source[self.columns]
        (rows, row_place), (columns, column_place) = self._distinct(down), self._distinct(across)
        merged = summed(beta * (across != NO_ROW), column_place, len(columns))
        K = self.K.select(ALL if len(rows) == self.K.shape[0] else rows, columns)
        product = K.times(merged)[row_place] * (down != NO_ROW)
        if self.ridge is not None:
            own = summed(beta * self.ridge[self.columns], self.columns, len(self.source))
            product += own[self.rows]
        return product

    def _distinct(self, sources: Indices) -> tuple[Indices, Indices]:
        return distinct(np.maximum(sources, 0), self.K.shape[0])
