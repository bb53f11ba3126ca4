"""Each kind of failure that the audit reports for a real library, on a case solved by hand.

The judge has no part in these: a library's scores are compared with the known ones.
"""

import subprocess
from contextlib import ExitStack
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from scipy import sparse

from svm_verify.core.evidence import Request
from svm_verify.core.task import Task
from svm_verify.formulations.tasks import make_task
from svm_verify.optimum.api import solve_task
from svm_verify.targets.session import open_target

pytestmark = pytest.mark.peers


class Known(NamedTuple):
    task: Task
    probes: np.ndarray
    scores: np.ndarray


def known(x, y, scores, probes=None, **settings):
    X = np.array(x, float).reshape(len(y), -1)
    probes = X if probes is None else np.array(probes, float)
    return Known(make_task(X, y, **settings), probes, np.array(scores, float))


def two_points(constant):
    """At 0 and 1 under γ = 1, α = 1/(1 − 1/e) and b = 0, whatever constant column is added."""
    z = np.array([0.3, 0.6])
    scores = (np.exp(-((z - 1) ** 2)) - np.exp(-(z**2))) / (1 - np.exp(-1))
    probes = np.c_[z, [constant] * 2]
    return known([[0, constant], [1, constant]], [-1, 1], scores, probes, C=10, gamma=1)


def alternating(count, C):
    """On a line, w = 2/(count − 1) and b = −1 once C is large."""
    x = np.arange(count)
    return known(x, x % 2 * 2 - 1, 2 * x / (count - 1) - 1, kernel="linear", C=C)


def interpolated(count, C, gamma):
    """Every row is a free vector, so β and b solve one linear system."""
    x, z = np.arange(count), np.linspace(-1, count, 40)[:, None]
    y = x % 2 * 2 - 1
    system = np.pad(np.exp(-gamma * (x[:, None] - x) ** 2), (0, 1), constant_values=1)
    system[-1, -1] = 0
    *beta, bias = np.linalg.solve(system, [*y, 0])
    return known(x, y, np.exp(-gamma * (z - x) ** 2) @ beta + bias, z, C=C, gamma=gamma)


def steep(degree):
    """At 0 and 1 under (x·z/2 + 1)^degree, f is that power of z, stretched to run from −1 to 1."""
    z = np.arange(4.0, 9)
    scores = 2 * ((z / 2 + 1) ** degree - 1) / (1.5**degree - 1) - 1
    settings = {"kernel": "poly", "gamma": 0.5, "degree": degree, "coef0": 1, "C": 10}
    return known([0, 1], [-1, 1], scores, z[:, None], **settings)


CASES = {
    "plain": two_points(0),
    "offset line": known(
        [8191, 8192, 8193, 8194], [-1, -1, 1, 1], [-3, -1, 1, 3], kernel="linear", C=10
    ),
    "offset 2^23": two_points(2**23),
    "offset 2^27": two_points(2**27),
    "close rows": known([1000000.01, 1000000.04], [-1, 1], [-1, 1], C=10, gamma=1000),
    "huge C": interpolated(8, C=2**20, gamma=1 / 8),
    "four on a line": alternating(4, C=1),
    "six on a line": alternating(6, C=2**15),
    "tiny C": known([0, 64], [-1, 1], [-1 / 8, 1 / 8], kernel="linear", C=2**-14),
    "poly": known([0, 1], [-1, 1], [-1, 1], kernel="poly", gamma=0.5, degree=2, coef0=1, C=10),
    "degree 7": steep(7),
    "sigmoid": known([0, 1], [-1, 1], [-1, 1], kernel="sigmoid", gamma=0.5, coef0=-1, C=100),
    "two on a line": known([0, 1], [-1, 1], [-1, 1], kernel="linear", C=10),
    "513 vectors": interpolated(513, C=16, gamma=2.5),
}
TRAINERS = ["sklearn", "libsvm", "intelex", "opencv", "dlib", "e1071", "kernlab", "weka", "ml-svm"]


@pytest.fixture(scope="module")
def ask():
    with ExitStack() as sessions:
        session = cache(lambda target: sessions.enter_context(open_target(target, jobs=1)))

        def ask(target, task, probes, seed=0):
            model = solve_task(task).model if session(target).capabilities.exporter else None
            request = Request(task, probes, 2, model=model, seed=seed)
            return session(target).submit(request).result()

        yield ask


def error_of(outcome, case):
    assert outcome.evidence, outcome.message
    return np.abs(outcome.evidence.scores[:, 0] - case.scores).max()


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_known_answers_are_the_optimum(case):
    assert solve_task(case.task).model.scores(case.probes)[:, 0] == pytest.approx(case.scores)


@pytest.mark.parametrize("target", [*TRAINERS, "libsvm-file", "opencv-defaults", "onnx", "m2cgen"])
def test_each_adapter_shows_a_right_answer(ask, target):
    case = CASES["plain"]
    assert error_of(ask(target, *case[:2]), case) < 1e-5


@pytest.mark.parametrize(
    ("target", "name", "least_error"),
    [
        *[(t, "offset line", 1) for t in ("sklearn", "libsvm", "opencv", "e1071", "kernlab")],
        *[(t, "offset 2^23", 1e-4) for t in ("intelex", "kernlab", "weka")],
        *[(t, "offset 2^27", 0.1) for t in ("sklearn", "libsvm", "intelex", "e1071", "kernlab")],
        ("weka", "offset 2^27", 0.1),
        *[(t, "huge C", 1e-3) for t in ("sklearn", "libsvm", "opencv", "dlib", "e1071", "kernlab")],
        ("intelex", "six on a line", 0.1),
        ("libsvm-file", "close rows", 0.9),
        ("opencv-defaults", "huge C", 1),
        ("onnx", "huge C", 1e-3),
        ("onnx", "degree 7", 1e-4),
        ("ml-svm", "tiny C", 0.1),
    ],
)
def test_a_wrong_score(ask, target, name, least_error):
    case = CASES[name]
    assert error_of(ask(target, *case[:2]), case) > least_error


def test_onnx_loses_an_offset_line_between_its_rows(ask):
    task, rows, scores = CASES["offset line"]
    shown = ask("onnx", task, rows + 0.125).evidence.scores[:, 0]
    assert np.abs(shown - (scores + 0.25)).max() > 0.2


@pytest.mark.parametrize("name", ["poly", "sigmoid"])
def test_intelex_scores_a_single_row_with_coef0_inside_gamma(name):
    from sklearnex.svm import SVC

    task, X, scores = CASES[name]
    settings = {"C": task.C, "kernel": name, **task.kernel.parameters}
    svc = SVC(**settings).fit(X, [-1, 1])
    inner = svc.gamma * (X[1] @ svc.support_vectors_.T + svc.coef0)
    mistaken = (inner**2 if name == "poly" else np.tanh(inner)) @ svc.dual_coef_[0] + svc.intercept_
    assert svc.decision_function(X) == pytest.approx(scores)
    assert svc.decision_function(X[1:]) == pytest.approx(mistaken)
    assert abs(mistaken - scores[1]) > 0.1


def test_intelex_loses_an_empty_last_column_of_sparse_rows():
    """The answer is w = (2, 0)."""
    from sklearnex.svm import SVC

    X = sparse.csr_array([[1.0, 0], [2, 0]])
    svc = SVC(kernel="linear", C=10).fit(X, [-1, 1])
    assert svc.support_vectors_.shape == (2, 1)
    assert svc.coef_.shape == (1, 1)


@pytest.mark.parametrize("target", ["sklearn", "intelex"])
def test_a_zero_weight_shifts_the_indices(ask, target):
    x = np.array([[5.0], [-1], [1]])
    task = make_task(x @ x.T, [1, -1, 1], kernel="precomputed", sample_weight=[0, 1, 1])
    assert sorted(ask(target, task, task.X).evidence.support) == [0, 1]  # Rows 1 and 2 are meant.


def test_a_class_without_weight_shifts_the_labels_of_scikit_learn():
    from sklearn.svm import SVC

    X = np.arange(4.0)[:, None]
    svc = SVC(kernel="linear", C=10).fit(X, [0, 1, 2, 3], sample_weight=[0, 1, 1, 1])
    assert svc.predict(X[1:]).tolist() == [0, 1, 2]  # 1, 2 and 3 are right.


def test_weka_takes_a_wrong_bias_on_its_own_command_line(tmp_path):
    """The answer is w = 2/3 and b = −1."""
    file = tmp_path / "four.arff"
    file.write_text(
        "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n0,a\n1,b\n2,a\n3,b\n"
    )
    command = "java -cp /usr/share/java/weka.jar weka.classifiers.functions.SMO -N 2 -no-cv -W 2332"
    output = subprocess.check_output([*command.split(), "-t", file], text=True)
    assert "0.6667 * x - 1.6667" in " ".join(output.split())


def test_weka_stops_early_under_some_seeds(ask):
    task, rows, _ = alternating(6, C=128)
    answers = [ask("weka", task, rows, seed=seed).evidence for seed in range(1, 4000, 211)]
    slopes = {round(answer.scores[1, 0] - answer.scores[0, 0], 2) for answer in answers}
    assert 0.4 in slopes
    assert max(slopes) > 0.6


def test_ml_svm_leaves_its_box(ask):
    task, rows, _ = CASES["four on a line"]
    answers = [ask("ml-svm", task, rows, seed=seed * 7919).evidence for seed in range(50)]
    assert max(np.abs(answer.coef).max() for answer in answers if answer) > 1.1


def test_ml_svm_cannot_build_a_polynomial_kernel(ask):
    assert "KernelConstructor is not a constructor" in ask("ml-svm", *CASES["poly"][:2]).message


def test_micromlgen_negates_the_bias(ask):
    assert ask("micromlgen", *CASES["two on a line"][:2]).evidence.labels.tolist() == [1, 1]


def test_micromlgen_calls_a_sigmoid_that_does_not_exist(ask):
    message = ask("micromlgen", *CASES["sigmoid"][:2]).message
    assert "does not compile" in message
    assert "sigmoid" in message


def test_m2cgen_runs_out_of_stack_on_a_model_of_ordinary_size(ask):
    assert "RecursionError" in ask("m2cgen", *CASES["513 vectors"][:2]).message
