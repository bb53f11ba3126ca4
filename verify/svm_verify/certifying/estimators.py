"""Read a fitted object that is laid out like scikit-learn's SVMs, of any of the five types."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svm_verify.adapters.attributes import attribute
from svm_verify.adapters.probabilities import stored_link
from svm_verify.adapters.shapes import as_numbers
from svm_verify.core.arrays import Floats, Rows, as_floats, as_rows
from svm_verify.core.errors import InputError
from svm_verify.core.model import Model
from svm_verify.core.task import make_kernel
from svm_verify.formats.models.libsvm_layout import model_of_slots
from svm_verify.formats.models.trained import SIGNS, Settings, SvmType, Trained
from svm_verify.kernels.kernel import Kernel

KERNEL_SETTINGS = ("kernel", "gamma", "degree", "coef0")
LAYOUT = ("dual_coef_", "intercept_", "support_", "support_vectors_", "n_support_")


def check_is_one_svm(svm: Any) -> None:
    name = type(svm).__name__
    if isinstance(svm, type) or not any(hasattr(svm, m) for m in ("predict", "decision_function")):
        raise InputError(
            "certify takes a model file's path, a fitted estimator or a trainer's mapping, "
            f"not {svm!r:.60}. To judge a class or a training function, use audit"
        )
    if any(hasattr(svm, part) for part in ("estimator", "estimators_", "regressor")):
        raise InputError(f"{name} wraps other models: certify each on the data that it saw")
    if hasattr(svm, "fit_intercept") and not hasattr(svm, "kernel"):
        raise InputError(f"{name} minimises another objective than SVC(kernel='linear') does")
    if hasattr(svm, "__sklearn_tags__") and not any(map(_is_learned, vars(svm).items())):
        raise InputError(f"this {name} is not fitted yet")


def _is_learned(item: tuple[str, Any]) -> bool:
    """Hand-written estimators seldom end their names with an underscore."""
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


def settings_of(svm: Any, weighted: bool) -> Settings:
    """scikit-learn sets those that a type does not use to 0."""
    nu = attribute(svm, "nu") or None
    classifies = attribute(svm, "classes_") is not None
    class_weight = attribute(svm, "class_weight")
    used = attribute(svm, "class_weight_")
    if class_weight == "balanced" and weighted and used is not None:
        # Libraries differ on whether it balances rows or their weights.
        class_weight = dict(zip(np.asarray(svm.classes_).tolist(), used, strict=True))
    elif isinstance(class_weight, Mapping) and classifies:
        class_weight = {
            label: w for label, w in class_weight.items() if label in list(svm.classes_)
        }
    epsilon = None if nu or classifies else attribute(svm, "epsilon")
    return Settings(attribute(svm, "C") or None, nu, epsilon, class_weight)


def trained_of(svm: Any, kernel: Kernel, settings: Settings) -> Trained | None:
    """None if the object is laid out otherwise."""
    svm_type = _type_of(svm, settings)
    if svm_type is None or any(attribute(svm, name) is None for name in LAYOUT):
        return None
    # A regressor whose tube holds every row has no vectors.
    dual = svm.dual_coef_
    stored = np.atleast_2d([] if 0 in np.shape(dual) else as_numbers(dual, "dual_coef_"))
    support = np.asarray(svm.support_, dtype=np.intp)
    by_index = not kernel.has_formula or len(support) == 0
    vectors: Rows = np.zeros((len(support), 0))
    if not by_index:
        vectors = as_rows(svm.support_vectors_, "support_vectors_")
    if not stored.shape[1] == len(support) == vectors.shape[0]:
        raise InputError("dual_coef_, support_ and support_vectors_ differ in length")
    model = _model(svm, svm_type, kernel, vectors, stored.T.astype(np.float64))
    return Trained(
        svm_type,
        replace(model, support=support, link=stored_link(svm, len(model.classes))),
        settings,
        single=stored.dtype == np.float32,
        by_index=by_index,
        row_count=getattr(svm, "shape_fit_", [None])[0],
        feature_count=attribute(svm, "n_features_in_"),
    )


def _type_of(svm: Any, settings: Settings) -> SvmType | None:
    if attribute(svm, "classes_") is not None:
        return SvmType.NU_SVC if settings.nu else SvmType.C_SVC
    if settings.nu:
        return SvmType.NU_SVR if settings.C else SvmType.ONE_CLASS
    return None if settings.epsilon is None else SvmType.EPSILON_SVR


def _model(svm: Any, svm_type: SvmType, kernel: Kernel, vectors: Rows, slots: Floats) -> Model:
    bias = as_floats(svm.intercept_, "intercept_").ravel()
    classes = np.asarray(svm.classes_) if svm_type.classifies else SIGNS
    if slots.shape[1] != len(classes) - 1 or (len(classes) == 2 and len(bias) != 1):
        raise InputError("dual_coef_ and intercept_ are not laid out one against one")
    if len(classes) == 2:
        return Model(kernel, classes, vectors, slots, bias)
    counts = np.asarray(svm.n_support_, dtype=np.intp)
    return model_of_slots(kernel, classes, counts, vectors, slots, -bias)
