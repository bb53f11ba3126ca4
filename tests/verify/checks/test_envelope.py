"""A fit with V ≤ T is the optimum for labels moved by T, so moving labels tests the bound."""

from dataclasses import replace

import numpy as np
import pytest

from svm_verify.checks.envelope import envelope_of, free_rows
from svm_verify.core.problem import Problem
from svm_verify.kernels.kernel import Kernel
from svm_verify.optimum.api import solve_problem
from svm_verify.tolerances.bar import Bar

KERNELS = [Kernel("linear"), Kernel("rbf", 0.4), Kernel("poly", 0.5, 2, 1.0)]


def scores(certificate, Z):
    problem = certificate.problem
    return problem.kernel.matrix(Z, problem.X) @ certificate.fit.beta + certificate.fit.bias


def random_problem(rng):
    """Whole-number data has duplicates, and rows exactly on the margin."""
    count = int(rng.integers(4, 40))
    y = np.resize([-1.0, 1.0], count)
    X = rng.normal(size=(count, rng.integers(1, 5))) + y[:, None] * rng.uniform(0, 1)
    X = X.round() if rng.random() < 0.3 else X
    C = 10 ** rng.uniform(-2, 2) * rng.choice([1, 1, 1, 0.5, 0], count) ** (rng.random() < 0.3)
    C[:2] = C.max()
    return Problem.classification(X, y, C, KERNELS[rng.integers(3)])


def moved_fits(optimum, T, rng):
    problem = optimum.problem
    for _ in range(6):
        fit = solve_problem(replace(problem, y=problem.y + T * rng.choice([-1, 1], len(problem.y))))
        ends = [end for end in fit.bias_interval if np.isfinite(end)]
        yield from (fit.with_bias(end) for end in ends)


@pytest.mark.parametrize("tol", [1e-3, 3e-2])
@pytest.mark.parametrize("problems", [80, pytest.param(2000, marks=pytest.mark.slow)])
def test_no_fit_within_tol_leaves_the_envelope(tol, problems):
    kinds = set()
    for seed in range(problems):
        rng = np.random.default_rng(seed)
        optimum = solve_problem(random_problem(rng))
        envelope = envelope_of(optimum, Bar(tol))
        X = optimum.problem.X
        Z = np.vstack([X, 2 * rng.normal(size=(20, X.shape[1]))])
        radius = envelope.radius(Z) + 1e-7
        for fit in moved_fits(optimum, tol, rng):
            error = scores(fit, Z) - scores(optimum, Z)
            least = max((error - radius).max(), envelope.shift[0])
            most = min((error + radius).min(), envelope.shift[1])
            assert least <= most, seed
        kinds.add((envelope.stable, bool(free_rows(optimum).size)))
    assert len(kinds) >= 3


def test_the_stable_bound_is_attained():
    X, y = np.array([[0.0], [2], [5]]), np.array([-1.0, 1, 1])
    problem = Problem.classification(X, y, 10.0, Kernel("linear"))
    optimum, bar, z = solve_problem(problem), Bar(u=0), np.array([[6.0]])
    envelope = envelope_of(optimum, bar)
    worst = solve_problem(replace(problem, y=y + bar.tol * np.array([-1, 1, 0])))
    # z = 3·x₁ − 2·x₀, so Λ(z) = 5.
    assert envelope.stable
    assert envelope.radius(z) == pytest.approx(5 * bar.tol)
    assert scores(worst, z) - scores(optimum, z) == pytest.approx(5 * bar.tol)


def test_with_no_free_row_the_bias_may_take_its_interval():
    X, y = np.array([[0.0], [1]]), np.array([-1.0, 1])
    optimum = solve_problem(Problem.classification(X, y, 0.5, Kernel("linear")))
    envelope = envelope_of(optimum, Bar(u=0))
    assert not envelope.radius(X).any()
    assert np.add(envelope.shift, optimum.fit.bias) == pytest.approx([-1.001, 0.501])


def test_a_row_next_to_the_margin_makes_the_bound_looser_but_finite():
    X, y = np.array([[0.0], [2], [2.001]]), np.array([-1.0, 1, 1])
    optimum = solve_problem(Problem.classification(X, y, 1.0, Kernel("linear")))
    envelope = envelope_of(optimum, Bar())
    assert not envelope.stable
    assert 1e-3 < envelope.radius(X).max() < 0.05


def test_an_indefinite_problem_has_no_bound():
    X, y = np.arange(6.0)[:, None], np.resize([-1.0, 1], 6)
    optimum = solve_problem(Problem.classification(X, y, 1.0, Kernel("sigmoid", 0.5)))
    assert np.isinf(envelope_of(optimum, Bar()).radius(X)).all()
