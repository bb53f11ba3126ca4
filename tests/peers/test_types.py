"""The types other than C-SVC in real libraries: what each audit reports, and why that is true.

The second half confirms each kind of failure on a case solved by hand, without the judge.
"""

import subprocess
import sys
from fnmatch import fnmatch

import numpy as np
import pytest
from sklearn.svm import OneClassSVM

from svm_verify import audit
from svm_verify.core.evidence import NOT_A_CLASS, Request
from svm_verify.formulations.tasks import make_task
from svm_verify.optimum.api import solve_task
from svm_verify.targets.session import open_target

pytestmark = pytest.mark.peers

OFFSET, SCORING = ["rbf-offset-2^27"], ["rbf-offset-2^2?"]
ZERO_WEIGHTS = ["zero-weights", "zero-weights-precomputed"]
NO_VECTORS = ["all-in-the-tube", "constant-target"]
# Those of its C-SVC: a single row's coef0, an empty last column, and zero weights.
INTELEX = ["poly-*", "sigmoid-*", "*-empty-sparse", "zero-weights-precomputed", *SCORING]
# Each pattern must match a failing case, and each failing case a pattern.
FAILURES = {
    "sklearn": {
        "nu-svc": [*OFFSET, *ZERO_WEIGHTS, "*-class-weights"],
        "epsilon-svr": [*OFFSET, *ZERO_WEIGHTS],
        "nu-svr": [*OFFSET, *ZERO_WEIGHTS],
        "one-class": [*OFFSET, *ZERO_WEIGHTS, "nu-of-1"],
    },
    "intelex": {
        "nu-svc": [*INTELEX, "rbf-repeats"],
        "epsilon-svr": [*INTELEX, *NO_VECTORS],
        "nu-svr": [*INTELEX, "constant-target"],
    },
    "libsvm": {
        "nu-svc": [*OFFSET, "*-classes", "rbf-text-labels"],
        "epsilon-svr": OFFSET,
        "nu-svr": OFFSET,
        "one-class": [*OFFSET, "nu-of-1"],
    },
    "opencv": {"nu-svc": [], "epsilon-svr": [*NO_VECTORS, "target-offset-*"]},
    "e1071": {
        "nu-svc": OFFSET,
        "epsilon-svr": [*OFFSET, *NO_VECTORS],
        "nu-svr": [*OFFSET, "constant-target"],
        "one-class": [*OFFSET, "nu-of-1"],
    },
    "kernlab": {
        "nu-svc": [*SCORING, "*-class-weights"],
        "epsilon-svr": [*SCORING, *NO_VECTORS],
        "nu-svr": [*SCORING, "constant-target"],
        "one-class": [*SCORING, "nu-of-1"],
    },
    "onnx": {
        "nu-svc": [],
        "epsilon-svr": [*NO_VECTORS, "target-offset-*"],
        "nu-svr": ["constant-target", "target-offset-*"],
    },
    "m2cgen": {"nu-svc": [], "epsilon-svr": [], "nu-svr": [], "one-class": []},
}


def failing(target, svm_type, **options):
    """The failing cases, without their type."""
    result = audit(target, type=svm_type, shrink=False, **options)
    assert result.verdict != "inconclusive"
    return {finding.case.partition("/")[2] for finding in result.failures}


@pytest.mark.parametrize(
    ("target", "svm_type"), [(target, own) for target in FAILURES for own in FAILURES[target]]
)
def test_failures_are_the_confirmed_ones(target, svm_type):
    patterns = FAILURES[target][svm_type]
    # m2cgen takes a minute over these.
    cases = failing(target, svm_type, suite="all", skip="large batch" * (target == "m2cgen"))
    assert [case for case in cases if not any(fnmatch(case, p) for p in patterns)] == []
    assert [p for p in patterns if not any(fnmatch(case, p) for case in cases)] == []


@pytest.mark.parametrize(
    ("target", "svm_type", "cases"),
    [
        ("opencv", "nu-svr", {"rbf-low-fraction", "rbf-high-fraction"}),
        ("opencv", "one-class", {"rbf-high-fraction"}),
        ("onnx", "one-class", {"rbf-low-fraction", "rbf-high-fraction"}),
        ("micromlgen", "one-class", {"rbf-low-fraction", "rbf-high-fraction"}),
    ],
)
def test_the_core_suite_finds_a_fault_that_touches_many_cases(target, svm_type, cases):
    assert failing(target, svm_type, only="rbf-*-fraction") == cases


def line(count, y=None, **settings):
    """x = 1, 2, …"""
    return make_task(np.arange(1.0, count + 1)[:, None], y, **settings)


# Each task, and its optimum's scores at its own rows.
KNOWN = {
    # Each edge holds C·ν·n/2 = 3/8, so β = (−2, −1, 1, 2)/8 and w = 7/8.
    "steep line": (
        line(4, [0, 10, 20, 30], type="nu-svr", kernel="linear", C=0.25, nu=0.75),
        15 + 7 / 8 * np.array([-1.5, -0.5, 0.5, 1.5]),
    ),
    # α = (1, 3/4, 0, 0), so w = 5/2, and the second row is on the boundary.
    "four inliers": (line(4, type="one-class", kernel="linear", nu=7 / 16), [-2.5, 0, 2.5, 5]),
    # Every row is a free vector, and so on its margin.
    "three alternating": (line(3, [-1, 1, -1], type="nu-svc", gamma=1, nu=0.25), [-1, 1, -1]),
    # Each class holds ν·Σw/2 = 7/4, so x = 2 and x = 4 are the free vectors.
    "weighted classes": (
        line(4, [-1, -1, 1, 1], type="nu-svc", kernel="linear", nu=7 / 16, class_weight={-1: 3}),
        [-2, -1, 0, 1],
    ),
    "flat target": (line(2, [2, 2], type="epsilon-svr", kernel="linear"), [2, 2]),
    # The line runs along both edges of the tube.
    "far target": (
        line(2, 2**20 + np.array([0, 1]), type="epsilon-svr", kernel="linear", epsilon=0.1),
        2**20 + np.array([0.1, 0.9]),
    ),
}


def ask(target, task):
    with open_target(target, type=task.formulation.key, jobs=1) as session:
        model = solve_task(task).model if session.capabilities.exporter else None
        return session.submit(Request(task, task.X, model=model)).result()


@pytest.mark.parametrize(("task", "scores"), KNOWN.values(), ids=KNOWN)
def test_the_known_answers_are_the_optimum(task, scores):
    assert solve_task(task).model.scores(task.X)[:, 0] == pytest.approx(scores, rel=0, abs=1e-6)


@pytest.mark.parametrize(
    ("target", "name", "least_error"),
    [
        ("opencv", "steep line", 0.3),
        ("opencv", "four inliers", 0.1),
        ("intelex", "three alternating", 1.5),
        ("sklearn", "weighted classes", 1),
        ("kernlab", "weighted classes", 1),
        ("opencv", "far target", 0.02),
        ("onnx", "far target", 0.02),
    ],
)
def test_a_wrong_score(target, name, least_error):
    task, scores = KNOWN[name]
    assert np.abs(ask(target, task).evidence.scores[:, 0] - scores).max() > least_error


def test_opencv_leaves_a_one_class_alpha_negative():
    assert (
        ask("opencv", line(4, type="one-class", gamma=0.25, nu=7 / 16)).evidence.coef.min() == -0.25
    )


def test_onnx_labels_a_row_on_the_boundary_0():
    labels = ask("onnx", KNOWN["four inliers"][0]).evidence.labels
    assert labels.tolist() == [0, NOT_A_CLASS, 1, 1]


def test_micromlgen_takes_an_outlier_for_an_inlier():
    assert ask("micromlgen", KNOWN["four inliers"][0]).evidence.labels.tolist() == [1, 1, 1, 1]


@pytest.mark.parametrize("target", ["intelex", "opencv", "e1071", "kernlab", "onnx"])
def test_a_model_without_support_vectors_is_an_error(target):
    assert ask(target, KNOWN["flat target"][0]).status == "crash"


def test_a_nu_of_1_gives_an_infinite_rho():
    """Every α is 1, and any rho from the largest sum upwards is optimal."""
    task = line(2, type="one-class", kernel="linear", nu=1)
    assert ask("libsvm", task).evidence.bias == -np.inf
    with pytest.raises(ValueError, match="not finite"):
        OneClassSVM(kernel="linear", nu=1).fit(task.X)


def test_libsvms_binding_has_room_for_one_score_of_a_three_class_nu_svc():
    """LIBSVM then writes all three, past the end of that buffer. So this runs on its own."""
    script = """
import os
from libsvm.svmutil import svm_predict, svm_train
for s in (0, 1):
    model = svm_train([0, 1, 2], [[0], [1], [2]], f"-q -s {s}")
    print(len(svm_predict([], [[0]], model, "-q")[2][0]), flush=True)
os._exit(0)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout.split() == ["3", "1"] or (run.stdout.split() == ["3"] and run.returncode < 0)
