"""A genuine fitted scikit-learn SVM that carries a given model, for exporters to load."""

from typing import Any

import numpy as np
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from svm_verify.core.arrays import dense
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.formats.models.libsvm_layout import slots_of

ESTIMATORS = {
    "c-svc": SVC,
    "nu-svc": NuSVC,
    "epsilon-svr": SVR,
    "nu-svr": NuSVR,
    "one-class": OneClassSVM,
}


def as_estimator(model: Model, task: Task) -> Any:
    """An estimator of the task's type that predicts as `model` does.

    A classifier has the classes 0 to k − 1, and one-against-one scores.
    """
    assert model.support is not None
    kernel, count = model.kernel, max(len(task.classes), 2)
    svm = ESTIMATORS[task.formulation.key](
        kernel=kernel.name, gamma=kernel.gamma, degree=int(kernel.degree), coef0=kernel.coef0
    )
    # A token fit sets whatever private state this version of scikit-learn keeps.
    svm.fit(np.eye(count, task.X.shape[1]) * np.arange(count)[:, None], np.arange(count))
    svm.set_params(**task.formulation.settings)
    if task.has_labels:
        svm.set_params(decision_function_shape="ovo")
        owners, slots = slots_of(model)
        svm._n_support = np.bincount(owners, minlength=count).astype(np.int32)
        # The private pair has LIBSVM's signs; for two classes the public pair is its negative.
        bias, sign = -model.bias, -1 if count == 2 else 1
    else:
        owners, slots, bias, sign = np.zeros(len(model.coef), int), model.coef, model.bias, 1
        svm._n_support = np.full(2, len(slots), dtype=np.int32)
    order = np.argsort(owners, kind="stable")
    svm.shape_fit_ = task.X.shape
    svm.support_ = model.support[order].astype(np.int32)
    svm.support_vectors_ = np.ascontiguousarray(dense(model.vectors)[order])
    svm._dual_coef_, svm._intercept_ = np.ascontiguousarray(slots[order].T), bias
    svm.dual_coef_, svm.intercept_ = sign * svm._dual_coef_, sign * svm._intercept_
    if hasattr(svm, "offset_"):
        svm.offset_ = -bias
    return svm
