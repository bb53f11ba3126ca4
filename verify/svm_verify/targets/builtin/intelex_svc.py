"""Intel's accelerated SVC."""

from sklearnex.svm import SVC

target = SVC
