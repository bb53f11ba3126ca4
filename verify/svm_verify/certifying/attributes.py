"""Hold an estimator's other attributes to the data: its automatic gamma, indices and offset."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from svm_verify.adapters.attributes import attribute
from svm_verify.adapters.shapes import OutputError
from svm_verify.adapters.translate import check_raw_scores, require_equal
from svm_verify.checks.attributes import UNFILLED
from svm_verify.checks.judge import Judgement
from svm_verify.checks.placement import Misplaced, check_indices
from svm_verify.core.arrays import Indices, dense
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Status, any_failed, because
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.task import Task
from svm_verify.formulations.tasks import make_kernel
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.stored import TRANSFORM_NOISE

SKIPS_ZERO_WEIGHTS = (
    "Its support_ does not count rows of weight 0, as scikit-learn's does not. That changes no "
    "prediction, but X[support_] is not its support vectors."
)


def automatic_gamma(svm: Any, task: Task) -> list[Finding]:
    """Check a gamma of "scale" or "auto" against this data.

    It depends on every row, so it can show other data where the vectors do not.
    """
    word, kernel = str(getattr(svm, "gamma", None)), task.kernel
    if word not in ("scale", "auto") or "gamma" not in kernel.parameters:
        return []
    weights = [None] if task.sample_weight is None else [None, task.sample_weight]
    due = [make_kernel(task.X, "rbf", word, sample_weight=weight).gamma for weight in weights]
    if np.isclose(due, kernel.gamma, rtol=TRANSFORM_NOISE, atol=0).any():
        return []
    message = f'its gamma is {kernel.gamma:.6g}, but "{word}" gives {due[0]:.6g} on this data'
    text = "this is not the data or the weights that it was trained on, or its formula is another"
    return [
        because(Finding("model.gamma", Status.INCONCLUSIVE, message), Cause(Mistake.DATA, text))
    ]


def raw_scores(svm: Any, judgement: Judgement) -> list[Finding]:
    """A one-class model's `offset_` is its negated bias, and `score_samples` its scores without."""
    offset, evidence = attribute(svm, "offset_"), judgement.evidence
    if offset is None or any_failed(judgement.findings):
        return []
    is_dense = isinstance(attribute(svm, "support_vectors_"), np.ndarray)
    try:
        with warnings.catch_warnings(action="ignore"):
            check_raw_scores(
                svm, dense(judgement.probes) if is_dense else judgement.probes, evidence
            )
        if hasattr(svm, "intercept_") and evidence.bias is not None:
            require_equal(-evidence.bias, offset, "−intercept_ and offset_")
    except OutputError as error:
        return [because(Finding("model.attributes", Status.FAIL, str(error)), UNFILLED)]
    return []


def support_indices(task: Task, evidence: Evidence, bar: Bar) -> tuple[list[Finding], list[str]]:
    """Findings and notes on indices that come beside vectors.

    The rows may be in any order, so indices fail only where their fault is certain.
    """
    support = evidence.support

    def name_the_vectors(indices: Indices) -> bool:
        try:
            check_indices(task, replace(evidence, support=indices), bar)
        except Misplaced:
            return False
        return True

    if support is None or evidence.vectors is None or name_the_vectors(support):
        return [], []
    if name_the_vectors(np.flatnonzero(task.weight).take(support, mode="clip")):
        return [], [SKIPS_ZERO_WEIGHTS]
    if not name_the_vectors(support - 1):
        return [], []
    finding = Finding("support.rows", Status.FAIL, "its indices name the rows after its vectors")
    return [because(finding, Cause(Mistake.INDICES, "the indices start at 1"))], []
