"""The audit of each real library fails where a fault is confirmed, and nowhere else."""

from fnmatch import fnmatch

import numpy as np
import pytest

from svm_verify import audit

pytestmark = pytest.mark.peers

LIBSVM_LIMITS = ["linear-offset-2^13", "rbf-offset-2^27", "rbf-huge-C-2^20"]
# Each pattern must match a failing case, and each failing case a pattern.
FAILURES = {
    "reference": [],
    "sklearn": [*LIBSVM_LIMITS, "zero-weights", "zero-weights-*"],
    "libsvm": LIBSVM_LIMITS,
    "libsvm-file": [*LIBSVM_LIMITS, "rbf-close-rows-*"],
    "e1071": LIBSVM_LIMITS,
    "kernlab": ["linear-offset-2^13", "rbf-offset-2^2?", "rbf-huge-C-2^20"],
    "opencv": ["linear-offset-2^13", "rbf-huge-C-*"],
    "dlib": ["rbf-huge-C-2^20"],
    "onnx": ["poly-degree-7", "linear-offset-*", "*-huge-C-*"],
    "m2cgen": ["rbf-vectors-513"],
}


def failing(target, **options):
    result = audit(target, shrink=False, **options)
    assert any(case["status"] == "pass" for case in result.facts["cases"])
    return {finding.case for finding in result.failures}


@pytest.mark.parametrize(("target", "patterns"), FAILURES.items())
def test_failures_are_the_confirmed_ones(target, patterns):
    cases = failing(target, suite="all")
    assert [case for case in cases if not any(fnmatch(case, p) for p in patterns)] == []
    assert [p for p in patterns if not any(fnmatch(case, p) for case in cases)] == []


@pytest.mark.parametrize(
    ("target", "cases"),
    [
        ("opencv-defaults", {"rbf-slow"}),
        ("weka", {"linear-repeats"}),
        ("ml-svm", {"linear-repeats", "linear-tiny-C"}),
        ("micromlgen", {"linear-separable", "sigmoid-plain"}),
    ],
)
def test_the_core_suite_finds_a_fault_that_touches_many_cases(target, cases):
    assert cases <= failing(target)


def test_intelex_fails_where_a_direct_call_shows_its_faults():
    """Its batch fault just past 256 vectors shows on some processors only."""
    from sklearnex.svm import SVC

    x = np.arange(257.0)[:, None]
    scores = SVC(C=10, gamma=1).fit(x, x[:, 0] % 2).decision_function(x[:4])
    batch_fault = np.abs(scores - [-1, 1, -1, 1]).max() > 0.01
    cases = failing("intelex")
    assert ("rbf-vectors-257" in cases) == batch_fault
    single_rows = {"poly-cubic", "poly-degree-4", "poly-degree-5", "poly-negative-coef0"}
    single_rows |= {"poly-gamma-scale", "poly-three-classes", "sigmoid-shifted"}
    single_rows |= {"poly-clone", "poly-degree-4-reloaded", "sigmoid-shifted-reloaded"}
    single_rows |= {"sigmoid-indefinite", "sigmoid-concave-pair"}
    empty_column = {"linear-empty-sparse", "rbf-empty-sparse"}
    assert cases - {"rbf-vectors-257", "rbf-vectors-513"} == single_rows | empty_column
