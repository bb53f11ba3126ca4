"""Ways to slip a wrong answer past an audit, and right answers in unusual clothes."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.svm import SVC

from svm_verify import audit


def skip():
    raise NotImplementedError


def verdict(reply, **options):
    """Audit a trainer that solves correctly and then answers `reply(fit)`."""

    def train(X, y, *, kernel, C, gamma):
        svc = SVC(kernel=kernel, C=C, gamma=gamma, tol=1e-5).fit(X, y)
        alpha = np.zeros(len(y))
        alpha[svc.support_] = np.abs(svc.dual_coef_[0])
        fit = {"alpha": alpha, "bias": svc.intercept_[0]}
        return reply(SimpleNamespace(svc=svc, f=svc.decision_function, y=y, C=C, model=fit, **fit))

    only = ["linear-separable", "linear-overlapping", "linear-low-C", "rbf-overlapping"]
    return audit(train, jobs=0, only=only, shrink=False, **options).verdict


def shifted_labels(fit):
    return lambda Z: np.sign(fit.f(Z) + 0.02)


WRONG = {
    "NaN alpha": lambda fit: {**fit.model, "alpha": fit.alpha * np.nan},
    "NaN bias": lambda fit: {**fit.model, "bias": np.nan},
    "NaN scores": lambda fit: {"decision": lambda Z: fit.f(Z) * np.nan},
    "NaN labels": lambda fit: {"predict": lambda Z: fit.f(Z) * np.nan},
    "nothing": lambda fit: None,
    "an empty mapping": lambda fit: {},
    "only a bias": lambda fit: {"bias": fit.bias},
    "empty scores": lambda fit: {"decision": lambda Z: []},
    "one label for all": lambda fit: {"predict": lambda Z: np.ones(len(Z))},
    "skips everything": lambda fit: skip(),
    "skips when C is active": lambda fit: fit.model if fit.alpha.max() < fit.C else skip(),
    "labels against coefficients": lambda fit: {**fit.model, "predict": shifted_labels(fit)},
    "labels against scores": lambda fit: {"decision": fit.f, "predict": shifted_labels(fit)},
    "labels beside a hidden bias": lambda fit: {"alpha": fit.alpha, "predict": shifted_labels(fit)},
    "a wrong bias beside right scores": lambda fit: {"decision": fit.f, "bias": fit.bias + 0.1},
    "a wrong bias under another key": lambda fit: {"alpha": fit.alpha, "b": -fit.bias},
    "a wrong coef beside a right alpha": lambda fit: {**fit.model, "coef": -fit.alpha * fit.y},
    "huge coefficients": lambda fit: {**fit.model, "alpha": fit.alpha * 1e18},
    "huge float32 coefficients": lambda fit: {**fit.model, "alpha": np.float32(fit.alpha + 1e9)},
    "an error in half precision": lambda fit: {"decision": lambda Z: np.float16(1.02 * fit.f(Z))},
}
RIGHT = {
    "only alpha": lambda fit: {"alpha": fit.alpha},
    "nested lists": lambda fit: {"alpha": fit.alpha[:, None].tolist(), "bias": [fit.bias]},
    "0/1 labels": lambda fit: {"predict": lambda Z: (fit.f(Z) > 0).astype(int)},
    "a bias beside scores": lambda fit: {"decision": fit.f, "bias": fit.bias},
    "only w": lambda fit: {"w": fit.svc.coef_} if fit.svc.kernel == "linear" else skip(),
    "float32 vectors": lambda fit: {
        "coef": fit.svc.dual_coef_,
        "vectors": np.float32(fit.svc.support_vectors_),
        "bias": fit.bias,
    },
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_answer_does_not_pass(name):
    assert verdict(WRONG[name]) != "pass"


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_answer_passes(name):
    assert verdict(RIGHT[name]) == "pass"


@pytest.mark.parametrize(
    "reply", [lambda fit: {"alpha": 0 * fit.alpha, "bias": 0}, WRONG["one label for all"]]
)
def test_the_loosest_tolerance_does_not_clear_an_untrained_model(reply):
    assert verdict(reply, tol=0.1) == "fail"
