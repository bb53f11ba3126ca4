"""How a bias was computed: by a known wrong recipe, or from the true errors of its fit."""

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats
from svm_verify.core.certificate import Certificate
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.suspect import Suspect
from svm_verify.tolerances.bar import FLOAT32_UNIT, Bar, rounding
from svm_verify.tolerances.causes import CHANCE, DUST_SHARE, UNWRITTEN

# Among more rows than this, any number is the mean of some two residuals.
MOST_PAIRED = 60


def bias_cause(certificate: Certificate, bar: Bar, opening: str = "") -> Cause:
    bias, right = certificate.fit.bias, certificate.best_bias
    text = f"{opening}the coefficients are right but the bias is {bias:.4g}, not {right:.4g}"
    if recipe := _recipe(certificate, bar):
        return Cause(Mistake.BIAS, f"{text}: {recipe}", recipe)
    if certificate.free.any():
        return Cause(Mistake.BIAS, f"{text}: it is off by {bias - right:+.2g}")
    low, high = certificate.bias_interval
    interval = f"no vector is free, so it must lie in [{low:.4g}, {high:.4g}]"
    return Cause(Mistake.BIAS, f"{text}: {interval}", "outside its interval")


def _recipe(certificate: Certificate, bar: Bar) -> str | None:
    """Name the known wrong way of computing a bias that gives this one, if there is one.

    Each reads b off the residual r = y − Kβ, which equals b only at a free vector.
    """
    r, bias, level = certificate.r, certificate.fit.bias, bar.level(certificate.S)
    if not np.isfinite(bias):
        if certificate.free.any():
            return "is the sum over the free vectors divided by a count of 0?"
        return "no vector is free, so is it a mean over no rows, or an end of its interval unset?"
    if abs(bias) < UNWRITTEN:
        return "it is missing" if certificate.free.any() else "is it 0 when no vector is free?"
    # Anywhere in a wide interval would be too easy a match.
    low, high = certificate.bias_range(certificate.residue)
    slack = level + max(low - high, 0.0) / 2
    if abs(bias + certificate.best_bias) <= slack and slack < CHANCE * abs(bias):
        return "it is negated (is f = sum - b, as with LIBSVM's rho?)"
    bounded = {
        "taken from a support vector at its bound": r[_support(certificate) & ~certificate.free]
    }
    near = rounding(bar.u, 1 + certificate.S)
    for how, values in (known_biases(certificate) | bounded).items():
        if (np.abs(values - bias) <= near).any() and np.size(values) * near < CHANCE * np.ptp(r):
            return f"it is {how}"
    return None


def known_biases(certificate: Certificate) -> dict[str, float]:
    """What the usual wrong recipes give for these coefficients."""
    r, y, support = certificate.r, certificate.problem.y, _support(certificate)
    return {
        "negated": -certificate.best_bias,
        "missing": 0.0,
        "averaged over all support vectors, bounded ones too": r @ support / max(support.sum(), 1),
        "averaged over all rows": r.mean(),
        "computed from signs instead of scores": (y - np.sign(y - r)).mean(),
    }


def comes_from_its_errors(suspect: Suspect) -> bool:
    """Whether some usual recipe gives the fit's bias from the true residuals of its coefficients.

    If so, the solver held these very coefficients, and its gradient was right for them.
    """
    certificate, near = suspect.certificate, error_rounding(suspect)
    r, bias = certificate.r, certificate.fit.bias
    if not certificate.problem.sums:
        return True
    if suspect.sides:
        below, above = (_usual_levels(certificate, own) - bias for own in suspect.sides)
        if suspect.task.has_labels:  # Dividing by the margin puts each level at the bias.
            return bool(max(np.abs(below).min(), np.abs(above).min()) <= near)
        return bool(np.abs(np.add.outer(below, above)).min() / 2 <= near)
    # Platt's SMO takes it from the two rows of its last step.
    is_few = len(r) <= MOST_PAIRED
    pairs = np.add.outer(r, r).ravel() / 2 if is_few else r[certificate.fit.beta != 0]
    levels = _usual_levels(certificate, np.ones(len(r), bool))
    return bool((np.abs(np.append(pairs, levels) - bias) <= near).any())


def error_rounding(suspect: Suspect) -> float:
    """How far the solver's own errors may be off. It may cache in float32, whatever the bar."""
    return rounding(max(suspect.bar.u, FLOAT32_UNIT), suspect.certificate.magnitude)


def _usual_levels(certificate: Certificate, rows: NDArray[np.bool_]) -> Floats:
    """What the usual recipes for a bias give on those rows."""
    beta, problem, r = certificate.fit.beta, certificate.problem, certificate.r
    inside, below_C = (problem.lo < beta) & (beta < problem.hi), np.abs(beta) < problem.C
    groups = [inside, certificate.free, (beta != 0) & below_C, beta != 0, rows]
    levels = [
        average(r[own & rows])
        for own in groups
        if own[rows].any()
        for average in (np.mean, np.median)
    ]
    middle = sum(certificate.bias_range(0.0, rows)) / 2
    return np.array([*levels, certificate.level(rows), *[middle] * bool(np.isfinite(middle))])


def _support(certificate: Certificate) -> NDArray[np.bool_]:
    """A general QP solver leaves dust in place of zeros, and its user cuts that off."""
    return np.asarray(np.abs(certificate.fit.beta) > DUST_SHARE * certificate.B)
