"""Hold a model in memory to its own coefficients: its scores, its labels and its attributes."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from svm_verify.adapters.attributes import attribute
from svm_verify.adapters.shapes import as_numbers
from svm_verify.adapters.translate import (
    evidence_from_estimator,
    evidence_from_mapping,
    outputs_of_estimator,
)
from svm_verify.certifying.duals import Posed
from svm_verify.certifying.probes import probes_for
from svm_verify.certifying.training_set import TrainingSet
from svm_verify.checks.agreement import judge_against_model
from svm_verify.checks.calibrator import TrainingRows
from svm_verify.checks.coefficients import Misplaced, check_indices
from svm_verify.checks.outputs import Expected
from svm_verify.checks.probabilities import judge_probabilities
from svm_verify.core.arrays import Indices, Rows, dense
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Status, blame
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.task import Task, make_kernel
from svm_verify.formats.models.trained import SvmType, Trained
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.stored import TRANSFORM_NOISE

SINGLE_ROWS = 4
OTHER_WEIGHTS = Cause(
    Mistake.W, "coef_ is not the sum of the support vectors times their coefficients"
)

Reader = Callable[[Any, Task, Rows, int], Evidence]


def ask(source: Any, task: Task, probes: Rows, read: Reader = evidence_from_estimator) -> Evidence:
    """What a mapping or an object shows."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        read = evidence_from_mapping if isinstance(source, Mapping) else read
        return read(source, task, probes, SINGLE_ROWS)


def judge_answers(
    probes: Rows, evidence: Evidence, data: TrainingSet, posed: Posed, bar: Bar
) -> list[Finding]:
    """Rule 2."""
    if all(shown is None for shown in (evidence.scores, evidence.labels, evidence.w)):
        return []
    expected = _expected(probes, data, posed, bar.or_single(evidence.single_precision))
    findings = judge_against_model(data.model, data.X, probes, evidence, expected)
    separated = TrainingRows(data.model, data.X, data.y, data.weight).separated()
    return findings + judge_probabilities(data.model, probes, evidence, bar, separated)


def _expected(probes: Rows, data: TrainingSet, posed: Posed, bar: Bar) -> Expected:
    return Expected.of(data.model, probes, np.array([dual.bare.S for dual in posed.duals]), bar)


def judge_estimator(
    svm: Any, trained: Trained, data: TrainingSet, posed: Posed, bar: Bar
) -> list[Finding]:
    model = data.model
    # Scoring in blocks tends to lose the last vectors, which a narrow kernel shows only nearby.
    last = np.flatnonzero(np.isin(data.points.of_row, data.points.of_vector[-SINGLE_ROWS:]))
    probes = probes_for(data.X, model.kernel, len(model.coef), last[:SINGLE_ROWS].tolist())
    if not (trained.by_index or sparse.issparse(svm.support_vectors_)):
        probes = dense(probes)
    task = Task(data.X, data.y, model.classes, model.kernel, 1.0)
    if trained.svm_type.classifies:
        evidence = ask(svm, task, probes, outputs_of_estimator)
    elif trained.svm_type is SvmType.ONE_CLASS:
        evidence = ask({"decision": svm.decision_function, "predict": svm.predict}, task, probes)
    else:
        evidence = ask({"decision": svm.predict}, task, probes)
    findings = judge_answers(probes, evidence, data, posed, bar)
    findings += _judge_weights(svm, probes, data, posed, bar)
    return findings + _automatic_gamma(svm, data) + _shifted_indices(trained, data, task, bar)


def _judge_weights(
    svm: Any, probes: Rows, data: TrainingSet, posed: Posed, bar: Bar
) -> list[Finding]:
    """A linear model's `coef_` is what gets read and exported, though `predict` may not use it."""
    model = data.model
    w = attribute(svm, "coef_") if model.kernel.name == "linear" and len(model.coef) else None
    if w is None:
        return []
    w = sparse.csr_array(w) if sparse.issparse(w) else np.atleast_2d(as_numbers(w, "coef_"))
    if w.shape != (due := (len(model.bias), probes.shape[1])):
        finding = Finding("scores.w", Status.FAIL, f"coef_ has the shape {w.shape}, not {due}")
    else:
        # With more than two classes, scikit-learn's pairs are positive for the earlier class.
        scores = (1 if len(model.bias) == 1 else -1) * dense(probes @ w.T) + model.bias
        expected = _expected(probes, data, posed, bar.or_single(w.dtype == np.float32))
        finding = expected.judge_scores("scores.w", scores)
    return blame([finding], OTHER_WEIGHTS)


def _automatic_gamma(svm: Any, data: TrainingSet) -> list[Finding]:
    """It depends on every row, so it can show other data where the vectors do not."""
    word, kernel = str(getattr(svm, "gamma", None)), data.model.kernel
    if word not in ("scale", "auto") or "gamma" not in kernel.parameters:
        return []
    due = [make_kernel(data.X, "rbf", word, sample_weight=w).gamma for w in (data.weight, None)]
    if np.isclose(due, kernel.gamma, rtol=TRANSFORM_NOISE, atol=0).any():
        return []
    message = f'its gamma is {kernel.gamma:.6g}, but "{word}" gives {due[1]:.6g} on this data'
    cause = "this is not the data or the weights that it was trained on, or its formula is another"
    return [Finding("model.gamma", Status.INCONCLUSIVE, message, cause=cause, mistake=Mistake.DATA)]


def _shifted_indices(trained: Trained, data: TrainingSet, task: Task, bar: Bar) -> list[Finding]:
    """The rows may come in any order, so indices are judged only where their fault is certain."""
    model = data.model
    if trained.by_index or model.support is None:
        return []

    def fault_of(support: Indices) -> Finding | None:
        weighted = replace(task, sample_weight=data.weight)
        try:
            check_indices(weighted, Evidence(support=support, vectors=model.vectors), bar)
        except Misplaced as error:
            return error.finding
        return None

    fault = fault_of(model.support)
    mended = (model.support - 1, np.flatnonzero(data.weight).take(model.support, mode="clip"))
    return [fault] if fault and not all(map(fault_of, mended)) else []
