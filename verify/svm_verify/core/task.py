"""A training task as users state it, and the columns that it splits into."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.columns import Part, row_bounds
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.core.problem import Problem
from svm_verify.core.schemes import REST, Multiclass, Scheme, scheme_of
from svm_verify.kernels.kernel import Kernel

# The classes of a regression, and those of a one-class model: outliers and inliers.
NO_CLASSES = np.empty(0)
SIGNS = np.array([-1, 1])


@dataclass(frozen=True, eq=False)
class Task:
    """Checked data and settings. `make_task` builds one from what users give."""

    X: Rows
    # Each row's index into `classes` or, where there are none, its target.
    y: NDArray[Any]
    classes: NDArray[Any]
    kernel: Kernel
    formulation: Formulation
    sample_weight: Floats | None = None
    class_weight: Floats | None = None
    multiclass: Multiclass = "ovo"

    @cached_property
    def scheme(self) -> Scheme:
        return scheme_of(len(self.classes), self.multiclass)

    @property
    def column_count(self) -> int:
        return len(self.scheme.columns)

    @property
    def has_labels(self) -> bool:
        """Whether y tells the rows' classes. That of a one-class task does not."""
        return self.formulation.learns is Learns.CLASSES

    @property
    def labels(self) -> NDArray[Any]:
        """y as users give it."""
        return self.classes[self.y] if len(self.classes) else self.y

    @property
    def C(self) -> float:
        """The bound on a row of weight 1, which is 1 for the types that have no C."""
        return float(self.formulation.settings.get("C") or 1.0)

    @cached_property
    def weight(self) -> Floats:
        """Each row's sample weight times the weight of its class."""
        if self.class_weight is None:
            return self.sample_weights
        return self.sample_weights * self.class_weight[self.y]

    @property
    def row_C(self) -> Floats:
        return row_bounds(self.C, self.weight)

    @cached_property
    def sample_weights(self) -> Floats:
        """`sample_weight`, or 1 for each row."""
        return np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight

    @property
    def weight_by_label(self) -> dict[Any, float] | None:
        """The class weights as scikit-learn takes them."""
        if self.class_weight is None:
            return None
        return dict(zip(self.classes.tolist(), self.class_weight.tolist(), strict=True))

    def with_settings(self, **settings: Any) -> Self:
        """The same task with other values of C, nu and the like. None leaves one to be inferred."""
        return replace(self, formulation=replace(self.formulation, **settings))

    @cached_property
    def parts(self) -> list[Part]:
        """What each column of scores is trained on."""
        whole, spans = self._all_parts
        labels = dict(enumerate(self.classes.tolist())) | {REST: None}
        return [
            whole.column(span, tuple(labels[side] for side in column))
            for span, column in zip(spans, self.scheme.columns, strict=True)
        ]

    @cached_property
    def _all_parts(self) -> tuple[Part, list[slice]]:
        """The parts end to end, and where each lies. Thousands of pairs are slow to make singly."""
        scheme, weighted = self.scheme, self.class_weight is not None
        rows, sizes = scheme.rows(self.y)
        positive = np.array([column[1] if column else REST for column in scheme.columns])
        positive = positive.repeat(sizes) if len(sizes) > 1 else positive
        y, weight = self.y[rows], self.sample_weights[rows]
        if self.class_weight is not None:
            weight *= scheme.class_weights(self.class_weight, y, positive)
        whole = Part(self.X, rows, self.kernel, scheme.targets(y, positive), weight, (), weighted)
        return whole, [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]

    def problems(self) -> Iterator[Problem]:
        if self.column_count == 1 or not self.formulation.poses_row_by_row:
            return map(self.formulation.problem, self.parts)
        whole, spans = self._all_parts
        return self.formulation.problem(whole).split(spans)

    def subset(self, rows: Indices) -> Self:
        """The same settings on some of the rows. See `keeps_every_class`."""
        weight = None if self.sample_weight is None else self.sample_weight[rows]
        return replace(self, X=self.kernel.rows(self.X, rows), y=self.y[rows], sample_weight=weight)

    def keeps_every_class(self, rows: Indices) -> bool:
        """Whether those rows leave something to learn: some weight, and some of each class."""
        kept = self.y[rows][self.weight[rows] > 0]
        return kept.size > 0 and (not len(self.classes) or bool(np.isin(self.y, kept).all()))
