"""The problems that bench.py times. Files are read from a folder that the caller names."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn import datasets
from sklearn.preprocessing import minmax_scale, scale


class Row(NamedTuple):
    """`load(folder)` gives dense X and two classes. A gamma of None means the linear kernel."""

    title: str
    load: Callable
    C: float
    gamma: float | None

    @property
    def needs_files(self):
        return isinstance(self.load, partial)

    @property
    def settings(self):
        if self.gamma is None:
            return {"C": self.C, "kernel": "linear"}
        return {"C": self.C, "kernel": "rbf", "gamma": self.gamma}


def read_libsvm(name, rescale, positive, folder):
    X, y = datasets.load_svmlight_file(folder / "libsvm" / name)
    return minmax_scale(X.toarray(), (-1, 1)) if rescale else X.toarray(), np.isin(y, positive)


def read_har(name, activity, folder):
    with np.load(folder / name) as data:
        return scale(data["X"].astype(float)), data["y"] == activity


def libsvm(name, *, rescale=False, positive=1):
    return partial(read_libsvm, name, rescale, positive)


def har(name, activity):
    return partial(read_har, name, activity)


def moons(folder):
    return datasets.make_moons(1000, noise=0.3, random_state=0)


def odd_digits(folder):
    X, y = datasets.load_digits(return_X_y=True)
    return scale(X), y % 2


def clusters(rows):
    return lambda folder: datasets.make_classification(rows, 20, random_state=0)


TRAINING = {
    "heart_scale": Row("heart_scale", libsvm("heart_scale"), 1, 1 / 13),
    "svmguide3": Row("svmguide3 in [-1, 1]", libsvm("svmguide3", rescale=True), 128, 1 / 8),
    "svmguide1": Row("svmguide1 in [-1, 1]", libsvm("svmguide1", rescale=True), 2, 2),
    "a5a": Row("a5a", libsvm("a5a"), 1, 0.05),
    "har265": Row("HAR, first 265 features, class 4", har("har265.npz", 4), 10, 1 / 265),
    "letter": Row("letter, A-M", libsvm("letter.scale", positive=range(1, 14)), 16, 4),
    "a9a": Row("a9a", libsvm("a9a"), 1, 0.05),
}
ILL_CONDITIONED = {
    "moons-1e4": Row("noisy moons", moons, 1e4, 1),
    "moons-1e6": Row("noisy moons", moons, 1e6, 1),
    "digits": Row("digits, odd, linear", odd_digits, 10, None),
}
GENERAL_QP = {"clusters-1000": Row("make_classification", clusters(1000), 1, 0.05)}
LARGE = {"clusters-100000": Row("make_classification", clusters(100_000), 1, 0.05)}
