"""Read the coefficients in a fitted object's attributes.

scikit-learn's layout has a fixed meaning, so it is taken at its word. Other attributes have
none (`alpha` may be a learning rate, `b` may be subtracted), so a reading of them counts only
if it reproduces the object's own outputs.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.adapters.coefficients import read_coefficients
from svm_verify.adapters.shapes import (
    OutputError,
    as_array,
    as_numbers,
    as_table,
    is_empty,
    on_host,
)
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.evidence import Evidence
from svm_verify.core.schemes import OneVsRest
from svm_verify.core.task import Task
from svm_verify.formats.models.libsvm_layout import columns_of_slots
from svm_verify.formats.records import class_indices
from svm_verify.tolerances.bar import Bar

# Each is also looked for with an underscore before or after it.
MULTIPLIERS = ("alpha", "alphas", "a", "dual_coef", "lambdas", "lagr_multipliers", "multipliers")
SUPPORT = ("support", "support_indices", "support_idx", "sv_indices", "sv_idx", "sv")
VECTORS = ("support_vectors", "sv", "sv_X", "X_sv", "sv_x")
WEIGHTS = ("w", "W", "weights", "coef")
BIASES = ("b", "bias", "intercept", "w0", "rho", "threshold")
NOT_OFFERED = (AttributeError, NotImplementedError, ValueError, RuntimeError)


def attribute(fitted: Any, name: str) -> Any:
    """An attribute's value, or None if it is absent or is a property that does not apply to this
    fit.
    """
    with suppress(*NOT_OFFERED):
        return getattr(fitted, name)
    return None


def fitted_attributes(fitted: Any, task: Task) -> dict[str, Any]:
    """Those of scikit-learn's fitted attributes that the object has, even if they are None."""
    names = ["classes_", "n_features_in_", "n_support_", "support_", "dual_coef_", "intercept_"]
    found = {}
    for name in names + ["support_vectors_"] * task.kernel.has_formula:
        with suppress(*NOT_OFFERED):
            value = getattr(fitted, name)
            found[name] = None if value is None else as_array(value, name)
    if not task.has_labels:
        found.pop("classes_", None)
    elif (classes := found.get("classes_")) is not None:
        found["classes_"] = class_indices(classes.ravel().tolist(), task.classes.tolist())
    return found


def declared_coefficients(fitted: Any, task: Task) -> Evidence | None:
    """The coefficients of an object laid out like scikit-learn's SVC, or its LinearSVC."""
    class_count = max(len(task.classes), 2)
    dual, bias = attribute(fitted, "dual_coef_"), attribute(fitted, "intercept_")
    if bias is None:
        return None
    # With more than two classes, scikit-learn's pairs are positive for the earlier class.
    is_by_pair = class_count > 2 and not isinstance(task.scheme, OneVsRest)
    sign = -1 if is_by_pair else 1
    bias = sign * as_numbers(bias, "intercept_")
    # Without a bias, LinearSVC has one 0 for all its classes.
    given = {"bias": bias if np.ndim(bias) else np.full(task.column_count, bias)}
    w = attribute(fitted, "coef_") if task.kernel.name == "linear" else None
    if w is not None and (np.ndim(on_host(w)) == 2 or task.formulation.judged_by_objective):
        given["w"] = sign * as_numbers(w, "coef_").T
        if dual is not None and given["w"].shape != (due := (task.X.shape[1], task.column_count)):
            given["w"] = np.full(due, np.nan)  # Beside coefficients, that is a w which is wrong.
    if dual is None:
        return read_coefficients(given, task) if "w" in given and not is_by_pair else None
    places = _places(fitted, task)
    if is_empty(dual):
        return read_coefficients({**given, "support": [], "coef": []}, task)
    dual = as_numbers(dual, "dual_coef_")
    is_signed = hasattr(fitted, "decision_function_shape") or not task.has_labels
    unsigned = (dual >= 0).all() and not is_signed
    due_rows = class_count - 1 if is_by_pair else task.column_count
    if dual.shape[:-1] != (due_rows,) or not places or unsigned:
        return None
    coef = dual.T
    if is_by_pair:
        if (counts := attribute(fitted, "n_support_")) is None:
            return None
        counts = as_table(as_array(counts, "n_support_"), "n_support_", class_count).ravel()
        if counts.sum() != len(coef):
            raise OutputError(f"dual_coef_ has {len(coef)} columns, but n_support_ is {counts}")
        coef = columns_of_slots(coef, counts.astype(np.intp))
    return read_coefficients({**given, **places, "coef": coef}, task)


def _places(fitted: Any, task: Task) -> dict[str, Any]:
    places = {"support": attribute(fitted, "support_")}
    if task.kernel.has_formula:
        vectors = attribute(fitted, "support_vectors_")
        # scikit-learn keeps none if it was given the kernel as a function.
        is_withheld = callable(attribute(fitted, "kernel")) and is_empty(vectors)
        places["vectors"] = None if is_withheld else vectors
    return {key: value for key, value in places.items() if value is not None}


def confirmed_coefficients(
    fitted: Any, task: Task, probes: Rows, outputs: Evidence
) -> Evidence | None:
    """A reading of a hand-written two-class model that gives the outputs it gave."""
    if len(task.classes) > 2:
        return None
    confirmed = []
    is_linear = task.formulation.judged_by_objective
    readings = _readings(fitted, task, with_w=outputs.scores is not None)
    for reading in chain(readings, _linear_readings(fitted, task) if is_linear else ()):
        sums, size = _sums(reading, task, probes)
        assert reading.bias is not None
        if outputs.scores is not None:
            error = np.abs(sums + reading.bias - outputs.scores)
            if (error <= Bar().score_allowance(size, reading.bias)).all():
                confirmed.append((error.max(), reading))
        elif _labels_settle(sums.ravel(), reading.bias[0], outputs.labels):
            return reading
        elif reading.w is not None and np.array_equal(
            sums + reading.bias > 0, np.c_[outputs.labels]
        ):
            confirmed.append((0.0, reading))
    # A tiny bias fits under either sign.
    best = min(confirmed, key=lambda fit: fit[0])[1] if confirmed else None
    has_no_bias = is_linear and best and not (np.any(best.bias) or _arrays(fitted, BIASES))
    return Evidence(w=best.w) if best and has_no_bias else best


def _labels_settle(sums: Floats, bias: float, labels: Indices | None) -> bool:
    """Whether the labels agree with this bias, and rule out its negative."""
    if labels is None or len(set(labels)) < 2:
        return False
    return np.array_equal(sums + bias > 0, labels) and not np.array_equal(sums - bias > 0, labels)


def _readings(fitted: Any, task: Task, *, with_w: bool) -> Iterator[Evidence]:
    """Each way to read a hand-written model's attributes as coefficients and a bias.

    Labels cannot confirm the length of w, which primal solvers often normalise.
    """
    places: list[dict[str, Any]] = [{}]
    places += [{"support": value} for value in _arrays(fitted, SUPPORT)]
    places += [{"vectors": value} for value in _arrays(fitted, VECTORS)]
    shapes = [
        {meaning: values, **place}
        for values in _arrays(fitted, MULTIPLIERS)
        for meaning, place in product(("alpha", "coef"), places)
    ]
    if with_w and task.kernel.name == "linear":
        shapes += [{"w": values} for values in _arrays(fitted, WEIGHTS)]
    for shape, bias, sign in product(shapes, _arrays(fitted, BIASES), (1, -1)):
        with suppress(OutputError):
            reading = read_coefficients({**shape, "bias": sign * bias}, task)
            if reading.support is None or np.isin(reading.support, range(len(task.y))).all():
                yield reading


def _linear_readings(fitted: Any, task: Task) -> Iterator[Evidence]:
    """Each way to read w and a bias, which may be absent, or be the first or last of the weights.

    Labels may confirm these, unless w has length 1 and so may have been normalised.
    """
    features, biases = task.X.shape[1], _arrays(fitted, BIASES)
    for w in map(np.ravel, _arrays(fitted, (*WEIGHTS, "weight", "theta", "beta"))):
        splits = [(w, bias) for bias in biases or [np.zeros(1)]]
        for (own, bias), sign in product([*splits, (w[:-1], w[-1:]), (w[1:], w[:1])], (1, -1)):
            if len(own) == features and bias.size == 1 and not np.isclose(own @ own, 1, 0, 1e-12):
                yield read_coefficients({"w": own, "bias": sign * bias}, task)


def _arrays(fitted: Any, names: tuple[str, ...]) -> list[NDArray[Any]]:
    found = []
    for name, form in product(names, ("{}", "{}_", "_{}")):
        with suppress(OutputError, TypeError):
            array = as_array(attribute(fitted, form.format(name)), name)
            if array.dtype.kind in "biuf":
                found.append(array)
    return found


def _sums(reading: Evidence, task: Task, probes: Rows) -> tuple[Floats, Floats]:
    if reading.coef is None:
        return probes @ reading.w, abs(probes) @ abs(reading.w)  # type: ignore[arg-type, operator]
    return reading.model(task).sums(probes)[:2]
