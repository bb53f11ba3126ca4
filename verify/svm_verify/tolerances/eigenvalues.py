"""How far below zero rounding can push vᵀKv when K is a Gram matrix of a true kernel.

If each entry is off by at most ε, then vᵀKv is off by at most ε‖v‖₁².
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from svm_verify.core.arrays import Floats, squared_norms
from svm_verify.tolerances.bar import FLOAT32_UNIT, FLOAT64_UNIT

# Rounding units lost in an entry whose points are unknown: what `units_lost` gives for typical
# standardised data of 30 features.
UNITS_LOST_ON_UNKNOWN_POINTS = 64.0
# With fewer digits than this, forgiving the storage would forgive almost any matrix.
FEWEST_TRUSTED_DIGITS = 4


class EntryErrors(NamedTuple):
    """ε for the rounding that a matrix has `shown`, and for the most that is `possible`.

    `coarse` says that it was stored with too few digits to be forgiven them.
    """

    shown: float
    possible: float
    coarse: bool


def entry_errors(K: Floats, lost: float, stored: float) -> EntryErrors:
    """Given the `units_lost` in computing K, and its `storage_error`."""
    with np.errstate(over="ignore"):
        single = np.array_equal(K, K.astype(np.float32))
    largest = float(np.abs(K).max())
    coarse = stored > largest * 10.0**-FEWEST_TRUSTED_DIGITS
    # Up to nine digits is how float32 is printed.
    printed_single = not coarse and stored > largest * FLOAT32_UNIT / 1000
    possible = _arithmetic_error(K, FLOAT32_UNIT, lost) + stored
    shown = possible if single or printed_single else _arithmetic_error(K, FLOAT64_UNIT, lost)
    return EntryErrors(shown, possible, coarse)


def units_lost(points: Floats) -> float:
    """Rounding units lost in a kernel value, relative to max|K|.

    A sum over d features and the function applied to it lose d + 2. Expanding ‖x−z‖² multiplies
    that by (‖x‖² + ‖z‖²) / ‖x−z‖².
    """
    nearest = pdist(points, "sqeuclidean").min(initial=np.inf)
    return float((points.shape[1] + 2) * (1 + 2 * squared_norms(points).max() / nearest))


def _arithmetic_error(K: Floats, unit: float, lost: float) -> float:
    """ε for arithmetic of relative precision `unit`, with our own summing and with underflow."""
    relative = unit * lost + FLOAT64_UNIT * len(K)
    return float(relative * np.abs(K).max() + np.finfo(np.float32).tiny)


def storage_error(K: Floats) -> float:
    """ε for a matrix printed with few digits: half a unit in the last place of its largest entry.

    Whole numbers below a million count as exact.
    """
    sample = K[K != 0][:: max(1, K.size // 10_000)].tolist()
    largest = float(np.abs(K).max())
    if largest < 1e6 and all(value.is_integer() for value in sample):
        return 0.0
    printed = [np.format_float_scientific(abs(value), trim="-").split("e") for value in sample]
    digits = max(len(mantissa.replace(".", "")) for mantissa, _ in printed)
    # An entry of exactly 1, as on an RBF diagonal, is no sign that entries near it lost a place.
    return float(10.0 ** (np.ceil(np.log10(largest)) - digits) / 2)


def form_allowance(v: Floats, error: float) -> float:
    return float(error * np.abs(v).sum() ** 2)
