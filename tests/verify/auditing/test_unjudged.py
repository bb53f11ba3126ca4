"""No part that a target offers passes unjudged, and a faulty one is failed as what it is."""

import sys
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.svm import SVC, SVR, OneClassSVM

from svm_verify import InputError, audit
from svm_verify.mercer import check_kernel
from svm_verify.testing import parametrize_with_cases

pytestmark = pytest.mark.filterwarnings("ignore")


def here(target, only, **options):
    return audit(target, only=only, jobs=0, shrink=False, **options)


def fixed_cubic(X, y, C, kernel, gamma):
    return SVC(C=C, kernel=kernel, gamma=gamma, degree=3 if kernel == "poly" else 1).fit(X, y)


class Weighted:
    def __init__(self, C=1):
        self.C = C

    def fit(self, X, y, weights=None):
        self.predict = SVC(C=self.C, kernel="linear").fit(X, y).predict


def tube_called_eps(X, y, C, gamma, eps=0.1):
    return SVR(C=C, gamma=gamma, epsilon=eps).fit(X, y)


@pytest.mark.parametrize(
    ("train", "said"),
    [
        (lambda X, y, C, sample_weights=None: None, "'sample_weight' in its place"),
        (lambda X, y, C, weights=None: None, "'sample_weight' in its place"),
        (lambda X, y, C, classWeights=None: None, "'class_weight' in its place"),
        (lambda X, y, C, num_classes=2: None, "'n_classes' in its place"),
        (lambda X, y, C, kernel, gamma, coef_0=0: None, "'coef0' in its place"),
        (lambda X, y, C, kernel, gamma, degree: None, "poly kernel but takes no coef0"),
        (lambda X, y, C, kernel="rbf": None, "rbf kernel but takes no gamma"),
        (lambda X, y, C, nu, svm_type="c-svc": None, "'type' in its place"),
        (Weighted, "'weights' would go unjudged"),
        (fixed_cubic, "offers the poly kernel"),
        (tube_called_eps, "epsilon-svr: it has no keyword epsilon"),
        (lambda X, gamma=1, share=0.1: None, "one-class: it has no keyword nu"),
    ],
)
def test_a_setting_that_would_never_be_given_is_refused(train, said):
    with pytest.raises(InputError, match=said):
        here(train, "small")


@pytest.mark.parametrize(("factor", "verdict"), [(1, "pass"), (2, "fail")])
def test_a_function_is_asked_for_a_kernel_in_its_own_word(factor, verdict):
    def train(X, y, C, gamma, kernel="linear"):
        if kernel not in ("linear", "gaussian"):
            raise ValueError("unknown kernel")
        settings = {"kernel": kernel} if kernel == "linear" else {"gamma": factor * gamma}
        return SVC(C=C, **settings).fit(X, y)

    result = here(train, "linear-low-C rbf-ring")
    assert (result.verdict, result.facts["kernels"]) == (verdict, ["linear", "rbf"])


@pytest.mark.parametrize(
    "fault",
    [lambda f, b: f - b, lambda f, b: f - 2 * b, lambda f, b: -f, lambda f, b: f.astype(int)],
)
def test_a_faulty_regressor_is_failed_as_a_regressor(fault):
    def train(X, y, C=1, gamma=1, epsilon=0.1):
        fit = SVR(C=C, gamma=gamma, epsilon=epsilon).fit(X, y)
        return {"predict": lambda Z: fault(fit.predict(Z), fit.intercept_)}

    class Regressor:
        def __init__(self, C=1, gamma=1, epsilon=0.1):
            self.settings = C, gamma, epsilon

        def fit(self, X, y):
            self.predict = train(X, y, *self.settings)["predict"]

    for target in (train, Regressor):
        result = here(target, "rbf-low-C")
        assert (result.verdict, result.facts["type"]) == ("fail", "epsilon-svr")


@pytest.mark.parametrize("type", [None, "one-class"])
def test_a_trainer_of_rows_alone_is_no_exporter(type):
    assert here(lambda X, **given: OneClassSVM(**given).fit(X), "rbf-low-fraction", type=type)


def parts_of(model):
    return {"coef": model.dual_coef_[0], "vectors": model.support_vectors_}


@pytest.mark.parametrize(
    ("shown", "verdict"),
    [
        (lambda model: parts_of(model) | {"bias": model.intercept_}, "pass"),
        (lambda model: parts_of(model) | {"bias": -model.intercept_}, "fail"),
        (lambda model: parts_of(model) | {"coef": abs(model.dual_coef_[0])}, "fail"),
        (lambda model: {"bias": model.intercept_}, "pass"),
        (lambda model: {"bias": -model.intercept_}, "fail"),
    ],
)
def test_an_exporters_coefficients_are_judged_beside_its_scores(shown, verdict):
    result = here(lambda model: shown(model) | {"decision": model.decision_function}, "rbf-ring")
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("shown", "said"),
    [
        (lambda fit: {"support": fit.support_[:1]}, "is not listed"),
        (lambda fit: {"probs": fit.predict}, 'call it "probabilities"'),
        (lambda fit: {"alpha": [1], "alpha_star": [1]}, "alpha − alpha_star"),
        (lambda fit: parts_of(fit) | {"alpha": 2 * abs(fit.dual_coef_[0])}, "same multipliers"),
        (lambda fit: parts_of(fit) | {"alpha": abs(fit.dual_coef_[0])}, None),
    ],
)
def test_no_key_of_a_mapping_is_passed_over(shown, said):
    def train(X, y, C, gamma):
        fit = SVC(C=C, gamma=gamma).fit(X, y)
        return shown(fit) | {"decision": fit.decision_function}

    result = here(train, "rbf-ring")
    assert said in result.failures[0].message if said else result


def test_the_pytest_helper_refuses_a_scheme_that_no_exporter_is_given():
    choice = {"only": "rbf-three-classes", "multiclass": "ovr", "jobs": 0}
    target, check = parametrize_with_cases([lambda model: model], **choice).args[1][0].values
    with pytest.raises(InputError, match="leave out --multiclass"):
        check(target)


def summed(pairs, count):
    sides = [np.eye(count)[i] - np.eye(count)[j] for i, j in combinations(range(count), 2)]
    return pairs @ sides


@pytest.mark.parametrize(
    ("scores", "verdict"),
    [
        (lambda pairs, count: pairs, "pass"),
        (lambda pairs, count: -pairs.T, "pass"),
        (summed, "pass"),
        (lambda pairs, count: summed(np.sign(pairs), count), "pass"),
        (lambda pairs, count: 2 * pairs, "fail"),
        (lambda pairs, count: pairs[:, ::-1], "fail"),
        (lambda pairs, count: -summed(pairs, count), "fail"),
    ],
)
def test_a_classes_own_scores_for_many_classes_are_judged(scores, verdict):
    class ByPairs:
        def __init__(self, C=1, gamma=1):
            self.inner = SVC(C=C, gamma=gamma, tol=1e-6, decision_function_shape="ovo")

        def fit(self, X, y):
            self.predict = self.inner.fit(X, y).predict

        def decision_function(self, Z):
            own = self.inner.decision_function(Z)
            return own if own.ndim == 1 else scores(own, len(self.inner.classes_))

    assert here(ByPairs, "rbf-three-classes").verdict == verdict
    assert here(ByPairs, "multiclass", skip="large").verdict == verdict


DRIVER = """
import json, sys
for line in sys.stdin:
    reply = {"id": json.loads(line)["id"], "error": False}
    if "describe" in line:
        reply |= {"protocol": 1, "kernels": ["linear"]}
    else:
        reply |= {"unsupported": False, "w": [2], "bias": -1}
    print(json.dumps(reply), flush=True)
"""


def test_a_driver_may_say_false_for_no_error(tmp_path):
    (tmp_path / "driver.py").write_text(DRIVER)
    command = f"{sys.executable} {tmp_path}/driver.py"
    assert audit(command=command, data=([[0.0], [1.0]], [-1, 1]), C=10, jobs=1)


@pytest.mark.parametrize(
    "function",
    [
        lambda A, B: np.exp(-cdist(A, B, "sqeuclidean") / (A.var() + 1e-9)),
        lambda A, B: A @ B.T / np.linalg.norm(A) / np.linalg.norm(B),
    ],
)
def test_a_function_that_depends_on_the_batch_does_not_pass_as_a_kernel(function):
    with pytest.raises(InputError, match="beside other points"):
        check_kernel(function, features=2)
