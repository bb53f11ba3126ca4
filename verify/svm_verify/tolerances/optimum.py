"""What "certified" means for our own solver; docs/solving.md explains it."""

from svm_verify.core.arrays import Floats
from svm_verify.tolerances.bar import FLOAT64_UNIT, rounding
from svm_verify.tolerances.stopping import DEFAULT_TOL

CERTIFIED_VIOLATION = 1e-9
# Where rounding alone could hide more than ordinary solvers leave, nothing is certified.
HIGHEST_FLOOR = DEFAULT_TOL
# A coefficient this close to a bound, as a share of the largest, differs from it by rounding.
BOUND_RESIDUE = 16 * FLOAT64_UNIT
# One term this large rounds a whole margin away, so β need grow no further.
LARGEST_TERM = 4 / FLOAT64_UNIT
# Below this S, even a thousand roundings of each kernel value stay under the certified violation,
# so a stored matrix serves for the certificate as well as sums around the data's centre do.
PLAIN_SIZE = CERTIFIED_VIOLATION / (1000 * FLOAT64_UNIT)
# A Gram matrix computed in float32, or printed with six digits, is symmetric only to this share.
GRAM_ASYMMETRY = 1e-4


def certified_limit(size: float) -> float:
    """1e-9, or the float64 rounding floor of a residual of this size where that is higher."""
    return max(CERTIFIED_VIOLATION, rounding(FLOAT64_UNIT, size))


def aim(S: float, spread: float, largest_target: float, unit: float = 1.0) -> float:
    """The violation that the solver works towards, if the answer will be divided by `unit`.

    A quarter of the limit leaves room for another machine's rounding. Under a tiny C or tiny
    targets the scores vary by less than 1, and the aim shrinks with them until the rounding of
    r = y − Kβ stops it.
    """
    floor = rounding(FLOAT64_UNIT, (largest_target + S) / 4 + 2 * min(largest_target, unit))
    return max(CERTIFIED_VIOLATION * min(unit, S, spread) / 4, floor, 1e-300)


def boundary_width(violation: float, S: float) -> float:
    """How far from 0 the score of a one-class model's free vector may come out.

    That is its violation, and room for any library's rounding of a kernel sum of size S.
    """
    return violation + 64 * rounding(FLOAT64_UNIT, S)


def thinnest_margin(S: float) -> float:
    """Divided by a thinner margin, a nu-SVC's sums would be too large to certify."""
    return rounding(FLOAT64_UNIT, S) / HIGHEST_FLOOR


def noise(own_terms: Floats) -> float:
    """A violation not worth chasing, given each |βᵢKᵢᵢ|.

    S is at least the largest of them, so this stays under the aim. Once that term alone rules out
    a certificate, their sum serves instead: it is about the most that S can be.
    """
    least = FLOAT64_UNIT * float(own_terms.max())
    return least if least < HIGHEST_FLOOR else FLOAT64_UNIT * float(own_terms.sum())


def largest_hard_margin_sum(largest_kernel_value: float) -> float:
    """The Σ|β| past which a hard margin is too thin for float64 to tell from none.

    Any β with W ≥ 0 has Σ|β| ≤ 2Σ|β*|, so passing this on the way up shows that the optimum's
    sums, if it has any, would drown in rounding.
    """
    return 2 * HIGHEST_FLOOR / rounding(FLOAT64_UNIT, largest_kernel_value or 1.0)
