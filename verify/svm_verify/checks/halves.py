"""Half a model is still judged: a w without its bias, or a bias without its coefficients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svm_verify.checks.against_optimum import judge_outputs
from svm_verify.core.arrays import Floats, Rows, dense
from svm_verify.core.certificate import Certificate
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding
from svm_verify.core.mistakes import Mistake
from svm_verify.core.task import Task
from svm_verify.tolerances.bar import Bar

# exp(−γd²) is below 1e-300 at this many multiples of 1/√γ.
OUT_OF_REACH = 27


def bias_for_w(
    w: Floats, probes: Rows, scores: Floats | None, optimum: Sequence[Certificate]
) -> Floats:
    """The bias in the target's scores, or else the one that best puts free rows on the margin."""
    if scores is not None:
        return np.median(scores - probes @ w, axis=0)
    biases = []
    for column, best in zip(w.T, optimum, strict=True):
        r = (best.problem.y - best.problem.X @ column)[best.free]
        biases.append((r.min() + r.max()) / 2 if r.size else best.fit.bias)
    return np.array(biases)


def judge_lone_bias(
    task: Task, evidence: Evidence, bar: Bar, optimum: Sequence[Certificate]
) -> list[Finding]:
    """The bias is the score where every kernel value is 0. Only a failure is reported."""
    kernel = task.kernel
    if evidence.bias is None or evidence.w is not None:
        return []
    if kernel.name == "rbf" and kernel.gamma > 0:
        point = dense(task.X[:1]).copy()
        point[0, 0] = task.X.max() + OUT_OF_REACH / np.sqrt(kernel.gamma)
    elif kernel.name == "linear":
        point = np.zeros((1, task.X.shape[1]))
    else:
        return []
    findings = judge_outputs(task, point, Evidence(scores=evidence.bias[None]), bar, optimum)
    message = f"the bias is {evidence.bias[0]:.6g}; the optimum's is {optimum[0].fit.bias:.6g}"
    cause = "the bias that it shows is not one that an optimum can have"
    return [
        replace(finding, check="bias.optimum", message=message, mistake=Mistake.BIAS, cause=cause)
        for finding in findings
        if finding.failed
    ]
