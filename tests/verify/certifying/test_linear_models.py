"""`certify` of linear models, which show only w."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, SGDClassifier, SGDOneClassSVM, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import LinearSVC, LinearSVR

from svm_verify import certify, check_golden, solve
from svm_verify.core.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 3)) + 1
TARGET = X @ [1.0, -2.0, 0.5] + 3 + RNG.normal(size=80)
TWO, THREE = TARGET > 1.5, np.array(["b", "c", "a"])[np.digitize(TARGET, [1.5, 3.5])]
WEIGHT = RNG.integers(0, 4, 80).astype(float)
TIGHT = {"tol": 1e-8, "max_iter": 10**5, "random_state": 0}
PATIENT = {"alpha": 0.2, "tol": None, "max_iter": 8000, "random_state": 0}


def only_cause(result):
    assert result.verdict == "fail"
    [cause] = {finding.cause for finding in result.failures}
    return cause


@pytest.mark.parametrize(
    ("data", "is_scaled", "model", "mistake"),
    [
        ("breast_cancer", True, LinearSVC(), None),
        ("breast_cancer", True, LinearSVC(loss="hinge", random_state=0), None),
        ("digits", False, LinearSVC(), None),
        ("breast_cancer", False, LinearSVC(), "accuracy"),
        ("wine", False, LinearSVC(), "accuracy"),
        ("breast_cancer", True, SGDClassifier(random_state=0), "stopped-early"),
    ],
)
def test_default_models_pass_unless_they_are_far_from_the_optimum(data, is_scaled, model, mistake):
    X, y = getattr(datasets, f"load_{data}")(return_X_y=True)
    X, y = scale(X) if is_scaled else X, y % 2
    result = certify(model.fit(X, y), X, y)
    assert result.verdict == ("fail" if mistake else "pass")
    assert {finding.mistake for finding in result.failures} == {mistake} - {None}
    assert ("cost" in result.facts) == bool(mistake)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LinearSVC(C=0.3, class_weight={"a": 3, "b": 0.5}, **TIGHT), THREE),
        (LinearSVC(loss="hinge", fit_intercept=False, **TIGHT), THREE),
        (LinearSVC(intercept_scaling=0.2, class_weight={True: 2}, **TIGHT), TWO),
        (LinearSVC(C=1e-6, **TIGHT), TWO),
        (LinearSVR(**TIGHT), TARGET),
        (LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.5, **TIGHT), TARGET),
        (LinearSVR(epsilon=100.0, **TIGHT), TARGET),
        (SGDClassifier(class_weight={"a": 2}, **PATIENT), THREE),
        (SGDRegressor(loss="epsilon_insensitive", learning_rate="optimal", **PATIENT), TARGET),
    ],
)
def test_sound_models_pass_with_their_weights(model, y):
    assert certify(model.fit(X, y, sample_weight=WEIGHT), X, y, sample_weight=WEIGHT)


def test_a_pipeline_passes_and_has_a_baseline(tmp_path):
    model = make_pipeline(StandardScaler(), LinearSVC())
    assert certify(model.fit(X, THREE), X, THREE)
    check_golden(model, X, THREE, tmp_path / "own.json", record=True)
    check_golden(model, X, THREE, tmp_path / "own.json")
    with pytest.raises(AssertionError, match="loss"):
        check_golden(model.set_params(linearsvc__loss="hinge"), X, THREE, tmp_path / "own.json")


@pytest.mark.parametrize(
    ("trained", "said", "cause"),
    [
        ({"intercept_scaling": np.inf}, {}, "left the bias free"),
        ({"fit_intercept": False}, {}, "had no bias"),
        ({}, {"fit_intercept": False}, "penalised the bias"),
        ({"loss": "hinge"}, {}, "the loss were hinge"),
        ({}, {"sample_weight": WEIGHT}, "sample weights were ignored"),
        ({"C": 0.05}, {}, "penalty is doubled"),
        ({"multiclass": "ovr-rows", "class_weight": {"a": 5}}, {"class_weight": {"a": 5}}, "own"),
    ],
)
def test_the_optimum_of_other_settings_fails_and_says_which(trained, said, cause):
    model = solve(X, THREE, type="linear-svc", **{"C": 0.1} | trained).model
    mapping = {"w": model.vectors.T @ model.coef, "bias": model.bias}
    assert certify(mapping, X, THREE, type="linear-svc", **{"C": 0.1} | trained)
    assert cause in only_cause(certify(mapping, X, THREE, type="linear-svc", C=0.1, **said))


def test_conflicting_rows_do_not_hide_a_doubled_w():
    X = np.r_[np.zeros(4000), -1, 1][:, None]
    y = np.resize([-1, 1], len(X))
    given = {"type": "linear-svc", "C": 1, "loss": "hinge", "fit_intercept": False}
    assert certify({"w": [1.0]}, X, y, **given)
    assert [f.check for f in certify({"w": [2.0]}, X, y, **given).failures] == ["w.scores"]


def test_a_tiny_c_does_not_excuse_an_untrained_model():
    assert certify({"w": np.zeros(3), "bias": 0}, X, TWO, type="linear-svc", C=1e-7).failures


def test_a_weight_on_a_feature_that_no_row_has_fails():
    wide = np.column_stack([X, np.zeros(80)])
    model = LinearSVC(C=100).fit(wide, TWO)
    model.coef_[0, -1] = 0.5
    assert "no row has" in certify(model, wide, TWO).failures[0].message


def test_outputs_are_held_to_w():
    class Negated(LinearSVC):
        def predict(self, X):
            return ~super().predict(X)

    assert "labels are the opposite" in only_cause(certify(Negated().fit(X, TWO), X, TWO))


def test_scores_alone_show_w():
    scores = LinearSVC().fit(X, THREE).decision_function
    given = {"type": "linear-svc", "C": 1}
    assert certify({"decision": scores}, X, THREE, **given).facts["excess"] < 1e-3
    assert certify({"decision": lambda Z: scores(Z).clip(-2, 2)}, X, THREE, **given).failures


def test_many_sparse_features_are_never_made_dense():
    X = sparse.random(1500, 100_000, 2e-4, "csr", random_state=np.random.default_rng(0))
    y = RNG.integers(3, size=1500)
    model = LinearSVC().fit(X, y)
    assert certify(model.sparsify(), X, y)
    tracemalloc.start()
    assert certify(model.densify(), X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 1500 * 100_000 / 10


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (LinearSVC(penalty="l1"), "L1 penalty"),
        (LinearSVC(multi_class="crammer_singer"), "Crammer-Singer"),
        (SGDClassifier(loss="log_loss"), "logistic"),
        (SGDClassifier(penalty="elasticnet"), "elastic-net"),
        (SGDRegressor(), "squared_error"),
        (LogisticRegression(), "logistic"),
        (SGDOneClassSVM(), "one-class"),
    ],
)
def test_other_linear_models_are_refused_by_name(model, named):
    with pytest.raises(InputError, match=named):
        certify(model.fit(X, TWO), X, TWO)


@pytest.mark.parametrize(
    ("kind", "loss", "y"),
    [("linear-svc", "squared_hinge", TWO), ("linear-svr", "squared_epsilon_insensitive", TARGET)],
)
def test_a_squared_loss_passes_on_rows_that_differ_in_their_last_digit(kind, loss, y):
    assert certify(solve(X, y, type=kind, loss=loss), np.nextafter(X, np.inf), y)
