"""Judge whatever a target showed, by the strongest rule that its evidence allows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svm_verify.checks.against_optimum import judge_outputs
from svm_verify.checks.agreement import judge_against_batch, judge_against_model, scores_of_w
from svm_verify.checks.causes import explain
from svm_verify.checks.coefficients import Misplaced, betas, check_indices
from svm_verify.checks.halves import bias_for_w, judge_lone_bias
from svm_verify.checks.outputs import Expected
from svm_verify.core.arrays import Rows
from svm_verify.core.certificate import Certificate, judge_coefficients, measure
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Status, any_failed, blame, worst_of_each_check
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.model import Model
from svm_verify.core.problem import Fit
from svm_verify.core.task import Task
from svm_verify.tolerances.bar import Bar

# Where scores show one of these directly, it also explains a failure of the coefficients.
KERNEL_MISTAKES = (Mistake.GAMMA, Mistake.KERNEL, Mistake.SCALING, Mistake.FEATURES)


def judge_evidence(
    task: Task,
    probes: Rows,
    evidence: Evidence,
    bar: Bar,
    optimum: Sequence[Certificate] | None = None,
) -> list[Finding]:
    """Judge a trainer. `optimum`, one certificate a class pair, is needed without coefficients."""
    bar = bar.or_single(evidence.single_precision)
    if evidence.coef is not None:
        findings = _judge_with_coefficients(task, probes, evidence, bar, optimum)
    elif optimum is not None:
        findings = _judge_without_coefficients(task, probes, evidence, bar, optimum)
    else:
        findings = []
    return (findings or [_nothing_to_judge()]) + _changed_input(evidence)


def judge_export(model: Model, probes: Rows, evidence: Evidence, bar: Bar) -> list[Finding]:
    """Judge an exporter or runtime against the model that it was given."""
    bar = bar.or_single(evidence.single_precision)
    S = model.sums(model.vectors, single=bar.single).size.max(axis=0)
    expected = Expected.of(model, probes, S, bar)
    findings = judge_against_model(model, model.vectors, probes, evidence, expected)
    if evidence.labels is not None and len(model.classes) > 2 and not any_failed(findings):
        cause = Cause(Mistake.TIES, "a tied vote must go to the first class, as in the model")
        findings += blame([expected.judge_ties(evidence.labels)], cause)
    return (findings or [_nothing_to_judge()]) + _changed_input(evidence)


def _judge_with_coefficients(
    task: Task, probes: Rows, evidence: Evidence, bar: Bar, optimum: Sequence[Certificate] | None
) -> list[Finding]:
    try:
        certificates = _certificates(task, probes, evidence, bar)
    except Misplaced as error:
        return [error.finding]
    by_pair = [judge_coefficients(certificate, bar) for certificate in certificates]
    dual = worst_of_each_check(finding for findings in by_pair for finding in findings)
    if any(finding.check == "dual.finite" for finding in dual):
        outputs = []
    else:
        outputs = _judge_its_outputs(task, probes, evidence, bar, certificates, optimum)
    if not any_failed(dual):
        return dual + outputs
    for shown in outputs:
        if shown.mistake in KERNEL_MISTAKES and shown.check.startswith("scores") and shown.cause:
            return blame(dual, Cause(shown.mistake, shown.cause)) + outputs
    pair = next(pair for pair, findings in enumerate(by_pair) if any_failed(findings))
    cause = explain(certificates[pair], bar, optimum[pair] if optimum else None)
    return blame(dual, cause) + outputs


def _judge_its_outputs(
    task: Task,
    probes: Rows,
    evidence: Evidence,
    bar: Bar,
    certificates: list[Certificate],
    optimum: Sequence[Certificate] | None,
) -> list[Finding]:
    findings = []
    if evidence.bias is None and evidence.scores is None:
        # Nothing shows the bias, so labels cannot be held to the coefficients.
        findings = judge_outputs(task, probes, evidence, bar, optimum) if optimum else []
        evidence = replace(evidence, labels=None, row_labels=None)
    model, expected = _expected(task, probes, certificates, bar)
    evidence = replace(evidence, bias=model.bias)
    return findings + judge_against_model(model, task.X, probes, evidence, expected)


def _expected(
    task: Task, probes: Rows, certificates: Sequence[Certificate], bar: Bar
) -> tuple[Model, Expected]:
    model = Model.from_fits(task, [certificate.fit for certificate in certificates])
    return model, Expected.of(model, probes, np.array([c.S for c in certificates]), bar)


def _certificates(task: Task, probes: Rows, evidence: Evidence, bar: Bar) -> list[Certificate]:
    """A bias that the target withholds is read off its scores, or else taken at its best."""
    check_indices(task, evidence, bar)
    certificates = [
        measure(pair.problem, Fit(betas(pair, column, evidence, bar), 0.0), single=bar.single)
        for column, pair in enumerate(task.pairs())
    ]
    bias = evidence.bias
    if bias is None and evidence.scores is not None:
        unbiased = Model.from_fits(task, [certificate.fit for certificate in certificates])
        bias = np.median(evidence.scores - unbiased.scores(probes), axis=0)
    elif bias is None:
        bias = np.array([certificate.best_bias for certificate in certificates])
    return [c.with_bias(float(b)) for c, b in zip(certificates, bias, strict=True)]


def _judge_without_coefficients(
    task: Task, probes: Rows, evidence: Evidence, bar: Bar, optimum: Sequence[Certificate]
) -> list[Finding]:
    """Rule 3, and the outputs against each other."""
    findings = judge_lone_bias(task, evidence, bar, optimum)
    if (w := evidence.w) is not None and evidence.bias is None:
        if evidence.scores is None:
            findings += judge_outputs(task, probes, evidence, bar, optimum)
            evidence = replace(evidence, labels=None, row_labels=None)
        evidence = replace(evidence, bias=bias_for_w(w, probes, evidence.scores, optimum))
    if evidence.scores is None:
        evidence = replace(evidence, scores=scores_of_w(probes, evidence))
    findings += judge_outputs(task, probes, evidence, bar, optimum)
    if evidence.scores is None or any_failed(findings):
        return findings
    return findings + judge_against_batch(
        probes, evidence, _expected(task, probes, optimum, bar)[1]
    )


def _nothing_to_judge() -> Finding:
    message = "it showed no coefficients, scores or labels that could be judged"
    return Finding("evidence", Status.INCONCLUSIVE, message)


def _changed_input(evidence: Evidence) -> list[Finding]:
    if not evidence.changed_input:
        return []
    finding = Finding("input.unchanged", Status.FAIL, "it changed the arrays that it was given")
    return blame(
        [finding], Cause(Mistake.INPUT, "X, y or the weights are modified in place: copy them")
    )
