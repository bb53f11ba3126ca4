import numpy as np
import pytest
from sklearn.decomposition import NMF, PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder, scale
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM

from support.libsvm_models import plain_job
from support.wrong_models import mistakes
from svm_verify import certify

_, X, y, _ = plain_job("c_svc")
X, y3 = 3 * X + 2, plain_job("c_svc", classes=3).y


def wrapped(svm, labels, **methods):
    kind = type("Wrapper", (Pipeline,), methods)
    return kind([("scale", StandardScaler()), ("svm", svm)]).fit(X, labels)


@pytest.mark.parametrize(
    ("kind", "labels", "method"),
    [
        (SVC, y, "predict"),
        (SVC, y3, "predict"),
        (SVC, y, "decision_function"),
        (SVC, y3, "decision_function"),
        (SVR, y, "predict"),
        (OneClassSVM, None, "predict"),
    ],
)
def test_a_pipeline_that_skips_its_scaler_fails(kind, labels, method):
    assert certify(wrapped(kind(), labels), X, labels)
    skips = wrapped(kind(), labels, **{method: lambda self, Z: getattr(self[-1], method)(Z)})
    assert [f.check for f in certify(skips, X, labels).failures] == [f"wrapper.{method}"]


def test_so_does_a_search_that_swaps_the_classes():
    search = GridSearchCV(SVC(), {"C": [1, 2]}, cv=2).fit(X, y)
    search.predict = lambda Z: 1 - search.best_estimator_.predict(Z)
    assert mistakes(certify(search, X, y)) == {"wrapper"}


@pytest.mark.parametrize(
    ("kind", "predict"),
    [
        (SVC, lambda self, Z: (self.decision_function(Z) > 0.7).astype(int)),
        (SVC, lambda self, Z: np.array(["no", "yes"])[Pipeline.predict(self, Z)]),
        (SVC, lambda self, Z: np.eye(2)[Pipeline.predict(self, Z)]),
        (SVC, lambda self, Z, threshold: self.decision_function(Z) > threshold),
        (SVR, lambda self, Z: Pipeline.predict(self, Z).clip(0, 1)),
    ],
)
def test_a_change_that_may_be_meant_neither_fails_nor_passes(kind, predict):
    assert certify(wrapped(kind(), y, predict=predict), X, y).verdict == "inconclusive"


def test_a_step_that_works_in_place_leaves_the_callers_rows():
    fitted, rows = make_pipeline(StandardScaler(copy=False), SVC()).fit(X.copy(), y), X.copy()
    assert certify(fitted, rows, y)
    assert (rows == X).all()


@pytest.mark.parametrize("step", [PCA(10, svd_solver="randomized"), TargetEncoder()])
def test_a_step_that_cannot_repeat_its_training_rows_is_named(step):
    rows = np.random.default_rng(0).integers(4, size=(120, 60))
    result = certify(make_pipeline(step, SVC()).fit(rows, y), rows, y)
    assert (result.verdict, result.findings[0].check) == ("inconclusive", "data.steps")
    assert type(step).__name__ in result.findings[0].message


def test_other_data_is_not_blamed_on_a_step_that_can():
    fitted = make_pipeline(PCA(3), SVC()).fit(X, y)
    assert certify(fitted, X + 1, y).findings[0].check == "data.match"


@pytest.mark.parametrize("svm", [SVC(), LinearSVC()])
def test_a_seeded_step_is_fitted_again_unless_it_was_damaged(svm):
    rows = np.random.default_rng(0).integers(4, size=(120, 60))
    fitted = make_pipeline(PCA(10, svd_solver="randomized", iterated_power=0, random_state=0), svm)
    assert certify(fitted.fit(rows, y), rows, y)
    fitted[0].mean_ += 1
    assert not certify(fitted, rows, y)


def test_a_linear_model_is_not_failed_on_rows_that_it_may_not_have_seen():
    rows = np.random.default_rng(0).integers(4, size=(120, 60))
    result = certify(make_pipeline(TargetEncoder(), LinearSVC()).fit(rows, y), rows, y)
    assert (result.verdict, result.findings[0].check) == ("inconclusive", "data.steps")


@pytest.mark.parametrize(("seed", "verdict"), [(0, "pass"), (None, "inconclusive")])
def test_a_resampler_is_run_again_if_it_is_seeded(seed, verdict):
    class Half:
        def fit_resample(self, rows, labels):
            kept = np.random.default_rng(seed).permutation(len(labels))[::2]
            return rows[kept], labels[kept]

        def transform(self, rows):
            return rows

    fitted = Pipeline([("sample", Half()), ("svm", SVC().fit(*Half().fit_resample(X, y)))])
    result = certify(fitted, X, y)
    assert result.verdict == verdict
    assert result or result.findings[0].message.startswith("Half gives other rows")


@pytest.mark.parametrize("svm", [SVC(), SVR(), LinearSVC(), OneClassSVM()])
@pytest.mark.parametrize("step", [scale, lambda Z: (Z - Z.mean(axis=0)) / Z.std(axis=0)])
def test_a_step_that_computes_across_its_batch_fails(svm, step):
    fitted = make_pipeline(FunctionTransformer(step), svm).fit(X, y)
    assert {finding.check for finding in certify(fitted, X, y).failures} == {"wrapper.batch"}


def in_range(Z):
    assert Z.max() <= np.exp(X / 6).max()
    return Z


@pytest.mark.filterwarnings("ignore:Maximum number")
@pytest.mark.parametrize(
    "step", [NMF(2, random_state=0), *map(FunctionTransformer, [np.log, in_range])]
)
def test_a_step_that_iterates_or_has_a_domain_passes(step):
    assert certify(make_pipeline(step, SVC()).fit(rows := np.exp(X / 6), y), rows, y)


@pytest.mark.parametrize(("kind", "method"), [(SVC, "decision_function"), (SVR, "predict")])
def test_a_wrapper_that_differs_only_beyond_the_rows_does_not_pass(kind, method):
    def clipped(self, Z):
        return getattr(Pipeline, method)(self, Z.clip(X.min(axis=0), X.max(axis=0)))

    [finding] = certify(wrapped(kind(), y, **{method: clipped}), X, y).failures
    assert finding.message.startswith("outside the range of X")


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("svm", "method", "verdict"),
    [
        (SVC(), "predict_proba", "inconclusive"),
        (SVC(probability=True), "predict_log_proba", "fail"),
        (OneClassSVM(), "score_samples", "fail"),
    ],
)
def test_every_method_of_a_wrapper_counts(svm, method, verdict):
    def noise(self, Z):
        return np.sin(Z[:, 0] if method == "score_samples" else Z[:, :2])

    assert certify(wrapped(svm, y), X, y)
    assert certify(wrapped(svm, y, **{method: noise}), X, y).verdict == verdict
