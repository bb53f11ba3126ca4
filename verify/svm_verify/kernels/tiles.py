"""A kernel matrix that is never held whole: its tiles are computed when they are needed."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows, as_floats, dense
from svm_verify.core.errors import InputError
from svm_verify.kernels.threads import spread, spread_sum

Selection: TypeAlias = slice | Indices
ALL = slice(None)

# 512 KiB of float64, so that a tile stays in a core's own cache.
TILE_ENTRIES = 2**16
TILE_WIDTH = 384
# Below this many entries, starting a thread costs more than it saves.
THREADED_ENTRIES = 2**18
# A symmetric square with fewer rows is computed whole sooner than it is set apart.
FEWEST_MIRRORED = 600
# Kernel values get squared and summed, which must not overflow either.
LARGEST_VALUE = 1e150


class Tiles(ABC):
    """K(Z, X), with a row for each z and a column for each x."""

    dtype: Any = np.float64
    thread_safe = True

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def select(self, rows: Selection, columns: Selection) -> Self: ...

    @abstractmethod
    def fill(self, out: Floats) -> None:
        """Write every entry into `out`."""

    def rough(self) -> Self | None:
        """The same matrix in float32, where that is faster and good to four digits or so."""
        return None

    def matrix(self, space: Floats | None = None) -> Floats:
        """All the entries, at the start of `space` if it is given."""
        size = math.prod(self.shape)
        out = (np.empty(size, self.dtype) if space is None else space[:size]).reshape(self.shape)
        self._by_rows(lambda rows: self.select(rows, ALL).fill(out[rows]))
        return out

    def times(self, beta: Rows) -> Floats:
        """Kβ."""
        return self.sum_tiles(_product, beta, beta.shape[1:])

    def own_times(self, beta: Floats, own: Indices) -> Floats:
        """Kβ, where column j stands for the same point as row `own[j]`.

        Those rows make a symmetric square, of which only half has to be computed.
        """
        if len(own) < FEWEST_MIRRORED:
            return self.times(beta)
        total = np.empty((self.shape[0], beta.shape[1]))
        total[own] = self.select(own, ALL).symmetric_times(beta)
        if len(others := np.delete(np.arange(len(total)), own)):
            total[others] = self.select(others, ALL).times(beta)
        return total

    def symmetric_times(self, beta: Floats) -> Floats:
        """Kβ for a symmetric K. Each tile above the diagonal also serves as its mirror image."""
        blocks = cut(len(beta), math.isqrt(TILE_ENTRIES))

        def add(index: int, sums: Floats) -> None:
            rows, space = blocks[index], np.empty(TILE_ENTRIES)
            for columns in blocks[index:]:
                part = self.select(rows, columns)
                part.fill(tile := space[: math.prod(part.shape)].reshape(part.shape))
                sums[rows] += _product(tile, beta[columns])
                if columns is not rows:
                    sums[columns] += _product(tile.T, beta[rows])

        return spread_sum(add, range(len(blocks)), beta.shape)

    def sum_tiles(
        self, term: Callable[[Floats, Any], Floats], weights: Rows, shape: tuple[int, ...]
    ) -> Floats:
        """Add up `term(tile, its columns' weights)` along each row. It may overwrite the tile."""
        height, width = self.shape
        total = np.zeros((height, *shape))
        weights = weights.astype(self.dtype, copy=False)
        strips = [(columns, weights[columns]) for columns in cut(width, TILE_WIDTH)]

        def add_up(rows: slice) -> None:
            band, sums = self.select(rows, ALL), total[rows]
            space = np.empty(len(sums) * min(width, TILE_WIDTH), self.dtype)
            for columns, own in strips:
                tile = space[: len(sums) * own.shape[0]].reshape(len(sums), -1)
                band.select(ALL, columns).fill(tile)
                sums += term(tile, own)

        self._by_rows(add_up)
        return total

    def _by_rows(self, work: Callable[[slice], None]) -> None:
        height, width = self.shape
        entries = TILE_ENTRIES * 8 // np.dtype(self.dtype).itemsize
        bands = cut(height, entries // min(width, TILE_WIDTH)) if width else []
        if self.thread_safe and height * width >= THREADED_ENTRIES:
            spread(work, bands)
        else:
            for rows in bands:
                work(rows)


def _product(tile: Floats, weights: Rows) -> Floats:
    """For two columns GEMM would repack the tile, which costs more than reading it twice."""
    if isinstance(weights, np.ndarray) and weights.shape[1:] == (2,):
        return np.matmul(tile, weights.T[:, :, None])[:, :, 0].T
    return tile @ weights


def cut(count: int, most: int) -> list[slice]:
    """Equal slices of at most `most`."""
    step = math.ceil(count / math.ceil(count / most)) if count else 1
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


@dataclass
class Stored(Tiles):
    """Some rows and columns of a matrix that exists already."""

    values: Rows
    rows: Indices
    columns: Indices

    @classmethod
    def whole(cls, values: Rows) -> Self:
        values = np.ascontiguousarray(values) if isinstance(values, np.ndarray) else values
        return cls(values, np.arange(values.shape[0]), np.arange(values.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def select(self, rows: Selection, columns: Selection) -> Self:
        return type(self)(self.values, self.rows[rows], self.columns[columns])

    def fill(self, out: Floats) -> None:
        if isinstance(self.values, np.ndarray):
            places = np.add.outer(self.rows * self.values.shape[1], self.columns)
            self.values.take(places, out=out, mode="clip")  # The default mode copies twice.
        else:
            self.values[self.rows][:, self.columns].toarray(out=out)


@dataclass
class Paired(Tiles):
    """Entries computed from a row of `left` and a row of `right`."""

    left: Rows
    right: Rows

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[0], self.right.shape[0]

    def select(self, rows: Selection, columns: Selection) -> Self:
        return replace(self, left=rows_of(self.left, rows), right=rows_of(self.right, columns))

    def _multiply(self, out: Floats) -> None:
        if isinstance(self.left, np.ndarray):
            np.matmul(self.left, self.right.T, out=out)
        else:
            out[:] = (self.left @ self.right.T).toarray()


def rows_of(table: Rows, rows: Selection) -> Rows:
    return table if rows is ALL else table[rows]


@dataclass
class Called(Paired):
    """The values of a user's function."""

    function: Callable[[Any, Any], Any]
    thread_safe = False

    def fill(self, out: Floats) -> None:
        result = self.function(self.left, self.right)
        values = as_floats(dense(result) if sparse.issparse(result) else result, "a kernel's value")
        if values.shape != self.shape:
            raise InputError(
                f"the kernel function must return the matrix of all pairs: given {self.shape[0]} "
                f"and {self.shape[1]} rows, it returned shape {values.shape}"
            )
        if not np.isfinite(values).all():
            raise InputError("the kernel function returned NaN or infinity")
        out[:] = values


@dataclass
class Products(Paired):
    """A function of z·x, which `finish` applies in place."""

    finish: Callable[[Floats], Floats]

    def fill(self, out: Floats) -> None:
        self._multiply(out)
        self.finish(out)
