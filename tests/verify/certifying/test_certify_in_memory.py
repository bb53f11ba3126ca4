import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, OneClassSVM

import svm_reference
from support.libsvm_models import KERNELS, TYPES, plain_job
from support.wrong_models import WRONG_MODELS, mistakes
from svm_verify import ExactSVC, InputError, certify, solve

pytestmark = pytest.mark.filterwarnings("error")

_, X, y, _ = plain_job("c_svc")
y3 = plain_job("c_svc", classes=3).y


@pytest.mark.parametrize("name", WRONG_MODELS)
@pytest.mark.parametrize("knows_C", [True, False])
def test_the_wrong_models_that_a_simple_rule_passes_do_not_pass(name, knows_C):
    case = WRONG_MODELS[name]
    settings = {"kernel": "linear", "sample_weight": case.sample_weight, "tol": case.tol}
    settings["C"] = case.C if knows_C else None
    assert certify(case.wrong, case.X, case.y, **settings).verdict != "pass"
    assert certify(case.right, case.X, case.y, **settings).verdict == "pass"


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("svm_type", TYPES)
def test_every_type_and_kernel_passes_with_nothing_inferred(svm_type, kernel):
    job = plain_job(svm_type, kernel, classes=3, gamma="scale")
    job.settings.update({"nu": 0.9} if svm_type == "nu_svc" else {})
    weight = np.linspace(0.5, 2, 120)
    result = certify(job.fitted(sample_weight=weight), job.X, job.y, sample_weight=weight)
    assert (result.verdict, result.facts["inferred"]) == ("pass", [])
    assert "scores.batch" in {finding.check for finding in result.findings}


@pytest.mark.parametrize("kind", [SVC, svm_reference.SVC, ExactSVC])
@pytest.mark.parametrize(
    "settings",
    [
        {"class_weight": "balanced"},
        {"class_weight": {"b": 4}, "kernel": "poly", "coef0": 1, "gamma": "auto"},
        {"kernel": lambda A, B: (A @ B.T + 1) ** 2, "C": 0.1},
        {"break_ties": True, "kernel": "linear", "C": 0.1},
    ],
)
def test_drop_in_estimators_pass_with_text_labels_and_weights(kind, settings):
    labels, weight = np.array(["c", "a", "b"])[y3], 1 + X[:, 1] ** 2
    fitted = kind(**settings).fit(X, labels, sample_weight=weight)
    assert certify(fitted, X, labels, sample_weight=weight).verdict == "pass"


@pytest.mark.parametrize("kind", [SVC, SVR, OneClassSVM])
@pytest.mark.parametrize("fit_as", [np.array, sparse.csr_matrix, pd.DataFrame, np.float32])
@pytest.mark.parametrize("give_as", [np.ndarray.tolist, sparse.coo_array])
def test_the_data_may_come_in_another_container(kind, fit_as, give_as):
    rows = X * (X > -0.5)
    assert certify(kind().fit(fit_as(rows), y3), give_as(rows), y3).verdict == "pass"


def test_a_search_over_a_pipeline_on_a_data_frame():
    frame = pd.DataFrame(X * 30 + 100, columns=list("abcd")).assign(kind=["x", "y", "z"] * 40)
    columns = make_column_transformer((StandardScaler(), list("abcd")), (OneHotEncoder(), ["kind"]))
    inner = Pipeline([("skipped", "passthrough"), ("pca", PCA()), ("svm", SVC())])
    search = GridSearchCV(make_pipeline(columns, inner), {"pipeline__svm__C": [0.5, 3]}, cv=2)
    labels = pd.Series(y == 1)
    result = certify(search.fit(frame, labels), frame, labels)
    assert (result.verdict, result.facts["C"]) == ("pass", search.best_params_["pipeline__svm__C"])
    with pytest.raises(InputError, match="ColumnTransformer cannot transform X"):
        certify(search, frame.drop(columns="a"), labels)


def test_a_pipeline_on_text():
    texts, labels = (
        ["red fox", "red hen", "", "blue fox jay", "blue jay", "jay"],
        [0, 0, 0, 1, 1, 1],
    )
    fitted = make_pipeline(TfidfVectorizer(), SVC(kernel="linear")).fit(texts, labels)
    assert certify(fitted, texts, labels).verdict == "pass"


def test_a_solution_passes_at_a_tight_tolerance():
    assert certify(solve(X, y3, C=3), X[::-1], y3[::-1], tol=1e-8).verdict == "pass"


@pytest.mark.parametrize(("kind", "method"), [(SVC, "decision_function"), (SVR, "predict")])
def test_scores_that_leave_the_coefficients_fail(kind, method):
    fitted = kind().fit(X, y)
    own = getattr(fitted, method)
    setattr(fitted, method, lambda rows: own(rows) + 0.01)
    assert {f.check for f in certify(fitted, X, y).failures} == {"scores.batch", "scores.single"}


@pytest.mark.parametrize(("kind", "labels"), [(SVC, y), (SVC, y3), (OneClassSVM, None)])
def test_labels_that_leave_the_scores_fail(kind, labels):
    fitted = kind().fit(X, labels)
    own = fitted.predict
    fitted.predict = lambda rows: np.sort(own(rows))
    assert "labels.batch" in {finding.check for finding in certify(fitted, X, labels).failures}


def test_a_setting_changed_after_fitting_fails():
    assert mistakes(certify(SVC(C=1).fit(X, y).set_params(C=2), X, y)) == {"C"}


def test_forgotten_sample_weights_are_suggested():
    fitted = SVC(gamma=0.3).fit(X, y, sample_weight=np.linspace(0.5, 2, 120))
    assert "weights, give them" in certify(fitted, X, y).failures[0].cause


def test_indices_that_skip_rows_of_weight_zero_change_no_answer():
    weight = np.arange(120) >= 10
    fitted = svm_reference.SVC().fit(X, y, sample_weight=weight)
    assert certify(fitted, X[::-1], y[::-1], sample_weight=weight[::-1]).verdict == "pass"
    fitted.support_ -= 10
    for model in (fitted, SVC(gamma=0.3).fit(X, y, sample_weight=weight)):
        result = certify(model, X, y, sample_weight=weight)
        assert result.verdict == "pass"
        assert "does not count rows of weight 0" in result.notes[0]


def test_indices_that_start_at_one_fail():
    fitted = svm_reference.SVC().fit(X, y)
    fitted.support_ += 1
    assert mistakes(certify(fitted, X, y)) == {"indices"}


def test_a_mapping_may_give_vectors_and_leave_c_to_be_inferred():
    fitted = SVC(C=4, gamma=0.5).fit(X, y)
    model = {"coef": fitted.dual_coef_[0], "vectors": fitted.support_vectors_}
    result = certify(model | {"bias": fitted.intercept_[0]}, X, y, gamma=0.5)
    assert (result.verdict, result.facts["C"]) == ("pass", 4)
    assert "no bias" in certify(model, X, y, C=4, gamma=0.5).notes[0]


@pytest.mark.parametrize("key", ["decision", "predict", "probabilities", "w"])
def test_a_mapping_is_probed_if_it_has_any_output(key):
    fitted = SVC(kernel="linear").fit(X, y)
    model = {"coef": fitted.dual_coef_[0], "support": fitted.support_, "bias": fitted.intercept_[0]}
    bare = certify(model, X, y, kernel="linear")
    assert (bare.verdict, len(bare.judgement.probes)) == ("pass", 0)
    wrong = {
        "decision": lambda Z: fitted.decision_function(Z) + 0.01,
        "predict": lambda Z: fitted.classes_[(fitted.decision_function(Z) > 0.01).astype(int)],
        "probabilities": lambda Z: np.full((len(Z), 2), 0.7),
        "w": 1.01 * fitted.coef_[0],
    }
    assert certify(model | {key: wrong[key]}, X, y, kernel="linear").verdict == "fail"


class HandWritten(BaseEstimator):
    def __init__(self, bias_error=0.0, hidden=False):
        self._inner = SVC(C=2, gamma=0.5, tol=1e-6).fit(X, y)
        self.C, self.gamma, self.steps, self._error = 2, 0.5, 100, bias_error
        if not hidden:
            self.alpha = np.zeros(len(y))
            self.alpha[self._inner.support_] = np.abs(self._inner.dual_coef_[0])
            self.b = self._inner.intercept_[0] + bias_error

    def decision_function(self, rows):
        return self._inner.decision_function(rows) + self._error


@pytest.mark.parametrize("hidden", [False, True])
def test_a_hand_written_class_is_judged_by_what_it_shows(hidden):
    assert certify(HandWritten(0.0, hidden), X, y).verdict == "pass"
    assert certify(HandWritten(0.3, hidden), X, y).verdict == "fail"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda: SVC(), "not fitted"),
        (lambda: SVC, "use audit"),
        (lambda: None, "takes a model file's path"),
        (lambda: make_pipeline(StandardScaler(), SVC()), "not fitted"),
        (lambda: GridSearchCV(SVC(), {}, cv=2, refit=False).fit(X, y), "refit=True"),
        (lambda: LinearSVC(penalty="l1").fit(X, y), "L1 penalty"),
        (lambda: LogisticRegression().fit(X, y), "logistic regression"),
        (lambda: OneVsRestClassifier(SVC()), "not fitted"),
        (lambda: {}, "no coefficients"),
        (lambda: {"decision": lambda rows: rows[:, 0]}, "give its C"),
    ],
)
def test_what_is_not_a_fitted_svm_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        certify(model(), X, y)


@pytest.mark.parametrize("kind", [SVC, SVR])
@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (X, None, "needs y"),
        (X, y[:5], "rows"),
        (X * np.nan, y, "NaN"),
        (X, y * np.nan, "NaN|finite"),
    ],
)
def test_bad_data_is_refused(kind, rows, labels, message):
    with pytest.raises(InputError, match=message):
        certify(kind().fit(X, y), rows, labels)


@pytest.mark.parametrize(("kind", "labels"), [(SVC, y), (SVC, y3), (SVR, y), (OneClassSVM, None)])
@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("spoil", [lambda w: -w, lambda w: w * 1.01, lambda w: w[:, 1:]])
def test_a_linear_models_weights_must_follow_from_its_coefficients(kind, labels, layout, spoil):
    rows = layout(X + 3)
    spoiled = type("Spoiled", (kind,), {"coef_": property(lambda s: spoil(kind.coef_.fget(s)))})
    assert certify(kind(kernel="linear").fit(rows, labels), rows, labels)
    assert mistakes(certify(spoiled(kernel="linear").fit(rows, labels), rows, labels)) == {"w"}


def seen_through(change, rows, labels, **settings):
    """The verdict on a right model whose scorer first changes the rows that it is given."""
    fitted = SVC(**settings).fit(rows, labels)
    assert certify(fitted, rows, labels)
    own = fitted.decision_function
    fitted.decision_function = lambda Z: own(change(Z))
    return certify(fitted, rows, labels).verdict


@pytest.mark.parametrize(
    ("kernel", "constant", "width"),
    [("rbf", 0.0, 1), ("rbf", 2.0, 1), ("rbf", 0.0, 700), ("poly", 2.0, 1)],
)
def test_a_scorer_that_ignores_one_constant_column_fails(kernel, constant, width):
    rows = np.c_[X, np.full((120, width), constant)]
    kept = np.arange(rows.shape[1]) != 4
    assert seen_through(lambda Z: np.where(kept, Z, constant), rows, y, kernel=kernel) == "fail"


def test_a_scorer_that_projects_onto_the_training_rows_fails():
    rows = np.random.default_rng(0).normal(size=(20, 30))
    onto_span = np.linalg.pinv(rows) @ rows
    assert seen_through(lambda Z: Z @ onto_span, rows, y[:20]) == "fail"


def test_wide_sparse_probes_reach_unseen_columns_and_stay_sparse():
    rows = sparse.hstack([X, sparse.csr_matrix((120, 2_000_000))], format="csr")

    def without_unseen(Z):
        assert Z.nnz < rows.shape[1] / 2
        return sparse.hstack([Z[:, :4], sparse.csr_matrix((Z.shape[0], 2_000_000))], format="csr")

    assert seen_through(without_unseen, rows, y, gamma=0.3) == "fail"


@pytest.mark.parametrize(
    ("stated", "verdict"),
    [
        ({"gamma": 0.01}, "fail"),
        ({"kernel": "linear"}, "fail"),
        ({"degree": 3}, "fail"),
        ({"coef0": 0}, "fail"),
        ({"kernel": "poly", "gamma": "scale"}, "pass"),
        ({"degree": 2}, "pass"),
    ],
)
def test_a_solution_is_held_to_the_kernel_that_is_given(stated, verdict):
    assert certify(solve(X, y, kernel="poly", degree=2, coef0=1), X, y, **stated).verdict == verdict


@pytest.mark.parametrize(
    "names", [["1", "1.0", "10"], ["nan", "NaN", "inf"], [0, 2**53, 2**53 + 1]]
)
def test_labels_that_are_equal_only_as_floats_stay_apart(names):
    labels = np.array(names)[y3]
    assert certify(SVC(class_weight={names[1]: 3}).fit(X, labels), X, labels)


def test_scikit_learns_nu_svc_ignores_its_class_weights():
    plain, weighted = NuSVC().fit(X, y), NuSVC(class_weight={0: 1.5}).fit(X, y)
    assert np.array_equal(plain.dual_coef_, weighted.dual_coef_)
    assert mistakes(certify(weighted, X, y)) == {"weights"}
    weight = np.where(y == 0, 1.5, 1)
    assert certify(NuSVC().fit(X, y, sample_weight=weight), X, y, sample_weight=weight)
