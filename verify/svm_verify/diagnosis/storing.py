"""Tell an answer that was spoilt on its way into the model from one that was never found.

The bias is the witness. A solver reads it off its own coefficients, so a bias that is the optimum's
shows that the solver got there, whatever coefficients the model shows beside it.
"""

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.certificate import Certificate
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.bias import comes_from_its_errors
from svm_verify.diagnosis.suspect import Suspect
from svm_verify.tolerances.causes import CHANCE, SAME_COEFFICIENT, UNWRITTEN


def spoilt_in_storing(suspect: Suspect) -> Cause | None:
    """Name the storing of the coefficients, if the bias is the optimum's and is not theirs."""
    best, own = suspect.optimum, suspect.certificate
    if best is None or not _has_the_bias_of(best, suspect):
        return None
    shown, due = (one.problem.on_data(one.fit.beta) for one in (own, best))
    how = _how_spoilt(shown, due)
    # A feasible fit near the optimum has nearly its bias too, so it must show more than that.
    if (suspect.is_feasible and not how) or comes_from_its_errors(suspect):
        return None
    mistake, words = how or (Mistake.ORDER, "its coefficients are not")
    text = (
        f"its bias is the optimum's, but {words}: the solver converged, so look at how "
        "they are copied from it into the model, and tied to their rows"
    )
    return Cause(mistake, text, words)


def unwritten(numbers: Floats) -> Cause | None:
    """Name memory that was never written, if some number looks like a pointer or a count."""
    odd = numbers[(numbers != 0) & (np.abs(numbers) < UNWRITTEN)]
    if not odd.size:
        return None
    text = (
        f"a coefficient is {odd[0]:.1e}, as memory is that was never written: "
        "is every alpha set at the start, and copied to the model at the end?"
    )
    return Cause(Mistake.COEFFICIENT, text, "unwritten")


def _has_the_bias_of(best: Certificate, suspect: Suspect) -> bool:
    """Whether the two biases agree, more closely than chance or a missing bias would have it."""
    near = suspect.bar.level(best.S)
    is_telling = near < CHANCE * np.ptp(best.r) and abs(best.fit.bias) > 2 * near
    return bool(is_telling and abs(suspect.certificate.fit.bias - best.fit.bias) <= near)


def _how_spoilt(shown: Floats, due: Floats) -> tuple[Mistake, str] | None:
    def same(first: Floats, second: Floats) -> bool:
        return bool(np.allclose(first, second, 0, SAME_COEFFICIENT * np.abs(due).max()))

    kept = ~(np.abs(shown) < UNWRITTEN)
    if not kept.any():
        return Mistake.COEFFICIENT, "it shows no coefficients"
    if same(shown, due):
        return None
    if same(shown[kept], due[kept]):
        return Mistake.COEFFICIENT, "some of its coefficients are missing"
    if same(np.abs(shown), np.abs(due)):
        return Mistake.SIGN, "some of its coefficients have the wrong sign"
    if same(np.sort(shown), np.sort(due)):
        return Mistake.ORDER, "its coefficients are on other rows"
    return None
