"""The inputs behind `files/`. Those files are never written again.

Commit f0e5a26 wrote version 1 of each format. A name that begins with v2 or v3 is of that version.
"""

from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, NuSVR, OneClassSVM

FILES = Path(__file__).parent / "files"

X, KINDS = (part[::5] for part in load_iris(return_X_y=True))
NAMES = np.array(["setosa", "versicolor", "virginica"])[KINDS]
TWO = np.where(KINDS == 2, 1, -1)
SPARSE = sparse.csr_matrix(np.maximum(X - np.median(X, axis=0), 0))


def inner_product(A, B):
    return A @ B.T / 16


# What `check_golden(estimator, X, y, f"files/estimators/{name}.json", record=True)` was given.
ESTIMATORS = {
    "c-svc": (SVC(C=2, class_weight={1: 3}), X, TWO),
    "nu-svc": (NuSVC(nu=0.4, gamma=0.5), X, TWO),
    "epsilon-svr": (SVR(C=2, epsilon=0.05), X[:, :3], X[:, 3]),
    "nu-svr": (NuSVR(nu=0.4), X[:, :3], X[:, 3]),
    "one-class": (OneClassSVM(nu=0.3), X, None),
    "pipeline": (make_pipeline(StandardScaler(), SVC(kernel="poly", coef0=1)), X, TWO),
    "multiclass": (SVC(), X, NAMES),
    "sparse": (SVC(kernel="linear"), SPARSE, TWO),
    "float32": (SVC(), X.astype(np.float32), TWO),
    "callable": (SVC(kernel=inner_product), X, TWO),
}
ESTIMATORS |= {
    f"v2-{name}": ESTIMATORS[name] for name in ("pipeline", "multiclass", "nu-svr", "sparse")
}
ESTIMATORS["v2-linear"] = LinearSVC(tol=1e-10), X, TWO
ESTIMATORS["v2-calibrated"] = CalibratedClassifierCV(SVC(), cv=2), X, TWO
ESTIMATORS["v3-pipeline"] = make_pipeline(StandardScaler(), SVC()), X, NAMES

# The data and options of `svm-verify solve DATA -o files/models/{name}.json`.
MODELS = {
    "binary": ("two.csv", []),
    "hard-margin": ("two.csv", ["-C", "inf", "--kernel", "poly", "--gamma", "0.1"]),
    "multiclass": ("three.csv", ["-C", "10"]),
    "weights": ("two.csv", ["--class-weight", "1=3", "--weights", FILES / "data/weights.txt"]),
    "sparse": ("sparse.txt", ["--kernel", "linear"]),
    "v2-nu-svc": ("three.csv", ["--type", "nu-svc", "--nu", "0.3"]),
    "v2-epsilon-svr": ("two.csv", ["--type", "epsilon-svr", "--epsilon", "0.05"]),
    "v2-linear-svc": ("three.csv", ["--type", "linear-svc"]),
    "v2-sparse": ("sparse.txt", []),
}
