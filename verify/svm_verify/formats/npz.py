"""NumPy's files. Arrays of objects are pickles, and are never loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, as_rows, dense
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Learns
from svm_verify.formats.labels import read_labels, whole_if_possible
from svm_verify.formats.limits import check_numbers
from svm_verify.formats.reading import Data, Reading
from svm_verify.formats.tables.cells import Numbers


def read_npz(stream: IO[bytes], reading: Reading, wants: Learns) -> Data:
    with _opened(stream) as arrays:
        X = _rows(_array(arrays, "X"), "X")
        name = None if wants is Learns.NOTHING else reading.label or "y"
        y = _labels(arrays, name, len(X), reading) if name else np.ones(len(X), np.int64)
        groups = _labels(arrays, reading.groups, len(X), reading) if reading.groups else None
    return Data(X, y, groups, label=name and f"the array {name}")


def read_array(stream: IO[bytes]) -> NDArray[Any]:
    """An npy file, or the one array of an npz file."""
    with _opened(stream) as arrays:
        if len(arrays) != 1:
            raise InputError(f"it must hold one array, not {list(arrays)}")
        return _array(arrays, next(iter(arrays)))


def read_numpy_matrix(stream: IO[bytes]) -> Floats:
    """As `read_array`, for numbers only. A vector becomes a column."""
    array = read_array(stream)
    return _rows(array[:, None] if array.ndim == 1 else array, "the matrix")


@contextmanager
def _opened(stream: IO[bytes]) -> Iterator[Any]:
    try:
        loaded = np.load(stream, allow_pickle=False)
        yield loaded if isinstance(loaded, NpzFile) else {"arr_0": loaded}
    except InputError:
        raise
    except Exception as error:
        # Damage surfaces as a dozen kinds of error, from zlib's to Python's own parser's.
        if "Object arrays" in str(error):
            raise InputError(
                "it holds an array of Python objects, which only unpickling could read: "
                "save it with .astype(str) or .astype(float)"
            ) from error
        raise InputError("it is damaged, or was not written by NumPy") from error


def _array(arrays: Any, wanted: str) -> NDArray[Any]:
    names = [wanted] if wanted in arrays else [n for n in arrays if n.lower() == wanted.lower()]
    if len(names) != 1:
        raise InputError(
            f"it has no array {wanted!r}, only {list(arrays)}; np.savez(path, X=X, y=y) names them"
        )
    return np.asarray(arrays[names[0]])


def _rows(array: NDArray[Any], name: str) -> Floats:
    check_numbers(array.size)
    return dense(as_rows(array, name))


def _labels(arrays: Any, name: str, count: int, reading: Reading) -> NDArray[Any]:
    values = _array(arrays, name)
    if values.shape not in ((count,), (count, 1)):
        raise InputError(f"X has {count} rows, but {name} has shape {values.shape}")
    if values.dtype.kind in "US":
        cells = (np.char.decode(values) if values.dtype.kind == "S" else values).ravel().tolist()
        return read_labels(cells, Numbers("point"), reading.spelling, lambda i: f"{name}[{i}]")
    if values.dtype.kind in "biu":
        return values.ravel().astype(np.int64)
    return whole_if_possible(_rows(values.reshape(-1, 1), name).ravel())
