"""certify_export passes every faithful export, and fails every damaged one at the right stage."""

import json
import re
from copy import deepcopy
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn import config_context, datasets
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import SGDClassifier, SGDOneClassSVM
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    Binarizer,
    FunctionTransformer,
    KBinsDiscretizer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

from support.libsvm_models import model_text, with_gamma_scaled, with_rho_moved
from support.onnx_files import after, cast_input, edit, edit_constant, export, reverse
from svm_verify import InputError, certify, certify_export, solve
from svm_verify.cli.main import main
from svm_verify.formats.models.libsvm_model import write_libsvm

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("in_an_empty_folder")]
SVM = "SVMClassifier"


@cache
def data(name):
    rng = np.random.default_rng(0)
    if name in ("iris", "wine", "breast_cancer", "diabetes"):
        return getattr(datasets, f"load_{name}")(return_X_y=True)
    if name == "digits":
        X, y = datasets.load_digits(return_X_y=True)
        return X[:400], y[:400]
    if name == "named":
        return data("iris")[0], np.array(["setosa", "versicolor", "virginica"])[data("iris")[1]]
    if name == "two targets":
        X, y = data("diabetes")
        return X, np.column_stack([y, X[:, 2] / 100])
    if name == "codes":
        X = np.column_stack([rng.integers(4, size=200), rng.normal(size=(200, 2))])
        return X, (X[:, 0] % 2 + X[:, 1] > 0.5) * 1
    if name == "frame":
        frame = pd.DataFrame({"age": rng.normal(40, 12, 250), "fare paid": rng.gamma(2, 20, 250)})
        frame = frame.astype(np.float32).assign(deck=rng.integers(1, 4, 250))
        frame["port"] = pd.Series(rng.choice(["C", "Q", "S"], 250), dtype=object)
        y = frame.age / 12 - frame.deck + (frame.port == "C") + rng.normal(size=250) > 1.5
        frame.loc[::7, "age"] = np.nan
        return frame, np.where(y, "yes", "no")
    words = np.array([a + b + "x" for a in "abcdefgh" for b in "ijklm"])
    y = np.arange(150) % 3
    texts = [" ".join(words[rng.integers(10 * c, 10 * c + 20, 12)]) for c in y]
    return np.array(texts, dtype=object), y


def scaled(*steps):
    return make_pipeline(StandardScaler(), *steps)


def on_frame(last):
    numbers = make_pipeline(SimpleImputer(), StandardScaler()), ["age", "fare paid"]
    words = (OneHotEncoder(handle_unknown="ignore"), ["port"]), (OneHotEncoder(), ["deck"])
    return make_pipeline(make_column_transformer(numbers, *words), last)


def platt():
    return SVC(probability=True, random_state=0)


def onnx_of(name, model, *damages, **options):
    X, y = data(name)
    model = clone(model).fit(X, y)
    if hasattr(model, "steps") and type(model[-1]) is LinearSVC:
        options["nocl"] = False  # Without any option, skl2onnx asks it for a ZipMap and raises.
    if name == "texts":
        from skl2onnx.common.data_types import StringTensorType

        if "locale" in options:
            options = {"per_step": {TfidfVectorizer: options}}
        options["initial_types"] = [("text", StringTensorType([None, 1]))]
    return model, export(model, X, *damages, **options), X


def tfidf(last):
    return make_pipeline(TfidfVectorizer(lowercase=False), last)


CODES = make_column_transformer((OneHotEncoder(), [0]), remainder="passthrough")
FAITHFUL = [
    ("iris", SVC(), {}),
    ("iris", SVC(decision_function_shape="ovo"), {}),
    ("named", platt(), {}),
    ("named", platt(), {"zipmap": "columns"}),
    ("named", platt(), {"zipmap": False, "output_class_labels": True}),
    ("wine", SVC(), {}),
    ("wine", SVC(kernel="linear"), {}),
    ("wine", SVC(kernel="poly"), {}),
    ("wine", scaled(NuSVC()), {"zipmap": False}),
    ("wine", scaled(PCA(4), SVC(kernel="sigmoid")), {}),
    ("wine", scaled(LinearSVC()), {}),
    ("wine", scaled(SGDClassifier(random_state=0)), {}),
    ("wine", scaled(OneVsRestClassifier(LinearSVC())), {}),
    ("iris", OneVsRestClassifier(SVC()), {"raw_scores": True}),
    ("wine", scaled(OneVsOneClassifier(SVC())), {}),
    ("wine", scaled(OneVsOneClassifier(LinearSVC())), {}),
    ("wine", scaled(CalibratedClassifierCV(SVC(), ensemble=False)), {}),
    ("wine", GridSearchCV(scaled(SVC()), {"svc__C": [1, 10]}, cv=2), {}),
    ("digits", SVC(gamma=0.001), {}),
    ("digits", make_pipeline(MinMaxScaler(), platt()), {}),
    ("digits", LinearSVC(), {}),
    ("breast_cancer", SVC(), {}),
    ("breast_cancer", SVC(C=0.001), {"raw_scores": True}),
    ("breast_cancer", scaled(SVC(C=100)), {}),
    ("breast_cancer", scaled(platt()), {}),
    ("breast_cancer", scaled(SelectKBest(k=5), SVC(kernel="poly", coef0=1)), {}),
    ("breast_cancer", make_pipeline(Normalizer(), SVC(C=10)), {}),
    ("breast_cancer", LinearSVC(), {}),
    ("breast_cancer", scaled(OneVsOneClassifier(SVC())), {}),
    ("codes", make_pipeline(Binarizer(threshold=0.5), CalibratedClassifierCV(SVC(), cv=2)), {}),
    ("breast_cancer", scaled(SGDClassifier(random_state=0)), {}),
    ("breast_cancer", scaled(CalibratedClassifierCV(SVC())), {}),
    ("breast_cancer", scaled(CalibratedClassifierCV(LinearSVC(), cv=3)), {}),
    ("breast_cancer", scaled(OneClassSVM(nu=0.2)), {}),
    ("breast_cancer", scaled(SGDOneClassSVM(random_state=0)), {}),
    ("diabetes", SVR(C=100), {}),
    ("diabetes", scaled(NuSVR(kernel="linear")), {}),
    ("diabetes", LinearSVR(C=100), {}),
    ("two targets", MultiOutputRegressor(SVR(epsilon=1e-5)), {}),
    ("codes", make_pipeline(CODES, SVC()), {}),
    ("frame", on_frame(SVC()), {}),
    ("frame", on_frame(platt()), {"zipmap": False}),
    ("frame", on_frame(LinearSVC()), {}),
    ("texts", tfidf(LinearSVC()), {}),
    ("texts", make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), SVC()), {"locale": "C"}),
    ("texts", tfidf(SVC(kernel="linear")), {}),
    ("texts", tfidf(CalibratedClassifierCV(LinearSVC(), cv=2)), {}),
]


@pytest.mark.peers
@pytest.mark.parametrize(("name", "model", "options"), FAITHFUL)
def test_a_faithful_onnx_file_passes(name, model, options):
    result = certify_export(*onnx_of(name, model, **options))
    assert result.verdict == "pass", result.findings
    assert result.facts["probes"] > 0


def times(factor):
    return lambda values: values * factor


def plus(shift):
    return lambda values: values + shift


def half(values):
    return values.astype(np.float16).astype(float)


def gamma_times(factor, node=SVM):
    return edit(node, "kernel_params", lambda values: values * [factor, 1, 1])


def nothing(graph):
    """The exporter's own output is wrong."""


ZIPMAP = edit("ZipMap", "classlabels_int64s", reverse)
CALIBRATED = scaled(CalibratedClassifierCV(SVC(), ensemble=False))
LATER = "what follows the SVM"
DAMAGED = [
    ("wine", scaled(SVC()), gamma_times(1.02), "SVC", "gamma"),
    ("wine", scaled(SVC()), edit(SVM, "rho", plus(0.01)), "SVC", "bias"),
    ("wine", SVC(kernel="linear"), edit(SVM, "rho", plus(0.02)), "SVC", "bias"),
    ("wine", scaled(SVC()), edit(SVM, "coefficients", times(1.01)), "SVC", "coefficient"),
    ("wine", scaled(SVC()), edit(SVM, "coefficients", np.negative), "SVC", "layout"),
    ("wine", scaled(SVC()), edit(SVM, "support_vectors", reverse), "SVC", "layout"),
    ("wine", scaled(SVC(kernel="linear")), edit(SVM, "support_vectors", half), "SVC", "digits"),
    ("breast_cancer", scaled(SVC(C=10)), edit(SVM, "coefficients", half), "SVC", "digits"),
    ("wine", scaled(SVC()), cast_input("FLOAT16"), "the input", "digits"),
    ("wine", scaled(SVC()), cast_input("INT64"), "StandardScaler", "steps"),
    ("iris", SVC(), cast_input("INT64"), "the input", "steps"),
    ("wine", scaled(SVC()), edit("Scaler", "offset", times(1.01)), "StandardScaler", "steps"),
    ("wine", scaled(SVC()), edit("Scaler", "scale", reverse), "StandardScaler", "steps"),
    ("wine", scaled(PCA(3), SVC()), after("MatMul", 0, ("Neg", {})), "the input", "steps"),
    ("diabetes", make_pipeline(Normalizer("max"), SVR()), nothing, "Normalizer", "steps"),
    ("iris", SVC(), edit(SVM, "classlabels_ints", reverse), "the classes", "graph-order"),
    ("named", SVC(), edit(SVM, "classlabels_strings", reverse), "the classes", "graph-order"),
    ("iris", platt(), ZIPMAP, "the classes", "graph-order"),
    ("breast_cancer", scaled(SVC()), ZIPMAP, "the classes", "graph-order"),
    ("breast_cancer", scaled(SGDClassifier(random_state=0)), ZIPMAP, "the classes", "graph-order"),
    ("iris", SVC(), edit("ZipMap", "classlabels_int64s", plus(1)), LATER, "graph"),
    ("wine", CALIBRATED, edit_constant("classes", reverse), "the classes", "graph-order"),
    ("breast_cancer", CALIBRATED, after("Exp", 0, ("Mul", np.float32(1.1))), LATER, "graph"),
    ("iris", platt(), edit(SVM, "prob_a", np.negative), "the calibrator", "calibrator"),
    ("iris", platt(), edit(SVM, "prob_b", plus(0.02)), "the calibrator", "calibrator"),
    ("breast_cancer", scaled(SVC()), after(SVM, 1, ("Cast", {"to": 7})), LATER, "graph"),
    ("wine", scaled(OneVsRestClassifier(SVC())), nothing, LATER, "graph"),
    ("iris", OneVsRestClassifier(platt()), nothing, LATER, "graph"),
    ("iris", CalibratedClassifierCV(SVC(), method="isotonic"), nothing, LATER, "graph"),
    ("digits", SVC(gamma=0.001, break_ties=True), nothing, LATER, "graph"),
    ("breast_cancer", scaled(OneVsRestClassifier(LinearSVC())), nothing, LATER, "graph"),
    ("wine", scaled(OneVsOneClassifier(SVC())), gamma_times(2), "SVC 1 of 3", "gamma"),
    ("wine", scaled(CalibratedClassifierCV(SVC(), cv=2)), gamma_times(1.1), "SVC 1 of 2", "gamma"),
    (
        "wine",
        scaled(LinearSVC()),
        edit("LinearClassifier", "intercepts", times(0)),
        "LinearSVC",
        "bias",
    ),
    (
        "codes",
        LinearSVC(),
        edit("LinearClassifier", "intercepts", times([2, 1])),
        "LinearSVC",
        "bias",
    ),
    ("wine", LinearSVC(), edit("LinearClassifier", "coefficients", half), "LinearSVC", "digits"),
    (
        "diabetes",
        LinearSVR(C=99),
        edit("LinearRegressor", "intercepts", plus(0.1)),
        "LinearSVR",
        "bias",
    ),
    ("diabetes", SVR(C=100), gamma_times(1.01, "SVMRegressor"), "SVR", "gamma"),
    ("diabetes", SVR(), after("SVMRegressor", 0, ("Mul", np.float32(1.001))), LATER, "graph"),
    ("wine", scaled(OneClassSVM()), edit("SVMRegressor", "rho", plus(0.05)), "OneClassSVM", "bias"),
    ("wine", scaled(OneClassSVM()), after("Sign", 0, ("Neg", {})), "the classes", "graph-order"),
    (
        "frame",
        on_frame(SVC()),
        edit("Imputer", "imputed_value_floats", times(0)),
        "ColumnTransformer",
        "steps",
    ),
    (
        "frame",
        on_frame(SVC()),
        edit("OneHotEncoder", "cats_strings", reverse),
        "ColumnTransformer",
        "steps",
    ),
    ("texts", tfidf(LinearSVC()), edit_constant("idf", np.ones_like), "TfidfVectorizer", "steps"),
    (
        "texts",
        tfidf(SVC()),
        edit("TfIdfVectorizer", "ngram_indexes", reverse),
        "TfidfVectorizer",
        "steps",
    ),
]


def named(result):
    assert result.verdict == "fail", result.findings
    return result.facts["stage"], result.failures[0].mistake


@pytest.mark.peers
@pytest.mark.parametrize(("name", "model", "damage", "stage", "mistake"), DAMAGED)
def test_a_damaged_onnx_file_fails_at_its_stage(name, model, damage, stage, mistake):
    assert named(certify_export(*onnx_of(name, model, damage))) == (stage, mistake)


@pytest.mark.peers
@pytest.mark.parametrize(
    ("kept", "lost"), [([1, 2], "StandardScaler"), ([2], "StandardScaler"), ([0, 2], "PCA")]
)
def test_a_step_that_the_file_lost_is_named(kept, lost):
    X, y = data("wine")
    whole = scaled(PCA(4 if kept == [2] else 13), SVC()).fit(X, y)
    part = make_pipeline(*(whole[place] for place in kept))
    path = export(part, X[:, :4] if kept == [2] else X)
    assert named(certify_export(whole, path, X)) == (lost, "steps")


@pytest.mark.peers
def test_a_component_of_no_variance_is_not_blamed_for_its_rounding():
    X, y = datasets.load_iris(return_X_y=True)
    X = np.c_[X, X[:, 0] + X[:, 1]]
    model = scaled(PCA(), OneVsRestClassifier(SVC())).fit(X, y)
    assert certify_export(model, export(model, X), X).facts["stage"] == "what follows the SVM"


@pytest.mark.peers
def test_other_rows_in_a_later_fold_are_not_blamed_on_its_svm():
    X, y = datasets.load_iris(return_X_y=True)
    model = CalibratedClassifierCV(scaled(SVC()), cv=2).fit(X, y)
    path = export(model, X)
    model.calibrated_classifiers_[1].estimator[0].mean_ += 0.3
    assert certify_export(model, path, X).facts["stage"] == "the input"


@pytest.mark.peers
def test_rounding_that_ruins_the_scores_is_no_pass():
    result = certify_export(*onnx_of("breast_cancer", SVC(kernel="linear")))
    assert result.verdict == "inconclusive"
    assert "scale the features" in result.findings[-1].message


@pytest.mark.peers
def test_a_file_that_lost_the_calibrator_fails():
    X, y = data("iris")
    path = export(SVC().fit(X, y), X)
    assert named(certify_export(platt().fit(X, y), path, X)) == ("the calibrator", "calibrator")


@pytest.mark.peers
@pytest.mark.parametrize("model", [SVC(), platt(), SVR(), OneClassSVM()])
@pytest.mark.parametrize("name", ["iris", "codes"])
def test_files_of_different_formats_are_compared_either_way(model, name):
    model, path, X = onnx_of(name, model)
    header = ""
    if getattr(model, "probability", False) is True:
        header = "\nprobA {}\nprobB {}".format(
            *(" ".join(map(str, v)) for v in (model.probA_, model.probB_))
        )
    Path("right").write_text(text := model_text(model).replace("\nSV\n", f"{header}\nSV\n"))
    Path("wrong").write_text(with_gamma_scaled(text))
    for one, other in [(path, "right"), ("right", path), (path, path), (model, "right")]:
        assert certify_export(one, other, X).verdict == "pass"
    for one, other in [(path, "wrong"), ("wrong", path)]:
        assert named(certify_export(one, other, X))[1] == "gamma"


@pytest.mark.peers
def test_a_function_may_return_all_that_a_session_gives():
    from onnxruntime import InferenceSession

    model, path, X = onnx_of("named", platt())
    session = InferenceSession(path)
    result = certify_export(model, lambda Z: session.run(None, {"X": np.float32(Z)}), X)
    assert [(f.check, f.status) for f in result.findings] == [
        ("export.labels", "pass"),
        ("export.probabilities", "pass"),
    ]


@cache
def pipeline():
    X, y = data("breast_cancer")
    return scaled(platt()).fit(X[:200], y[:200]), X[:200]


def with_svm(method, **changes):
    """The pipeline's method, with some private numbers of its SVM changed."""

    def function(Z):
        scaler, svm = pipeline()[0]
        other = SVC(probability=True)
        vars(other).update(vars(svm) | {k: change(vars(svm)[k]) for k, change in changes.items()})
        return getattr(other, method)(scaler.transform(Z))

    return function


@pytest.mark.parametrize(
    ("answer", "check"),
    [
        (lambda m, Z: m.predict(np.float32(Z)), "export.labels"),
        (lambda m, Z: m.predict(Z).astype(float).tolist(), "export.labels"),
        (lambda m, Z: m.decision_function(np.float32(Z)), "export.scores"),
        (lambda m, Z: np.float32(m.predict_proba(Z)), "export.probabilities"),
        (lambda m, Z: m.predict_proba(Z)[:, 1], "export.probabilities"),
    ],
)
def test_a_faithful_function_passes(answer, check):
    model, X = pipeline()
    result = certify_export(model, lambda Z: answer(model, Z), X)
    assert [(finding.check, finding.status) for finding in result.findings] == [(check, "pass")]


@pytest.mark.parametrize(
    ("answer", "stage", "mistake"),
    [
        (lambda m, Z: m[-1].predict(Z), "StandardScaler", "steps"),
        (lambda m, Z: 1 - m.predict(Z), "the classes", "graph-order"),
        (lambda m, Z: m.predict_proba(Z)[:, ::-1], "the classes", "graph-order"),
        (lambda m, Z: m.decision_function(half(Z)), "the input", "digits"),
        (lambda m, Z: half(m.decision_function(Z)), "the precision", "digits"),
        (lambda m, Z: m.decision_function(Z) + 0.01, "SVC", "bias"),
        (lambda m, Z: with_svm("decision_function", _gamma=times(1.3))(Z), "SVC", "gamma"),
        (lambda m, Z: m.predict_proba(Z).round(2), "the precision", "digits"),
        (lambda m, Z: m.predict_proba(Z) ** 2, None, None),
        (lambda m, Z: m.decision_function(Z) * np.nan, "SVC", "not-finite"),
    ],
)
def test_a_wrong_function_fails_at_its_stage(answer, stage, mistake):
    model, X = pipeline()
    assert named(certify_export(model, lambda Z: answer(model, Z), X)) == (stage, mistake)


def test_probes_show_a_moved_boundary_that_no_row_does():
    (model, X), moved = pipeline(), with_svm("predict", _intercept_=plus(0.002))
    assert (moved(X) == model.predict(X)).all()
    assert certify_export(model, moved, X).verdict == "fail"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model", "form"),
    [
        ("frame", on_frame(SVC()), lambda X: X),
        ("codes", make_pipeline(CODES, SVC()), np.ndarray.tolist),
        ("texts", tfidf(LinearSVC()), list),
        ("iris", SVC(), sparse.csr_matrix),
        ("diabetes", TransformedTargetRegressor(SVR(), transformer=StandardScaler()), np.array),
    ],
)
def test_probes_are_valid_rows_of_any_kind(name, model, form):
    X, y = data(name)
    X, model, other = form(X), clone(model), clone(model)
    result = certify_export(model.fit(X, y), model.predict, X)
    assert (result.verdict, result.facts["probes"] > 0) == ("pass", True)
    assert certify_export(model, other.fit(X, np.roll(y, 1)).predict, X).verdict == "fail"


def test_near_votes_between_other_classes_excuse_no_label():
    """With many classes, some pair's score is close to 0 at nearly every row."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 3)), np.arange(120) % 30
    model = SVC(gamma=1, decision_function_shape="ovo").fit(X, y)

    def seldom_wrong(Z):
        is_near = np.abs(model.decision_function(Z)).min(axis=1) < 2e-6
        return (model.predict(Z) + 15 * is_near) % 30

    assert certify_export(model, seldom_wrong, X).verdict == "fail"


def test_labels_of_one_class_show_too_little():
    model, X = pipeline()
    rows = X[model.predict(X) == 1]
    assert certify_export(model, model.predict, rows[:1]).verdict == "inconclusive"
    assert not certify_export(model, lambda Z: np.ones(len(Z)), rows)


def test_a_solution_is_held_to_its_file_in_which_classes_are_numbered():
    X, y = data("named")
    write_libsvm((solution := solve(X, y)).model, "model", solution.task.formulation)
    assert certify_export(solution, "model", X).verdict == "pass"


def test_a_classifiers_file_is_not_a_regressors_export():
    X, y = data("iris")
    Path("model").write_text(model_text(SVC().fit(X, y)))
    assert certify_export(SVR().fit(X, y), "model", X).verdict == "fail"


@pytest.mark.parametrize("model", [SVC(), OneClassSVM()])
def test_a_regression_with_the_same_scores_is_not_a_classifiers_export(model):
    X, y = data("codes")
    model = clone(model).fit(X, y)
    [weights] = model.dual_coef_.tolist()
    record = {"format": "svm-verify model", "version": 2, "type": "epsilon-svr", "kernel": "rbf"}
    record |= {"gamma": model._gamma, "bias": model.intercept_[0], "coef": weights}
    Path("model").write_text(json.dumps(record | {"vectors": model.support_vectors_.tolist()}))
    result = certify_export(model, "model", X)
    assert [finding.check for finding in result.failures] == ["export.labels"]
    assert "another type" in result.failures[0].cause


def test_the_command_compares_two_files():
    X, y = data("iris")
    Path("source").write_text(text := model_text(SVC().fit(X, y)))
    Path("short").write_text(model_text(SVC().fit(X, y), "%g", "%g", "%g"))
    Path("moved").write_text(with_rho_moved(text))
    np.savetxt("rows.csv", X, delimiter=",")
    np.savetxt("labelled.csv", np.column_stack([X, y]), delimiter=",", fmt="%g")
    for rows in ("rows.csv", "labelled.csv"):
        assert CliRunner().invoke(main, ["certify-export", "source", "short", rows]).exit_code == 0
    run = CliRunner().invoke(main, ["certify-export", "source", "moved", "rows.csv", "--json"])
    report = json.loads(run.stdout)
    assert (run.exit_code, report["stage"], report["findings"][0]["mistake"]) == (
        1,
        "the SVM",
        "bias",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda m, X: (m.predict, m, X), "the model comes first"),
        (lambda m, X: (m, 3, X), "a function of rows"),
        (lambda m, X: (SVC(), m.predict, X), "NotFitted"),
        (lambda m, X: (m, m.predict, X[:, :3]), "the model.*features"),
        (lambda m, X: (m, m.predict, X[:0]), "X is empty"),
        (lambda m, X: (m, lambda row: m.predict([row]), X), "all at once"),
        (lambda m, X: (m, lambda Z: m.predict(Z)[:5], X), "must answer each"),
        (lambda m, X: (m, "absent.onnx", X), "cannot read"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        certify_export(*arguments(*pipeline()))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("OpenCV", '<?xml version="1.0"?>\n<opencv_storage>\n<opencv_ml_svm>'),
        ("OpenCV", "%YAML:1.0\n---\nopencv_ml_svm:\n  format: 3"),
        ("OpenCV", '{\n    "opencv_ml_svm": {"format": 3}}'),
        ("SVMlight", "SVM-light Version V6.02\n0 # kernel type\n"),
        ("PMML", '<?xml version="1.0"?>\n<PMML xmlns="http://www.dmg.org/PMML-4_4">'),
    ],
)
def test_formats_that_are_not_read_are_refused_by_name(name, text):
    Path("model").write_text(text)
    model, X = pipeline()
    for attempt in (lambda: certify("model", X), lambda: certify_export(model, "model", X)):
        with pytest.raises(InputError, match=f"{name} model.*certify_export"):
            attempt()


@pytest.mark.peers
def test_an_opencv_model_is_refused_with_a_way_forward_that_works():
    import cv2

    X, y = data("codes")
    svm = cv2.ml.SVM_create()
    svm.setGamma(0.5)
    svm.setTermCriteria((cv2.TERM_CRITERIA_EPS, 0, 1e-6))
    svm.train(np.float32(X), cv2.ml.ROW_SAMPLE, np.int32(y))
    svm.save("model.xml")
    for model in (svm, "model.xml"):
        with pytest.raises(InputError, match="OpenCV model"):
            certify(model, X, y)
    function = lambda Z: svm.predict(np.float32(Z))[1]  # noqa: E731
    assert certify({"predict": function}, X, y, C=1, kernel="rbf", gamma=0.5).verdict == "pass"
    assert certify_export(solve(X, y, gamma=0.5), function, X).verdict == "pass"


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
@pytest.mark.parametrize("svm", [SVC(), SVR()])
def test_a_clip_to_the_training_range_that_is_lost_or_added_fails(svm, form):
    X, y = data("iris")
    one, other = (make_pipeline(MinMaxScaler(clip=c), svm).fit(form(X), y) for c in (True, False))
    for model, exported in [(one, other), (other, one)]:
        result = certify_export(model, exported, form(X))
        assert named(result)[0] == "MinMaxScaler"
        assert "outside the range" in result.notes[-1]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_probes_beyond_the_rows_keep_their_sign_and_may_be_refused(form):
    X, y = data("iris")
    model = SVR(kernel="linear").fit(form(X), y)

    def picky(Z):
        assert Z.max() <= X.max()
        return model.predict(Z)

    assert certify_export(model, lambda Z: model.predict(abs(Z)), form(X))
    assert certify_export(model, picky, form(X))
    capped = make_pipeline(FunctionTransformer(lambda Z: Z - (Z > X.max()) * Z), model)
    assert certify_export(model, capped.predict, form(X)).verdict == "fail"


def test_several_labels_a_row_are_refused():
    X, y = data("iris")
    model = OneVsRestClassifier(SVC()).fit(X, np.c_[y == 0, y > 1])
    with pytest.raises(InputError, match="several labels"):
        certify_export(model, model.predict, X)


def test_an_estimator_that_routes_metadata_is_read():
    X, y = data("iris")
    with config_context(enable_metadata_routing=True):
        model = SVC().set_fit_request(sample_weight=True).fit(X, y)
    assert certify_export(model, model.predict, X)


@pytest.mark.peers
def test_a_text_export_whose_locale_is_missing_is_refused_with_the_way_forward():
    model = make_pipeline(TfidfVectorizer(), SVC())
    with pytest.raises(InputError, match=r"needs a locale.*C\.UTF-8"):
        certify_export(*onnx_of("texts", model, locale="xx_XX.UTF-8"))


@pytest.mark.parametrize("model", [SVC(kernel="poly"), OneVsRestClassifier(SVC(kernel="poly"))])
def test_a_wild_row_widens_no_allowance_but_its_own(model):
    X, y = data("codes")
    model, other = (clone(model).fit(X[:n], y[:n] + (X[:n, 2] > 1)) for n in (200, 40))
    X = np.vstack([X, [0, 9999, 0]])
    assert certify_export(model, lambda Z: model.decision_function(np.float32(Z)), X)
    for wrong in (other.predict, lambda Z: model.decision_function(Z) + 0.3):
        assert certify_export(model, wrong, X).verdict == "fail"


def test_estimates_are_held_whatever_their_tail_unit_or_offset():
    X = data("codes")[0]
    logged = TransformedTargetRegressor(SVR(kernel="linear"), func=np.log, inverse_func=np.exp)
    for model, y, wrong, verdict in [
        (logged, np.exp(5 * X[:, 1]), plus(1), "fail"),
        (SVR(), 5e-5 + 1e-5 * X[:, 1], times(0), "fail"),
        (SVR(), 2e7 + X[:, 1], lambda f: np.full_like(f, 2e7), "inconclusive"),
    ]:
        predict = model.fit(X, y).predict
        assert certify_export(model, lambda Z, f=predict: f(np.float32(Z)), X)
        assert certify_export(model, lambda Z, f=predict, g=wrong: g(f(Z)), X).verdict == verdict


@pytest.mark.slow
@pytest.mark.parametrize("form", [dict, pd.DataFrame, lambda parts: list(parts.values())])
def test_a_function_may_give_a_score_beside_one_probability(form):
    model, X = pipeline()

    def function(Z, shift=0.0):
        f, p = model.decision_function(Z), model.predict_proba(Z)[:, 1]
        return form({"label": model.predict(Z), "score": f + shift, "probability": p})

    assert len((result := certify_export(model, function, X)).findings) == 3
    assert result.verdict == "pass"
    assert certify_export(model, lambda Z: function(Z, 0.01), X).verdict == "fail"


@pytest.mark.parametrize("name", ["codes", "named"])
def test_an_object_that_only_predicts_is_read_as_a_function(name):
    X, y = data(name)
    model, other = SVC().fit(X, y), SVC(C=0.1).fit(X, y)
    assert certify_export(model, SimpleNamespace(predict=model.predict), X)
    assert certify_export(model, SimpleNamespace(predict=other.predict), X).verdict == "fail"
    with pytest.raises(InputError, match="classes_"):
        certify_export(SimpleNamespace(predict=model.predict), model, X)


@pytest.mark.parametrize("labels", ["0 1", "1 0"])
def test_a_liblinear_file_may_list_either_class_first(labels):
    X, y = data("codes")
    best = solve(X, y, type="linear-svc")
    w = np.r_[best.model.weights()[:, 0], best.bias] * (1 if labels == "1 0" else -1)
    head = f"solver_type L2R_L2LOSS_SVC\nnr_class 2\nlabel {labels}\nnr_feature 3\nbias 1\nw"
    np.savetxt("right", w, header=head, comments="")
    np.savetxt("moved", w + np.eye(4)[3] / 10, header=head, comments="")
    assert certify_export(best, "right", X)
    assert certify_export("right", best, X)
    assert named(certify_export(best, "moved", X))[1] == "bias"


@pytest.mark.parametrize("count", [3, 4])
def test_a_solution_of_several_pairs_may_be_either_side(count):
    X, y = data("codes")[0], np.arange(200) % count
    write_libsvm((best := solve(X, y)).model, "model", best.task.formulation)
    for model, exported in [("model", best), (best, best), (best, best.decision_function)]:
        assert certify_export(model, exported, X)
    assert certify_export("model", solve(X, y, C=2), X).verdict == "fail"


@pytest.mark.peers
@pytest.mark.parametrize(
    ("count", "model"),
    [
        (2, OneVsOneClassifier(SVC())),
        (2, OneVsRestClassifier(CalibratedClassifierCV(SVC(), ensemble=False, cv=2))),
        (3, OneVsRestClassifier(LinearSVC())),
        (3, SGDClassifier(random_state=0)),
        (3, OneClassSVM(nu=0.2, tol=1e-9)),
    ],
)
def test_an_onnx_file_of_any_layout_may_be_the_source(count, model):
    name = "iris" if isinstance(model, OneVsOneClassifier) else "named"  # It exports no text.
    X, y = (table[: 50 * count] for table in data(name))
    model = clone(model).fit(X, y)
    path = export(model, X, **({} if hasattr(model, "nu") else {"zipmap": False}))
    labels = model.predict(X)
    for rows in (X, X[labels != labels[0]]):
        assert certify_export(path, path, rows)
        assert certify_export(path, model, rows)
    assert certify_export(path, lambda Z: np.roll(model.predict(Z), 1), X).verdict == "fail"


def test_rounding_may_decide_between_probabilities_that_hardly_vary():
    X, y = data("codes")
    model = CalibratedClassifierCV(SVC(), ensemble=False).fit(X, y)
    vars(model.calibrated_classifiers_[0].calibrators[0]).update(a_=-1e-5, b_=0.0)
    assert certify_export(model, lambda Z: np.float32(model.predict_proba(Z)).argmax(axis=1), X)


@pytest.mark.peers
def test_votes_that_underflow_decides_are_inconclusive():
    rng, y = np.random.default_rng(2), np.arange(90) % 3
    X = 30 * (rng.normal(size=(90, 4)) + 1.2 * rng.normal(size=(3, 4))[y])
    model = SVC(gamma=1).fit(X, y)
    assert certify_export(model, export(model, X), X).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("model", "field", "numbers", "if_lost"),
    [
        (OneClassSVM(), "prob_density_marks", np.arange(10) - 4.5, "fail"),
        (SVR(), "probA", np.ones(1), "pass"),
    ],
)
def test_a_files_density_marks_and_error_scale_are_held(model, field, numbers, if_lost):
    X, y = data("iris")
    Path("lost").write_text(text := model_text(clone(model).fit(X, y)))
    for name, values in [("source", numbers), ("changed", 1.1 * numbers)]:
        line = " ".join([field, *map(str, values)])
        Path(name).write_text(text.replace("\nSV\n", f"\n{line}\nSV\n"))
    assert certify_export("source", "source", X)
    assert named(certify_export("source", "changed", X)) == ("the calibrator", "calibrator")
    assert certify_export("source", "lost", X).verdict == if_lost


def test_an_output_that_is_only_missing_is_not_blamed_on_a_step():
    model, X = pipeline()
    labels_only = SimpleNamespace(predict=model.predict, classes_=model.classes_)
    assert named(certify_export(model, labels_only, X)) == (None, None)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["codes", "iris", "named"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_function_may_give_a_label_and_scores_for_each_row(name, order):
    X, y = data(name)
    model = SVC().fit(X, y)

    def function(Z, shift=0.0, roll=0):
        labels, f = np.roll(model.predict(Z), roll), model.decision_function(Z) + shift
        return [pair[::order] for pair in zip(labels, f, strict=True)]

    assert len((result := certify_export(model, function, X)).findings) == 2
    assert result.verdict == "pass"
    assert certify_export(model, lambda Z: function(Z, shift=0.01), X).verdict == "fail"
    assert certify_export(model, lambda Z: function(Z, roll=1), X).verdict == "fail"
    if name == "codes":
        assert certify_export(model, lambda Z: np.array(function(Z)), X)


@pytest.mark.parametrize("name", ["codes", "iris"])
def test_probabilities_that_the_model_lacks_are_not_judged_as_scores(name):
    X, y = data(name)
    model, calibrated, other = (
        svm.fit(X, y) for svm in (SVC(), platt(), platt().set_params(C=0.05))
    )

    def function(Z):
        return calibrated.predict(Z), calibrated.predict_proba(Z)

    assert certify_export(model, calibrated, X).verdict == "inconclusive"
    assert certify_export(model, function, X).verdict == "inconclusive"
    assert certify_export(model, other, X).verdict == "fail"


@pytest.mark.peers
@pytest.mark.parametrize("labels", [(1, 2), (2, 1), (-1, 1), (1, 2, 3), (3, 1, 2), (2, 4, 1, 3)])
@pytest.mark.parametrize("library", ["libsvm", "one-class", "liblinear"])
def test_a_function_may_give_a_files_raw_decision_values_beside_labels(library, labels):
    from liblinear import liblinearutil as linear
    from libsvm import svmutil as svm

    train, save, predict = svm.svm_train, svm.svm_save_model, svm.svm_predict
    if library == "liblinear":
        train, save, predict = linear.train, linear.save_model, linear.predict
    y = np.resize(labels, 60)
    X = np.random.default_rng(0).normal(size=(60, 5)) + 2 * np.eye(5)[y]
    model = train(y, X, "-q -s 2" if library == "one-class" else "-q")
    save("model", model)

    def function(Z, factor=1.0):
        given, _, values = predict([], Z, model, "-q")
        return given, np.multiply(values, factor)

    assert certify_export("model", function, X)
    assert certify_export("model", lambda Z: function(Z, 1.01), X).verdict == "fail"
    if library == "one-class" or labels == (2, 1):  # Here the raw values are scikit-learn's too.
        assert certify_export("model", lambda Z: function(Z, -1.0), X).verdict == "fail"


def test_a_weight_that_no_row_reaches_is_held():
    X, y = data("codes")
    write_libsvm((best := solve(X, y, kernel="linear")).model, "model", best.task.formulation)
    Path("edited").write_text(re.sub(r" 3:\S+", " 3:0.5", Path("model").read_text(), count=1))
    assert certify_export("model", "model", X[:, :2])
    assert certify_export("model", "edited", X[:, :2]).verdict == "fail"


def test_the_weight_of_a_word_that_no_text_has_is_held():
    X, y = data("texts")
    model, rows = tfidf(LinearSVC(random_state=0)).fit(X, y), X[y < 2]
    other = deepcopy(model)
    assert certify_export(model, other, rows)
    other[-1].coef_[:, model[0].transform(rows).getnnz(axis=0).argmin()] *= 2
    assert named(certify_export(model, other, rows)) == ("LinearSVC", "vectors")


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_coefficient_far_from_every_row_is_held(form):
    X, y = data("codes")
    model = SVC().fit(np.vstack([X, [0, 99, 99]]), np.r_[y, 0])
    Path("right").write_text(model_text(model, "%g", "%g", "%g"))
    other = deepcopy(model)
    other._dual_coef_[0, model.support_.argmax()] *= 2
    Path("wrong").write_text(model_text(other))
    model = model if form is np.array else "right"
    assert certify_export(model, "right", form(X))
    assert named(certify_export(model, "wrong", form(X)))[1] == "coefficient"


@pytest.mark.slow
@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sparse.csr_array, np.int64])
def test_a_stale_scale_for_a_flag_that_no_row_sets_fails(form):
    X, y = data("codes")
    X = np.c_[X[:, 0] == 3, 3 * X[:, 1:]]
    model = make_pipeline(MaxAbsScaler(), SVC()).fit(form(X), y)
    stale, rows = deepcopy(model), form(X[X[:, 0] == 0])
    assert certify_export(model, stale.decision_function, rows)
    stale[0].scale_[0] = 10
    assert named(certify_export(model, stale, rows))[0] == "MaxAbsScaler"
    assert certify_export(model, stale.predict, rows).verdict == "fail"


@cache
def with_a_rare_class():
    X, y = data("codes")
    model = SVC().fit(X, np.r_[9, 9, y[2:]])
    assert 9 not in model.predict(X)
    return model, X


def test_a_class_that_no_row_gets_may_not_be_renamed():
    model, X = with_a_rare_class()
    Path("right").write_text(text := model_text(model))
    Path("wrong").write_text(text.replace("label 0 1 9", "label 0 1 2"))
    assert certify_export(model, "right", X)
    assert named(certify_export(model, "wrong", X)) == ("the classes", "graph-order")


@pytest.mark.peers
def test_a_graph_that_lists_another_rare_class_is_inconclusive():
    model, X = with_a_rare_class()
    assert certify_export(model, export(model, X, zipmap=False), X)
    path = export(model, X, edit(SVM, "classlabels_ints", lambda _: [0, 1, 2]), zipmap=False)
    assert certify_export(model, path, X).verdict == "inconclusive"


def test_a_regressions_file_that_states_one_class_fails():
    X, y = data("codes")
    Path("right").write_text(text := model_text(model := SVR().fit(X, y)))
    Path("wrong").write_text(text.replace("epsilon_svr", "one_class"))
    assert certify_export(model, "right", X)
    assert "another type" in certify_export(model, "wrong", X).failures[0].cause


def test_classes_listed_in_another_order_are_blamed_for_tied_votes():
    """`svm-train` lists the classes as it meets them, and scikit-learn sorts them."""
    X, y = data("codes")[0], np.arange(200) % 4
    model, other = (SVC(tol=1e-9).fit(X, labels) for labels in (y, 3 - y))
    Path("same").write_text(model_text(model))
    Path("other").write_text(model_text(other).replace("label 0 1 2 3", "label 3 2 1 0"))
    assert certify_export(model, "same", X)
    assert named(certify_export(model, "other", X)) == ("the classes", "ties")


@pytest.mark.parametrize("kind", [SVC, SVR, OneClassSVM])
def test_a_precomputed_kernels_file_is_allowed_its_rounding(kind):
    X, y = data("iris")
    model = kind(kernel="precomputed").fit(gram := X @ X.T, y)
    Path("right").write_text(text := model_text(model, "%g", "%g"))
    Path("moved").write_text(with_rho_moved(text, 5 if kind is OneClassSVM else 0.1))
    assert certify_export(model, "right", gram[::5])
    assert named(certify_export(model, "moved", gram[::5]))[1] == "bias"


def test_features_that_are_counted_from_0_are_named():
    X, y = data("codes")
    model = SVC().fit(X := np.c_[np.zeros(len(X)), X], y)
    Path("right").write_text(text := model_text(model))
    Path("lower").write_text(re.sub(r"\d+(?=:)", lambda index: str(int(index[0]) - 1), text))
    assert certify_export(model, "right", X)
    assert "one lower" in certify_export(model, "lower", X).failures[0].cause


@pytest.mark.peers
@pytest.mark.parametrize("last", [platt(), LinearSVR(random_state=0)], ids=["SVC", "LinearSVR"])
def test_one_features_rounding_does_not_hide_a_stale_scaler(last):
    X, y = data("codes")
    model = scaled(clone(last)).fit(X := np.c_[X[:, :2], X[:, 2] + 3e4], y)
    assert certify_export(model, export(model, X), X)
    stale = edit("Scaler", "offset", lambda mean: mean + np.array([0, 0.005, 0]))
    assert named(certify_export(model, export(model, X, stale), X)) == ("StandardScaler", "steps")


@pytest.mark.peers
def test_a_scaler_is_not_blamed_for_the_rounding_of_a_large_mean():
    X, y = data("codes")
    model = scaled(SVC()).fit(X := np.c_[X[:, :2], X[:, 2] + 3e4], y)
    moved = export(model, X, edit(SVM, "rho", lambda rho: rho + 0.5))
    assert named(certify_export(model, moved, X)) == ("SVC", "bias")


@pytest.mark.parametrize("columns", [[0, 1, 2], [1]])
def test_an_imputer_is_held_though_the_rows_are_complete(columns):
    X, y = data("codes")
    filling = make_column_transformer((SimpleImputer(), columns), remainder="passthrough")
    model = make_pipeline(filling, SVC()).fit(X, y)
    assert certify_export(model, lambda rows: model.predict(np.float32(rows)), X)
    stale = deepcopy(model)
    stale[0].transformers_[0][1].statistics_ += 0.5
    for wrong in (stale, lambda rows: model.decision_function(np.nan_to_num(rows, nan=1))):
        result = certify_export(model, wrong, X)
        assert result.verdict == "fail"
        assert "missing values" in result.notes[-1]


@pytest.mark.peers
def test_a_lost_imputer_is_named_though_the_rows_are_complete():
    X, y = data("codes")
    model = make_pipeline(SimpleImputer(), StandardScaler(), SVC()).fit(X, y)
    assert certify_export(model, whole := export(model, X, path="whole.onnx"), X)
    assert named(certify_export(model, lost := export(model[1:], X), X))[0] == "SimpleImputer"
    assert certify_export(whole, lost, X).verdict == "fail"
    assert certify_export(lost, model[1:], X)


@cache
def with_two_far_classes():
    """The model, its rows, and those of the two near classes. Its step hides the others."""
    y, centres = np.arange(120) % 4, np.array([[0, 0], [2, 0], [0, 9], [2, 9]])
    X = centres[y] + [0.3, 1e-4] * np.random.default_rng(0).normal(size=(120, 2))
    return make_pipeline(PolynomialFeatures(1), SVC(kernel="linear")).fit(X, y), X, X[y < 2]


def test_classes_that_no_row_gets_may_not_be_swapped():
    model, X, near = with_two_far_classes()
    swapped = deepcopy(model)
    swapped[-1].classes_ = np.array([0, 1, 3, 2])
    assert certify_export(model, deepcopy(model), near)
    assert certify_export(model, model.predict, X)
    assert certify_export(model, model.decision_function, near)
    for wrong in (
        swapped,
        swapped.predict,
        lambda Z: (swapped.predict(Z), model.decision_function(Z)),
    ):
        assert certify_export(model, wrong, near).verdict == "inconclusive"
        assert certify_export(model, wrong, X).verdict == "fail"


@pytest.mark.peers
@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("labels", [[0, 1, 3, 2], [0, 1, 2, 7]])
def test_a_graph_may_not_mislabel_classes_that_no_row_gets(zipmap, labels):
    model, X, near = with_two_far_classes()
    assert certify_export(model, export(model, X, zipmap=zipmap), near)
    path = export(model, X, edit(SVM, "classlabels_ints", lambda _: labels), zipmap=zipmap)
    assert certify_export(model, path, near).verdict == "inconclusive"


def test_a_function_is_not_granted_rounding_that_nothing_bears_out():
    X, y = data("wine")
    model = SVC(kernel="linear").fit(X, y == 1)
    assert certify_export(model, lambda Z: model.predict(np.float32(Z)), X)
    moved = certify_export(model, lambda Z: model.decision_function(Z) > 0.05, X)
    assert moved.verdict == "inconclusive"


def test_a_row_that_float32_moves_to_another_bin_is_no_failure():
    X, y = data("wine")
    model = make_pipeline(KBinsDiscretizer(4), SVC()).fit(X, y)
    assert certify_export(model, model.decision_function, X)
    rounded = certify_export(model, lambda Z: model.decision_function(np.float32(Z)), X)
    assert rounded.verdict == "inconclusive"


@pytest.mark.peers
def test_the_svm_is_not_blamed_for_other_bins():
    X, y = data("wine")
    X = X[:, [0, 1, 2, 4, 6, 9, 12]].astype(np.float32).astype(float)
    model = scaled(KBinsDiscretizer(4, encode="onehot-dense"), SVC()).fit(X, y)
    assert named(certify_export(model, export(model, X), X))[0] == "KBinsDiscretizer"


def test_a_layout_that_may_surprise_is_noted():
    X, y = data("named")
    model = SVC().fit(X, y)
    numbered = certify_export(model, lambda Z: model.classes_.searchsorted(model.predict(Z)), X)
    assert "it says 0 for 'setosa'" in " ".join(numbered.notes)
    model.fit(X, y == "virginica")
    for sign in (1, -1):
        both = certify_export(
            model, lambda Z, s=sign: np.outer(model.decision_function(Z), [s, -s]), X
        )
        assert both
        assert ("f and −f" in " ".join(both.notes)) == (sign == 1)
