"""scikit-learn's SVMs."""

from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

# The linear solvers' tol is relative to their first gradient, so it must be far below the audit's.
PATIENT = {"tol": 1e-8, "max_iter": 100_000}

target = {
    "c-svc": SVC,
    "nu-svc": NuSVC,
    "epsilon-svr": SVR,
    "nu-svr": NuSVR,
    "one-class": OneClassSVM,
    "linear-svc": LinearSVC(**PATIENT),
    "linear-svr": LinearSVR(**PATIENT),
}
