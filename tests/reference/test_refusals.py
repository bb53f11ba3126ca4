from math import inf, nan

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

import svm_fixtures
from svm_reference import SVC
from svm_reference.estimator import NotConverged, NotSeparable
from svm_reference.separation import _hull_points

X, Y = [[0, 1], [1, 0], [2, 2], [3, 1]], [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("name", "values"),
    {
        "C": [0, -1, nan, -inf, "1", None],
        "gamma": [-1e-9, nan, inf, "sigma", None],
        "kernel": ["gaussian", 3],
        "degree": [-1, 2.5, inf],
        "coef0": [nan, "0"],
        "tol": [0, -1, 2, nan],
        "max_iter": [0, -2, 1.5],
        "class_weight": ["even", [1, 2], {0: -1}, {0: nan}],
        "decision_function_shape": ["pairs"],
        "break_ties": ["yes"],
    }.items(),
)
def test_a_bad_setting_is_named(name, values):
    for value in values:
        with pytest.raises(ValueError, match=f"^{name} must be"):
            SVC(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    "settings", [{"gamma": 0}, {"kernel": "poly", "degree": 0}, {"C": np.float32(1e-30)}]
)
def test_settings_at_the_edge_give_a_constant_model(settings):
    assert SVC(**settings).fit(X, Y).decision_function(X) == pytest.approx(0)


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        ([[0], [nan]], [0, 1], "X contains NaN"),
        ([[0], [inf]], [0, 1], "X contains infinity"),
        ([[0], [1]], [0, nan], "y contains NaN"),
        ([[0], [1]], ["a", "a"], "only one class, a"),
        ([[0], [1]], [0.5, 0.7], "continuous"),
        ([[0], [1]], [0, 1, 1], "inconsistent numbers of samples"),
        ([[0], [1, 2]], [0, 1], "ragged: its rows have from 1 to 2 values"),
        (np.empty((0, 2)), [], "0 sample"),
        (np.empty((2, 0)), [0, 1], "0 feature"),
        ([["a"], ["b"]], [0, 1], "could not convert string"),
    ],
)
def test_bad_data_is_named(rows, labels, cause):
    with pytest.raises(ValueError, match=cause):
        SVC().fit(rows, labels)


@pytest.mark.parametrize(
    ("rows", "cause"), [([[0, 1], [1]], "ragged"), ([[0]], "has 1 features"), ([[0, nan]], "NaN")]
)
def test_bad_rows_to_predict_are_named(rows, cause):
    with pytest.raises(ValueError, match=cause):
        SVC().fit(X, Y).predict(rows)


@pytest.mark.parametrize(
    ("weight", "cause"),
    [
        ([1, 1, 1], r"sample_weight must have shape \(4,\), not \(3,\)"),
        ([1, 1, 1, -1], "sample_weight must be finite, not negative"),
        ([1, 1, 1, inf], "sample_weight must be finite"),
        ([1, 1, 0, 0], "every row of class 1 has weight zero"),
    ],
)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_bad_weights_are_named(weight, cause, class_weight):
    with pytest.raises(ValueError, match=cause):
        SVC(class_weight=class_weight).fit(X, Y, weight)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"class_weight": {"1": 2}}, r"class_weight names \{'1'\}, but the classes are \[0, 1\]"),
        ({"kernel": "precomputed"}, "square Gram matrix"),
        ({"kernel": lambda A, B: A}, r"shape \(4, 4\), not \(4, 2\)"),
        ({"kernel": lambda A, B: A @ (B + 1).T}, "not symmetric"),
        ({"kernel": lambda A, B: A @ B.T * nan}, "NaN or infinity"),
        ({"kernel": "poly", "degree": 999}, "NaN or infinity"),
    ],
)
def test_settings_that_do_not_suit_the_data_are_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        SVC(**settings).fit(X, Y)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_asymmetry_is_measured_against_the_size_of_the_kernel(scale):
    SVC(kernel="precomputed").fit(scale * np.array([[1, 1e-7], [0, 1]]), [0, 1])
    with pytest.raises(ValueError, match="not symmetric"):
        SVC(kernel="precomputed").fit(scale * np.array([[1, 1e-3], [0, 1]]), [0, 1])


def test_a_gram_matrix_past_the_limit_is_refused_before_any_is_computed():
    labels = [0, 1] + [2] * 10_000
    with pytest.raises(ValueError, match=r"Gram matrix would be too large.*10,001 × 10,001"):
        SVC(kernel=lambda A, B: pytest.fail("computed")).fit(np.zeros((len(labels), 1)), labels)


def test_sparse_data_too_wide_to_make_dense_is_refused():
    with pytest.raises(ValueError, match=r"dense copy of the data would be too large.*ExactSVC"):
        SVC(gamma=1).fit(sparse.eye_array(200, 10**6), [0, 1] * 100)


def test_a_gram_matrix_at_the_limit_is_accepted(monkeypatch):
    monkeypatch.setattr("svm_reference.estimator.MAX_ENTRIES", 16)
    assert SVC().fit(X, Y).score(X, Y) == 1


def test_only_the_linear_kernel_has_a_w():
    with pytest.raises(AttributeError, match=r"^coef_ is only available with the linear kernel"):
        _ = SVC().fit(X, Y).coef_


def overlapping(rows, features):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, features)), rng.integers(2, size=rows)


def with_a_conflicting_copy(rows, labels):
    return np.vstack([rows, rows[:1]]), np.append(labels, 1 - labels[0])


@pytest.mark.parametrize(
    ("kernel", "data"),
    [
        ("linear", (svm_fixtures.load("x08a").X, svm_fixtures.load("x08a").y)),
        ("linear", ([[0], [0]], [0, 1])),
        ("linear", ([[0], [0], [-1], [1]], [0, 1, 0, 1])),
        ("linear", ([[0, 0], [2, 0], [1, 0], [1, 1]], [0, 0, 1, 1])),
        ("linear", overlapping(500, 20)),
        ("poly", overlapping(200, 2)),
        ("rbf", overlapping(150, 2)),
        ("rbf", with_a_conflicting_copy(*overlapping(100, 5))),
    ],
)
@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_inseparable_data_is_refused_without_counting_steps(kernel, data, scale):
    with pytest.raises(NotSeparable, match=r"not separable with this kernel.*use a finite C"):
        SVC(kernel=kernel, C=inf, max_iter=1).fit(scale * np.array(data[0]), data[1])


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ([[-1], [1], [1e7]], [0, 1, 1]),
        ([[0], [1e-4], [1]], [0, 1, 1]),
        ([[0, 0], [2, 0], [1, 0.1], [1, 1]], [0, 0, 1, 1]),
        ([[9999], [10000], [10001], [10002]], [0, 0, 1, 1]),
    ],
)
@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_a_thin_margin_is_still_found(rows, labels, scale):
    rows = scale * np.array(rows)
    f = SVC(kernel="linear", C=inf).fit(rows, labels).decision_function(rows)
    assert (np.where(labels, f, -f)).min() == pytest.approx(1, abs=1e-6)


def test_the_points_compared_lie_in_their_own_hulls():
    features, y = np.array([[0.2], [0.5], [1.0]]), np.array([-1, 1, 1])
    assert _hull_points(features, y) == pytest.approx([1, 1, 0])


def test_a_hard_margin_under_an_indefinite_kernel_is_unbounded():
    with pytest.raises(NotSeparable):
        SVC(kernel="sigmoid", gamma=1, C=inf).fit(*overlapping(30, 2))
    with pytest.raises(NotSeparable, match="W grows without limit"):
        SVC(kernel="precomputed", C=inf).fit([[0, 3, -2], [3, 2, 3], [-2, 3, -1]], [0, 1, 1])


def test_running_out_of_steps_leaves_no_model_not_even_the_last_one():
    model = SVC(kernel="linear", C=1e4).fit(*overlapping(20, 2))
    needed = int(model.n_iter_[0])
    model.set_params(max_iter=needed).fit(*overlapping(20, 2))
    with pytest.raises(NotConverged, match=f"did not converge in {needed - 1:,} steps"):
        model.set_params(max_iter=needed - 1).fit(*overlapping(20, 2))
    with pytest.raises(NotFittedError):
        model.predict(X)
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize(
    ("rows", "C"),
    [([[1e8], [1e8 + 1], [1e8 + 2], [1e8 + 3]], 10), ([[0], [2], [1], [3]], 1e14)],
)
def test_a_problem_beyond_float64_is_refused(rows, C):
    with pytest.raises(NotConverged, match="float64 rounding"):
        SVC(kernel="linear", C=C).fit(rows, Y)
