"""What the mathematics promises on any problem, tried on awkward ones."""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from math import inf

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from svm_reference import SVC
from svm_reference.estimator import NotSeparable
from svm_reference.kernels import linear
from svm_reference.smo import Dual, Stop, maximal_violating_pair, second_order, smo
from svm_verify.core.certificate import judge_coefficients, measure
from svm_verify.core.findings import Status, Verdict, verdict_of
from svm_verify.core.problem import Fit
from svm_verify.oracles.symbolic import ExactDual, solve_exactly
from svm_verify.selfcheck.comparisons import CertifiedFit, against_cvxpy, against_sklearn
from svm_verify.selfcheck.problems import CheckProblem
from svm_verify.tolerances.agreement import REFERENCE_BAR, score_allowance
from svm_verify.tolerances.bar import Bar

seeds = st.integers(0, 2**32 - 1)
rules = st.sampled_from([second_order, maximal_violating_pair])
KERNELS = {
    "linear": {"kernel": "linear"},
    "rbf": {"kernel": "rbf", "gamma": 0.5},
    "poly": {"kernel": "poly", "gamma": 0.5, "degree": 2, "coef0": 1.0},
}


@st.composite
def examples(draw, kernels=tuple(KERNELS), Cs=(1e-6, 1e-2, 1.0, 30.0), most_rows=14):
    """Points of a coarse grid, so that ties and collinear rows are common."""
    rng = np.random.default_rng(draw(seeds))
    rows = draw(st.integers(3, most_rows))
    X = rng.integers(-4, 5, (rows, draw(st.integers(1, 3)))) / 2
    y = np.append([-1, 1], rng.choice([-1, 1], rows - 2))
    if label := draw(st.sampled_from([0, 1, -1])):
        X[-1], y[-1] = X[0], label * y[0]  # A duplicate, or a conflicting one.
    if draw(st.booleans()):
        X = np.column_stack([X, np.ones(rows)])
    settings = KERNELS[draw(st.sampled_from(kernels))] | {"C": draw(st.sampled_from(Cs))}
    return CheckProblem("drawn", X, y, settings)


def answer(example, **more):
    return CertifiedFit.of(example.fit(SVC, **more), example.task, example.probes)


def assert_same_f(example, scores):
    """Within what two fits at the reference's tolerance may differ, wherever their β lie."""
    own = answer(example)
    (certificate,) = own.certificates
    beta, largest = certificate.fit.beta, certificate.largest_kernel_value
    allowance = score_allowance(REFERENCE_BAR.tol, beta, -beta, largest)
    np.testing.assert_allclose(scores, own.scores[:, 0], rtol=0, atol=allowance)


def not_passed(findings):
    return [finding for finding in findings if finding.status is not Status.PASS]


@given(examples(Cs=(1e-6, 0.05, 1.0, 1e6, inf), most_rows=8), rules)
def test_each_exact_step_is_feasible_and_raises_W(example, rule):
    exact = np.vectorize(Fraction)
    X, C = exact(example.X), example.settings["C"]
    K, y = linear(X, X), exact(example.y.astype(float))
    dual = Dual.of(K, y, C if C == inf else Fraction(C))
    states = list(smo(dual, rule, max_steps=12))
    for state in states:
        assert state.beta.sum() == 0
        assert ((dual.lo <= state.beta) & (state.beta <= dual.hi)).all()
        assert state.objective == y @ state.beta - state.beta @ K @ state.beta / 2
    assert all(before.objective < after.objective for before, after in pairwise(states))
    assert states[-1].stop in (Stop.OPTIMAL, Stop.STEP_LIMIT, Stop.UNBOUNDED)


@given(examples(Cs=(1e-6, 0.3, 30.0, 1e6)), rules)
def test_each_float_step_is_feasible_and_W_never_falls(example, rule):
    (problem,) = example.task.problems()
    K = problem.kernel.matrix(example.X, example.X)
    dual = Dual.of(K, problem.y, example.task.C)
    for before, after in pairwise(smo(dual, rule, tol=1e-8, max_steps=100)):
        rounding = 1e-12 * abs(after.beta).sum()
        assert ((dual.lo <= after.beta) & (after.beta <= dual.hi)).all()
        assert abs(after.beta.sum()) <= rounding
        assert after.objective >= before.objective - rounding


@given(examples(Cs=(1e-6, 1e-2, 1.0, 30.0, 1e4, 1e6)))
def test_it_agrees_with_cvxpy(example):
    findings = against_cvxpy(SVC, example)
    # At either extreme of C, Clarabel's own answer is now and then refused.
    assume(1e-6 < example.task.C < 1e4 or findings[0].check != "cvxpy.certified")
    assert not_passed(findings) == []


@given(examples(Cs=(1e-6, 1e-2, 1.0, 30.0, 1e4)))
def test_it_agrees_with_scikit_learn(example):
    assert not_passed(against_sklearn(SVC, example)) == []


@given(examples(kernels=["linear", "poly"], Cs=[inf], most_rows=6))
def test_it_refuses_a_hard_margin_exactly_when_there_is_none(example):
    exact = solve_exactly(ExactDual.of(example.X, example.y, **example.settings))
    try:
        W = answer(example).certificates[0].objective
    except NotSeparable:
        assert exact is None
    else:
        np.testing.assert_allclose(W, float(exact.objective), rtol=1e-7)


@given(examples(), seeds)
def test_the_order_of_the_rows_does_not_matter(example, seed):
    order = np.random.default_rng(seed).permutation(len(example.y))
    permuted = replace(example, X=example.X[order], y=example.y[order])
    assert_same_f(example, permuted.fit(SVC).decision_function(example.probes))


@given(examples(kernels=["linear", "rbf"]), seeds)
def test_translating_the_data_translates_f(example, seed):
    shift = np.random.default_rng(seed).uniform(-20, 20, example.X.shape[1])
    moved = replace(example, X=example.X + shift)
    assert_same_f(example, moved.fit(SVC).decision_function(moved.probes))


@given(examples(), seeds)
def test_rotating_the_data_rotates_f(example, seed):
    rotation, _ = np.linalg.qr(np.random.default_rng(seed).normal(size=[example.X.shape[1]] * 2))
    turned = replace(example, X=example.X @ rotation)
    assert_same_f(example, turned.fit(SVC).decision_function(turned.probes))


@given(examples())
def test_swapping_the_labels_negates_f(example):
    swapped = replace(example, y=-example.y)
    assert_same_f(example, -swapped.fit(SVC).decision_function(example.probes))


@given(examples(), seeds)
def test_a_whole_weight_is_that_many_copies_of_the_row(example, seed):
    weight = np.random.default_rng(seed).integers(0, 4, len(example.y))
    weight[:2] += 1
    repeated = replace(example, X=example.X.repeat(weight, axis=0), y=example.y.repeat(weight))
    weighted = replace(example, sample_weight=weight)
    assert_same_f(repeated, weighted.fit(SVC).decision_function(repeated.probes))


@given(examples(Cs=(1e-2, 1.0, 30.0)), seeds)
def test_a_fit_that_passes_is_close_to_the_optimum(example, seed):
    """Fits stopped early or disturbed, from barely to grossly: the verdict must sort them."""
    rng, bar = np.random.default_rng(seed), Bar()
    best = answer(example)
    (optimum,) = best.certificates
    problem, verdicts = optimum.problem, set()
    K = problem.kernel.matrix(example.X, example.X)
    fits = [answer(example, tol=tol).certificates[0].fit for tol in (1e-3, 1e-2, 0.3)]
    for size in 10.0 ** np.arange(-9, 1):
        noise = rng.normal(size=len(K)) * optimum.B * size
        fits.append(Fit(optimum.fit.beta + noise - noise.mean(), optimum.fit.bias))
        fits.append(Fit(optimum.fit.beta, optimum.fit.bias + 3 * size))
    for fit in fits:
        certificate = measure(problem, fit)
        verdicts.add(verdict := verdict_of(judge_coefficients(certificate, bar)))
        if verdict is Verdict.PASS:
            change = fit.beta - optimum.fit.beta
            low, high = optimum.bias_range(1e-9 * optimum.B)
            # A pass forgives a violation of `cap`, and residue that moves a score as far again.
            limit = score_allowance(2 * bar.cap, fit.beta, optimum.fit.beta, K.max())
            assert np.abs(K @ change + fit.bias - optimum.fit.bias).max() <= limit + abs(high - low)
    assert {Verdict.PASS, Verdict.FAIL} <= verdicts
