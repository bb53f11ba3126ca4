"""The solvers of a linear kernel, which never form K, and the certificate that goes with them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine

from support.problems import TYPES, assert_optimal
from svm_verify.core.certificate import judge_coefficients, measure
from svm_verify.core.findings import Verdict, verdict_of
from svm_verify.kernels import kernel, linear
from svm_verify.kernels.kernel import Kernel
from svm_verify.optimum import ascent, binary, coordinates, primal, standard_form
from svm_verify.optimum.api import solve
from svm_verify.optimum.binary import solve_problem
from svm_verify.optimum.margin import NoMargin
from svm_verify.tolerances.bar import Bar

LINEAR = Kernel("linear")


def table(rng, rows):
    X = rng.normal(size=(rows, rng.choice([1, 3, 20])))
    t = X @ rng.normal(size=X.shape[1]) + rng.choice([0.1, 1]) * rng.normal(size=rows)
    units = 10 ** rng.uniform(-2, 2, X.shape[1])
    return [X, X.round(), (X + 3) * units, np.c_[X, X, 0 * X]][rng.integers(4)], t - np.median(t)


def text(rng, rows):
    """Word counts, in which a few words are common. Some documents are empty or repeated."""
    words = (5000 ** rng.random((rows, 12))).astype(int).ravel()
    X = sparse.csr_array((np.ones(len(words)), (np.arange(len(words)) // 12, words)), (rows, 5000))
    X = sparse.csr_array(X[rng.integers(rows, size=rows)] * (rng.random((rows, 1)) > 0.02) / 4)
    t = X @ rng.normal(size=5000) + 0.3 * rng.normal(size=rows)
    return X, t - np.median(t)


def survey(rng, rows):
    """One-hot answers and one measurement, sorted by target: sparse, narrow and of low rank."""
    answers = (12 * rng.random((rows, 8)) ** 2).astype(int)
    X = np.c_[np.eye(12)[answers].reshape(rows, -1), rng.normal(size=rows)]
    t = X @ rng.normal(size=X.shape[1]) + rng.normal(size=rows)
    return sparse.csr_array(X[np.argsort(t)]), np.sort(t) - np.median(t)


@pytest.fixture
def no_kernel_values(monkeypatch):
    monkeypatch.setattr(kernel, "EXACT_SIZES", 0)
    monkeypatch.setattr(binary, "FEW_FREE", -1)
    monkeypatch.delattr(linear.LinearTiles, "fill")
    monkeypatch.setattr(linear.LinearTiles, "__abstractmethods__", frozenset())
    monkeypatch.delattr(ascent.Ascent, "climb")


@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("no_kernel_values")
@pytest.mark.parametrize("draw", [table, text])
@pytest.mark.parametrize("kind", TYPES)
def test_no_kernel_value_is_computed(kind, draw):
    X, t = draw(np.random.default_rng(2), 1500)
    assert_optimal(solve_problem(TYPES[kind](X, t, np.ones(1500), LINEAR)))


@pytest.mark.parametrize("C", [0.01, 100])
@pytest.mark.parametrize("kind", TYPES)
def test_a_narrow_sparse_table_has_the_optimum_of_its_dense_copy(kind, C, monkeypatch):
    monkeypatch.setattr(linear, "THIN_ROWS", 0)
    monkeypatch.setattr(primal, "BAND", 256)
    monkeypatch.setattr(primal, "FEW_ROWS", 100)
    X, t = survey(np.random.default_rng(3), 900)
    assert linear.is_thin(X)
    thin, full = (
        solve_problem(TYPES[kind](rows, t, np.full(900, C), LINEAR)) for rows in (X, X.toarray())
    )
    assert_optimal(thin)
    assert thin.objective == pytest.approx(full.objective, rel=1e-9)


def test_a_sparse_table_with_a_large_offset_is_summed_around_its_centre():
    X, _ = survey(np.random.default_rng(3), 2100)
    assert linear.is_thin(X)
    assert not linear.is_thin(sparse.hstack([X, X[:, [-1]].toarray() + 2000], format="csr"))


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_joined_halves_give_the_residual_of_the_problem_as_posed(loss):
    X, t = table(np.random.default_rng(4), 300)
    [best] = solve(X, t, type="linear-svr", loss=loss, epsilon=0).certificates
    assert best.problem.halves_joined()
    np.testing.assert_allclose(best.r, measure(best.problem, best.fit).r, atol=1e-10)
    assert_optimal(best)


@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 10), marks=pytest.mark.slow)])
@pytest.mark.parametrize("draw", [table, text])
@pytest.mark.parametrize("kind", TYPES)
def test_any_scale_and_weights(kind, draw, seeds):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        X, t = draw(rng, rows := int(rng.integers(601, 900 if seed < 2 else 2500)))
        C = 10 ** rng.uniform(-5, 2) * rng.choice([1, 3, 0], rows) ** (seed % 2)
        with suppress(NoMargin):
            assert_optimal(solve_problem(TYPES[kind](X, t, C, LINEAR)), seed)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("kind", TYPES)
def test_raw_measurements(kind, load, monkeypatch):
    X, y = load(return_X_y=True)
    problem = TYPES[kind](X, (y == 1) - 0.5, np.ones(len(y)), LINEAR)
    assert_optimal(by_gram := solve_problem(problem))
    monkeypatch.setattr(standard_form, "WHOLE", 0)
    assert_optimal(in_primal := solve_problem(problem))
    assert in_primal.objective == pytest.approx(by_gram.objective, rel=1e-7)


def test_working_sets_take_over_from_a_solver_that_stalls(monkeypatch):
    monkeypatch.setattr(binary, "FEW_FREE", -1)
    monkeypatch.setattr(coordinates, "IDLE_TURNS", 0)
    X, t = text(np.random.default_rng(0), 700)
    assert_optimal(solve_problem(TYPES["penalised"](X, t, np.ones(700), LINEAR)))


@pytest.mark.parametrize("form", [np.array, abs, sparse.csr_array, lambda X: X + 1e6])
def test_the_cheap_sizes_enclose_the_exact_ones(form, monkeypatch):
    rng = np.random.default_rng(0)
    X, beta = (
        form(rng.normal(size=(300, 500)) * (rng.random((300, 500)) < 0.05)),
        rng.normal(size=(300, 2)),
    )
    exact = LINEAR.sums(X, X, beta)
    monkeypatch.setattr(kernel, "EXACT_SIZES", 0)
    cheap = LINEAR.sums(X, X, beta)
    np.testing.assert_allclose(cheap.value, exact.value, atol=1e-14 * exact.size.max())
    assert (cheap.size <= exact.size * (1 + 1e-12)).all()
    assert (cheap.most >= exact.size * (1 - 1e-12)).all()
    assert cheap.size.max() > 0.9 * exact.size.max()


def test_an_uncertain_size_neither_grants_a_pass_nor_a_fail():
    X, t = table(np.random.default_rng(1), 60)
    best = solve_problem(TYPES["c-svc"](X, t, np.ones(60), LINEAR))
    off = measure(best.problem, replace(best.fit, bias=best.fit.bias + 1.5e-3))
    assert verdict_of(judge_coefficients(replace(off, S=1.0, S_bound=1.0), Bar())) is Verdict.FAIL
    assert verdict_of(judge_coefficients(replace(off, S=1e4), Bar())) is Verdict.PASS
    unsure = replace(off, S=1.0, S_bound=1e4)
    assert verdict_of(judge_coefficients(unsure, Bar())) is Verdict.INCONCLUSIVE


@pytest.mark.parametrize("kind", ["epsilon-svr", "linear-svr"])
def test_a_table_whose_unsettled_rows_are_all_empty_is_solved(kind):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2600, 1)) * (rng.random((2600, 1)) < [0.02, 0.1][seed % 2])
        t = (X[:, 0] / X.std() + rng.normal(size=2600)).round([0, 1, 9][seed % 3])
        assert solve(sparse.csr_array(X), t, type=kind, C=0.05, **kernel_of(kind)).certified


def kernel_of(kind):
    return {} if kind.startswith("linear") else {"kernel": "linear"}
