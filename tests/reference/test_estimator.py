from math import inf

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import svm_fixtures
import svm_reference
from svm_reference import SVC
from svm_reference.kernels import rbf
from svm_reference.ladder import _shares
from svm_reference.smo import Dual

PROBES = np.random.default_rng(0).uniform(-3, 3, (300, 3))


def blobs(classes=2):
    X, y = make_blobs(50, 3, centers=classes, center_box=(-2, 2), random_state=1)
    return X, np.array(list("dbca"))[y]


def close(actual, expected):
    """scikit-learn's float32 kernel cache limits the agreement."""
    assert_allclose(actual, expected, atol=2e-4)


@parametrize_with_checks([SVC()])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", [n for n in svm_fixtures.names() if svm_fixtures.load(n).optimum])
def test_it_finds_each_exact_optimum(name):
    fixture = svm_fixtures.load(name)
    model = SVC(**fixture.settings).fit(fixture.X, fixture.y)
    beta = np.bincount(model.support_, model.dual_coef_[0], len(fixture.y))
    assert model.intercept_[0] == pytest.approx(np.mean(fixture.optimum.bias_interval), abs=1e-7)
    assert abs(beta).sum() == pytest.approx(fixture.optimum.alpha.sum(), abs=1e-6)
    if fixture.optimum.alpha_is_unique:
        assert_allclose(beta * fixture.y, fixture.optimum.alpha, atol=1e-7)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"gamma": "auto", "C": 3, "decision_function_shape": "ovo"},
        {"kernel": "linear", "C": 0.3, "class_weight": {"b": 2.5}},
        {"kernel": "poly", "class_weight": "balanced"},
        {"kernel": "poly", "degree": 2, "gamma": 0.2, "coef0": 1},
        {"kernel": "sigmoid", "gamma": 0.02, "coef0": -0.5},
    ],
    ids=str,
)
def test_attributes_and_outputs_are_scikit_learns(classes, settings):
    X, y = blobs(classes)
    ours, theirs = SVC(**settings).fit(X, y), svm.SVC(tol=1e-8, **settings).fit(X, y)
    for name in [
        "classes_",
        "support_",
        "support_vectors_",
        "n_support_",
        "shape_fit_",
        "fit_status_",
    ]:
        assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)
    for name in ["dual_coef_", "intercept_", "class_weight_", "coef_"]:
        assert hasattr(ours, name) == hasattr(theirs, name)
        close(getattr(ours, name, 0), getattr(theirs, name, 0))
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    close(ours.decision_function(PROBES), theirs.decision_function(PROBES))
    assert_array_equal(ours.predict(PROBES), theirs.predict(PROBES))


def test_tied_votes_go_to_the_first_class_unless_ties_are_broken():
    X, y = blobs(4)
    labels = {}
    for break_ties in (False, True):
        settings = {"kernel": "linear", "break_ties": break_ties}
        labels[break_ties] = SVC(**settings).fit(X, y).predict(PROBES)
        assert_array_equal(labels[break_ties], svm.SVC(**settings).fit(X, y).predict(PROBES))
    assert (labels[False] != labels[True]).any()


def test_a_score_of_zero_goes_to_the_first_class():
    model = SVC(kernel="linear").fit([[-1], [1]], ["a", "b"])
    assert list(model.predict([[0], [1e-9]])) == ["a", "b"]
    three = SVC(kernel="linear").fit([[-1], [1], [9]], ["a", "b", "c"])
    assert_array_equal(three.decision_function([[0]]).round(), [[2, 1, 0]])


def test_sample_weights_scale_C_as_in_scikit_learn():
    X, y = blobs(3)
    weight = np.linspace(0.1, 3, len(y))
    ours, theirs = (make(gamma=0.5, tol=1e-8).fit(X, y, weight) for make in (SVC, svm.SVC))
    close(ours.decision_function(PROBES), theirs.decision_function(PROBES))


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_scale_and_balanced_count_a_weight_as_repeats(container):
    X, y = blobs(3)
    repeats = np.arange(len(y)) % 4
    weighted = SVC(class_weight="balanced").fit(container(X), y, repeats)
    repeated = SVC(class_weight="balanced").fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert weighted.gamma_ == pytest.approx(1 / (3 * X.repeat(repeats, axis=0).var()))
    assert_allclose(weighted.class_weight_, repeated.class_weight_)


def test_constant_data_has_a_gamma_of_one():
    assert SVC().fit(np.ones((4, 2)), [0, 0, 1, 1]).gamma_ == 1


def test_class_weight_may_name_a_class_that_this_fold_lacks():
    model = SVC(class_weight={0: 2, 1: 3, 2: 4}).fit([[0], [1]], [0, 2])
    assert list(model.class_weight_) == [2, 4]


@pytest.mark.parametrize("C", [1, inf])
def test_rows_of_weight_zero_are_ignored_but_still_counted_in_support(C):
    model = SVC(kernel="linear", C=C).fit([[1], [-1], [-1], [1]], [0, 1, 0, 1], [0, 0, 1, 1])
    assert list(model.support_) == [2, 3]
    assert model.coef_ == 1


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_precomputed_and_callable_kernels_match_the_named_one(container):
    X, y = blobs(3)
    weight = np.arange(len(y)) % 3
    expected = SVC(gamma=0.5).fit(X, y, weight).decision_function(PROBES)
    given = SVC(kernel="precomputed").fit(container(rbf(X, X, 0.5)), y, weight)
    called = SVC(kernel=lambda A, B: container(rbf(A, B, 0.5))).fit(X, y, weight)
    assert_allclose(given.decision_function(container(rbf(PROBES, X, 0.5))), expected)
    assert_allclose(called.decision_function(PROBES), expected)
    assert given.support_vectors_.shape == (0, 0)


def test_integer_input_and_an_integer_kernel_are_computed_in_float64():
    X, y = np.array([[0], [100], [120]], dtype=np.int8), [1, 0, 0]
    assert SVC(kernel="linear").fit(X, y).coef_ == pytest.approx(-0.02)
    model = SVC(kernel=lambda A, B: (A @ B.T).astype(np.uint16)).fit(X, y)
    assert model.decision_function(X) == pytest.approx([1, -1, -1.4])


def test_a_sparse_cell_stored_in_two_parts_is_their_sum_and_is_left_as_given():
    parts = sparse.csr_array(([1.0, 2, 1, -1], [0, 0, 1, 0], [0, 3, 4]))
    model, expected = SVC().fit(parts, [0, 1]), SVC().fit(parts.toarray(), [0, 1])
    assert model.gamma_ == pytest.approx(expected.gamma_)
    assert_allclose(model.decision_function(parts), expected.decision_function(parts.toarray()))
    assert parts.nnz == 4


def test_scoring_holds_only_a_block_of_the_kernel_matrix(monkeypatch):
    sizes = []

    def kernel(A, B):
        sizes.append(len(A) * len(B))
        return A @ B.T

    model = SVC(kernel=kernel).fit(*blobs())
    whole = model.decision_function(PROBES)
    for limit in (1, 500):
        sizes.clear()
        monkeypatch.setattr("svm_reference.estimator.BLOCK_ENTRIES", limit)
        assert_allclose(model.decision_function(PROBES), whole)
        assert limit / 2 < max(sizes) <= max(limit, len(model.support_))


@pytest.mark.parametrize(("C", "scale"), [(1e3, 1), (1e9, 1), (1, 1e3), (1e12, 1e-3)])
def test_a_huge_C_on_overlapping_classes_takes_few_steps(C, scale):
    xor = svm_fixtures.load("x08b")
    model = SVC(kernel="linear", C=C, max_iter=1000).fit(scale * xor.X, xor.y)
    assert_allclose(abs(model.dual_coef_), C, rtol=1e-9)


@pytest.mark.parametrize("labels", [[0, 1, 0], [1, 0, 1]])
def test_a_huge_C_is_reached_whichever_class_is_at_its_bound(labels):
    model = SVC(kernel="linear", C=1e6, max_iter=1000).fit([[-1], [0], [1]], labels)
    assert abs(model.dual_coef_).max() == 1e6


def test_a_huge_C_on_separable_classes_costs_nothing_more():
    six = svm_fixtures.load("six-point")
    model = SVC(kernel="linear", C=1e100, max_iter=-1).fit(six.X, six.y)
    assert_allclose(model.coef_, [[0.8, 0.4]])
    assert model.n_iter_ == 3


def test_it_works_in_a_pipeline_and_a_grid_search():
    X, y = svm_fixtures.dataset("sonar")
    grid = {"svc__C": [0.1, 10], "svc__kernel": ["rbf", "poly"]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), make(tol=1e-6)), grid, cv=2).fit(X, y)
        for make in (SVC, svm.SVC)
    )
    assert_array_equal(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_cross_validation_cuts_a_precomputed_kernel_both_ways():
    X, y = blobs()
    given = cross_val_score(SVC(kernel="precomputed"), X @ X.T, y, cv=2)
    assert_array_equal(given, cross_val_score(SVC(kernel="linear"), X, y, cv=2))


def test_balanced_does_not_depend_on_the_unit_of_the_weights():
    model = SVC(class_weight="balanced").fit([[0], [1]], [0, 1], [0.1, 0.3])
    assert model.class_weight_ == pytest.approx([2, 2 / 3])


def test_a_subclass_is_given_float64_rows_in_C_order():
    seen = []

    class Watched(SVC):
        def _solve_pairs(self, X, pairs):
            seen.append(X)
            return super()._solve_pairs(X, pairs)

        def _kernel_sums(self, Z, coef):
            seen.append(Z)
            return super()._kernel_sums(Z, coef)

    X = np.eye(2, dtype=np.float32, order="F")
    Watched().fit(X, [0, 1]).predict(X)
    assert [(rows.dtype, rows.flags.c_contiguous) for rows in seen] == [(np.float64, True)] * 2


def test_gamma_is_not_worked_out_for_a_kernel_that_ignores_it():
    assert SVC(kernel="precomputed").fit(np.eye(2), [0, 1]).gamma_ == 0


def test_the_package_offers_only_the_estimator():
    assert dir(svm_reference) == ["SVC"]
    assert svm_reference.SVC is SVC
    with pytest.raises(AttributeError, match="no attribute 'SVR'"):
        _ = svm_reference.SVR


def test_a_float32_kernel_is_solved_in_float64():
    def single(A, B):
        return rbf(A, B, 0.5).astype(np.float32)

    widened = SVC(kernel=lambda A, B: single(A, B).astype(float)).fit(*blobs())
    assert_array_equal(SVC(kernel=single).fit(*blobs()).dual_coef_, widened.dual_coef_)


@pytest.mark.parametrize("heavy", [0, 1])
def test_the_stages_start_low_enough_for_the_heavier_class(heavy):
    weight = np.array([1, 1e3, 1e3]) if heavy else np.array([1e3, 1, 1])
    dual = Dual.of(np.eye(3), np.array([-1.0, 1, 1]), weight)
    assert _shares(dual) == [1 / 16, 1]
