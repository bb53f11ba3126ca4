"""The limits of golden vectors and baselines; docs/golden.md says what they promise."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.problem import Problem
from svm_verify.tolerances.bar import FLOAT32_UNIT, FLOAT64_UNIT, RESIDUE_SHARE, Bar, Size, rounding
from svm_verify.tolerances.stopping import DEFAULT_TOL

PROVED_DIGITS = 30
# A ball cannot show that a value is 0, only that it is smaller than this.
WRITTEN_AS_ZERO = Fraction(1, 10**40)
# Answers that differ by this share of their size differ in how a float64 sum was ordered.
UNCHANGED_SHARE = 2.0**-40
# A failure's measure is a difference of such answers, so it keeps only about half of their digits.
SAME_FAILURE_SHARE = UNCHANGED_SHARE**0.5
# A fingerprint's sum is stored to 1/16 of a unit, and its cells are rounded to 1/64 before they
# get weights of up to 2.25. So a move of one cell is known to within this.
SUM_RESOLUTION = 1 / 8
# Noise in all blocks of rows is near Gaussian, and its largest is within about 5 medians. The rest
# is for a median that comes from a few blocks only.
BLOCK_OUTLIER = 12
# A calibrator maps scores of ±1 to about 1/n and 1 − 1/n, so its slope is at most (log n)/4: 2.5
# at 20,000 rows. It is fitted on scores that have the same noise, which doubles the effect.
PROBABILITY_SLOPE = 5
# Noise of this share stays within the last four bits, which `same_value_allowance` leaves free.
LAST_BITS = 8 * FLOAT64_UNIT


def largest_alpha_sum(W: float, T: float = DEFAULT_TOL) -> float:
    """The largest Σα that a fit within tol can have.

    Σα of any fit with V ≤ T. Its support vectors have margins of at most 1 + T, so that ‖w‖² = Σ
    αᵢmᵢ ≤ (1 + T)Σα, and W* ≥ Σα − ½‖w‖² ≥ (1 − T)Σα/2.
    """
    return 2 * W / (1 - T)


def objective_allowance(W: float, T: float) -> float:
    """How far below W* such a fit can be. It is the optimum for labels moved by some |δ| ≤ T,
    where it does at least as well as β*: so W* − W ≤ δᵀ(β − β*) ≤ T(Σα + Σα*), with Σα* ≤ 2W*.
    """
    return T * (largest_alpha_sum(W, T) + 2 * W)


def box_objective_allowance(problem: Problem, W: float, T: float, margin_move: float) -> float:
    """The same for any type: W* − W ≤ δᵀ(β − β*), where each β moves by at most its box.

    Under a squared loss the ridge holds it instead, and that sum is at most T²·Σ 1/ridge. A nu-SVC
    is also divided by a margin that may be off by the share `margin_move`, to first order. That
    scales its box, and W by at most as much; twice the share covers the higher orders.
    """
    if problem.ridge is not None:
        loss = T**2 * float((1 / problem.ridge[problem.C > 0]).sum())
    else:
        loss = T * float(problem.C.sum())
    return loss + 2 * margin_move * (loss + abs(W)) + rounding(FLOAT32_UNIT, abs(W))


def same_value_allowance(unit: float, spread: Size, largest: Size) -> Size:
    """How far a value that preprocessing computed may differ on another machine.

    Its last four bits are free. A decomposition such as PCA loses more, as a share of the data's
    spread: half of the digits are allowed for that, less three bits.
    """
    return 16 * unit * largest + math.sqrt(unit) / 8 * spread


def same_setting(before: float | str, after: float | str, single: bool) -> bool:
    """Whether a setting is the same but for rounding, as a gamma computed from the data has."""
    if isinstance(before, str) or isinstance(after, str):
        return before == after
    return abs(after - before) <= same_value_allowance(_unit(single), abs(before), abs(before))


def column_allowances(single: bool, ranges: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """How far rounding may move each column: in any one cell, and in the root mean square.

    Noise whose largest cell is at the allowance has a root mean square of about a third of it, and
    eight sums measure that to within a factor of 2.5. So an eighth is allowed, except of the last
    bits, which may all be off at once.
    """
    unit = _unit(single)
    one_cell, typical = (
        _cell_allowances(unit, ranges, sizes),
        _cell_allowances(unit, ranges / 4, sizes),
    )
    tiny = np.finfo(np.float64).tiny
    return np.maximum(one_cell, tiny), np.maximum(typical / 2, tiny)


def _unit(single: bool) -> float:
    return FLOAT32_UNIT if single else FLOAT64_UNIT


def _cell_allowances(unit: float, ranges: Floats, sizes: Floats) -> Floats:
    """`same_value_allowance` for each column, plus the noise that other columns can mix into it.

    A step that mixes columns leaves the last bits of the largest in all of them. A column no
    larger than that is pure noise; in any other, the noise must be small beside its range.
    """
    noise = same_value_allowance(unit, 0.0, float(sizes.max()))
    mixed_in = np.where(sizes <= noise, 2 * noise, np.minimum(noise, RESIDUE_SHARE * ranges))
    return same_value_allowance(unit, ranges, sizes) + mixed_in


def recorded_allowances(allowances: Floats, exponents: Indices, *, narrowed: bool) -> Floats:
    """The new table's allowances in the recorded units, which were its own rounded down.

    They are 1 to 2 if the table is the same, and a table that has grown must not raise its own.
    One that was `narrowed` from float64 to float32 may, by the ratio of their √u.
    """
    most = 2 * (math.sqrt(FLOAT32_UNIT / FLOAT64_UNIT) if narrowed else 1)
    with np.errstate(over="ignore"):
        return np.asarray(np.ldexp(allowances, -exponents).clip(1, most))


def beyond_column_noise(moves: Floats, one_cell: Floats, variances: Floats) -> NDArray[np.bool_]:
    """The columns whose sums moved more than one cell's rounding or that of all cells explains."""
    return np.asarray(moves > np.maximum(one_cell - SUM_RESOLUTION, np.sqrt(variances)))


def beyond_other_blocks(moves: Floats, one_cell: float) -> NDArray[np.bool_]:
    """The blocks of rows that moved far more than most, and more than one cell's rounding.

    Rounding touches all rows alike. So where it is small or absent, one changed cell stands out
    however long its column is.
    """
    usual = np.quantile(moves, 0.5, method="lower")
    return np.asarray(moves > max(one_cell - SUM_RESOLUTION, BLOCK_OUTLIER * usual))


def share_of_spread(move: float, scores: Floats) -> float:
    """A move of scores in margins, or in their own spread if that is less, as under a tiny C."""
    return move / min(1.0, float(np.ptp(scores)) or 1.0)


def probabilities_apart(score_move: float, tol: float) -> float:
    """How far probabilities may move when the scores behind them moved by `score_move`.

    The calibrator comes from other fits, which may differ by `tol` even if this one does not.
    """
    return PROBABILITY_SLOPE * max(score_move, tol) if score_move else tol


def isotonic_move(moves: Floats, row_count: int) -> float:
    """The mean of the rows' `moves` in probability, less what an isotonic fit's steps explain.

    A row on a step may move by all of it, so the largest is left out. Two held-out scores that
    change places change two ranked labels, and so the sum over all rows by at most 2. How many
    pairs do that grows with the scores' move, which `probabilities_apart` allows for.
    """
    return max(float(moves.sum() - moves.max()) / len(moves) - 2 / row_count, 0.0)


def same_scores_allowance(scores: Floats, tol: float) -> float:
    """How far scores may move with no other fit behind them: a tenth of `tol`, relatively."""
    return tol / 10 * float(np.abs(scores).max())


def cost_allowances(bar: Bar) -> dict[str, float]:
    """How much each measure of a recorded cost may grow: by what an optimal fit may have."""
    return {"excess": bar.tol, "score_change": bar.cap, "labels_changed": 0}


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
    A model that shows no coefficients has no ‖w − w′‖, and gets that half.
    """
    if not has_margin:
        return np.full(scores.shape, shift + swing)
    return shift + min(swing, 1 / 2) * np.maximum(np.abs(scores), 1.0)
