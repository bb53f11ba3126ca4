"""Why coefficients are not optimal: recheck the fit under each known mistake in training.

Hypotheses with fewer free parameters are tried first, and the first that holds is named.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from svm_verify.checks.placement import Placed
from svm_verify.core.arrays import Floats
from svm_verify.core.certificate import Certificate
from svm_verify.core.evidence import Stated
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.bias import bias_cause, comes_from_its_errors
from svm_verify.diagnosis.coefficients import dropped, edited, left_outside, rounded
from svm_verify.diagnosis.data import (
    mixed_labels,
    other_labels,
    other_rows,
    scaled_target,
    whole_targets,
)
from svm_verify.diagnosis.kernels import kernels_in_training
from svm_verify.diagnosis.progress import explain_progress
from svm_verify.diagnosis.scales import (
    every_setting,
    normalised_target,
    scaled_answer,
    wrong_margin,
)
from svm_verify.diagnosis.settings import mistaken_weights
from svm_verify.diagnosis.storing import spoilt_in_storing
from svm_verify.diagnosis.suspect import Hypotheses, Suspect
from svm_verify.tolerances.bar import DOUBT_FACTOR

DIVISION = Cause(
    Mistake.NOT_FINITE, "a division by zero? Look at η = 0, and at a mean over no rows"
)
NO_LEVEL = Cause(
    Mistake.NOT_FINITE,
    "it found no finite margin or level: does the solver get the right y and a start with the sums "
    "that nu requires, and is each level read rightly off the gradient, even with no free vector?",
)
NO_ROOM = Cause(
    Mistake.UNTRAINED,
    "every coefficient is 0 and the bias is not finite, as when no pair of alphas can move: "
    "does the solver get both signs of y, and bounds above 0?",
)
UNTRAINED = Cause(
    Mistake.UNTRAINED,
    "every coefficient is 0. If no step is taken, look at the first gradient, the choice of the "
    "pair and the tests for a bound. If steps are, the gradient undoes them, or alphas are dropped",
)


def explain_fit(
    placed: Placed, optimum: Sequence[Certificate] | None = None, unverified: Stated | None = None
) -> Cause:
    """The likely mistake behind a fit that fails rule 1. See `diagnose` for `unverified`."""
    suspect = Suspect(placed, optimum)
    if "dual.finite" in suspect.unmet:
        return _not_finite(suspect)
    if suspect.certificate.B == 0:
        return spoilt_in_storing(suspect) or suspect.first_that_holds(_tube(suspect)) or UNTRAINED
    # Indices tie a model to its rows, but vectors alone would fit other data too.
    by_value = unverified is not None and placed.model.support is None
    may_lack_rows = by_value and unverified is not None and unverified.row_count is None
    hypotheses = chain(
        _signs(suspect),
        _bias(suspect, clear=True),
        _weights(suspect),
        normalised_target(suspect),
        _settings(suspect, placed.task.formulation.settings),
        _objectives(suspect),
        _other_bound(suspect),
        edited(suspect),
        _frozen_errors(suspect),
        whole_targets(suspect),
        kernels_in_training(suspect),
        _bias(suspect, clear=False),
        scaled_target(suspect),
        scaled_answer(suspect),
        wrong_margin(suspect),
        every_setting(suspect),
        other_rows(suspect) if may_lack_rows else (),
        _rows(suspect),
        dropped(suspect),
        left_outside(suspect),
        () if by_value else mixed_labels(suspect),
    )
    return (
        rounded(suspect)
        or suspect.first_that_holds(hypotheses)
        or spoilt_in_storing(suspect)
        or _with_a_wrong_bias(suspect)
        or (other_labels(suspect) if by_value else None)
        or (suspect.first_that_holds(_row_bounds(suspect)) if by_value else None)
        or explain_progress(suspect)
    )


def _not_finite(suspect: Suspect) -> Cause:
    """Where a NaN or an infinity arose: in the bias alone, or already in the coefficients."""
    certificate = suspect.certificate
    is_finite = np.isfinite(suspect.coef).all() and np.isfinite(certificate.r).all()
    if not is_finite and (stored := spoilt_in_storing(suspect)):
        return stored
    if is_finite and certificate.B and suspect.holds(certificate.with_bias(certificate.best_bias)):
        return bias_cause(certificate, suspect.bar)._replace(mistake=Mistake.NOT_FINITE)
    if suspect.task.formulation.shares:
        return NO_LEVEL
    return DIVISION if suspect.coef.any() else NO_ROOM


def _with_a_wrong_bias(suspect: Suspect) -> Cause | None:
    """Two mistakes: one in the problem, and a bias that is wrong for that problem too."""
    # The bias takes up one equation, and with two left almost any mistake could fit.
    if suspect.certificate.free.sum() < 4:
        return None
    settings = _settings(suspect, suspect.task.formulation.settings)
    for cause, variant in chain(_weights(suspect), settings, kernels_in_training(suspect, True)):
        assert isinstance(variant, Placed)
        duals = variant.posed.duals
        own = duals[suspect.index if len(duals) > 1 else 0].certificate if duals else None
        if own and suspect.holds(own.with_bias(own.best_bias)):
            second = bias_cause(own, suspect.bar, "under that, ")
            return cause._replace(text=f"two mistakes: {cause.text}; {second.text}", guess="two")
    return None


def _signs(suspect: Suspect) -> Hypotheses:
    coef, certificate = suspect.coef, suspect.certificate
    problem, beta = certificate.problem, certificate.fit.beta
    # At an optimum W ≥ 0, so the coefficients side with the linear term.
    if beta @ problem.y <= 0:
        text = "every score is negated, as when the classes are swapped: does the sign follow the "
        yield (
            Cause(Mistake.SIGN, text + "first row?"),
            suspect.with_column(-coef, -certificate.fit.bias),
        )
        yield Cause(Mistake.SIGN, "the coefficients are negated"), suspect.with_column(-coef)
    if (coef >= 0).all() and (beta > problem.hi).any() and len(beta) == len(suspect.part.y):
        sides = np.ones(suspect.placed.points.of_row.max() + 2)
        sides[suspect.placed.points.of_row[suspect.part.rows]] = suspect.part.y
        text = "alpha * y has one sign only: alpha must be unsigned, and coef signed"
        signed = coef * sides[suspect.placed.points.of_vector]
        yield Cause(Mistake.SIGN, text), suspect.with_column(signed)


def _bias(suspect: Suspect, *, clear: bool) -> Hypotheses:
    """The hypothesis that only the bias is wrong.

    A small change of the bias evens out many small mistakes, so a `clear` one counts more.

    A bias between the crossed ends of its interval is as good as unfinished coefficients allow.
    """
    certificate = suspect.certificate
    low, high = sorted(certificate.bias_range(certificate.residue))
    outside = max(low - certificate.fit.bias, certificate.fit.bias - high)
    if outside > (DOUBT_FACTOR * suspect.level if clear else 0.0) or not certificate.problem.sums:
        yield bias_cause(certificate, suspect.bar), certificate.with_bias(certificate.best_bias)


def _weights(suspect: Suspect) -> Hypotheses:
    for cause, task in mistaken_weights(suspect.task, suspect.index):
        yield cause, suspect.under(task)


def _tube(suspect: Suspect) -> Hypotheses:
    """The hypothesis of another ε, for a model with no vectors.

    A regression with no vectors is right for a tube that holds every row. Some tube always does,
    so its bias must fit too.
    """
    if comes_from_its_errors(suspect):
        yield from _settings(suspect, {"epsilon": suspect.task.formulation.settings.get("epsilon")})


def _settings(suspect: Suspect, stated: dict[str, float | None]) -> Hypotheses:
    """Leave each stated setting to be inferred, and say what the model shows in its place."""
    for name, asked in stated.items():
        if asked is None or name not in suspect.placed.posed.shown:
            continue
        variant = suspect.under(suspect.task.with_settings(**{name: None}))
        if (shown := variant.posed.shown.get(name)) is None:
            continue
        text, guess = f"behaves as if trained with {shown.words}, not {name} = {asked:g}", ""
        if shown.exact and 0 < asked < np.inf:
            ratio = shown.facts[name] / asked
            # A far smaller bound excuses any one coefficient that is unfinished.
            if ratio < 1 / 2 and sum(dual.held_back.sum() for dual in variant.posed.duals) == 1:
                continue
            is_by_rows = np.isclose(ratio * len(suspect.part.y), 1)
            guess = "is it divided by the number of rows?" if is_by_rows else ""
            remark = guess or f"it is off by {ratio - 1:+.1%}"
            if name in suspect.task.formulation.shares:
                remark += ". A solver takes it in as the sum of its starting alphas"
            text = f"behaves as if {name} were {shown.facts[name]:.4g}, not {asked:.4g}: {remark}"
        yield Cause(Mistake(name), text, guess), variant


def _with_C(certificate: Certificate, C: Floats | float) -> Certificate:
    problem = certificate.problem
    lo, hi = np.where(problem.lo < 0, -C, 0.0), np.where(problem.hi > 0, C, 0.0)
    return certificate.restated(lo=lo, hi=hi)


def _other_bound(suspect: Suspect) -> Hypotheses:
    """The hypothesis that a ν-SVR's sums follow from its C, while its alphas have another bound.

    It is the value that most of them share. An alpha that started above it may have stayed there.
    """
    sizes, C = np.abs(suspect.certificate.fit.beta), suspect.task.C
    if not suspect.sides or suspect.task.has_labels or suspect.task.sample_weight is not None:
        return
    values, counts = np.unique(sizes[(sizes > 0) & (sizes != C)], return_counts=True)
    shown = (counts > 1) | (values > C)
    # A bound that equals ν is left to `every_setting`: the two were exchanged.
    shown &= ~np.isclose(values, suspect.task.formulation.settings["nu"] or 0)
    if shown.any():
        bound = values[np.lexsort((values, counts, shown))[-1]]
        text = f"behaves as if the alphas were bounded by {bound:.4g}, not by C = {C:.4g}"
        variant = _with_C(suspect.certificate, np.maximum(sizes, bound))
        yield Cause(Mistake.C, text, "bound"), suspect.with_best_tube(variant)


def _frozen_errors(suspect: Suspect) -> Hypotheses:
    """The hypothesis that the solver's errors never took in the kernel sums."""
    text = (
        "behaves as if its errors stayed as they are at alpha = 0: is the gradient never "
        "updated, or are the kernel values in training all the same?"
    )
    frozen = replace(suspect.certificate, r=suspect.certificate.problem.y)
    yield Cause(Mistake.GRADIENT, text, "frozen"), suspect.with_best_tube(frozen)


def _objectives(suspect: Suspect) -> Hypotheses:
    certificate = suspect.certificate
    problem, beta, bias = certificate.problem, certificate.fit.beta, certificate.fit.bias
    total = float(beta.sum())
    unbalanced = certificate.restated(sums=(total,))
    if bias == 0:
        text = "there is no bias term, so sum(alpha * y) = 0 is not enforced"
        yield Cause(Mistake.OBJECTIVE, text, text), unbalanced
    elif abs(bias - total) <= suspect.level:
        text = "the bias is penalised like a weight, as in LIBLINEAR: that is another objective"
        yield Cause(Mistake.OBJECTIVE, text, text), unbalanced
    if (problem.C > 0).all():
        # A squared loss has no upper bound in the dual, and 1/(2C) added to the diagonal of K.
        text = "behaves as if the loss were squared: that is another objective"
        for diagonal in (1 / (2 * problem.C), 1 / problem.C):
            squared = replace(_with_C(certificate, np.inf), r=certificate.r - diagonal * beta)
            yield Cause(Mistake.OBJECTIVE, text, text), suspect.with_best_tube(squared)


def _rows(suspect: Suspect) -> Hypotheses:
    certificate, count = suspect.certificate, len(suspect.part.rows)
    C, row = certificate.problem.C, np.resize(np.arange(count), len(certificate.e))
    untouched = count - 1 - int(row[certificate.fit.beta != 0].max(initial=0))
    for text, skipped in [
        ("the last row were dropped", row == count - 1),
        ("the first row were dropped", row == 0),
        # Whole blocks are processed and the remainder forgotten.
        *(
            (f"the rows after the first {kept} were dropped", row >= kept)
            for kept in (count // 2**power * 2**power for power in range(3, 11))
            if 0 < count - kept <= untouched
        ),
    ]:
        cause = Cause(Mistake.ROWS, f"behaves as if {text}")
        yield cause, _with_C(certificate, np.where(skipped, 0, C))


def _row_bounds(suspect: Suspect) -> Hypotheses:
    """The hypothesis that the rows were weighted.

    Each support vector that pulls for more could be at a bound of its own.
    """
    certificate = suspect.certificate
    problem, beta = certificate.problem, certificate.fit.beta
    if suspect.task.sample_weight is None:
        bounded = (beta * certificate.e > 0) | (np.abs(beta) > problem.C)
        hi = np.where(bounded & (beta > 0) & (problem.hi > 0), beta, problem.hi)
        lo = np.where(bounded & (beta < 0) & (problem.lo < 0), beta, problem.lo)
        text = "behaves as if rows had different C: if it was trained with weights, give them too"
        yield Cause(Mistake.WEIGHTS, text), certificate.restated(lo=lo, hi=hi)
