"""Many class pairs at once, which are solved in compiled batches."""

import math

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from support.problems import assert_optimal
from svm_verify import InputError, solve
from svm_verify.kernels import compiled_gaussians
from svm_verify.optimum import many

X, y = make_blobs(120, 3, centers=6, cluster_std=4, random_state=0)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(compiled_gaussians, "FEW_ENTRIES", 100**2)
    monkeypatch.setattr(many, "BATCH_ROWS", 100)
    monkeypatch.setattr(many, "WAVE", 2)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"C": 1e-7},
        {"C": 1e6, "gamma": 1e-3},
        {"gamma": 5.0},
        {"C": math.inf},
        {"class_weight": {0: 5.0}, "sample_weight": np.arange(120) % 3},
        {"type": "nu-svc"},
    ],
    ids=lambda settings: ",".join(settings),
)
def test_batches_give_what_single_problems_give(settings, monkeypatch):
    together = solve(X, y, **settings)
    monkeypatch.setattr(many, "_shared_tiles", lambda problems: None)
    alone = solve(X, y, **settings)
    for certificate in together.certificates:
        assert_optimal(certificate)
    np.testing.assert_allclose(together.decision_function(X), alone.decision_function(X), atol=1e-5)


def test_ordinary_pairs_are_finished_in_their_batch(monkeypatch):
    monkeypatch.delattr(many, "solve_problem")
    assert solve(X, y).certified


def test_the_pair_that_has_no_hard_margin_is_named():
    with pytest.raises(InputError, match="2 against 4"):
        solve(np.vstack([X, X[y == 2][:1]]), np.append(y, 4), C=math.inf)
