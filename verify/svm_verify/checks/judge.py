"""Judge whatever a target showed, by the strongest rule that its evidence allows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svm_verify.arrays import Floats, Rows
from svm_verify.certificate import Certificate, judge_coefficients, measure
from svm_verify.checks.bounds import judge_outputs
from svm_verify.checks.causes import explain
from svm_verify.checks.coefficients import Misplaced, betas, check_indices
from svm_verify.checks.mistakes import Cause, blame
from svm_verify.checks.output_causes import explain_outputs
from svm_verify.checks.outputs import Expected
from svm_verify.evidence import NOT_A_CLASS, Evidence
from svm_verify.findings import Finding, Status, worst_of_each_check
from svm_verify.model import Model
from svm_verify.problem import Fit
from svm_verify.task import Task
from svm_verify.tolerances.bar import Bar

# Where scores show one of these directly, it also explains a failure of the coefficients.
KERNEL_MISTAKES = ("gamma", "kernel", "scaling", "features")
BATCHING = Cause("batch", "a row scores differently in a batch than alone")
STRANGER = Cause("labels", "a label is none of the classes: is sign(0) = 0 returned?")
LABELLING = Cause(
    "labels", "labels do not follow the sign of the scores, or the vote is miscounted"
)


def judge_evidence(
    task: Task,
    probes: Rows,
    evidence: Evidence,
    bar: Bar,
    optimum: Sequence[Certificate] | None = None,
) -> list[Finding]:
    """Judge a trainer. `optimum`, one certificate a class pair, is needed without coefficients."""
    bar = replace(bar, single=bar.single or evidence.single_precision)
    if evidence.coef is not None:
        findings = _judge_with_coefficients(task, probes, evidence, bar, optimum)
    elif optimum is not None:
        findings = _judge_without_coefficients(task, probes, evidence, bar, optimum)
    else:
        findings = []
    return (findings or [_nothing_to_judge()]) + _changed_input(evidence)


def judge_export(model: Model, probes: Rows, evidence: Evidence, bar: Bar) -> list[Finding]:
    """Judge an exporter or runtime against the model that it was given."""
    bar = replace(bar, single=bar.single or evidence.single_precision)
    S = model.sums(model.vectors, single=bar.single).size.max(axis=0)
    expected = Expected.of(model, probes, S, bar)
    findings = judge_against_model(model, model.vectors, probes, evidence, expected)
    if evidence.labels is not None and len(model.classes) > 2 and not _any_failed(findings):
        cause = Cause("ties", "a tied vote must go to the first class, as in the model")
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
    elif evidence.bias is None and evidence.scores is None:
        # Nothing shows the bias, so labels cannot be held to the coefficients.
        outputs = judge_outputs(task, probes, evidence, bar, list(optimum)) if optimum else []
    else:
        model = Model.from_fits(task, [certificate.fit for certificate in certificates])
        expected = Expected.of(model, probes, np.array([c.S for c in certificates]), bar)
        outputs = judge_against_model(model, task.X, probes, evidence, expected)
    if not _any_failed(dual):
        return dual + outputs
    for shown in outputs:
        if shown.mistake in KERNEL_MISTAKES and shown.check.startswith("scores") and shown.cause:
            return blame(dual, Cause(shown.mistake, shown.cause)) + outputs
    pair = next(pair for pair, findings in enumerate(by_pair) if _any_failed(findings))
    cause = explain(certificates[pair], bar, optimum[pair] if optimum else None)
    return blame(dual, cause) + outputs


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


def judge_against_model(
    model: Model, X: Rows, probes: Rows, evidence: Evidence, expected: Expected
) -> list[Finding]:
    """Rule 2, with the cause of a failure. `X` is the training data, or what is left of it."""
    findings = _rule_2(probes, evidence, expected)
    failed = [finding.check for finding in findings if finding.failed]
    if not failed:
        return findings
    if cause := _plain_cause(findings, evidence):
        return blame(findings, cause)

    def agrees(scores: Floats) -> bool:
        rechecked = _rule_2(probes, evidence, replace(expected, scores=scores))
        return not any(f.failed for f in rechecked if f.check == failed[0])

    scores = evidence.scores if failed[0] == "scores.batch" else None
    fallback = (
        LABELLING
        if failed[0].startswith("labels")
        else Cause("scores", "scoring does not use the coefficients, kernel or rows of the fit")
    )
    return blame(findings, explain_outputs(model, X, probes, agrees, scores) or fallback)


def _rule_2(probes: Rows, evidence: Evidence, expected: Expected) -> list[Finding]:
    findings = []
    for check, scores in [
        ("scores.batch", evidence.scores),
        ("scores.single", evidence.row_scores),
        ("scores.w", _scores_of_w(probes, evidence)),
    ]:
        if scores is not None and len(scores):
            findings.append(expected.first(len(scores)).judge_scores(check, scores))
    for check, labels in [
        ("labels.batch", evidence.labels),
        ("labels.single", evidence.row_labels),
    ]:
        if labels is not None and len(labels):
            findings.append(expected.first(len(labels)).judge_labels(check, labels))
    return findings


def _plain_cause(findings: list[Finding], evidence: Evidence) -> Cause | None:
    """A cause that the pattern of failures shows without any search."""
    failed = {finding.check for finding in findings if finding.failed}
    alone, together = evidence.row_scores, evidence.scores
    if alone is not None and together is not None and failed & {"scores.batch", "scores.single"}:
        limit = min(f.limit or 0.0 for f in findings if f.check.startswith("scores"))
        if np.abs(alone - together[: len(alone)]).max(initial=0.0) > limit:
            return BATCHING
    if any(check.startswith("scores") for check in failed):
        return None
    if evidence.labels is not None and (evidence.labels == NOT_A_CLASS).any():
        return STRANGER
    return BATCHING if failed == {"labels.single"} and evidence.labels is not None else None


def _judge_without_coefficients(
    task: Task, probes: Rows, evidence: Evidence, bar: Bar, optimum: Sequence[Certificate]
) -> list[Finding]:
    """Rule 3, and the outputs against each other."""
    if evidence.scores is None:
        evidence = replace(evidence, scores=_scores_of_w(probes, evidence))
    if evidence.scores is None and evidence.labels is None:
        return []
    findings = judge_outputs(task, probes, evidence, bar, list(optimum))
    if evidence.scores is None or _any_failed(findings):
        return findings
    best = Model.from_fits(task, [certificate.fit for certificate in optimum])
    expected = Expected.of(best, probes, np.array([c.S for c in optimum]), bar)
    expected = replace(expected, scores=evidence.scores, source="its scores in a batch")
    mutual = _rule_2(probes, evidence, expected)
    cause = _plain_cause(mutual, evidence) or LABELLING
    return findings + blame([f for f in mutual if f.check != "scores.batch"], cause)


def _scores_of_w(probes: Rows, evidence: Evidence) -> Floats | None:
    if evidence.w is None or evidence.bias is None:
        return None
    return np.asarray(probes @ evidence.w + evidence.bias)


def _any_failed(findings: list[Finding]) -> bool:
    return any(finding.failed for finding in findings)


def _nothing_to_judge() -> Finding:
    message = "it showed no coefficients, scores or labels that could be judged"
    return Finding("evidence", Status.INCONCLUSIVE, message)


def _changed_input(evidence: Evidence) -> list[Finding]:
    if not evidence.changed_input:
        return []
    finding = Finding("input.unchanged", Status.FAIL, "it changed the arrays that it was given")
    return blame([finding], Cause("input", "X, y or the weights are modified in place: copy them"))
