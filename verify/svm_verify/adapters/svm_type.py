"""Tell which type of SVM a class is, from its scikit-learn tags and its parameters."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from svm_verify.core.formulation import Learns

SUPERVISED = ("classifier", "regressor")


def tags_of(kind: type) -> Any:
    """The class's scikit-learn tags, or None if it has none or cannot be built to show them."""
    with suppress(AttributeError, TypeError):
        return kind().__sklearn_tags__() if hasattr(kind, "__sklearn_tags__") else None
    return None


def role_of(kind: type) -> str | None:
    """What the class tells scikit-learn that it is, such as "regressor"."""
    return getattr(tags_of(kind), "estimator_type", None) or getattr(kind, "_estimator_type", None)


def svm_type(kind: type, parameters: Collection[str], *, learns: Learns | None = None) -> str:
    """Such as "nu-svr". `learns` is what a class with no tags was seen to fit."""
    role = role_of(kind)
    regresses = learns is Learns.NUMBERS or role == "regressor"
    if role == "outlier_detector" or (learns is Learns.NOTHING and role not in SUPERVISED):
        return "one-class"
    # A choice of loss marks LIBLINEAR's problems and the gradient solvers, which are not LIBSVM's.
    if "loss" in parameters and "fit_intercept" in parameters:
        return "linear-svr" if regresses else "linear-svc"
    if regresses:
        return "nu-svr" if "nu" in parameters else "epsilon-svr"
    return "nu-svc" if "nu" in parameters and "C" not in parameters else "c-svc"
