"""A genuine fitted `sklearn.svm.SVC` that carries a given model, for exporters to load."""

import numpy as np
from sklearn.svm import SVC

from svm_verify.core.arrays import dense
from svm_verify.core.model import Model
from svm_verify.core.task import Task
from svm_verify.formats.models.libsvm_layout import slots_of


def as_svc(model: Model, task: Task) -> SVC:
    """An SVC that predicts as `model` does, with classes 0 to k − 1 and one-against-one scores."""
    assert model.support is not None
    kernel, class_count = model.kernel, len(task.classes)
    svc = SVC(
        kernel=kernel.name,
        gamma=kernel.gamma,
        degree=int(kernel.degree),
        coef0=kernel.coef0,
        decision_function_shape="ovo",
    )
    # A token fit sets whatever private state this version of scikit-learn keeps.
    svc.fit(np.zeros((class_count, task.X.shape[1])), np.arange(class_count))
    svc.set_params(C=task.C)

    owners, slots = slots_of(model)
    order = np.argsort(owners, kind="stable")
    svc.shape_fit_ = task.X.shape
    svc.support_ = model.support[order].astype(np.int32)
    svc.support_vectors_ = np.ascontiguousarray(dense(model.vectors)[order])
    svc._n_support = np.bincount(owners, minlength=class_count).astype(np.int32)
    # The private pair has LIBSVM's signs; for two classes the public pair is its negative.
    svc._dual_coef_, svc._intercept_ = np.ascontiguousarray(slots[order].T), -model.bias
    sign = -1 if class_count == 2 else 1
    svc.dual_coef_, svc.intercept_ = sign * svc._dual_coef_, sign * svc._intercept_
    return svc
