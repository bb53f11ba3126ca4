"""A problem with a linear kernel, for the solvers that work on w = Xᵀβ and never on K."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from svm_verify.core.arrays import Floats, Indices, Rows, distinct, summed
from svm_verify.kernels.linear import times, transposed_times
from svm_verify.optimum.box import Box
from svm_verify.tolerances.bar import FLOAT64_UNIT


class Cells(NamedTuple):
    """A table as compiled loops take it: the row behind each β, and CSR's three arrays.

    Dense rows follow one another in `values`, and have no `columns`. Unsigned ones need no test
    for a negative index.
    """

    source: Indices
    values: Floats
    columns: Any
    starts: Indices


@dataclass(frozen=True, eq=False)
class LinearProblem:
    """The rows, box and ridge of some β. A score is x·w plus the level of the row's group."""

    X: Rows
    # The row of X behind each β, or None for each in turn.
    source: Indices | None
    box: Box
    ridge: Floats
    # ‖x‖² for each β.
    lengths: Floats
    # With no equality the level is bias_scale·Σβ. None if the groups' sums are fixed instead.
    bias_scale: float | None

    def part(self, chosen: Indices) -> Self:
        rows, source = chosen, None
        if self.source is not None:
            rows, source = distinct(self.source[chosen], self.X.shape[0])
        box, ridge, lengths = self.box.part(chosen), self.ridge[chosen], self.lengths[chosen]
        return replace(self, X=self.X[rows], source=source, box=box, ridge=ridge, lengths=lengths)

    @cached_property
    def longest(self) -> float:
        """The largest ‖x‖². A part may have only empty rows, and its steps still need a scale."""
        return float(self.lengths.max()) or 1.0

    @cached_property
    def cells(self) -> Cells:
        X, source = self.X, np.arange(len(self.ridge)) if self.source is None else self.source
        if isinstance(X, np.ndarray):
            return Cells(source, X.reshape(-1), None, source)
        columns = X.indices.astype(np.int32, copy=False).view(np.uint32)
        return Cells(source, X.data, columns, X.indptr.astype(np.intp))

    def on_rows(self, values: Floats) -> Floats:
        """For each row of X, the sum of the values of its β."""
        return values if self.source is None else summed(values, self.source, self.X.shape[0])

    def scores(self, w: Floats, levels: Floats) -> Floats:
        products = times(self.X, w)
        products = products if self.source is None else products[self.source]
        products += levels[0] if len(levels) == 1 else levels[self.box.group]
        return products

    def weights(self, beta: Floats) -> Floats:
        """Xᵀβ."""
        beta = self.on_rows(beta)
        if np.count_nonzero(beta) < len(beta) / 8:
            rows = np.flatnonzero(beta)
            return transposed_times(self.X[rows], beta[rows])
        return transposed_times(self.X, beta)

    def group_sums(self, values: Floats) -> Floats:
        return np.array([values[own].sum() for own in self.box.members])

    def is_noise(self, violation: float, beta: Floats) -> bool:
        """Whether the mere rounding of β moves a score as far as this."""
        extra = self.bias_scale or 0.0
        longest, share = self.longest + extra, violation / FLOAT64_UNIT
        if share > longest * math.sqrt(beta @ beta):  # A quick bound, which mostly settles it.
            return False
        return share <= math.sqrt(longest * ((beta * beta) @ (self.lengths + extra)))
