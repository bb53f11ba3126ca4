"""scikit-learn's SVMs."""

from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

target = {
    "c-svc": SVC,
    "nu-svc": NuSVC,
    "epsilon-svr": SVR,
    "nu-svr": NuSVR,
    "one-class": OneClassSVM,
}
