"""LIBLINEAR's own Python interface."""

import math
from typing import Any

import numpy as np
from liblinear import liblinearutil
from scipy import sparse as scipy_sparse

# Newton's method for the squared losses, and coordinate descent on the dual for the plain ones.
SOLVERS = {
    "squared_hinge": 2,
    "hinge": 3,
    "squared_epsilon_insensitive": 11,
    "epsilon_insensitive": 13,
}
# Its tolerance is relative to the first gradient, so it must be far below the audit's.
TOL = 1e-8


def classifier(
    X: Any,
    y: Any,
    *,
    C: float,
    loss: str,
    fit_intercept: bool,
    intercept_scaling: float,
    class_weight: dict[float, float] | None,
    n_classes: int,
    sparse: bool,
) -> dict[str, Any]:
    weights = "".join(f" -w{int(label)} {w}" for label, w in (class_weight or {}).items())
    model = _train(X, y, f"-c {C}{weights}", loss, fit_intercept, intercept_scaling)
    # Its columns are in the order that the classes were first seen.
    order = np.argsort(model.get_labels())
    return _shown(model, order[1:] if n_classes == 2 else order)


def regressor(
    X: Any,
    y: Any,
    *,
    C: float,
    epsilon: float,
    loss: str,
    fit_intercept: bool,
    intercept_scaling: float,
    sparse: bool,
) -> dict[str, Any]:
    return _shown(_train(X, y, f"-c {C} -p {epsilon}", loss, fit_intercept, intercept_scaling), [0])


def _train(X: Any, y: Any, options: str, loss: str, fit_intercept: bool, B: float) -> Any:
    if fit_intercept and math.isinf(B) and not loss.startswith("squared"):
        raise NotImplementedError("LIBLINEAR frees the bias only under a squared loss")
    if fit_intercept:
        options += " -B 1 -R" if math.isinf(B) else f" -B {B}"
    rows = scipy_sparse.csr_matrix(X, copy=True)
    return liblinearutil.train(y, rows, f"-q -s {SOLVERS[loss]} -e {TOL} {options}")


def _shown(model: Any, columns: Any) -> dict[str, Any]:
    w, bias = zip(*(model.get_decfun(int(column)) for column in columns), strict=True)

    def predict(Z: Any) -> Any:
        return liblinearutil.predict([], scipy_sparse.csr_matrix(Z, copy=True), model, "-q")[0]

    return {"w": np.transpose(w), "bias": bias, "predict": predict}


target = {"linear-svc": classifier, "linear-svr": regressor}
