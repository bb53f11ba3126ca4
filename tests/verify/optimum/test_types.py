"""The solver on every type of problem, held to KKT conditions and to scikit-learn."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn import svm
from sklearn.datasets import make_friedman1

from support import problems
from support.problems import KERNELS, TYPES, assert_optimal, random_problem
from svm_verify import InputError
from svm_verify.kernels.compiled_gaussians import expect_long_work
from svm_verify.kernels.kernel import Kernel
from svm_verify.optimum import ascent, binary, standard_form, working_set
from svm_verify.optimum.binary import solve_problem
from svm_verify.optimum.margin import NoMargin

RBF = Kernel("rbf", 0.4)


def solve_all(kind, seeds, most_rows):
    solved = 0
    for seed in seeds:
        kernels = KERNELS if "squared" in kind else [*KERNELS, Kernel("sigmoid", 0.1)]
        try:
            found = solve_problem(
                random_problem(kind, np.random.default_rng(seed), most_rows, kernels)
            )
        except NoMargin:
            continue
        assert_optimal(found, seed)
        solved += 1
    assert solved > len(seeds) / 2


@pytest.mark.parametrize("kind", TYPES)
def test_small_problems(kind):
    solve_all(kind, range(25), 50)


@pytest.mark.parametrize("kind", TYPES)
def test_the_same_on_working_sets(kind, monkeypatch):
    monkeypatch.setattr(standard_form, "WHOLE", 0)
    monkeypatch.setattr(working_set, "FEWEST_NEW", 8)
    solve_all(kind, range(6), 150)


@pytest.mark.slow
@pytest.mark.parametrize("kind", TYPES)
def test_a_long_sweep(kind):
    solve_all(kind, range(25, 325), 60)
    solve_all(kind, range(12), 1200)


LINEAR = {"tol": 1e-11, "max_iter": 10**6, "random_state": 0}
PEERS = {
    "nu-svc": svm.NuSVC(nu=0.5, gamma=0.4, tol=1e-9),
    "svr": svm.SVR(gamma=0.4, tol=1e-9),
    "nu-svr": svm.NuSVR(nu=0.5, gamma=0.4, tol=1e-9),
    "one-class": svm.OneClassSVM(nu=0.3, gamma=0.4, tol=1e-9),
    "penalised": svm.LinearSVC(loss="hinge", **LINEAR),
    "no-bias": svm.LinearSVC(loss="hinge", fit_intercept=False, **LINEAR),
    "squared-penalised": svm.LinearSVC(intercept_scaling=2, dual=True, **LINEAR),
    "svr-penalised": svm.LinearSVR(**LINEAR),
    "svr-squared": svm.LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.1, **LINEAR),
}


@pytest.mark.parametrize("rows", [70, 700])
@pytest.mark.parametrize("kind", PEERS)
def test_scores_agree_with_scikit_learn(kind, rows):
    X, t = make_friedman1(rows, 5, noise=1, random_state=0)
    X, t, peer = 2 * X - 1, (t - 14) / 5, PEERS[kind]
    weight = np.random.default_rng(0).uniform(0.5, 2, rows)
    found = solve_problem(TYPES[kind](X, t, weight, RBF if hasattr(peer, "gamma") else KERNELS[0]))
    if "svr" in kind:
        expected = peer.fit(X, t, weight).predict(X)
    else:
        expected = peer.fit(X, t > 0, weight).decision_function(X)
    np.testing.assert_allclose(found.scores(X), expected, atol=1e-4)


@pytest.mark.parametrize("rows", [40, 400])
@pytest.mark.parametrize("kind", ["svr", "nu-svr", "nu-svc", "squared-penalised"])
def test_a_gram_matrix_or_a_function_gives_the_same(kind, rows):
    X, t = make_friedman1(rows, 5, random_state=0)
    problem = TYPES[kind](X, t - 14, np.ones(rows), RBF)
    expected = solve_problem(problem).objective
    stored = replace(problem, data=RBF.matrix(X, X), kernel=Kernel("precomputed"))
    for other in stored, replace(problem, kernel=Kernel("callable", function=RBF.matrix)):
        assert solve_problem(other).objective == pytest.approx(expected, rel=1e-7)


def test_a_regression_computes_each_kernel_value_once_in_a_pass():
    X, t = make_friedman1(100, 5, random_state=0)
    sizes = []

    def counted(A, B):
        sizes.append(len(A) * len(B))
        return RBF.matrix(A, B)

    solve_problem(problems.svr(X, t, np.ones(100), Kernel("callable", function=counted)))
    assert max(sizes) == 100**2


@pytest.mark.parametrize("scale", [1e-8, 1e9])
def test_targets_of_any_size(scale):
    X, t = make_friedman1(80, 5, random_state=0)
    plain = solve_problem(problems.svr(X, t + 1000, np.full(80, 10.0), RBF))
    C = np.full(80, 10 * scale)
    scaled = solve_problem(problems.svr(X, (t + 1000) * scale, C, RBF, 0.1 * scale))
    np.testing.assert_allclose(scaled.scores(X) / scale, plain.scores(X), atol=1e-7)


def test_a_nu_svc_comes_back_in_the_units_of_its_model():
    X, t = np.array([[0.0], [4]]), np.array([-1, 1])
    found = solve_problem(problems.nu_svc(X, t, np.ones(2), KERNELS[0]))
    # α = ½ gives w = 2 and a margin of 4.
    assert found.fit.beta == pytest.approx([-1 / 8, 1 / 8])
    assert (found.fit.bias, found.fit.tube) == pytest.approx((-1, 0))
    assert (*found.problem.C, *found.problem.sums) == pytest.approx([1 / 4, 1 / 4, 0, 1 / 4])


@pytest.mark.parametrize("rows", [40, 900])
def test_a_nu_that_cannot_work_is_named(rows):
    X, t = np.random.default_rng(0).normal(size=(rows, 2)), np.resize([1, -1, -1, -1], rows)
    with pytest.raises(InputError, match=r"nu = 0\.6 is infeasible: it can be at most 0\.5,"):
        solve_problem(problems.nu_svc(X, t, np.ones(rows), RBF, 0.6))
    with pytest.raises(InputError, match=r"nu = 0\.1 leaves no margin"):
        solve_problem(problems.nu_svc(X, t, np.ones(rows), KERNELS[0], 0.1))
    with pytest.raises(InputError, match="infeasible"):
        solve_problem(problems.one_class(X, t, np.ones(rows), RBF, 1.01))


@pytest.mark.parametrize("pose", [problems.nu_svc, problems.nu_svr, problems.one_class])
def test_the_largest_nu(pose):
    X, t = np.arange(10.0)[:, None], np.arange(10) - 4.5
    assert_optimal(solve_problem(pose(X, t, np.full(10, 0.1), RBF, 1.0)))


def test_a_hard_margin_through_the_origin():
    X, t, C = np.array([[1.0], [2]]), np.array([-1, 1]), np.full(2, math.inf)
    assert_optimal(solve_problem(TYPES["penalised"](X, t, C, KERNELS[0])))
    with pytest.raises(InputError, match="not separable"):
        solve_problem(TYPES["no-bias"](X, t, C, KERNELS[0]))


@pytest.mark.slow
@pytest.mark.parametrize("C", [1.0, 1e4])
@pytest.mark.parametrize("kind", ["c-svc", "nu-svr", "squared-penalised"])
def test_large_working_sets_are_held_in_float32(kind, C, monkeypatch):
    expect_long_work()
    for module in ascent, binary:
        monkeypatch.setattr(module, "OUT_OF_CACHE", 100)
    X, t = make_friedman1(650, 5, noise=3, random_state=0)
    assert_optimal(solve_problem(TYPES[kind](X, (t - 14) / 5, np.full(650, C), Kernel("rbf", 4.0))))
