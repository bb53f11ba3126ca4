"""Hypotheses in which the model is right, but for other data than it is held to."""

from dataclasses import replace

import numpy as np

from svm_verify.core.columns import Points
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.suspect import Hypotheses, Suspect

NOT_THE_DATA = "this is not the data that the model was trained on"


def scaled_target(suspect: Suspect) -> Hypotheses:
    """The hypothesis that a regression's target was scaled before training.

    A regression's free vectors show the scale and shift of the target that it was trained on.
    """
    rows, task = suspect.screened[suspect.certificate.free[suspect.screened]], suspect.task
    edges = suspect.edges(rows)
    # With no more equations than unknowns, any mistake would fit.
    if not edges.any() or len(rows) <= 4:
        return
    y = task.y[suspect.certificate.problem.data_rows[rows]]
    scores = suspect.placed.model.scores(suspect.data_of(rows))[:, 0]
    factor, shift, _ = np.linalg.lstsq(np.column_stack([y, np.ones(len(y)), edges]), scores)[0]
    text = f"{NOT_THE_DATA}: its target was scaled, to {factor:.4g}·y {shift:+.4g}"
    yield Cause(Mistake.DATA, text), suspect.under(replace(task, y=factor * task.y + shift))


def whole_targets(suspect: Suspect) -> Hypotheses:
    """The hypothesis that a regression's target was cast to integers, as labels are."""
    task = suspect.task
    if not len(task.classes) and (task.y % 1).any():
        cause = Cause(Mistake.DATA, "behaves as if the targets were cast to integers", "whole")
        for whole in (np.trunc, np.round):
            yield cause, suspect.under(replace(task, y=whole(task.y)))


def other_rows(suspect: Suspect) -> Hypotheses:
    """The hypothesis that rows were added to the data after training.

    The model is the optimum of its own support vectors, so the other rows may be additions.
    """
    placed, fits = suspect.placed, [dual.certificate for dual in suspect.placed.posed.duals]
    rows = np.unique(np.concatenate([fit.problem.data_rows[fit.fit.beta != 0] for fit in fits]))
    if not suspect.task.keeps_every_class(rows):
        return
    # A share of the rows changes with them.
    task = suspect.task.subset(rows).with_settings(**dict.fromkeys(suspect.task.formulation.shares))
    points = Points(placed.points.of_vector, placed.points.of_row[rows])
    text = (
        f"{NOT_THE_DATA}, but a superset of it: the model is optimal for its own support "
        "vectors, and only other rows contradict it. If it is the data, training skipped them"
    )
    yield Cause(Mistake.DATA, text), replace(placed, task=task, points=points)


def mixed_labels(suspect: Suspect) -> Hypotheses:
    """The hypothesis that the solver was given the labels that its coefficients' signs show."""
    certificate = suspect.certificate
    problem, beta = certificate.problem, certificate.fit.beta
    if suspect.task.has_labels and (beta * problem.y < 0).any():
        y, C = np.where(beta == 0, problem.y, np.sign(beta)), problem.C * (beta != 0)
        variant = certificate.restated(y=y, lo=np.minimum(y * C, 0), hi=np.maximum(y * C, 0))
        text = (
            "behaves as if some rows had the other class's label in training: look at how the "
            "rows are grouped by class, and given their +1 or -1"
        )
        yield Cause(Mistake.ORDER, text, "labels"), replace(variant, r=variant.r + y - problem.y)


def other_labels(suspect: Suspect) -> Cause | None:
    """Support vectors that pull against their rows' labels."""
    certificate = suspect.certificate
    against = int((certificate.fit.beta * certificate.problem.y < 0).sum())
    if not (against and len(suspect.task.classes)):
        return None
    if against == np.count_nonzero(certificate.fit.beta):
        return Cause(Mistake.SIGN, "the classes are swapped, in the model or in the data")
    text = f"{against:,} support vectors have the other label in the data"
    return Cause(Mistake.DATA, f"{NOT_THE_DATA}: {text}. If it is, their alphas are negative")
