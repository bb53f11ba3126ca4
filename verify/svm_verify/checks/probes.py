"""The points at which a target is asked for scores and labels."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import sparse

from svm_verify.checks.envelope import stable_envelope_of
from svm_verify.core.arrays import Floats, Indices, Rows, column_ranges, stacked
from svm_verify.core.certificate import Certificate
from svm_verify.core.model import Model, wins
from svm_verify.core.task import Task
from svm_verify.optimum.api import Solution
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.envelopes import failing_radius, passing_radius

# Scores at all the training rows can stand in for coefficients. Past this many, asking for them
# takes longer than the training, so a sample has to do.
MOST_TRAINING_ROWS = 10_000
SCATTERED = 32
DISPLACED = 24
# A wider sparse table is displaced in a sample of its columns, so that its probes stay sparse.
MOST_DISPLACED_COLUMNS = 512
# In multiples of the usual displacement: as far as exp underflows, and linear scores pass 100.
FAR = 2.0 ** np.arange(1, 9, 0.5)
SAMPLED_ROWS = 600
CROSSINGS = 24
TIES = 12
# Labels are probed on each side of the boundary, just beyond each bound and at one further rung.
JUST_BEYOND = 1.05
RUNGS = 2.0 ** np.arange(1, 7)
BISECTIONS = 20
# Enough to read off the bounds there, which change slowly along a segment.
ROUGH_BISECTIONS = 8


def choose_probes(
    task: Task,
    optimum: Solution,
    bar: Bar,
    rng: Generator,
    *,
    exporter: bool,
    count: int = 0,
    far: bool = False,
) -> Rows:
    """Training rows, points among and beside them, and points hugging each boundary.

    There are at least `count`. Points that we make up are exact in float32. Those `far` from the
    data magnify rounding, so only a case with small sums can afford them.
    """
    row_count = task.X.shape[0]
    asked = row_count if row_count <= MOST_TRAINING_ROWS else SAMPLED_ROWS
    rows = task.X[rng.permutation(row_count)[:asked]]
    pool = stacked([rows, _scattered(task.X, SCATTERED, rng)])
    # A row of kernel values, or the input of an unknown function, cannot be moved at will.
    if task.kernel.has_formula:
        pool = stacked([pool, _displaced(task.X, np.ones(DISPLACED), rng)])
    parts = [pool, _displaced(task.X, FAR, rng)] if far else [pool]
    crossings = max(2, CROSSINGS // len(optimum.certificates))
    for pair, best in zip(task.pairs(), optimum.certificates, strict=True):
        columns = pair.rows if task.kernel.name == "precomputed" else None
        own = task.X[pair.rows[:SAMPLED_ROWS]] if len(task.classes) > 2 else pool[-SAMPLED_ROWS:]
        parts += _Boundary(best, columns, bar, exporter).probes(own, crossings, rng)
    if len(task.classes) > 2:
        parts.append(tied_votes(optimum.model, _scattered(task.X, 40 * TIES, rng))[:TIES])
    if (missing := count - sum(part.shape[0] for part in parts)) > 0:
        parts.append(_scattered(task.X, missing, rng))
    probes = stacked(parts)
    # Shuffled, so that the first few, which are also asked singly, are of every kind.
    return probes[rng.permutation(probes.shape[0])]


def tied_votes(model: Model, Z: Rows) -> Rows:
    """The rows of Z where several classes share the most votes, the first class's ties last."""
    votes = wins(model.scores(Z), len(model.classes))
    top = votes == votes.max(axis=1, keepdims=True)
    tied = np.flatnonzero(top.sum(axis=1) > 1)
    return Z[tied[np.argsort(top[tied, 0], kind="stable")]]


class _Boundary:
    """Finds where one pair's optimum takes given scores, on segments that cross f = 0."""

    def __init__(
        self, optimum: Certificate, columns: Indices | None, bar: Bar, exporter: bool
    ) -> None:
        self.optimum, self.columns, self.bar = optimum, columns, bar
        # An exporter is handed the optimum, so only rounding may move its boundary.
        self.envelope = None if exporter else stable_envelope_of(optimum, bar)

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
        inner, outer = self._bounds(_crossing(self._scores, starts, ends, edge, ROUGH_BISECTIONS))
        beyond = [JUST_BEYOND * inner, JUST_BEYOND * outer, np.resize(RUNGS, len(side)) * outer]
        levels = np.concatenate([edge + side * distance for distance in beyond])
        return [_crossing(self._scores, stacked([starts] * 3), stacked([ends] * 3), levels)]

    def _own(self, Z: Rows) -> Rows:
        return Z if self.columns is None else Z[:, self.columns]

    def _scores(self, Z: Rows) -> Floats:
        return self.optimum.scores(self._own(Z))

    def _bounds(self, Z: Rows) -> tuple[Floats, Floats]:
        """How far from 0 a score must be for a wrong label to be doubted, and to fail."""
        S = np.full(Z.shape[0], self.optimum.S)
        rounding = self.bar.score_allowance(S, np.array(self.optimum.fit.bias))
        if self.envelope is None:
            return rounding, 2 * rounding
        T = self.bar.level(self.optimum.S)
        reach = self.envelope.radius(self._own(Z)) if self.envelope.stable else np.full(len(S), T)
        return rounding + passing_radius(reach, T), rounding + failing_radius(reach, T)


def _crossing(
    score: Callable[[Rows], Floats],
    starts: Rows,
    ends: Rows,
    levels: Floats,
    bisections: int = BISECTIONS,
) -> Rows:
    """Bisect each segment for its level. One that never reaches it gives its nearer end."""
    share = np.full(len(levels), 0.5)
    for halving in range(2, bisections + 2):
        share += np.sign(levels - score(_between(starts, ends, share))) / 2**halving
    return _in_float32(_between(starts, ends, share))


def _scattered(X: Rows, count: int, rng: Generator) -> Rows:
    """Points on lines through two training rows, reaching a little beyond them."""
    starts, ends = rng.integers(X.shape[0], size=(2, count))
    return _in_float32(_between(X[starts], X[ends], rng.uniform(-0.25, 1.25, count)))


def _displaced(X: Rows, reach: Floats, rng: Generator) -> Rows:
    """Training rows moved in every column, so that they leave the flat that the rows span.

    A step is about `reach` quarters of its column's range. A constant column takes the mean range.
    """
    count, features = len(reach), X.shape[1]
    ranges = column_ranges(X)
    ranges[ranges == 0] = ranges[ranges > 0].mean() if ranges.any() else 1.0
    width = features if isinstance(X, np.ndarray) else min(features, MOST_DISPLACED_COLUMNS)
    columns = np.sort([rng.choice(features, width, replace=False) for _ in reach])
    sizes = rng.normal(size=columns.shape) * ranges[columns] * reach[:, None] / 4
    row_starts = np.arange(count + 1) * width
    steps = sparse.csr_array((sizes.ravel(), columns.ravel(), row_starts), (count, features))
    return _in_float32(X[rng.integers(X.shape[0], size=count)] + steps)


def _between(starts: Rows, ends: Rows, share: Floats) -> Rows:
    points = starts + (ends - starts) * share[:, None]
    return points if isinstance(points, np.ndarray) else sparse.csr_array(points)


def _in_float32(Z: Rows) -> Rows:
    return Z.astype(np.float32).astype(np.float64)
