"""The linear types in real libraries: what the audit finds, and the same by a known answer."""

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from svm_verify import audit

pytestmark = pytest.mark.peers

X, Y = np.array([[0.0, 1], [0, -1], [-2, 0]]), np.array([1, -1, 1])
# Every row lies inside the margin, so (w, b) is a ridge regression of y with the penalty 1/(2C).
ROWS = np.c_[X, np.ones(3)]
OPTIMUM = np.linalg.solve(ROWS.T @ ROWS + np.eye(3) / 20, ROWS.T @ Y)


@pytest.mark.parametrize("svm_type", ["linear-svc", "linear-svr"])
@pytest.mark.parametrize("target", ["sklearn", "liblinear"])
def test_the_core_suite_passes(target, svm_type):
    assert audit(target, type=svm_type, jobs=0)


@pytest.mark.parametrize("seed", range(3))
def test_dlib_is_as_accurate_as_its_objective(seed):
    """It stops at a gap of 1e-4 of its objective, whatever its epsilon is."""
    options = {"type": "linear-svc", "seed": seed, "jobs": 0, "shrink": False}
    assert audit("dlib", approximate=True, tol=1e-4, **options)
    assert all("a tenth of tol" in f.cause for f in audit("dlib", **options).failures)


def test_the_audit_finds_the_stop_after_one_pass():
    assert audit(LinearSVC(dual=True, tol=1e-9), only="equal-gradients", jobs=0).failures
    wide = {"type": "linear-svc", "suite": "stress", "only": "wide-equal-gradients", "jobs": 0}
    assert audit("sklearn", **wide).failures


def test_scikit_learn_stops_after_one_pass_and_liblinear_does_not():
    from liblinear import liblinearutil

    assert (Y * (ROWS @ OPTIMUM) < 1).all()
    assert OPTIMUM[[0, 2]] == pytest.approx([-0.491, 0.006], abs=1e-3)
    fit = LinearSVC(C=10, dual=True, tol=1e-12, random_state=0).fit(X, Y)
    assert fit.n_iter_ == 1
    assert [fit.coef_[0, 0], fit.intercept_[0]] == pytest.approx([-0.396, 0.198], abs=1e-3)
    for _ in range(24):  # Each run draws another order of the rows.
        w, b = liblinearutil.train(Y, X, "-q -s 1 -c 10 -B 1 -e 1e-9").get_decfun()
        assert [*w, b] == pytest.approx(OPTIMUM, abs=1e-6)
