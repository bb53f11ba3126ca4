"""Find the training rows behind a model's coefficients, through rounding and duplicates.

Rounding sends each row to one stored value, so each row looks for its nearest vector. Rows that
find the same vector are one point to the model, and share its coefficients.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows, dense
from svm_verify.core.columns import NO_POINT, Column, Points
from svm_verify.core.evidence import Evidence
from svm_verify.core.formulation import Posed
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.tolerances.bar import FLOAT64_UNIT, Bar, rounding
from svm_verify.tolerances.stored import as_near_as


class Mismatch(Enum):
    INDEX_OUT_OF_RANGE = auto()
    VECTORS_NOT_AT_INDICES = auto()
    VECTORS_NOT_IN_DATA = auto()
    ROW_OF_ANOTHER_CLASS = auto()


class Misplaced(Exception):
    """The coefficients cannot be read as a solution of this task."""

    def __init__(self, kind: Mismatch, message: str, points: Points | None = None) -> None:
        super().__init__(message)
        self.kind, self.points = kind, points


@dataclass(frozen=True, eq=False)
class Placed:
    """A model on its training rows. Only the `chosen` columns count, if there are any."""

    task: Task
    model: Model
    points: Points
    bar: Bar
    chosen: Sequence[int] = ()

    @cached_property
    def columns(self) -> list[Column]:
        return [self._column(index) for index in self.chosen or range(self.task.column_count)]

    def _column(self, index: int) -> Column:
        part, coef = self.task.parts[index], self.model.column_coef(index)
        used = np.flatnonzero(coef)
        points = Points(self.points.of_vector[used], self.points.of_row[part.rows])
        return Column(part, points, coef[used], float(self.model.bias[index]))

    @cached_property
    def posed(self) -> Posed:
        return self.task.formulation.pose(self.columns, self.bar)


def place(task: Task, evidence: Evidence, bar: Bar) -> Placed:
    """Tie the evidence's coefficients to rows, by index if it has indices and else by value."""
    check_indices(task, evidence, bar)
    model = evidence.model(task)
    if evidence.support is None:
        storage = evidence.storage
        points = find_points(task.X, model.vectors, storage.vector_u or bar.u, storage.noise)
    else:
        named, of_vector = np.unique(evidence.support, return_inverse=True)
        points = Points(of_vector, np.full(len(task.y), NO_POINT))
        points.of_row[named] = np.arange(len(named))
    placed = Placed(task, model, points, bar)
    for column in placed.columns:
        own = column.points.of_vector
        if evidence.support is None and Points(own, points.of_row).unmatched():
            missing, total = points.unmatched(), model.vector_count
            message = f"{missing:,} of its {total:,} support vectors are not among the rows"
            raise Misplaced(Mismatch.VECTORS_NOT_IN_DATA, message, points)
        held = column.points.of_row[column.points.of_row != NO_POINT]
        if not np.bincount(held, minlength=model.vector_count)[own].all():
            message = f"a support vector of {column.part} has another label in the data"
            raise Misplaced(Mismatch.ROW_OF_ANOTHER_CLASS, message)
    return placed


def check_indices(task: Task, evidence: Evidence, bar: Bar) -> None:
    """Raise `Misplaced` if the evidence's indices are wrong.

    Indices must name training rows and, where vectors come with them, those very rows.
    """
    support, vectors = evidence.support, evidence.vectors
    if support is None:
        return
    if ((support < 0) | (support >= len(task.y))).any():
        message = f"a support index is outside 0..{len(task.y) - 1}"
        raise Misplaced(Mismatch.INDEX_OUT_OF_RANGE, message)
    if vectors is None or len(support) == 0:
        return
    rows = task.X[support]
    allowed = rounding(bar.u, 1.0) * abs(rows)
    if vectors.shape != rows.shape or not (abs(rows - vectors) - allowed).max() <= 0:
        message = "the support vectors are not the rows that their indices name"
        raise Misplaced(Mismatch.VECTORS_NOT_AT_INDICES, message)


def find_points(X: Rows, vectors: Rows, rounding: float, noise: float = 0.0) -> Points:
    """Match rows to vectors of the same width.

    Every entry must agree to within `rounding` of its own size plus `noise` of its feature's.
    """
    vectors = sparse.csr_array(vectors) if sparse.issparse(X) else dense(vectors)
    numbers: dict[bytes, int] = {}
    of_vector = np.array(
        [numbers.setdefault(key, len(numbers)) for key in _keys(vectors)], dtype=np.intp
    )
    distinct = vectors[np.unique(of_vector, return_index=True)[1]]
    of_row, noise_needed = _nearest(X, distinct, rounding, noise)
    return Points(of_vector, _closest_only(of_vector, of_row, noise_needed) if noise else of_row)


def _closest_only(of_vector: Indices, of_row: Indices, noise_needed: Floats) -> Indices:
    """Let an exact match win over a near one: a point keeps only rows as near as those it needs."""
    rows = np.flatnonzero(of_row != NO_POINT)
    rows = rows[np.lexsort((noise_needed[rows], of_row[rows]))]
    point = of_row[rows]
    first, end = (np.searchsorted(point, point, side) for side in ("left", "right"))
    last_needed = rows[np.minimum(first + np.bincount(of_vector)[point], end) - 1]
    kept = of_row.copy()
    kept[rows[noise_needed[rows] > as_near_as(noise_needed[last_needed])]] = NO_POINT
    return kept


def _keys(vectors: Rows) -> list[bytes]:
    if isinstance(vectors, np.ndarray):
        return [vector.tobytes() for vector in vectors + 0.0]  # The sum turns −0 into 0.
    vectors = vectors.sorted_indices()
    vectors.eliminate_zeros()
    return [
        vectors.indices[start:stop].tobytes() + vectors.data[start:stop].tobytes()
        for start, stop in pairwise(vectors.indptr)
    ]


def _nearest(X: Rows, vectors: Rows, rounding: float, noise: float) -> tuple[Indices, Floats]:
    """Each row's nearest vector, and the noise that it takes to match them.

    A row is compared only with the vectors that fall near it on a random line.
    """
    magnitudes = abs(X)
    size = dense(magnitudes.max(axis=0))
    # A feature may be nothing but noise, as the last principal component often is.
    size = np.maximum(size, max(noise * float(size.max()), float(np.finfo(np.float32).tiny)))
    rounding, noise = rounding + 4 * FLOAT64_UNIT, noise + FLOAT64_UNIT
    line = np.random.default_rng(0).uniform(1, 2, X.shape[1]) / size
    reach = (rounding + 2 * X.shape[1] * FLOAT64_UNIT) * (magnitudes @ line) + noise * (size @ line)
    row_at, vector_at = X @ line, vectors @ line
    order = np.argsort(vector_at)
    first = np.searchsorted(vector_at[order], row_at - reach, "left")
    count = np.searchsorted(vector_at[order], row_at + reach, "right") - first

    nearest, distance = np.full(X.shape[0], NO_POINT), np.full(X.shape[0], np.inf)
    noise_needed = np.zeros(X.shape[0])
    for offset in range(count.max()):
        rows = np.flatnonzero((count > offset) & (distance > 0))
        candidates = order[first[rows] + offset]
        apart = abs(X[rows] - vectors[candidates])
        excess = dense(((apart - rounding * magnitudes[rows]) / size).max(axis=1))
        total = apart.sum(axis=1)
        better = (excess <= noise) & (total < distance[rows])
        nearest[rows[better]], distance[rows[better]] = candidates[better], total[better]
        noise_needed[rows[better]] = excess[better]
    return nearest, noise_needed
