"""How far two answers to one problem may differ, when `selfcheck` compares them.

Let each be feasible, with a KKT violation of at most t, and let Δ = β − β′. Wherever Δᵢ > 0, βᵢ can
fall and β′ᵢ can rise, so rᵢ ≥ b − t and r′ᵢ ≤ b′ + t. Where Δᵢ < 0 the reverse holds. With ΣΔ = 0
and a positive semidefinite K, this gives W − W′ ≤ Δᵀr′ ≤ t‖Δ‖₁, and the limit on scores below.

t is 1e-8 against exact and proved answers, 1e-5 against Clarabel, and 1e-6 plus the rounding of its
float32 cache against scikit-learn. Where the optimal bias is an interval, any point of it agrees.
"""

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.tolerances.bar import FLOAT64_UNIT, Bar
from svm_verify.tolerances.optimum import CERTIFIED_VIOLATION

# The reference stops at 1e-8, and all its arithmetic is float64.
REFERENCE_BAR = Bar(1e-8, FLOAT64_UNIT)
# An interior-point method reaches a gap of 1e-14·W. A row on the margin with β at a bound is then
# off by the square root of that, so this serves for W up to about 1e4.
ORACLE_BAR = Bar(1e-5, FLOAT64_UNIT)
# The gap that Clarabel must reach in a primal, as a share of an objective above 1.
PRIMAL_GAP = 1e-10
# scikit-learn caches the kernel in float32, so asking it for much more would gain nothing.
SKLEARN_BAR = Bar(1e-6)
# Thousands of float64 steps may leave a β this share of max|β| short of its bound.
ROUNDING_RESIDUE = 1e-12


def objective_allowance(t: float, beta: Floats, other: Floats) -> float:
    """How far the two objectives may differ.

    W is concave, so the two differ by at most t‖Δ‖₁. This bound also covers rounding in W.
    """
    return t * float(np.abs(beta).sum() + np.abs(other).sum())


def score_allowance(t: float, beta: Floats, other: Floats, largest_kernel_value: float) -> float:
    """How far the two answers' scores may differ.

    For a point no longer than the longest training row in feature space.

    ‖w − w′‖² = Δᵀ(r′ − r) ≤ 2t‖Δ‖₁, which bounds the change δ in ⟨w, φ(z)⟩. If Δ ≠ 0, some β is
    larger in each answer, and their KKT conditions hold the biases within δ + 2t. If Δ = 0 the bias
    may be an interval, and the caller must take both at the same place in it.
    """
    delta = np.sqrt(2 * t * np.abs(beta - other).sum() * largest_kernel_value)
    return float(2 * (delta + t))


def primal_allowances(W: float, margin: float, largest_kernel_value: float) -> tuple[float, float]:
    """How far W and a score may be from those of a primal that is solved to `PRIMAL_GAP`.

    ½‖w‖² makes the primal strongly convex, so ‖Δw‖² ≤ 2·gap, which moves w·φ(z) by at most δ. Rows
    on the margin pass as much again to the bias, and to a nu-SVC's margin, which divides W too.
    """
    gap = PRIMAL_GAP * max(abs(W) * margin**2, 1.0)
    delta = np.sqrt(2 * gap * largest_kernel_value)
    share = float(4 * delta / margin)
    return exact_allowance(W) + (share * abs(W) if margin != 1 else 0.0), share


def exact_allowance(value: Floats | float) -> float:
    """How far a certified answer to a small, well-conditioned problem may be from its exact value.

    A violation of 1e-9 is magnified by the conditioning, which is below 100 in those problems.
    """
    return 100 * CERTIFIED_VIOLATION * max(float(np.abs(value).max()), 1.0)
