"""Read what a fitted object states about its training: its type, its settings and its kernel."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from svm_verify.adapters.attributes import attribute
from svm_verify.adapters.svm_type import svm_type
from svm_verify.core.arrays import Rows
from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Stated
from svm_verify.core.formulation import RANGES, Formulation, Learns
from svm_verify.formulations.catalogue import type_named, types_with
from svm_verify.formulations.linear import FREE, LinearSvr, refuse_other_problems
from svm_verify.formulations.tasks import make_kernel
from svm_verify.kernels.kernel import Kernel

KERNEL_SETTINGS = ("kernel", "gamma", "degree", "coef0")


def check_is_one_svm(svm: Any) -> None:
    name = type(svm).__name__
    if isinstance(svm, type) or not any(hasattr(svm, m) for m in ("predict", "decision_function")):
        raise InputError(
            "certify takes a model file's path, a fitted estimator or a trainer's mapping, "
            f"not {svm!r:.60}. To judge a class or a training function, use audit"
        )
    if any(hasattr(svm, part) for part in ("estimator", "estimators_", "regressor")):
        raise InputError(
            f"{name} wraps other models in a way that is not known: certify each SVM in it on the "
            "data that it saw"
        )
    is_linear = hasattr(svm, "fit_intercept") and not hasattr(svm, "kernel")
    if is_linear and (hasattr(svm, "nu") or not hasattr(svm, "loss")):
        raise InputError(
            f"{name} names no loss that is supported, and logistic regression, least squares and "
            "linear one-class models are not. If it is a linear SVM, give certify the mapping "
            '{"w": ..., "bias": ...} with its type, C and loss'
        )
    if hasattr(svm, "__sklearn_tags__") and not any(map(_is_learned, vars(svm).items())):
        raise InputError(f"this {name} is not fitted yet")


def _is_learned(item: tuple[str, Any]) -> bool:
    """Whether an attribute looks like a result of fitting.

    Hand-written estimators seldom end their names with an underscore.
    """
    name, value = item
    return name.endswith("_") or hasattr(value, "shape") or hasattr(value, "predict")


def kernel_of(svm: Any, rows: Rows, given: Mapping[str, Any]) -> Kernel:
    """The kernel that the object declares, unless `given` says otherwise."""
    own = {name: value for name in KERNEL_SETTINGS if (value := attribute(svm, name)) is not None}
    if isinstance(own.get("gamma"), str):
        resolved = (attribute(svm, name) for name in ("_gamma", "gamma_"))
        own["gamma"] = next((gamma for gamma in resolved if gamma is not None), own["gamma"])
    own.setdefault("kernel", "rbf" if "gamma" in {*own, *given} else "linear")
    return make_kernel(rows, **{**own, **given})


def stated_by(svm: Any, *, weighted: bool = False) -> Stated:
    """The object's own account of its training. `weighted` says that it had sample weights."""
    if hasattr(svm, "fit_intercept") and hasattr(svm, "loss") and not hasattr(svm, "kernel"):
        return _stated_by_linear(svm, weighted)
    # scikit-learn sets a C or nu that a type does not use to 0.
    settings = {name: attribute(svm, name) for name in RANGES}
    settings |= {name: settings[name] or None for name in ("C", "nu")}
    named = [name for name, value in settings.items() if value is not None]
    own = type_named(svm_type(type(svm), named, learns=_learns(svm, named)))
    types = [replace(own, **{name: settings[name] for name in own.settings})]
    if types[0] == own:
        types = types_with(own.learns, ())
    return Stated(
        tuple(types),
        _class_weight(svm, weighted) if own.learns is Learns.CLASSES else None,
        row_count=getattr(svm, "shape_fit_", [None])[0],
        feature_count=attribute(svm, "n_features_in_"),
    )


def _stated_by_linear(svm: Any, weighted: bool) -> Stated:
    names = ("penalty", "multi_class", "alpha", *LinearSvr().settings)
    given = {name: getattr(svm, name) for name in names if hasattr(svm, name)}
    classifies = hasattr(svm, "classes_") or "hinge" in str(given["loss"])
    kind = type_named(svm_type(type(svm), given, learns=None if classifies else Learns.NUMBERS))
    formulation = linear_type(kind, given)
    return Stated(
        (formulation,),
        _class_weight(svm, weighted) if classifies else None,
        feature_count=attribute(svm, "n_features_in_"),
        averages_loss=is_like_sgd(given),
    )


def is_like_sgd(parameters: Mapping[str, Any]) -> bool:
    """Whether `alpha` weighs the penalty against the mean loss, beside a bias that is free."""
    return isinstance(parameters.get("alpha"), Real) and "intercept_scaling" not in parameters


def linear_type(kind: Formulation, parameters: Mapping[str, Any]) -> Formulation:
    """The problem that scikit-learn's parameters state. For `is_like_sgd`, its C is 1/alpha."""
    settings = {name: parameters.get(name) for name in kind.settings}
    if is_like_sgd(parameters):
        alpha = parameters["alpha"]
        settings |= {"C": 1 / alpha if alpha else inf, "intercept_scaling": FREE}
    formulation = kind.stating(**settings)
    refuse_other_problems(parameters.get("penalty", "l2"), parameters.get("multi_class"))
    return formulation


def _learns(svm: Any, named: list[str]) -> Learns | None:
    """What kind of y the object was fitted on, if its attributes show that.

    What scikit-learn's attributes show. Elsewhere `epsilon` is as often a tolerance.
    """
    if attribute(svm, "classes_") is not None or attribute(svm, "dual_coef_") is None:
        return None
    if named == ["nu"] or named == ["nu", "epsilon"]:
        return Learns.NOTHING
    return Learns.NUMBERS if {"nu", "epsilon"} & set(named) else None


def _class_weight(svm: Any, weighted: bool) -> Mapping[Any, float] | str | None:
    given, used, classes = (
        attribute(svm, n) for n in ("class_weight", "class_weight_", "classes_")
    )
    used = attribute(svm, "_expanded_class_weight") if used is None else used
    if classes is None:
        return given
    if given == "balanced" and weighted and used is not None:
        # Libraries differ on whether it balances rows or their weights.
        return dict(zip(np.asarray(classes).tolist(), used, strict=True))
    if isinstance(given, Mapping):
        return {label: weight for label, weight in given.items() if label in list(classes)}
    return given
