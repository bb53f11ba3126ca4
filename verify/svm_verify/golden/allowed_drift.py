"""How far an answer may move between two certified fits of one problem.

This is the last line of defence: it catches a change that both the fingerprints and the
certificate missed, since a real change of the problem moves the optimum.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf, isfinite, sqrt
from typing import Annotated, Self

import numpy as np
from msgspec import Meta, Struct

from svm_verify.certifying.verdict import Certified
from svm_verify.core.arrays import Floats, Rows
from svm_verify.golden.answers import SCORED_ROWS
from svm_verify.golden.baseline_file import spread_rows
from svm_verify.golden.movement import Movement, Parts
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances import golden as limits
from svm_verify.tolerances.bar import Bar

NotNegative = Annotated[float, Meta(ge=0)]


class Slack(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """How far from the optimum a fit stopped, in its worst pair of classes.

    These are its KKT violation, Σα and duality gap. An infinite `gap` is stored as None.
    """

    violation: NotNegative
    alpha_sum: NotNegative
    gap: NotNegative | None = None

    @classmethod
    def of(cls, result: Certified) -> Self | None:
        """None if the model showed too little to measure it."""
        violation = next((f.measured for f in result.findings if f.check == "dual.kkt"), None)
        if not result.fits or violation is None or not isfinite(violation):
            return None
        gap = max(0.0, *(fit.gap for fit in result.fits))
        alpha_sum = max(float(np.abs(fit.fit.beta).sum()) for fit in result.fits)
        return cls(violation, alpha_sum, gap if isfinite(gap) else None)


@dataclass(frozen=True, eq=False)
class Drift:
    """A certified fit on its training `rows`, which limits where another fit's answer can be."""

    certified: Certified
    slack: Slack | None
    rows: Rows
    has_margin: bool

    def impossible_moves(self, old: Parts, new: Parts, old_slack: Slack | None) -> Iterator[str]:
        """A sentence for labels, and one for scores, if two such fits cannot differ so much."""
        model = self.certified.model
        scores, class_count = model.scores(self.rows), len(model.classes)
        reach = self._reach(scores, old_slack)
        for part in ("labels", "scores"):
            if part in old and old[part].shape != new[part].shape:
                yield f"the {part} have another shape"
                return
        if "labels" in old:
            is_certain = model.scheme.possible(scores, reach).sum(axis=1) == 1
            if count := int(((old["labels"] != new["labels"]) & is_certain).sum()):
                yield f"{count} labels changed at rows that no certified fit could label otherwise"
        if "scores" not in old:
            return
        scored = spread_rows(len(scores), SCORED_ROWS)
        limit = reach[scored].max(axis=1) * max(class_count - 1, 1)
        if class_count > 2:
            # A one-against-rest score counts votes, and a pair near 0 may vote either way.
            limit += (np.abs(scores) <= reach)[scored].sum(axis=1)
        moved = np.abs(new["scores"] - old["scores"]).max(axis=1)
        if not (moved <= limit).all():
            row = int(np.argmax(moved - limit))
            yield (
                f"the score of row {scored[row]} moved by {moved[row]:.1e}; "
                f"two certified fits of one problem differ there by at most {limit[row]:.1e}"
            )

    def _reach(self, scores: Floats, old: Slack | None) -> Floats:
        """How far each row's score can differ between the two fits, for each pair of classes."""
        # The cap stands for the rounding that a pass forgives on top of the KKT violation.
        new, shift, swing = self.slack, self.certified.bar.cap, inf
        if old is not None and new is not None:
            violations = old.violation + new.violation
            root_gaps = sum(inf if own.gap is None else sqrt(own.gap) for own in (old, new))
            apart = limits.weights_apart(violations, old.alpha_sum + new.alpha_sum, root_gaps)
            intervals = (fit.bias_range(fit.residue) for fit in self.certified.fits)
            shift += violations + max(0.0, *(high - low for low, high in intervals))
            swing = apart * _diameter(self.certified.model.kernel, self.rows)
        return limits.scores_apart(scores, swing, shift, has_margin=self.has_margin)


def moves_beyond_scores(
    inner: Sequence[Movement],
    scores: Sequence[Floats | None],
    outer: Movement,
    outer_scores: Floats | None,
    bar: Bar,
    isotonic_move: float | None,
) -> Iterator[str]:
    """A sentence for each answer that follows from the SVMs' scores, and moved more than they did.

    Those are all probabilities, and the labels and scores of the object around the SVMs.
    Once the scores move, an isotonic calibrator is held by its `isotonic_move`.
    """
    score_move = max(
        bar.tol if own is None else limits.share_of_spread(movement.moved.get("scores", 0.0), own)
        for movement, own in zip(inner, scores, strict=True)
    )
    limit = limits.probabilities_apart(score_move, bar.tol)
    moves = [movement.moved.get("probabilities", 0.0) for movement in [*inner, outer]]
    if isotonic_move is not None and score_move:
        moves[-1] = isotonic_move
    if not (moved := np.max(moves)) <= limit:
        yield f"probabilities moved by {moved:.1e}; the SVM's scores explain at most {limit:.1e}"
    if any(movement.moved.keys() & {"scores", "labels"} for movement in inner):
        return  # `certify` has held the outer answers to the new inner ones.
    for part in beyond_rounding(outer, outer_scores, bar):
        yield f"the estimator's {part} changed, though those of its SVM did not"


def beyond_rounding(movement: Movement, scores: Floats | None, bar: Bar) -> list[str]:
    """Which of the scores and labels moved more than one model's do between two machines."""
    allowed = 0.0 if scores is None else limits.same_scores_allowance(scores, bar.tol)
    parts = {"scores": allowed, "labels": 0.0}
    return [part for part, limit in parts.items() if not movement.moved.get(part, 0.0) <= limit]


def _diameter(kernel: Kernel, rows: Rows) -> float:
    """A bound on the distance between two rows in feature space."""
    return sqrt(2) if kernel.name == "rbf" else 2 * sqrt(kernel.largest(rows))
