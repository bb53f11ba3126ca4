"""Read and replace the cells of an array, a sparse table or a DataFrame.

A copy keeps the table's kind and, where they can hold the new cells, its columns' types.
"""

from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.certifying.unwrapping import row_count
from svm_verify.core.arrays import Floats, Indices


def as_listed(like: Any, rows: list[Any]) -> Any:
    """Texts or dictionaries in a list, an array or a Series, whichever the others are in."""
    if hasattr(like, "iloc"):
        dtype = object if hasattr(like.dtype, "categories") else like.dtype
        return type(like)(rows, dtype=dtype, name=like.name)
    return np.fromiter(rows, object) if hasattr(like, "shape") else rows


def in_form_of(like: Any, X: Any) -> Any:
    """A table in the sparse format, or the lists, that the user gave and that probing undid."""
    if sparse.issparse(like) and sparse.issparse(X):
        return X.asformat(like.format)
    if isinstance(like, list | tuple) and isinstance(X, np.ndarray):
        if isinstance(like[0], list | tuple):
            return [(tuple if isinstance(like[0], tuple) else list)(row) for row in X.tolist()]
        return list(X)
    return X


def with_column(X: Any, place: int, cells: list[Any]) -> Any:
    """A copy of a dense table with other cells in one column."""
    if not hasattr(X, "iloc"):
        X = X.astype(object if X.dtype.kind == "U" else X.dtype)
        X[:, place] = cells
        return X
    from pandas import Series

    X = X.reset_index(drop=True)
    column, dtype = Series(cells, dtype=object), X.dtypes.iloc[place]
    if not hasattr(dtype, "categories") or column.dropna().isin(dtype.categories).all():
        with suppress(TypeError, ValueError):  # Its type cannot hold the cells.
            column = column.astype(dtype)
    X.isetitem(place, column)
    return X


def with_cell(X: Any, rows: Indices, columns: Indices, cell: Any) -> Any:
    """A copy of X that holds `cell` at each of these pairs of a row and a column."""
    if not hasattr(X, "iloc"):
        copy = X.astype(_type_holding(X.dtype, cell))
        copy = copy.tolil() if sparse.issparse(X) else copy
        copy[rows, columns] = cell
        return type(X)(copy) if sparse.issparse(X) else copy
    X = X.reset_index(drop=True)
    for place in np.unique(columns).tolist():
        column, is_set = X.iloc[:, place], np.isin(range(len(X)), rows[columns == place])
        try:
            X.isetitem(place, column.mask(is_set, cell))
        except (TypeError, ValueError):
            X.isetitem(place, column.astype(object).mask(is_set, cell))
    return X


def numbers_in(X: Any, columns: Indices) -> Floats:
    if len(columns) == 0:
        return np.zeros((row_count(X), 0))
    if hasattr(X, "iloc"):
        return np.asarray(X.iloc[:, columns].astype(np.float64))
    return np.asarray(X[:, columns], dtype=np.float64)


def kind_of(column: Any) -> str:
    """NumPy's kind for a column, which may be nullable, sparse or hold numbers as objects."""
    plain = _plain(column.dtype)
    if not isinstance(plain, np.dtype):
        return "O"
    if plain.kind != "O" or not all(isinstance(cell, Real | Decimal | None) for cell in column):
        return plain.kind
    cells = [float(c) if isinstance(c, Decimal) else c for c in column if c is not None]
    return np.array(cells).dtype.kind if cells else "O"


def _plain(dtype: Any) -> Any:
    """NumPy's type for one of pandas' own, if it has one."""
    return dtype.subtype if hasattr(dtype, "fill_value") else getattr(dtype, "numpy_dtype", dtype)


def numbers_of(rows: Any) -> Floats:
    """The numbers in dictionaries, one after another."""
    return np.array([v for row in rows for v in row.values() if _is_number(v)], dtype=np.float64)


def with_numbers_of(rows: Any, numbers: Floats) -> Any:
    """A copy of dictionaries with other numbers in the places of `numbers_of`."""
    new = iter(numbers.tolist())
    copies = [{k: next(new) if _is_number(v) else v for k, v in row.items()} for row in rows]
    return as_listed(rows, copies)


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)


def _type_holding(dtype: np.dtype[Any], cell: Any) -> Any:
    if dtype.kind not in "fiub" or not isinstance(cell, Real):
        return object
    return dtype if dtype.kind == "f" or np.array(cell).astype(dtype) == cell else np.float64


def _whole_within(numbers: Floats, dtype: np.dtype[Any]) -> Floats:
    """The nearest whole numbers that a type holds, as floats, so that a gap stays NaN."""
    limits = np.iinfo(dtype if dtype.kind in "iu" else np.int64)
    return np.clip(numbers.round(), max(limits.min, -(2**62)), min(limits.max, 2**62))


def _as_objects(numbers: Floats, like: Any, *, is_whole: bool) -> NDArray[Any]:
    """Numbers as a column of objects writes them, with None for JSON's gaps, or as Decimals."""
    kinds, is_gap = set(map(type, like)), np.isnan(numbers)
    cells = (np.nan_to_num(numbers).astype(np.int64) if is_whole else numbers).astype(object)
    if Decimal in kinds:
        cells[:] = [Decimal(repr(cell)) for cell in cells]
    cells[is_gap] = None if type(None) in kinds else np.nan
    return cells


def with_numbers(X: Any, columns: Indices, values: Floats, *, exact: bool) -> Any:
    """A copy of X with other values in some columns: `exact`, or rounded to each column's type."""

    def typed(numbers: Floats, column: Any) -> Any:
        dtype, is_whole = column.dtype, not exact and kind_of(column) in "iu"
        if is_whole:
            numbers = _whole_within(numbers, _plain(dtype))
        if dtype == np.dtype(object):
            return _as_objects(numbers, column, is_whole=is_whole)
        if exact:
            return numbers
        if isinstance(dtype, np.dtype):
            return numbers.astype(dtype)
        from pandas import array

        return array(numbers, dtype=dtype)

    if len(columns) == 0:
        return X
    if isinstance(X, np.ndarray):
        copy = X.astype(np.float64 if exact and X.dtype != object else X.dtype)
        for column, numbers in zip(columns, values.T, strict=True):
            copy[:, column] = typed(numbers, X[:, column])
        return copy
    from pandas import DataFrame

    # Setting columns one at a time would take a wide table seconds.
    table = dict(enumerate(column for _, column in X.reset_index(drop=True).items()))
    for column, numbers in zip(columns.tolist(), values.T, strict=True):
        table[column] = typed(numbers, table[column])
    return DataFrame(table).set_axis(X.columns, axis=1)
