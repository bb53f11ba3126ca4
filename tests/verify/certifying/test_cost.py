"""A model that does not pass is measured against the optimum."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from support.libsvm_models import TYPES, plain_job
from support.wrong_models import mistakes
from svm_verify import certify, solve

pytestmark = pytest.mark.filterwarnings("ignore:Solver terminated early")


def test_unscaled_features_fail_with_their_cost_and_the_remedy():
    X, y = (part[:250] for part in load_breast_cancer(return_X_y=True))
    fitted, best = SVC(kernel="linear").fit(X, y), solve(X, y, kernel="linear")
    result = certify(fitted, X, y)
    assert (result.verdict, mistakes(result)) == ("fail", {"accuracy"})
    assert "the features are unscaled" in result.failures[0].cause
    cost, change = result.facts["cost"], fitted.decision_function(X) - best.decision_function(X)
    assert cost["score_change"] == pytest.approx(np.abs(change).max())
    assert cost["labels_changed"] == (fitted.predict(X) != best.predict(X)).sum()
    hinge = np.maximum(0, 1 - (2 * y - 1) * fitted.decision_function(X)).sum()
    assert cost["excess"] == pytest.approx(
        ((fitted.coef_**2).sum() / 2 + hinge) / best.objective - 1
    )


@pytest.mark.parametrize("svm_type", TYPES)
def test_the_cost_falls_as_the_solver_goes_on(svm_type):
    jobs = [plain_job(svm_type, max_iter=steps) for steps in (8, 40)]
    early, late = (certify(job.fitted(), job.X, job.y).facts["cost"] for job in jobs)
    assert early["excess"] > late["excess"] > 0
    assert early["score_change"] > late["score_change"] > 0


@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR, OneClassSVM])
def test_a_pass_is_not_measured_and_a_small_cost_does_not_clear_a_fail(kind):
    _, X, y, _ = plain_job("c_svc")
    fitted = kind(tol=1e-6).fit(X, y)
    assert "cost" not in certify(fitted, X, y).facts
    fitted.intercept_ += 0.005
    result = certify(fitted, X, y)
    assert result.verdict == "fail"
    assert result.facts["cost"]["score_change"] == pytest.approx(0.005, rel=0.01)


@pytest.mark.parametrize("shows", ["decision", "predict"])
@pytest.mark.parametrize(("shift", "verdict"), [(0.0, "pass"), (0.1, "fail")])
def test_outputs_alone_are_settled_on_large_data(shows, shift, verdict):
    X, y = make_classification(1500, 6, flip_y=0.1, random_state=0)
    fitted = SVC(gamma=0.5).fit(X, y)

    def answer(Z):
        scores = fitted.decision_function(Z) + shift
        return scores if shows == "decision" else (scores > 0) * 1

    assert certify({shows: answer}, X, y, C=1, gamma=0.5).verdict == verdict
