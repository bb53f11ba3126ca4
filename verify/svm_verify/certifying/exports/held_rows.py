"""The training rows that a source still holds as support vectors, with its steps undone.

They are real rows, so they show signs, fractions and sizes that a small X may lack.
"""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from svm_verify.certifying.exports.sides import Estimator, Side, same_rows
from svm_verify.certifying.raw_rows import MOST_PROBES, RawRows
from svm_verify.certifying.raw_tables import numbers_in, with_numbers
from svm_verify.certifying.unwrapping import unwrap
from svm_verify.core.arrays import Floats, Rows, dense
from svm_verify.tolerances.bar import FLOAT32_UNIT


def at_support_vectors(rows: RawRows, source: Side, count: int) -> RawRows | None:
    """The first `count` rows, then those raw rows, if the source's SVM then gets its vectors."""
    vectors, width = support_vectors(rows, source), len(rows.column_types())
    if vectors is None or not vectors.shape[1] == len(columns := rows.measured()) == width:
        return None
    X = rows.and_drawn(count, vectors.shape[0]).X
    if sparse.issparse(X):
        X = type(X)(sparse.vstack([X[:count], sparse.csr_array(vectors)]), dtype=X.dtype)
    elif (raw := undone(vectors, source)).shape == vectors.shape:
        numbers = np.vstack([numbers_in(X, columns)[:count], raw])
        X = with_numbers(X, columns, numbers, exact=False)
    return replace(rows, X=X) if is_given(vectors, source, X) else None


def is_given(vectors: Rows, source: Side, X: Any) -> bool:
    """Whether the last raw rows of X become these vectors, so that every step was truly undone."""
    cores = source.complete_cores(X)
    return bool(cores) and same_rows(vectors, cores[0].rows[-vectors.shape[0] :])


def support_vectors(rows: RawRows, source: Side) -> Rows | None:
    """An even sample of those of the first SVM, if it has any."""
    cores = source.complete_cores(rows.some(np.arange(1)).X)
    if not cores or cores[0].is_linear or not cores[0].model.kernel.has_formula:
        return None
    vectors = cores[0].model.vectors
    return vectors[:: -(-vectors.shape[0] // MOST_PROBES)] if vectors.shape[0] else None


def undone(vectors: Rows, source: Side) -> Floats:
    """Undo each step that has an inverse, and the noise that this leaves in whole numbers."""
    raw = dense(vectors)
    for step in reversed(
        unwrap(source.fitted).transformers if isinstance(source, Estimator) else ()
    ):
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            raw = np.asarray(step.inverse_transform(raw.copy()), dtype=np.float64)
    is_whole = np.abs(raw - raw.round()) < FLOAT32_UNIT * np.abs(raw).max(axis=0)
    return np.where(is_whole, raw.round(), raw)
