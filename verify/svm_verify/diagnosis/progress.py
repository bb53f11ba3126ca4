"""What is left when no mistake in the problem explains a fit: how did its solver get there?

The bias tells. If the true errors of the coefficients give it, the solver knew where it was: an
infeasible fit then comes from a wrong start or step, and a feasible one from a stop that came too
soon. If they do not, the solver worked on other numbers than the model and the task show.
"""

import numpy as np

from svm_verify.core.certificate import Certificate
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.diagnosis.bias import comes_from_its_errors, error_rounding
from svm_verify.diagnosis.storing import unwritten
from svm_verify.diagnosis.suspect import Suspect
from svm_verify.tolerances.causes import DUST_SHARE
from svm_verify.tolerances.stopping import LOOSEST_TOL
from svm_verify.tolerances.stored import FEWEST_AT_BOUND

# Any one step gives two rows the same error, so it takes more to show that the free ones converged.
FEWEST_SETTLED = 3
CLIPPING = Cause(
    Mistake.CLIPPING,
    "alpha leaves its box [0, C]: are the clip ends L and H right, and is the start inside?",
)
EQUALITY = Cause(
    Mistake.EQUALITY,
    "sum(alpha * y) is not kept: one multiplier was clipped after its partner moved, "
    "the start breaks the constraint, or small alphas are dropped",
)
NU_SUMS = Cause(
    Mistake.EQUALITY,
    "the alphas do not have the sums that nu requires, within their bounds: does the start have "
    "them, and does each step keep them, by moving two alphas of one side and clipping both?",
)
MIXED_UP = Cause(
    Mistake.ORDER,
    "the coefficients are infeasible, and its bias was not computed from them on these rows: "
    "do rows, labels and alphas stay together on their way into the solver, through any "
    "reordering, and back into the model?",
)
OTHER_ERRORS = (
    "its gradient or error cache wrong, or the kernel values, rows or targets that go into it?"
)
# One such fit may have stopped there by chance. If nearly all do, the audit names `FROM_SIGNS`.
SIGNS_SUFFICE = "signs"
FROM_SIGNS = Cause(
    Mistake.GRADIENT,
    "it stops as soon as no misclassified row can move, with margins still violated: "
    "are the errors computed from sign(f) in place of f?",
)


def explain_progress(suspect: Suspect) -> Cause:
    """The part of the solver that a fit points to, when no other problem has it as its optimum."""
    certificate, optimum = suspect.certificate, suspect.optimum
    if not suspect.unmet:
        return NU_SUMS
    is_lost = _takes_exact_steps(certificate) and not comes_from_its_errors(suspect)
    if not suspect.is_feasible:
        return unwritten(suspect.coef) or _start(suspect) or _infeasible(suspect, is_lost)
    if start := _start(suspect):
        return start
    W, y = certificate.objective, certificate.problem.y
    shortfall = f"W = {W:.6g} is within {certificate.gap:.2g} of the optimum"
    # A nu-SVC's W is in the units of its own margin, so two of them do not compare.
    is_comparable = (
        optimum and np.array_equal(optimum.problem.y, y) and not optimum.problem.per_margin
    )
    if optimum and is_comparable and optimum.objective > max(W, 0):
        shortfall = f"W is {100 * (1 - W / optimum.objective):.2g}% short of the optimum"
    if W < 0 and not suspect.task.formulation.shares:
        return Cause(Mistake.GRADIENT, f"W = {W:.3g} is worse than no step: is {OTHER_ERRORS}")
    if is_lost:
        text = "the coefficients are not optimal, and their true errors do not give its bias"
        return Cause(Mistake.GRADIENT, f"{text}: is {OTHER_ERRORS}")
    if suspect.violation > LOOSEST_TOL and not _ends_on_a_line_search(suspect):
        return Cause(None, f"no known mistake fits. The fit is feasible, and {shortfall}")
    guess = SIGNS_SUFFICE if _signs_suffice(suspect) else ""
    return Cause(Mistake.STOPPED_EARLY, _stopped_early(suspect, shortfall), guess)


def _infeasible(suspect: Suspect, is_lost: bool) -> Cause:
    # Free rows that lie on their margin vouch for the coefficients, whatever gave the bias.
    if is_lost and not _settled_free_rows(suspect):
        return MIXED_UP
    # A nu-SVC's bound is inferred from its sum, so either may be the one that is wrong.
    if suspect.sides and (suspect.task.has_labels or "dual.equality" in suspect.unmet):
        return NU_SUMS
    return CLIPPING if "dual.box" in suspect.unmet else EQUALITY


def _stopped_early(suspect: Suspect, shortfall: str) -> str:
    certificate, y = suspect.certificate, suspect.certificate.problem.y
    text = f"feasible but not optimal, as if the solver stopped early: {shortfall}"
    if (tol := 1.05 * suspect.violation) <= LOOSEST_TOL:  # It must be met after rounding too.
        text += f", and it would meet a tol of {tol:.2g}"
    if (np.abs(y) == 1).all() and (y * certificate.e <= suspect.level).all():
        return (
            f"{text}. Every margin is at least 1: is that its only stopping test, "
            "or is a free alpha taken to be at 0, so that it never falls?"
        )
    if _settled_free_rows(suspect) >= FEWEST_SETTLED:
        return (
            f"{text}. Only rows at a bound are left: does its stopping test or its choice of the "
            "next pair overlook them, or is their gradient stale?"
        )
    return f"{text}. Look at its stopping test, any cap on steps, and its choice of the next pair"


def _settled_free_rows(suspect: Suspect) -> int:
    """How many rows are free, if all of those meet their condition, and otherwise 0."""
    errors = suspect.certificate.e[suspect.certificate.free]
    return len(errors) if (np.abs(errors) <= suspect.level).all() else 0


def _signs_suffice(suspect: Suspect) -> bool:
    """Whether a fit far from the optimum has no misclassified row whose alpha could grow."""
    certificate = suspect.certificate
    y, may_grow = certificate.problem.y, np.abs(certificate.fit.beta) < certificate.problem.C
    # A nu-SVC's margin is rescaled, so a wrong scale alone can look like this.
    has_margin = suspect.task.has_labels and not suspect.task.formulation.shares
    is_far = has_margin and suspect.violation > LOOSEST_TOL
    margins = (y * (y - certificate.e))[may_grow]
    return is_far and bool(0 < margins.min(initial=np.inf) < 1 - suspect.level)


def _start(suspect: Suspect) -> Cause | None:
    """Name a start other than 0, if the fit shows one.

    Several alphas share a value that is no bound, or Σβ is that of equal alphas of 1.
    """
    problem, beta = suspect.certificate.problem, suspect.certificate.fit.beta
    if not suspect.task.has_labels or suspect.task.formulation.shares:
        return None
    is_unbalanced = "dual.equality" in suspect.unmet
    # Alphas that share the unweighted C are held by a wrong bound, not left at a start.
    inside = np.abs(beta)[(np.abs(beta) != problem.C) & ~np.isin(np.abs(beta), [0, suspect.task.C])]
    values, counts = np.unique(inside, return_counts=True)
    is_shared = counts.max(initial=0) >= max(FEWEST_AT_BOUND, len(beta) / 3)
    if is_shared:
        value = values[counts.argmax()]
    elif is_unbalanced and problem.y.sum() and np.isclose(beta.sum(), problem.y.sum()):
        value = 1.0
    else:
        return None
    text = f"behaves as if every alpha started at {value:.4g}: start at 0, which is always feasible"
    return Cause(Mistake.EQUALITY if is_unbalanced else Mistake.START, text, "start")


def _takes_exact_steps(certificate: Certificate) -> bool:
    """Whether it leaves its coefficients exactly at their bounds, as SMO does, with no dust."""
    beta, problem = certificate.fit.beta, certificate.problem
    room = np.minimum(np.abs(beta - problem.lo), np.abs(problem.hi - beta))
    return bool((room == 0).any() and not ((room != 0) & (room < DUST_SHARE * certificate.B)).any())


def _ends_on_a_line_search(suspect: Suspect) -> bool:
    """Whether the fit could be the result of an exact step on a pair of rows.

    An exact step leaves its two rows with equal errors, unless a bound cut it short.
    """
    certificate = suspect.certificate
    beta = certificate.fit.beta
    if (np.abs(beta) >= certificate.problem.C)[beta != 0].any():
        return True
    return bool((np.diff(np.sort(certificate.r[beta != 0])) <= error_rounding(suspect)).any())
