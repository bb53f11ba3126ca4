"""How a wrong bias was computed, given that the coefficients are right."""

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.certificate import Certificate
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.tolerances.bar import Bar, rounding
from svm_verify.tolerances.causes import CHANCE, DUST_SHARE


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
    if bias == 0:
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


def _support(certificate: Certificate) -> NDArray[np.bool_]:
    """A general QP solver leaves dust in place of zeros, and its user cuts that off."""
    return np.asarray(np.abs(certificate.fit.beta) > DUST_SHARE * certificate.B)
