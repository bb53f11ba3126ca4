"""LIBSVM, through its own Python binding."""

import math
import tempfile
from functools import partial
from typing import Any

import numpy as np
from libsvm import svmutil
from scipy.sparse import csr_matrix

from svm_verify.formats.models.libsvm_layout import columns_of_slots

KERNEL_TYPES = {"linear": 0, "poly": 1, "rbf": 2, "sigmoid": 3, "precomputed": 4}
SVM_TYPES = {"c-svc": 0, "nu-svc": 1, "one-class": 2, "epsilon-svr": 3, "nu-svr": 4}


def target(
    X: Any,
    y: Any,
    *,
    type: str,
    kernel: str,
    C: float = 1.0,
    nu: float = 0.5,
    epsilon: float = 0.1,
    gamma: float,
    degree: int,
    coef0: float,
    class_weight: dict[float, float] | None,
    n_classes: int,
    sparse: bool,
    precomputed: bool,
    tol: float,
    cache_mb: float = 100.0,
    raw_labels: bool = False,
    reload: bool = False,
    saved: bool = False,
) -> dict[str, Any]:
    def rows(table: Any) -> Any:
        if sparse:
            return csr_matrix(table)
        # A precomputed row starts with its own number, counting from 1.
        return [[i + 1, *row] if precomputed else row for i, row in enumerate(table.tolist())]

    options = f"-q -t {KERNEL_TYPES[kernel]} -c {C} -g {gamma} -d {degree} -r {coef0} -e {tol}"
    options += f" -s {SVM_TYPES[type]} -n {nu} -p {epsilon} -m {cache_mb}"
    if class_weight and type != "c-svc":
        raise NotImplementedError("LIBSVM has class weights for C-SVC only")
    options += "".join(f" -w{label:.0f} {weight}" for label, weight in (class_weight or {}).items())
    # Classes are numbered as they are first met, and a pair is positive for its earlier class.
    # So sorted rows give the usual order of pairs, except that +1 always comes before −1.
    is_sorted = n_classes > 2 or raw_labels
    order = np.argsort(y, kind="stable") if is_sorted else np.arange(len(y))
    sign = -1 if is_sorted else 1
    table = X[order][:, order] if precomputed else X[order]
    problem = svmutil.svm_problem(y[order], rows(table), isKernel=precomputed)
    model = svmutil.svm_train(problem, options)
    support = order[np.array(model.get_sv_indices(), dtype=np.intp) - 1]
    slots = np.array(model.get_sv_coef())
    if saved or reload:
        model = _saved_and_loaded(model)

    def run(Z: Any) -> Any:
        return svmutil.svm_predict([], rows(Z[:, order] if precomputed else Z), model, "-q")

    return {
        "support": support,
        "coef": columns_of_slots(slots, model.nSV[:n_classes]) if is_sorted else slots,
        "bias": -sign * np.array(model.rho[: max(math.comb(n_classes, 2), 1)]),
        "decision": lambda Z: sign * np.array(run(Z)[2]),
        "predict": lambda Z: run(Z)[0],
    }


# The trained coefficients, with the predictions of the model file that holds them.
through_its_file = partial(target, saved=True)


def _saved_and_loaded(model: Any) -> Any:
    with tempfile.NamedTemporaryFile() as file:
        svmutil.svm_save_model(file.name, model)
        return svmutil.svm_load_model(file.name)
