"""The limits of golden vectors and baselines; docs/golden.md derives them."""

import math
from fractions import Fraction

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.tolerances.bar import RESIDUE_SHARE, Size
from svm_verify.tolerances.stopping import DEFAULT_TOL

PROVED_DIGITS = 30
# A ball cannot show that a value is 0, only that it is smaller than this.
WRITTEN_AS_ZERO = Fraction(1, 10**40)
# Answers that differ by this share of their size differ in how a float64 sum was ordered.
UNCHANGED_SHARE = 2.0**-40
# A failure's measure is a difference of such answers, so it keeps only about half of their digits.
SAME_FAILURE_SHARE = UNCHANGED_SHARE**0.5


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


def same_value_allowance(unit: float, spread: Size, largest: Size) -> Size:
    """How far a value that preprocessing computed may differ on another machine.

    Its last four bits are free. A decomposition such as PCA loses more, as a share of the data's
    spread: half of the digits are allowed for that, less three bits.
    """
    return 16 * unit * largest + math.sqrt(unit) / 8 * spread


def same_column_allowances(unit: float, ranges: Floats, sizes: Floats) -> Floats:
    """That for each column, from its own range and its own largest value.

    A step that mixes columns leaves the last bits of the largest in all of them. A column no
    larger than that is pure noise; in any other, the noise must be small beside its range.
    """
    noise = same_value_allowance(unit, 0.0, float(sizes.max()))
    mixed_in = np.where(sizes <= noise, 2 * noise, np.minimum(noise, RESIDUE_SHARE * ranges))
    return same_value_allowance(unit, ranges, sizes) + mixed_in


def weights_apart(violations: float, alpha_sums: float, root_gaps: float) -> float:
    """A bound on ‖w − w′‖ for two fits of one problem, from the sums of their V, Σ|β| and √gap.

    Each lies within √gap of the optimum. Also ‖w − w′‖² = Δβᵀ(e′ − e) ≤ (V + V′)‖Δβ‖₁, which
    serves under a hard margin, where the gap may be infinite.
    """
    return min(root_gaps, math.sqrt(violations * alpha_sums))


def scores_apart(scores: Floats, swing: float, shift: float, *, has_margin: bool) -> Floats:
    """How far two fits of one problem can differ at a training row.

    If their β differ, one row's score rose by at most V + V′ and another's fell by at most that;
    if not, their biases lie in one interval. `shift` is both. Between two rows, the difference
    varies by at most the `swing` ‖w − w′‖·‖φ(x) − φ(x′)‖. A bound beyond half the margin tells
    nothing, so no more is granted. It grows with the score, as a nu-SVC's rescaling does.
    """
    if not has_margin:
        return np.full(scores.shape, shift + swing)
    return shift + min(swing, 1 / 2) * np.maximum(np.abs(scores), 1.0)
