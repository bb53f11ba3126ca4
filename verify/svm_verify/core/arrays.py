"""The array types that all floors share, and the conversion of users' data into them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.core.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Rows: TypeAlias = Floats | sparse.csr_array


def as_rows(data: Any, name: str = "X") -> Rows:
    """Return `data` as a finite float64 table, dense or CSR. The caller's array is not changed."""
    if sparse.issparse(data):
        rows = sparse.csr_array(data, dtype=np.float64, copy=True)
        rows.sum_duplicates()
    else:
        rows = as_floats(data, name)
    if 0 in rows.shape:
        raise InputError(f"{name} is empty: its shape is {rows.shape}")
    if rows.ndim != 2:
        raise InputError(f"{name} must be a table of rows and features, not of shape {rows.shape}")
    if not np.isfinite(rows.data if sparse.issparse(rows) else rows).all():
        cells = sparse.coo_array(rows)
        first = np.flatnonzero(~np.isfinite(cells.data))[0]
        raise InputError(
            f"{name} contains NaN or infinity: "
            f"{name}[{cells.row[first]}, {cells.col[first]}] is {cells.data[first]}"
        )
    return rows


def as_floats(data: Any, name: str) -> Floats:
    """Return `data` as a C-ordered float64 array."""
    try:
        values = np.asarray(data)
        if np.iscomplexobj(values):
            raise TypeError("it has complex numbers")
        return np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must hold real numbers only, in rows of equal length (not ragged): {error}"
        ) from error


def dense(rows: Rows) -> Floats:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def taken(rows: Rows, chosen: Indices) -> Rows:
    """A copy of the chosen rows. `take` makes it in half the time that indexing does."""
    return rows.take(chosen, axis=0) if isinstance(rows, np.ndarray) else rows[chosen]


def rounded_to(rows: Rows, places: int) -> Rows:
    if isinstance(rows, np.ndarray):
        return rows.round(places)
    rounded = rows.copy()
    rounded.data = rounded.data.round(places)
    return rounded


def squared_norms(rows: Rows) -> Floats:
    if isinstance(rows, np.ndarray):
        return np.asarray(np.einsum("ij,ij->i", rows, rows))
    squares = sparse.csr_array((rows.data**2, rows.indices, rows.indptr), rows.shape)
    return np.asarray(squares.sum(axis=1))


def distinct(rows: Indices, count: int) -> tuple[Indices, Indices]:
    """The different numbers in `rows`, all below `count`, and the place of each among them."""
    used = np.zeros(count, bool)
    used[rows] = True
    return np.flatnonzero(used), (used.cumsum() - 1)[rows]


def summed(values: Floats, places: Indices, count: int) -> Floats:
    """For each place below `count`, the sum of the values that go there."""
    return np.asarray(np.bincount(places, values, count), np.float64)


def column_ranges(rows: Rows) -> Floats:
    return dense(rows.max(axis=0) - rows.min(axis=0)).ravel()


def stacked(parts: list[Rows]) -> Rows:
    """One table below another, dense or sparse as the first is."""
    if isinstance(parts[0], np.ndarray):
        return np.vstack([dense(part) for part in parts])
    return sparse.vstack(parts, format="csr")
