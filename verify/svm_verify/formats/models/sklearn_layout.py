"""A model as scikit-learn's fitted attributes, and a genuine scikit-learn SVM that carries them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm

from svm_verify.core.arrays import dense
from svm_verify.core.link import Sigmoids
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.formats.models.libsvm_layout import slots_of

KERNEL_ESTIMATORS = {
    "c-svc": svm.SVC,
    "nu-svc": svm.NuSVC,
    "epsilon-svr": svm.SVR,
    "nu-svr": svm.NuSVR,
    "one-class": svm.OneClassSVM,
}
ESTIMATORS = KERNEL_ESTIMATORS | {"linear-svc": svm.LinearSVC, "linear-svr": svm.LinearSVR}


def kernel_attributes(model: Model, task: Task) -> dict[str, Any]:
    """The fitted attributes of a kernel SVM: LIBSVM's layout, with scikit-learn's signs."""
    assert model.support is not None
    owner, slots, bias = np.zeros(len(model.support), np.intp), model.coef, model.bias
    if task.has_labels:
        owner, slots = slots_of(model)
        # Two classes are positive for the later, and each pair of more for the earlier.
        slots, bias = (-slots, bias) if len(task.classes) == 2 else (slots, -bias)
    order = np.argsort(owner, kind="stable")
    counts = np.bincount(owner, minlength=len(task.classes) if task.has_labels else 1)
    has_vectors = model.kernel.name != "precomputed"
    return {
        "support_": model.support[order].astype(np.int32),
        "support_vectors_": model.vectors[order] if has_vectors else np.empty((0, 0)),
        "n_support_": counts.astype(np.int32),
        "dual_coef_": np.ascontiguousarray(slots[order].T),
        "intercept_": bias.copy(),
        "shape_fit_": task.X.shape,
        "n_features_in_": task.X.shape[1],
    }


def kernel_twin(type_name: str, parameters: Mapping[str, Any], fitted: Mapping[str, Any]) -> Any:
    """A scikit-learn SVM with these `kernel_attributes` and parameters. gamma is a number."""
    fitted = dict(fitted)
    counts, coef, bias = fitted.pop("n_support_"), fitted["dual_coef_"], fitted["intercept_"]
    vectors, rows = fitted["support_vectors_"], np.eye(max(len(counts), 2))
    # A token fit sets whatever private state this version of scikit-learn keeps.
    twin = ESTIMATORS[type_name](kernel="linear")
    twin.fit(sparse.csr_array(rows) if sparse.issparse(vectors) else rows, rows.argmax(axis=1))
    twin.set_params(**parameters)
    # The private attributes have LIBSVM's signs, which differ for two classes.
    sign = -1 if len(counts) == 2 else 1
    twin._dual_coef_, twin._intercept_, twin._gamma = sign * coef, sign * bias, twin.gamma
    twin._n_support = counts if len(counts) > 1 else counts.repeat(2)
    if sparse.issparse(vectors):
        kind = type(twin.support_vectors_)
        fitted["support_vectors_"] = kind(_with_int32_indices(vectors))
        fitted["dual_coef_"], twin._dual_coef_ = (kind(_in_full(s * coef)) for s in (1, sign))
    if hasattr(twin, "offset_"):
        twin.offset_ = -bias
    vars(twin).update(fitted)
    return twin


def as_estimator(model: Model, task: Task) -> Any:
    """A twin for exporters: dense vectors, the classes 0 to k − 1 and one-against-one scores."""
    kernel, fitted = model.kernel, kernel_attributes(model, task)
    fitted["support_vectors_"] = dense(fitted["support_vectors_"])
    parameters: dict[str, Any] = {
        "gamma": kernel.gamma,
        "degree": int(kernel.degree),
        "coef0": kernel.coef0,
    }
    parameters |= {"kernel": kernel.name, **task.formulation.settings}
    if task.has_labels:
        parameters["decision_function_shape"] = "ovo"
    if isinstance(model.link, Sigmoids):
        parameters["probability"] = True
        fitted |= {"_probA": -model.link.slope, "_probB": model.link.offset.copy()}
        fitted["_effective_probability"] = True
    return kernel_twin(task.formulation.key, parameters, fitted)


def _with_int32_indices(rows: sparse.csr_array) -> sparse.csr_array:
    indices, starts = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return sparse.csr_array((rows.data, indices, starts), rows.shape)


def _in_full(table: Any) -> sparse.csr_array:
    """A sparse matrix that stores its zeros too, since LIBSVM reads its values as a dense table."""
    stored = sparse.csr_array(np.ones_like(table))
    stored.data = table.flatten()
    return stored
