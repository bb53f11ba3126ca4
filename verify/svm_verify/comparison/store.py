"""Finished attempts on disk, so that an interrupted comparison resumes."""

import hashlib
import json
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.comparison.attempts import Attempt, AttemptResult
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.errors import InputError
from svm_verify.formats.versioned import read_versioned, write_versioned

FORMAT = ("svm-verify-compare-trial", 1)


class Store:
    """A folder with one file for each finished batch of fits.

    A file is named by a hash of all that its content depends on, so none can go stale. The store
    only saves time: a file that cannot be read is computed again, and a failure to write is kept
    in `write_error` for the report.
    """

    def __init__(self, folder: Path, X: Floats, y: Indices) -> None:
        self.folder = folder
        self.data = [_digest(X), _digest(y)]
        self.used: set[Path] = set()
        self.write_error: str | None = None

    def load(self, attempt: Attempt) -> AttemptResult | None:
        file = self._file(attempt)
        self.used.add(file)
        try:
            return read_versioned(file, AttemptResult, *FORMAT)
        except InputError:
            return None

    def save(self, attempt: Attempt, result: AttemptResult) -> None:
        try:
            write_versioned(self._file(attempt), result, *FORMAT)
        except InputError as error:
            self.write_error = str(error)

    def clear(self) -> None:
        """Remove this comparison's files, and no other's."""
        for file in self.used:
            with suppress(OSError):
                file.unlink()

    def _file(self, attempt: Attempt) -> Path:
        split = [_digest(rows) for rows in attempt.split]
        key = [software(), self.data, vars(attempt) | {"split": split}]
        name = hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()
        return self.folder / f"{name}.json"


@cache
def software() -> dict[str, str]:
    """The versions that a result depends on."""
    return {name: version(name) for name in ("svm-verify", "scikit-learn", "scipy", "numpy")}


def _digest(array: NDArray[Any]) -> str:
    content = hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
    return f"{array.dtype.str} {array.shape} {content}"
