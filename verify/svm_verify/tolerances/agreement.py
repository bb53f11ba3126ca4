"""How far two answers to one problem may differ; docs/reference.md derives the limits.

Let each be feasible, with a KKT violation of at most t, and let Δ be the difference of their β.
"""

import numpy as np

from svm_verify.arrays import Floats
from svm_verify.tolerances.bar import FLOAT64_UNIT, Bar

# The reference stops at 1e-8, and all its arithmetic is float64.
REFERENCE_BAR = Bar(1e-8, FLOAT64_UNIT)
# An interior-point method reaches a gap of 1e-14, and in a degenerate row its square root.
ORACLE_BAR = Bar(1e-6, FLOAT64_UNIT)
# scikit-learn caches the kernel in float32, so asking it for much more would gain nothing.
SKLEARN_BAR = Bar(1e-6)


def objective_allowance(t: float, beta: Floats, other: Floats) -> float:
    """W is concave, so the two differ by at most t‖Δ‖₁. This bound also covers rounding in W."""
    return t * float(np.abs(beta).sum() + np.abs(other).sum())
