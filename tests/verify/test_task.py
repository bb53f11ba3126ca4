import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from svm_verify.core.errors import InputError
from svm_verify.formulations.linear import LinearSvc
from svm_verify.formulations.tasks import make_kernel, make_task, refuse_constant_target

X = np.array([[0.0, 1], [1, 0], [2, 5], [3, 1]])
Y = ["b", "a", "c", "a"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"X": [[0, 1], [1], [2, 5], [3, 1]]}, "ragged"),
        ({"X": np.empty((0, 2))}, "empty"),
        ({"X": [0, 1, 2, 3]}, "table of rows"),
        ({"X": X * 1j}, "complex"),
        ({"X": np.where(X == 5, np.nan, X)}, r"X\[2, 1\] is nan"),
        ({"X": sparse.csr_array(np.where(X == 5, np.inf, X))}, r"X\[2, 1\] is inf"),
        ({"y": [1, 1, 1, 1]}, "one class"),
        ({"y": [1, 2, 1]}, "4 rows"),
        ({"y": [1, 2, np.nan, 1]}, "NaN"),
        ({"y": ["a", None, "b", "a"]}, "missing labels"),
        ({"X": np.eye(6), "y": np.arange(6) / 7}, "continuous"),
        ({"X": np.eye(201), "y": np.arange(201)}, "limit is 200 classes"),
        ({"C": 0}, "C must be positive"),
        ({"C": np.nan}, "C must be positive"),
        ({"gamma": -1}, "gamma"),
        ({"gamma": "wide"}, "gamma"),
        ({"degree": 2.5}, "degree"),
        ({"kernel": "gaussian"}, "unknown kernel"),
        ({"kernel": "precomputed"}, "square"),
        ({"sample_weight": [1, -1, 1, 1]}, "not negative"),
        ({"sample_weight": [1, 1]}, "shape"),
        ({"sample_weight": [0, 1, 1, 1]}, "class 'b' has weight 0"),
        ({"class_weight": {"d": 2}}, "names 'd'"),
        ({"class_weight": "even"}, 'a mapping or "balanced"'),
        ({"class_weight": {"a": -1}}, "^class_weight must be finite"),
        ({"sample_weight": list("1a11")}, "^sample_weight must hold real numbers"),
        ({"sample_weight": [0, 1, 1, 1], "class_weight": "balanced"}, "class 'b' has weight 0"),
        ({"X": np.eye(6), "y": np.arange(6) / 2}, "some are fractions"),
        ({"y": None}, "needs y"),
        ({"multiclass": "all"}, "one of ovo, ovr, ovr-rows, not 'all'"),
        ({"multiclass": "crammer_singer"}, "Crammer-Singer"),
        ({"type": "linear-svc", "kernel": "rbf"}, "has the linear kernel, not 'rbf'"),
        ({"type": "one-class", "class_weight": "balanced"}, "has no class_weight"),
        ({"type": "nu-svr"}, "regression model's y must hold real numbers"),
        ({"type": "nu-svr", "y": [1, 2, 3]}, "one finite number for each of the 4 rows"),
        ({"type": "nu-svr", "y": [1, 2, 3, np.inf]}, "one finite number"),
    ],
)
def test_bad_input_names_its_cause(change, cause):
    with pytest.raises(InputError, match=cause):
        make_task(**{"X": X, "y": Y, **change})


def test_the_later_class_of_each_pair_is_positive():
    task = make_task(X, Y, C=2, sample_weight=[1, 3, 1, 0], class_weight={"c": 5})
    seen = [(p.rows.tolist(), p.lo.tolist(), p.hi.tolist()) for p in task.problems()]
    assert seen == [
        ([0, 1, 3], [0, -6, 0], [2, 0, 0]),
        ([1, 2, 3], [-6, 0, 0], [0, 10, 0]),
        ([0, 2], [-2, 0], [0, 10]),
    ]


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("gamma", ["scale", "auto"])
def test_settings_mean_what_they_mean_in_scikit_learn(form, gamma):
    task = make_task(form(X), Y, gamma=gamma, class_weight="balanced")
    svc = SVC(gamma=gamma, class_weight="balanced").fit(form(X), Y)
    assert task.kernel.gamma == pytest.approx(svc._gamma)
    assert task.class_weight == pytest.approx(svc.class_weight_)


def test_a_weight_equals_a_repeated_row():
    weighted = make_task(X, Y, sample_weight=[1, 1, 2, 1])
    assert weighted.kernel.gamma == pytest.approx(
        make_task(X[[0, 1, 2, 2, 3]], [*Y, "a"]).kernel.gamma
    )


def test_a_hard_margin_leaves_a_weightless_row_at_zero():
    task = make_task(X, Y, C=np.inf, sample_weight=[1, 1, 1, 0])
    assert task.row_C.tolist() == [np.inf, np.inf, np.inf, 0]


def test_the_defaults_are_scikit_learns():
    kernel, svc = make_task(X, Y, kernel="poly").kernel, SVC(kernel="poly").fit(X, Y)
    due = {"gamma": svc._gamma, "degree": svc.degree, "coef0": svc.coef0}
    assert kernel.parameters == make_kernel(X, "poly").parameters == pytest.approx(due)
    assert make_task(X, Y, kernel="poly", coef0=2).kernel.coef0 == 2
    assert make_task(np.ones((4, 2)), Y).kernel.gamma == SVC().fit(np.ones((4, 2)), Y)._gamma
    own = make_task(X, Y, kernel=np.inner).kernel
    assert (own.name, own.function) == ("callable", np.inner)


def test_each_type_has_its_own_kernel_and_scheme():
    usual, linear = make_task(X, Y), make_task(X, Y, type=LinearSvc(C=2))
    assert (usual.kernel.name, usual.multiclass) == ("rbf", "ovo")
    assert (linear.kernel.name, linear.multiclass, linear.C) == ("linear", "ovr", 2)
    assert make_task(X, Y, multiclass="ovr-rows").multiclass == "ovr-rows"


def test_sample_weights_count_in_balancing_and_in_a_sparse_variance():
    task = make_task(sparse.csr_array(X), Y, sample_weight=[1, 1, 2, 2], class_weight="balanced")
    assert task.class_weight == pytest.approx([2 / 3, 2, 1])
    assert task.kernel.gamma == pytest.approx(1 / (2 * X[[0, 1, 2, 2, 3, 3]].var()))


@pytest.mark.parametrize("labels", [np.arange(5) / 2, np.arange(200.0), np.arange(6)[:, None]])
def test_labels_that_are_still_classes(labels):
    assert make_task(np.eye(len(labels)), labels).classes.tolist() == labels.ravel().tolist()


def test_targets_that_are_not_classes():
    assert make_task(X, X[:, :1], type="nu-svr").y.tolist() == [0, 1, 2, 3]
    inliers = make_task(X, type="one-class")
    assert inliers.classes[inliers.y].tolist() == [1] * 4


def test_a_constant_target_is_refused_where_a_free_bias_fits_it():
    constant = {"X": X, "y": [7, 7, 7, 9], "sample_weight": [0, 0.5, 0, 0]}
    with pytest.raises(InputError, match="it is 7 in every row"):
        refuse_constant_target(make_task(**constant, type="epsilon-svr"))
    for task in (
        make_task(**constant, type="linear-svr"),
        make_task(X, [7, 7, 7, 8], sample_weight=[1, 1, 1, 0.5], type="epsilon-svr"),
        make_task(X, type="one-class"),
    ):
        assert refuse_constant_target(task) is task
