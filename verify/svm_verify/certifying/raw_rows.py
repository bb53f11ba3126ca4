"""Make new raw rows from the user's: between two of them, close to the boundary, and beyond them.

They must be valid input, so a category or a missing value is never blended, and a column that is
never negative stays so.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.certifying.parts import METHODS
from svm_verify.certifying.unwrapping import row_count, some_rows
from svm_verify.core.arrays import Floats, Indices, Rows, dense
from svm_verify.core.errors import InputError
from svm_verify.tolerances.bar import FLOAT32_UNIT, rounding

SEGMENTS = 96
# The last probes lie 2⁻¹³ of their segment from the boundary, about where rounding takes over.
BISECTIONS = 13
# Halves and quarters of a segment between round numbers would often lie just on a threshold.
OFF_GRID = 0.9973
# A row beyond the data lies this many of its segment's lengths before the segment's start.
REACH = 1.5


@dataclass(frozen=True, eq=False)
class RawRows:
    """The user's table, and the numbers in it that the model encodes as `categories`."""

    X: Any
    categories: frozenset[Any]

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

    def with_probes(self, label: Callable[[Any], NDArray[Any] | None]) -> Self:
        """These rows, then the points met in bisecting segments whose ends differ in `label`.

        Without two different labels, as in a regression, the probes are the segments' middles.
        A probe whose label changes when it is rounded is dropped.
        """
        rng, own = np.random.default_rng(0), np.arange(row_count(self.X))
        starts, ends = rng.choice(own, SEGMENTS), rng.choice(own, SEGMENTS)
        shares = [np.full(SEGMENTS, 0.5)]
        if not self._can_blend():
            return self
        if (labels := label(self.X)) is not None and (labels != labels[0]).any():
            ends = np.array([rng.choice(own[labels != labels[start]]) for start in starts])
            for halving in range(2, BISECTIONS + 1):
                is_short = label(self._between(starts, ends, shares[-1])) == labels[starts]
                shares.append(shares[-1] + np.where(is_short, 1, -1) / 2**halving)
        starts, ends = (np.concatenate([own, *[side] * len(shares)]) for side in (starts, ends))
        share = np.concatenate([np.zeros(len(own)), *shares])
        both = type(self)(self._between(starts, ends, share), self.categories)
        if labels is None:
            return both
        # Bisection also finds the edge of a bin, where rounding the row decides everything.
        probes = both.some(np.arange(len(own), len(share)))
        nudge = rounding(FLOAT32_UNIT, 1.0)
        up, down = (label(probes.changed(partial(np.multiply, 1 + s))) for s in (nudge, -nudge))
        return both.some(np.concatenate([own, len(own) + np.flatnonzero(up == down)]))

    def and_beyond(self, count: int, added: int = SEGMENTS, reach: float = REACH) -> Self | None:
        """The first `count` rows, then rows outside the range of X. None if none can be made.

        A clip to that range, whether added or lost, changes no answer at or between the rows.
        """
        if not self._can_blend() or self.is_text():
            return None
        ends = np.random.default_rng(0).integers(row_count(self.X), size=(2, added))
        starts, ends = (np.concatenate([np.arange(count), side]) for side in ends)
        share = np.repeat([0.0, -reach], [count, added])
        return type(self)(self._between(starts, ends, share), self.categories)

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
        drawn = np.random.default_rng(0).integers(row_count(self.X), size=2 * SEGMENTS)
        X, columns = some_rows(self.X, np.concatenate([np.arange(count), drawn])), self._measured()
        if is_sparse:
            return type(self)(type(self.X)(X + steps), self.categories)
        raised = _numbers(X, columns) + steps.toarray()
        return type(self)(_with_columns(X, columns, raised, exact=False), self.categories)

    def some(self, rows: Indices) -> Self:
        return type(self)(some_rows(self.X, rows), self.categories)

    def with_column(self, place: int, cells: list[Any]) -> Self:
        """A copy with other cells in one column. Texts are a single column."""
        X: Any
        if self.is_text():
            X = np.array(cells, dtype=object) if hasattr(self.X, "shape") else cells
        elif hasattr(self.X, "iloc"):
            X = self.X.reset_index(drop=True)
            dtype = X.dtypes.iloc[place]
            X.isetitem(place, np.array(cells, dtype) if isinstance(dtype, np.dtype) else cells)
        else:
            X = self.X.astype(object if self.X.dtype.kind == "U" else self.X.dtype)
            X[:, place] = cells
        return type(self)(X, self.categories)

    def coded(self) -> Indices:
        """The columns of numbers that are taken for an encoder's categories."""
        return np.setdiff1d(type(self)(self.X, frozenset())._measured(), self._measured())

    def with_number(self, place: int, start: int, number: float) -> Self:
        """A copy in which one column of numbers holds `number`, from the row `start` on."""
        columns = np.array([place])
        values = _numbers(self.X, columns).copy()
        values[start:] = number
        return type(self)(_with_columns(self.X, columns, values, exact=True), self.categories)

    def numbers(self) -> Floats:
        """The numbers that the model measures. Of a sparse table, those that are stored."""
        if sparse.issparse(self.X):
            return np.asarray(self.X.data, dtype=np.float64)
        return _numbers(self.X, self._measured())

    def changed(self, change: Callable[[Floats], Floats]) -> Any:
        """A copy of X with `change` applied to the numbers that the model measures."""
        if sparse.issparse(self.X):
            copy = self.X.astype(np.float64)
            copy.data = change(copy.data)
            return copy
        columns = self._measured()
        return _with_columns(self.X, columns, change(_numbers(self.X, columns)), exact=True)

    def _can_blend(self) -> bool:
        return sparse.issparse(self.X) or self.is_text() or len(self._measured()) > 0

    def is_text(self) -> bool:
        is_list = isinstance(self.X, list | tuple) or len(self.X.shape) == 1
        return is_list and all(isinstance(text, str) for text in self.X)

    @cached_property
    def _is_never_negative(self) -> Any:
        """For each measured column, or for the whole of a sparse table."""
        return ~(self.numbers() < 0).any(axis=0)

    def _measured(self) -> Indices:
        if len(getattr(self.X, "shape", ())) != 2:
            return np.arange(0)
        if hasattr(self.X, "iloc"):
            kinds = [_kind_of(column) for _, column in self.X.items()]
        elif isinstance(self.X, np.ndarray):
            kinds = [
                (np.array(column.tolist()) if column.dtype == object else column).dtype.kind
                for column in self.X.T
            ]
        else:
            kinds = []
        columns = np.flatnonzero([kind in "fiu" for kind in kinds])
        if not self.categories:
            return columns
        values = _numbers(self.X, columns).T
        is_encoded = [np.isin(c[~np.isnan(c)], list(self.categories)).mean() > 0.5 for c in values]
        return columns[~np.array(is_encoded, dtype=bool)]

    def _between(self, starts: Indices, ends: Indices, share: Floats) -> Any:
        share = share * OFF_GRID
        first, last = some_rows(self.X, starts), some_rows(self.X, ends)
        if sparse.issparse(self.X):
            mixed = first.multiply(1 - share[:, None]) + last.multiply(share[:, None])
            return type(self.X)(abs(mixed) if self._is_never_negative else mixed)
        if self.is_text():
            texts = list(map(_spliced, first, last, share))
            return np.array(texts, dtype=object) if hasattr(self.X, "shape") else texts
        columns = self._measured()
        start, end = _numbers(first, columns), _numbers(last, columns)
        mixed = start + np.nan_to_num(end - start, posinf=0, neginf=0) * share[:, None]
        mixed = np.where(self._is_never_negative, np.abs(mixed), mixed)
        return _with_columns(first, columns, mixed, exact=False)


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


def _spliced(first: str, last: str, share: float) -> str:
    """The opening words of one text, then the closing words of the other."""
    if share == 0:
        return first
    opening, closing = first.split(), last.split()
    kept, skipped = round((1 - share) * len(opening)), round((1 - share) * len(closing))
    return " ".join(opening[:kept] + closing[skipped:])


def _numbers(X: Any, columns: Indices) -> Floats:
    if len(columns) == 0:
        return np.zeros((row_count(X), 0))
    if hasattr(X, "iloc"):
        return np.asarray(X.iloc[:, columns].astype(np.float64))
    return np.asarray(X[:, columns], dtype=np.float64)


def _kind_of(column: Any) -> str:
    """NumPy's kind for a DataFrame's column, which may be nullable or hold floats as objects."""
    plain = getattr(column.dtype, "numpy_dtype", column.dtype)
    if not isinstance(plain, np.dtype):
        return "O"
    return "f" if plain.kind == "O" and column.infer_objects().dtype.kind == "f" else plain.kind


def _with_columns(X: Any, columns: Indices, values: Floats, *, exact: bool) -> Any:
    """A copy of X with other values in some columns: `exact`, or rounded to each column's type."""

    def typed(numbers: Floats, dtype: Any) -> Any:
        is_whole = dtype.kind in "iu"
        if exact:
            return numbers
        numbers = numbers.round() if is_whole else numbers
        if isinstance(dtype, np.dtype):
            return numbers.astype(dtype)
        from pandas import array

        return array(numbers, dtype=dtype)

    if len(columns) == 0:
        return X
    if isinstance(X, np.ndarray):
        copy = X.astype(np.float64 if exact and X.dtype != object else X.dtype)
        copy[:, columns] = typed(values, X.dtype)
        return copy
    frame = X.reset_index(drop=True)
    for column, numbers, dtype in zip(columns, values.T, X.dtypes.iloc[columns], strict=True):
        frame.isetitem(int(column), typed(numbers, dtype))
    return frame
