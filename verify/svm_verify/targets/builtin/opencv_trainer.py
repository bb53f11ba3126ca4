"""OpenCV's cv2.ml.SVM, asked to run to the tolerance instead of stopping at 1,000 steps."""

from functools import partial
from typing import Any

import numpy as np
from cv2 import TERM_CRITERIA_EPS, ml

SVM_TYPES = {
    "c-svc": ml.SVM_C_SVC,
    "nu-svc": ml.SVM_NU_SVC,
    "epsilon-svr": ml.SVM_EPS_SVR,
    "nu-svr": ml.SVM_NU_SVR,
    "one-class": ml.SVM_ONE_CLASS,
}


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
    tol: float | None,
) -> dict[str, Any]:
    if nu == 1 or epsilon == 0 or (class_weight and type != "c-svc"):
        raise NotImplementedError("OpenCV takes nu < 1, P > 0, and class weights for C-SVC only")
    svm = ml.SVM.create()
    svm.setType(SVM_TYPES[type])
    svm.setNu(nu)
    svm.setP(epsilon)
    svm.setKernel(getattr(ml, f"SVM_{kernel.upper()}"))
    svm.setC(C)
    svm.setGamma(gamma)
    svm.setDegree(degree)
    svm.setCoef0(coef0)
    if tol is not None:
        svm.setTermCriteria((TERM_CRITERIA_EPS, 0, tol))
    if class_weight is not None:
        svm.setClassWeights(np.array([class_weight[-1], class_weight[1]]))
    classifies = type.endswith("svc")
    svm.train(X.astype(np.float32), ml.ROW_SAMPLE, y.astype(np.int32 if classifies else np.float32))
    return _read(svm, -1 if classifies else 1)


# With OpenCV's own rule for stopping.
as_it_comes = partial(target, tol=None)


def _read(svm: Any, sign: int) -> dict[str, Any]:
    """Read a trained model. A classifier's score is positive for the smaller label."""
    rho, coef, used = svm.getDecisionFunction(0)
    vectors = svm.getSupportVectors()[used.ravel()]
    if svm.getKernelType() == ml.SVM_LINEAR:
        model = {"w": sign * coef.ravel() @ vectors}  # It keeps only the vectors' weighted sum.
    else:
        model = {"coef": sign * coef, "vectors": vectors}
    raw = ml.STAT_MODEL_RAW_OUTPUT
    return model | {
        "bias": -sign * rho,
        "decision": lambda Z: sign * svm.predict(Z.astype(np.float32), flags=raw)[1],
        "predict": lambda Z: svm.predict(Z.astype(np.float32))[1],
    }
