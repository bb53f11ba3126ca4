"""Read C and ε off a model that does not state them.

Each is taken at the value that suits the model best, so a correct model never fails for it.
Each is also one number that many rows must agree on, so a wrong model gains little.
"""

from typing import NamedTuple

import numpy as np

from svm_verify.checks.matching import NO_POINT, Points
from svm_verify.core.arrays import Floats
from svm_verify.tolerances.bar import RESIDUE_SHARE

# Two or three coefficients can be equal by symmetry.
FEWEST_AT_BOUND = 4
# Shares of a coefficient's scale that may be residue: none, and then doubling up to rule 1's.
RESIDUE_LADDER = (0.0, *(RESIDUE_SHARE / 2**halvings for halvings in range(24, -1, -1)))


def least_C(points: Points, amounts: Floats, weight: Floats) -> float:
    """The smallest C whose boxes, C times each row's weight, hold the vectors' `amounts`."""
    rows = points.of_row != NO_POINT
    count = max(points.of_row.max(), points.of_vector.max(initial=0)) + 1
    heaviest = np.zeros(count)
    np.maximum.at(heaviest, points.of_row[rows], weight[rows])
    held = (amounts > 0) & (heaviest[points.of_vector] > 0)
    if not held.any():
        return 0.0
    point, amounts = points.of_vector[held], amounts[held]
    # Duplicate rows of different weight leave open which of them a vector stands for.
    room = np.bincount(points.of_row[rows], weight[rows])[point]
    loads = amounts / heaviest[point]
    if np.ptp(weight[weight > 0]) > 0:
        loads = np.maximum(loads, np.bincount(point, amounts)[point] / room)
    return float(loads.max())


def shows_its_bound(coef: Floats) -> bool:
    """Whether some coefficients of a column are equal because their bound holds them."""
    repeats = (np.unique(np.abs(own[own != 0]), return_counts=True)[1] for own in coef.T)
    return any(counts.max(initial=0) >= FEWEST_AT_BOUND for counts in repeats)


class Tube(NamedTuple):
    """The half-width that suits a regression `best`, and the `least` that suits it as well."""

    best: float
    least: float


def fitting_tube(errors: Floats, above: Floats, below: Floats, room: Floats, level: float) -> Tube:
    """The tube that the `errors` y − f allow, to within `level`.

    A row with a coefficient `above` or `below` lies on that edge of the tube or beyond it. A row
    whose coefficient has not used all its `room` lies on that edge or inside. A coefficient near
    a bound may be free, or be at it but for residue, so no more are put at a bound than must be.
    """
    outward = np.concatenate([errors, -errors])
    amounts, room = np.concatenate([above, below]), np.tile(room, 2)
    scale = np.minimum(room, amounts.max())
    for share in RESIDUE_LADDER:
        at_least = float(outward[amounts < room - share * scale].max(initial=0.0))
        at_most = float(outward[amounts > share * scale].min(initial=np.inf))
        best = max((at_least + at_most) / 2, 0.0) if np.isfinite(at_most) else at_least
        if best - at_most <= level:
            break
    return Tube(best, min(at_least, best))
