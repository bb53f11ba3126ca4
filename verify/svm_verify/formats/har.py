"""UCI HAR as it is published: a zip within a zip, or the folder that either unpacks to."""

import io
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import as_rows
from svm_verify.core.errors import InputError
from svm_verify.formats.limits import check_bytes
from svm_verify.formats.reading import Data, Reading

Place: TypeAlias = Path | zipfile.Path

FOLDER = "UCI HAR Dataset"
ARCHIVE = f"{FOLDER}.zip"
FEATURES = "features.txt"
PARTS = ("train", "test")
# The download holds ARCHIVE, which holds FOLDER; unpacking tools may add a FOLDER of their own.
DEEPEST = 3


def read_har(source: Path | IO[bytes], reading: Reading) -> Data:
    """The training rows, then the test rows. Errors name the member, but not the `source`."""
    if reading.groups not in (None, "subject"):
        raise InputError("UCI HAR has no columns to choose, except with --groups subject")
    try:
        top = source if isinstance(source, Path) else zipfile.Path(source)
        root = next(_roots(top, DEEPEST), None)
        if root is None:
            raise InputError(f"it is not a data file, and holds no UCI HAR ({FOLDER}/{FEATURES})")
        names = tuple(_table(root / FEATURES, str, 2)[:, 1].tolist())
        X, y, subjects = map(
            np.concatenate, zip(*(_part(root, part, len(names)) for part in PARTS), strict=True)
        )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"the zip cannot be unpacked: {error}") from error
    return Data(as_rows(X), y, subjects if reading.groups else None, names, label="the activity")


def _roots(place: Place, depth: int) -> Iterator[Place]:
    if (place / FEATURES).exists():
        yield place
    if depth and (place / f"{FOLDER}/").exists():
        yield from _roots(place / f"{FOLDER}/", depth - 1)
    if depth and (place / ARCHIVE).exists():
        yield from _roots(zipfile.Path(io.BytesIO(_content(place / ARCHIVE))), depth - 1)


def _part(root: Place, part: str, width: int) -> tuple[NDArray[Any], ...]:
    X = _table(root / part / f"X_{part}.txt", np.float64, width)
    y = _table(root / part / f"y_{part}.txt", np.int64, 1)
    subjects = _table(root / part / f"subject_{part}.txt", np.int64, 1)
    if not len(X) == len(y) == len(subjects):
        raise InputError(
            f"X_{part}.txt has {len(X)} rows, y_{part}.txt {len(y)} "
            f"and subject_{part}.txt {len(subjects)}"
        )
    return X, y.ravel(), subjects.ravel()


def _table(file: Place, kind: type, width: int) -> NDArray[Any]:
    content = _content(file)
    try:
        # NumPy merely warns of an empty file, which the check of its width then refuses.
        with warnings.catch_warnings(action="ignore"):
            lines = content.decode("utf-8-sig").splitlines()
            table: NDArray[Any] = np.loadtxt(lines, dtype=kind, ndmin=2)
    except ValueError as error:
        raise InputError(f"{file.name}: {error}") from error
    if not len(table) or table.shape[1] != width:
        raise InputError(f"{file.name} must have {width} column(s), but has shape {table.shape}")
    return table


def _content(file: Place) -> bytes:
    if not file.is_file():
        raise InputError(f"{file.name} is missing")
    size = file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
    check_bytes(size, f"{file.name} has")
    return file.read_bytes()
