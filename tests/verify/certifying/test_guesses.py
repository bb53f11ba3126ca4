"""What a model leaves open is never held against it."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC, NuSVC

from support.libsvm_models import model_text, plain_job, with_rho_moved
from svm_verify import ExactSVC, certify


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("seed", range(3))
def test_rows_that_lie_close_together_do_not_fail_a_pipeline(kernel, seed):
    rng = np.random.default_rng(seed)
    price = rng.choice([7.9, 7.89, 8.0, 30.0, 600.0], 240, p=[0.3, 0.3, 0.28, 0.1, 0.02])
    X = np.c_[price + 0.004 * rng.integers(2, size=240), rng.integers(3, size=(240, 2))]
    y = X[:, 1] + price / 40 + rng.normal(size=240) > 1.3
    fitted = make_pipeline(StandardScaler(), ExactSVC(kernel=kernel, C=100)).fit(X, y)
    assert certify(fitted, X, y).verdict == "pass"
    fitted[-1].intercept_ += 0.05
    assert certify(fitted, X, y).verdict == "fail"


@pytest.mark.parametrize("names", [["yes", "no"], ["low", "mid", "high"]])
@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_classes_numbered_out_of_sort_order_are_no_fault(tmp_path, names, kernel):
    job, path = plain_job("c_svc", kernel, classes=len(names)), tmp_path / "model"
    text, labels = model_text(job._replace(y=job.y + 1).fitted()), np.array(names)[job.y]
    path.write_text(text)
    result = certify(path, job.X, labels)
    [doubt] = [finding for finding in result.findings if finding.status != "pass"]
    assert (result.verdict, doubt.check) == ("inconclusive", "data.labels")
    assert f"1 is {names[0]!r}, 2 is {names[1]!r}" in doubt.message
    path.write_text(with_rho_moved(text))
    assert certify(path, job.X, labels).verdict == "fail"


@pytest.mark.peers
@pytest.mark.parametrize("classes", [2, 3, 4])
def test_an_onnx_file_may_hold_either_kind_of_classifier(tmp_path, classes):
    from skl2onnx import to_onnx

    _, X, y, _ = plain_job("c_svc", classes=classes)
    X, path = X.astype(np.float32), tmp_path / "model.onnx"
    for kind in (SVC, NuSVC):
        fitted = kind().fit(X, y)
        path.write_bytes(to_onnx(fitted, X[:1]).SerializeToString())
        assert certify(path, X, y).verdict == "pass"
        fitted.intercept_ = fitted._intercept_ = fitted._intercept_ + 0.01
        path.write_bytes(to_onnx(fitted, X[:1]).SerializeToString())
        assert certify(path, X, y).verdict == "fail"


@pytest.mark.parametrize("classes", [2, 3])
def test_a_linear_models_moved_bias_is_not_taken_for_an_early_stop(classes):
    _, X, y, _ = plain_job("c_svc", classes=classes)
    fitted = LinearSVC().fit(X, y)
    fitted.intercept_ += 0.3
    assert {finding.mistake for finding in certify(fitted, X, y).failures} == {"bias"}
