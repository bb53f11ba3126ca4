"""The box QP that every SVM is made of, and a claimed solution of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows, distinct, summed
from svm_verify.kernels.kernel import Kernel


@dataclass(frozen=True, eq=False)
class Problem:
    """maximise W = yᵀβ − ½ βᵀ(K + diag(ridge))β  subject to  lo ≤ β ≤ hi  and the `sums`.

    For a classifier y is ±1 and β = α·y. The other types are the same QP with another linear term,
    other bounds or other sums. Each equality has a multiplier, which is part of the `Fit`:

        sums     constraint                    multipliers
        ()       none                          the bias is bias_scale·Σβ, and W loses ½·bias·Σβ
        (s,)     Σβ = s                        the bias
        (s, t)   Σβ = s  and  Σ side·β = t     the bias and the tube
    """

    # The task's table, which all its problems share.
    data: Rows
    y: Floats
    lo: Floats
    hi: Floats
    kernel: Kernel
    sums: tuple[float, ...] = (0.0,)
    # The row of `data` behind each β, or None for each row in turn. A regression lists each twice.
    rows: Indices | None = None
    # Added to the diagonal of K, in training only. A squared loss has 1/(2Cᵢ), and no upper bound.
    # A row of weight 0 has lo = hi = 0, and any finite ridge.
    ridge: Floats | None = None
    # Without an equality: the square of the constant feature that carries the bias, or 0 for none.
    bias_scale: float = 0.0
    # With two equalities: +1 where β may be positive, and −1 where it may be negative.
    side: Floats | None = None
    # With two equalities: the model is divided by its margin, 1 − tube, as a nu-SVC is.
    per_margin: bool = False

    @classmethod
    def classification(
        cls, data: Rows, y: Floats, C: Floats | float, kernel: Kernel, rows: Indices | None = None
    ) -> Self:
        """The dual for labels ±1 and each row's own Cᵢ. C = ∞ is the hard margin."""
        return cls(data, y, np.where(y < 0, -C, 0.0), np.where(y > 0, C, 0.0), kernel, rows=rows)

    @property
    def X(self) -> Rows:
        """The row behind each β. It is copied on each use, so that no problem keeps a copy."""
        return self.data if self.rows is None else self.kernel.rows(self.data, self.rows)

    def distinct_rows(self) -> tuple[Indices | None, Indices | None]:
        """`rows` without repeats, and the one of them behind each β, or None for each in turn."""
        if self.rows is None or (self.rows[1:] > self.rows[:-1]).all():
            return self.rows, None
        return distinct(self.rows, self.data.shape[0])

    @property
    def data_rows(self) -> Indices:
        return np.arange(len(self.y)) if self.rows is None else self.rows

    @property
    def C(self) -> Floats:
        """The width of each row's box."""
        return self.hi - self.lo

    @property
    def total(self) -> float:
        """The required Σβ, of a problem that has that equality."""
        return self.sums[0]

    @property
    def groups(self) -> list[NDArray[np.bool_]]:
        """The sets of β whose sums the equalities fix: none, all together, or each side.

        At the optimum the free rows of a group share one residual, its level: bias ∓ tube.
        """
        if self.side is not None:
            return [self.side < 0, self.side > 0]
        return [np.ones(len(self.y), bool) for _ in self.sums]

    def halves_joined(self) -> Self | None:
        """A regression whose tube has no width, with each row's two β as one with a wider box."""
        if self.rows is None or self.side is not None or len(self.y) % 2:
            return None
        rising, falling = slice(count := len(self.y) // 2), slice(count, None)
        ridge = None if self.ridge is None else self.ridge[rising]
        for shared in (self.rows, self.y, self.ridge):
            if shared is not None and not np.array_equal(shared[rising], shared[falling]):
                return None
        if self.lo[rising].any() or self.hi[falling].any():
            return None
        lo, hi, rows = self.lo[falling], self.hi[rising], self.rows[rising]
        return replace(self, y=self.y[rising], lo=lo, hi=hi, rows=rows, ridge=ridge)

    def split(self, spans: list[slice]) -> Iterator["Problem"]:
        """The problems that this holds end to end. Only their rows, y and box may differ."""
        data, y, lo, hi, rows = self.data, self.y, self.lo, self.hi, self.data_rows
        for at in spans:
            yield Problem(data, y[at], lo[at], hi[at], self.kernel, self.sums, rows[at])

    def scaled(self, factor: float) -> Self:
        """The same problem with its box and its sums multiplied."""
        sums = tuple(total * factor for total in self.sums)
        return replace(self, lo=self.lo * factor, hi=self.hi * factor, sums=sums)

    def on_data(self, beta: Floats) -> Floats:
        """One coefficient for each row of `data`: the sum of the β that stand for it."""
        return beta if self.rows is None else summed(beta, self.rows, self.data.shape[0])

    def kernel_sums(self, Z: Rows, beta: Floats) -> Floats:
        """Σⱼ K(z, xⱼ)βⱼ for each row z. Precomputed rows have a column for each row of `X`."""
        return self.kernel.times(Z, self.X, beta[:, None])[:, 0]


@dataclass(frozen=True, eq=False)
class Fit:
    """f(x) = Σ βᵢ K(xᵢ, x) + bias, with one βᵢ for each row of the problem.

    `tube` is the multiplier of a second equality: a free row has y − f = side·tube.
    """

    beta: Floats
    bias: float
    tube: float = 0.0


def differences(H: NDArray[Any], groups: list[NDArray[np.bool_]]) -> tuple[NDArray[Any], Indices]:
    """H on the moves that keep each group's sum, and the row that each of those moves raises.

    A move raises one row and lowers the first of its group. With no groups, each row moves alone.
    """
    rows = first = np.arange(len(H))
    if not groups:
        return H, rows
    for own in groups:
        first = np.where(own, own.argmax(), first)
    rows, first = rows[rows != first], first[rows != first]
    down, up = rows[:, None], first[:, None]
    return H[down, rows] - H[down, first] - H[up, rows] + H[up, first], rows
