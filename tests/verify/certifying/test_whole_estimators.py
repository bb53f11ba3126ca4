"""Wrappers around SVMs: sound ones pass, damaged ones fail, and nothing fails on a guess."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV as Calibrated
from sklearn.compose import TransformedTargetRegressor as Transformed
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold
from sklearn.multiclass import OneVsOneClassifier as OneVsOne
from sklearn.multiclass import OneVsRestClassifier as OneVsRest
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

from support.ordinary_fits import METHODS, data, scaled
from svm_verify import InputError, certify, check_golden

raw, y3 = data("wine")
X, y2 = StandardScaler().fit_transform(raw), (y3 == 1) * 1
NAMES, SEVERAL = np.array(["c", "a", "b"])[y3], np.c_[y3 == 0, y3 == 1, X[:, 0] > 0] * 1
NUMBERS, WEIGHTS = raw[:, [1, 9]], np.resize([1.0, 4.0, 0.2], len(X))
LOGGED = {"func": np.log1p, "inverse_func": np.expm1}


def failed(model, y, rows=X, **options):
    return {finding.check for finding in certify(model, rows, y, **options).failures}


def estimators_of(model):
    return [pair.estimator for pair in model.calibrated_classifiers_]


@pytest.mark.parametrize("ensemble", [True, False])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("y", [y2, NAMES], ids=["two", "three"])
def test_a_calibrator_passes_until_it_is_reversed(method, ensemble, y):
    model = Calibrated(SVC(), method=method, ensemble=ensemble, cv=2).fit(X, y)
    assert certify(model, X, y)
    own = model.calibrated_classifiers_[-1].calibrators[-1]
    if method == "isotonic":
        own.y_thresholds_ = 1 - own.y_thresholds_
        own._build_f(own.X_thresholds_, own.y_thresholds_)
    else:
        vars(own).update({name: -vars(own)[name] for name in {"a_", "b_", "beta_"} & {*vars(own)}})
    assert failed(model, y) == {"probabilities.calibrator"}


@pytest.mark.skipif("temperature" not in METHODS, reason="scikit-learn 1.8 added it")
@pytest.mark.parametrize("ensemble", [True, False])
@pytest.mark.parametrize("y", [y2, y3], ids=["two", "three"])
def test_a_temperature_that_flattens_the_probabilities_fails(ensemble, y):
    """scikit-learn 1.9.1 gives this one for the labels 1, 2, 3, or ±1."""
    model = Calibrated(SVC(), method="temperature", ensemble=ensemble, cv=2).fit(X, y)
    model.calibrated_classifiers_[0].calibrators[0].beta_ = np.exp(-10)
    assert failed(model, y) == {"probabilities.calibrator"}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("svm", [SVC(), LinearSVC()])
@pytest.mark.parametrize("y", [y3, (y3 == 0) * 1], ids=["three", "separable"])
def test_rows_in_another_order_are_no_fault_of_the_model(method, svm, y):
    order = np.random.default_rng(0).permutation(len(X))
    result = certify(Calibrated(svm, method=method, cv=2).fit(X, y), X[order], y[order])
    assert result.verdict == "inconclusive"
    assert "order of fitting" in result.findings[0].cause


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", METHODS)
def test_calibrators_confirm_the_folds_of_linear_models_that_are_all_wrong(method):
    model = Calibrated(LinearSVC(max_iter=1), method=method, cv=2).fit(X, y2)
    assert "w.objective" in failed(model, y2)


@pytest.mark.parametrize("wrapper", [OneVsRest, OneVsOne])
@pytest.mark.parametrize("y", [y2, NAMES], ids=["two", "three"])
def test_a_classifier_may_be_made_of_regressors(wrapper, y, tmp_path):
    model = wrapper(SVR()).fit(X, y)
    assert check_golden(model, X, y, tmp_path / "baseline.json", record=True)
    model.predict = lambda Z: np.resize(model.classes_, len(Z))
    assert "wrapper.predict" in failed(model, y)


def test_known_folds_show_a_calibrator_that_is_only_somewhat_off():
    model = Calibrated(SVC(), cv=2).fit(X, y2)
    model.calibrated_classifiers_[1].calibrators[0].b_ += 0.3
    assert [finding.case for finding in certify(model, X, y2).failures] == ["fold 2"]


def test_a_poor_calibrator_that_its_own_folds_give_is_no_fault():
    """The rows are sorted, so each of two folds holds out a whole class among "the rest"."""
    rows, names = data("iris")
    y = names == "versicolor"
    assert certify(Calibrated(SVC(), ensemble=False, cv=2).fit(rows, y), rows, y)


SOUND = {
    "folds": (Calibrated(SVC(), cv=3), NAMES),
    "rest": (OneVsRest(SVC()), NAMES),
    "rest, linear": (OneVsRest(LinearSVC()), y3),
    "labels": (OneVsRest(SVC()), SEVERAL),
    "pairs": (OneVsOne(SVC()), NAMES),
    "pairs, linear": (OneVsOne(LinearSVC()), y3),
    "outputs": (MultiOutputRegressor(SVR()), NUMBERS),
    "output classes": (MultiOutputClassifier(SVC()), SEVERAL),
}
each_kind = pytest.mark.parametrize(("model", "y"), SOUND.values(), ids=SOUND)


def replace_parts(model, change):
    if isinstance(model, Calibrated):
        for pair, own in zip(
            model.calibrated_classifiers_, change(estimators_of(model)), strict=True
        ):
            pair.estimator = own
    else:
        model.estimators_ = change(list(model.estimators_))
    return model


@each_kind
def test_parts_that_have_changed_places_fail(model, y):
    model = clone(model).fit(X, y)
    result = certify(model, X, y)
    assert result
    assert all(svm["name"] and svm["verdict"] == "pass" for svm in result.facts["svms"])
    assert failed(replace_parts(model, lambda parts: [*parts[1:], parts[0]]), y)


@each_kind
@pytest.mark.parametrize("fault", ["rows", "C"])
def test_a_part_from_another_fit_fails(model, y, fault):
    other = clone(model).set_params(estimator__C=1 if fault == "rows" else 0.1)
    other.fit(X + 0.3 * (fault == "rows"), y)
    stale = (estimators_of(other) if isinstance(other, Calibrated) else other.estimators_)[0]
    assert failed(replace_parts(clone(model).fit(X, y), lambda parts: [stale, *parts[1:]]), y)


@each_kind
def test_a_wrapper_whose_answers_are_not_its_parts_fails(model, y):
    model = clone(model).fit(X, y)
    for method in ("predict", "decision_function", "predict_proba"):
        if right := getattr(model, method, None):
            setattr(model, method, lambda Z, right=right: np.roll(right(Z), 1, axis=-1))
            assert f"wrapper.{method}" in failed(model, y)
            delattr(model, method)


@pytest.mark.parametrize("kind", ["folds", "rest", "pairs"])
def test_permuted_classes_and_a_lost_part_fail(kind):
    model = clone(SOUND[kind][0]).fit(X, NAMES)
    model.classes_ = model.classes_[::-1]
    assert {"wrapper.classes", "wrapper.predict"} <= failed(model, NAMES)
    model.classes_, parts = model.classes_[::-1], "calibrated_classifiers_"
    parts = parts if kind == "folds" else "estimators_"
    setattr(model, parts, getattr(model, parts)[1:])
    assert failed(model, NAMES) == {"wrapper.parts"}


@pytest.mark.parametrize("kind", ["folds", "rest", "pairs", "outputs"])
def test_other_data_is_not_blamed_on_the_model(kind):
    model, y = clone(SOUND[kind][0]).fit(X, SOUND[kind][1]), SOUND[kind][1]
    for rows, labels in [(X + 1, y), (X[:-1], y[:-1]), (X[:, 1:], y)]:
        assert certify(model, rows, labels).verdict == "inconclusive"
    with pytest.raises(InputError, match="needs y"):
        certify(model, X)
    with pytest.raises(InputError, match="rows"):
        certify(model, X, y[:-1])


def test_a_search_must_hold_the_estimator_that_it_chose():
    search = GridSearchCV(SVC(), {"C": [1, 2]}, cv=2).fit(X, y2)
    search.best_estimator_ = SVC(C=7).fit(X, y2)
    assert failed(search, y2) == {"wrapper.settings"}


def test_a_wrong_inverse_a_skipped_one_and_a_stale_transformer_fail():
    y = NUMBERS[:, 1]
    model = Transformed(SVR(), func=np.log1p, inverse_func=np.exp, check_inverse=False).fit(X, y)
    assert failed(model, y) == {"wrapper.inverse"}
    model = Transformed(SVR(), transformer=StandardScaler()).fit(X, y)
    assert certify(model, X, y)
    model.predict = model.regressor_.predict
    assert failed(model, y) == {"wrapper.predict"}
    del model.predict
    model.transformer_.scale_ *= 1.1
    assert "dual.kkt" in failed(model, y)


def test_a_few_huge_targets_hide_neither_a_wrong_inverse_nor_a_step_across_rows():
    rows = np.random.default_rng(0).normal(size=(300, 3))
    y = np.exp(5 * rows[:, 0])
    for steps, inverse, checks in [
        ([], np.expm1, set()),
        ([], np.exp, {"wrapper.inverse"}),
        ([FunctionTransformer(lambda Z: Z - Z.mean(axis=0))], np.expm1, {"wrapper.batch"}),
    ]:
        svm = make_pipeline(*steps, SVR())
        model = Transformed(svm, func=np.log1p, inverse_func=inverse, check_inverse=False)
        assert {f.check for f in certify(model.fit(rows, y), rows, y).failures} == checks


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_prediction_that_the_inverse_cannot_take_is_not_blamed_on_the_wrapper():
    rows = np.linspace(0, 1, 40)[:, None]
    model = Transformed(SVR(kernel="linear"), func=np.square, inverse_func=np.sqrt)
    y = 3 * rows[:, 0] ** 2
    [failure] = certify(model.fit(rows, y), rows, y).failures
    assert "NaN" in failure.message
    assert "inverse" in failure.cause


def test_a_transform_that_merges_targets_needs_no_exact_inverse():
    clipped = {"func": lambda y: y.clip(2, 8), "inverse_func": lambda y: y, "check_inverse": False}
    assert certify(Transformed(SVR(), **clipped).fit(X, NUMBERS[:, 1]), X, NUMBERS[:, 1])


def test_a_threshold_on_calibrated_probabilities_may_be_meant():
    model = Calibrated(SVC(), cv=2).fit(X, y2)
    model.predict = lambda Z: (model.predict_proba(Z)[:, 1] > 0.97) * 1
    assert certify(model, X, y2).verdict == "inconclusive"


@pytest.mark.parametrize("svm", [SVC(), LinearSVC()])
@pytest.mark.parametrize("seed", [None, np.random.RandomState(0)])
def test_unseeded_folds_are_inconclusive(svm, seed):
    folds = StratifiedKFold(2, shuffle=True, random_state=seed)
    result = certify(Calibrated(svm, cv=folds).fit(X, y2), X, y2)
    assert (result.verdict, result.findings[0].check) == ("inconclusive", "data.folds")
    assert "random_state" in result.findings[0].cause


def test_unless_an_svm_is_wrong_at_its_own_vectors():
    model = Calibrated(SVC(tol=0.5), cv=KFold(2, shuffle=True)).fit(X, y2)
    assert "dual.kkt" in failed(model, y2)


def test_groups_make_their_folds_again():
    groups = np.arange(len(X)) % 6
    with config_context(enable_metadata_routing=True):
        model = Calibrated(SVC(), cv=GroupKFold(2)).fit(X, y3, groups=groups)
    assert certify(model, X, y3).findings[0].check == "data.folds"
    assert certify(model, X, y3, groups=groups)
    listed = Calibrated(SVC(), cv=list(GroupKFold(2).split(X, y3, groups)))
    assert certify(listed.fit(X, y3), X, y3)


@pytest.mark.parametrize("svm", [SVC(), LinearSVC()])
def test_a_frozen_svm_is_judged_on_its_own_rows(svm):
    own, apart = (raw[::2], y2[::2]), (raw[1::2], y2[1::2])
    model = Calibrated(FrozenEstimator(scaled(svm).fit(*own))).fit(*apart)
    assert certify(model, *own)
    result = certify(model, *apart)
    assert (result.verdict, result.findings[0].check) == ("inconclusive", "data.frozen")
    model.calibrated_classifiers_[0].calibrators[0].a_ *= -1
    assert failed(model, own[1], own[0]) == {"probabilities.calibrator"}


@pytest.mark.filterwarnings("ignore:Since Pipeline does not")
@pytest.mark.parametrize(
    ("model", "keyword", "y"),
    [
        (Calibrated(SVC(), cv=2), "sample_weight", y3),
        (Calibrated(scaled(SVC()), cv=2), "svc__sample_weight", y3),
        (Calibrated(scaled(SVC()), cv=2), "sample_weight", y3),
        (MultiOutputRegressor(SVR()), "sample_weight", NUMBERS),
        (Transformed(SVR(), **LOGGED), "sample_weight", NUMBERS[:, 0]),
    ],
)
def test_weights_follow_their_rows(model, keyword, y):
    assert certify(model.fit(X, y, **{keyword: WEIGHTS}), X, y, sample_weight=WEIGHTS)
    assert failed(model, y, sample_weight=WEIGHTS[::-1] ** 2)


@pytest.mark.filterwarnings("ignore:Label not")
def test_sparse_tables_constant_labels_and_precomputed_kernels():
    rows, labels = sparse.csr_matrix(X), sparse.csr_matrix(np.c_[SEVERAL, 0 * y2])
    assert certify(OneVsRest(SVC()).fit(rows, labels), rows, labels)
    assert certify(OneVsOne(SVC()).fit(rows, y3), rows, y3)
    for wrapper in (OneVsOne, OneVsRest):
        assert certify(wrapper(SVC(kernel="precomputed")).fit(X @ X.T, y3), X @ X.T, y3)


@pytest.mark.parametrize(
    "model",
    [
        BaggingClassifier(SVC(), n_estimators=2),
        VotingClassifier([("a", SVC()), ("b", SVC())]),
        StackingClassifier([("a", SVC())], cv=2),
    ],
)
def test_other_wrappers_are_refused_by_name(model):
    with pytest.raises(InputError, match=f"{type(model).__name__} wraps other models"):
        certify(scaled(OneVsRest(model)).fit(X, y2), X, y2)
