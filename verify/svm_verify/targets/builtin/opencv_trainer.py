"""OpenCV's cv2.ml.SVM, asked to run to the tolerance instead of stopping at 1,000 steps."""

from functools import partial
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
    tol: float | None,
) -> dict[str, Any]:
    svm = ml.SVM.create()
    svm.setType(ml.SVM_C_SVC)
    svm.setKernel(getattr(ml, f"SVM_{kernel.upper()}"))
    svm.setC(C)
    svm.setGamma(gamma)
    svm.setDegree(degree)
    svm.setCoef0(coef0)
    if tol is not None:
        svm.setTermCriteria((TERM_CRITERIA_EPS, 0, tol))
    if class_weight is not None:
        svm.setClassWeights(np.array([class_weight[-1], class_weight[1]]))
    svm.train(X.astype(np.float32), ml.ROW_SAMPLE, y.astype(np.int32))
    return _read(svm)


# With OpenCV's own rule for stopping.
as_it_comes = partial(target, tol=None)


def _read(svm: Any) -> dict[str, Any]:
    """Read a trained model, negating its score, which is positive for the smaller label."""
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
