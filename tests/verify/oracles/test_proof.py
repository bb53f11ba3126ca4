from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import ctx
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import svm_fixtures
from svm_verify.core.problem import Fit, Problem
from svm_verify.formulations.tasks import make_task
from svm_verify.kernels.kernel import Kernel
from svm_verify.optimum.api import solve_problem
from svm_verify.oracles import enclosures
from svm_verify.oracles.exact import ends
from svm_verify.oracles.polish import feasible, polished
from svm_verify.oracles.proof import NotProved, prove, prove_from
from svm_verify.tolerances.proof import BITS

SIX = [[-3, 2], [-2, 3], [-1, 1], [1, 3], [1, 2], [2, 1]], [0, 0, 0, 1, 1, 1]
FOUR = [[-1, 0], [-0.5, 3], [1, 0], [2, 3]], [0, 0, 1, 1]
SQUARE = [[-1, 1], [-1, -1], [1, 1], [1, -1]], [0, 0, 1, 1]
XOR = [[1, 1], [-1, -1], [1, -1], [-1, 1]], [1, 1, 0, 0]
TWO = [[0], [1]], [0, 1]
HARD_LINEAR = {"kernel": "linear", "C": np.inf}
q = sympy.exp(-sympy.S.Half)


def problem_of(X, y, **settings):
    return next(make_task(X, y, **settings).problems())


def proof_of(X, y, **settings):
    problem = problem_of(X, y, **settings)
    return prove(problem, solve_problem(problem).fit)


def assert_pins(bounds, value):
    lower, upper = map(Fraction, bounds)
    exact = sympy.sympify(value)
    exact = Fraction(str(exact if exact.is_Rational else exact.n(150)))
    assert lower <= exact <= upper
    assert upper - lower < 1e-35


@pytest.fixture(scope="module")
def cancer():
    X, y = svm_fixtures.dataset("breast-cancer")
    problem = problem_of((X - X.mean(axis=0)) / X.std(axis=0), y)
    return problem, solve_problem(problem).fit


@pytest.mark.parametrize(
    ("data", "settings", "W", "low", "high", "unique"),
    [
        (SIX, HARD_LINEAR, "2/5", "-3/5", "-3/5", True),
        (FOUR, HARD_LINEAR, "37/72", 0, 0, True),
        (SQUARE, HARD_LINEAR, "1/2", 0, 0, False),
        (TWO, {"gamma": 0.5, "C": np.inf}, 1 / (1 - q), 0, 0, True),
        (TWO, {"gamma": 0.5, "C": 1}, 1 + q, -q, q, True),
        (TWO, {"gamma": 0, "C": 1}, 2, -1, 1, True),
        (XOR, {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}, "1/4", 0, 0, True),
        (XOR, {"kernel": "linear", "C": 2}, 8, -1, 1, True),
        (([[3], [3]], [0, 1]), {"C": 4}, 8, -1, 1, True),
        (([[0], [0], [1]], [0, 0, 1]), {"gamma": 0.5, "C": 8}, 1 / (1 - q), 0, 0, False),
        (([[0], [0], [1]], [0, 0, 1]), {"gamma": 0.5, "C": 1}, 1 + q, -q, -q, False),
        (([[0], [0], [0], [1]], [1, 0, 0, 0]), {"gamma": 0.5, "C": 1}, 2, -1, -1, False),
        (TWO, {"gamma": 0.5, "sample_weight": [1, 3]}, 1 + q, q, q, True),
        (
            ([[0], [1], [5]], [0, 1, 0]),
            {"gamma": 0.5, "C": np.inf, "sample_weight": [1, 1, 0]},
            *(1 / (1 - q), 0, 0, True),
        ),
    ],
)
def test_closed_forms_are_enclosed(data, settings, W, low, high, unique):
    proof = proof_of(*data, **settings)
    assert_pins(proof.objective_bounds, W)
    assert_pins(proof.bias_bounds[0], low)
    assert_pins(proof.bias_bounds[1], high)
    assert proof.optimal
    assert proof.unique == unique
    assert "global optimum" in proof.statement


def test_inputs_are_the_float64_numbers_and_not_their_decimals():
    proof = proof_of([[-2], [-1], [1], [3]], [0, 0, 1, 1], kernel="linear", C=0.05)
    C = sympy.Rational(*(0.05).as_integer_ratio())
    assert_pins(proof.objective_bounds, 4 * C - 49 * C**2 / 2)
    assert Fraction(proof.objective_bounds[0]) > Fraction(111, 800)
    assert "float64" in proof.statement


def test_real_data_dense_and_sparse(cancer):
    problem, fit = cancer
    proof = prove(problem, fit)
    assert float(proof.objective_bounds[0]) == pytest.approx(solve_problem(problem).objective)
    as_csr = replace(problem, rows=None, data=sparse.csr_array(problem.X))
    assert prove(as_csr, fit).objective_bounds == proof.objective_bounds


@pytest.mark.parametrize("size", [1e-2, 1e-6])
@pytest.mark.parametrize("fault", ["bias", "pair", "one", "scale", "nan"])
def test_a_perturbed_answer_is_refused(cancer, fault, size):
    problem, fit = cancer
    beta, free = fit.beta.copy(), np.flatnonzero((fit.beta != 0) & (abs(fit.beta) < 0.9))
    beta[free[:2]] += {"pair": [size, -size], "one": [size, 0], "nan": np.nan}.get(fault, 0)
    beta *= 1 - size * (fault == "scale")
    with pytest.raises(NotProved, match="not an optimum"):
        prove(problem, Fit(beta, fit.bias + size * (fault == "bias")))


def test_the_articles_four_point_answer_is_refused():
    with pytest.raises(NotProved):
        prove(
            problem_of(*FOUR, **HARD_LINEAR), Fit(np.array([-1 / 2, -2 / 45, 49 / 90, 0]), -1 / 15)
        )


def test_an_indefinite_kernel_gives_a_stationary_point_only(cancer):
    problem = replace(cancer[0], kernel=Kernel("sigmoid", gamma=0.05))
    proof = prove(problem, solve_problem(problem).fit)
    assert "stationary point only" in proof.statement
    assert "global optimum" not in proof.statement
    assert not proof.optimal
    assert not proof.unique


@pytest.mark.parametrize(("K", "optimal"), [([[2, 1], [1, 2]], True), ([[1, 2], [2, 1]], False)])
def test_a_gram_matrix_is_not_trusted_to_be_positive_semidefinite(K, optimal):
    problem = problem_of(K, [0, 1], kernel="precomputed", C=0.5)
    assert prove(problem, Fit(np.array([-0.5, 0.5]), 0.0)).optimal == optimal


def test_a_face_too_close_to_call_in_float64_is_corrected():
    # The third row lies one float64 step inside the margin, and takes over from the second.
    problem = problem_of([[-1], [1], [1 - 2**-53]], [0, 1, 1], **HARD_LINEAR)
    proof = prove(problem, Fit(np.array([-0.5, 0.5, 0]), 0.0))
    assert_pins(proof.objective_bounds, 2 / (2 - sympy.Rational(1, 2**53)) ** 2)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"kernel": Kernel("callable", function=np.inner)}, "Gram matrix"),
    ],
)
def test_what_the_proof_does_not_cover_is_named(change, reason):
    with pytest.raises(NotProved, match=reason):
        prove(replace(problem_of(*TWO), **change), Fit(np.array([-1.0, 1.0]), 0.0))


def test_a_large_problem_is_refused_before_any_work():
    y = np.resize([1.0, -1.0], 1_000_000)
    problem = Problem.classification(np.zeros((len(y), 1)), y, 1.0, Kernel())
    with pytest.raises(NotProved, match="too large to prove"):
        prove(problem, Fit(y, 0.0))


@st.composite
def degenerate_problems(draw):
    """Few rows on a coarse grid: duplicates, conflicts and ties are the rule."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = rng.integers(3, 10)
    return problem_of(
        rng.integers(-1, 2, (n, 2)),
        np.r_[0, 1, rng.integers(0, 2, n - 2)],
        kernel=draw(st.sampled_from(["linear", "rbf", "poly"])),
        gamma=0.5,
        C=draw(st.sampled_from([0.1, 1, 64])),
        sample_weight=np.r_[1, 1, rng.integers(0, 3, n - 2)],
    )


@given(degenerate_problems())
def test_the_proof_is_narrow_and_agrees_with_the_solver(problem):
    optimum = solve_problem(problem)
    lower, upper = map(Fraction, prove(problem, optimum.fit).objective_bounds)
    assert upper - lower < 1e-30
    assert float(lower) == pytest.approx(optimum.objective, rel=1e-8)


@given(degenerate_problems(), st.integers(0, 3))
def test_no_enclosure_is_wrong_however_poor_its_start(problem, rounds):
    truth = prove_from(problem, np.zeros(len(problem.y)), rounds=100).enclosure
    methods = [enclosures.by_face_in_balls, enclosures.by_gap]
    if problem.kernel.name != "rbf":
        methods.append(enclosures.by_face_in_rationals)
    with ctx.workprec(BITS):
        start = polished(problem, feasible(problem, (problem.lo + problem.hi) / 3), rounds)
        for found in filter(None, (method(problem, start) for method in methods)):
            assert found.objective.overlaps(truth.objective)
            assert found.bias_interval[0].overlaps(truth.bias_interval[0])
            assert found.bias_interval[1].overlaps(truth.bias_interval[1])


@pytest.mark.parametrize("error", [1e-3, 1e-12])
def test_the_gap_encloses_a_hard_margin(error):
    problem = problem_of(*SIX, **HARD_LINEAR)
    with ctx.workprec(BITS):
        start = feasible(problem, np.array([0, 0, -0.4, 0, 0.4, 0]) * (1 - error))
        lower, upper = ends(enclosures.by_gap(problem, start).objective)
    assert lower <= Fraction(2, 5) <= upper < lower + error
