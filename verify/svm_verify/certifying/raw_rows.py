"""Make new raw rows from the user's: between two of them, close to the boundary, and beyond them.

They must be valid input, so a category, a flag or a missing value is never blended, whole numbers
stay whole, and a column that is never negative stays so.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.certifying.parts import METHODS
from svm_verify.certifying.raw_tables import (
    as_listed,
    kind_of,
    numbers_in,
    numbers_of,
    with_cell,
    with_column,
    with_numbers,
    with_numbers_of,
)
from svm_verify.certifying.unwrapping import row_count, some_rows
from svm_verify.core.arrays import Floats, Indices, Rows, dense
from svm_verify.core.errors import InputError
from svm_verify.core.findings import first_few
from svm_verify.tolerances.bar import FLOAT32_UNIT, rounding

SEGMENTS = 96
# The last probes lie 2⁻¹³ of their segment from the boundary, about where rounding takes over.
BISECTIONS = 13
# Halves and quarters of a segment between round numbers would often lie just on a threshold.
OFF_GRID = 0.9973
# A row beyond the data lies this many of its segment's lengths before the segment's start.
REACH = 1.5
# Columns or words share a probe only beyond this many, since each may hide the others.
MOST_PROBES = 1024
# With fewer numbers than this beside its zeros, a column may be whole, or 0 and 1, by chance.
ENOUGH_VALUES = 20
GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True, eq=False)
class RawRows:
    """The user's table, and the numbers in it that the model encodes as `categories`.

    `counts` are columns that hold such numbers, and are known not to be encoded. `fixed` are
    columns of numbers that the model refuses to have blended, such as dates written as 20240131.
    """

    X: Any
    categories: frozenset[Any]
    counts: tuple[int, ...] = ()
    fixed: tuple[int, ...] = ()

    @classmethod
    def of(cls, X: Any, categories: frozenset[Any]) -> Self:
        X = list(X) if isinstance(X, Iterator) else X
        if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple | np.ndarray):
            is_mixed = categories or any(isinstance(cell, str) for cell in X[0])
            try:
                X = np.array(X, dtype=object if is_mixed else None)
            except ValueError as error:
                raise InputError("the rows of X differ in length") from error
        if isinstance(X, str) or not (hasattr(X, "shape") or isinstance(X, list | tuple)):
            raise InputError(f"X must be rows, as the model's predict takes them, not {X!r:.60}")
        if row_count(X) == 0:
            raise InputError("X is empty")
        return cls(X.tocsr() if sparse.issparse(X) else X, categories)

    def with_probes(
        self,
        label: Callable[[Any], NDArray[Any] | None],
        first: int = 0,
        *,
        from_each: bool = False,
    ) -> Self:
        """These rows, then the points met in bisecting segments whose ends differ in `label`.

        The segments join rows from `first` on, and `from_each` starts one at every such row.
        Without two different labels, as in a regression, the probes are the segments' middles.
        A probe whose label changes when it is rounded is dropped.
        """
        rng, own = np.random.default_rng(0), np.arange(row_count(self.X))
        joined = own[first:]
        starts, ends = rng.choice(joined, SEGMENTS), rng.choice(joined, SEGMENTS)
        if from_each and len(joined) > SEGMENTS:
            starts, ends = joined, rng.permutation(joined)
        shares = [np.full(len(starts), 0.5)]
        if not self._can_blend():
            return self
        if (labels := label(self.X)) is not None and (labels[first:] != labels[first]).any():
            ends = np.array([rng.choice(joined[labels[first:] != labels[i]]) for i in starts])
            for halving in range(2, BISECTIONS + 1):
                is_short = label(self._between(starts, ends, shares[-1])) == labels[starts]
                shares.append(shares[-1] + np.where(is_short, 1, -1) / 2**halving)
        # Of many segments, only as many last points are kept as make the usual number of probes.
        shares = shares[-max(SEGMENTS * BISECTIONS // len(starts), 1) :]
        starts, ends = (np.concatenate([own, *[side] * len(shares)]) for side in (starts, ends))
        share = np.concatenate([np.zeros(len(own)), *shares])
        both = replace(self, X=self._between(starts, ends, share))
        if labels is None:
            return both
        # Bisection also finds the edge of a bin, where rounding the row decides everything.
        probes = both.some(np.arange(len(own), len(share)))
        nudge = rounding(FLOAT32_UNIT, 1.0)
        up, down = (label(probes.changed(partial(nudged_by, s))) for s in (nudge, -nudge))
        return both.some(np.concatenate([own, len(own) + np.flatnonzero(up == down)]))

    def and_beyond(
        self, count: int, added: int = SEGMENTS, reach: Floats | float = REACH
    ) -> Self | None:
        """The first `count` rows, then rows outside the range of X. None if none can be made.

        A clip to that range, whether added or lost, changes no answer at or between the rows.
        """
        if not self._can_blend() or self.is_text():
            return None
        ends = np.random.default_rng(0).integers(row_count(self.X), size=(2, added))
        starts, ends = (np.concatenate([np.arange(count), side]) for side in ends)
        share = np.concatenate([np.zeros(count), -np.broadcast_to(reach, added)])
        return replace(self, X=self._between(starts, ends, share))

    def and_far_in_each_column(self, count: int, reach: float) -> Self | None:
        """The first `count` rows, then rows moved up or down by `reach` ranges of one column.

        An RBF kernel sees nothing of a row that is far out in any column, so moving them all
        would hide a clip in some.
        """
        if sparse.issparse(self.X) or not len(columns := self.measured()):
            return None
        turns, table = np.arange(2 * len(columns)), self.numbers()
        ranges = np.nan_to_num(np.fmax.reduce(table) - np.fmin.reduce(table), posinf=0)
        added = min(len(turns), MOST_PROBES)
        drawn = self.and_drawn(count, added).X
        moved = numbers_in(drawn, columns).copy()
        steps = OFF_GRID * reach * np.outer(ranges * ~self._is_flag, [1, -1]).ravel()
        moved[count + turns % added, turns // 2] += steps
        moved = np.where(self._is_never_negative, np.abs(moved), moved)
        return replace(self, X=self._typed(drawn, columns, moved))

    def and_varied(self, count: int) -> Self | None:
        """The first `count` rows, then rows in which columns that X leaves constant are raised.

        A flag that no row sets, or a feature that none has, is reached by no blend of rows. Its
        unit is unknown, so it is raised both by 1 and by the usual size of the other numbers.
        """
        is_sparse = sparse.issparse(self.X)
        table = self.X if is_sparse else self.numbers()
        if not len(idle := constant_columns(table)):
            return None
        # scikit-learn takes sparse rows only with 32-bit indices.
        turns = np.arange(max(len(idle), SEGMENTS), dtype=np.int32)
        places = (turns % SEGMENTS, idle[turns % len(idle)].astype(np.int32))
        marks = sparse.csr_array((np.ones(len(turns)), places), (SEGMENTS, table.shape[1]))
        unmoved = sparse.csr_array((count, table.shape[1]))
        steps = OFF_GRID * sparse.vstack([unmoved, marks, usual_size(table) * marks])
        X, columns = self.and_drawn(count, 2 * SEGMENTS).X, self.measured()
        if is_sparse:
            return replace(self, X=self._stored(X + steps))
        raised = numbers_in(X, columns) + steps.toarray()
        return replace(self, X=self._typed(X, columns, raised))

    def and_empty(self, count: int) -> Self | None:
        """The first `count` rows, then one whose numbers are all 0, if each of them can be."""
        drawn = self.and_drawn(count, 1)
        is_kept = np.arange(count + 1)[:, None] < count
        if sparse.issparse(self.X):
            empty = type(self.X)(drawn.X.multiply(is_kept), dtype=self.X.dtype)
            empty.eliminate_zeros()
            return replace(self, X=empty)
        if not len(columns := self.measured()) or not (self.numbers() == 0).any(axis=0).all():
            return None
        if self._blocks[1].any():
            return None
        return drawn.with_cell(count, columns, 0)

    def and_zero_in_each_column(self, count: int) -> Self | None:
        """The first `count` rows of a dense table, then rows with a 0 in each measure."""
        if sparse.issparse(self.X) or not len(columns := self.measured()[~self._is_flag]):
            return None
        return self.and_drawn(count, SEGMENTS).with_cell(count, columns, 0)

    def and_at(self, count: int, values: list[float]) -> Self | None:
        """The first `count` rows of a dense table, then rows with each value in each measure that
        comes within its own range of it."""
        if not values or sparse.issparse(self.X) or not len(columns := self.measured()):
            return None
        table, edges = self.numbers(), np.array(values[:MOST_PROBES])[:, None]
        low, high = np.fmin.reduce(table), np.fmax.reduce(table)
        is_near = (2 * low - high <= edges) & (edges <= 2 * high - low) & ~self._is_flag
        which, places = np.nonzero(is_near & ~(self._is_never_negative & (edges < 0)))
        if not len(places):
            return None
        turns = np.arange(max(len(places), SEGMENTS))
        drawn = self.and_drawn(count, added := min(len(turns), MOST_PROBES)).X
        moved, pairs = numbers_in(drawn, columns).copy(), turns % len(places)
        moved[count + turns % added, places[pairs]] = edges[which[pairs], 0]
        return replace(self, X=self._typed(drawn, columns, moved))

    def and_drawn(self, count: int, added: int) -> Self:
        """The first `count` rows, then rows drawn at random."""
        drawn = np.random.default_rng(0).integers(row_count(self.X), size=added)
        return self.some(np.concatenate([np.arange(count), drawn]))

    def some(self, rows: Indices) -> Self:
        X = some_rows(self.X, rows)
        is_repeated = hasattr(X, "iloc") and not X.index.is_unique  # A join would multiply them.
        return replace(self, X=X.reset_index(drop=True) if is_repeated else X)

    def with_column(self, place: int, cells: list[Any]) -> Self:
        """A copy with other cells in one column. Texts or dictionaries are a single column."""
        if self.is_text() or self.is_dictionaries():
            return replace(self, X=as_listed(self.X, cells))
        return replace(self, X=with_column(self.X, place, cells))

    def with_cell(self, start: int, places: Indices, cell: Any) -> Self:
        """A copy in which the rows from `start` on take turns to hold `cell` in these columns."""
        count = row_count(self.X)
        turns = np.arange(max(count - start, len(places)))
        rows, columns = start + turns % (count - start), places[turns % len(places)]
        return replace(self, X=with_cell(self.X, rows, columns, cell))

    def column_types(self) -> list[Any]:
        """The type of each column of a table. Texts have none."""
        if len(getattr(self.X, "shape", ())) != 2:
            return []
        if hasattr(self.X, "iloc"):
            return list(self.X.dtypes)
        is_table = isinstance(self.X, np.ndarray) or sparse.issparse(self.X)
        return [self.X.dtype] * self.X.shape[1] if is_table else []

    def cells(self, place: int) -> list[Any]:
        """One column of a dense table, with None for a cell that could be no category."""
        column = getattr(self.X, "iloc", self.X)[:, place].tolist()
        return [cell if _is_hashable(cell) else None for cell in column]

    def shown(self, row: int, count: int) -> str:
        """One row for a message: first its cells that are least like the first `count` rows'."""
        if not self.column_types():
            return f"{next(iter(self.some(np.array([row])).X))!r:.200}"
        table = self.some(np.append(np.arange(count), row)).X
        if sparse.issparse(table):
            names = table[[-1]].indices
            table = table[:, names].toarray()
        else:
            names = getattr(table, "columns", range(table.shape[1]))
        columns = np.asarray(table, dtype=object).T.tolist()
        order = sorted(range(len(columns)), key=lambda place: -_novelty(*columns[place][::-1]))
        return first_few([f"column {names[i]} = {columns[i][-1]!r:.80}" for i in order], 4)

    def unknown_category(self, place: int) -> Any:
        """A value that no encoder knows, of the same kind as those in a column."""
        if self.categories and not any(isinstance(cell, str) for cell in self.cells(place)):
            return int(np.nanmax([0, *self.categories])) + 1
        return "an unseen category"

    def numbers(self) -> Floats:
        """The numbers that the model measures. Of sparse rows or dictionaries, those stored."""
        if self.is_dictionaries():
            return numbers_of(self.X)
        if sparse.issparse(self.X):
            return np.asarray(self.X.data, dtype=np.float64)
        return numbers_in(self.X, self.measured())

    def changed(self, change: Callable[[Floats], Floats]) -> Any:
        """A copy of X with `change` applied to the numbers that the model measures."""
        if self.is_dictionaries():
            return with_numbers_of(self.X, change(self.numbers()))
        if sparse.issparse(self.X):
            copy = self.X.astype(np.float64)
            copy.data = change(copy.data)
            return copy
        columns = self.measured()
        return with_numbers(self.X, columns, change(numbers_in(self.X, columns)), exact=True)

    def _can_blend(self) -> bool:
        return sparse.issparse(self.X) or self.is_text() or len(self.measured()) > 0

    def is_dictionaries(self) -> bool:
        return self._is_list_of(dict)

    def is_text(self) -> bool:
        return self._is_list_of(str)

    def _is_list_of(self, kind: type) -> bool:
        is_list = isinstance(self.X, list | tuple) or len(self.X.shape) == 1
        return is_list and all(isinstance(row, kind) for row in self.X)

    @cached_property
    def _is_never_negative(self) -> Any:
        """For each measured column, or for the whole of a sparse table."""
        return ~(self.numbers() < 0).any(axis=0)

    @cached_property
    def _is_flag(self) -> Any:
        """Whether a measured column, or the whole of a sparse table, holds only 0 and 1."""
        numbers = self.numbers()
        is_binary = ((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all(axis=0)
        is_stated = self.X.dtype == bool if sparse.issparse(self.X) else self._blocks[1]
        return is_stated | (is_binary & ((numbers == 1).sum(axis=0) >= ENOUGH_VALUES))

    @cached_property
    def _blocks(self) -> tuple[Indices, NDArray[np.bool_]]:
        """For each measured column: the first of its run in which no row has two 1s, and whether
        every row has one there, as in a one-hot block."""
        numbers = self.numbers()
        firsts, is_one_hot = np.arange(numbers.shape[1]), np.zeros(numbers.shape[1], dtype=bool)
        total = np.full(len(numbers), np.inf)
        for place, column in enumerate(numbers.T):
            column = np.where((column == 0) | (column == 1), column, np.inf)
            if (total + column).max() > 1:
                total = column
                continue
            total, firsts[place] = total + column, firsts[place - 1]
            is_one_hot[firsts[place] : place + 1] = len(total) >= ENOUGH_VALUES and total.all()
        return firsts, is_one_hot

    @cached_property
    def _is_whole(self) -> Any:
        """Whether a measured column, or the whole of a sparse table, holds only whole numbers."""
        numbers = np.nan_to_num(self.numbers())
        is_whole, values = (numbers == numbers.round()).all(axis=0), (numbers != 0).sum(axis=0)
        return is_whole & ((values.sum() if is_whole.all() else values) >= ENOUGH_VALUES)

    def _typed(self, X: Any, columns: Indices, numbers: Floats) -> Any:
        """A copy of a dense table with other numbers, whole where those of X are."""
        numbers = np.where(self._is_whole, numbers.round(), numbers)
        return with_numbers(X, columns, numbers, exact=False)

    def _stored(self, table: Any) -> Any:
        """A sparse table of X's kind, with whole numbers or flags if X has those."""
        table = sparse.csr_array(table, dtype=np.float64)
        if self._is_flag or self._is_whole or self.X.dtype.kind in "iu":
            whole = np.floor(table.data + _dither(table.indices))
            table.data = whole.clip(0, 1) if self._is_flag else whole
            table.eliminate_zeros()
            table = table.astype(self.X.dtype)
        return type(self.X)(table)

    def measured(self) -> Indices:
        """The columns of numbers, but for those that are taken for an encoder's categories."""
        if sparse.issparse(self.X):
            return np.arange(self.X.shape[1])
        if not self.column_types():
            return np.arange(0)
        is_frame = hasattr(self.X, "iloc")
        kinds = map(kind_of, (column for _, column in self.X.items()) if is_frame else self.X.T)
        columns = np.flatnonzero([kind in "fiu" for kind in kinds])
        columns = columns[~np.isin(columns, self.fixed)]
        if not self.categories:
            return columns
        values = numbers_in(self.X, columns).T
        # Each value counts once, since an amount that is mostly 0 is no code.
        distinct = (np.unique(column[~np.isnan(column)]) for column in values)
        is_encoded = [2 * np.isin(c, list(self.categories)).sum() > len(c) for c in distinct]
        return columns[~np.array(is_encoded, dtype=bool) | np.isin(columns, self.counts)]

    def _between(self, starts: Indices, ends: Indices, share: Floats) -> Any:
        share = share * OFF_GRID
        first, last = some_rows(self.X, starts), some_rows(self.X, ends)
        if sparse.issparse(self.X):
            mixed = first.multiply(1 - share[:, None]) + last.multiply(share[:, None])
            return self._stored(abs(mixed) if self._is_never_negative else mixed)
        if self.is_text():
            return as_listed(self.X, list(map(_spliced, first, last, share)))
        columns = self.measured()
        start, end = numbers_in(first, columns), numbers_in(last, columns)
        mixed = start + np.nan_to_num(end - start, posinf=0, neginf=0) * share[:, None]
        mixed = np.where(self._is_never_negative, np.abs(mixed), mixed)
        flags = np.flatnonzero(self._is_flag)
        is_past = share[:, None] > _dither(self._blocks[0][flags])
        mixed[:, flags] = np.where(is_past, end[:, flags], start[:, flags])
        return self._typed(first, columns, mixed)


def categories_in(estimator: Any) -> frozenset[Any]:
    """The numbers that any encoder inside an estimator takes as categories."""
    lists = (own for step in steps_in(estimator) for own in vars(step).get("categories_", ()))
    found = {c for own in lists for c in np.ravel(own).tolist()}
    return frozenset(c for c in found if isinstance(c, int | float))


def steps_in(estimator: Any) -> Iterator[Any]:
    """The estimator, and every estimator and transformer inside it."""
    waiting = [estimator]
    visited = set()  # An estimator that routes metadata refers to itself.
    while waiting:
        thing = waiting.pop()
        if id(thing) in visited:
            continue
        visited.add(id(thing))
        if isinstance(thing, list | tuple):
            waiting += thing
        elif hasattr(thing, "__dict__") and any(hasattr(thing, m) for m in (*METHODS, "transform")):
            yield thing
            waiting += vars(thing).values()


def constant_columns(rows: Rows) -> Indices:
    return np.flatnonzero(dense(rows.max(axis=0)).ravel() == dense(rows.min(axis=0)).ravel())


def usual_size(rows: Rows) -> float:
    """The median size of the numbers that are not 0, or else 1."""
    sizes = np.abs(rows if isinstance(rows, np.ndarray) else rows.data)
    sizes = sizes[sizes > 0]
    return float(np.median(sizes)) if len(sizes) else 1.0


def is_exact(numbers: Floats) -> NDArray[np.bool_]:
    """Whether each is a whole number that float32 holds as it is."""
    return np.asarray(numbers == numbers.round().astype(np.float32))


def _is_hashable(cell: Any) -> bool:
    try:
        hash(cell)
    except TypeError:
        return False
    return True


def nudged_by(share: Floats | float, numbers: Floats) -> Floats:
    """Each number moved by a share of itself, unless it is exact."""
    return np.where(is_exact(numbers), numbers, numbers * (1 + share))


def _novelty(cell: Any, *others: Any) -> int:
    """2 for a number outside the others' range or another new value, 1 within, and 0 if not new."""
    if repr(cell) in map(repr, others):
        return 0
    numbers = [other for other in others if isinstance(other, float | int)]
    is_number = isinstance(cell, float | int) and bool(numbers)
    return 1 if is_number and np.nanmin(numbers) <= cell <= np.nanmax(numbers) else 2


def _dither(columns: Indices) -> Floats:
    """A fraction for each column, so that whole numbers change one at a time along a segment."""
    return 0.05 + 0.9 * (columns * GOLDEN_RATIO % 1)


def _spliced(first: str, last: str, share: float) -> str:
    """The opening words of one text, then the closing words of the other."""
    if share == 0:
        return first
    opening, closing = first.split(), last.split()
    kept, skipped = round((1 - share) * len(opening)), round((1 - share) * len(closing))
    return " ".join(opening[:kept] + closing[skipped:])
