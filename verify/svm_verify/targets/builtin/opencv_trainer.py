"""OpenCV's cv2.ml.SVM, asked to run to the tolerance instead of stopping at 1,000 steps."""

from typing import Any

import numpy as np
from cv2 import TERM_CRITERIA_EPS, ml


def target(
    X: Any,
    y: Any,
    *,
    kernel: str,
    C: float,
    gamma: float,
    degree: int,
    coef0: float,
    class_weight: dict[float, float] | None,
    tol: float,
) -> dict[str, Any]:
    svm = configured(kernel, C, gamma, degree, coef0)
    svm.setTermCriteria((TERM_CRITERIA_EPS, 0, tol))
    if class_weight is not None:
        svm.setClassWeights(np.array([class_weight[-1], class_weight[1]]))
    return trained(svm, X, y)


def configured(kernel: str, C: float, gamma: float, degree: int, coef0: float) -> Any:
    svm = ml.SVM.create()
    svm.setType(ml.SVM_C_SVC)
    svm.setKernel(getattr(ml, f"SVM_{kernel.upper()}"))
    svm.setC(C)
    svm.setGamma(gamma)
    svm.setDegree(degree)
    svm.setCoef0(coef0)
    return svm


def trained(svm: Any, X: Any, y: Any) -> dict[str, Any]:
    """Its f = sum − rho is positive for the smaller label."""
    svm.train(X.astype(np.float32), ml.ROW_SAMPLE, y.astype(np.int32))
    rho, coef, used = svm.getDecisionFunction(0)
    vectors = svm.getSupportVectors()[used.ravel()]
    if svm.getKernelType() == ml.SVM_LINEAR:
        model = {"w": -coef.ravel() @ vectors}  # It keeps only the vectors' weighted sum.
    else:
        model = {"coef": -coef, "vectors": vectors}
    raw = ml.STAT_MODEL_RAW_OUTPUT
    return model | {
        "bias": rho,
        "decision": lambda Z: -svm.predict(Z.astype(np.float32), flags=raw)[1],
        "predict": lambda Z: svm.predict(Z.astype(np.float32))[1],
    }
