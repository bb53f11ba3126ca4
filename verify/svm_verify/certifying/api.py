"""Judge one trained model against the data that it was trained on."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from svm_verify.certifying.files import certify_file
from svm_verify.certifying.training import Training
from svm_verify.core.findings import Result
from svm_verify.core.schemes import Multiclass
from svm_verify.formats.models.foreign import refuse_foreign_object
from svm_verify.formats.models.model_file import read_model
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.stopping import DEFAULT_TOL


def certify(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    type: str | None = None,
    C: float | None = None,
    nu: float | None = None,
    epsilon: float | None = None,
    loss: str | None = None,
    fit_intercept: bool | None = None,
    intercept_scaling: float | None = None,
    multiclass: Multiclass | None = None,
    class_weight: Mapping[Any, float] | str | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    kernel: str | Callable[[Any, Any], Any] | None = None,
    gamma: float | str | None = None,
    degree: int | None = None,
    coef0: float | None = None,
    tol: float = DEFAULT_TOL,
    precision: str = "double",
) -> Result:
    """Is `model` the optimum of its training problem, to within `tol`?

    `model` is a fitted estimator with any wrappers around it, a trainer's mapping, or the path of a
    LIBSVM, LIBLINEAR, ONNX or JSON file. X, y, `sample_weight` and `groups` are what it was fitted
    with.
    A setting left out is read from the model; failing that C, nu and epsilon are inferred, and
    the result's notes say so.
    """
    named = {"kernel": kernel, "gamma": gamma, "degree": degree, "coef0": coef0}
    kernel_settings = {name: value for name, value in named.items() if value is not None}
    bar = Bar.of(tol, precision)
    settings: dict[str, Any] = {"C": C, "nu": nu, "epsilon": epsilon}
    settings |= {
        "loss": loss,
        "fit_intercept": fit_intercept,
        "intercept_scaling": intercept_scaling,
    }
    training = Training(
        X, y, bar, sample_weight, class_weight, type, settings, kernel_settings, multiclass
    )
    if not isinstance(model, str | os.PathLike):
        from svm_verify.certifying.whole import certify_in_memory

        refuse_foreign_object(model)
        result = certify_in_memory(model, training, groups)
    else:
        result = certify_file(os.fspath(model), read_model(model), training)
    return replace(result, command="certify")
