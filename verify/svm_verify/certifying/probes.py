"""The points at which a model in memory is asked for scores and labels."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows, column_ranges, stacked
from svm_verify.kernels.kernel import Kernel

# scikit-learn scores a hundred times slower than we do, so large models get fewer probes.
PROBE_COUNTS, PROBE_WORK = (32, 512), 5e7
# However many vectors there are, a sparse table may have this many columns moved.
FEWEST_MOVED_COLUMNS = 4096


def probes_for(X: Rows, kernel: Kernel, vector_count: int, first: Sequence[int] = ()) -> Rows:
    """The rows `first`, other training rows, points halfway between two, and rows moved aside.

    Only the last leave the span of the training rows, as new data will.
    """
    width = X.size / X.shape[0]  # Of a sparse table, only the entries stored.
    count = int(np.clip(PROBE_WORK / (1 + vector_count * width), *PROBE_COUNTS))
    rng = np.random.default_rng(0)
    rows = np.array([*first, *rng.permutation(X.shape[0])[: count // 2]])
    if not kernel.has_formula:
        return X[rows]
    moved, halved = rows[::2], rows[1::2]
    midpoints = (X[halved] + X[rng.integers(X.shape[0], size=len(halved))]) / 2
    most_columns = int(max(width, PROBE_WORK / (1 + vector_count), FEWEST_MOVED_COLUMNS))
    steps = _steps(X, kernel, len(moved), most_columns, rng)
    return stacked([X[rows], midpoints, X[moved] + steps])


def _steps(
    X: Rows, kernel: Kernel, count: int, most_columns: int, rng: Generator
) -> sparse.csr_array:
    """`count` steps that share out the columns, so that sparse rows stay sparse."""
    ranges = column_ranges(X)
    columns = _columns_to_move(ranges, most_columns, rng)
    columns = np.resize(columns, max(len(columns), count))
    owners = np.arange(len(columns)) * count // len(columns)
    lengths = _step_lengths(ranges, kernel)[columns] / np.sqrt(np.bincount(owners))[owners]
    values = lengths * rng.uniform(0.5, 1, len(columns)) * rng.choice([-1, 1], len(columns))
    # scikit-learn takes 32-bit indices only, and SciPy keeps the type that it is given.
    places = np.array([owners, columns], dtype=np.int32 if X.shape[1] < 2**31 else np.int64)
    return sparse.csr_array((values, tuple(places)), (count, X.shape[1]))


def _columns_to_move(ranges: Floats, most: int, rng: Generator) -> Indices:
    """The constant columns, then the others. Of too many, a sample that keeps the last of each."""
    kinds = np.flatnonzero(ranges == 0), np.flatnonzero(ranges > 0)
    if len(ranges) <= most:
        return np.concatenate(kinds)
    return np.concatenate(
        [np.append(rng.permutation(kind[:-1])[: most // 2], kind[-1:]) for kind in kinds]
    )


def _step_lengths(ranges: Floats, kernel: Kernel) -> Floats:
    """Half of each column's range, but not so far that an RBF kernel no longer sees the row."""
    if kernel.name == "rbf" and kernel.gamma > 0:
        reach = np.sqrt(0.5 / kernel.gamma)
        return np.where(ranges > 0, np.minimum(ranges / 2, reach), reach)
    return np.where(ranges > 0, ranges, ranges.max() or 1.0) / 2
