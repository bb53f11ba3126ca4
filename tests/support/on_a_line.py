"""Models with one feature and the linear kernel, small enough to solve on paper."""

import numpy as np

from svm_verify.core.evidence import Evidence
from svm_verify.formulations.tasks import make_task


def column(values):
    return np.array(values, float).reshape(len(values), -1)


def task_on(x, y, type="c-svc", **settings):
    return make_task(column(x), y, type=type, kernel="linear", **settings)


def evidence_of(beta, bias, **more):
    """`beta` has an entry for each training row, or a list with one for each column of scores."""
    bias = None if bias is None else np.atleast_1d(bias).astype(float)
    return Evidence(coef=column(beta), support=np.arange(len(beta)), bias=bias, **more)


def not_passed(findings):
    assert all(finding.check and finding.message for finding in findings)
    return {finding.check: finding.status for finding in findings if finding.status != "pass"}
