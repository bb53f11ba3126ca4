"""A classification task as users state it, and its one-against-one binary problems."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows, as_floats, as_rows, squared_norms
from svm_verify.core.errors import InputError
from svm_verify.core.problem import Problem
from svm_verify.kernels.kernel import Kernel

# One-against-one solves k(k − 1)/2 problems: about 20,000 at this limit.
MOST_CLASSES = 200
# More fractional labels than this are measurements, not classes.
FEW_CLASSES = 5


class Pair(NamedTuple):
    """Classes `negative` < `positive` (as indices), their rows in the task, and their dual."""

    negative: int
    positive: int
    rows: Indices
    problem: Problem


def class_pairs(class_count: int) -> list[tuple[int, int]]:
    """The order of one-against-one columns. In every pair the later class is +1."""
    return list(combinations(range(class_count), 2))


@dataclass(frozen=True, eq=False)
class Task:
    """Checked data and settings. Row i has label `classes[y[i]]`; `classes` is sorted."""

    X: Rows
    y: Indices
    classes: NDArray[Any]
    kernel: Kernel
    C: float
    sample_weight: Floats | None = None
    class_weight: Floats | None = None

    @cached_property
    def row_C(self) -> Floats:
        """Cᵢ: C times the row's weights. A row of weight 0 has Cᵢ = 0, even if C = ∞."""
        weight = np.ones(len(self.y)) if self.sample_weight is None else self.sample_weight
        if self.class_weight is not None:
            weight = weight * self.class_weight[self.y]
        return np.where(weight > 0, self.C, 0.0) * weight

    @property
    def weight_by_label(self) -> dict[Any, float] | None:
        """The class weights as scikit-learn takes them."""
        if self.class_weight is None:
            return None
        return dict(zip(self.classes.tolist(), self.class_weight.tolist(), strict=True))

    @property
    def pair_count(self) -> int:
        return math.comb(len(self.classes), 2)

    def rows_of(self, negative: int, positive: int) -> Indices:
        return np.flatnonzero((self.y == negative) | (self.y == positive))

    def pairs(self) -> Iterator[Pair]:
        for negative, positive in class_pairs(len(self.classes)):
            rows = self.rows_of(negative, positive)
            signs = np.where(self.y[rows] == positive, 1.0, -1.0)
            problem = Problem.classification(self.X, signs, self.row_C[rows], self.kernel, rows)
            yield Pair(negative, positive, rows, problem)

    def subset(self, rows: Indices) -> "Task":
        """The same settings on some of the rows, which must include every class."""
        weight = None if self.sample_weight is None else self.sample_weight[rows]
        X, y = self.kernel.rows(self.X, rows), self.y[rows]
        return Task(X, y, self.classes, self.kernel, self.C, weight, self.class_weight)


def make_task(
    X: Any,
    y: Any,
    *,
    C: float = 1.0,
    kernel: str | Callable[[Any, Any], Any] = "rbf",
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | str | None = None,
) -> Task:
    """Check users' data and settings, which mean what they mean in scikit-learn's SVC."""
    rows = as_rows(X)
    classes, indices = encode_labels(y, rows.shape[0])
    if not C > 0:
        raise InputError(f"C must be positive (inf for a hard margin), not {C}")
    weight = (
        None
        if sample_weight is None
        else checked_weights(sample_weight, len(indices), "sample_weight")
    )
    task = Task(
        rows,
        indices,
        classes,
        make_kernel(rows, kernel, gamma, degree, coef0, weight),
        float(C),
        weight,
        _class_weights(class_weight, classes, np.bincount(indices, weight)),
    )
    weightless = classes[np.bincount(indices, task.row_C > 0) == 0]
    if weightless.size:
        raise InputError(f"every row of class {weightless.tolist()[0]!r} has weight 0")
    return task


def make_kernel(
    X: Rows,
    kernel: str | Callable[[Any, Any], Any],
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    sample_weight: Floats | None = None,
) -> Kernel:
    """Resolve a kernel's settings on its training rows."""
    if callable(kernel):
        return Kernel("callable", function=kernel)
    if kernel == "precomputed" and X.shape[0] != X.shape[1]:
        raise InputError(f"a precomputed kernel must be a square Gram matrix, not {X.shape}")
    if isinstance(gamma, str):
        if gamma not in ("scale", "auto"):
            raise InputError(f'gamma must be a number, "scale" or "auto", not {gamma!r}')
        needs_variance = gamma == "scale" and kernel not in ("linear", "precomputed")
        variance = _variance(X, sample_weight) if needs_variance else 1.0
        gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
    return Kernel(kernel, float(gamma), degree, float(coef0))


def _variance(X: Rows, weight: Floats | None) -> float:
    """Of all entries, weighted by row so that a weight of 2 equals a repeated row."""
    mean = np.average(X.mean(axis=1), weights=weight)
    if isinstance(X, np.ndarray):
        return float(np.average(squared_norms(X - mean), weights=weight) / X.shape[1])
    return float(np.average(squared_norms(X), weights=weight) / X.shape[1] - mean**2)


def encode_labels(y: Any, row_count: int) -> tuple[NDArray[Any], Indices]:
    labels = np.asarray(y)
    if labels.shape not in ((row_count,), (row_count, 1)):
        raise InputError(f"X has {row_count} rows but y has shape {labels.shape}")
    try:
        classes, indices = np.unique(labels.ravel(), return_inverse=True)
    except TypeError as error:
        raise InputError(f"y has missing labels, or mixes kinds of label: {error}") from error
    if (classes != classes).any():
        raise InputError("y contains NaN")
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes.tolist()[0]!r}; an SVM needs two")
    continuous = classes.dtype.kind == "f" and (classes % 1).any() and len(classes) > FEW_CLASSES
    if continuous or len(classes) > MOST_CLASSES:
        why = "some are fractions" if continuous else f"the limit is {MOST_CLASSES} classes"
        raise InputError(
            f"y has {len(classes)} distinct values in {row_count} rows, so it looks continuous "
            f"({why}). In a table the label is the last column, unless --label names another"
        )
    return classes, indices


def checked_weights(values: Any, count: int, name: str) -> Floats:
    weight = as_floats(values, name)
    if weight.shape != (count,):
        raise InputError(f"{name} must have shape ({count},), not {weight.shape}")
    if not (np.isfinite(weight).all() and (weight >= 0).all() and weight.any()):
        raise InputError(f"{name} must be finite, not negative and not all zero")
    return weight


def _class_weights(
    given: Mapping[Any, float] | str | None, classes: NDArray[Any], totals: NDArray[Any]
) -> Floats | None:
    if given is None:
        return None
    if isinstance(given, str):
        if given != "balanced":
            raise InputError(f'class_weight must be a mapping or "balanced", not {given!r}')
        return np.asarray(totals.mean() / np.where(totals > 0, totals, np.inf))
    labels = classes.tolist()
    if unknown := [label for label in given if label not in labels]:
        raise InputError(f"class_weight names {unknown[0]!r}, but the classes are {labels}")
    return checked_weights([given.get(label, 1.0) for label in labels], len(labels), "class_weight")
