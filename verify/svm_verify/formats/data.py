"""The one reader of DATA."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.arrays import Floats, Rows, as_rows


@dataclass(frozen=True, eq=False)
class Data:
    X: Rows
    y: NDArray[Any]
    groups: NDArray[Any] | None = None
    feature_names: tuple[str, ...] | None = None


def read_data(
    source: str | os.PathLike[str],
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    groups: str | None = None,
) -> Data:
    path = Path(source)
    if not path.exists():
        import svm_fixtures

        if source in ("sonar", "digits", "breast-cancer"):
            return Data(*svm_fixtures.dataset(source))
        fixture = svm_fixtures.load(source)
        return Data(as_rows(fixture.X), np.asarray(fixture.y))
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return Data(as_rows(arrays["X"]), arrays["y"], arrays[groups] if groups else None)
    if path.suffix == ".csv":
        import pandas

        frame = pandas.read_csv(path).drop(columns=list(ignore))
        y = np.array(frame.pop(label or frame.columns[-1]).tolist())
        group = frame.pop(groups).to_numpy() if groups else None
        return Data(as_rows(frame), y, group, tuple(frame.columns))
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(path)
    return Data(as_rows(X), y)


def read_matrix(path: str | os.PathLike[str]) -> Floats:
    return np.loadtxt(path, delimiter=",", ndmin=2)
