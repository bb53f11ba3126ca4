from collections import Counter
from fractions import Fraction
from math import inf

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import svm_fixtures
from svm_verify.core.certificate import measure
from svm_verify.core.errors import InputError
from svm_verify.core.problem import Fit
from svm_verify.formulations.tasks import make_task
from svm_verify.oracles.symbolic import ExactDual, active_sets, solve_exactly


def test_the_six_points_have_64_active_sets_of_which_two_are_optimal():
    six = svm_fixtures.load("six-point")
    tried = list(active_sets(ExactDual.of(six.exact_X, six.y)))
    assert Counter(each.solutions for each in tried) == {"none": 21, "one": 41, "many": 2}
    assert [each.free for each in tried if each.optimum] == [(2, 4), (1, 2, 4)]


def test_a_soft_margin_tries_each_row_in_all_three_places():
    tried = list(active_sets(ExactDual.of([[0], [1], [2]], [-1, 1, 1], C=1)))
    assert len({(each.free, each.at_C) for each in tried}) == len(tried) == 27


@pytest.mark.parametrize(("m", "k", "C"), [(2, 0, "7"), (2, 1, "1/5"), (3, 1, "1/9")])
def test_the_ladder_formula_holds_at_other_sizes(m, k, C):
    x, C = [*range(-m, 0), *range(1, m + 1)], Fraction(C)
    optimum = solve_exactly(ExactDual.of([[v] for v in x], [v // abs(v) for v in x], C=C))
    assert optimum.objective == C * k + Fraction(1, 2 * (k + 1) ** 2)


@pytest.mark.parametrize(("p", "m"), [(2, 2), (2, 3), (1, 6)])
def test_the_simplex_formula_holds_at_other_sizes(p, m):
    n, q = p + m, sympy.exp(sympy.Rational(-2, 3))
    dual = ExactDual.of(sympy.eye(n).tolist(), [1] * p + [-1] * m, kernel="rbf", gamma="1/3")
    optimum = solve_exactly(dual)
    assert optimum.bias_interval == (Fraction(p - m, n),) * 2
    assert sympy.simplify(optimum.objective - 2 * p * m / (n * (1 - q))) == 0


def test_it_tells_apart_what_float64_cannot():
    # The free α is 1/(1 − exp(−1/2)) = 2.54149408253679828413110…
    below, above = "2.5414940825367982841311", "2.5414940825367982841312"
    for C, clipped in [(below, True), (above, False)]:
        dual = ExactDual.of([[0], [1]], [-1, 1], C=Fraction(C), kernel="rbf", gamma="1/2")
        assert solve_exactly(dual).alpha[0].is_Rational == clipped


def test_rbf_on_one_repeated_point():
    assert solve_exactly(ExactDual.of([[1], [1]], [-1, 1], C=3, kernel="rbf")).objective == 6


def test_a_kernel_without_exact_values_is_refused():
    with pytest.raises(InputError, match="not 'sigmoid'"):
        ExactDual.of([[0], [1]], [-1, 1], kernel="sigmoid")


def test_rows_beyond_a_hard_rbf_margin_are_checked_too():
    dual = ExactDual.of([[0], [1], [2], [3]], [-1, 1, 1, 1], kernel="rbf", gamma="1/50")
    assert [tried.free for tried in active_sets(dual) if tried.optimum] == [(0, 1)]


@pytest.mark.slow
@pytest.mark.parametrize("C", [0.5, 8, inf])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@settings(max_examples=5)
@given(x=st.permutations([-1, 0, 1, 2]), last=st.sampled_from([-1, 1]))
def test_the_certificate_accepts_every_optimum_that_it_reports(kernel, C, x, last):
    X, y = np.array(x)[:, None], np.array([-1, 1, 1, last])
    keywords = {"kernel": kernel, "C": C, "gamma": 0.125, "coef0": 1}
    (problem,) = make_task(X, y, **keywords).problems()
    found = [
        tried.optimum for tried in active_sets(ExactDual.of(X, y, **keywords)) if tried.optimum
    ]
    assert found or (kernel, C) == ("linear", inf)
    for optimum in found:
        for bias in optimum.bias_interval:
            fit = Fit(y * np.array(optimum.alpha, float), float(bias))
            assert measure(problem, fit).violation < 1e-9
