"""A trained SVM: what it takes to score and label a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices, Rows, dense, taken
from svm_verify.core.certificate import Certificate
from svm_verify.core.link import Link
from svm_verify.core.schemes import Multiclass, OneVsOne, Scheme, scheme_of
from svm_verify.core.task import Task
from svm_verify.kernels.kernel import Kernel, Sums

# Many classes have many columns, so rows are labelled about this many scores at a time.
SCORES_AT_ONCE = 4_000_000
# A vector takes part in k − 1 of the k(k − 1)/2 pairs. Past this many classes, the zeros of the
# other pairs are neither held nor written.
MOST_CLASSES_IN_FULL = 10
LINEAR = Kernel("linear")


def coefficient_table(table: sparse.sparray, scheme: Scheme) -> Rows:
    """A model's coefficients in the form that it keeps: sparse by column, if pairs are many."""
    is_thin = isinstance(scheme, OneVsOne) and scheme.class_count > MOST_CLASSES_IN_FULL
    return sparse.csc_array(table) if is_thin else table.toarray()


@dataclass(frozen=True, eq=False)
class Model:
    """f(z) = Σ coef · K(vector, z) + bias, for each of its scheme's columns."""

    kernel: Kernel
    # Empty for a regression.
    classes: NDArray[Any]
    vectors: Rows
    # A row for each vector and, like `bias`, an entry for each column. It may be sparse: see
    # `coefficient_table`.
    coef: Rows
    bias: Floats
    # Each vector's training row, where that is known.
    support: Indices | None = None
    # The stored calibrator, which turns scores into probabilities.
    link: Link | None = None
    multiclass: Multiclass = "ovo"

    @classmethod
    def from_fits(cls, task: Task, fits: Sequence[Certificate]) -> Self:
        """Join a fit for each of the task's problems."""
        if len(fits) == 1:
            beta = fits[0].problem.on_data(fits[0].fit.beta)
            coef = beta[support := np.flatnonzero(beta), None]
        else:
            rows = np.concatenate([fit.problem.data_rows for fit in fits])
            beta = np.concatenate([fit.fit.beta for fit in fits])
            columns = np.repeat(np.arange(len(fits)), [len(fit.fit.beta) for fit in fits])
            used, shape = np.flatnonzero(beta), (len(task.y), len(fits))
            table = sparse.csr_array((beta[used], (rows[used], columns[used])), shape)
            support = np.flatnonzero(np.diff(table.indptr))
            coef = coefficient_table(table[support], task.scheme)
        vectors, bias = taken(task.X, support), np.array([fit.fit.bias for fit in fits])
        return cls(task.kernel, task.classes, vectors, coef, bias, support, None, task.multiclass)

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(len(self.classes), self.multiclass)

    @property
    def vector_count(self) -> int:
        return int(self.coef.shape[0])

    def column_coef(self, index: int) -> Floats:
        """Each vector's coefficient in that column."""
        if isinstance(self.coef, np.ndarray):
            return self.coef[:, index]
        table, coef = self.coef.tocsc(), np.zeros(self.vector_count)
        stored = slice(*table.indptr[index : index + 2])
        coef[table.indices[stored]] = table.data[stored]
        return coef

    def column(self, index: int) -> Self:
        """A model that gives that column's scores alone, from its own vectors."""
        used = np.flatnonzero(own := self.column_coef(index))
        support = None if self.support is None else self.support[used]
        coef, bias = own[used, None], self.bias[[index]]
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

    def largest_sums(self, Z: Rows, *, single: bool = False) -> Floats:
        """For each column, the largest size of a sum at these rows."""
        sizes = (self.sums(rows, single=single).size for rows in self.blocks(Z))
        return np.max([size.max(axis=0, initial=0.0) for size in sizes], axis=0)

    def blocks(self, Z: Rows) -> Iterator[Rows]:
        """Z, as many rows at a time as have scores that are cheap to hold."""
        step = max(SCORES_AT_ONCE // len(self.bias), 1)
        return (Z[start : start + step] for start in range(0, Z.shape[0] or 1, step))

    def weights(self) -> Floats:
        """w = Σ coef · vector under the linear kernel, with a row for each feature."""
        return dense(self.vectors.T @ self.coef)

    def predict(self, Z: Rows) -> NDArray[Any]:
        """Each row's label or, of a regression, its estimate."""
        if not len(self.classes):
            return self.scores(Z)[:, 0]
        winners = [self.scheme.predict(self.scores(rows)) for rows in self.blocks(Z)]
        return self.classes[np.hstack(winners)]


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
