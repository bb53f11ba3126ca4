"""What a case's optimum must be like for its mistake to show."""

import numpy as np

from svm_verify.checks.envelope import free_rows
from svm_verify.checks.probes import tied_votes
from svm_verify.core.certificate import Certificate
from svm_verify.optimum.api import Solution

# A tenth of the margin: as wide as the loosest tolerance.
CLEARLY = 0.1


def _at_C(optimum: Certificate) -> int:
    return int(np.count_nonzero(optimum.fit.beta)) - len(free_rows(optimum))


def _has_a_boundary(optimum: Certificate) -> bool:
    """Some rows are clearly of each class, so that labels can show where the boundary lies."""
    scores = optimum.problem.y - optimum.e
    return bool(min(-scores.min(), scores.max()) > CLEARLY)


def C_inactive(optimum: Solution) -> bool:
    """No alpha reaches C, so the hard margin has the same optimum."""
    return not any(map(_at_C, optimum.certificates))


def C_active(optimum: Solution) -> bool:
    """Some alphas are at C, and enough are free that both C and the bias shape the boundary."""
    (best,) = optimum.certificates
    free = len(free_rows(best))
    # With a free vector more than it has features, a linear boundary does not depend on C.
    most = best.problem.X.shape[1] if best.problem.kernel.name == "linear" else np.inf
    return _at_C(best) > 0 and 2 <= free <= most and _has_a_boundary(best)


def C_active_and_a_bias(optimum: Solution) -> bool:
    """As `C_active`, with a bias that is clearly not 0.

    Without a bias, a factor on all the RBF values of a row would change no label.
    """
    return C_active(optimum) and abs(optimum.certificates[0].fit.bias) > CLEARLY


def C_active_in_every_pair(optimum: Solution) -> bool:
    """Every pair of classes has free vectors, a boundary, and an alpha at C.

    So that a wrong weight shows whichever pair it reaches.
    """
    pairs = optimum.certificates
    return free_vectors(optimum) and all(_at_C(best) and _has_a_boundary(best) for best in pairs)


def _is_interval(best: Certificate) -> bool:
    """No vector is free, yet under every valid bias some rows are clearly of each class."""
    if free_rows(best).size:
        return False
    low, high = best.bias_interval
    sums = best.problem.y - best.r
    return bool(min(sums.max() + low, -sums.min() - high) > CLEARLY)


def a_bias_interval(optimum: Solution) -> bool:
    """No vector is free, and 0 is clearly outside the interval."""
    (best,) = optimum.certificates
    low, high = best.bias_interval
    return _is_interval(best) and high - low > CLEARLY and max(low, -high) > CLEARLY


def a_narrowed_interval(optimum: Solution) -> bool:
    """The middle of the interval that the support vectors alone give is clearly no valid bias."""
    (best,) = optimum.certificates
    low, high = best.bias_interval
    if not _is_interval(best):
        return False
    beta = best.fit.beta
    middle = (best.r[beta < 0].max() + best.r[beta > 0].min()) / 2
    return bool(max(low - middle, middle - high) > CLEARLY / 2)


def the_last_row(optimum: Solution) -> bool:
    return bool(optimum.certificates[0].fit.beta[-1])


def a_definite_kernel(optimum: Solution) -> bool:
    """The Gram matrix is positive definite, and some vectors are free.

    So that the optimum is the only stationary point, and a general QP solver finds it too.
    """
    problem = optimum.certificates[0].problem
    _, once = np.unique(problem.data_rows, return_index=True)  # A regression has each row twice.
    K = problem.kernel.matrix(problem.X[once], problem.X[once])
    return free_vectors(optimum) and bool(np.linalg.eigvalsh(K)[0] > 0)


def many_steps(optimum: Solution) -> bool:
    """The optimum takes SMO a long run.

    An SMO step changes a score by about 1, so sums this large take a thousand steps or more.
    """
    return optimum.certificates[0].S > 1200


def free_vectors(optimum: Solution) -> bool:
    """Every pair has one bias: votes say little about pairs whose bias is an interval."""
    return all(free_rows(best).size for best in optimum.certificates)


def ties(optimum: Solution) -> bool:
    """Votes are tied somewhere near the middle of the data."""
    model = optimum.model
    ticks = np.linspace(-1, 1, 12)
    return tied_votes(model, np.dstack(np.meshgrid(ticks, ticks)).reshape(-1, 2)).shape[0] >= 6


def any_optimum(optimum: Solution) -> bool:
    """Nothing beyond the tight bound that every drawn case gets."""
    return True


def fixed_levels(optimum: Solution) -> bool:
    """Free vectors fix the bias, and the tube or the margin where the type solves for one."""
    return all(
        own[free_rows(best)].any() for best in optimum.certificates for own in best.problem.groups
    )


def _spread(optimum: Certificate) -> float:
    return float(np.ptp(optimum.problem.y - optimum.e))


def every_kind_of_row(optimum: Solution) -> bool:
    """Some rows are at their bound, some free and some no vectors, so every setting counts."""

    def holds(best: Certificate) -> bool:
        problem = best.problem
        # With more free vectors than features, they alone may fix a linear model.
        most = problem.X.shape[1] if problem.kernel.name == "linear" else np.inf
        most += len(problem.sums) > 1 and not problem.per_margin  # The tube is one more unknown.
        has_spare_rows = np.count_nonzero(best.fit.beta) < len(np.unique(problem.data_rows))
        varies = _has_a_boundary(best) if len(optimum.model.classes) else _spread(best) > CLEARLY
        return all([_at_C(best), has_spare_rows, varies, len(free_rows(best)) <= most])

    return fixed_levels(optimum) and all(map(holds, optimum.certificates))


def no_free_vector(optimum: Solution) -> bool:
    """The bias is an interval, and 0 is clearly outside it."""
    (best,) = optimum.certificates
    low, high = best.bias_interval
    return not free_rows(best).size and _spread(best) > CLEARLY and max(low, -high) > CLEARLY
