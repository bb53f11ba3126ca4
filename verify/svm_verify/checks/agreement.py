"""Hold every output of a target to one set of scores, and say why one disagrees."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from svm_verify.checks.output_causes import explain_outputs
from svm_verify.checks.outputs import Expected
from svm_verify.core.arrays import Floats, Rows
from svm_verify.core.evidence import NOT_A_CLASS, Evidence
from svm_verify.core.findings import Finding, blame
from svm_verify.core.mistakes import BATCHING, NOT_FINITE, STRANGER, Cause, Mistake
from svm_verify.core.model import Model
from svm_verify.tolerances.causes import ROUGH_SHARE

SMALLEST_BLOCK = 16
SCORING = Cause(Mistake.SCORES, "scoring does not use the coefficients, kernel or rows of the fit")
LABELLING = Cause(
    Mistake.LABELS, "labels do not follow the sign of the scores, or the vote is miscounted"
)
RANKING = Cause(
    Mistake.LAYOUT, "the one-against-rest decision_function does not rank the classes by votes"
)
ROUGH = Cause(Mistake.DIGITS, "the scores are nearly right: are numbers kept to too few digits?")


def judge_against_model(
    model: Model, X: Rows, probes: Rows, evidence: Evidence, expected: Expected
) -> list[Finding]:
    """Rule 2, with the cause of a failure. `X` is the training data, or what is left of it."""
    findings = _judge_each_output(probes, evidence, expected)
    failed = [finding.check for finding in findings if finding.failed]
    if not failed:
        return findings
    if cause := _plain_cause(findings, evidence):
        return blame(findings, cause)

    def agrees(scores: Floats) -> bool:
        rechecked = _judge_each_output(probes, evidence, replace(expected, scores=scores))
        return not any(f.failed for f in rechecked if f.check == failed[0])

    scores = evidence.scores if failed[0] == "scores.batch" else None
    fallback = LABELLING if failed[0].startswith("labels") else SCORING
    if scores is not None:
        error = np.abs(scores - expected.scores)
        if error.max() <= ROUGH_SHARE * np.ptp(expected.scores):
            fallback = ROUGH
        fallback = _long_batch(error > expected.allowance) or fallback
    return blame(findings, explain_outputs(model, X, probes, agrees, scores) or fallback)


def judge_against_batch(probes: Rows, evidence: Evidence, expected: Expected) -> list[Finding]:
    """Without coefficients, the other outputs are held to the scores given in a batch."""
    assert evidence.scores is not None
    expected = replace(expected, scores=evidence.scores, source="its scores in a batch")
    findings = _judge_each_output(probes, evidence, expected)
    cause = _plain_cause(findings, evidence) or LABELLING
    return blame([finding for finding in findings if finding.check != "scores.batch"], cause)


def _long_batch(wrong: NDArray[np.bool_]) -> Cause | None:
    """Scores that are right up to a power of two, and mostly wrong from there on."""
    rows = np.asarray(wrong.any(axis=1))
    first = int(rows.argmax())
    if first < SMALLEST_BLOCK or first.bit_count() != 1 or rows[first:].mean() < 1 / 2:
        return None
    return Cause(Mistake.BATCH, f"a batch is scored rightly only for its first {first} rows")


def _judge_each_output(probes: Rows, evidence: Evidence, expected: Expected) -> list[Finding]:
    findings = []
    for check, scores in [
        ("scores.batch", evidence.scores),
        ("scores.single", evidence.row_scores),
        ("scores.w", scores_of_w(probes, evidence)),
    ]:
        if scores is not None and len(scores):
            findings.append(expected.first(len(scores)).judge_scores(check, scores))
    for check, labels in [
        ("labels.batch", evidence.labels),
        ("labels.single", evidence.row_labels),
        ("labels.ovr", evidence.leaders),
    ]:
        if labels is not None and len(labels):
            findings.append(expected.first(len(labels)).judge_labels(check, labels))
    return findings


def _plain_cause(findings: list[Finding], evidence: Evidence) -> Cause | None:
    """A cause that the pattern of failures shows without any search."""
    failed = {finding.check for finding in findings if finding.failed}
    alone, together = evidence.row_scores, evidence.scores
    if failed == {"labels.ovr"}:
        return RANKING
    if together is not None and not np.isfinite(together).all():
        return NOT_FINITE
    if alone is not None and together is not None and failed & {"scores.batch", "scores.single"}:
        limit = min(f.limit or 0.0 for f in findings if f.check.startswith("scores"))
        if np.abs(alone - together[: len(alone)]).max(initial=0.0) > limit:
            return BATCHING
    if any(check.startswith("scores") for check in failed):
        return None
    if evidence.labels is not None and (evidence.labels == NOT_A_CLASS).any():
        return STRANGER
    return BATCHING if failed == {"labels.single"} and evidence.labels is not None else None


def scores_of_w(probes: Rows, evidence: Evidence) -> Floats | None:
    if evidence.w is None or evidence.bias is None:
        return None
    return np.asarray(probes @ evidence.w + evidence.bias)
