"""The limits of rule 3, which judges scores or labels without coefficients."""

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.tolerances.bar import FLOAT32_UNIT, Bar, rounding

# The optimum is certified to 1e-9, so a β this close to a bound, beside max|β|, is at it.
AT_BOUND_SHARE = 1e-9
# Small cases are drawn to stay stable at this tolerance. With every row that clear of the margin
# or of its bounds, a general QP solver leaves little residue on them.
ROBUST_TOL = 1e-2


def margin_play(T: float) -> float:
    """The most that a nu-SVC's margin may move, as a share of itself, for a bound to be given.

    It moves by at least T. A move this large changes scores by more than a useful bound allows.
    """
    return min(0.1 + 2 * T, 0.5)


def passing_radius(envelope: Floats, T: float) -> Floats:
    """How far a score may lie from the optimum's and pass.

    It is at least T, since rule 1 lets rounding residue in β move a score by that much.
    """
    return np.maximum(envelope, T)


def failing_radius(envelope: Floats, T: float) -> Floats:
    """The distance from the optimum's score beyond which a score fails.

    Without its residue, a fit that rule 1 passes has V ≤ 2T, and scores within T of its own.
    """
    return 2 * envelope + T


def recovery_limits(T: float, score_rounding: float) -> tuple[float, float]:
    """How far scores may lie from a fit with V ≤ T, and the misfit beyond which they fail.

    As in rule 1, rounding residue in β may move a score by T.
    """
    limit = T + score_rounding
    return limit, 2 * limit


def loosest_useful_radius(bar: Bar, score_range: float) -> float:
    """A bound wider than this cannot tell right from wrong, so staying inside it is no pass.

    By default it is 0.05, a twentieth of the margin. It grows with `tol` up to half the margin,
    and must be small beside the range of the scores, which a tiny C flattens.
    """
    return min(25 * bar.cap, 0.5, score_range / 4)


def tight_radius(bar: Bar, S: float) -> float:
    """The typical bound on a score that a case is redrawn to reach.

    The bound is T·Λ, and Λ is seldom as low as 1, so twice T is asked for.
    """
    return 2 * bar.level(S)


def is_conclusive(bar: Bar, S: float, single_S: float) -> bool:
    """Whether rule 1 clears every correct solver on a case, an all-float32 one included.

    Its rounding must stay well under the cap, and the scores must vary by well over `tol`.
    """
    return rounding(FLOAT32_UNIT, single_S) <= bar.cap / 4 and S >= 10 * bar.level(S)
