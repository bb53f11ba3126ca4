"""Causes that are easily taken for one another."""

import re

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, minimize
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from support.libsvm_models import plain_job
from support.zoo import LOOK_ALIKES
from support.zoo.base import Smo, Svm, is_free
from svm_verify import audit, certify

pytestmark = pytest.mark.filterwarnings("ignore")


def first_cause(target, only="linear-[slobnuw]*", skip="large sparse weights batch"):
    result = audit(target, only=only, skip=skip, jobs=0, shrink=False)
    return result.failures[0].mistake, result.failures[0].cause


@pytest.mark.parametrize("solver", LOOK_ALIKES.values(), ids=LOOK_ALIKES)
def test_faults_that_look_alike_are_told_apart(solver):
    mistake, cause = first_cause(solver, only=solver.shows_in, skip=())
    assert (mistake, solver.words in cause) == (solver.mistake, True), cause


class ErrorsFromSigns(Smo):
    steps = 200

    def solve(self, K, y, C):
        beta, lo, hi = np.zeros(len(y)), np.minimum(0, C * y), np.maximum(0, C * y)
        for _ in range(self.steps):
            r = y - K @ beta
            if (pair := self.pair(r, beta, y, C)) is None:
                break
            i, j = pair
            errors = y - np.sign(y - r + self.bias(r, beta, y, C))
            wanted = max(errors[i] - errors[j], 0) / self.curvature(K, i, j)
            beta[[i, j]] += min(wanted, hi[i] - beta[i], beta[j] - lo[j]) * np.array([1, -1])
        return beta

    def bias(self, r, beta, y, C):
        i, j = self.pair(r, beta, y, C) or (0, 0)
        return (r[i] + r[j]) / 2 if i != j else super().bias(r, beta, y, C)


class StaleErrorCache(Smo):
    """Every other row's error gets only half of each update, and the bias comes from the cache."""

    steps = 2000

    def updated(self, r, change):
        self.cache = r - change * np.resize([1, 0.5], len(r))
        return self.cache

    def bias(self, r, beta, y, C):
        return super().bias(self.cache, beta, y, C)


class StartsAtOne(Smo):
    steps = 2

    def start(self, y, C):
        return y * 1.0


class UnsquaredAndUnbiased(Svm):
    def distances(self, A, B):
        return np.sqrt(super().distances(A, B))

    def bias(self, r, beta, y, C):
        return 0.0


class OtherKernelInTraining(Svm):
    def fit_pair(self, K, y, C):
        return super().fit_pair(K + K**3 / 2 if self.kernel == "rbf" else K, y, C)


@pytest.mark.parametrize(
    ("solver", "words"),
    [
        (ErrorsFromSigns, "sign(f)"),
        (StaleErrorCache, "error cache"),
        (StartsAtOne, "started at 1"),
    ],
)
def test_a_slip_inside_smo_is_not_called_an_early_stop(solver, words):
    assert words in first_cause(solver)[1]


def test_a_gradient_that_is_wrong_only_after_shrinking_points_there():
    class StaleAfterShrinking(StaleErrorCache):
        def fit_pair(self, K, y, C):
            kind = StaleErrorCache if len(y) > 15 else Svm
            return kind.fit_pair(kind(), K, y, C)

    only = "*-separable *-low-C *-unbalanced linear-shrinking"
    assert "If it shrinks" in first_cause(StaleAfterShrinking, only=only, skip=())[1]


def test_two_mistakes_are_both_named():
    mistake, cause = first_cause(UnsquaredAndUnbiased, only="rbf-[slo]*")
    assert (mistake, "not squared" in cause, "missing" in cause) == ("kernel", True, True)


def test_a_kernel_that_is_wrong_only_in_training_is_named():
    assert (
        first_cause(OtherKernelInTraining, only="*-separable *-overlapping *-low-C")[0] == "kernel"
    )


def test_a_general_solver_at_a_loose_tolerance_stopped_early():
    def train(X, y, *, C):
        Q = X @ X.T * np.outer(y, y)
        limits = {"bounds": Bounds(0, C), "constraints": LinearConstraint(y, 0, 0)}
        alpha = minimize(lambda a: a @ Q @ a / 2 - a.sum(), 0 * y, tol=1e-4, **limits).x
        r, free = y - X @ X.T @ (alpha * y), is_free(alpha * (alpha > 1e-5), C)
        return {"alpha": alpha, **({"bias": np.median(r[free])} if free.any() else {})}

    assert first_cause(train)[0] == "stopped-early"


@pytest.mark.parametrize("steps", [2, 10, 30, 50, 70])
def test_an_early_stop_never_suggests_a_tol_that_is_refused_or_not_met(steps):
    job = plain_job("c_svc", max_iter=steps)
    fitted = job.fitted()
    [failure] = certify(fitted, job.X, job.y).failures
    assert failure.mistake == "stopped-early"
    suggested = re.search(r"meet a tol of ([\d.e-]*\d)", failure.cause)
    assert bool(suggested) == (failure.measured < 0.095)
    assert not suggested or certify(fitted, job.X, job.y, tol=float(suggested[1]))


@pytest.mark.parametrize(
    ("bias", "words"),
    [
        (lambda r, b: 0, "missing"),
        (lambda r, b: r.mean(), "all rows"),
        (lambda r, b: b + 0.3, "off by +0.3"),
    ],
)
def test_a_wrong_bias_is_named_from_labels_alone(bias, words):
    def train(X, y, *, C):
        fitted = SVC(C=C, kernel="linear", tol=1e-7).fit(X, y)
        w = fitted.coef_[0]
        b = bias(y - X @ w, fitted.intercept_[0])
        return {"predict": lambda Z: np.where(Z @ w + b > 0, 1, -1)}

    mistake, cause = first_cause(train)
    assert (mistake, words in cause) == ("bias", True)


def test_scores_that_depend_on_their_batch_are_named_without_coefficients():
    def train(X, y, *, C):
        score = SVC(C=C, kernel="linear").fit(X, y).decision_function
        return {"decision": lambda Z: score(Z) - score(Z).mean()}

    assert first_cause(train)[0] == "batch"


def exporter(kernel_values):
    def load(model):
        coef, bias = model.dual_coef_[0], model.intercept_[0]
        return {"decision": lambda Z: kernel_values(model, Z) @ coef + bias}

    return load


@pytest.mark.parametrize("before", [0, 1])
def test_shifted_columns_are_named(before):
    def shifted(model, Z):
        vectors = np.pad(model.support_vectors_, [(0, 0), (before, 1 - before)])
        return rbf_kernel(np.pad(Z, [(0, 0), (1 - before, before)]), vectors, model._gamma)

    assert "shifted by one" in first_cause(exporter(shifted), only="rbf-[slo]*")[1]


def test_the_logistic_function_in_place_of_tanh_is_named():
    def logistic(model, Z):
        return expit(model._gamma * Z @ model.support_vectors_.T + model.coef0)

    assert "logistic" in first_cause(exporter(logistic), only="sigmoid")[1]
