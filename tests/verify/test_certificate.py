from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from support.problems import nu_svr
from svm_verify.core.certificate import Certificate, judge_coefficients, measure, own_sums
from svm_verify.core.errors import InputError
from svm_verify.core.findings import verdict_of
from svm_verify.core.problem import Fit, Problem
from svm_verify.kernels.kernel import Kernel, Sums
from svm_verify.tolerances.bar import Bar

LINEAR = Kernel("linear")
BAR = Bar()


def certificate(x, y, C, alpha, bias):
    y = np.array(y, float)
    X = np.array(x, float).reshape(len(y), -1)
    return measure(Problem.classification(X, y, np.array(C), LINEAR), Fit(y * alpha, bias))


def statuses(certified, bar=BAR):
    findings = judge_coefficients(certified, bar)
    assert all(f.message and f.check.startswith("dual.") for f in findings)
    return {f.check: f.status for f in findings if f.status != "pass"}


def finding(certified, check, bar=BAR):
    return next(f for f in judge_coefficients(certified, bar) if f.check == check)


def pair(alpha=(0.5, 0.5), bias=0.0, C=1.0, x=1.0):
    return certificate([-x, x], [-1, 1], C, alpha, bias)


def with_far_row(alpha, C=1.0, x=3.0):
    """The optimal pair, and a row beyond the margin whose alpha should be 0."""
    return certificate([-1, 1, x], [-1, 1, 1], C, [0.5, 0.5 - alpha, alpha], 0.0)


FOUR_POINTS = [[-1, 0], [-0.5, 3], [1, 0], [2, 3]], [-1, -1, 1, 1]


def test_measurements_of_an_unfinished_fit():
    unfinished = certificate(*FOUR_POINTS, np.inf, [1 / 2, 2 / 45, 49 / 90, 0], -1 / 15)
    assert unfinished.objective == pytest.approx(23 / 45)
    assert unfinished.violation == pytest.approx(2 / 15)
    assert unfinished.bias_interval == pytest.approx((1 / 15, -1 / 15))
    assert unfinished.free.tolist() == [True, True, True, False]
    assert statuses(unfinished) == {"dual.kkt": "fail"}


def test_the_gap_is_primal_minus_dual():
    loose = pair((0.25, 0.25), 0.1, C=2.0)
    primal = 0.5**2 / 2 + 2 * (0.6 + 0.4)
    assert loose.gap == pytest.approx(primal - (0.5 - 0.5**2 / 2))
    assert pair(C=np.inf).gap == 0
    assert pair((0.25, 0.25), C=np.inf).gap == np.inf


@pytest.mark.parametrize(
    ("bias", "violation"), [(-0.35, 0.05), (-0.3, 0), (-0.2, 0), (-0.05, 0), (0, 0.05)]
)
def test_any_bias_in_the_interval_is_optimal(bias, violation):
    bounded = certificate([-2, -1, 1, 3], [-1, -1, 1, 1], 0.05, [0.05] * 4, bias)
    assert bounded.bias_interval == pytest.approx((-0.3, -0.05))
    assert bounded.best_bias == pytest.approx(-0.175)
    assert bounded.violation == pytest.approx(violation, abs=1e-15)
    assert statuses(bounded) == ({"dual.kkt": "fail"} if violation else {})


def test_the_best_bias_ignores_residue_and_open_ends():
    assert with_far_row(1e-9).best_bias == pytest.approx(0, abs=1e-8)
    assert pair((1 - 1e-9, 1 - 1e-9), x=0.5).best_bias == pytest.approx(0, abs=1e-8)
    assert pair((1, 0), x=0.5).best_bias == 0.75
    assert pair((0, 1), x=0.5).best_bias == -0.75
    assert pair((0, 0), C=0.0).best_bias == 0


@pytest.mark.parametrize(("bias", "expected"), [(1e-3, {}), (1.01e-3, {"dual.kkt": "fail"})])
def test_the_bar_is_tol(bias, expected):
    assert statuses(pair(bias=bias)) == statuses(pair(bias=-bias)) == expected
    shown = finding(pair(bias=bias), "dual.kkt")
    assert (shown.measured, shown.limit) == pytest.approx((bias, 1e-3 + 4 * 2**-24))
    assert statuses(pair(bias=bias), Bar(tol=1e-2)) == {}


@pytest.mark.parametrize(
    ("error", "expected"),
    [(1.9e-3, {}), (2.1e-3, {"dual.kkt": "inconclusive"}), (1.2e-2, {"dual.kkt": "fail"})],
)
def test_rounding_is_forgiven_only_up_to_the_cap(error, expected):
    close = certificate([1, 1.01], [-1, 1], 1e6, [2e4, 2e4], -201 + error)
    assert statuses(close) == expected
    assert ("sums are so large" in finding(close, "dual.kkt").message) == (error == 2.1e-3)


def test_a_tiny_C_cannot_pass_on_tol_alone():
    wrong = certificate([0, -1, 1], [1, -1, -1], 1e-4, [1e-4, 1e-4, 0], -1)
    assert statuses(wrong) == {"dual.kkt": "inconclusive"}
    assert "vary too little" in finding(wrong, "dual.kkt").message
    assert finding(wrong, "dual.kkt").limit == pytest.approx(1e-5)


def test_sums_that_float64_cannot_resolve_do_not_pass():
    def conflicting(C):
        return certificate([1, 1], [1, -1], C, [C, C], 0.0)

    assert statuses(conflicting(1e12)) == {}
    assert statuses(conflicting(2e12)) == {"dual.size": "inconclusive"}
    shown = finding(conflicting(2e12), "dual.size")
    assert (shown.measured, shown.limit) == pytest.approx((4 * 2**-53 * 4e12, 1e-3))


@pytest.mark.parametrize(
    ("alpha", "expected"),
    [(1e-9, "pass"), (-1e-9, "pass"), (1e-4, "pass"), (4e-4, "inconclusive"), (4e-3, "fail")],
)
def test_residue_is_forgiven_only_if_it_cannot_move_a_score(alpha, expected):
    assert verdict_of(judge_coefficients(with_far_row(alpha), BAR)) == expected


def test_doubt_about_residue_says_so():
    assert "residue" in finding(with_far_row(4e-4), "dual.kkt").message
    assert finding(with_far_row(1e-9), "dual.kkt").measured < 1e-8


def test_residue_that_cancels_is_forgiven_up_to_a_hundredth_of_the_scale():
    def beyond_C(excess):
        alpha = [0.5, 0.5, 1 + excess, 1 + excess]
        return certificate([-1, 1, 0.5, 0.5], [-1, 1, 1, -1], [9, 9, 1, 1], alpha, 0.0)

    assert statuses(beyond_C(0.009)) == {}
    assert statuses(beyond_C(0.011)) == {"dual.box": "fail", "dual.kkt": "fail"}
    shown = finding(beyond_C(0.011), "dual.box")
    assert (shown.measured, shown.limit) == pytest.approx((0.011, 0.01))
    assert "[0, 1]" in shown.message
    assert finding(beyond_C(0.011), "dual.kkt").measured == pytest.approx(1.5)


def test_a_small_alpha_outside_the_box_fails_if_it_moves_a_score():
    outside = certificate([[-1, 0], [1, 0], [1, 99]], [-1, 1, 1], 1.0, [0.5, 0.501, -1e-3], 0.0)
    shown = finding(outside, "dual.box")
    assert shown.status == "fail"
    assert shown.measured == 1e-3
    assert shown.limit == pytest.approx(10 * BAR.level(outside.S) / (1 + 99**2))


def test_an_alpha_outside_the_box_fails_even_on_the_margin():
    outside = certificate([-1, 1, 1], [-1, 1, 1], 1.0, [0.5, 0.7, -0.2], 0.0)
    assert statuses(outside) == {"dual.box": "fail", "dual.kkt": "blocked"}


def test_a_row_of_weight_zero_may_keep_residue_but_no_more():
    assert statuses(with_far_row(1e-9, C=[1, 1, 0], x=1)) == {}
    assert statuses(with_far_row(0.1, C=[1, 1, 0], x=1))["dual.box"] == "fail"


@pytest.mark.parametrize(
    ("x", "excess", "expected"),
    [
        (1, 9e-4, "pass"),
        (1, 1.1e-3, "inconclusive"),
        (1, 1.1e-2, "fail"),
        (2, 2e-4, "pass"),
        (2, 3e-4, "inconclusive"),
    ],
)
def test_imbalance_is_judged_by_the_score_it_could_move(x, excess, expected):
    alpha = 0.5 / x**2
    shown = finding(pair((alpha + excess / 2, alpha - excess / 2), x=x), "dual.equality")
    assert shown.status == expected
    assert shown.measured == pytest.approx(excess)


def test_imbalance_is_also_judged_against_the_coefficients():
    assert finding(pair((1, 0.991), x=0.1), "dual.equality").status == "pass"
    assert finding(pair((1, 0.989), x=0.1), "dual.equality").status == "inconclusive"
    assert finding(pair((1, 0.89), x=0.0), "dual.equality").status == "fail"
    assert finding(pair((0.5, 0.4), x=0.0), "dual.equality").limit == pytest.approx(0.05)


def test_the_required_sum_need_not_be_zero():
    one_class = Problem(np.eye(2), np.zeros(2), np.zeros(2), np.ones(2), LINEAR, sums=(1.0,))
    assert statuses(measure(one_class, Fit(np.full(2, 0.5), -0.5))) == {}
    assert statuses(measure(one_class, Fit(np.full(2, 0.4), -0.4))) == {"dual.equality": "fail"}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_nan_and_infinity_fail(bad):
    assert statuses(pair((0.5, bad))) == statuses(pair(bias=bad)) == {"dual.finite": "fail"}


def test_single_precision_weights_distant_rbf_terms():
    X, y = np.array([[3.0], [4.0]]), np.array([-1.0, 1.0])
    problem = Problem.classification(X, y, 1.0, Kernel("rbf", gamma=1.0))
    assert measure(problem, Fit(y, 0.0)).S == pytest.approx(1 + np.exp(-1))
    assert measure(problem, Fit(y, 0.0), single=True).S == pytest.approx(33 + 26 * np.exp(-1))


@pytest.mark.parametrize("tol", [0, -1, 0.11, np.nan])
def test_a_bar_that_means_nothing_is_refused(tol):
    with pytest.raises(InputError, match="tol"):
        Bar(tol=tol)


@given(st.integers(0, 10**6), st.sampled_from(["linear", "rbf", "poly"]), st.floats(-1, 2))
def test_libsvm_passes_and_a_moved_bias_does_not(seed, kernel, log_C):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(40, 3)), np.resize([-1.0, 1.0], 40)
    svc = SVC(C=10**log_C, kernel=kernel, gamma=0.3).fit(X, y)
    beta = np.zeros(40)
    beta[svc.support_] = svc.dual_coef_[0]
    problem = Problem.classification(X, y, svc.C, Kernel(kernel, gamma=0.3))
    fitted = measure(problem, Fit(beta, svc.intercept_[0]))
    assert statuses(fitted) == {}
    assert statuses(fitted.with_bias(fitted.bias_interval[1] + 0.01)) == {"dual.kkt": "fail"}


def test_residue_is_measured_against_each_rows_own_box():
    mixed = certificate([0] * 4, [1] * 4, [0, 0.2, 0.5, 9], [0, 0, 0, 2], 0.0)
    assert mixed.residue == pytest.approx([0.002, 0.002, 0.005, 0.02])


@pytest.mark.parametrize(
    ("C", "alpha", "excess"),
    [([0.1, 9, 9], [0.105, -0.01, 2], 0.005), ([0.1, 9, 9], [0, -1e-9, 2], 1e-9)],
)
def test_the_alpha_shown_is_the_one_furthest_beyond_its_own_limit(C, alpha, excess):
    outside = certificate([1, 1, 1], [1, 1, -1], C, alpha, 0.0)
    assert finding(outside, "dual.box").measured == pytest.approx(excess)


def test_the_violation_shown_leaves_out_what_is_only_residue():
    alpha = [0.5, 0.5, 1e-12]
    shifted = certificate([-1, 1, 50], [-1, 1, 1], 1.0, alpha, 0.1)
    assert finding(shifted, "dual.kkt").measured == pytest.approx(0.1)


def test_residue_that_moves_a_score_is_shown_with_its_own_violation():
    moved = certificate([-1, 1, 3, 9], [-1, 1, 1, 1], 1.0, [0.5, 0.496, 0.004, 0], -0.008)
    assert finding(moved, "dual.kkt", Bar(tol=0.02)).measured == pytest.approx(2.016)


def test_a_score_is_allowed_a_tenth_of_tol_and_its_rounding():
    assert Bar(tol=0.1, u=1e-3).score_allowance(5.0, -4.0) == pytest.approx(0.01 + 8e-3 * 10)


def test_a_penalised_bias_is_the_sum_of_beta_and_counts_in_the_objective():
    # x = 0 and 2 with a constant feature of 2. Both margins are 1 at w = 1 and b = −1.
    plain = certificate([0, 2], [-1, 1], 9.0, [0.75, 0.5], -1.0)
    penalised = plain.restated(sums=(), bias_scale=4.0)
    assert (statuses(penalised), penalised.best_bias) == ({}, -1)
    assert penalised.objective == pytest.approx((1**2 + (1 / 2) ** 2) / 2)
    assert penalised.magnitude == pytest.approx(2 + 1 + 4 * 1.25)
    assert penalised.scores(np.array([[5.0]])) == pytest.approx([4])
    other = plain.restated(sums=(), bias_scale=3.9)
    assert statuses(other) == {"dual.equality": "fail"}
    shown = finding(other, "dual.equality")
    assert (shown.measured, shown.limit) == pytest.approx((0.025, 10 * (1e-3 + 4 * 2**-24 * 2)))


def test_a_ridge_counts_in_the_residual():
    problem = replace(pair(C=np.inf).problem, ridge=np.full(2, 2.0))
    squared = measure(problem, Fit(np.array([-0.25, 0.25]), 0.0))
    assert (*squared.r, squared.objective) == pytest.approx((0, 0, 0.25))


def test_a_second_equality_has_the_tube_as_its_multiplier():
    # A nu-SVR of the targets 8 and 12 at x = ∓1: w = 1.5 leaves errors of ∓0.5.
    X, t = np.array([[-1.0], [1.0]]), np.array([8.0, 12.0])
    problem, beta = nu_svr(X, t, np.ones(2), LINEAR, nu=0.75), np.array([0, 0.75, -0.75, 0])
    right = measure(problem, Fit(beta, 10.0, 0.5))
    assert (right.e, statuses(right)) == (pytest.approx([-1, 0, 0, 1]), {})
    assert statuses(measure(problem, Fit(beta, 10.0, 0.4))) == {"dual.kkt": "fail"}
    other_nu = right.restated(sums=(0.0, 2.0))
    assert statuses(other_nu) == {"dual.nu": "fail"}
    assert finding(other_nu, "dual.nu").measured == 0.5


def test_a_row_that_is_listed_twice_has_the_size_of_its_net_coefficient():
    problem = nu_svr(np.array([[3.0], [4.0]]), np.zeros(2), np.ones(2), Kernel("rbf", gamma=1.0))
    sums = own_sums(problem, np.array([0.75, 0, -0.25, 0]))
    assert sums.size == pytest.approx([0.5, 0.5 / np.e] * 2)


def test_a_pass_rests_on_the_size_that_was_seen_and_a_fail_on_its_bound():
    def sized(bias):
        sums = Sums(np.array([-1.0, 1.0]), np.ones(2), np.full(2, 1e5))
        return Certificate.of(pair().problem, pair(bias=bias).fit, sums)

    # Rounding explains 4u·1e5 = 0.024 at the most.
    found = [statuses(sized(bias)).get("dual.kkt") for bias in (9e-4, 1.5e-3, 0.024, 0.026)]
    assert found == [None, "inconclusive", "inconclusive", "fail"]
