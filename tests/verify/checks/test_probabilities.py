"""Probabilities must follow from the scores, and a stored calibrator must not be grossly wrong."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, NuSVC

from support.libsvm_models import model_text, plain_job
from support.zoo.calibrated import FAULTY_PROBABILITIES, Softmax
from svm_verify import InputError, audit, certify
from svm_verify.adapters.probabilities import stored_link
from svm_verify.auditing.selection import choose_cases
from svm_verify.auditing.trials import run_cases
from svm_verify.targets.session import open_target
from svm_verify.tolerances.bar import Bar

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("in_an_empty_folder")]


def platt(classes=2, kind=SVC):
    job = plain_job("c_svc", classes=classes)
    return kind(probability=True, random_state=0).fit(job.X, job.y), job.X, job.y


def failed(result):
    return {finding.check: finding.mistake for finding in result.failures}


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_the_coupling_is_scikit_learns(classes):
    svc, X, _ = platt(classes)
    svc.decision_function_shape = "ovo"
    scores = svc.decision_function(X).reshape(len(X), -1) * (1 if classes == 2 else -1)
    ours = stored_link(svc, classes).probabilities(scores)
    assert ours == pytest.approx(svc.predict_proba(X), abs=1e-12)


@pytest.mark.parametrize(("classes", "kind"), [(2, SVC), (4, SVC), (3, NuSVC)])
def test_a_sound_model_passes_and_says_what_was_not_judged(classes, kind):
    result = certify(*platt(classes, kind))
    assert result.verdict == "pass"
    assert {"probabilities.values", "probabilities.calibrator"} < {f.check for f in result.findings}
    assert any("quality of calibration was not judged" in note for note in result.notes)


def test_a_likeliest_class_that_is_not_the_label_is_explained():
    svc, X, y = platt(4)
    assert (svc.predict_proba(X).argmax(axis=1) != svc.predict(X)).any()
    assert any("likeliest class is not" in note for note in certify(svc, X, y).notes)


@pytest.mark.parametrize(
    ("spoil", "check", "mistake"),
    [
        (lambda p: p[:, ::-1], "probabilities.values", "probability-order"),
        (lambda p: 0.98 * p + 0.02 / 3, "probabilities.values", "probabilities"),
        (lambda p: 1.01 * p, "probabilities.sum", "probabilities"),
        (lambda p: p * np.nan, "probabilities.sum", "probabilities"),
    ],
)
def test_other_probabilities_than_the_calibrators_fail(spoil, check, mistake):
    class Spoilt(SVC):
        def predict_proba(self, X):
            return spoil(super().predict_proba(X))

    assert failed(certify(*platt(3, Spoilt))) == {check: mistake}


def test_the_logarithms_are_held_to_the_probabilities():
    class BaseTwo(SVC):
        def predict_log_proba(self, X):
            return np.log2(self.predict_proba(X))

    assert set(failed(certify(*platt(2, BaseTwo)))) == {"probabilities.log"}


def test_a_pipeline_is_held_to_its_svms_probabilities():
    _, X, y = platt()
    pipeline = make_pipeline(StandardScaler(), SVC(probability=True)).fit(X * 9, y)
    assert certify(pipeline, X * 9, y).verdict == "pass"
    pipeline.__class__ = type(
        "Skips", (type(pipeline),), {"predict_proba": lambda self, X: self[-1].predict_proba(X)}
    )
    assert certify(pipeline, X * 9, y).verdict == "fail"


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("factor", "shift"), [(-1, 0), (1, 8), (0, 0), (np.nan, 0)])
def test_a_grossly_wrong_calibrator_fails(classes, factor, shift):
    svc, X, y = platt(classes)
    svc._probA, svc._probB = svc._probA * factor, svc._probB + shift
    assert certify(svc, X, y).verdict == "fail"


def test_a_reversed_sigmoid_fails_on_classes_that_overlap_in_part():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(100, 4))
    y = X[:, 0] + X[:, 1] ** 2 + 0.4 * rng.normal(size=100) > 1
    svc = SVC(probability=True, random_state=0).fit(X, y)
    svc._probA *= -1
    assert failed(certify(svc, X, y)) == {"probabilities.calibrator": "calibrator"}


def test_a_sigmoid_that_noise_reversed_passes():
    """A narrow kernel separates its own rows perfectly, so only held-out scores can clear it."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(100, 5)), np.arange(100) % 2
    svc = SVC(gamma=50, C=10, probability=True, random_state=0).fit(X, y)
    assert svc.score(X, y) == 1
    assert svc.probA_[0] > 0
    assert certify(svc, X, y).verdict == "pass"


def with_header(fitted, *lines):
    Path("model").write_text(model_text(fitted).replace("\nSV\n", "\n".join(["", *lines, "SV\n"])))
    return "model"


def test_a_libsvm_files_calibrator_is_judged():
    svc, X, y = platt()
    A, B = svc.probA_[0], f"probB {svc.probB_[0]}"
    assert certify(with_header(svc, f"probA {A}", B), X, y).verdict == "pass"
    result = certify(with_header(svc, f"probA {-A}", B), X, y)
    assert failed(result) == {"probabilities.calibrator": "calibrator"}
    with pytest.raises(InputError, match="1 values each"):
        certify(with_header(svc, f"probA {A} {A}", B), X, y)


def test_a_regressors_error_scale_must_be_a_scale():
    job = plain_job("epsilon_svr")
    for scale, verdict in [(0.7, "pass"), (-0.7, "fail")]:
        assert certify(with_header(job.fitted(), f"probA {scale}"), job.X, job.y).verdict == verdict


def test_marks_that_are_not_the_training_scores_fail():
    job = plain_job("one_class")
    marks = "prob_density_marks " + " ".join(map(str, np.linspace(-1, 1, 10)))
    result = certify(with_header(job.fitted(), marks), job.X)
    assert failed(result) == {"probabilities.calibrator": "calibrator"}


CASES = "rbf-overlapping rbf-three-classes rbf-breast-cancer"


@pytest.mark.parametrize("target", [Softmax, SVC(probability=True)], ids=["softmax", "platt"])
def test_an_audit_passes_sound_probabilities(target):
    result = audit(target, only=CASES, jobs=0)
    assert not result.failures
    assert any(finding.check == "probabilities.sum" for finding in result.findings)
    assert any("quality of calibration" in note for note in result.notes)


def mistakes_of(target, cases):
    """Without the search for a smaller failing case, which is slow."""
    with open_target(target, jobs=0) as session:
        trials = run_cases(session, choose_cases(only=cases), Bar())
    findings = [finding for trial in trials for finding in trial.findings]
    assert "probabilities.sum" in {finding.check for finding in findings}
    return {finding.mistake for finding in findings if finding.failed}


@pytest.mark.parametrize("target", FAULTY_PROBABILITIES)
def test_an_audit_fails_faulty_probabilities(target):
    assert target.mistake in mistakes_of(target, CASES)


@pytest.mark.parametrize("flip", [1, -1])
def test_a_function_may_return_probabilities(flip):
    def load(model):
        def later(Z):
            return 1 / (1 + np.exp(-flip * model.decision_function(Z)))

        return {"predict": model.predict, "probabilities": later}

    def train(X, y, C, kernel, gamma):
        return load(SVC(C=C, kernel=kernel, gamma=gamma).fit(X, y))

    due = set() if flip > 0 else {"probability-order"}
    assert mistakes_of(train, "rbf-breast-cancer") == due


@pytest.mark.slow
def test_sound_calibrators_raise_no_false_alarm():
    """Few rows, weak signal, imbalance, weights and many classes, where sigmoids often reverse."""
    alarms = []
    for seed in range(600):
        rng = np.random.default_rng(seed)
        classes, width = rng.choice([2, 2, 2, 3, 5, 10]), rng.choice([1, 2, 5, 20, 100])
        shares = rng.dirichlet(np.full(classes, rng.choice([0.5, 50])))
        y = np.r_[
            :classes, :classes, rng.choice(classes, int(10 ** rng.uniform(0.6, 2.6)), p=shares)
        ]
        centres = rng.choice([0, 0.2, 0.5, 1, 3]) * rng.normal(size=(classes, width))
        X = rng.normal(size=(len(y), width)) + centres[y]
        weight = rng.choice([0.1, 1, 10], len(y)) if rng.random() < 0.25 else None
        svc = SVC(
            C=10 ** rng.uniform(-3, 2),
            kernel=rng.choice(["rbf", "rbf", "linear", "poly", "sigmoid"]),
            gamma=10 ** rng.uniform(-1.5, 1) / width,
            class_weight=rng.choice([None, "balanced"]),
            probability=True,
            random_state=seed,
            max_iter=200_000,
        ).fit(X, y, sample_weight=weight)
        findings = certify(svc, X, y, sample_weight=weight).findings
        alarms += [(seed, f) for f in findings if "probabilities" in f.check and f.status != "pass"]
    assert not alarms


def test_a_sigmoid_that_an_outlier_has_flattened_does_not_fail():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = rng.normal(size=(60, 2)) + 4 * y[:, None]
    X[1] = 1e5
    svc = SVC(kernel="linear", probability=True, random_state=0).fit(X, y)
    result = certify(svc, X, y)
    assert "flattened" in result.findings[-1].cause
    assert result.verdict == "inconclusive"
    assert certify(CalibratedClassifierCV(SVC(kernel="linear"), ensemble=False).fit(X, y), X, y)
    svc._probA[:] = 1.0
    assert "probabilities.calibrator" in failed(certify(svc, X, y))
