"""What a real test suite asks of `check_golden`: privacy, fit parameters, pickles, small diffs."""

import difflib
import json
import pickle
import re
import shutil
import sys

import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC, SVR

from released.samples import ESTIMATORS, FILES
from svm_verify import InputError, check_golden
from svm_verify.golden.fingerprint import CurrentRows

X, y = (part[::4] for part in load_breast_cancer(return_X_y=True))
WEIGHTS = np.resize([1.0, 0.5, 3.0], len(y))


def scaled(svm=None):
    return make_pipeline(StandardScaler(), SVC() if svm is None else svm)


def state(*arguments, **options):
    return check_golden(*arguments, **options).facts["state"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.json"


def numbers_in(path):
    return np.array(re.findall(r"-?\d+\.\d+(?:e-?\d+)?", path.read_text()), dtype=float)


def test_no_value_of_the_data_is_in_the_file(path):
    rows, targets, weights = np.split(np.random.default_rng(0).random((200, 7)) + 5, [5, 6], axis=1)
    check_golden(SVR(), rows, targets.ravel(), path, record=True, sample_weight=weights.ravel())
    private = np.c_[rows, targets, weights].ravel()
    assert np.abs(numbers_in(path)[:, None] - private).min() > 1e-9
    assert len(numbers_in(path)) < 50


@pytest.mark.slow
def test_embeddings_give_a_small_file(path):
    labels = np.arange(7000) % 2
    rows = np.random.default_rng(0).normal(size=(7000, 768)) + labels[:, None]
    check_golden(SVC(), rows, labels, path, record=True)
    assert path.stat().st_size < 150_000
    rows[4321, 700] += 1e-6
    with pytest.raises(AssertionError, match=r"the cell \[4321, 700\]"):
        check_golden(SVC(), rows, labels, path)


def test_a_version_1_file_says_that_it_holds_the_rows_until_it_is_recorded_again(path):
    shutil.copy(FILES / "estimators/pipeline.json", path)
    assert "holds your training rows" in check_golden(*ESTIMATORS["pipeline"], path).notes[1]
    check_golden(*ESTIMATORS["pipeline"], path, record=True)
    assert "training rows" not in str(check_golden(*ESTIMATORS["pipeline"], path).notes)
    assert json.loads(path.read_text())["version"] == 3


def test_a_version_1_file_is_compared_cell_by_cell():
    model, rows, labels = ESTIMATORS["c-svc"]
    path, allowance = FILES / "estimators/c-svc.json", CurrentRows(rows).allowances(False)[0]
    noise = np.random.default_rng(0).uniform(-0.9, 0.9, rows.shape)
    assert check_golden(model, rows + noise * allowance, labels, path)
    noise /= 20
    noise[5, 1] = 1.1
    with pytest.raises(AssertionError, match=r"the cell \[5, 1\]"):
        check_golden(model, rows + noise * allowance, labels, path)


def test_an_edited_slack_cannot_widen_the_bound(path):
    check_golden(scaled(), X, y, path, record=True)
    path.write_text(re.sub(r'"violation": [^,]+', '"violation": 9.0', path.read_text()))
    with pytest.raises(InputError, match="was edited"):
        check_golden(scaled(), X, y, path)


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (SVC(class_weight="balanced"), "sample_weight"),
        (scaled(), "sample_weight"),
        (scaled(), "svc__sample_weight"),
        (GridSearchCV(scaled(), {"svc__C": [1, 2]}, cv=2), "sample_weight"),
    ],
)
def test_sample_weights_reach_the_svm_and_are_guarded(path, model, keyword):
    check_golden(model, X, y, path, record=True, **{keyword: WEIGHTS})
    assert state(model, X, y, path, **{keyword: list(WEIGHTS)}) == "unchanged"
    with pytest.raises(AssertionError, match="sample_weight differs in row 0"):
        check_golden(model, X, y, path, **{keyword: np.r_[1.001, WEIGHTS[1:]]})
    with pytest.raises(AssertionError, match="sample_weight differs: this fit has none"):
        check_golden(model, X, y, path)


def test_weights_that_are_routed_or_meant_for_another_step(path):
    assert check_golden(scaled(), X, y, path, record=True, standardscaler__sample_weight=WEIGHTS)
    with sklearn.config_context(enable_metadata_routing=True):
        model = scaled(SVC().set_fit_request(sample_weight="importance"))
        check_golden(model, X, y, path, record=True, importance=WEIGHTS)
    assert state(scaled(), X, y, path, sample_weight=WEIGHTS) == "unchanged"


def test_groups_reach_the_search(path):
    search = GridSearchCV(scaled(), {"svc__C": [1, 2]}, cv=GroupKFold(2))
    groups = np.arange(len(y)) // 10
    check_golden(search, X, y, path, record=True, groups=groups)
    assert state(search, X, y, path, groups=groups) == "unchanged"
    assert state(search.fit(X, y, groups=groups), X, y, path, refit=False, groups=groups)


class WithProbabilities(SVC):
    slope = 2.0

    def predict_proba(self, X):
        positive = 1 / (1 + np.exp(-self.slope * self.decision_function(X)))
        return np.c_[1 - positive, positive]


def test_probabilities_may_move_with_the_scores_and_no_further(path, monkeypatch):
    check_golden(scaled(WithProbabilities()), X, y, path, record=True)
    assert state(scaled(WithProbabilities(tol=1e-8)), X, y, path) == "moved"
    with pytest.raises(AssertionError, match="no longer shows its probabilities"):
        check_golden(scaled(), X, y, path)
    monkeypatch.setattr(WithProbabilities, "slope", 2.1)
    for tol in (1e-3, 1e-8):
        with pytest.raises(AssertionError, match="probabilities moved by"):
            check_golden(scaled(WithProbabilities(tol=tol)), X, y, path)
    monkeypatch.setattr(WithProbabilities, "slope", np.nan)
    with pytest.raises(AssertionError, match="NaN"):
        check_golden(scaled(WithProbabilities()), X, y, path, record=True)


class Flattened(Pipeline):
    def predict_proba(self, X):
        return 0.05 + 0.9 * super().predict_proba(X)


def test_so_are_those_of_the_outer_object(path):
    model = scaled(WithProbabilities())
    check_golden(model, X, y, path, record=True)
    with pytest.raises(AssertionError, match="probabilities"):
        check_golden(Flattened(model.steps), X, y, path)


@pytest.mark.skipif("probability" not in SVC().get_params(), reason="scikit-learn dropped it")
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_scikit_learns_own_probabilities(path):
    data = load_iris(return_X_y=True)
    check_golden(SVC(), *data, path, record=True)
    assert "has no probabilities" in check_golden(SVC(probability=True), *data, path).notes[1]
    check_golden(SVC(probability=True), *data, path, record=True)
    assert state(SVC(probability=True), *data, path) == "unchanged"
    assert state(SVC(probability=True, tol=1e-6), *data, path) == "moved"


@pytest.mark.parametrize(
    ("step", "attribute", "message"),
    [
        (0, "mean_", "the rows that reach the SVM differ"),
        (1, "_intercept_", "not certified"),
        (1, "_dual_coef_", "not certified"),
    ],
)
@pytest.mark.parametrize("recorded_from_a_copy", [False, True])
def test_a_damaged_pickle_is_caught_without_refitting(
    path, step, attribute, message, recorded_from_a_copy
):
    shipped = pickle.dumps(scaled().fit(X, y, svc__sample_weight=WEIGHTS))
    model, options = pickle.loads(shipped), {"sample_weight": WEIGHTS}
    check_golden(model, X, y, path, record=True, refit=recorded_from_a_copy, **options)
    result = check_golden(model, X, y, path, refit=False, **options)
    assert (result.facts["state"], result.facts["judged"]) == ("unchanged", "fitted object")

    setattr(model[step], attribute, getattr(model[step], attribute) + 0.05)
    with pytest.raises(AssertionError, match=f"(?s){message}.*the fitted object itself"):
        check_golden(model, X, y, path, refit=False, **options)
    result = check_golden(model, X, y, path, **options)
    assert result.facts["judged"] == "refitted copy"
    assert "refit=False" in result.notes[1]


def test_without_refitting_an_unfitted_model_or_a_stray_keyword_is_bad_input(path):
    with pytest.raises(InputError, match="not fitted"):
        check_golden(scaled(), X, y, path, record=True, refit=False)
    with pytest.raises(InputError, match="no keyword 'weights'"):
        check_golden(SVC().fit(X, y), X, y, path, record=True, refit=False, weights=WEIGHTS)


def test_a_model_that_is_not_optimal_is_held_to_its_cost_when_asked(path):
    def stopped_at(tol):
        return scaled(SVC(tol=tol))

    with pytest.raises(AssertionError, match=r"(?s)from the optimum's.*allow_failing=True"):
        check_golden(stopped_at(0.3), X, y, path, record=True)
    result = check_golden(stopped_at(0.3), X, y, path, record=True, allow_failing=True)
    assert result
    assert json.loads(path.read_text())["svms"][0]["cost"] == result.facts["cost"]
    assert "not certified as optimal" in result.notes[1]

    for tol, expected in [(0.3, "unchanged"), (0.03, "moved"), (1e-3, "moved")]:
        assert state(stopped_at(tol), X, y, path, allow_failing=True) == expected
    with pytest.raises(AssertionError, match="score_change was"):
        check_golden(stopped_at(0.9), X, y, path, allow_failing=True)
    with pytest.raises(AssertionError, match="C was 1"):
        check_golden(scaled(SVC(C=0.9)), X, y, path, allow_failing=True)
    with pytest.raises(AssertionError, match="not certified as optimal"):
        check_golden(stopped_at(0.3), X, y, path)
    path.write_text(re.sub(r'"score_change": [^,]+', '"score_change": 9.0', path.read_text()))
    with pytest.raises(InputError, match="was edited"):
        check_golden(stopped_at(0.9), X, y, path, allow_failing=True)


class Contrary(SVC):
    def predict(self, X):
        return 1 - super().predict(X)


def test_only_the_failure_that_was_recorded_is_allowed(path):
    check_golden(scaled(), X, y, path, record=True, allow_failing=True)
    with pytest.raises(AssertionError, match="not certified as optimal"):
        check_golden(scaled(SVC(tol=0.3)), X, y, path, allow_failing=True)
    check_golden(scaled(SVC(tol=0.3)), X, y, path, record=True, allow_failing=True)
    with pytest.raises(AssertionError, match=r"fails worse.*\n  labels"):
        check_golden(scaled(Contrary(tol=0.3)), X, y, path, allow_failing=True)


def test_a_fitted_object_that_cannot_be_certified_is_held_to_its_answer(path):
    codes = np.random.default_rng(0).integers(4, size=(len(y), 5))
    model = make_pipeline(TargetEncoder(), SVC()).fit(codes, y)
    options = {"refit": False, "allow_failing": True}
    check_golden(model, codes, y, path, record=True, **options)
    assert state(model, codes, y, path, **options) == "unchanged"
    model[-1]._intercept_ = model[-1]._intercept_ + 0.01
    with pytest.raises(AssertionError, match="the answer moved, and"):
        check_golden(model, codes, y, path, **options)


def lines_changed(path, *arguments):
    before = path.read_text().splitlines()
    check_golden(*arguments, path, record=True)
    return sum(line[0] == "+" for line in difflib.ndiff(before, path.read_text().splitlines()))


def test_a_small_change_gives_a_small_diff(path):
    rows = np.random.default_rng(0).normal(size=(400, 150)).astype(np.float32)
    labels = rows[:, 0] > 0
    check_golden(SVC(gamma=0.01), rows, labels, path, record=True)
    assert lines_changed(path, SVC(gamma=0.01), rows, labels) == 0
    # The scores, the three numbers of the slack, and the seal follow any change.
    rows[300, 100] += 0.01
    assert lines_changed(path, SVC(gamma=0.01), rows, labels) <= 5 + 2
    rows = np.nextafter(rows, np.float32(9))
    # So does the digest of the probes beyond X, if their rows are among those changed.
    assert lines_changed(path, SVC(gamma=0.01), rows, labels) <= 5 + 1
    assert lines_changed(path, SVC(gamma=0.01, C=1.01), rows, labels) <= 5 + 2


SUITE = """
import pytest
from sklearn.datasets import load_iris
from sklearn.svm import SVC
from svm_verify import check_golden

def test_model():
    check_golden(SVC({settings}), *load_iris(return_X_y=True), "iris.json")

def test_another_is_caught():
    with pytest.raises(AssertionError):
        check_golden(SVC(C=7), *load_iris(return_X_y=True), "iris.json")
"""


@pytest.mark.usefixtures("in_an_empty_folder")
def test_the_pytest_option_records_only_what_no_longer_holds(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    baseline, update = tmp_path / "iris.json", "--svm-golden-update"

    def passes(settings, *options):
        (tmp_path / "test_users.py").write_text(SUITE.format(settings=settings))
        words = ["-p", "svm_verify.pytest_plugin", "--import-mode=importlib", "--tb=line"]
        # That plugin would collect this whole process's garbage, several times a run.
        status = pytest.main([*words, "-p", "no:unraisableexception", *options, "test_users.py"])
        sys.modules.pop("test_users", None)
        return status == 0

    assert passes("", update)
    assert re.search(r"baselines recorded: 1 =+\niris.json", capsys.readouterr().out)
    first = baseline.read_text()
    assert passes("tol=1e-6", update)
    assert not passes("C=2")
    assert not passes("C=2, tol=0.5", update)
    assert baseline.read_text() == first
    assert passes("C=2", update)
    assert passes("C=2")
