"""Fits as tutorials write them get a verdict that can be trusted, and can be guarded."""

from collections import Counter
from functools import wraps

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.svm import SVC, LinearSVC, LinearSVR

from support.ordinary_fits import FITS, data
from svm_verify import certify, check_golden
from svm_verify.certifying.parts import FittedPart
from svm_verify.certifying.unwrapping import Seen
from svm_verify.certifying.wrappers import take_apart

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def verdict_when_guarded(name, estimator, path, refits=(True, False)):
    X, y = data(name)
    model = clone(estimator).fit(X, y)
    result = certify(model, X, y)
    for refit in refits:
        options = {"refit": refit, "allow_failing": not result}
        check_golden(model, X, y, path, record=True, **options)
        assert check_golden(model, X, y, path, **options).facts["state"] == "unchanged"
    return model, result


@pytest.mark.parametrize(("name", "estimator"), FITS[56::10])
def test_some_pass_and_are_guarded(name, estimator, tmp_path):
    if name != "cancer":  # Unscaled, so some solvers stop far from the optimum.
        assert verdict_when_guarded(name, estimator, tmp_path / "fit.json", [True])[1]


def keep_the_data(fit):
    @wraps(fit)
    def keeping(self, X, y, *arguments, **options):
        self.kept = X.toarray() if sparse.issparse(X) else np.array(X), np.array(y)
        return fit(self, X, y, *arguments, **options)

    return keeping


def excess_of(svm):
    """The share by which its worst column's objective exceeds the least that Clarabel finds."""
    import cvxpy as cp

    (X, y), is_sgd = svm.kept, hasattr(svm, "alpha")
    C, loss = 1 / (svm.alpha * len(y)) if is_sgd else svm.C, getattr(svm, "loss", "hinge")
    weight = np.array([(getattr(svm, "class_weight", None) or {}).get(label, 1) for label in y])
    w, b, excess = cp.Variable(X.shape[1]), cp.Variable(), []
    for column, own in enumerate(np.atleast_2d(svm.coef_)):
        if "hinge" in loss:
            positive = svm.classes_[column if len(svm.classes_) > 2 else 1]
            error = cp.pos(1 - cp.multiply(np.where(y == positive, 1, -1), X @ w + b))
        else:
            error = cp.pos(cp.abs(X @ w + b - y) - svm.epsilon)
        penalty = cp.sum_squares(w) + (cp.square(b) if hasattr(svm, "intercept_scaling") else 0)
        objective = penalty / 2 + C * weight @ (cp.square(error) if "squared" in loss else error)
        least = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
        w.value, b.value = own, svm.intercept_[column]
        excess.append(objective.value / least - 1)
    return max(excess)


@pytest.mark.slow
def test_all_get_a_true_verdict_and_are_guarded(tmp_path, monkeypatch):
    for kind in (SVC, LinearSVC, LinearSVR, SGDClassifier, SGDRegressor):
        monkeypatch.setattr(kind, "fit", keep_the_data(kind.fit))
    verdicts = Counter()
    for name, estimator in FITS:
        model, result = verdict_when_guarded(name, estimator, tmp_path / "fit.json")
        verdicts[str(result.verdict)] += 1
        if result.failures:
            assert {f.check.partition(".")[0] for f in result.failures} <= {"w", "dual"}, estimator
            svms = take_apart(FittedPart("", model, Seen(*data(name)))).svms()
            each = result.facts.get("svms", [{"verdict": "fail"}])
            for svm, own in zip(svms, each, strict=True):
                assert own["verdict"] != "fail" or excess_of(svm.estimator) > 1e-3, estimator
    print(dict(verdicts))
    assert len(FITS) >= 100
    assert verdicts["inconclusive"] <= 0.03 * len(FITS)
