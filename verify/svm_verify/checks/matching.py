"""Find the training rows behind stored support vectors, through rounding and duplicates.

Rounding sends each row to one stored value, so each row looks for its nearest vector. Rows that
find the same vector are one point to the model, and share its coefficients.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows, dense
from svm_verify.core.problem import Problem
from svm_verify.tolerances.bar import FLOAT64_UNIT

NO_POINT = -1


class UnmatchedVectors(Exception):
    """`count` of the `total` stored vectors have no training row of their own."""

    def __init__(self, count: int, total: int) -> None:
        super().__init__(count, total)
        self.count, self.total = count, total

    def __str__(self) -> str:
        return f"{self.count} of the {self.total} support vectors are not among the training rows"


@dataclass(frozen=True, eq=False)
class Points:
    """The distinct vectors, numbered: which one each vector is, and each row (or `NO_POINT`)."""

    of_vector: Indices
    of_row: Indices

    def unmatched(self) -> int:
        """How many vectors are left over when each takes a row of its own."""
        vectors = np.bincount(self.of_vector)
        rows = np.bincount(self.of_row[self.of_row != NO_POINT], minlength=len(vectors))
        return int(np.maximum(vectors - rows[: len(vectors)], 0).sum())


def place_coefficients(problem: Problem, vectors: Rows, coef: Floats, rounding: float) -> Floats:
    """β for the problem's rows, from vectors stored with relative error `rounding`.

    Vectors whose coefficient is 0 are ignored: they may belong to another class pair.
    """
    used = np.flatnonzero(coef)
    points = find_points(problem.X, vectors[used], rounding)
    if unmatched := points.unmatched():
        raise UnmatchedVectors(unmatched, len(used))
    return share_out(problem, points, coef[used])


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
    return Points(of_vector, _nearest(X, distinct, rounding, noise))


def _keys(vectors: Rows) -> list[bytes]:
    if isinstance(vectors, np.ndarray):
        return [vector.tobytes() for vector in vectors + 0.0]  # The sum turns −0 into 0.
    vectors = vectors.sorted_indices()
    vectors.eliminate_zeros()
    return [
        vectors.indices[start:stop].tobytes() + vectors.data[start:stop].tobytes()
        for start, stop in pairwise(vectors.indptr)
    ]


def _nearest(X: Rows, vectors: Rows, rounding: float, noise: float) -> Indices:
    """Compare each row only with the vectors that fall near it on a random line."""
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
    for offset in range(count.max()):
        rows = np.flatnonzero((count > offset) & (distance > 0))
        candidates = order[first[rows] + offset]
        apart = abs(X[rows] - vectors[candidates])
        agrees = dense(((apart - rounding * magnitudes[rows]) / size).max(axis=1)) <= noise
        total = apart.sum(axis=1)
        better = agrees & (total < distance[rows])
        nearest[rows[better]], distance[rows[better]] = candidates[better], total[better]
    return nearest


def share_out(problem: Problem, points: Points, coef: Floats) -> Floats:
    """Give each point's coefficients to its rows, in the way that comes closest to optimal.

    Any sharing gives the same scores. What no row has room for stays visible, outside the box.
    """
    rising = _fill(points, np.maximum(coef, 0), problem.hi, problem.y)
    falling = _fill(points, np.maximum(-coef, 0), -problem.lo, -problem.y)
    return rising - falling


def _fill(points: Points, amounts: Floats, room: Floats, gain: Floats) -> Floats:
    """Fill each point's rows in turn, those that raise the objective most first."""
    rows = np.flatnonzero(points.of_row != NO_POINT)
    rows = rows[np.lexsort((-gain[rows], room[rows] <= 0, points.of_row[rows]))]
    point = points.of_row[rows]
    turn = np.arange(len(rows)) - np.searchsorted(point, point)
    left = np.bincount(points.of_vector, amounts, point.max(initial=0) + 1).astype(np.float64)
    # Adding k equal coefficients and taking them off again must leave each exactly at its bound.
    sharers = np.bincount(points.of_vector, minlength=len(left))
    dust = 2 * FLOAT64_UNIT * (sharers - 1) * np.nan_to_num(left, posinf=0)

    filled = np.zeros(len(room))
    for batch in np.split(rows[np.argsort(turn, kind="stable")], np.cumsum(np.bincount(turn))):
        own = points.of_row[batch]
        filled[batch] = np.where(left[own] + dust[own] >= room[batch], room[batch], left[own])
        left[own] -= filled[batch]
        left[own[np.abs(left[own]) <= dust[own]]] = 0
    filled[rows[turn == 0]] += left[point[turn == 0]]
    return filled
