import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from svm_verify.checks.placement import find_points
from svm_verify.core.columns import share_out
from svm_verify.core.problem import Problem
from svm_verify.kernels.kernel import Kernel


def problem_of(x, y, C=1.0):
    X = np.array(x, dtype=float).reshape(len(y), -1)
    return Problem.classification(X, np.array(y, dtype=float), np.array(C), Kernel("linear"))


def place_coefficients(problem, vectors, coef, rounding):
    used = np.flatnonzero(coef)
    points = find_points(problem.X, vectors[used], rounding)
    assert not points.unmatched()
    return share_out(problem, points, coef[used])


def place(problem, x, coef, rounding=0.0):
    vectors = np.array(x, dtype=float).reshape(len(coef), problem.X.shape[1])
    return place_coefficients(problem, vectors, np.array(coef, dtype=float), rounding).tolist()


@given(st.integers(0, 10**6), st.sampled_from([6, 8, 17]), st.booleans(), st.booleans())
def test_rounded_and_shuffled_vectors_find_their_rows(seed, digits, sparse_rows, sparse_vectors):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 5)) * 10.0 ** rng.integers(-12, 12, 5)
    X[:, 1:] *= rng.random((30, 4)) < 0.5
    y = rng.choice([-1.0, 1.0], 30)
    beta = y * rng.random(30) * (rng.random(30) < 0.6)
    order = rng.permutation(30)
    vectors = np.char.mod(f"%.{digits}g", X[order]).astype(float)
    rows = sparse.csr_array(X) if sparse_rows else X
    problem = Problem.classification(rows, y, 1.0, Kernel("linear"))
    stored = sparse.csr_array(vectors) if sparse_vectors else vectors
    placed = place_coefficients(problem, stored, beta[order], 5 * 10.0**-digits)
    assert placed.tolist() == beta.tolist()


def test_conflicting_duplicates_take_the_coefficient_of_their_own_sign():
    assert place(problem_of([0, 0, 1], [-1, 1, 1]), [0, -0.0], [1, -0.5]) == [-0.5, 1, 0]


def test_many_duplicates_land_exactly_on_their_bound():
    placed = place(problem_of([2] * 50, [1] * 50, 0.1), [2] * 49, [0.1] * 49)
    assert placed == [0.1] * 49 + [0]


def test_duplicates_with_different_weights_stay_in_their_boxes():
    assert place(problem_of([3, 3], [1, 1], [1, 10]), [3, 3], [10, 1]) == [1, 10]


def test_a_hard_margin_has_room_for_everything():
    assert place(problem_of([3, 3], [1, 1], np.inf), [3, 3], [2, 5]) == [7, 0]


def test_rows_closer_than_the_rounding_go_to_their_nearest_vector():
    problem = problem_of([1.0000001, 1.0000003], [1, 1])
    assert place(problem, [1.0000003, 1.0000001], [0.25, 0.5], 5e-6) == [0.5, 0.25]


@pytest.mark.parametrize("coef", [-0.5, 1.5, np.inf])
def test_a_coefficient_outside_the_box_stays_outside(coef):
    assert place(problem_of([1, 2], [1, -1]), [1], [coef]) == [coef, 0]


def test_nan_is_not_lost():
    assert np.isnan(place(problem_of([1, 2], [1, -1]), [1], [np.nan])[0])


def test_no_vectors_give_zeros():
    assert place(problem_of([1, 2], [1, -1]), [], []) == [0, 0]


@pytest.mark.parametrize("vectors", [[1, 2.001], [1, 1], [1, np.nan]])
def test_a_vector_without_a_row_of_its_own_is_counted(vectors):
    assert find_points(np.c_[[1.0, 2]], np.c_[vectors] * 1.0, 5e-6).unmatched() == 1


def test_an_exact_match_wins_over_one_within_the_noise():
    X = np.c_[[1.0, 1.00001, 1.0, 2.00001, 2.00002, 2.0003]]
    points = find_points(X, np.c_[[1.0, 2.0]], 1e-7, noise=1e-3)
    assert points.of_row.tolist() == [0, -1, 0, 1, 1, -1]
