"""Read the coefficients in a trainer's mapping."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.adapters.shapes import OutputError, as_array, as_table, is_empty, number_table
from svm_verify.core.arrays import Indices
from svm_verify.core.evidence import Evidence
from svm_verify.core.task import Task
from svm_verify.tolerances.stopping import DEFAULT_TOL


def read_coefficients(given: Mapping[str, Any], task: Task) -> Evidence:
    """Read the keys alpha, coef, support, vectors, w and bias, as far as they are there."""
    pairs, features = task.column_count, task.X.shape[1]
    empty = {key for key, value in given.items() if is_empty(value)}
    if empty & {"alpha", "coef"} and empty & {"support", "vectors"}:
        # No support vector at all is an answer, if a wrong one.
        given = {key: given[key] for key in given.keys() - empty}
        given |= {"coef": np.zeros((len(task.y), pairs))}
    rows = {"alpha": None, "coef": None, "w": features, "bias": 1}
    tables = {key: _table(given[key], key, rows[key], pairs) for key in rows if key in given}
    if "vectors" in given:
        tables["vectors"] = _vectors(given["vectors"], features)
    single = any(table.dtype == np.float32 for table in tables.values())
    tables = {key: table.astype(np.float64) for key, table in tables.items()}
    if "w" in tables and task.kernel.name != "linear":
        del tables["w"]  # Hand-written solvers compute it under any kernel, and never use it.
    support = _support(given["support"], len(task.y)) if "support" in given else None
    listed: dict[str, Any] = {}
    if tables.keys().isdisjoint({"alpha", "coef"}):
        points = tables.get("vectors") if task.kernel.has_formula else None
        listed = {"listed_rows": support, "listed_vectors": points}
    coef, support, vectors = _placed(tables, support, task)
    if {"alpha", "coef"} <= tables.keys():
        totals = [abs(tables[key]).sum(axis=0) for key in ("alpha", "coef")]
        if not np.allclose(totals[0], totals[1], rtol=DEFAULT_TOL, equal_nan=True):
            raise OutputError("alpha and coef must be the same multipliers, and their sizes differ")
    bias = tables["bias"][0] if "bias" in tables else None
    w = tables.get("w")
    return Evidence(coef, support, vectors, w=w, bias=bias, single_precision=single, **listed)


def _table(value: Any, key: str, rows: int | None, columns: int) -> Any:
    """Signed coefficients that come sparse stay so: with many class pairs, most of them are 0."""
    if key == "coef" and sparse.issparse(value) and columns > 1 and value.shape[1:] == (columns,):
        return sparse.csc_array(value)
    return number_table(value, key, rows, columns)


def _vectors(value: Any, features: int) -> Any:
    if sparse.issparse(value) and value.shape[1:] == (features,):
        return sparse.csr_array(value)
    return number_table(value, "vectors", None, features)


def _support(value: Any, row_count: int) -> Indices:
    array = as_array(value, "support")
    if array.dtype == bool:
        return np.flatnonzero(as_table(array, "support, as a mask,", row_count))
    indices = number_table(array, "support", None).ravel()
    if (wrong := indices[(indices != indices.round()) | ~(abs(indices) < 2**31)]).size:
        raise OutputError(f"support holds {wrong[0]:g}, which is no row number")
    return indices.astype(np.intp)


def _placed(
    tables: Mapping[str, NDArray[Any]], support: Indices | None, task: Task
) -> tuple[Any, Indices | None, Any]:
    """Signed coefficients, with the indices or vectors that they belong to."""
    name = next((key for key in ("coef", "alpha") if key in tables), None)
    if name is None:
        return None, None, None
    values, vectors = tables[name], tables.get("vectors")
    count, places = values.shape[0], {"support": support, "vectors": vectors}
    mismatched = [key for key, at in places.items() if at is not None and at.shape[0] != count]
    unplaced = support is None and (vectors is None or name == "alpha")
    if count == len(task.y) and (unplaced or (name == "alpha" and mismatched)):
        support, vectors = np.arange(count), None
    elif mismatched:
        raise OutputError(f"{name} has {count} entries, but {mismatched[0]} does not")
    elif unplaced:
        raise OutputError(
            f"{name} has {count} entries for {len(task.y)} training rows: "
            'give one for each row, or their row numbers as "support"'
        )
    if name == "alpha" and task.has_labels:
        later_classes = [positive for _, positive in task.scheme.columns]
        assert support is not None
        owners = task.y.take(support, mode="clip")  # Indices out of range are for the judge.
        values = np.where(owners[:, None] == later_classes, values, -values)
    return values, support, vectors
