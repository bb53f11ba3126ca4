"""The judge's kernels, in float64 and in blocks. They share no code with the reference's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows, dense, squared_norms
from svm_verify.core.errors import InputError, KernelOverflow
from svm_verify.kernels.compiled_gaussians import fastest_gaussians
from svm_verify.kernels.linear import EXACT_OWN_SIZES, EXACT_SIZES, LinearTiles, is_thin
from svm_verify.kernels.tiles import ALL, LARGEST_VALUE, Called, Products, Stored, Tiles

KERNEL_NAMES = ("linear", "rbf", "poly", "sigmoid", "precomputed", "callable")
# The kernels that have a formula, and the parameters that each reads.
KERNEL_PARAMETERS = {
    "linear": (),
    "rbf": ("gamma",),
    "poly": ("gamma", "degree", "coef0"),
    "sigmoid": ("gamma", "coef0"),
}
BLOCK_ENTRIES = 2**20
# Dense arithmetic wins on tables this narrow, and on any with this share of entries filled.
DENSE_WIDTH = 400
DENSE_SHARE = 1 / 16
# The widest table whose linear problem is solved in the primal: its Hessian has a row a feature.
MOST_FEATURES = 2048


class Sums(NamedTuple):
    """For each row z: `value` is Σⱼ K(z, xⱼ)βⱼ, and `size` is Σⱼ |K(z, xⱼ)βⱼ|.

    Exact sizes would cost a large linear problem far more than its values. There `size` may be too
    low, and the truth is at most `most`. A larger size excuses more, so grant a pass by `size`,
    and fail by `most`.
    """

    value: Floats
    size: Floats
    most: Floats


@dataclass(frozen=True)
class Kernel:
    """A kernel with every parameter resolved to a number.

    With "precomputed", a row holds its kernel values against every training row.
    With "callable", `function(A, B)` returns the matrix of kernel values.
    """

    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    function: Callable[[Any, Any], Any] | None = None

    def __post_init__(self) -> None:
        if self.name not in KERNEL_NAMES:
            raise InputError(f"unknown kernel {self.name!r}; choose from {', '.join(KERNEL_NAMES)}")
        if not 0 <= self.gamma < np.inf:
            raise InputError(f"gamma must be finite and not negative, not {self.gamma}")
        if not 0 <= self.degree < np.inf or self.degree != int(self.degree):
            raise InputError(f"degree must be a whole number, 0 or more, not {self.degree}")
        if not np.isfinite(self.coef0):
            raise InputError(f"coef0 must be finite, not {self.coef0}")

    @property
    def parameters(self) -> dict[str, float]:
        """The parameters that this kernel reads."""
        return {name: getattr(self, name) for name in KERNEL_PARAMETERS.get(self.name, ())}

    @property
    def has_formula(self) -> bool:
        """Whether it is a known function of two points, and not a user's matrix or function."""
        return self.name in KERNEL_PARAMETERS

    @property
    def known_psd(self) -> bool:
        """Whether every Gram matrix is positive semidefinite, so that KKT implies the optimum."""
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)

    def __str__(self) -> str:
        return ", ".join([self.name, *(f"{k}={v:g}" for k, v in self.parameters.items())])

    def tiles(
        self, Z: Rows, X: Rows, columns: Indices | None = None, *, for_sums: bool = False
    ) -> Tiles:
        """K(Z, X[columns]), to be computed piece by piece. `for_sums` if no entry is wanted."""
        if self.name == "precomputed":
            return Stored.whole(Z).select(ALL, ALL if columns is None else columns)
        if columns is not None:
            X = X[columns]
        if self.function is not None:
            return Called(Z, X, self.function)
        Z, X = compacted(Z, X, keep_thin=for_sums and self.name == "linear")
        if self.name == "rbf":
            return fastest_gaussians(Z, X, self.gamma)
        if any(map(self._overflows, [X] if Z is X else [Z, X])):
            raise KernelOverflow(
                f"the kernel ({self}) overflows on this data: scale the features down"
            )
        return LinearTiles(Z, X) if self.name == "linear" else Products(Z, X, self._of_products)

    def _overflows(self, X: Rows) -> bool:
        if self.name == "linear":  # The sum of all squares is the quickest bound, and is enough.
            values = X.ravel() if isinstance(X, np.ndarray) else X.data
            with np.errstate(over="ignore"):
                if values @ values < LARGEST_VALUE:
                    return False
        return not self.largest(X) < LARGEST_VALUE

    def matrix(self, Z: Rows, X: Rows, columns: Indices | None = None) -> Floats:
        """K(Z, X[columns]) as a new dense matrix."""
        shape = Z.shape[0], X.shape[0] if columns is None else len(columns)
        return np.empty(shape) if 0 in shape else self.tiles(Z, X, columns).matrix()

    def _of_products(self, values: Floats) -> Floats:
        """Turn each z·x into K(z, x), in place."""
        if self.name == "linear":
            return values
        values *= self.gamma
        values += self.coef0
        return _power(values, int(self.degree)) if self.name == "poly" else np.tanh(values, values)

    def diagonal(self, X: Rows) -> Floats:
        """K(x, x) for each training row."""
        if self.name == "precomputed":
            return np.array(X.diagonal())
        if self.function is not None:
            blocks = (X[start : start + 256] for start in range(0, X.shape[0], 256))
            return np.concatenate([self.matrix(block, block).diagonal() for block in blocks])
        return np.ones(X.shape[0]) if self.name == "rbf" else self._of_products(squared_norms(X))

    def largest(self, X: Rows) -> float:
        """max|K| over the training rows, or a bound on it from Cauchy-Schwarz."""
        if self.name == "precomputed":
            return float(max(X.max(), -X.min()))
        if self.name in ("poly", "sigmoid"):
            longest = squared_norms(X).max()
            with np.errstate(all="ignore"):
                return float(np.abs(self._of_products(np.array([-longest, longest]))).max())
        return float(np.abs(self.diagonal(X)).max())

    def sums(self, Z: Rows, X: Rows, beta: Rows, *, single: bool = False) -> Sums:
        """K(Z, X)β and its size, for β of shape (n,) or (n, k), never holding the whole of K.

        With `single`, each RBF term of the size is weighted by 1 + γ(‖z‖² + ‖x‖²): that is
        what float32 arithmetic loses when it expands the squared distance.
        """
        if beta.ndim == 1:
            return Sums(*(table[:, 0] for table in self.sums(Z, X, beta[:, None], single=single)))
        is_dense = isinstance(beta, np.ndarray)
        support = np.flatnonzero(beta.any(axis=1)) if is_dense else np.arange(beta.shape[0])
        if support.size == 0 or Z.shape[0] == 0:
            return Sums(*np.zeros((3, Z.shape[0], beta.shape[1])))
        most = min(EXACT_OWN_SIZES, EXACT_SIZES) if Z is X else EXACT_SIZES
        if self.name == "linear" and is_dense and Z.shape[0] * len(support) > most:
            if len(support) < len(beta) / 4:  # Otherwise copying them costs more than it saves.
                X, beta = X[support], beta[support]
            whole = self.tiles(Z, X, for_sums=True)
            assert isinstance(whole, LinearTiles)
            return Sums(*whole.bounded_sums(beta))
        K, beta = self.tiles(Z, X, support), beta[support]
        own = support if Z is X and is_dense and beta.shape[1] == 1 else None
        if self.name != "rbf":
            value, size = _signed_sums(K, beta)
        elif single:
            reach = self.gamma * squared_norms(X[support])[:, None]
            value, size, extra = _products(K, beta, abs(beta), abs(beta) * reach, own=own)
            size = size * (1 + self.gamma * squared_norms(Z)[:, None]) + extra
        else:
            value, size = _products(K, beta, abs(beta), own=own)
        return Sums(value, size, size)

    def sums_over(self, K: Tiles | Floats, beta: Floats) -> Sums:
        """`sums` for one β, from an RBF kernel's tiles or matrix on the training rows."""
        assert self.name == "rbf"
        if isinstance(K, np.ndarray):
            size = K @ np.abs(beta)
            return Sums(K @ beta, size, size)
        support = np.flatnonzero(beta)
        K, coef = K.select(ALL, support), beta[support, None]
        value, size = _products(K, coef, np.abs(coef), own=support)
        return Sums(value[:, 0], size[:, 0], size[:, 0])

    def times(self, Z: Rows, X: Rows, beta: Rows) -> Floats:
        """K(Z, X)β for β of shape (n, k), where its size is not wanted."""
        if 0 in (Z.shape[0], beta.shape[0]):
            return np.zeros((Z.shape[0], beta.shape[1]))
        K = self.tiles(Z, X, for_sums=True)
        return K.times(beta if isinstance(K, LinearTiles) else _thinned(beta))

    def rows(self, X: Rows, chosen: Indices) -> Rows:
        """The training set of the `chosen` rows."""
        if len(chosen) == X.shape[0] and (np.diff(chosen) > 0).all():
            return X
        return X[np.ix_(chosen, chosen)] if self.name == "precomputed" else X[chosen]

    def against(self, Z: Rows, chosen: Indices | None) -> Rows:
        """Z, laid out for a training set that holds only the `chosen` rows."""
        return Z[:, chosen] if self.name == "precomputed" else Z


def _products(K: Tiles, *tables: Rows, own: Indices | None = None) -> list[Floats]:
    """K times each table, in one pass over the tiles. See `Tiles.own_times` for `own`."""
    joined = np.hstack(tables) if isinstance(tables[0], np.ndarray) else sparse.hstack(tables)
    products = K.times(_thinned(joined)) if own is None else K.own_times(joined, own)
    width = tables[0].shape[1]
    return [products[:, start : start + width] for start in range(0, products.shape[1], width)]


def _signed_sums(K: Tiles, beta: Rows) -> list[Floats]:
    """Kβ and |K||β|."""

    def size(tile: Floats, weights: Rows) -> Floats:
        return np.abs(tile, out=tile) @ abs(weights)

    def both(tile: Floats, weights: Rows) -> Floats:
        return np.stack([tile @ weights, size(tile, weights)], axis=1)

    if isinstance(K, LinearTiles):
        return [K.times(beta), K.sum_tiles(size, _thinned(beta), beta.shape[1:])]
    return list(K.sum_tiles(both, _thinned(beta), (2, beta.shape[1])).swapaxes(0, 1))


def _thinned(weights: Rows) -> Rows:
    """The weights as a sparse table, if most of them are 0.

    With many classes, a vector takes part in few of the pairs.
    """
    has_gaps = sparse.issparse(weights) or np.count_nonzero(weights) < DENSE_SHARE * weights.size
    return sparse.csr_array(weights) if has_gaps else weights


def _power(values: Floats, degree: int) -> Floats:
    """Raise each value to a whole power.

    In place, by squaring: `**` is ten times slower, and slower still below zero.
    """
    if degree == 0:
        values.fill(1.0)
    while degree > 1 and degree % 2 == 0:
        values *= values
        degree //= 2
    if degree > 1:
        values *= _power(values * values, degree // 2)
    return values


def compacted(Z: Rows, X: Rows, *, keep_thin: bool = False) -> tuple[Rows, Rows]:
    """Both tables dense where that is faster; else both sparse, without most empty columns.

    `keep_thin` is for passes over the rows, which gain from far fewer zeros than products do.
    """
    tables, width = [X] if Z is X else [Z, X], X.shape[1]
    if keep_thin and width <= MOST_FEATURES and all(map(is_thin, tables)):
        return Z, X
    if any(map(sparse.issparse, tables)) and width > DENSE_WIDTH:
        tables = _without_empty_columns([sparse.csr_array(table) for table in tables])
        cells = sum(table.shape[0] for table in tables) * (width := tables[0].shape[1])
        if width > DENSE_WIDTH and sum(table.size for table in tables) < DENSE_SHARE * cells:
            return tables[0], tables[-1]
    tables = [dense(table) for table in tables]
    return tables[0], tables[-1]


def _without_empty_columns(tables: list[Rows]) -> list[Rows]:
    """The tables renumbered, unless a sample of their entries shows that little would be gained."""
    parts = [sparse.csr_array(table) for table in tables]
    width, entries = parts[0].shape[1], sum(part.nnz for part in parts)
    if entries > 4 * width:
        seen = np.zeros(width, bool)
        for part in parts:
            seen[part.indices[:: 1 + entries // (4 * width)]] = True
        rows = sum(part.shape[0] for part in parts)
        if seen.sum() > max(DENSE_WIDTH, entries / rows / DENSE_SHARE):
            return tables
    used, columns = np.unique(np.concatenate([part.indices for part in parts]), return_inverse=True)
    return [
        sparse.csr_array((part.data, own, part.indptr), (part.shape[0], max(len(used), 1)))
        for part, own in zip(parts, np.split(columns, [parts[0].nnz]), strict=False)
    ]
