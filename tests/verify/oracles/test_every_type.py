"""The solver, CVXPY, SymPy and the proof, against each other on every type of problem."""

from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import ctx

from support import problems
from support.problems import TYPES, random_problem
from svm_verify.core.problem import Fit
from svm_verify.kernels.kernel import Kernel
from svm_verify.optimum.binary import solve_problem
from svm_verify.optimum.margin import NoMargin
from svm_verify.oracles import enclosures
from svm_verify.oracles.exact import ends
from svm_verify.oracles.polish import feasible, polished
from svm_verify.oracles.proof import NotProved, prove, prove_from
from svm_verify.oracles.qp import solve_qp
from svm_verify.oracles.symbolic import ExactDual, solve_exactly
from svm_verify.tolerances.proof import BITS

SEEDS = [range(4), pytest.param(range(4, 80), marks=pytest.mark.slow)]


def solved(kind, seeds, most_rows):
    for seed in seeds:
        problem = random_problem(kind, np.random.default_rng(seed), most_rows)
        with suppress(NoMargin):
            yield problem, solve_problem(problem)


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", TYPES)
def test_cvxpy_finds_the_same_optimum(kind, seeds):
    for problem, ours in solved(kind, seeds, 25):
        theirs = solve_qp(problem)
        # A nu-SVC's margin may be an interval, so compare it before it is divided by that.
        scale = ours.problem.sums[1] / theirs.problem.sums[1] if problem.per_margin else 1
        expected = problem.kernel_sums(problem.X, ours.fit.beta)
        found = problem.kernel_sums(problem.X, theirs.fit.beta) * scale
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", TYPES)
def test_the_proof_is_narrow_and_agrees_with_the_solver(kind, seeds):
    for problem, ours in solved(kind, seeds, 14):
        proof = prove(problem, ours.fit)
        lower, upper = map(Fraction, proof.objective_bounds)
        assert proof.optimal
        assert upper - lower < 1e-20 * (1 + abs(upper))
        if all((ours.free & own).any() for own in problem.groups):
            assert float(lower) == pytest.approx(ours.objective, rel=1e-7, abs=1e-9)
            assert float(proof.bias) == pytest.approx(ours.fit.bias, abs=1e-6)


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("kind", TYPES)
def test_no_enclosure_is_wrong_however_poor_its_start(kind, seeds):
    tried = 0
    for problem, ours in solved(kind, seeds, 7):
        methods = [enclosures.by_face_in_balls, enclosures.by_gap]
        methods += [enclosures.by_face_in_rationals] * (problem.kernel.name != "rbf")
        with ctx.workprec(BITS):
            start = feasible(problem, ours.fit.beta / 3)
            best = polished(problem, start, 100)
            truth = next(filter(None, (method(problem, best) for method in methods)))
            for beta in start, polished(problem, start, 1), best:
                for found in filter(None, (method(problem, beta) for method in methods)):
                    assert found.objective.overlaps(truth.objective)
                    assert found.bias_interval[0].overlaps(truth.bias_interval[0])
                    assert found.bias_interval[1].overlaps(truth.bias_interval[1])
                    tried += found.beta is None
    assert tried


@pytest.mark.parametrize("kernel", [Kernel("linear"), Kernel("rbf", 0.5)])
@pytest.mark.parametrize("kind", TYPES)
def test_sympy_lies_inside_the_proof(kind, kernel):
    X, t = np.array([[0.0], [1], [3]]), np.array([-1.0, 0.5, 2])
    if kernel.name == "rbf" and "svr" in kind:
        X, t = X[:2], t[:2]
    problem = TYPES[kind](X, t, np.array([2, 1, 0.5])[: len(t)], kernel)
    exact = solve_exactly(ExactDual.of_problem(problem))
    proof = prove_from(problem, np.zeros(len(problem.y)), 50)
    balls = [proof.enclosure.objective, *proof.enclosure.bias_interval]
    for value, ball in zip([exact.objective, *exact.bias_interval], balls, strict=True):
        lower, upper = ends(ball)
        assert upper - lower < 1e-20
        assert abs(Fraction(str(value.n(60))) - (lower + upper) / 2) <= (upper - lower) / 2 + 1e-50


def test_closed_forms():
    X, linear = np.array([[0.0], [2]]), Kernel("linear")

    def exactly(problem):
        return solve_exactly(ExactDual.of_problem(problem))

    # The flattest line within ½ of (0, 0) and (2, 3) has slope 1, and passes through (0, ½).
    tube = exactly(problems.svr(X, np.array([0.0, 3]), np.full(2, 4.0), linear, 0.5))
    assert (tube.objective, tube.bias_interval) == (sympy.S.Half, (sympy.S.Half,) * 2)
    # With Σ|β| = 1 the same line is best, so nu-SVR finds that tube.
    nu = exactly(problems.nu_svr(X, np.array([0.0, 3]), np.full(2, 4.0), linear, 0.125))
    assert (nu.tube, nu.beta) == (sympy.S.Half, tube.beta)
    # Whatever nu is, two points have the hard margin's model, f = x − 1.
    model = exactly(problems.nu_svc(X, np.array([-1, 1]), np.ones(2), linear, 0.25))
    assert (model.alpha, model.bias_interval) == ((sympy.S.Half,) * 2, (-1, -1))


@pytest.mark.parametrize("kind", TYPES)
def test_a_wrong_answer_is_refused(kind):
    problem, ours = next(solved(kind, range(1, 9), 14))
    with pytest.raises(NotProved, match="not an optimum"):
        prove(problem, Fit(ours.fit.beta, ours.fit.bias + 10, ours.fit.tube))


def test_a_bias_without_limit_is_named():
    problem = problems.one_class(np.eye(2), np.zeros(2), np.ones(2), Kernel(), 1.0)
    with pytest.raises(NotProved, match="the bias has no limit"):
        prove(problem, solve_problem(problem).fit)
