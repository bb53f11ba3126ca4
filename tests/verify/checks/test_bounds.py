from dataclasses import replace

import numpy as np
import pytest

from support.judging import judge_evidence
from svm_verify.checks.against_optimum import _band
from svm_verify.core.evidence import NOT_A_CLASS, Evidence
from svm_verify.core.findings import Status
from svm_verify.formulations.tasks import make_task
from svm_verify.kernels import kernel
from svm_verify.optimum.api import solve_task
from svm_verify.tolerances.bar import Bar

# f*(x) = x − 1.
LINE = make_task([[0], [2], [5]], [-1, 1, 1], kernel="linear", C=10)
# f*(x) = x/2 + b, for any b from −1 to 1/2.
INTERVAL = make_task([[0], [1]], [-1, 1], kernel="linear", C=0.5)
NEAR = np.array([[-1], [0.996], [1.004], [3]])


def judged(task, probes, *, scores=None, labels=None, row_labels=None):
    scores = None if scores is None else np.reshape(scores, (len(probes), -1))
    labels = None if labels is None else np.array(labels)
    evidence = Evidence(scores=scores, labels=labels, row_labels=row_labels)
    return judge_evidence(task, probes, evidence, Bar(), solve_task(task).certificates)[-1]


@pytest.mark.parametrize(
    ("shift", "status"),
    [
        (9e-4, Status.PASS),
        (1.3e-3, Status.INCONCLUSIVE),
        (3.2e-3, Status.FAIL),
        (np.nan, Status.FAIL),
    ],
)
def test_scores_are_held_to_the_bound(shift, status):
    assert judged(LINE, NEAR, scores=NEAR - 1 + shift).status is status


@pytest.mark.parametrize(
    ("labels", "status"),
    [
        ([0, 0, 1, 1], Status.PASS),
        ([0, 1, 1, 1], Status.FAIL),
        ([0, 0, 0, 1], Status.FAIL),
        ([0, 0, 1, NOT_A_CLASS], Status.FAIL),
    ],
)
def test_labels_are_held_to_the_bound(labels, status):
    assert judged(LINE, NEAR, labels=labels).status is status


def test_labels_asked_one_at_a_time_are_judged_too():
    assert judged(LINE, NEAR, labels=[0, 0, 1, 1], row_labels=np.array([0, 1])).mistake == "batch"


def test_labels_far_from_the_boundary_prove_nothing():
    assert judged(LINE, NEAR[[0, 3]], labels=[0, 1]).status is Status.INCONCLUSIVE


@pytest.mark.parametrize(
    ("slope", "bias", "status"),
    [
        (0.5, -1, Status.PASS),
        (0.5, 0.5, Status.PASS),
        (0.5, 0.51, Status.FAIL),
        (0.49, 0, Status.FAIL),
    ],
)
def test_a_bias_interval_allows_one_constant_and_nothing_else(slope, bias, status):
    assert judged(INTERVAL, NEAR, scores=slope * NEAR + bias).status is status


def test_labels_must_suit_one_bias_of_the_interval():
    probes = np.array([[-1.02], [0], [1], [2.02]])
    assert judged(INTERVAL, probes, labels=[0, 0, 1, 1]).status is Status.PASS
    assert judged(INTERVAL, probes, labels=[0, 1, 0, 1]).status is Status.FAIL


def test_scores_that_a_tiny_C_flattens_are_inconclusive():
    task = make_task([[0], [-1], [1]], [1, -1, -1], kernel="rbf", gamma=1, C=1e-4)
    assert judged(task, NEAR, scores=np.full(4, -1.0)).status is Status.INCONCLUSIVE


@pytest.fixture(scope="module")
def crowded():
    """So many rows near the margin that the envelope is loose."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4))
    return make_task(X, X[:, 0] * X[:, 1] + rng.normal(size=500) > 0, C=10, gamma=0.25)


def test_where_the_envelope_is_loose_labels_are_inconclusive(crowded):
    labels = solve_task(crowded).decision_function(crowded.X) > 0
    assert judged(crowded, crowded.X, labels=labels.astype(int)).status is Status.INCONCLUSIVE


def test_where_the_envelope_is_loose_scores_still_get_a_verdict(crowded):
    from sklearn.svm import SVC

    def status(probes=crowded.X, shift=0.0, **wrong):
        model = SVC(**{"C": 10, "gamma": 0.25, **wrong}).fit(crowded.X, crowded.y)
        return judged(crowded, probes, scores=model.decision_function(probes) + shift).status

    assert status() is Status.PASS
    assert status(shift=0.01) is Status.FAIL
    assert status(gamma=0.2525) is not Status.PASS
    assert status(C=10.5) is not Status.PASS
    assert status(probes=crowded.X[1:]) is Status.INCONCLUSIVE


@pytest.mark.parametrize(
    ("wrong", "mistake", "words"),
    [
        (lambda t: replace(t, kernel=replace(t.kernel, gamma=0.15)), "gamma", "were 0.15"),
        (lambda t: replace(t, kernel=replace(t.kernel, gamma=0.309)), "gamma", "+3.0%"),
        (lambda t: t.with_settings(C=2.1), "C", "+5.0%"),
        (lambda t: t.subset(np.arange(7)), "rows", "last row"),
    ],
)
def test_a_cause_is_named_from_scores_alone(wrong, mistake, words):
    X = np.random.default_rng(1).normal(size=(8, 2))
    task = make_task(X, [0, 1] * 4, C=2, gamma=0.3)
    finding = judged(task, X, scores=solve_task(wrong(task)).decision_function(X))
    assert finding.mistake == mistake
    assert words in finding.cause


def test_a_size_that_is_only_bounded_neither_passes_nor_fails_more(monkeypatch):
    rng = np.random.default_rng(0)
    task = make_task(rng.normal(size=(40, 3)), np.arange(40) % 2, kernel="linear", C=100)
    [optimum], probes = solve_task(task).certificates, 30 * rng.normal(size=(50, 3))
    exact = _band(optimum, probes, Bar())
    monkeypatch.setattr(kernel, "EXACT_SIZES", 0)
    bounded = _band(optimum, probes, Bar())
    assert (bounded.radius <= exact.radius + 1e-12).all()
    assert (bounded.outer >= exact.outer - 1e-12).all()
    assert (bounded.radius < exact.radius - 1e-6).any()
