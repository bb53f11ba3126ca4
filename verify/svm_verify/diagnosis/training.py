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
from svm_verify.diagnosis.bias import bias_cause
from svm_verify.diagnosis.coefficients import dropped, edited, rounded
from svm_verify.diagnosis.data import other_labels, other_rows, scaled_target
from svm_verify.diagnosis.kernels import kernels_in_training
from svm_verify.diagnosis.progress import explain_progress
from svm_verify.diagnosis.scales import every_setting, normalised_target, scaled_answer
from svm_verify.diagnosis.settings import mistaken_weights
from svm_verify.diagnosis.suspect import Hypotheses, Suspect
from svm_verify.tolerances.bar import DOUBT_FACTOR

DIVISION = Cause(
    Mistake.NOT_FINITE, "a division by zero? Look at η = 0, and at a mean over no rows"
)
NO_LEVEL = Cause(
    Mistake.NOT_FINITE,
    "a division by zero? A start whose sums or gradient are not those that nu requires can leave "
    "no free vector, or no margin, to divide by. Look also at η = 0",
)
UNTRAINED = Cause(
    Mistake.UNTRAINED, "every alpha is 0: no step was taken, or small ones are dropped"
)


def explain_fit(
    placed: Placed, optimum: Sequence[Certificate] | None = None, unverified: Stated | None = None
) -> Cause:
    """The likely mistake behind a fit that fails rule 1. See `diagnose` for `unverified`."""
    suspect = Suspect(placed)
    if suspect.dual.findings[0].check == "dual.finite":
        return NO_LEVEL if placed.task.formulation.shares else DIVISION
    if suspect.certificate.B == 0:
        return suspect.first_that_holds(_tube(suspect)) or UNTRAINED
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
        edited(suspect),
        kernels_in_training(suspect),
        _bias(suspect, clear=False),
        scaled_target(suspect),
        scaled_answer(suspect),
        every_setting(suspect),
        other_rows(suspect) if may_lack_rows else (),
        _rows(suspect),
        dropped(suspect),
    )
    return (
        rounded(suspect)
        or suspect.first_that_holds(hypotheses)
        or _with_a_wrong_bias(suspect)
        or (other_labels(suspect) if by_value else None)
        or (suspect.first_that_holds(_row_bounds(suspect)) if by_value else None)
        or explain_progress(suspect, optimum[suspect.index] if optimum else None)
    )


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

    A regression with no vectors is right for a tube that holds every row.
    """
    return _settings(suspect, {"epsilon": suspect.task.formulation.settings.get("epsilon")})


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
            text = f"behaves as if {name} were {shown.facts[name]:.4g}, not {asked:.4g}: {remark}"
        yield Cause(Mistake(name), text, guess), variant


def _with_C(certificate: Certificate, C: Floats | float) -> Certificate:
    problem = certificate.problem
    lo, hi = np.where(problem.lo < 0, -C, 0.0), np.where(problem.hi > 0, C, 0.0)
    return certificate.restated(lo=lo, hi=hi)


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
            yield Cause(Mistake.OBJECTIVE, text, text), squared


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
