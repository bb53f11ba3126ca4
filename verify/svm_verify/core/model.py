"""A trained one-against-one classifier, and its vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.link import Link
from svm_verify.core.problem import Fit
from svm_verify.core.task import Task, class_pairs
from svm_verify.kernels.kernel import Kernel, Sums


@dataclass(frozen=True, eq=False)
class Model:
    """`coef` has a row for each vector and, like `bias`, a column for each of `class_pairs`.

    `support` gives each vector's training row, where that is known. `link` is the stored
    calibrator, which turns scores into probabilities.
    """

    kernel: Kernel
    classes: NDArray[Any]
    vectors: Rows
    coef: Floats
    bias: Floats
    support: Indices | None = None
    link: Link | None = None

    @classmethod
    def from_fits(cls, task: Task, fits: Sequence[Fit]) -> Self:
        """Join one fit for each of `task.pairs()`."""
        rows = [task.rows_of(*pair) for pair in class_pairs(len(task.classes))]
        used = [own[fit.beta != 0] for own, fit in zip(rows, fits, strict=True)]
        support = np.flatnonzero(np.bincount(np.concatenate(used)))
        coef = np.zeros((len(support), len(fits)))
        for column, (own, fit) in enumerate(zip(used, fits, strict=True)):
            coef[np.searchsorted(support, own), column] = fit.beta[fit.beta != 0]
        bias = np.array([fit.bias for fit in fits])
        return cls(task.kernel, task.classes, task.X[support], coef, bias, support)

    def sums(self, Z: Rows, *, single: bool = False) -> Sums:
        """The scores without their bias, and the size of those sums."""
        return self.kernel.sums(
            self.kernel.against(Z, self.support), self.vectors, self.coef, single=single
        )

    def scores(self, Z: Rows) -> Floats:
        """f(z), with a column for each class pair."""
        return (
            self.kernel.times(self.kernel.against(Z, self.support), self.vectors, self.coef)
            + self.bias
        )

    def predict(self, Z: Rows) -> NDArray[Any]:
        """The class with most votes; a tie goes to the first, as in LIBSVM."""
        return self.classes[wins(self.scores(Z), len(self.classes)).argmax(axis=1)]


def wins(scores: Floats, class_count: int) -> Indices:
    """Each class's votes at each row. A score of 0 votes for the earlier class."""
    return votes(scores > 0, scores <= 0, class_count)


def votes(
    for_positive: NDArray[np.bool_], for_negative: NDArray[np.bool_], class_count: int
) -> Indices:
    """Count each class's wins, given for each row and pair which side gets a vote."""
    count = np.zeros((len(for_positive), class_count), dtype=np.intp)
    for column, (negative, positive) in enumerate(class_pairs(class_count)):
        count[:, positive] += for_positive[:, column]
        count[:, negative] += for_negative[:, column]
    return count
