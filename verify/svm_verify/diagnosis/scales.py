"""Hypotheses in which the solver is right, but works on another scale or with other settings."""

import numpy as np

from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.suspect import Hypotheses, Suspect

# The settings that are in the units of a regression's target.
IN_TARGET_UNITS = ("C", "epsilon")
FEW_VECTORS = 4


def normalised_target(suspect: Suspect) -> Hypotheses:
    """Training on a target divided by s, and scaling the answer back, multiplies C and ε by s."""
    task, settings = suspect.task, suspect.task.formulation.settings
    if len(task.classes) or task.formulation.inferred or not np.ptp(task.y):
        return
    scales = {"standardised": [task.y.std(), task.y.std(ddof=1)], "put in [0, 1]": [np.ptp(task.y)]}
    for how, own in scales.items():
        text = f"behaves as if the target were {how} for training, which changes what C means"
        for scale in own:
            scaled = {name: scale * settings[name] for name in IN_TARGET_UNITS if name in settings}
            yield Cause(Mistake.SCALING, text, text), suspect.under(task.with_settings(**scaled))


def scaled_answer(suspect: Suspect) -> Hypotheses:
    """The coefficients and the bias share a stray factor. Their sum or the margin shows it."""
    certificate = suspect.certificate
    problem, fit, free = certificate.problem, certificate.fit, certificate.free
    scores, total = (problem.y - certificate.e)[free], float(fit.beta.sum())
    if problem.sums and problem.sums[0] and total:
        factor = problem.sums[0] / total
        how = "is it normalised so that its alphas sum to 1?" if np.isclose(total, 1) else ""
    elif suspect.task.has_labels and scores.any():
        factor = float(scores @ problem.y[free] / (scores @ scores))
        how = "is it not divided by its margin?" if "C" not in suspect.placed.posed.shown else ""
    else:
        return
    # A few unfinished coefficients are often a multiple of the optimum's by chance.
    if factor > 0 and (how or np.count_nonzero(fit.beta) > FEW_VECTORS):
        text = f"the coefficients and the bias are all {1 / factor:.4g} times what they should be"
        cause = Cause(Mistake.COEFFICIENT, f"{text}: {how}" if how else text, "scaled")
        yield cause, suspect.with_column(factor * suspect.coef, factor * fit.bias)


def wrong_margin(suspect: Suspect) -> Hypotheses:
    """A nu-SVC converged, but misread the levels of its classes, which give its margin and bias."""
    if not (suspect.sides and suspect.task.has_labels):
        return
    below, above = (suspect.certificate.level(own) for own in suspect.sides)
    if (margin := 1 - (above - below) / 2) > 0:
        text = (
            f"the coefficients are right but for a factor of {margin:.4g}, so the solver "
            "converged: look at how the margin and the bias are read off each class's gradient"
        )
        variant = suspect.with_column(suspect.coef / margin, (above + below) / 2 / margin)
        yield Cause(Mistake.BIAS, text, "margin"), variant


def every_setting(suspect: Suspect) -> Hypotheses:
    """Several settings are wrong at once, as when they are passed in another order."""
    stated = suspect.task.formulation.settings
    names = [name for name in suspect.placed.posed.shown if stated.get(name) is not None]
    if len(names) < 2:
        return
    variant = suspect.under(suspect.task.with_settings(**dict.fromkeys(names)))
    shown = variant.posed.shown
    # A far smaller bound excuses any one coefficient that is unfinished.
    if sum(dual.held_back.sum() for dual in variant.posed.duals) > 1:
        seen = " and ".join(shown[name].words for name in names)
        asked = " and ".join(f"{name} = {stated[name]:g}" for name in names)
        text = f"behaves as if trained with {seen}, not {asked}: are they passed in their places?"
        yield Cause(Mistake(names[0]), text, "every setting"), variant
