"""A trained SVM: what it takes to score and label a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows, dense
from svm_verify.core.certificate import Certificate
from svm_verify.core.link import Link
from svm_verify.core.schemes import Multiclass, Scheme, scheme_of
from svm_verify.core.task import Task
from svm_verify.kernels.kernel import Kernel, Sums

# Many classes have many columns, so rows are labelled about this many scores at a time.
SCORES_AT_ONCE = 4_000_000
LINEAR = Kernel("linear")


@dataclass(frozen=True, eq=False)
class Model:
    """f(z) = Σ coef · K(vector, z) + bias, for each of its scheme's columns."""

    kernel: Kernel
    # Empty for a regression.
    classes: NDArray[Any]
    vectors: Rows
    # A row for each vector and, like `bias`, an entry for each column.
    coef: Floats
    bias: Floats
    # Each vector's training row, where that is known.
    support: Indices | None = None
    # The stored calibrator, which turns scores into probabilities.
    link: Link | None = None
    multiclass: Multiclass = "ovo"

    @classmethod
    def from_fits(cls, task: Task, fits: Sequence[Certificate]) -> Self:
        """Join a fit for each of the task's problems."""
        used = [(fit.problem.data_rows, fit.fit.beta) for fit in fits]
        support = np.unique(np.concatenate([rows[beta != 0] for rows, beta in used]))
        coef = np.zeros((len(support), len(fits)))
        for column, (rows, beta) in enumerate(used):
            np.add.at(coef[:, column], np.searchsorted(support, rows[beta != 0]), beta[beta != 0])
        if not (counts := coef.any(axis=1)).all():  # A row's two β may cancel.
            support, coef = support[counts], coef[counts]
        bias = np.array([fit.fit.bias for fit in fits])
        return cls(
            task.kernel, task.classes, task.X[support], coef, bias, support, None, task.multiclass
        )

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(len(self.classes), self.multiclass)

    def column(self, index: int) -> Self:
        """A model that gives that column's scores alone, from its own vectors."""
        used = np.flatnonzero(self.coef[:, index])
        support = None if self.support is None else self.support[used]
        coef, bias = self.coef[used, index, None], self.bias[[index]]
        return replace(self, vectors=self.vectors[used], coef=coef, bias=bias, support=support)

    def sums(self, Z: Rows, *, single: bool = False) -> Sums:
        """The scores without their bias, and the size of those sums."""
        return self.kernel.sums(
            self.kernel.against(Z, self.support), self.vectors, self.coef, single=single
        )

    def scores(self, Z: Rows) -> Floats:
        """f(z) for each row and column."""
        return (
            self.kernel.times(self.kernel.against(Z, self.support), self.vectors, self.coef)
            + self.bias
        )

    def scores_in_blocks(self, Z: Rows) -> Iterator[Floats]:
        """`scores`, for as many rows at a time as are cheap to hold."""
        step = max(SCORES_AT_ONCE // len(self.bias), 1)
        return (self.scores(Z[start : start + step]) for start in range(0, Z.shape[0] or 1, step))

    def weights(self) -> Floats:
        """w = Σ coef · vector under the linear kernel, with a row for each feature."""
        return dense(self.vectors.T @ self.coef)

    def predict(self, Z: Rows) -> NDArray[Any]:
        """Each row's label or, of a regression, its estimate."""
        if not len(self.classes):
            return self.scores(Z)[:, 0]
        return self.classes[np.hstack(list(map(self.scheme.predict, self.scores_in_blocks(Z))))]


@dataclass(frozen=True, eq=False)
class LinearModel(Model):
    """A linear model that is known only by its w. Each column's w stands as its one vector."""

    @classmethod
    def from_w(cls, w: Floats, bias: Floats, classes: NDArray[Any], multiclass: Multiclass) -> Self:
        """`w` has a row for each feature."""
        return cls(LINEAR, classes, w.T, np.eye(w.shape[1]), bias, multiclass=multiclass)

    @classmethod
    def of(cls, model: Model) -> Self:
        """Add up the vectors of a model with the linear kernel."""
        return cls.from_w(model.weights(), model.bias, model.classes, model.multiclass)

    @cached_property
    def w(self) -> Floats:
        return self.weights()

    def sums(self, Z: Rows, *, single: bool = False) -> Sums:
        size = np.asarray(abs(Z) @ np.abs(self.w))
        return Sums(np.asarray(Z @ self.w), size, size)

    def scores(self, Z: Rows) -> Floats:
        return np.asarray(Z @ self.w + self.bias)
