"""Problems on which no setting of the solver was chosen, a list for each speed target."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from problems import har, libsvm
from scipy import sparse
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale


class Row(NamedTuple):
    """`load(folder)` gives X and y. `settings` are the ones that differ from the defaults."""

    title: str
    load: Callable
    type: str
    settings: dict

    @property
    def needs_files(self):
        return isinstance(self.load, partial)


def made(name, rows, type, settings=None, **shape):
    """From scikit-learn's generator of that name, standardised."""

    def load(folder):
        X, y = getattr(datasets, f"make_{name}")(n_samples=rows, random_state=7, **shape)
        return scale(X), scale(y) if "svr" in type else y

    return Row(name, load, type, settings or {})


def shells(rows, features, classes=2, type="c-svc", **settings):
    return made("gaussian_quantiles", rows, type, settings, n_features=features, n_classes=classes)


def corners(rows, features, classes=2, type="c-svc", **settings):
    shape = {"n_features": features, "n_informative": min(features - 2, 14), "n_classes": classes}
    return made("classification", rows, type, settings, n_clusters_per_class=1, **shape)


def documents(rows, words, type="linear-svc", **settings):
    """TF-IDF of texts of uneven length. Each has common words, and words of one of 40 topics."""

    def load(folder):
        rng = np.random.default_rng(7)
        lengths, topics = 5 + rng.lognormal(4, 0.6, rows).astype(int), rng.integers(40, size=rows)
        row = np.repeat(np.arange(rows), lengths)
        rank = (words ** rng.random(len(row))).astype(int) - 1
        own = (rng.random(len(row)) < 0.25) * (1 + topics[row]) * (words // 41)
        cells = row.astype(np.int32), ((rank + own) % words).astype(np.int32)
        X = sparse.csr_matrix((np.ones(len(row)), cells), (rows, words))
        t = rng.normal(size=40)[topics] + 0.3 * rng.normal(size=rows)
        return TfidfTransformer().fit_transform(X), t if "svr" in type else t > 0

    return Row("generated text", load, type, settings)


VEHICLE = libsvm("vehicle.scale")
C_SVC = [
    shells(500, 5),
    Row("vehicle, class 1", VEHICLE, "c-svc", {"C": 100, "gamma": 0.25}),
    Row("w1a", libsvm("w1a"), "c-svc", {"C": 10, "gamma": 0.02}),
    Row("HAR test split, class 5", har("har_test561.npz", 5), "c-svc", {"C": 10}),
    made("circles", 6000, "c-svc", {"C": 10}, noise=0.15),
    made("hastie_10_2", 20_000, "c-svc"),
    shells(40_000, 12),
]
OTHER_TYPES = [
    made("friedman2", 500, "epsilon-svr", noise=50),
    made("friedman3", 3000, "epsilon-svr", {"C": 10}, noise=0.1),
    made("regression", 12_000, "epsilon-svr", n_features=15, noise=30),
    made("s_curve", 2000, "nu-svr", noise=0.1),
    made("sparse_uncorrelated", 8000, "nu-svr"),
    made("hastie_10_2", 1500, "nu-svc"),
    shells(12_000, 6, type="nu-svc", nu=0.3),
    Row("vehicle", VEHICLE, "one-class", {"nu": 0.2}),
    made("swiss_roll", 20_000, "one-class", {"nu": 0.1}, noise=0.5),
]
MANY_CLASSES = [
    shells(500, 7, 10),
    shells(4000, 4, 10),
    corners(10_000, 20, 15),
    corners(5000, 16, 40),
    corners(8000, 24, 100),
    corners(4500, 12, 30, type="nu-svc"),
    corners(3500, 18, 20, kernel="poly"),
]
SQUARED = {"loss": "squared_epsilon_insensitive"}
LINEAR = [
    corners(500, 10, type="linear-svc"),
    corners(20_000, 100, type="linear-svc"),
    corners(50_000, 30, type="linear-svc", loss="hinge"),
    made("regression", 20_000, "linear-svr", n_features=20, noise=30),
    made("regression", 200_000, "linear-svr", SQUARED, n_features=20, noise=30),
    corners(1_000_000, 50, type="linear-svc"),
    documents(2000, 20_000),
    documents(20_000, 100_000, loss="hinge"),
    documents(20_000, 100_000, "linear-svr"),
    documents(200_000, 100_000),
]
CERTIFYING = [*C_SVC[1:6], shells(10_000, 30)]
