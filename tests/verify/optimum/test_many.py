"""Many class pairs at once, which are solved in compiled batches."""

import math

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from support.problems import assert_optimal
from svm_verify import InputError, solve
from svm_verify.core.certificate import measure
from svm_verify.kernels import compiled_gaussians
from svm_verify.optimum import lazy, many
from svm_verify.optimum.api import solve_task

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
        {"type": "nu-svc", "nu": 0.8, "sample_weight": 1 + np.arange(120) % 3 / 4},
        {"type": "nu-svc", "nu": 1.0},
        {"type": "nu-svc", "kernel": "poly", "coef0": 1.0, "nu": 0.7},
        {"kernel": "poly"},
        {"kernel": "linear"},
        {"kernel": "linear", "C": 1e5},
    ],
    ids=lambda settings: ",".join(settings),
)
def test_batches_give_what_single_problems_give(settings, monkeypatch):
    together = solve(X, y, **settings)
    monkeypatch.setattr(many, "FEWEST_PROBLEMS", math.inf)
    alone = solve(X, y, **settings)
    for certificate in together.certificates:
        assert_optimal(certificate)
    np.testing.assert_allclose(together.decision_function(X), alone.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"type": "nu-svc", "gamma": 0.2}, {"kernel": "poly"}])
def test_ordinary_pairs_are_finished_in_their_batch(settings, monkeypatch):
    monkeypatch.delattr(many, "solve_problem")
    solution = solve(X, y, **settings)
    assert solution.certified
    for found in solution.certificates:
        afresh = measure(found.problem, found.fit)
        assert found.bias_interval == pytest.approx(afresh.bias_interval, abs=1e-11)
        assert found.magnitude == pytest.approx(afresh.magnitude)


@pytest.mark.parametrize(
    "settings", [{}, {"kernel": "linear", "C": 1e5}, {"sample_weight": np.arange(120) % 3}], ids=len
)
def test_many_small_pairs_need_no_loop_of_their_own(settings, monkeypatch):
    compiled = solve(X, y, **settings)
    monkeypatch.setattr(many, "MANY_PROBLEMS", 15)
    monkeypatch.setattr(compiled_gaussians, "_entries_so_far", 0)
    monkeypatch.delattr(lazy, "improve_lazily")
    if "C" not in settings:
        monkeypatch.delattr(many, "solve_problem")
    plain = solve_task(compiled.task)
    for certificate in plain.certificates:
        assert_optimal(certificate)
    np.testing.assert_allclose(plain.decision_function(X), compiled.decision_function(X), atol=1e-5)


def test_a_kernel_may_be_a_function_or_a_matrix():
    def square(A, B):
        return (A @ B.T / 50 + 1) ** 2

    named = solve(X, y, kernel="poly", degree=2, gamma=1 / 50, coef0=1.0)
    for other in solve(X, y, kernel=square), solve(square(X, X), y, kernel="precomputed"):
        assert other.certified
        np.testing.assert_allclose(other.objective, named.objective, rtol=1e-9)


def test_a_large_offset_is_not_left_to_a_stored_matrix():
    near, far = (solve(X + offset, y, kernel="linear") for offset in (0, 1e3))
    assert far.certified
    np.testing.assert_allclose(far.decision_function(X + 1e3), near.decision_function(X), atol=1e-4)


def test_a_nu_that_leaves_a_pair_no_margin_is_refused():
    with pytest.raises(InputError, match="leaves no margin"):
        solve(X, y, type="nu-svc", nu=0.05, kernel="linear")


def test_the_pair_that_has_no_hard_margin_is_named():
    with pytest.raises(InputError, match="2 against 4"):
        solve(np.vstack([X, X[y == 2][:1]]), np.append(y, 4), C=math.inf)
