"""What a function returns is read as its caller would read it."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, OneClassSVM

from svm_verify import certify_export, solve
from svm_verify.formats.models.libsvm_model import write_libsvm

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore"),
    pytest.mark.usefixtures("in_an_empty_folder"),
]
X, Y = (part[::2] for part in load_iris(return_X_y=True))
FORMS = {
    "frame": lambda frame: frame,
    "columns": lambda frame: frame.to_dict("list"),
    "rows": lambda frame: frame.to_dict("records"),
    "nested": lambda frame: [{"probabilities": row} for row in frame.to_dict("records")],
}


def fitted(names):
    return SVC(probability=True, random_state=0).fit(X, np.array(names)[Y % len(names)])


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize(
    ("names", "spelled"), [(["a", "b", "c"], "{}"), ([1, 2, 3], "prob_{}"), (["a", "b"], "P({})")]
)
def test_columns_are_those_of_the_classes_that_they_name(form, names, spelled):
    model, keys = fitted(names), [spelled.format(name) for name in names]

    def verdict(columns, order):
        def served(Z):
            return form(pd.DataFrame(model.predict_proba(Z), columns=columns)[order])

        return certify_export(model, served, X).verdict

    assert verdict(keys, keys[::-1]) == "pass"
    assert verdict(keys[::-1], keys[::-1]) == verdict(keys[::-1], keys) == "fail"


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_column_under_another_name_fails(form):
    model = fitted(["a", "b", "c"])

    def served(Z):
        return form(pd.DataFrame(model.predict_proba(Z), columns=["a", "b", "z"]))

    assert certify_export(model, served, X).verdict == "fail"


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        (lambda p, f: {"ham": p[:, 0]}, "pass"),
        (lambda p, f: {"ham": p[:, 1]}, "fail"),
        (lambda p, f: {"spam": p[:, 1]}, "pass"),
        (lambda p, f: {"spam": p[:, 0]}, "fail"),
        (lambda p, f: {"ham_score": -f}, "pass"),
        (lambda p, f: {"ham_score": f}, "fail"),
        (lambda p, f: {"ham": -f, "spam": f}, "pass"),
        (lambda p, f: {"ham": f, "spam": -f}, "fail"),
        (lambda p, f: {"score": f, "probability": p[:, 1]}, "pass"),
        (lambda p, f: {"probability": f}, "fail"),
        (lambda p, f: {"probability": p[:, 1].round()}, "fail"),
        (lambda p, f: {"P(spam)": f}, "fail"),
        (lambda p, f: {"chance of ham": p[:, 0]}, "pass"),
        (lambda p, f: {"chance of ham": p[:, 1]}, "fail"),
        (lambda p, f: {"not_ham": p[:, 1]}, "pass"),
        (lambda p, f: np.c_[f, p[:, 1]], "pass"),
        (lambda p, f: np.c_[f, p[:, 0]], "fail"),
        (lambda p, f: p.max(axis=1), "inconclusive"),
        (lambda p, f: np.log(p), "inconclusive"),
    ],
)
def test_the_columns_of_two_classes_are_what_they_are_called(answer, verdict):
    model = fitted(["ham", "spam"])
    result = certify_export(
        model, lambda Z: answer(model.predict_proba(Z), model.decision_function(Z)), X
    )
    assert result.verdict == verdict


@pytest.mark.parametrize("names", [[0, 1], ["no", "yes"], [0, 1, 2]])
@pytest.mark.parametrize("method", ["decision_function", "predict_proba"])
def test_a_record_for_each_row_is_read(names, method):
    model = fitted(names)

    def served(Z, error=0.0):
        pairs = zip(
            model.predict(Z).tolist(), (getattr(model, method)(Z) + error).tolist(), strict=True
        )
        return [{"label": label, "value": value} for label, value in pairs]

    assert certify_export(model, served, X)
    assert certify_export(model, lambda Z: served(Z, 0.05), X).verdict == "fail"


@pytest.mark.parametrize("kind", ["S", float])
def test_labels_may_be_bytes_or_the_numbers_that_they_spell(kind):
    model = fitted(["+1", "-1"])
    assert certify_export(model, lambda Z: model.predict(Z).astype(kind), X)


def test_records_that_hold_no_numbers_are_refused():
    with pytest.raises(ValueError, match="each with a number"):
        certify_export(fitted([0, 1]), lambda Z: [{"answer": {"label": "no"}} for _ in Z], X)


@pytest.mark.parametrize(
    ("cut", "kept"), [(np.trunc, "whole numbers"), (lambda f: f.round(2), "2 decimals")]
)
def test_rounded_estimates_are_named(cut, kept):
    model = SVR().fit(X, Y)
    assert kept in certify_export(model, lambda Z: cut(model.predict(Z)), X).failures[0].cause


def test_a_lost_threshold_is_named():
    model = FixedThresholdClassifier(fitted([0, 1]), threshold=0.3).fit(X, Y % 2)
    assert (
        "threshold for labels, 0.3" in certify_export(model, model.estimator_, X).failures[0].cause
    )


@pytest.mark.peers
@pytest.mark.parametrize("labels", [(0, 1, 2), (2, 0, 1), (0, 1, 1), (1, -1, -1), (2, 1, 1)])
def test_a_file_agrees_with_the_probabilities_of_libsvm(labels):
    from libsvm.svmutil import svm_load_model, svm_predict, svm_save_model, svm_train

    svm_save_model("model", svm_train(np.take(labels, Y).tolist(), X.tolist(), "-b 1 -q"))
    model = svm_load_model("model")

    def served(Z, order=1):
        labels, _, p = svm_predict([], Z.tolist(), model, "-b 1 -q")
        return labels, np.array(p)[:, ::order]

    assert certify_export("model", served, X)
    assert certify_export("model", lambda Z: served(Z, -1), X).verdict == "fail"


def test_probabilities_of_0_and_1_are_no_labels():
    model = CalibratedClassifierCV(SVC(), method="isotonic", ensemble=False)
    model.fit(X, np.where(Y == 0, -1, 1))
    assert certify_export(model, lambda Z: model.predict_proba(Z)[:, 1], X)


def test_scores_are_no_probabilities_where_the_model_has_none():
    model = SVC().fit(X, Y == 1)
    result = certify_export(model, lambda Z: {"probability": model.decision_function(Z)}, X)
    assert result.verdict == "inconclusive"


@pytest.mark.parametrize(("names", "verdict"), [("abc", "pass"), ("012", "pass"), ("123", "fail")])
def test_classes_that_spell_numbers_may_not_be_given_others(names, verdict):
    model = fitted(list(names))
    places = certify_export(model, lambda Z: np.searchsorted(model.classes_, model.predict(Z)), X)
    assert places.verdict == verdict


@pytest.mark.parametrize(("steps", "how"), [([0], "lacks StandardScaler,"), ([0, 1, 1], "twice")])
def test_a_scaler_that_is_lost_or_repeated_is_blamed_and_not_the_imputer(steps, how):
    model = make_pipeline(SimpleImputer(), StandardScaler(), SVC()).fit(100 * X, Y)
    exported = make_pipeline(*(model[step] for step in steps), model[-1])
    result = certify_export(model, exported.decision_function, 100 * X)
    assert result.facts["stage"] == "StandardScaler"
    assert how in result.failures[0].cause


def test_a_file_that_numbers_its_features_from_0_needs_rows_that_do():
    model = solve(X, Y)
    for first in (0, 1):
        write_libsvm(model.model, f"from{first}", model.task.formulation, first)
    assert certify_export(model, "from1", X)
    assert certify_export(model, "from0", X).verdict == "inconclusive"
    assert certify_export("from0", "from0", X)


def test_the_scores_of_three_pairs_are_not_those_of_three_classes():
    model = SVC(decision_function_shape="ovo").fit(X, Y)
    for shape, verdict in [("ovo", "fail"), ("ovr", "pass")]:
        scores = SVC(decision_function_shape=shape).fit(X, Y).decision_function
        result = certify_export(model, lambda Z, f=scores: dict(enumerate(f(Z).T)), X)
        assert result.verdict == verdict


def test_one_answer_for_every_row_is_not_put_down_to_one_mistake():
    model = make_pipeline(StandardScaler(), SVC()).fit(100 * X, Y)
    constant = model[-1].predict(100 * X[:1])
    result = certify_export(model, lambda Z: constant.repeat(len(Z)), 100 * X)
    assert "nearly all rows get one answer" in result.failures[0].cause


def test_the_step_that_another_estimator_changes_is_blamed():
    model = make_pipeline(StandardScaler(), PCA(2), SVC()).fit(X, Y)
    other = deepcopy(model)
    other[1].components_[0] *= -1
    assert certify_export(model, other, X).facts["stage"] == "PCA"


@pytest.mark.parametrize("name", ["ham", "spam"])
def test_a_flag_is_that_of_the_class_that_it_names(name):
    model = fitted(["ham", "spam"])
    assert certify_export(model, lambda Z: {f"is_{name}": model.predict(Z) == name}, X)
    assert not certify_export(model, lambda Z: {f"is_{name}": model.predict(Z) != name}, X)


@pytest.mark.parametrize(("key", "verdict"), [("version", "inconclusive"), ("label", "fail")])
def test_a_field_that_is_no_answer_is_not_judged(key, verdict):
    model = fitted([0, 1])
    result = certify_export(
        model, lambda Z: [{"score": f, key: "v1"} for f in model.decision_function(Z)], X
    )
    assert result.verdict == verdict


def test_probes_that_all_fall_on_one_side_do_not_blame_the_input():
    X, y = load_wine(return_X_y=True)
    model = make_pipeline(StandardScaler(), SVC()).fit(X, np.where(y == 1, 1, -1))
    result = certify_export(model, lambda Z: np.sign(model.decision_function(Z) - 0.5), X)
    assert result.facts["stage"] != "the input"
    assert result.verdict == "fail"


@pytest.mark.parametrize(
    ("classes", "name"),
    [
        (["fraud", "legit"], "fraudProbability"),
        (["fraud", "legit"], "probability_not_legit"),
        (["high_risk", "low_risk"], "predicted_high_risk_probability"),
        (["<=50K", ">50K"], "predicted_<=50K_probability"),
        (["B", "M"], "predicted_B_probability"),
        (["No", "Yes"], "predicted_No_probability"),
        (["not spam", "spam"], "notSpamProbability"),
    ],
)
@pytest.mark.parametrize(
    "form", [lambda p, name: {name: p}, lambda p, name: pd.Series(p, name=name)]
)
def test_the_class_in_a_name_is_read_in_any_style(classes, name, form):
    model = CalibratedClassifierCV(LinearSVC(), cv=2).fit(X, np.where(Y == 2, *classes))
    assert certify_export(model, lambda Z: form(model.predict_proba(Z)[:, 0], name), X)
    wrong = certify_export(model, lambda Z: form(model.predict_proba(Z)[:, 1], name), X)
    assert wrong.verdict == "fail"


@pytest.mark.parametrize(("name", "sign"), [("is_outlier", -1), ("isAnomaly", -1), ("inlier", 1)])
def test_a_flag_may_name_a_side_of_a_one_class_model(name, sign):
    model = OneClassSVM(nu=0.2).fit(X)
    assert certify_export(model, lambda Z: {name: model.predict(Z) == sign}, X)
    assert certify_export(model, lambda Z: {name: model.predict(Z) != sign}, X).verdict == "fail"
