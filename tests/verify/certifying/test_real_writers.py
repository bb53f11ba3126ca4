"""Models written by LIBSVM's own programs and by skl2onnx, and ours read by svm-predict."""

import contextlib
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, LinearSVC

from support.commands import invoke
from support.libsvm_models import KERNELS, TYPES, is_far_from_the_optimum, plain_job, random_job
from svm_verify import InputError, certify, solve
from svm_verify.formats.models.libsvm_model import write_libsvm
from svm_verify.formats.models.model_file import read_model

pytestmark = [pytest.mark.peers, pytest.mark.usefixtures("in_an_empty_folder")]


def svm_train(job):
    Path("data").write_text(job.data_text())
    subprocess.run(
        ["svm-train", *job.flags().split(), "data", "model"], check=True, capture_output=True
    )


def libsvm_official(job):
    from libsvm import svmutil

    Path("data").write_text(job.data_text())
    svmutil.svm_save_model(
        "model", svmutil.svm_train(*svmutil.svm_read_problem("data"), job.flags())
    )


def svm_predict(data="data"):
    subprocess.run(["svm-predict", "-q", data, "model", "out"], check=True)
    return np.loadtxt("out")


@pytest.mark.parametrize("train", [svm_train, libsvm_official])
@pytest.mark.parametrize("svm_type", TYPES)
@pytest.mark.parametrize("kernel", KERNELS)
def test_libsvms_models_fail_only_if_far_from_the_optimum(train, svm_type, kernel):
    for seed in range(4):
        job = random_job(seed, svm_type, kernel)
        train(job)
        if "inf" in (text := Path("model").read_text()) or "nan" in text:
            continue  # It divided by a margin of 0.
        verdict = certify("model", job.X, job.y).verdict
        assert verdict == "pass" or svm_type != "c_svc", seed
        assert verdict != "fail" or is_far_from_the_optimum(text, job), seed


@pytest.mark.parametrize(("svm_type", "classes"), [*((t, 2) for t in TYPES), ("c_svc", 4)])
@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_libsvms_calibrators_pass(svm_type, classes, kernel):
    from libsvm import svmutil

    job = plain_job(svm_type, kernel, classes, **({"nu": 0.8} if "nu_svc" in svm_type else {}))
    for y in (job.y, classes - 1 - job.y):
        Path("data").write_text(job._replace(y=y).data_text())
        problem = svmutil.svm_read_problem("data")
        trained = svmutil.svm_train(*problem, job.flags() + " -b 1")
        svmutil.svm_save_model("model", trained)
        findings = certify("model", job.X, y).findings
        assert [f.status for f in findings if f.check == "probabilities.calibrator"] == ["pass"]
        if svm_type.endswith("svc") and kernel == "rbf":
            model = read_model("model").model
            order = [trained.get_labels().index(label) for label in model.classes]
            theirs = np.array(svmutil.svm_predict(*problem, trained, "-q -b 1")[2])[:, order]
            assert model.link.probabilities(model.scores(job.X)) == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("svm_type", TYPES)
def test_we_predict_as_svm_predict_does_tied_votes_included(svm_type):
    job = plain_job(svm_type, classes=5)
    svm_train(job)
    far = job._replace(X=np.random.default_rng(0).normal(size=(2000, 4)) * 2, y=np.ones(2000))
    Path("far").write_text(far.data_text())
    Path("near").write_text(job.data_text())
    invoke("certify", "model", "near", "--predict-on", "far", "--predictions", "ours")
    assert np.loadtxt("ours") == pytest.approx(svm_predict("far"), abs=1e-9)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("labels", [[-1, 1], [4, -2, 9, 0, 7], ["yes", "no", "maybe"]])
def test_svm_predict_reads_our_models(kernel, labels):
    job = plain_job("c_svc", kernel, len(labels))
    solution = solve(job.X, np.array(labels)[job.y], **job.settings)
    numbering = write_libsvm(solution.model, "model", solution.task.formulation)
    Path("data").write_text(job._replace(X=job.X * 1.5).data_text())
    ours = [numbering.get(label, label) for label in solution.predict(job.X * 1.5).tolist()]
    assert svm_predict().tolist() == ours


def exported(fitted, X):
    from skl2onnx import to_onnx

    proto = to_onnx(fitted, X[:1].astype(np.float32))
    Path("model").write_bytes(proto.SerializeToString())
    return proto


@pytest.mark.filterwarnings("ignore::FutureWarning")
class TestOnnx:
    @pytest.mark.parametrize("kernel", KERNELS[:4])
    @pytest.mark.parametrize(("svm_type", "classes"), [*((t, 2) for t in TYPES), ("c_svc", 4)])
    def test_passes_and_predicts_as_onnxruntime_does(self, svm_type, classes, kernel):
        import onnxruntime

        job = plain_job(svm_type, kernel, classes, **({"nu": 0.8} if "nu_svc" in svm_type else {}))
        exported(job.fitted(), job.X)
        assert certify("model", job.X, job.y, nu=job.settings.get("nu")).verdict == "pass"
        Z, model = (job.X + 0.5).astype(np.float32), read_model("model").model
        theirs = np.ravel(onnxruntime.InferenceSession("model").run(None, {"X": Z})[0])
        Z = Z.astype(float)
        ours = model.scores(Z)[:, 0] if svm_type.endswith("svr") else model.predict(Z)
        clear = np.abs(model.scores(Z)).min(axis=1) > 1e-3
        assert ours[clear] == pytest.approx(theirs[clear], abs=1e-3)

    @pytest.mark.parametrize(
        "step", [StandardScaler, MinMaxScaler, PolynomialFeatures, lambda: PCA(3, whiten=True)]
    )
    def test_a_pipeline_takes_the_raw_rows(self, step):
        job = plain_job("c_svc", classes=3)
        X, y = job.X * 20 + 300, np.array(["a", "b", "c"])[job.y]
        exported(make_pipeline(step(), SVC()).fit(X, y), X)
        assert certify("model", X, y).verdict == "pass"
        assert certify("model", job.X, y).verdict == "inconclusive"

    def test_a_moved_rho_fails(self):
        job = plain_job("c_svc")
        proto = exported(job.fitted(), job.X)
        next(a for a in proto.graph.node[0].attribute if a.name == "rho").floats[0] += 0.05
        Path("model").write_bytes(proto.SerializeToString())
        assert certify("model", job.X, job.y).failures[0].mistake == "bias"

    def test_a_graph_without_an_svm_is_refused(self):
        job = plain_job("c_svc")
        exported(LinearSVC().fit(job.X, job.y), job.X)
        with pytest.raises(InputError, match="0 SVMClassifier"):
            certify("model", job.X, job.y)

    def test_any_damage_gives_a_verdict_or_a_message(self):
        X, y = np.array([[0.0, 1], [1, 0], [2, 2], [3, 1]]), np.array([0, 0, 1, 1])
        whole = exported(make_pipeline(MinMaxScaler(), SVC()).fit(X, y), X).SerializeToString()

        @settings(max_examples=1000)
        @given(st.integers(0, len(whole) - 1), st.binary(max_size=2), st.booleans())
        def damage(place, new, cut):
            Path("model").write_bytes(whole[:place] + new + whole[place + len(new) :] * (not cut))
            with contextlib.suppress(InputError):
                assert certify("model", X, y).findings

        damage()
