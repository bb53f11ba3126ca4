"""A trainer that speaks protocol 1 as first published, and stops at anything that it lacks.

Its one argument is added to the bias, to make it faulty.
"""

import json
import sys

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

KERNELS = ["linear", "rbf", "poly", "sigmoid", "precomputed"]
REQUEST = {"id", "ask", "task", "probes", "single_rows", "seed", "tol"}
NEEDED = {"kernel", "C", "X", "y"}
OPTIONAL = {"gamma", "degree", "coef0", "sample_weight", "class_weight"}


def rows(table):
    if isinstance(table, list):
        return np.array(table)
    assert set(table) == {"shape", "indptr", "indices", "data"}, table
    parts = table["data"], table["indices"], table["indptr"]
    return sparse.csr_matrix(parts, shape=table["shape"]).toarray()


def train(task, probes):
    assert NEEDED <= set(task) <= NEEDED | OPTIONAL, list(task)
    assert task["kernel"] in KERNELS, task["kernel"]
    assert set(task["y"]) == {-1, 1}, task["y"]
    X, y = rows(task.pop("X")), np.array(task.pop("y"))
    weights = np.array(task.pop("sample_weight", np.ones(len(y))))
    weights = weights * np.array(task.pop("class_weight", [1, 1]))[(y + 1) // 2]
    kept = np.flatnonzero(weights)
    columns = kept if task["kernel"] == "precomputed" else slice(None)
    svc = SVC(**task, tol=1e-6).fit(X[kept][:, columns], y[kept], weights[kept])
    shift = float(sys.argv[1])
    scores = svc.decision_function(rows(probes)[:, columns]) + shift
    return {
        "coef": svc.dual_coef_[0].tolist(),
        "support": kept[svc.support_].tolist(),
        "bias": svc.intercept_[0] + shift,
        "scores": scores.tolist(),
        "labels": np.where(scores > 0, 1, -1).tolist(),
    }


for request in map(json.loads, sys.stdin):
    if request["ask"] == "describe":
        assert request == {"id": request["id"], "ask": "describe", "protocol": 1}, request
        offers = dict.fromkeys(["sample_weight", "class_weight", "sparse"], True)
        reply = {"protocol": 1, "kernels": KERNELS, **offers}
    else:
        assert request["ask"] == "train", request["ask"]
        assert set(request) == REQUEST, list(request)
        reply = train(request["task"], request["probes"])
    print(json.dumps({"id": request["id"], **reply}), flush=True)
