"""The points at which a target or a model in memory is asked for scores and labels.

They are the training rows, points on lines through them and on both sides of each boundary, and
rows moved in every column, those that are constant or empty in training included. Of a very wide
sparse table, some thousands of columns are moved. A precomputed or callable kernel is not asked off
the span of its rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import sparse

from svm_verify.checks.envelope import Envelope, stable_envelope_of
from svm_verify.core.arrays import Floats, Indices, Rows, column_ranges, stacked
from svm_verify.core.certificate import Certificate
from svm_verify.core.model import LinearModel, Model
from svm_verify.core.schemes import OneVsOne, wins
from svm_verify.core.task import Task
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.envelopes import failing_radius, passing_radius

# Scores at all the training rows can stand in for coefficients. Past this many, asking for them
# takes longer than the training, so a sample has to do.
MOST_TRAINING_ROWS = 10_000
SAMPLED_ROWS = 600
# Each probe has a score in every column, so the training rows and the points near boundaries are
# each kept to about this many scores. That thins the latter from 28 classes on.
MOST_SCORES = 1_500_000
# Each pair of points that a boundary is sought between gives this many probes.
PROBES_A_CROSSING = 6
# Scoring in blocks tends to lose the last vectors, which a narrow kernel shows only nearby.
LAST_VECTORS = 4
PROBE_WORK, SHARES = 5e4, (1 / 24, 1 / 2)
SCATTERED = 32
DISPLACED = 24
# Each step moves this many columns at least. However many vectors there are, all the steps
# together may move that many, and a wider sparse table is moved in a sample of its columns.
COLUMNS_A_STEP, MOVED_COLUMNS = 8, 12_288
# In multiples of the usual displacement: as far as exp underflows, and linear scores pass 100.
FAR = 2.0 ** np.arange(1, 9, 0.5)
CROSSINGS = 24
TIES = 12
# Labels are probed on each side of the boundary, just beyond each bound and at one further rung.
JUST_BEYOND = 1.05
RUNGS = 2.0 ** np.arange(1, 7)
# A probe may miss its score by this share of its distance from the boundary.
MISS, MOST_STEPS = 0.01, 30


def choose_probes(
    task: Task,
    model: Model,
    bar: Bar,
    rng: Generator,
    optimum: Sequence[Certificate] | None = None,
    *,
    share: float = 1.0,
    count: int = 0,
    far: bool = False,
) -> Rows:
    """Training rows, points among and beside them, and points that hug the model's boundaries.

    With the `optimum`, a boundary is probed as closely as a fit within tol allows; without, as
    closely as rounding does. A `share` under 1 thins the probes out, and `count` pads them.
    Points `far` from the data magnify rounding, so only a case with small sums can afford them.
    Points that we make up are exact in float32.
    """
    X, thinned = task.X, lambda number: max(2, round(share * number))
    affordable = MOST_SCORES // task.column_count
    is_whole = share == 1 and len(task.y) <= min(MOST_TRAINING_ROWS, affordable)
    sampled = None if is_whole else min(thinned(SAMPLED_ROWS), affordable)
    rows = X[rng.permutation(len(task.y))[:sampled]]
    pool = [rows, _scattered(X, thinned(SCATTERED), rng)]
    # A row of kernel values, or the input of an unknown function, cannot be moved at will.
    if task.kernel.has_formula:
        pool.append(_displaced(X, task.kernel, np.ones(thinned(DISPLACED)), rng))
    parts = [*pool, *([] if is_whole else [_last_vectors(X, model)])]
    if far:
        parts.append(_displaced(X, task.kernel, FAR, rng))
    if len(task.classes):
        parts += _near_boundaries(task, model, stacked(pool), bar, rng, optimum, share)
    else:  # A regression has no boundary, but its batches should be as large.
        parts.append(_scattered(X, thinned(6 * CROSSINGS), rng))
    if (missing := count - sum(part.shape[0] for part in parts)) > 0:
        parts.append(_scattered(X, missing, rng))
    probes = stacked(parts)
    # Shuffled, so that the first few, which are also asked singly, are of every kind.
    return probes[rng.permutation(probes.shape[0])]


def thinning(X: Rows, model: Model) -> float:
    """The `share` of the probes that a model with coefficients is asked at.

    scikit-learn scores a hundred times slower than we do, so large models get fewer.
    """
    width = X.size / X.shape[0]  # Of a sparse table, only the entries stored.
    return float(np.clip(PROBE_WORK / (1 + model.vector_count * width), *SHARES))


def _near_boundaries(
    task: Task,
    model: Model,
    pool: Rows,
    bar: Bar,
    rng: Generator,
    optimum: Sequence[Certificate] | None,
    share: float,
) -> list[Rows]:
    """Points on both sides of each column's boundary, and points where votes are tied.

    Labels alone must show every column's boundary, or as many as `MOST_SCORES` allows. Beside
    coefficients, one column does.
    """
    wanted, parts = max(2, round(share * CROSSINGS)), []
    columns = np.arange(task.column_count)
    probed = MOST_SCORES // (2 * PROBES_A_CROSSING * len(columns)) if share == 1 else 1
    is_whole = share == 1 and probed >= len(columns)
    for index in map(int, columns if is_whole else rng.permutation(columns)[:probed]):
        part, column = task.parts[index], model.column(index)
        own = task.X[part.rows[:SAMPLED_ROWS]] if len(columns) > 1 else pool[-SAMPLED_ROWS:]
        boundary = _Boundary(column, float(column.sums(own).size.max()), bar)
        if optimum:
            best, own_bar = optimum[index], task.formulation.tolerance(bar, part, optimum[index])
            boundary = _Boundary(
                column, best.S, own_bar, stable_envelope_of(best, own_bar), part.rows
            )
        parts += boundary.probes(own, max(2, wanted // len(columns)), rng)
    if len(columns) > 1 and isinstance(task.scheme, OneVsOne):
        candidates = _scattered(task.X, round(share * 40 * TIES), rng)
        parts.append(tied_votes(model, candidates)[:TIES])
    return parts


def tied_votes(model: Model, Z: Rows) -> Rows:
    """The rows of Z where several classes share the most votes, the first class's ties last."""
    votes = np.vstack([wins(model.scores(rows), len(model.classes)) for rows in model.blocks(Z)])
    top = votes == votes.max(axis=1, keepdims=True)
    tied = np.flatnonzero(top.sum(axis=1) > 1)
    return Z[tied[np.argsort(top[tied, 0], kind="stable")]]


@dataclass(frozen=True, eq=False)
class _Boundary:
    """Finds where one column takes given scores, on segments that cross f = 0."""

    column: Model
    S: float
    bar: Bar
    # How far a fit within tol may lie from this column, which was trained on those rows.
    envelope: Envelope | None = None
    rows: Indices | None = None

    def probes(self, pool: Rows, count: int, rng: Generator) -> list[Rows]:
        scores = self._scores(pool)
        below, above = np.flatnonzero(scores < 0), np.flatnonzero(scores > 0)
        if not (below.size and above.size):
            return []
        starts, ends = pool[rng.choice(below, count)], pool[rng.choice(above, count)]
        # Where the bias is an interval, so is the boundary: probe outside both of its ends.
        low, high = self.envelope.shift if self.envelope else (0.0, 0.0)
        side, edge = np.repeat([1.0, -1.0], count), np.repeat([-low, -high], count)
        starts, ends = stacked([starts, starts]), stacked([ends, ends])
        inner, outer = self._bounds(starts, ends, edge)
        beyond = [JUST_BEYOND * inner, JUST_BEYOND * outer, np.resize(RUNGS, len(side)) * outer]
        levels = np.concatenate([edge + side * distance for distance in beyond])
        segments = stacked([starts] * 3), stacked([ends] * 3)
        return [_crossing(self._scores, *segments, levels, MISS * np.concatenate(beyond))]

    def _scores(self, Z: Rows) -> Floats:
        return self.column.scores(Z)[:, 0]

    def _bounds(self, starts: Rows, ends: Rows, edge: Floats) -> tuple[Floats, Floats]:
        """How far from 0 a score must be for a wrong label to be doubted, and to fail."""
        rounding = self.bar.score_allowance(np.full(len(edge), self.S), self.column.bias)
        if self.envelope is None:
            return rounding, 2 * rounding
        T = self.bar.level(self.S)
        reach = np.full(len(edge), T)
        if self.envelope.stable:
            Z = _crossing(self._scores, starts, ends, edge, reach)
            reach = self.envelope.radius(self.column.kernel.against(Z, self.rows))
        return rounding + passing_radius(reach, T), rounding + failing_radius(reach, T)


def _crossing(
    score: Callable[[Rows], Floats], starts: Rows, ends: Rows, levels: Floats, miss: Floats
) -> Rows:
    """Find each segment's level, to within `miss`. One that never reaches it gives its nearer end.

    This is false position with the Illinois rule, which takes one step if the score is linear.
    """
    count = len(levels)
    old, new = np.zeros(count), np.ones(count)
    at_old, at_new = score(stacked([starts, ends])).reshape(2, count) - levels
    new[(at_old * at_new >= 0) & (abs(at_old) < abs(at_new))] = 0.0
    for _ in range(MOST_STEPS):
        if not (left := np.flatnonzero((at_old * at_new < 0) & (abs(at_new) > miss))).size:
            break
        a, b, at_a, at_b = old[left], new[left], at_old[left], at_new[left]
        new[left] = b - at_b * (b - a) / (at_b - at_a)
        at_new[left] = score(_between(starts[left], ends[left], new[left])) - levels[left]
        crossed = at_new[left] * at_b < 0
        old[left], at_old[left] = np.where(crossed, b, a), np.where(crossed, at_b, at_a / 2)
    return _in_float32(_between(starts, ends, new))


def _last_vectors(X: Rows, model: Model) -> Rows:
    """The model's last few support vectors, as probes.

    A model's own vectors may be placeholders, or may not be laid out as X is.
    """
    if isinstance(model, LinearModel):
        return X[:0]
    if model.support is not None:
        return X[model.support[-LAST_VECTORS:]]
    return model.vectors[-LAST_VECTORS:]


def _scattered(X: Rows, count: int, rng: Generator) -> Rows:
    """Points on lines through two training rows, reaching a little beyond them."""
    starts, ends = rng.integers(X.shape[0], size=(2, count))
    return _in_float32(_between(X[starts], X[ends], rng.uniform(-0.25, 1.25, count)))


def _displaced(X: Rows, kernel: Kernel, reach: Floats, rng: Generator) -> Rows:
    """Training rows moved by `reach` steps, so that they leave the span of the data.

    The steps share out the columns, so that each is moved far enough to show, and sparse rows
    stay sparse.
    """
    count, ranges = len(reach), column_ranges(X)
    columns = _columns_to_move(ranges, max(MOVED_COLUMNS, X.size // X.shape[0]), rng)
    columns = np.resize(columns, max(len(columns), count * min(len(columns), COLUMNS_A_STEP)))
    owners = np.arange(len(columns)) * count // len(columns)
    lengths = (
        _step_lengths(ranges, kernel)[columns] * (reach / np.sqrt(np.bincount(owners)))[owners]
    )
    values = lengths * rng.uniform(0.5, 1.5, len(columns)) * rng.choice([-1, 1], len(columns))
    # scikit-learn takes 32-bit indices only, and SciPy keeps the type that it is given.
    places = np.array([owners, columns], dtype=np.int32 if X.shape[1] < 2**31 else np.int64)
    steps = sparse.csr_array((values, tuple(places)), (count, X.shape[1]))
    return _in_float32(X[rng.integers(X.shape[0], size=count)] + steps)


def _columns_to_move(ranges: Floats, most: int, rng: Generator) -> Indices:
    """Choose the columns in which rows are displaced.

    The constant columns, then the others. Of too many, a sample that keeps the last of each.
    """
    kinds = np.flatnonzero(ranges == 0), np.flatnonzero(ranges > 0)
    if len(ranges) <= most:
        return np.concatenate(kinds)
    return np.concatenate(
        [np.append(rng.permutation(kind[:-1])[: most // 2], kind[-1:]) for kind in kinds]
    )


def _step_lengths(ranges: Floats, kernel: Kernel) -> Floats:
    """How far to move a row in each column.

    Half of each column's range, but not so far that an RBF kernel no longer sees the row.
    """
    if kernel.name == "rbf" and kernel.gamma > 0:
        reach = np.sqrt(0.5 / kernel.gamma)
        return np.where(ranges > 0, np.minimum(ranges / 2, reach), reach)
    return np.where(ranges > 0, ranges, ranges.max() or 1.0) / 2


def _between(starts: Rows, ends: Rows, share: Floats) -> Rows:
    points = starts + (ends - starts) * share[:, None]
    return points if isinstance(points, np.ndarray) else sparse.csr_array(points)


def _in_float32(Z: Rows) -> Rows:
    return Z.astype(np.float32).astype(np.float64)
