"""A small digest of a table, which tells rounding from a real change and says where that is.

A hash would change with the last bit of any cell. Sums change only as much as the cells do, so a
fingerprint holds sums over rectangles of the table, with a pseudo-random weight on each cell so
that changes do not cancel. Each column is first divided by what rounding may do to it, so that
a wide column cannot hide a change in a narrow one.

There are up to eight sums for each column, or for each of 1,024 groups of columns, and two for each
block of eight or more rows. The sums are of integers, modulo 2⁶⁴. They are therefore exact, and
the same on every machine.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property
from hashlib import shake_128
from typing import Annotated, Any, Self

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows, column_ranges, dense
from svm_verify.core.errors import InputError
from svm_verify.core.findings import first_few
from svm_verify.tolerances import golden as limits

# All of these are part of the file format.
BANDS, MOST_BLOCKS, MOST_GROUPS = 8, 256, 1024
FEWEST_ROWS, FEWEST_CELLS = 8, 64  # In a block, so that no sum is one row's.
CELL_BITS = 6  # A cell is rounded to 1/64 of its column's unit.
LARGEST_CELL = 1.2345 * 2.0**57  # Not a power of 2, whose multiples would vanish modulo 2⁶⁴.
WEIGHT_ONE = 2**12  # A row's or column's weight is 1 to 1.5 times this, of either sign.
DROPPED_BITS = 26  # A sum is kept to 1/16 of a unit.
SUMS_A_LINE = 64

SUM_UNIT = 2.0**CELL_BITS * WEIGHT_ONE**2
SQUARED_WEIGHT = (19 / 12) ** 2  # The mean square of a row's weight times a column's.
SPANS_SHOWN = 3

Sum = Annotated[int, Meta(ge=-(2**37), lt=2**37)]
Size = Annotated[int, Meta(ge=1, lt=2**40)]


@dataclass(frozen=True, eq=False)
class CurrentRows:
    """Rows as they are now. `single` says that they were computed in float32.

    A few rows may not show how large their columns get. They round at least as those `beside` do.
    """

    rows: Rows
    single: bool = False
    beside: Rows | None = None

    def allowances(self, single: bool) -> tuple[Floats, Floats]:
        """How far rounding may move each column: in one cell, and in the root mean square."""
        tables = [self.rows] if self.beside is None else [self.rows, self.beside]
        sizes = np.max([dense(abs(own).max(axis=0)).ravel() for own in tables], axis=0)
        ranges = np.max([column_ranges(own) for own in tables], axis=0)
        return limits.column_allowances(single, ranges, sizes)

    def difference(self, table: "CurrentRows") -> str | None:
        """The cell of `table`, of the same shape, that differs most by more than rounding."""
        rows, columns, moves = sparse.find(table.rows - self.rows)
        beyond = np.abs(moves) > self.allowances(self.single or table.single)[0][columns]
        if not beyond.any():
            return None
        worst = (np.abs(moves) * beyond).argmax()
        where = f"in the cell [{rows[worst]}, {columns[worst]}], by {moves[worst]:+.1e}"
        return where + f", and in {beyond.sum() - 1:,} more" * bool(beyond.sum() > 1)

    def rounded_cells(self) -> Indices:
        """How many cells of each column rounding can move: those that are not 0.

        A dense column of zeros may be pure noise on another machine, so all of its cells count.
        """
        counts = dense((self.rows != 0).sum(axis=0)).ravel().astype(np.intp)
        return counts if sparse.issparse(self.rows) else np.where(counts, counts, len(self.rows))


class Fingerprint(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """`units` has each column's unit, a power of 2, as compressed 16-bit exponents.

    `by_column` has a sum for each column in each of a few bands of rows, and `by_row` two for each
    small block of rows. Both are cut into lines, so that a local change gives a short diff.
    """

    shape: tuple[Size, Size]
    single: bool = False
    units: bytes
    by_column: list[list[Sum]]
    by_row: list[list[Sum]]

    @classmethod
    def of(cls, table: CurrentRows) -> Self:
        exponents = _exponents(table.allowances(table.single)[0])
        by_column, by_row = _Layout(*table.rows.shape).sums(_cells(table.rows, exponents))
        return cls(
            shape=table.rows.shape,
            single=table.single,
            units=zlib.compress(exponents.astype("<i2").tobytes()),
            by_column=[line for band in by_column for line in in_lines(band, SUMS_A_LINE)],
            by_row=in_lines(by_row.ravel(), SUMS_A_LINE),
        )

    def difference(self, table: CurrentRows) -> str | None:
        """Where `table` differs by more than rounding, such as "within rows 8–15; column 3"."""
        if table.rows.shape != self.shape:
            return f"in shape: it was {self.shape} and is {table.rows.shape}"
        layout, exponents = _Layout(*self.shape), self._exponents()
        new_columns, new_rows = layout.sums(_cells(table.rows, exponents))
        by_column, by_row = _moved(self.by_column, new_columns), _moved(self.by_row, new_rows)

        one_cell, typical = table.allowances(self.single or table.single)
        in_units = limits.recorded_allowances(
            one_cell, exponents, narrowed=table.single and not self.single
        )
        noise = SQUARED_WEIGHT * table.rounded_cells() * (in_units * typical / one_cell) ** 2
        column_moves = np.linalg.norm(by_column, axis=0)
        groups = limits.beyond_column_noise(
            column_moves,
            np.minimum.reduceat(in_units, layout.group_starts),
            np.add.reduceat(noise, layout.group_starts),
        )
        block_moves = np.abs(by_row).max(axis=1)
        blocks = limits.beyond_other_blocks(block_moves, in_units.min())
        if not (groups.any() or blocks.any()):
            return None

        # One test may find a change that is too small for the other. Say where that one saw most.
        if not groups.any():
            groups = column_moves >= column_moves.max() / 2
        if not blocks.any():
            blocks = block_moves >= min(block_moves.max() / 2, in_units.min())
        if cell := layout.only_cell(blocks, groups, by_row, by_column):
            row, column, move = cell
            if self.shape[1] == 1:
                return f"in row {row}"
            return (
                f"in the cell [{row}, {column}], by about {np.ldexp(move, exponents[column]):+.1e}"
            )
        places = [_spans("row", blocks, layout.block, self.shape[0])]
        if self.shape[1] > 1:
            places.append(_spans("column", groups, layout.group, self.shape[1]))
        return f"within {'; '.join(places)}"

    def negated_columns(self, table: CurrentRows) -> NDArray[np.bool_]:
        """The columns of `table` that are nearer to the negatives of those recorded."""
        layout = _Layout(*self.shape)
        if table.rows.shape != self.shape or layout.group > 1:
            return np.zeros(table.rows.shape[1], dtype=bool)
        sums, _ = layout.sums(_cells(table.rows, self._exponents()))
        same, negated = (np.abs(_moved(self.by_column, own)).sum(axis=0) for own in (sums, -sums))
        return np.asarray(negated < same)

    def _exponents(self) -> Indices:
        size = 2 * self.shape[1]
        try:
            content = zlib.decompressobj().decompress(self.units, size + 1)
        except zlib.error:
            content = b""
        if len(content) != size:
            raise InputError('a fingerprint is damaged: its "units" do not fit its "shape"')
        return np.frombuffer(content, "<i2").astype(np.intp)


def in_lines(values: NDArray[Any], length: int) -> list[list[int]]:
    return [values[start : start + length].tolist() for start in range(0, len(values), length)]


@dataclass(frozen=True)
class _Layout:
    """The rectangles of a table with this many rows and columns, and the weights of its cells."""

    rows: int
    columns: int

    @property
    def block(self) -> int:
        """Rows in a block. It is a power of 2, so that adding rows seldom moves the others."""
        least = max(FEWEST_ROWS, -(-FEWEST_CELLS // self.columns), -(-self.rows // MOST_BLOCKS))
        return 1 << (least - 1).bit_length()

    @property
    def band(self) -> int:
        return FEWEST_ROWS * -(-self.rows // (BANDS * FEWEST_ROWS))

    @property
    def group(self) -> int:
        """Columns that share a sum: one, unless the table is very wide."""
        return -(-self.columns // MOST_GROUPS)

    @property
    def group_starts(self) -> Indices:
        return np.arange(0, self.columns, self.group)

    @cached_property
    def weights(self) -> list[tuple[NDArray[np.int64], NDArray[np.int64]]]:
        """Of the rows and of the columns: for `by_column`, then for each sum of `by_row`."""
        return [
            (_weights(f"rows {i}", self.rows), _weights(f"columns {i}", self.columns))
            for i in range(3)
        ]

    def sums(self, cells: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Bands × groups of columns, and blocks × 2."""
        shapes = [(self.band, self.group), *[(self.block, self.columns)] * 2]
        by_column, *by_row = (
            dense(_adder(down, height) @ cells @ _adder(across, width).T).view(np.int64)
            for (down, across), (height, width) in zip(self.weights, shapes, strict=True)
        )
        return by_column >> DROPPED_BITS, np.hstack(by_row) >> DROPPED_BITS

    def only_cell(
        self,
        blocks: NDArray[np.bool_],
        groups: NDArray[np.bool_],
        by_row: Floats,
        by_column: Floats,
    ) -> tuple[int, int, float] | None:
        """The row, column and move of the one cell that explains all three of its sums, if any."""
        if blocks.sum() != 1 or groups.sum() != 1:
            return None
        block, group = int(blocks.argmax()), int(groups.argmax())
        rows = np.arange(self.rows)[block * self.block :][: self.block]
        columns = np.arange(self.columns)[group * self.group :][: self.group]
        weights = np.array([np.outer(down[rows], across[columns]) for down, across in self.weights])
        seen = np.broadcast_arrays(by_column[rows // self.band, group], *by_row[block])
        moves = np.array(seen)[:, :, None] / (weights / WEIGHT_ONE**2)
        fitting = np.argwhere(np.ptp(moves, axis=0) <= 2 * limits.SUM_RESOLUTION)
        if len(fitting) != 1:
            return None
        i, j = fitting[0]
        return int(rows[i]), int(columns[j]), float(moves[:, i, j].mean())


def _weights(seed: str, count: int) -> NDArray[np.int64]:
    """Odd numbers drawn from a hash, since NumPy's generators may change between its releases."""
    bits = np.frombuffer(shake_128(seed.encode()).digest(2 * count), "<u2").astype(np.int64)
    return (WEIGHT_ONE + bits % (WEIGHT_ONE // 2) | 1) * np.where(bits >> 15, -1, 1)


def _adder(weights: NDArray[np.int64], length: int) -> sparse.csr_array:
    """The matrix that takes a weighted sum of each run of `length` entries."""
    places = np.arange(len(weights))
    return sparse.csr_array((weights.view(np.uint64), (places // length, places)))


def _exponents(allowances: Floats) -> Indices:
    """Of the largest power of 2 within each allowance."""
    return (np.frexp(allowances)[1] - 1).astype(np.intp)


def _cells(rows: Rows, exponents: Indices) -> Any:
    """The table in whole 64ths of each column's unit, dense or sparse as it came."""

    def whole(values: Floats, exponents: Indices) -> NDArray[np.uint64]:
        with np.errstate(over="ignore"):
            scaled = np.ldexp(values, CELL_BITS - exponents)
        np.rint(scaled.clip(-LARGEST_CELL, LARGEST_CELL, out=scaled), out=scaled)
        return scaled.astype(np.int64).view(np.uint64)

    if isinstance(rows, np.ndarray):
        return whole(rows, exponents)
    values = whole(rows.data, exponents[rows.indices])
    return sparse.csr_array((values, rows.indices, rows.indptr), shape=rows.shape)


def _moved(recorded: list[list[int]], sums: NDArray[np.int64]) -> Floats:
    """How far each sum has moved, in units."""
    old = np.array([value for line in recorded for value in line], dtype=np.int64)
    if old.size != sums.size:
        raise InputError('a fingerprint is damaged: its sums do not fit its "shape"')
    return ((sums - old.reshape(sums.shape)) << DROPPED_BITS) / SUM_UNIT


def _spans(noun: str, chosen: NDArray[np.bool_], length: int, total: int) -> str:
    """Such as "rows 8–15, 32–47", where `chosen` marks runs of `length` out of `total`."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)) * length
    runs = np.minimum(edges, total).reshape(-1, 2)
    names = [str(start) if end == start + 1 else f"{start}–{end - 1}" for start, end in runs]
    plural = "s" if np.diff(runs).sum() > 1 else ""
    return f"{noun}{plural} {first_few(names, SPANS_SHOWN)}"
