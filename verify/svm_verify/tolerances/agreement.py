"""How far two answers to one problem may differ; docs/reference.md derives the limits.

Let each be feasible, with a KKT violation of at most t, and let Δ be the difference of their β.
"""

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.tolerances.bar import FLOAT64_UNIT, Bar

# The reference stops at 1e-8, and all its arithmetic is float64.
REFERENCE_BAR = Bar(1e-8, FLOAT64_UNIT)
# An interior-point method reaches a gap of 1e-14·W. A row on the margin with β at a bound is then
# off by the square root of that, so this serves for W up to about 1e4.
ORACLE_BAR = Bar(1e-5, FLOAT64_UNIT)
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
