"""The limits of golden vectors and baselines; docs/golden.md derives them."""

from fractions import Fraction

import numpy as np

from svm_verify.tolerances.stopping import DEFAULT_TOL

PROVED_DIGITS = 30
# A ball cannot show that a value is 0, only that it is smaller than this.
WRITTEN_AS_ZERO = Fraction(1, 10**40)
# Answers that differ by this share of their size differ in how a float64 sum was ordered.
UNCHANGED_SHARE = 2.0**-40


def largest_alpha_sum(W: float, T: float = DEFAULT_TOL) -> float:
    """Σα of any fit with V ≤ T. Its support vectors have margins of at most 1 + T, so that
    ‖w‖² = Σ αᵢmᵢ ≤ (1 + T)Σα, and W* ≥ Σα − ½‖w‖² ≥ (1 − T)Σα/2.
    """
    return 2 * W / (1 - T)


def objective_allowance(W: float, T: float) -> float:
    """How far below W* such a fit can be. It is the optimum for labels moved by some |δ| ≤ T,
    where it does at least as well as β*: so W* − W ≤ δᵀ(β − β*) ≤ T(Σα + Σα*), with Σα* ≤ 2W*.
    """
    return T * (largest_alpha_sum(W, T) + 2 * W)


def same_rows_allowance(unit: float, widest_range: float, largest: float) -> float:
    """How far a value that preprocessing computed may differ on another machine.

    Its last four bits are free. A decomposition such as PCA loses more, as a share of the data's
    spread: half of the digits are allowed for that, less three bits.
    """
    return float(16 * unit * largest + np.sqrt(unit) / 8 * widest_range)
