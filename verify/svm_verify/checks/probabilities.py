"""Hold the probabilities that a model gives to its scores, and to its calibrator if it has one."""

from collections.abc import Callable, Iterable

import numpy as np

from svm_verify.checks.outputs import Expected
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.evidence import Evidence
from svm_verify.core.findings import Finding, Status, blame, graded, within
from svm_verify.core.link import COUPLING_STOP, Sigmoids
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.core.model import Model
from svm_verify.core.schemes import class_pairs
from svm_verify.tolerances.bar import Bar
from svm_verify.tolerances.probabilities import (
    COUPLING_ERROR,
    probability_allowance,
    probability_rounding,
)

# An order of the columns is read only from classes that label this many probes.
FEWEST_PROBES = 5
# The check that records probabilities in the wrong order, on classes too close to condemn that.
REVERSED = "probabilities.reversed"
COLUMNS = Cause(
    Mistake.PROBABILITY_ORDER, "the columns of probabilities are not in the classes' order"
)
CALIBRATOR_UNUSED = Cause(
    Mistake.PROBABILITIES, "the probabilities do not come from the scores and the stored A and B"
)
NO_DISTRIBUTION = Cause(
    Mistake.PROBABILITIES, "are scores returned, or is the normalisation missing?"
)

# Whether the training rows of two classes are so far apart that a calibrator must tell them.
Separated = Callable[[int, int], bool]


def judge_probabilities(
    model: Model,
    probes: Rows,
    evidence: Evidence,
    bar: Bar,
    separated: Separated = lambda first, second: True,
) -> list[Finding]:
    """Judge `evidence.probabilities`, if there are any, by its scores or else by `model`'s.

    With a stored calibrator every probability has one right value. Without, it can only be held
    to what all calibrators share.
    """
    shown = evidence.probabilities
    if shown is None:
        return []
    findings = blame([judge_distribution(shown)], NO_DISTRIBUTION)
    if findings[0].failed:
        return findings
    expected = Expected.of(model, probes, np.zeros(1), bar.or_single(evidence.single_precision))
    scores, allowance = expected.scores, expected.allowance
    if evidence.scores is not None and np.isfinite(evidence.scores).all():
        scores = evidence.scores
    labels = model.scheme.predict(scores)
    if isinstance(model.link, Sigmoids):
        findings.append(_judge_values(shown, model.link, scores, allowance))
        # Whether the stored sigmoids are reversed is for `judge_calibrator` to say.
        order = _judge_order(shown, labels, lambda first, second: False)
        findings += [order] * (order.check == REVERSED)
    else:
        findings += blame([_judge_order(shown, labels, separated)], COLUMNS)
        if len(model.classes) == 2:
            findings.append(_judge_monotone(shown[:, 1], scores[:, 0], allowance[:, 0]))
    return findings + _judge_logarithms(shown, evidence) + _other_likeliest(shown, evidence.labels)


def probability_notes(findings: Iterable[Finding]) -> list[str]:
    """What a reader must know about a verdict that covers probabilities."""
    own = [finding for finding in findings if finding.check.startswith("probabilities.")]
    if not own:
        return []
    notes = [
        "The quality of calibration was not judged: that takes new data. Unless a calibrator's "
        "held-out rows are known, only a gross fault in it shows, on many well separated rows."
    ]
    if any(finding.check == "probabilities.likeliest" for finding in own):
        notes.append(
            "At some points the likeliest class is not the predicted label. That alone is no "
            "fault: the label follows the sign or vote of the scores, and a calibrator may cross "
            "one half elsewhere. Take both from the probabilities if they must agree."
        )
    return notes


def judge_distribution(shown: Floats) -> Finding:
    """Each row must be free of negative numbers, and sum to 1."""
    error = np.maximum(np.abs(shown.sum(axis=1) - 1), -shown.min(axis=1))
    row = int(error.argmax())
    message = (
        f"the probabilities at probe {row} sum to {shown[row].sum():.6g}, "
        f"and the least is {shown[row].min():.3g}"
    )
    return within("probabilities.sum", error[row], probability_rounding(shown.shape[1]), message)


def _judge_values(shown: Floats, link: Sigmoids, scores: Floats, allowance: Floats) -> Finding:
    allowed = probability_allowance(link.slope, allowance, link.class_count)
    due = nearest_coupling(shown, link, scores, allowed)
    error = np.abs(shown - due)

    def under(limit: Floats) -> Finding:
        row, column = np.unravel_index(np.argmax(error / limit[:, None]), error.shape)
        message = (
            f"probe {row} has the probability {shown[row, column]:.6g} in column {column}; "
            f"its scores and the stored calibrator give {due[row, column]:.6g}"
        )
        return within("probabilities.values", error[row, column], limit[row], message)

    doubt = "the sigmoid is so steep that rounding in the scores could explain this"
    finding = graded(under(np.minimum(allowed, COUPLING_ERROR)), under(allowed), doubt)
    is_permuted = np.abs(np.sort(shown) - np.sort(due)).max() <= COUPLING_ERROR < error.max()
    return blame([finding], COLUMNS if is_permuted else CALIBRATOR_UNUSED)[0]


def nearest_coupling(shown: Floats, link: Sigmoids, scores: Floats, allowed: Floats) -> Floats:
    """For each row, the right answer that is nearest to the one shown.

    Rounding may stop the coupling a sweep earlier or later, and some libraries solve it exactly.
    So every iterate that meets LIBSVM's stopping rule is right.
    """
    best = link.probabilities(scores)
    for p, residual in link.sweeps(scores):
        error = np.abs(best - shown).max(axis=1)
        if (error <= probability_rounding(link.class_count)).all():
            break
        may_stop = residual < COUPLING_STOP / link.class_count + allowed
        nearer = may_stop & (np.abs(p - shown).max(axis=1) < error)
        best[nearer] = p[nearer]
    return best


def _judge_order(shown: Floats, labels: Indices, separated: Separated) -> Finding:
    """Check that the columns of probabilities are in the order of the classes.

    A class must be likelier where it is the label than where another class is.

    A sound calibrator may be reversed on classes that overlap, so only separated ones fail.
    """
    count = shown.shape[1]
    common = np.bincount(labels, minlength=count) >= FEWEST_PROBES
    means = {c: shown[labels == c].mean(axis=0) for c in np.flatnonzero(common).tolist()}
    message = "no column of the probabilities favours another class over its own"
    found = Finding("probabilities.order", Status.PASS, message)
    for pair in class_pairs(count):
        for own, other in (pair, pair[::-1]) if common[list(pair)].all() else ():
            here, there = means[own][own], means[other][own]
            if here <= there:
                message = (
                    f"column {own} of the probabilities averages {here:.3g} where its class is "
                    f"the label, and {there:.3g} where the class of column {other} is"
                )
                if separated(*pair):
                    return Finding("probabilities.order", Status.FAIL, message)
                excuse = "as a sound calibrator's may, on classes that are few or overlap"
                found = Finding(REVERSED, Status.PASS, f"{message}, {excuse}")
    return found


def _judge_monotone(later: Floats, scores: Floats, allowance: Floats) -> Finding:
    """Check that the probability follows the score.

    With two classes, a probability must only rise, or only fall, as the score grows.
    """
    order = np.argsort(scores)
    # Each probe is compared with those whose scores are lower by more than rounding.
    lower = np.searchsorted(scores[order], (scores - 2 * allowance)[order])

    def largest_fall(values: Floats) -> float:
        highest = np.concatenate([[-np.inf], np.maximum.accumulate(values)])
        return float((highest[lower] - values).max(initial=0.0))

    turn = min(largest_fall(later[order]), largest_fall(-later[order]))
    message = f"as the score grows, the probability turns back by {turn:.3g}"
    cause = Cause(Mistake.PROBABILITIES, "the probabilities are not a function of the scores")
    return blame([within("probabilities.monotone", turn, COUPLING_ERROR, message)], cause)[0]


def _judge_logarithms(shown: Floats, evidence: Evidence) -> list[Finding]:
    if evidence.log_probabilities is None:
        return []
    with np.errstate(over="ignore"):
        error = np.abs(np.exp(evidence.log_probabilities) - shown).max()
    message = f"exp(predict_log_proba) differs from predict_proba by {error:.3g}"
    finding = within("probabilities.log", error, probability_rounding(shown.shape[1]), message)
    return blame(
        [finding], Cause(Mistake.PROBABILITIES, "the two methods are computed differently")
    )


def _other_likeliest(shown: Floats, labels: Indices | None) -> list[Finding]:
    """Count the probes whose label is not their likeliest class. It surprises, but is no fault."""
    if labels is None:
        return []
    count = int((shown[np.arange(len(shown)), labels] < shown.max(axis=1)).sum())
    message = f"at {count} of {len(shown)} probes the likeliest class is not the label"
    return [Finding("probabilities.likeliest", Status.PASS, message, count)] if count else []
