"""Rule 4 for outputs: why scores or labels disagree with the model's own coefficients."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from svm_verify.checks.kernel_causes import kernel_mistakes
from svm_verify.core.arrays import Floats, Rows
from svm_verify.core.errors import KernelOverflow
from svm_verify.core.mistakes import SWAPPED, Cause, Mistake
from svm_verify.core.model import Model
from svm_verify.kernels.kernel import Kernel

# Each cause, with the scores that it would give.
Variants = Iterator[tuple[Cause, Floats]]


def rescaled(due: Floats, scores: Floats) -> Variants:
    """The multiple of the scores `due` that comes nearest to those seen."""
    if due.any():
        factor = (due * scores).sum() / (due * due).sum()
        text = f"the scores are multiplied by {factor:.4g}: are they distances, f / ‖w‖?"
        yield Cause(Mistake.SCORES, text), factor * due


def explain_outputs(
    model: Model, X: Rows, probes: Rows, agrees: Callable[[Floats], bool], scores: Floats | None
) -> Cause | None:
    """The first mistake whose scores `agrees` accepts. `scores` are the target's, if any."""
    for cause, variant in _variants(model, X, probes, scores):
        if agrees(variant):
            return cause
    return None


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
    for cause, kernel in kernel_mistakes(model.kernel, X, misfit):
        yield cause, under(kernel)
    yield Cause(Mistake.SIGN, "the coefficients are negated when scoring"), model.bias - sums


def _fitted_variants(own: Floats, scores: Floats) -> Variants:
    yield Cause(Mistake.SCORES, "the scores are labels: only their sign is returned"), np.sign(own)
    shift = np.median(scores - own, axis=0)
    yield Cause(Mistake.BIAS, f"the bias used for scoring is off by {shift[0]:+.2g}"), own + shift
    yield from rescaled(own, scores)
    if own.shape[1] > 1:
        columns = np.hstack([own, -own])
        nearest = [np.abs(columns.T - column).max(axis=1).argmin() for column in scores.T]
        text = "the one-against-one scores are in another order, or have another sign"
        yield Cause(Mistake.LAYOUT, text), columns[:, nearest]


def _vector_variants(model: Model, probes: Rows) -> Variants:
    for end, row in (("last", -1), ("first", 0)) if len(model.coef) else ():
        coef = model.coef.copy()
        coef[row] = 0
        cause = Cause(Mistake.VECTORS, f"the {end} support vector is left out when scoring")
        yield cause, replace(model, coef=coef).scores(probes)
    for places in range(1, 7):
        rounded = replace(model, coef=model.coef.round(places), bias=model.bias.round(places))
        cause = Cause(Mistake.DIGITS, f"too few digits: the model is rounded to {places} decimals")
        yield cause, rounded.scores(probes)
        if isinstance(model.vectors, np.ndarray):
            yield cause, replace(rounded, vectors=model.vectors.round(places)).scores(probes)
