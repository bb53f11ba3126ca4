"""This project's own reference."""

from svm_reference import SVC

target = SVC
