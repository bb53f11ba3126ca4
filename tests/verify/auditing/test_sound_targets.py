"""A sound target is not failed for what else it shows or says, and a wrong one still is."""

import sys

import numpy as np
import pytest
from sklearn.svm import SVC, SVR, NuSVR

from svm_verify import audit

pytestmark = pytest.mark.filterwarnings("ignore")


def here(target, only="linear-low-C rbf-ring", **options):
    return audit(target, only=only, jobs=0, shrink=False, **options)


LISTS = [
    (lambda fit, X: {"support": fit.support_}, True),
    (lambda fit, X: {"vectors": fit.support_vectors_}, True),
    (lambda fit, X: {"support": fit.support_, "vectors": fit.support_vectors_}, True),
    (lambda fit, X: {"support": fit.support_ + 1}, False),
    (lambda fit, X: {"support": np.arange(len(fit.support_))}, False),
    (lambda fit, X: {"support": fit.support_[:1]}, False),
    (lambda fit, X: {"vectors": 2 * fit.support_vectors_}, False),
    (lambda fit, X: {"support": fit.support_, "vectors": fit.support_vectors_[::-1]}, False),
]


@pytest.mark.parametrize(("listed", "is_right"), [*LISTS, (lambda fit, X: {"vectors": X}, True)])
def test_support_vectors_without_coefficients_are_held_to_the_optimum(listed, is_right):
    def train(X, y, kernel, C, gamma):
        fit = SVC(kernel=kernel, C=C, gamma=gamma).fit(X, y)
        return listed(fit, X) | {"decision": fit.decision_function}

    def regress(X, y, C, nu, gamma):
        fit = NuSVR(C=C, nu=nu, gamma=gamma, tol=1e-5).fit(X, y)
        return listed(fit, X) | {"predict": fit.predict}

    def load(model):
        return listed(model, model.support_vectors_) | {"decision": model.decision_function}

    for result in (here(train), here(regress, "rbf-low-C"), here(load)):
        assert result.verdict == ("pass" if is_right else "fail")
        assert {finding.check for finding in result.failures} <= {"support.rows"}


def titled(X, y, kernel, C, gamma):
    title = "Linear" if kernel[0] == "l" else "Gaussian"
    return {"decision": SVC(kernel=kernel, C=C, gamma=gamma).fit(X, y).decision_function, title: 1}


def declines_by_name(X, y, kernel, C, gamma):
    if kernel in ("poly", "sigmoid"):
        raise NotImplementedError
    return SVC(kernel=kernel, C=C, gamma=gamma).fit(X, y)


@pytest.mark.parametrize("target", [titled, declines_by_name, lambda x: x, lambda data: data])
def test_a_word_in_a_sound_function_does_not_count_against_it(target):
    result = here(target)
    assert [case["status"] for case in result.facts["cases"]] == ["pass", "pass"]


def test_a_regressor_that_seems_to_classify_is_told_how_to_say_its_type():
    def train(X, y, C=1, gamma=1, epsilon=0.1):
        fit = SVR(C=C, gamma=gamma, epsilon=epsilon).fit(X, y)
        return {"predict": lambda Z: np.sign(fit.predict(Z))}

    class Regressor:
        def __init__(self, C=1, gamma=1, epsilon=0.1):
            self.settings = C, gamma, epsilon

        def fit(self, X, y):
            self.predict = train(X, y, *self.settings)["predict"]

    for target in (train, Regressor):
        assert any("--type epsilon-svr" in note for note in here(target, "rbf-low-C").notes)
        result = here(target, "rbf-low-C", type="epsilon-svr")
        assert (result.verdict, result.facts["type"]) == ("fail", "epsilon-svr")


DRIVER = """
import json, sys
for line in sys.stdin:
    reply = {"w": [2], "bias": -1, "support": [0, 1], "probability": False}
    if "describe" in line:
        reply = {"protocol": 1, "kernels": ["linear"]}
    print(json.dumps(reply | {"id": json.loads(line)["id"]}), flush=True)
"""


def test_a_driver_may_list_its_rows_and_echo_a_flag(tmp_path):
    (tmp_path / "driver.py").write_text(DRIVER)
    command = f"{sys.executable} {tmp_path}/driver.py"
    assert audit(command=command, data=([[0.0], [1.0]], [-1, 1]), C=10, jobs=1)
