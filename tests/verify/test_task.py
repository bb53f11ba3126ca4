import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVC

from svm_verify.core.errors import InputError
from svm_verify.formulations.tasks import make_task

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
