"""Random problems such as users train on, for finding out whether a mutant does harm.

They share no data with the battery, and none is picked for what a solver does on it.
"""

import numpy as np

from svm_verify.core.evidence import Request
from svm_verify.core.uses import Use
from svm_verify.formulations.catalogue import type_named
from svm_verify.formulations.tasks import make_task

KERNELS = ["linear", "rbf", "linear", "rbf", "poly", "sigmoid", "precomputed"]
USES = [None, Use.CACHE, Use.RELOAD, Use.RAW_LABELS]


def ordinary_request(svm_type, number):
    rng = np.random.default_rng([number, *svm_type.encode()])
    kernel, use = KERNELS[number % len(KERNELS)], USES[number % len(USES)]
    rows, features = rng.choice([12, 40, 80, 150, 250]), rng.choice([2, 3, 5, 10, 30, 120])
    count = rng.choice([2, 2, 2, 2, 3, 5, 20]) if svm_type.endswith("svc") and rows > 12 else 2
    y = rng.permutation(np.arange(rows) % count)
    X = rng.normal(size=(rows, features)) + rng.normal(size=(count, features))[y] / features**0.5
    X = np.round(X * (rng.random(X.shape) < rng.choice([1, 1, 0.4])), 3)
    if rng.random() < 0.2:
        X[-3:] = X[:3]
    labels = rng.permutation(count) - 1 if use is Use.RAW_LABELS else np.arange(count)
    y = labels[y] if svm_type.endswith("svc") else np.sin(X[:, 0]) + y + rng.normal(0, 0.3, rows)
    drawn = {"C": rng.choice([0.01, 0.1, 1, 3, 10]), "nu": rng.uniform(0.1, 0.8), "epsilon": 0.1}
    settings = {name: float(drawn[name]) for name in type_named(svm_type).settings}
    if svm_type == "c-svc" and rng.random() < 0.3:
        settings["class_weight"] = {int(labels[0]): 0.5, int(labels[-1]): 3.0}
    Z = np.vstack([X[:20], rng.normal(size=(20, features)).round(3)])
    if kernel == "precomputed":
        X, Z = X @ X.T / features, Z @ X.T / features
    gamma, coef0 = rng.choice([0.3, 1, 3]) / features, rng.choice([-1.0, 0.0, 1.0])
    settings |= {"gamma": gamma, "coef0": coef0, "degree": int(rng.integers(2, 6))}
    return Request(make_task(X, y, type=svm_type, kernel=kernel, **settings), Z, use=use)
