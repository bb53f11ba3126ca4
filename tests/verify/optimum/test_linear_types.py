"""`solve` for the linear types, against scikit-learn run far past its usual tolerance."""

import math

import numpy as np
import pytest
from sklearn.svm import SVC, LinearSVC, LinearSVR

from svm_verify import solve
from svm_verify.core.errors import InputError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3)) + 1
TARGET = X @ [1.0, -2.0, 0.5] + 3 + RNG.normal(size=60)
LABELS = np.digitize(TARGET, [1.5, 3.5])
WEIGHT = RNG.integers(0, 4, 60).astype(float)
TIGHT = {"tol": 1e-10, "max_iter": 10**6, "random_state": 0}
BIASES = [{}, {"intercept_scaling": 3.0}, {"fit_intercept": False}]


@pytest.mark.parametrize("bias", BIASES)
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_classifier_is_liblinears_with_its_way_of_weighting_the_rest(loss, bias):
    settings = {"C": 0.5, "loss": loss, "class_weight": {0: 3.0, 2: 0.5}, **bias}
    ours = solve(X, LABELS, type="linear-svc", sample_weight=WEIGHT, **settings)
    theirs = LinearSVC(**settings, **TIGHT).fit(X, LABELS, WEIGHT)
    assert ours.certified
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=1e-4)


@pytest.mark.parametrize("bias", BIASES)
@pytest.mark.parametrize("epsilon", [0.0, 0.4])
@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
def test_a_regression_is_liblinears(loss, epsilon, bias):
    settings = {"C": 0.5, "loss": loss, "epsilon": epsilon, **bias}
    ours = solve(X, TARGET, type="linear-svr", sample_weight=WEIGHT, **settings)
    theirs = LinearSVR(**settings, **TIGHT).fit(X, TARGET, WEIGHT)
    assert ours.certified
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=1e-4)


def test_a_free_bias_under_the_hinge_is_a_c_svc():
    ours = solve(X, LABELS > 0, type="linear-svc", loss="hinge", intercept_scaling=math.inf)
    theirs = SVC(kernel="linear", tol=1e-8).fit(X, LABELS > 0)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"penalty": "l1"}, "L1 penalty"),
        ({"multiclass": "crammer_singer"}, "Crammer-Singer"),
        ({"loss": "log_loss"}, "logistic"),
        ({"kernel": "rbf"}, "has the linear kernel"),
        ({"intercept_scaling": 0}, "must be positive"),
    ],
)
def test_other_problems_are_refused_by_name(settings, named):
    with pytest.raises(InputError, match=named):
        solve(X, LABELS, type="linear-svc", **settings)
