"""Faulty and sound SVMs, as scikit-learn-style classes, for trying the checks on.

A faulty class names the `mistake` that a diagnosis should find, and in `reach` the weakest
evidence in which its fault shows. The cases that it `shows_in` are tried first, to save time.
A sound class names the `audit_options` that suit it.
"""

from support.zoo import (
    faulty_corners,
    faulty_fitting,
    faulty_libraries,
    faulty_outputs,
    faulty_smo,
    look_alikes,
    sound,
)
from support.zoo.base import Svm
from support.zoo.hiding import labels_only, scores_only

__all__ = [
    "FAULTY",
    "FAULTY_LIBRARIES",
    "HANGING",
    "LOOK_ALIKES",
    "SOUND",
    "Svm",
    "labels_only",
    "scores_only",
]


def classes_in(*modules):
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
    }


FAULTY = classes_in(faulty_fitting, faulty_smo, faulty_outputs, faulty_corners)
# It gives no answer to judge, so it must time out rather than fail.
HANGING = FAULTY.pop("HangsOnFlatPair")
SOUND = {"Svm": Svm, **classes_in(sound)}
FAULTY_LIBRARIES = {n: c for n, c in classes_in(faulty_libraries).items() if not n.startswith("_")}
LOOK_ALIKES = {n: c for n, c in classes_in(look_alikes).items() if not n.startswith("_")}
