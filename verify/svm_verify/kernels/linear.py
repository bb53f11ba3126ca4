"""The linear kernel, whose sums take a pass over the rows and no kernel values at all.

Past half a million kernel values, the size S of those sums is not computed but enclosed: from below
by the exact sums of the rows that look largest, and from above by maxᵢ |xᵢ|·Σⱼ |xⱼ||βⱼ|. A larger S
excuses more, so a pass rests on the lower figure and a fail on the upper.
"""

import math
from collections.abc import Callable
from operator import call

import numpy as np

from svm_verify.core.arrays import Floats, Rows, dense
from svm_verify.kernels.threads import gathered
from svm_verify.kernels.tiles import ALL, TILE_ENTRIES, Paired, cut, rows_of

# Up to this many kernel values, the size of every row's sum is computed exactly. Of a table's
# sums against itself only the largest size is used, which the bounds find well: they start sooner.
EXACT_SIZES, EXACT_OWN_SIZES = 2**22, 2**19
# Past that, it is for so many of the rows whose sums look largest.
LARGEST_FEW = 4
CENTRE_ROWS = 64
# A narrow table stays sparse from so many rows on, if at most this share of it is filled.
THIN_ROWS, THIN_SHARE = 2048, 0.25


class LinearTiles(Paired):
    """z·x."""

    def fill(self, out: Floats) -> None:
        self._multiply(out)

    def times(self, beta: Rows) -> Floats:
        X, Z = self.right, self.left
        if not isinstance(beta, np.ndarray):
            step = 1 + EXACT_SIZES // beta.shape[0]
            starts = range(0, beta.shape[1], step)
            return np.hstack([self.times(dense(beta[:, at : at + step])) for at in starts])
        if not isinstance(X, np.ndarray) or not len(X):
            return np.asarray(Z @ (X.T @ beta))
        # Around a centre of the weights, so that a large offset cancels before it is rounded.
        some = _sample(X)
        mass = np.abs(beta[some]).reshape(len(X[some]), -1).sum(axis=1)
        centre = mass @ X[some] / (mass.sum() or 1.0)
        if len(X) > CENTRE_ROWS and not _is_offset(X[some], centre):
            return times(Z, transposed_times(X, beta))
        w = sum(by_bands(X, lambda band: (X[band] - centre).T @ beta[band]))
        w = w + np.multiply.outer(centre, np.apply_along_axis(_exact_sum, 0, beta))
        return np.concatenate(by_bands(Z, lambda band: (Z[band] - centre) @ w)) + centre @ w

    def bounded_sums(self, beta: Floats) -> tuple[Floats, Floats, Floats]:
        """Kβ, and bounds on Σⱼ |z·xⱼ||βⱼ| for each z, from below and from above.

        The upper is |z|·Σⱼ |xⱼ||βⱼ|, which is exact if no feature is negative. The lower is exact
        for the rows with the largest upper bounds, so that its maximum is seldom far out.
        """
        X, Z, mass = self.right, self.left, np.abs(beta)
        if not any(map(_has_negatives, [X] if Z is X else [X, Z])):
            jobs = [lambda: self.times(beta), lambda: times(Z, transposed_times(X, mass))]
            # A sparse product has no bands for the cores to share, so each core takes one.
            shares_cores = not isinstance(X, np.ndarray) and X.size > TILE_ENTRIES * 4
            value, size = gathered(call, jobs) if shares_cores else map(call, jobs)
            return value, size, size
        value = self.times(beta)
        heavy = sum(by_bands(X, lambda band: abs(rows_of(X, band)).T @ mass[band]))
        most = np.concatenate(by_bands(Z, lambda band: abs(rows_of(Z, band)) @ heavy))
        count = min(LARGEST_FEW, len(most))
        few = np.unique(np.argpartition(most, -count, axis=0)[-count:])
        least, chosen = np.abs(value), dense(Z[few]).T
        least[few] = sum(by_bands(X, lambda band: np.abs(rows_of(X, band) @ chosen).T @ mass[band]))
        return value, least, np.maximum(least, most)


def is_thin(X: Rows) -> bool:
    """Whether a linear kernel's sums are best taken over this table as it is stored, sparse.

    Only dense sums are centred, so it must have no column with a large offset.
    """
    rows, width = X.shape
    if isinstance(X, np.ndarray) or rows < max(2 * width, THIN_ROWS):
        return False
    if X.nnz > THIN_SHARE * rows * width:
        return False
    sample = dense(X[_sample(X)])
    return not _is_offset(sample, sample.mean(axis=0))


def _sample(X: Rows) -> slice:
    return slice(None, None, 1 + X.shape[0] // CENTRE_ROWS)


def _is_offset(sample: Floats, centre: Floats) -> bool:
    """Whether some column lies far from 0, for its spread."""
    return bool((centre**2 > sample.var(axis=0) * CENTRE_ROWS).any())


def times(X: Rows, w: Floats) -> Floats:
    """Xw, on all cores."""
    if X.size <= 8 * TILE_ENTRIES:
        return np.asarray(X @ w)
    return np.concatenate(by_bands(X, lambda band: rows_of(X, band) @ w, 8))


def transposed_times(X: Rows, beta: Floats) -> Floats:
    """Xᵀβ, on all cores."""
    return np.asarray(sum(by_bands(X, lambda band: rows_of(X, band).T @ beta[band], 8)))


def by_bands(X: Rows, work: Callable[[slice], Floats], tiles: int = 1) -> list[Floats]:
    """The result for each band of rows. A dense band is so many tiles, and a sparse X is one."""
    if not isinstance(X, np.ndarray) or X.size <= tiles * TILE_ENTRIES:
        return [work(ALL)]
    return gathered(work, cut(len(X), max(tiles * TILE_ENTRIES // X.shape[1], 64)))


def _has_negatives(X: Rows) -> bool:
    values = X if isinstance(X, np.ndarray) else X.data
    return bool(values[:CENTRE_ROWS].min(initial=0.0) < 0 or values.min(initial=0.0) < 0)


def _exact_sum(values: Floats) -> float:
    return math.fsum(values[values != 0].tolist()) if np.isfinite(values).all() else math.nan
