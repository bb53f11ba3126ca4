"""Check the data and settings that users give, and make a `Task` of them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices, Rows, as_floats, as_rows, squared_norms
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Formulation, Learns
from svm_verify.core.schemes import Multiclass
from svm_verify.core.task import NO_CLASSES, SIGNS, Task
from svm_verify.formulations.catalogue import type_named
from svm_verify.formulations.linear import refuse_other_problems
from svm_verify.kernels.kernel import Kernel

# One-against-one solves k(k − 1)/2 problems: about 20,000 at this limit.
MOST_CLASSES = 200
# More fractional labels than this are measurements, not classes.
FEW_CLASSES = 5


def make_task(
    X: Any,
    y: Any = None,
    *,
    type: str | Formulation = "c-svc",
    kernel: str | Callable[[Any, Any], Any] | None = None,
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | str | None = None,
    multiclass: Multiclass | None = None,
    **settings: Any,
) -> Task:
    """A task to train on. `settings` are the type's own, such as C, nu and epsilon.

    Each keyword means what it does in scikit-learn, and has the same default.
    """
    rows, unstated = as_rows(X), type_named(type) if isinstance(type, str) else type
    formulation = unstated.stating(**settings).with_defaults()
    classes, targets = encode_targets(formulation, y, rows.shape[0])
    weight = checked_weights(sample_weight, len(targets), "sample_weight")
    if (only := formulation.only_kernel) and kernel not in (None, only):
        raise InputError(f"a model of type {formulation} has the {only} kernel, not {kernel!r}")
    kernel = (only or "rbf") if kernel is None else kernel
    resolved = make_kernel(rows, kernel, gamma, degree, coef0, weight)
    multiclass = checked_multiclass(multiclass, formulation)
    task = Task(rows, targets, classes, resolved, formulation, weight, None, multiclass)
    return with_class_weights(task, class_weight)


def refuse_constant_target(task: Task) -> Task:
    """Refuse a regression that its free bias alone fits exactly: y is likely the wrong column."""
    targets = task.y[task.weight > 0]
    if not len(task.classes) and np.ptp(targets) == 0 and next(task.problems()).sums:
        raise InputError(
            f"the target is constant: it is {targets[0]:g} in every row that has weight, so there "
            "is nothing to learn. In a table it is the last column, unless --label names another"
        )
    return task


def checked_multiclass(given: Multiclass | None, formulation: Formulation) -> Multiclass:
    refuse_other_problems(multi_class=given)
    if given not in (None, *get_args(Multiclass)):
        choices = ", ".join(get_args(Multiclass))
        raise InputError(f"multiclass must be one of {choices}, not {given!r}")
    return given or formulation.multiclass


def encode_targets(formulation: Formulation, y: Any, count: int) -> tuple[NDArray[Any], Any]:
    """The classes and the y of a task of this type."""
    if formulation.learns is Learns.NOTHING:
        return SIGNS, np.ones(count, dtype=np.intp)
    if y is None:
        raise InputError(f"a model of type {formulation} needs y as well as X")
    if formulation.learns is Learns.CLASSES:
        return encode_labels(y, count)
    targets = as_floats(y, "a regression model's y")
    if targets.shape not in ((count,), (count, 1)) or not np.isfinite(targets).all():
        raise InputError(f"y must hold one finite number for each of the {count} rows")
    return NO_CLASSES, targets.ravel()


def with_class_weights(task: Task, given: Mapping[Any, float] | str | None) -> Task:
    """Resolve class weights, and refuse a class that is left with no weight."""
    if task.formulation.learns is not Learns.CLASSES:
        if given is not None:
            raise InputError(f"a model of type {task.formulation} has no class_weight")
        return task
    totals = np.bincount(task.y, task.sample_weight)
    task = replace(task, class_weight=_class_weights(given, task.classes, totals))
    weightless = task.classes[np.bincount(task.y, task.weight > 0) == 0]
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


def checked_weights(values: Any, count: int, name: str) -> Floats | None:
    if values is None:
        return None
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
