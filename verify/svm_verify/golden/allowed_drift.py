"""Whether two answers are close enough to be certified fits of one problem.

This stands behind the comparison of the problems and the certificate: it sees what both missed.
"""

from collections.abc import Iterator
from math import inf, isfinite, sqrt
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct

from svm_verify.certifying.certified import Certified
from svm_verify.checks.outputs import possible_labels
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.evidence import Evidence
from svm_verify.formats.models.trained import SvmType
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.golden import scores_apart, weights_apart

NotNegative = Annotated[float, Meta(ge=0)]


class Slack(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """How far from the optimum a fit stopped, in its worst pair. An infinite `gap` is None."""

    violation: NotNegative
    alpha_sum: NotNegative
    gap: NotNegative | None = None

    @classmethod
    def of(cls, result: Certified) -> Self | None:
        if not result.fits:
            return None
        gap = max(fit.gap for fit in result.fits)
        alpha_sum = max(float(np.abs(fit.fit.beta).sum()) for fit in result.fits)
        return cls(result.facts["violation"], alpha_sum, gap if isfinite(gap) else None)


def impossible_moves(
    old: Evidence,
    new: Evidence,
    slack: Slack | None,
    result: Certified,
    rows: Rows,
    scored: Indices,
) -> Iterator[str]:
    """`slack` is the old fit's, and `result` the new one's. Scores are of the rows `scored`."""
    model = result.model
    scores = model.scores(rows)
    reach = _reach(scores, slack, result, rows)
    if old.labels is not None and new.labels is not None and old.labels.shape == new.labels.shape:
        possible = possible_labels(scores, reach, len(model.classes))
        if count := int(((old.labels != new.labels) & (possible.sum(axis=1) == 1)).sum()):
            yield f"{count} labels changed at rows that no certified fit could label otherwise"
    if old.scores is None or new.scores is None:
        return
    if old.scores.shape != new.scores.shape:
        yield "the scores have another shape"
        return
    limit = reach[scored].max(axis=1) * (len(model.classes) - 1)
    if len(model.classes) > 2:
        # A one-against-rest score counts votes, and a pair near its boundary may vote either way.
        limit += (np.abs(scores) <= reach)[scored].sum(axis=1)
    moved = np.abs(new.scores - old.scores).reshape(len(scored), -1).max(axis=1)
    if not (moved <= limit).all():
        row = int(np.argmax(moved - limit))
        yield (
            f"the score of row {scored[row]} moved by {moved[row]:.1e}; "
            f"two certified fits of one problem differ there by at most {limit[row]:.1e}"
        )


def _reach(scores: Floats, old: Slack | None, result: Certified, rows: Rows) -> Floats:
    """For each row and class pair. The cap stands for what a pass forgives beside V."""
    new, shift, swing = Slack.of(result), result.bar.cap, inf
    if old is not None and new is not None:
        violations = old.violation + new.violation
        root_gaps = sum(inf if own.gap is None else sqrt(own.gap) for own in (old, new))
        apart = weights_apart(violations, old.alpha_sum + new.alpha_sum, root_gaps)
        intervals = (fit.bias_range(fit.residue) for fit in result.fits)
        shift += violations + max(0.0, *(high - low for low, high in intervals))
        swing = apart * _diameter(result.model.kernel, rows)
    return scores_apart(scores, swing, shift, has_margin=SvmType(result.facts["type"]).classifies)


def _diameter(kernel: Kernel, rows: Rows) -> float:
    """A bound on the distance between two rows in feature space."""
    return sqrt(2) if kernel.name == "rbf" else 2 * sqrt(kernel.largest(rows))
