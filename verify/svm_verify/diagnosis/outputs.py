"""Why scores or labels disagree with the model's own coefficients."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from svm_verify.checks.outputs import HeldOutputs
from svm_verify.core.arrays import Floats, Rows, rounded_to
from svm_verify.core.errors import KernelOverflow
from svm_verify.core.evidence import NOT_A_CLASS
from svm_verify.core.mistakes import BATCHING, NOT_FINITE, STRANGER, SWAPPED, Cause, Mistake
from svm_verify.core.model import LinearModel, Model
from svm_verify.diagnosis.kernels import DENSE_CELLS, kernel_mistakes, shifted_columns
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.causes import NEARLY, ROUGH_SHARE, UNEXPLAINED_SHARE

SMALLEST_BLOCK = 16
# Enough to tell one column of scores from another.
FEW_PROBES = 16
# How many of the variants, the first, concern only the sign and the bias.
SIGN_AND_BIAS = 3
SCORING = Cause(
    Mistake.SCORES,
    "its scores are not the sum of its own coefficients times the kernel, plus its bias: "
    "look at the kernel that scoring uses, and at which vectors and coefficients it adds up",
)
CONSTANT = Cause(
    Mistake.SCORES,
    "every row gets the same score: is the sum over the support vectors skipped or lost, "
    "or the kernel constant?",
    "constant",
)
ZERO_AS_LABEL = Cause(Mistake.LABELS, "a label is none of the classes: is sign(0) = 0 returned?")
LABELLING = Cause(
    Mistake.LABELS, "labels do not follow the sign of the scores, or the vote is miscounted"
)
OPPOSITE_LABELS = Cause(
    Mistake.SIGN,
    "the scores are right, but the labels are the opposite: is the test of the sign, "
    "or the vote, the wrong way round?",
)
RANKING = Cause(
    Mistake.LAYOUT, "the one-against-rest decision_function does not rank the classes by votes"
)
CONFIDENCES = Cause(
    Mistake.LAYOUT,
    "a class's one-against-rest score is not its votes plus s / (3(|s| + 1)), "
    "where s sums its pairs' scores",
)
ROUGH = Cause(Mistake.DIGITS, "the scores are nearly right: are numbers kept to too few digits?")
OTHER_W = Cause(Mistake.W, "w is not the sum of the support vectors times their coefficients")

# Each cause, with the scores that it would give.
Variants = Iterator[tuple[Cause, Floats]]


def rescaled(due: Floats, scores: Floats) -> Variants:
    """The multiple of the scores `due` that comes nearest to those seen."""
    if due.any() and (factor := (due * scores).sum() / (due * due).sum()) > NEARLY:
        text = f"the scores are multiplied by {factor:.4g}: are they distances, f / ‖w‖?"
        yield Cause(Mistake.SCORES, text), factor * due


def explain_outputs(held: HeldOutputs, X: Rows) -> Cause:
    """The first mistake in scoring under which the failed output would hold.

    `X` is the training data, from which a wrong gamma or a hidden scaling may derive.
    """
    evidence, expected, model = held.evidence, held.expected, held.model
    check = next(finding.check for finding in held.findings if finding.failed)
    if cause := _plain_cause(held):
        return cause
    if model is None:
        return LABELLING
    scores = evidence.scores if check == "scores.batch" else None
    variants = _variants(model, X, held.probes, scores)
    if has_right_scores := evidence.scores is not None and check.startswith("labels"):
        variants = islice(variants, SIGN_AND_BIAS)  # Its scores show that its kernel is right.
    for cause, variant in variants:
        rechecked = replace(expected, scores=variant).hold(held.probes, evidence, model)
        if not any(finding.failed for finding in rechecked.findings if finding.check == check):
            return OPPOSITE_LABELS if cause is SWAPPED and has_right_scores else cause
    if scores is None:
        return LABELLING if check.startswith("labels") else SCORING
    error = np.abs(scores - expected.scores)
    is_rough = error.max() <= ROUGH_SHARE * np.ptp(expected.scores)
    return _long_batch(error > expected.allowance) or (ROUGH if is_rough else SCORING)


def _long_batch(wrong: NDArray[np.bool_]) -> Cause | None:
    """Scores that are right up to a power of two, and mostly wrong from there on."""
    rows = np.asarray(wrong.any(axis=1))
    # One row may be right by luck, since all free vectors of a class have the same score.
    first = int(rows.argmax()) // 2 * 2
    if first < SMALLEST_BLOCK or first.bit_count() != 1 or rows[first:].mean() < 1 / 2:
        return None
    return Cause(Mistake.BATCH, f"a batch is scored rightly only for its first {first} rows")


def _plain_cause(held: HeldOutputs) -> Cause | None:
    """A cause that the pattern of failures shows without any search."""
    findings, evidence, due = held.findings, held.evidence, held.expected.scores
    failed = {finding.check for finding in findings if finding.failed}
    alone, together = evidence.row_scores, evidence.scores
    if failed == {"scores.w"}:
        return OTHER_W
    if failed <= {"labels.ovr", "scores.ovr"}:
        return RANKING if "labels.ovr" in failed else CONFIDENCES
    if together is not None and not np.isfinite(together).all():
        return NOT_FINITE
    if alone is not None and together is not None and failed & {"scores.batch", "scores.single"}:
        limit = min(f.limit or 0.0 for f in findings if f.check.startswith("scores"))
        if np.abs(alone - together[: len(alone)]).max(initial=0.0) > limit:
            return BATCHING
    if any(check.startswith("scores") for check in failed):
        is_flat = together is not None and not np.ptp(together, axis=0).any()
        return CONSTANT if is_flat and np.ptp(due, axis=0).any() else None
    if evidence.labels is not None and (evidence.labels == NOT_A_CLASS).any():
        clearance = np.abs(due).min(axis=1)
        strangers = clearance[evidence.labels == NOT_A_CLASS]
        return ZERO_AS_LABEL if strangers.max() <= UNEXPLAINED_SHARE * clearance.max() else STRANGER
    return BATCHING if failed == {"labels.single"} and evidence.labels is not None else None


def _variants(model: Model, X: Rows, probes: Rows, scores: Floats | None) -> Variants:
    own = model.scores(probes)
    sums = own - model.bias
    yield SWAPPED, -own
    yield Cause(Mistake.BIAS, "the bias is negated when scoring"), sums - model.bias
    yield Cause(Mistake.BIAS, "the bias is left out when scoring"), sums
    if scores is not None:
        yield from _fitted_variants(own, scores)
    yield from _vector_variants(model, probes)

    def under(kernel: Kernel) -> Floats:
        try:
            return replace(model, kernel=kernel).scores(probes)
        except KernelOverflow:
            return own

    misfit = None if scores is None else lambda kernel: float(np.abs(under(kernel) - scores).max())
    fits_in_memory = (X.shape[0] + probes.shape[0]) * X.shape[1] <= DENSE_CELLS
    shifts = shifted_columns(model.kernel) if fits_in_memory else ()
    for cause, kernel in chain(shifts, kernel_mistakes(model.kernel, X, misfit)):
        yield cause, under(kernel)
    yield Cause(Mistake.SIGN, "the coefficients are negated when scoring"), model.bias - sums


def _fitted_variants(own: Floats, scores: Floats) -> Variants:
    yield Cause(Mistake.SCORES, "the scores are labels: only their sign is returned"), np.sign(own)
    shift = np.median(scores - own, axis=0)
    yield Cause(Mistake.BIAS, f"the bias used for scoring is off by {shift[0]:+.2g}"), own + shift
    yield from rescaled(own, scores)
    if own.shape[1] > 1:
        columns = np.hstack([own, -own])
        few = columns[:FEW_PROBES].T
        nearest = [np.abs(few - column).max(axis=1).argmin() for column in scores[:FEW_PROBES].T]
        text = "the one-against-one scores are in another order, or have another sign"
        yield Cause(Mistake.LAYOUT, text), columns[:, nearest]


def _vector_variants(model: Model, probes: Rows) -> Variants:
    has_vectors = model.vector_count and not isinstance(model, LinearModel)
    ends = [("last", -1), ("first", 0)] if has_vectors else []
    if ends and model.support is not None:  # It may score in the order of the training rows.
        ends += [("last", int(model.support.argmax())), ("first", int(model.support.argmin()))]
    for end, row in ends:
        kept = np.ones((model.vector_count, 1))
        kept[row] = 0
        cause = Cause(Mistake.VECTORS, f"the {end} support vector is left out when scoring", end)
        yield cause, replace(model, coef=model.coef * kept).scores(probes)
    for places in range(1, 7):
        rounded = replace(model, coef=rounded_to(model.coef, places), bias=model.bias.round(places))
        cause = Cause(Mistake.DIGITS, f"too few digits: the model is rounded to {places} decimals")
        yield cause, rounded.scores(probes)
        if isinstance(model.vectors, np.ndarray):
            yield cause, replace(rounded, vectors=rounded_to(model.vectors, places)).scores(probes)
