"""A fit with V ≤ T is the optimum for labels moved by T, so moving labels tests the bound."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from support.problems import TYPES, random_problem
from svm_verify.checks.envelope import envelope_of
from svm_verify.checks.recovery import judge_by_recovery
from svm_verify.core.arrays import dense
from svm_verify.core.findings import Status
from svm_verify.core.problem import Problem
from svm_verify.kernels.kernel import Kernel
from svm_verify.optimum.api import solve_problem
from svm_verify.optimum.margin import NoMargin
from svm_verify.tolerances.bar import Bar


def moved_fit(optimum, delta):
    """The optimum for moved labels. A nu-SVC's move is in the units of its own model."""
    fit = solve_problem(replace(optimum.problem, y=optimum.problem.y + delta))
    for _ in range(8 * optimum.problem.per_margin):
        fit = solve_problem(fit.problem, fit.fit.beta)
    return fit


def moved_fits(optimum, T, rng):
    for _ in range(4):
        with suppress(NoMargin):
            fit = moved_fit(optimum, T * rng.choice([-1, 1], len(optimum.e)))
            ends = [end for end in fit.bias_interval if np.isfinite(end)]
            if fit.violation < 1e-8:
                yield from map(fit.with_bias, ends) if fit.problem.sums else [fit]


def optima(kind, count, most_rows):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        with suppress(NoMargin):
            optimum = solve_problem(random_problem(kind, rng, most_rows))
            X = dense(optimum.problem.X)
            yield seed, rng, optimum, np.vstack([X, 2 * rng.normal(size=(20, X.shape[1]))])


@pytest.mark.parametrize("tol", [1e-3, 3e-2])
@pytest.mark.parametrize("problems", [12, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", TYPES)
def test_no_fit_within_tol_leaves_the_envelope(kind, tol, problems):
    bounded = 0
    for seed, rng, optimum, Z in optima(kind, problems, 30):
        envelope = envelope_of(optimum, Bar(tol))
        radius = envelope.radius(Z) + 1e-7
        for fit in moved_fits(optimum, tol, rng):
            error = fit.scores(Z) - optimum.scores(Z)
            least = max((error - radius).max(), envelope.shift[0])
            most = min((error + radius).min(), envelope.shift[1])
            assert least <= most, seed
        bounded += np.isfinite(radius).all()
    assert bounded > problems / (2 if tol < 0.01 else 12)


@pytest.mark.parametrize("kind", TYPES)
def test_a_stable_bound_is_attained_for_every_type(kind):
    tried, T = 0, 1e-3
    for _, _, optimum, Z in optima(kind, 12, 10):
        envelope, z = envelope_of(optimum, Bar(T, u=0)), Z[-1:]
        if envelope.stable and not any(envelope.shift) and tried < 2:
            moves = T * np.eye(len(optimum.e))
            if kind == "svr-penalised":  # Its two halves are one row.
                moves += np.roll(moves, len(moves) // 2, axis=1)
                moves = moves[: len(moves) // 2]
            effects = [moved_fit(optimum, move).scores(z)[0] for move in moves] - optimum.scores(z)
            worst = moved_fit(optimum, np.sign(effects) @ moves).scores(z) - optimum.scores(z)
            assert worst == pytest.approx(envelope.radius(z), rel=1e-3, abs=1e-7)
            tried += worst[0] > 0
    assert tried


@pytest.mark.parametrize("problems", [8, pytest.param(150, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", TYPES)
def test_recovery_passes_the_scores_of_sound_fits_and_no_others(kind, problems):
    sound, wrong, bar = Counter(), Counter(), Bar()
    for _, rng, optimum, Z in optima(kind, problems, 30):

        def status(scores, optimum=optimum, Z=Z):
            return judge_by_recovery("", optimum, Z, scores, np.full(len(Z), 1e-4), bar).status

        scores = moved_fit(optimum, rng.uniform(-5e-4, 5e-4, len(optimum.e))).scores(Z)
        sound[status(scores)] += 1
        wrong[status(scores + 0.05 * np.sin(3 * Z[:, 0]))] += 1
    assert not sound[Status.FAIL]
    assert sound[Status.PASS] >= 0.85 * sound.total()
    assert not wrong[Status.PASS]
    assert wrong[Status.FAIL]


def test_the_stable_bound_is_attained():
    X, y = np.array([[0.0], [2], [5]]), np.array([-1.0, 1, 1])
    problem = Problem.classification(X, y, 10.0, Kernel("linear"))
    optimum, bar, z = solve_problem(problem), Bar(u=0), np.array([[6.0]])
    envelope = envelope_of(optimum, bar)
    worst = solve_problem(replace(problem, y=y + bar.tol * np.array([-1, 1, 0])))
    # z = 3·x₁ − 2·x₀, so Λ(z) = 5.
    assert envelope.stable
    assert envelope.radius(z) == pytest.approx(5 * bar.tol)
    assert worst.scores(z) - optimum.scores(z) == pytest.approx(5 * bar.tol)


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
