"""Check an estimator's settings and weights, and turn its words into numbers."""

from collections.abc import Callable, Mapping
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.sparsefuncs import mean_variance_axis

from .smo import Array

KERNELS = ("linear", "rbf", "poly", "sigmoid", "precomputed")


def _among(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def _number(value: Any) -> bool:
    return isinstance(value, Real) and isfinite(value)


REQUIREMENTS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "C": ("positive (inf for a hard margin)", lambda v: (_number(v) and v > 0) or v == inf),
    "kernel": (f"a function or one of {KERNELS}", lambda v: callable(v) or _among(v, *KERNELS)),
    "degree": ("a whole number, 0 or more", lambda v: _number(v) and v >= 0 and v == int(v)),
    "gamma": (
        '"scale", "auto" or a finite number that is not negative',
        lambda v: _among(v, "scale", "auto") or (_number(v) and v >= 0),
    ),
    "coef0": ("a finite number", _number),
    # The violation of the untrained model is 2.
    "tol": ("above 0 and below 2", lambda v: _number(v) and 0 < v < 2),
    "class_weight": (
        'None, "balanced" or a mapping from labels to weights',
        lambda v: v is None or _among(v, "balanced") or isinstance(v, Mapping),
    ),
    "max_iter": (
        "a positive integer, or -1 for no limit",
        lambda v: isinstance(v, Integral) and (int(v) > 0 or v == -1),
    ),
    "decision_function_shape": ('"ovr" or "ovo"', lambda v: _among(v, "ovr", "ovo")),
    "break_ties": ("True or False", lambda v: isinstance(v, bool | np.bool_)),
}


def check_settings(settings: Mapping[str, Any]) -> None:
    for name, (requirement, holds) in REQUIREMENTS.items():
        if name in settings and not holds(settings[name]):
            raise ValueError(f"{name} must be {requirement}, not {settings[name]!r}")


def check_not_ragged(X: Any) -> None:
    if isinstance(X, list | tuple) and len(lengths := {np.size(row) for row in X}) > 1:
        raise ValueError(f"X is ragged: its rows have from {min(lengths)} to {max(lengths)} values")


def checked_weights(values: Any, count: int, name: str) -> Array:
    weight = np.ones(count) if values is None else np.asarray(values, dtype=float)
    if weight.shape != (count,):
        raise ValueError(f"{name} must have shape ({count},), not {weight.shape}")
    if not (np.isfinite(weight).all() and weight.min() >= 0 and weight.any()):
        raise ValueError(f"{name} must be finite, not negative and not all zero")
    return weight


def class_weights(setting: Any, classes: Array, totals: Array) -> Array:
    """One weight for each class. "balanced" evens out the classes' `totals` of sample weight."""
    if setting == "balanced":
        return totals.mean() / np.where(totals > 0, totals, inf)
    given, labels = setting or {}, classes.tolist()
    # A fold of a cross-validation may lack a class, so a spare label alone is no mistake.
    if (unknown := set(given) - set(labels)) and set(labels) - set(given):
        raise ValueError(f"class_weight names {unknown}, but the classes are {labels}")
    return checked_weights([given.get(label, 1) for label in labels], len(labels), "class_weight")


def numeric_gamma(setting: float | str, X: Any, weight: Array) -> float:
    """With d features, "auto" is 1/d and "scale" is 1/(d · variance of all entries)."""
    if not isinstance(setting, str):
        return float(setting)
    variance = _variance(X, weight) if setting == "scale" else 1.0
    return 1 / (X.shape[1] * variance) if variance > 0 else 1.0


def _variance(X: Any, weight: Array) -> float:
    """Weighted by row, so that a weight of 2 equals a repeated row."""
    if sparse.issparse(X):
        means, variances = mean_variance_axis(X, axis=0, weights=weight)
    else:
        means = np.average(X, axis=0, weights=weight)
        variances = np.average((X - means) ** 2, axis=0, weights=weight)
    return float(variances.mean() + means.var())
