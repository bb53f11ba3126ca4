import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.decomposition import NMF, PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM

import svm_reference
from support.json_edits import edits_of
from svm_verify import InputError, check_golden

X, y = (part[::4] for part in load_breast_cancer(return_X_y=True))
IRIS = load_iris(return_X_y=True)


def scaled(svm=None, *steps, **scaling):
    return make_pipeline(StandardScaler(**scaling), *steps, SVC() if svm is None else svm)


def state(*arguments, **options):
    return check_golden(*arguments, **options).facts["state"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("golden") / "baseline.json"
    check_golden(scaled(), X, y, path, record=True)
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "golden" / "baseline.json"


def test_solver_noise_is_no_regression(recorded):
    assert state(scaled(), X, y, recorded) == "unchanged"
    assert state(scaled(SVC(tol=1e-6, degree=5, class_weight={1: 1})), X, y, recorded) == "moved"
    assert state(scaled(svm_reference.SVC()), X, y, recorded) == "moved"


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_another_machines_last_bits_are_no_regression(path, dtype):
    model, rows = scaled(SVC(), PCA(10, whiten=True)), X.astype(dtype)
    check_golden(model, rows, y, path, record=True)
    nudged = np.nextafter(rows, np.random.default_rng(0).choice([-1e9, 1e9], X.shape).astype(dtype))
    assert check_golden(model, nudged, y, path)


def one_cell_moved(rows):
    rows[7, 3] += 1e-6
    return rows


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (scaled(with_std=False), "labels changed"),
        (scaled(SVC(), FunctionTransformer(one_cell_moved)), r"cell \[7, 3\], by about \+1.0e-06"),
        (scaled(SVC(), PCA(5)), "shape"),
        (scaled(SVC(C=1.000001)), "C was 1.0 and is 1.000001"),
        (scaled(SVC(gamma=0.03)), "gamma was"),
        (scaled(SVC(kernel="linear")), "kernel was rbf and is linear"),
        (scaled(SVC(class_weight={0: 2})), "the weight of class 0 was not set and is 2"),
        (scaled(SVC(class_weight="balanced")), "class_weight"),
        (scaled(NuSVC()), "nu was not set"),
        (scaled(SVR()), "epsilon was not set"),
        (scaled(SVC(tol=0.3)), "not certified as optimal"),
    ],
)
def test_a_changed_problem_or_a_wrong_fit_is_a_regression(recorded, model, message):
    before = recorded.read_bytes()
    with pytest.raises(AssertionError, match=message):
        check_golden(model, X, y, recorded)
    assert recorded.read_bytes() == before


def test_so_are_other_labels_and_fewer_rows(recorded):
    with pytest.raises(AssertionError, match="y differs in row 0"):
        check_golden(scaled(), X, np.r_[1 - y[0], y[1:]], recorded)
    with pytest.raises(AssertionError, match="the number of rows was 143 and is 142") as fewer:
        check_golden(scaled(), X[1:], y[1:], recorded)
    assert "moved" not in str(fewer.value)
    with pytest.raises(AssertionError, match="were numbers and are 'ill', 'well'"):
        check_golden(scaled(), X, np.where(y, "well", "ill"), recorded)


def test_a_missing_baseline_fails_and_says_how_to_record_one(path):
    with pytest.raises(AssertionError, match="record=True"):
        check_golden(scaled(), X, y, path)
    assert not path.exists()


def test_a_wrong_fit_is_not_recorded(path):
    with pytest.raises(AssertionError, match="was not written"):
        check_golden(scaled(SVC(tol=0.05)), X, y, path, record=True)
    assert not path.exists()
    assert state(scaled(SVC(tol=0.05)), X, y, path, record=True, tol=0.05) == "recorded"


def test_the_users_objects_are_left_as_they_were(path):
    model, rows = scaled(copy=False), X.copy()
    check_golden(model, rows, y, path, record=True)
    assert state(model, rows, y, path) == "unchanged"
    assert (rows == X).all()
    assert not hasattr(model[-1], "support_")


FRAME = pd.DataFrame({"size": X[:, 0], "kind": np.resize(["a", "b", "c"], len(y))})
BY_NAME = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["kind"]))
TEXTS = ["good fine film", "a fine cast", "dull bad film", "bad plot", "good plot", "dull cast"]


@pytest.mark.parametrize(
    ("model", "rows", "labels"),
    [
        (make_pipeline(BY_NAME, SVC()), FRAME, pd.Series(y).map({0: "ill", 1: "well"})),
        (SVC(), FRAME[["size"]], y == 1),
        (make_pipeline(TfidfVectorizer(), SVC(kernel="linear")), TEXTS, [1, 1, 0, 0, 1, 0]),
        (GridSearchCV(scaled(), {"svc__C": [0.1, 10]}, cv=2), *IRIS),
        (SVC(kernel="precomputed"), IRIS[0] @ IRIS[0].T / 16, IRIS[1]),
        (scaled(svm_reference.SVC(C=np.inf)), X, y),
        (scaled(NuSVC(nu=0.3)), X, y),
        (scaled(SVR()), X, X[:, 0] / 7),
        (scaled(OneClassSVM(nu=0.2)), X, None),
    ],
)
def test_models_and_data_of_every_kind(path, model, rows, labels):
    check_golden(model, rows, labels, path, record=True)
    assert state(model, rows, labels, str(path)) == "unchanged"


def test_a_callable_kernel_that_changed(path):
    check_golden(scaled(SVC(kernel=lambda A, B: A @ B.T)), X, y, path, record=True)
    assert check_golden(scaled(SVC(kernel=np.inner)), X, y, path)
    with pytest.raises(AssertionError, match="kernel values differ"):
        check_golden(scaled(SVC(kernel=lambda A, B: A @ B.T / 2)), X, y, path)


class WithHiddenC:
    def __init__(self, penalty):
        self.gamma, self._svc = 0.5, SVC(C=penalty, gamma=0.5)

    def fit(self, X, y):
        svc = self._svc.fit(X, y)
        self.dual_coef_, self.support_ = svc.dual_coef_, svc.support_
        self.intercept_ = svc.intercept_

    def predict(self, X):
        return self._svc.predict(X)


def test_a_C_that_could_change_unseen_is_not_inferred(path):
    rows, labels = IRIS[0], np.where(IRIS[1] == 0, -1, 1)
    assert check_golden(WithHiddenC(1e3), rows, labels, path, record=True)
    with pytest.raises(AssertionError, match="judged as a hard margin"):
        check_golden(WithHiddenC(0.1), rows, labels, path)


@pytest.mark.parametrize("model", [SVC, "sklearn", scaled(LogisticRegression())])
def test_what_is_no_svm_is_bad_input(path, model):
    with pytest.raises(InputError):
        check_golden(model, X, y, path, record=True)


def test_a_truncated_or_newer_file_is_named(recorded, tmp_path):
    text, path = recorded.read_text(), tmp_path / "damaged.json"
    for damaged, message in [(text[:-9], "truncated"), (text.replace(": 3,", ": 4,", 1), "newer")]:
        path.write_text(damaged)
        with pytest.raises(InputError, match=message):
            check_golden(scaled(), X, y, path)


@given(data=st.data())
def test_no_edit_gives_a_traceback_or_passes_another_problem(recorded, data):
    edited = recorded.with_name("edited.json")
    edited.write_text(json.dumps(data.draw(edits_of(json.loads(recorded.read_text())))))
    with pytest.raises((InputError, AssertionError), match=r"edited\.json"):
        check_golden(scaled(with_std=False), X, y, edited)


def beside_a_wide_column(size):
    rng = np.random.default_rng(0)
    wide = np.where(rng.random(200) < 0.03, 99999, 0)
    rows = np.c_[rng.uniform(-size, size, (200, 2)), wide].astype(np.float32)
    return rows, rows[:, 0] > 0


@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("factor", [0, 0.95])
def test_a_wide_column_does_not_hide_a_change_in_a_narrow_one(path, layout, factor):
    rows, labels = beside_a_wide_column(1.0)
    check_golden(SVC(gamma=0.5), layout(rows), labels, path, record=True)
    rows[:, 0] *= factor
    with pytest.raises(AssertionError, match="; column 0"):
        check_golden(SVC(gamma=0.5), layout(rows), labels, path)


def test_a_column_that_looks_like_noise_is_missed_only_if_it_does_not_matter(path):
    rows, labels = beside_a_wide_column(0.05)
    check_golden(SVC(gamma=200), rows, labels, path, record=True)
    rows[:, 0] = 0
    with pytest.raises(AssertionError, match="more than solver noise"):
        check_golden(SVC(gamma=200), rows, labels, path)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_column_of_pure_noise_may_change(path, dtype):
    model = scaled(SVC(), PCA(svd_solver="full"))
    rows = np.c_[X[:, :3], X[:, 0]].astype(dtype)
    check_golden(model, rows, y, path, record=True)
    rows[::2, 3] = np.nextafter(rows[::2, 3], dtype(np.inf))
    assert check_golden(model, rows, y, path)


@pytest.mark.parametrize(
    ("model", "rows", "labels"),
    [(scaled(), X, y), (SVC(kernel="linear"), *IRIS), (scaled(OneClassSVM()), X, None)],
)
@pytest.mark.parametrize(
    ("part", "edit"), [("labels", lambda old: old[::-1]), ("scores", lambda old: [-f for f in old])]
)
def test_an_answer_cannot_move_further_than_two_certified_fits_differ(
    path, model, rows, labels, part, edit
):
    check_golden(model, rows, labels, path, record=True)
    content = json.loads(path.read_text())
    answer = content["svms"][0]["answer"]
    answer[part] = [edit(line) for line in answer[part]]
    path.write_text(json.dumps(content))
    with pytest.raises(AssertionError, match="more than solver noise"):
        check_golden(model, rows, labels, path)


@pytest.mark.parametrize(
    ("kind", "labels"), [(NuSVC, IRIS[1]), (SVR, IRIS[1]), (OneClassSVM, None), (SVC, IRIS[1])]
)
def test_a_tighter_fit_of_any_type_has_only_moved(path, kind, labels):
    check_golden(scaled(kind()), IRIS[0], labels, path, record=True)
    assert state(scaled(kind(tol=1e-7)), IRIS[0], labels, path) == "moved"


def test_large_targets_can_be_recorded(path):
    assert check_golden(scaled(SVR(C=1e5)), X, X[:, 0] * 1e4, path, record=True)


CODES = np.random.default_rng(0).integers(4, size=(len(y), 60))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Maximum number of iterations")
@pytest.mark.parametrize("step", [PCA(10, svd_solver="randomized"), NMF(4), TargetEncoder()])
@pytest.mark.parametrize("searched", [False, True])
def test_a_step_need_not_be_seeded_or_repeat_its_training_rows(path, step, searched):
    model = make_pipeline(step, SVC())
    model = GridSearchCV(model, {"svc__C": [1, 2]}, cv=2) if searched else model
    check_golden(model, CODES, y, path, record=True)
    np.random.random()  # noqa: NPY002
    before = np.random.get_state()[2]  # noqa: NPY002
    assert state(model, CODES, y, path) == "unchanged"
    assert np.random.get_state()[2] == before  # noqa: NPY002


class ShiftsWhenServing(BaseEstimator):
    def __init__(self, shift):
        self.shift = shift

    def fit(self, X, y=None):
        return self

    def fit_transform(self, X, y=None):
        return X

    def transform(self, X):
        return X + self.shift


def test_a_step_that_changes_only_in_predicting_is_a_regression(recorded):
    assert check_golden(scaled(SVC(), ShiftsWhenServing(0)), X, y, recorded)
    with pytest.raises(AssertionError, match="in predicting differ"):
        check_golden(scaled(SVC(), ShiftsWhenServing(1)), X, y, recorded)
