"""scikit-learn's SVC."""

from sklearn.svm import SVC

target = SVC
