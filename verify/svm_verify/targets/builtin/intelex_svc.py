"""Intel's accelerated SVMs."""

from sklearnex.svm import SVC, SVR, NuSVC, NuSVR

target = {"c-svc": SVC, "nu-svc": NuSVC, "epsilon-svr": SVR, "nu-svr": NuSVR}
