"""What is left when no mistake in the problem explains a fit: how did its solver get there?

A solver that stopped early is feasible, has gained on its start, and knows its own errors. One with
a wrong gradient or error cache believes that it has converged, and its bias shows what it believed.

So many equal alphas at no bound mean that it started there. W < 0, or a bias that no usual recipe
gives from the true errors, means a wrong gradient, error cache or training kernel. It stopped early
if V ≤ 0.1, or if the fit could be the end of an exact step. Otherwise no known mistake fits.
"""

from typing import Any

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.certificate import Certificate
from svm_verify.core.findings import Status
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.suspect import Suspect
from svm_verify.tolerances.bar import FLOAT32_UNIT, rounding
from svm_verify.tolerances.causes import DUST_SHARE
from svm_verify.tolerances.stopping import LOOSEST_TOL
from svm_verify.tolerances.stored import FEWEST_AT_BOUND

# Among more rows than this, any number is the mean of some two residuals.
MOST_PAIRED = 60
CLIPPING = Cause(Mistake.CLIPPING, "alpha leaves its box [0, C]: are the clip ends L and H right?")
EQUALITY = Cause(
    Mistake.EQUALITY,
    "sum(alpha * y) is not kept: one multiplier was clipped after its partner moved, "
    "the start breaks the constraint, or small alphas are dropped",
)
# One such fit may have stopped there by chance. If nearly all do, the audit names `FROM_SIGNS`.
SIGNS_SUFFICE = "signs"
FROM_SIGNS = Cause(
    Mistake.GRADIENT,
    "it stops as soon as no misclassified row can move, with margins still violated: "
    "are the errors computed from sign(f) in place of f?",
)
WRONG_SUM = Cause(Mistake.NU, "the coefficients do not add up to what nu requires")


def explain_progress(suspect: Suspect, optimum: Certificate | None) -> Cause:
    certificate = suspect.certificate
    unmet = {f.check for f in suspect.dual.findings if f.status is not Status.PASS}
    if not unmet:
        return WRONG_SUM
    if start := _start(suspect, "dual.equality" in unmet):
        return start
    if unmet & {"dual.box", "dual.equality"}:
        return CLIPPING if "dual.box" in unmet else EQUALITY
    W, y = certificate.objective, certificate.problem.y
    shortfall = f"W = {W:.6g} is within {certificate.gap:.2g} of the optimum"
    # A nu-SVC's W is in the units of its own margin, so two of them do not compare.
    is_comparable = (
        optimum and np.array_equal(optimum.problem.y, y) and not optimum.problem.per_margin
    )
    if optimum and is_comparable and optimum.objective > max(W, 0):
        shortfall = f"W is {100 * (1 - W / optimum.objective):.2g}% short of the optimum"
    if W < 0 and not suspect.task.formulation.shares:
        text = (
            f"W = {W:.3g} is worse than taking no step: is the gradient or the error cache wrong?"
        )
        return Cause(Mistake.GRADIENT, text)
    if _takes_exact_steps(certificate) and not _knows_its_errors(suspect):
        text = (
            "its bias is none that the true errors of these coefficients give: is its gradient, "
            "error cache or training kernel wrong, or its recipe for the bias?"
        )
        return Cause(Mistake.GRADIENT, text)
    if suspect.violation > LOOSEST_TOL and not _ends_on_a_line_search(suspect):
        return Cause(None, f"no known mistake fits. The fit is feasible, and {shortfall}")
    guess = SIGNS_SUFFICE if _signs_suffice(suspect) else ""
    return Cause(Mistake.STOPPED_EARLY, _stopped_early(suspect, shortfall), guess)


def _stopped_early(suspect: Suspect, shortfall: str) -> str:
    certificate, y = suspect.certificate, suspect.certificate.problem.y
    text = f"feasible but not optimal, as if the solver stopped early: {shortfall}"
    if (tol := 1.05 * suspect.violation) <= LOOSEST_TOL:  # It must be met after rounding too.
        text += f", and it would meet a tol of {tol:.2g}"
    if (np.abs(y) == 1).all() and (y * certificate.e <= suspect.level).all():
        text += ". Every margin is at least 1: is that its only stopping test?"
    return text


def _signs_suffice(suspect: Suspect) -> bool:
    """Whether a fit far from the optimum has no misclassified row whose alpha could grow."""
    certificate = suspect.certificate
    y, may_grow = certificate.problem.y, np.abs(certificate.fit.beta) < certificate.problem.C
    # A nu-SVC's margin is rescaled, so a wrong scale alone can look like this.
    has_margin = suspect.task.has_labels and not suspect.task.formulation.shares
    is_far = has_margin and suspect.violation > LOOSEST_TOL
    return is_far and bool((y * (y - certificate.e) > 0)[may_grow].all())


def _start(suspect: Suspect, is_unbalanced: bool) -> Cause | None:
    """Name a start other than 0, if the fit shows one.

    Several alphas share a value that is no bound, or Σβ is that of equal alphas of 1.
    """
    problem, beta = suspect.certificate.problem, suspect.certificate.fit.beta
    if not suspect.task.has_labels or suspect.task.formulation.shares:
        return None
    inside = np.abs(beta)[(beta != 0) & (np.abs(beta) != problem.C)]
    values, counts = np.unique(inside, return_counts=True)
    is_shared = counts.max(initial=0) >= max(FEWEST_AT_BOUND, len(beta) / 3)
    if is_shared:
        value = values[counts.argmax()]
    elif is_unbalanced and np.isclose(beta.sum(), problem.y.sum()):
        value = 1.0
    else:
        return None
    text = f"behaves as if every alpha started at {value:.4g}: start at 0, which is always feasible"
    return Cause(Mistake.EQUALITY if is_unbalanced else Mistake.START, text, "start")


def _takes_exact_steps(certificate: Certificate) -> bool:
    """Whether it leaves its coefficients exactly at their bounds, as SMO does, with no dust."""
    beta, problem = certificate.fit.beta, certificate.problem
    room = np.minimum(beta - problem.lo, problem.hi - beta)
    return bool((room == 0).any() and not ((room != 0) & (room < DUST_SHARE * certificate.B)).any())


def _knows_its_errors(suspect: Suspect) -> bool:
    """Whether some usual recipe gives the fit's bias from the true residuals."""
    certificate = suspect.certificate
    beta, problem, r = certificate.fit.beta, certificate.problem, certificate.r
    if len(problem.sums) != 1:
        return not problem.sums or _is_between_its_levels(suspect)
    groups = [(problem.lo < beta) & (beta < problem.hi), certificate.free, beta != 0]
    recipes: list[Any] = [
        average(r[own]) for own in groups if own.any() for average in (np.mean, np.median)
    ]
    recipes += [np.mean(certificate.bias_interval), certificate.best_bias, r.mean(), 0.0]
    candidates = np.add.outer(r, r).ravel() / 2 if len(r) <= MOST_PAIRED else r[beta != 0]
    return bool(
        (np.abs(np.append(candidates, recipes) - certificate.fit.bias) <= _near(suspect)).any()
    )


def _is_between_its_levels(suspect: Suspect) -> bool:
    """With two sums, the bias lies midway between the two groups' levels, by some usual recipe."""
    certificate = suspect.certificate
    beta, problem, e = certificate.fit.beta, certificate.problem, certificate.e
    levels = []
    for own in problem.groups:
        rising, falling = own & (beta < problem.hi), own & (beta > problem.lo)
        if not (free := e[own & certificate.free]).size:
            return True
        levels.append([free.mean(), np.median(free), (e[rising].max() + e[falling].min()) / 2])
    return bool((np.abs(np.add.outer(*levels)) / 2 <= _near(suspect)).any())


def _ends_on_a_line_search(suspect: Suspect) -> bool:
    """Whether the fit could be the result of an exact step on a pair of rows.

    An exact step leaves its two rows with equal errors, unless a bound cut it short.
    """
    certificate = suspect.certificate
    beta = certificate.fit.beta
    if (np.abs(beta) >= certificate.problem.C)[beta != 0].any():
        return True
    return bool((np.diff(np.sort(certificate.r[beta != 0])) <= _near(suspect)).any())


def _near(suspect: Suspect) -> Floats | float:
    """The solver's own errors may come from a float32 cache, even where the bar allows none."""
    return rounding(max(suspect.bar.u, FLOAT32_UNIT), suspect.certificate.magnitude)
