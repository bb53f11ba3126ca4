"""An ONNX file is judged by what ONNX Runtime answers, and not only by its SVM's numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR

from support.libsvm_models import TYPES, plain_job
from support.onnx_files import after, cast_input, edit, edit_constant, export, reverse
from svm_verify import InputError, certify
from svm_verify.cli.main import main

pytestmark = [
    pytest.mark.peers,
    pytest.mark.filterwarnings("ignore"),
    pytest.mark.usefixtures("in_an_empty_folder"),
]
SVM = "SVMClassifier"


def certified(model, classes, *damages, names=None, **options):
    job = plain_job("c_svc", classes=classes)
    y = job.y if names is None else np.array(names)[job.y]
    return certify(export(model.fit(job.X, y), job.X, *damages, **options), job.X, y)


def calibrated(method="sigmoid"):
    return CalibratedClassifierCV(SVC(), method=method, ensemble=False)


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("names", [None, list("abcde"), [-1, 1, 7, 8, 20]])
@pytest.mark.parametrize("zipmap", [True, False, "columns"])
@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        SVC(probability=True),
        make_pipeline(StandardScaler(), SVC(kernel="linear", probability=True)),
        calibrated(),
        calibrated("isotonic"),
    ],
    ids=["scores", "platt", "pipeline", "sigmoid", "isotonic"],
)
def test_faithful_classifiers_pass(model, zipmap, names, classes):
    result = certified(model, classes, names=names, zipmap=zipmap)
    assert result.verdict == "pass", result.findings
    assert "graph.labels" in {finding.check for finding in result.findings}


@pytest.mark.parametrize(
    ("model", "classes", "options"),
    [
        (SVC(decision_function_shape="ovo"), 3, {}),
        (SVC(decision_function_shape="ovo"), 4, {"zipmap": False}),
        (SVC(), 2, {"raw_scores": True}),
        (SVC(probability=True), 3, {"zipmap": False, "output_class_labels": True}),
        (OneVsRestClassifier(SVC(probability=True)), 2, {}),
    ],
)
def test_the_exporters_options_pass(model, classes, options):
    assert certified(model, classes, **options).verdict == "pass"


@pytest.mark.parametrize("svm_type", TYPES)
def test_every_type_passes_behind_a_scaler(svm_type):
    job = plain_job(svm_type)
    pipeline = make_pipeline(StandardScaler(), job.fitted()).fit(job.X * 7, job.y)
    result = certify(export(pipeline, job.X), job.X * 7, job.y, nu=job.settings.get("nu"))
    assert result.verdict == "pass"
    assert any(finding.check.startswith("graph.") for finding in result.findings)


def test_a_graph_with_an_input_for_each_column_takes_a_dataframe():
    job = plain_job("c_svc")
    frame = pd.DataFrame({"a b": job.X[:, 0], "c": job.X[:, 1]}, dtype=np.float32)
    frame["kind"] = pd.Series(np.where(job.X[:, 2] > 0, "up", "down"), dtype=object)
    frame.loc[::9, "c"] = np.nan
    steps = make_column_transformer((SimpleImputer(), ["a b", "c"]), (OneHotEncoder(), ["kind"]))
    path = export(make_pipeline(steps, SVC()).fit(frame, job.y), frame)
    assert certify(path, frame[["kind", "c", "a b"]], job.y).verdict == "pass"
    with pytest.raises(InputError, match=r"lacks columns.*kind"):
        certify(path, frame[["a b", "c"]], job.y)


ZIPMAP = edit("ZipMap", "classlabels_int64s", reverse)


@pytest.mark.parametrize(
    ("model", "classes", "damage", "check"),
    [
        (calibrated(), 2, edit_constant("classes", reverse), "graph.labels"),
        (calibrated(), 3, edit_constant("classes", reverse), "graph.labels"),
        (calibrated(), 3, ZIPMAP, "probabilities.order"),
        (calibrated(), 2, after(SVM, 1, ("Neg", {})), "probabilities.order"),
        (SVC(), 2, ZIPMAP, "graph.scores"),
        (SVC(), 3, ZIPMAP, "graph.scores"),
        (SVC(probability=True), 3, ZIPMAP, "probabilities.values"),
        (SVC(probability=True), 2, edit(SVM, "prob_a", np.negative), "probabilities.calibrator"),
        (SVC(), 2, after(SVM, 0, ("Neg", {}), ("Add", 1)), "graph.labels"),
        (SVC(), 3, after(SVM, 0, ("Add", 1), ("Mod", 3)), "graph.labels"),
        (SVC(), 2, after(SVM, 1, ("Cast", {"to": 7})), "graph.scores"),
        (SVC(), 2, edit("ZipMap", "classlabels_int64s", lambda k: [*k, 2]), "graph.outputs"),
        # Unedited: the exporter takes the column −f for the probability of the later class.
        (OneVsRestClassifier(SVC()), 2, lambda graph: None, "graph.labels"),
    ],
)
def test_wrong_outputs_fail(model, classes, damage, check):
    assert check in {finding.check for finding in certified(model, classes, damage).failures}


@pytest.mark.parametrize(
    "damage", [after(SVM, 1, ("Mul", np.float32(3))), after(SVM, 0, ("Add", 10))]
)
def test_other_post_processing_is_inconclusive(damage):
    result = certified(SVC(), 2, damage, zipmap=False)
    assert result.verdict == "inconclusive"
    assert "graph" in {finding.mistake for finding in result.findings}


def test_a_regressors_rescaled_output_is_inconclusive_and_is_what_it_predicts():
    job = plain_job("epsilon_svr")
    svr = SVR().fit(job.X, job.y)
    path = export(svr, job.X, after("SVMRegressor", 0, ("Add", np.float32(100))))
    Path("data").write_text(job.data_text())
    run = CliRunner().invoke(main, ["certify", path, "data", "--predictions", "out"])
    assert run.exit_code == 3
    assert np.loadtxt("out") == pytest.approx(svr.predict(job.X) + 100, abs=1e-3)


@pytest.mark.parametrize(
    ("model", "damages"),
    [
        (SVC(), [cast_input("INT64")]),
        (SVC(), [cast_input("FLOAT16")]),
        # ONNX Runtime divides by the largest value, and scikit-learn by the largest size.
        (make_pipeline(Normalizer("max"), SVC()), []),
    ],
)
def test_wrong_steps_before_the_svm_do_not_pass(model, damages):
    result = certified(model, 2, *damages)
    assert result.verdict != "pass"
    assert any("the graph is wrong" in (finding.cause or "") for finding in result.findings)


def test_a_lost_scaler_is_a_suspect_beside_the_data():
    job = plain_job("c_svc")
    X = job.X * 50 + 200
    pipeline = make_pipeline(StandardScaler(), SVC()).fit(X, job.y)
    [finding] = certify(export(pipeline[-1], X), X, job.y).findings
    assert "scaled differently" in finding.cause
    assert "lost a scaler" in finding.cause


@pytest.mark.parametrize(
    ("model", "node", "output"),
    [(SVC(), SVM, 1), (SVC(probability=True), SVM, 1), (SVR(), "SVMRegressor", 0)],
)
@pytest.mark.parametrize("step", [("Max", np.float32([-50])), ("Min", np.float32([50]))])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_limit_that_no_probe_reaches_is_no_pass(model, node, output, step, classes):
    result = certified(model, classes, after(node, output, step))
    assert result.verdict == "inconclusive"
    assert any(f"goes through {step[0]}" in finding.message for finding in result.findings)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_clip_is_no_part_of_a_calibration(method, classes):
    def clip(graph):
        after("Div", 0, ("Clip", np.float32(-50)))(graph)

    result = certified(calibrated(method), classes, clip)
    assert result.verdict == "inconclusive"
    assert any("goes through Clip" in finding.message for finding in result.findings)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_computed_calibration_that_is_nearly_flat_is_no_pass(classes):
    X, y = make_blobs(120, centers=classes, random_state=1)
    model = calibrated().fit(X, y)
    assert certify(export(model, X), X, y)
    for own in model.calibrated_classifiers_[0].calibrators:
        own.a_ /= 50
    result = certify(export(model, X), X, y)
    assert result.verdict == "inconclusive"
    assert any("hardly tells" in finding.message for finding in result.findings)


def test_a_regression_that_gives_whole_numbers_is_no_pass():
    def cast(graph):
        after(graph.node[-1].op_type, 0, ("Cast", {"to": 7}))(graph)
        graph.output[0].type.tensor_type.elem_type = 7

    assert certified(SVR(), 2, cast).verdict == "inconclusive"
