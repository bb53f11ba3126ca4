"""Whatever array-like a target returns, as NumPy arrays of the shape that was asked for."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.errors import InputError


class OutputError(InputError):
    """A target's output is missing, empty or of the wrong shape."""


def on_host(value: Any) -> Any:
    """Bring PyTorch, CuPy and sparse arrays, and lists of them, to where NumPy reads them."""
    if isinstance(value, np.ndarray | np.generic | Mapping | str | float | int):
        return value
    if isinstance(value, list | tuple | Iterator):
        return [on_host(item) for item in value]
    for method in ("detach", "cpu", "numpy", "to_numpy", "toarray", "get"):
        if not isinstance(value, np.ndarray) and hasattr(value, method):
            value = getattr(value, method)()
    return value


def is_empty(value: Any) -> bool:
    if not hasattr(value, "shape"):
        return isinstance(value, list | tuple) and all(map(is_empty, value))
    return 0 in value.shape


def as_array(value: Any, name: str) -> NDArray[Any]:
    if value is None:
        raise OutputError(f"{name} is None")
    try:
        array = np.asarray(on_host(value))
    except ValueError as error:
        raise OutputError(f"{name} is ragged: its rows differ in length") from error
    if array.size == 0:
        raise OutputError(f"{name} is empty")
    return array


def as_numbers(value: Any, name: str) -> NDArray[Any]:
    """Real numbers. Float32 stays float32, since it tells the target's precision."""
    array = as_array(value, name)
    if array.dtype == np.float32:
        return array
    try:
        if np.iscomplexobj(array):
            raise TypeError("it has complex numbers")
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise OutputError(f"{name} must hold real numbers: {error}") from error


def as_table(array: NDArray[Any], name: str, rows: int | None, columns: int = 1) -> NDArray[Any]:
    """Reshape an output to `rows` × `columns`, or say what shape is needed.

    Axes of length 1 may be added or left out; `rows=None` takes any number of rows.
    """
    count = max(1, array.size // columns) if rows is None else rows
    if array.squeeze().shape != tuple(length for length in (count, columns) if length != 1):
        wanted = f"({'n' if rows is None else rows},{'' if columns == 1 else f' {columns}'})"
        raise OutputError(f"{name} has shape {array.shape}, but {wanted} is needed")
    return array.reshape(count, columns)


def number_table(value: Any, name: str, rows: int | None, columns: int = 1) -> NDArray[Any]:
    return as_table(as_numbers(value, name), name, rows, columns)
