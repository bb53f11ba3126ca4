"""How a wrong bias was computed, given that the coefficients are right."""

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.certificate import Certificate
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.tolerances.bar import Bar, rounding
from svm_verify.tolerances.causes import CHANCE, DUST_SHARE


def bias_cause(certificate: Certificate, bar: Bar) -> Cause:
    bias, right = certificate.fit.bias, certificate.best_bias
    text = f"the coefficients are right but the bias is {bias:.4g}, not {right:.4g}"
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
    r, y, bias = certificate.r, certificate.problem.y, certificate.fit.bias
    # A general QP solver leaves dust in place of zeros, and its user cuts that off.
    support = np.abs(certificate.fit.beta) > DUST_SHARE * certificate.B
    low, high = certificate.bias_interval
    level = bar.level(certificate.S)
    if bias == 0:
        return "it is missing" if certificate.free.any() else "is it 0 when no vector is free?"
    # Anywhere in a wide interval would be too easy a match.
    slack = level + max(low - high, 0.0) / 2
    if abs(bias + certificate.best_bias) <= slack and level < CHANCE * abs(bias):
        return "it is negated (is f = sum - b, as with LIBSVM's rho?)"
    recipes: dict[str, Floats | float] = {
        "it is averaged over all support vectors, bounded ones too": r[support].mean(),
        "it is averaged over all rows": r.mean(),
        "it is computed from signs instead of scores": (y - np.sign(y - r)).mean(),
        "it is taken from a support vector at its bound": r[support & ~certificate.free],
    }
    near = rounding(bar.u, 1 + certificate.S)
    for recipe, values in recipes.items():
        if (np.abs(values - bias) <= near).any() and np.size(values) * near < CHANCE * np.ptp(r):
            return recipe
    return None
