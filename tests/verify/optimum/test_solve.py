"""The solver, judged by KKT conditions that these tests compute in extended precision."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_classification, make_moons
from sklearn.svm import SVC

import svm_fixtures
from support import problems
from svm_verify import InputError, solve
from svm_verify.core.problem import Problem
from svm_verify.kernels.kernel import Kernel
from svm_verify.optimum import binary, gram, standard_form, working_set
from svm_verify.optimum.api import NotSeparable, solve_problem
from svm_verify.optimum.solution import is_certified


def assert_optimal(solution):
    assert solution.certified
    for certificate in solution.certificates:
        problems.assert_optimal(certificate)


def nasty_problem(seed, most_rows):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(2, most_rows), rng.choice([1, 2, 3, 8, 30])
    X = rng.normal(size=(n, d))
    X = [X, X.round(), X[rng.integers(n, size=n)], X * 10.0 ** rng.integers(-2, 2, size=d)][
        seed % 4
    ]
    y = X @ rng.normal(size=d) + rng.choice([0, 0.3, 3]) * rng.normal(size=n) > 0
    weight = rng.choice([0, 0.1, 1, 3], size=n) if seed % 3 == 0 else np.ones(n)
    y[:2], weight[:2] = (False, True), 1
    settings = {
        "C": rng.choice([1e-9, 1e-4, 0.1, 1, 10, 1e3, 1e6]),
        "kernel": str(rng.choice(["rbf", "linear", "poly", "sigmoid"])),
        "gamma": 10 ** rng.uniform(-2, 0) / d / (X.var() or 1),
        "coef0": rng.choice([-1.0, 0.0, 1.0]),
        "sample_weight": weight,
    }
    return sparse.csr_array(X) if seed % 7 == 0 else X, y, settings


@pytest.mark.parametrize("seed", range(200))
def test_small_nasty_problems(seed):
    X, y, settings = nasty_problem(seed, 60)
    assert_optimal(solve(X, y, **settings))


@pytest.mark.parametrize("seed", range(40))
def test_the_same_on_working_sets(seed, monkeypatch):
    monkeypatch.setattr(standard_form, "WHOLE", 0)
    monkeypatch.setattr(working_set, "FEWEST_NEW", 8)
    X, y, settings = nasty_problem(seed, 200)
    assert_optimal(solve(X, y, **settings))


@pytest.mark.slow
def test_a_long_sweep():
    for seed in range(200, 3200):
        X, y, settings = nasty_problem(seed, 900 if seed % 30 == 0 else 80)
        assert_optimal(solve(X, y, **settings))


@pytest.mark.parametrize("name", svm_fixtures.names())
def test_known_optima(name):
    fixture = svm_fixtures.load(name)
    if fixture.optimum is None:
        with pytest.raises(NotSeparable, match="not separable"):
            solve(fixture.X, fixture.y, **fixture.settings)
        return
    solution = solve(fixture.X, fixture.y, **fixture.settings)
    assert solution.objective == pytest.approx(float(fixture.optimum.objective), rel=1e-9)
    middle = np.mean([float(end) for end in fixture.optimum.bias_interval])
    assert solution.bias == pytest.approx(middle, abs=1e-8)


def test_more_free_rows_than_a_working_set_holds(monkeypatch):
    X, y = make_classification(700, 6, random_state=0)
    whole = solve(X, y, C=10, gamma=1.0)
    for name, value in {"LARGEST": 200, "FEWEST_NEW": 32, "BLOCK": 128, "SEEDS": 8}.items():
        monkeypatch.setattr(working_set, name, value)
    parts = solve(X, y, C=10, gamma=1.0)
    assert (np.abs(parts.coef) < 10).sum() > 200
    assert_optimal(parts)
    assert parts.objective == pytest.approx(whole.objective, rel=1e-12)


def test_memory_does_not_grow_as_the_square(monkeypatch):
    monkeypatch.setattr(binary, "LARGEST", 1024)
    X, y = make_moons(8000, noise=0.2, random_state=0)
    solve(X[:100], y[:100], C=1e6)
    tracemalloc.start()
    assert solve(X, y).certified
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2 * 8 / 10


def test_the_rounding_floor_replaces_1e_9_under_a_huge_C():
    solution = solve(*make_moons(700, noise=0.3, random_state=0), C=1e6, gamma=1)
    assert 1e-9 < solution.limit < 1e-6
    assert_optimal(solution)


def test_a_solver_that_stops_early_is_not_certified(monkeypatch):
    monkeypatch.setattr(gram, "PATIENCE", 0)
    assert not solve(*make_moons(50, random_state=0)).certified


def test_offsets():
    X, y = 1e8 + np.arange(4.0)[:, None], [0, 0, 1, 1]
    assert solve(X[1:3], y[1:3], C=10, gamma=1).coef[1] == pytest.approx(1 / (1 - math.exp(-1)))
    linear = solve(X, y, C=10, kernel="linear")
    assert linear.decision_function(X) == pytest.approx([-3, -1, 1, 3], abs=1e-6)
    assert not linear.certified  # Nobody else could compute those scores from its coefficients.


@pytest.mark.parametrize("seed", range(10))
def test_with_every_row_at_its_bound_the_bias_is_mid_interval(seed):
    X, y = make_classification(150, 5, weights=[0.37], random_state=seed)
    solution = solve(X, y, C=1e-3, class_weight="balanced")
    certificate = solution.certificates[0]
    assert (np.abs(certificate.fit.beta) == certificate.problem.C).all()
    assert solution.bias == sum(certificate.bias_interval) / 2


@pytest.mark.parametrize("rows", [40, 900])
@pytest.mark.parametrize("kernel", ["linear", "poly", "sigmoid"])
def test_a_hard_margin_on_mixed_classes_is_refused(rows, kernel):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, 2)), rng.choice(["a", "b"], rows)
    with pytest.raises(NotSeparable, match="'a' against 'b'"):
        solve(X, y, C=math.inf, kernel=kernel, gamma=0.01, coef0=-1)


def test_a_thin_hard_margin_is_found():
    solution = solve([[-1], [0], [1e-4], [1]], [0, 0, 1, 1], C=math.inf, kernel="linear")
    assert solution.objective == pytest.approx(2e8)
    assert_optimal(solution)


@pytest.mark.parametrize("rows", [60, 800])
def test_every_way_to_give_a_kernel_agrees(rows):
    X, y = make_classification(
        rows, 6, n_informative=4, n_classes=2 + rows // 60 % 2, random_state=0
    )
    function = Kernel("rbf", 0.2).matrix
    K = function(X, X)
    expected = solve(X, y, gamma=0.2).decision_function(X[:9])
    for data, kernel in [(K, "precomputed"), (sparse.csr_array(K), "precomputed"), (X, function)]:
        found = solve(data, y, kernel=kernel)
        assert found.certified
        np.testing.assert_allclose(found.decision_function(data[:9]), expected, atol=1e-7)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_very_wide_sparse_rows(kernel):
    X = sparse.random_array((650, 900), density=0.01, rng=0, format="csr")
    wide = sparse.csr_array((X.data, X.indices * np.int64(2**25), X.indptr), (650, 2**40))
    y = np.arange(650) % 2
    expected = solve(X.toarray(), y, kernel=kernel, gamma=0.3).objective
    assert solve(wide, y, kernel=kernel, gamma=0.3).objective == pytest.approx(expected, rel=1e-12)


def test_many_classes_vote_as_in_scikit_learn():
    X, y = load_iris(return_X_y=True)
    solution = solve(X, y)
    peer = SVC(tol=1e-8, decision_function_shape="ovo").fit(X, y)
    np.testing.assert_allclose(solution.decision_function(X), -peer.decision_function(X), atol=1e-5)
    assert (solution.predict(X) == peer.predict(X)).all()


def test_any_start_and_any_total_reach_the_optimum():
    X = np.random.default_rng(0).normal(size=(80, 2))
    one_class = Problem(X, np.zeros(80), np.zeros(80), np.ones(80), Kernel(), sums=(20.5,))
    cold, warm = solve_problem(one_class), solve_problem(one_class, start=np.linspace(-3, 3, 80))
    assert is_certified(cold)
    assert warm.fit.beta.sum() == pytest.approx(20.5)
    assert warm.objective == pytest.approx(cold.objective, rel=1e-12)


def test_progress_rises_to_its_total_and_the_input_is_untouched():
    X, y = make_moons(1500, noise=0.3, random_state=0)
    X.flags.writeable, seen = False, []
    solve(X, y, progress=lambda done, total: seen.append(done / total))
    assert len(seen) > 2
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_bad_input_is_named():
    with pytest.raises(InputError, match="not symmetric"):
        solve([[1, 0.5], [0, 1]], [0, 1], kernel="precomputed")
    with pytest.raises(InputError, match="not symmetric"):
        solve([[1], [2]], [0, 1], kernel=lambda A, B: A - 2 * B.T)
    with pytest.raises(InputError, match="2 columns"):
        solve([[1], [2]], [0, 1]).predict([[1, 2]])
