"""How far below zero rounding can push vᵀKv when K is a Gram matrix of a true kernel.

If each entry is off by at most ε, then vᵀKv is off by at most ε‖v‖₁².
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import pdist

from svm_verify.core.arrays import Floats, Indices, squared_norms
from svm_verify.tolerances.bar import FLOAT32_UNIT, FLOAT64_UNIT

# Rounding units lost in an entry whose points are unknown: what `units_lost` gives for typical
# standardised data of 30 features.
UNITS_LOST_ON_UNKNOWN_POINTS = 64.0
# With fewer digits than this, forgiving the storage would forgive almost any matrix.
FEWEST_TRUSTED_DIGITS = 4
# How many entries are looked at to tell how a matrix was stored.
SAMPLED_ENTRIES = 10_000
# A function's largest departure from a function of distance is known from a sample of pairs only.
SAMPLING_MARGIN = 4.0


class EntryErrors(NamedTuple):
    """How far each entry of a matrix may be off.

    `shown` is ε for the precision that its values appear to have, and `possible` is ε if float32
    was used somewhere on the way. `coarse` says that it was stored with too few digits to be
    forgiven them. `noise` is how far errors of the `shown` kind usually move an eigenvalue.
    """

    shown: float
    possible: float
    coarse: bool
    noise: float


def entry_errors(K: Floats, points: Floats | None) -> EntryErrors:
    """The errors of K computed on `points` or, if those are unknown, of K read from a file."""
    largest = float(max(K.max(), -K.min()))
    lost = UNITS_LOST_ON_UNKNOWN_POINTS if points is None else units_lost(points)
    stored = storage_error(K, largest) if points is None else 0.0
    coarse = stored > largest * 10.0**-FEWEST_TRUSTED_DIGITS
    # Up to nine digits is how float32 is printed.
    printed_single = not coarse and stored > largest * FLOAT32_UNIT / 1000
    single = printed_single or _fits_float32(K)
    in_single, in_double = (
        _arithmetic_error(largest, len(K), unit * lost) for unit in (FLOAT32_UNIT, FLOAT64_UNIT)
    )
    computed, forgiven = (in_single, stored) if single else (in_double, 0.0)
    # Independent errors of deviation σ move an eigenvalue by about 2σ√n. Printing has σ = ε/√3,
    # and arithmetic seldom has more than a thirtieth of its worst case.
    root = np.sqrt(len(K))
    noise = computed * max(1.0, root / 16) + forgiven * 1.5 * root
    return EntryErrors(computed + forgiven, in_single + stored, coarse, noise)


def next_shift(shift: float, errors: EntryErrors, has_witness: bool) -> float:
    """How far below 0 to look for an eigenvalue next, when looking below −`shift` settled nothing.

    Once there is a witness at the `shown` rounding, only one beyond the `possible` is of use.
    """
    return max(16 * shift, 2 * errors.possible * has_witness)


def units_lost(points: Floats) -> float:
    """Rounding units lost in a kernel value, relative to max|K|.

    A sum over d features and the function applied to it lose d + 2. Expanding ‖x−z‖² multiplies
    that by (‖x‖² + ‖z‖²) / ‖x−z‖².
    """
    nearest = pdist(points, "sqeuclidean").min(initial=np.inf)
    return float((points.shape[1] + 2) * (1 + 2 * squared_norms(points).max() / nearest))


def distance_errors(
    values: Floats, distances: Floats | Indices, norms: Floats, features: int
) -> tuple[Floats, Floats]:
    """The `shown` and `possible` ε of each value f(t) of a function of the squared distance t.

    `values` has a row for each scale, and `norms` is ‖x‖² + ‖z‖² for each of the `distances`.
    Here the slope is known, so the loss of `units_lost` can be charged value by value: d + 2
    units of f, and of (‖x‖² + ‖z‖²)·|f′|. At the precision that the values show, d + 2 units of
    the largest are added, for a function that ends in a subtraction.
    """
    size = np.abs(values)
    steps = np.pad(np.abs(np.diff(values)) / np.diff(distances), [(0, 0), (1, 1)])
    lost = (features + 2) * (size + norms * np.maximum(steps[:, 1:], steps[:, :-1]))
    unit = np.array([[FLOAT32_UNIT if _fits_float32(row) else FLOAT64_UNIT] for row in values])
    largest = size.max(axis=1, keepdims=True)
    shown = unit * lost + _arithmetic_error(largest, len(distances), unit * (features + 2))
    return shown, shown + FLOAT32_UNIT * lost


def _fits_float32(values: Floats) -> bool:
    """Whether every value is a float32. Row by row, so that most matrices are settled at once."""
    with np.errstate(over="ignore"):
        return all((row == row.astype(np.float32)).all() for row in np.atleast_2d(values))


def _arithmetic_error(largest: Any, terms: int, relative: Any) -> Any:
    """ε for a `relative` error in the function, plus our own sum of `terms`, plus underflow."""
    return (relative + FLOAT64_UNIT * terms) * largest + float(np.finfo(np.float32).tiny)


def storage_error(K: Floats, largest: float) -> float:
    """ε for a matrix printed with few digits: half a unit in the last place of its largest entry.

    Whole numbers below a million count as exact.
    """
    rng = np.random.default_rng(0)
    count = 1 + SAMPLED_ENTRIES // len(K)
    entries = (row[row != 0] for row in K)
    values = [
        value
        for row in entries
        for value in (
            row if len(row) <= count else row[rng.integers(len(row), size=count)]
        ).tolist()
    ]
    if largest < 1e6 and all(value.is_integer() for value in values):
        return 0.0
    printed = [np.format_float_scientific(abs(value), trim="-").split("e") for value in values]
    digits = max(len(mantissa.replace(".", "")) for mantissa, _ in printed)
    # An entry of exactly 1, as on an RBF diagonal, is no sign that entries near it lost a place.
    return float(10.0 ** (np.ceil(np.log10(largest)) - digits) / 2)


def form_allowance(v: Floats, error: float) -> float:
    """How far vᵀKv may be off if each entry of K is off by at most `error`."""
    return float(error * np.abs(v).sum() ** 2)


def batch_allowance(K: Floats) -> float:
    """How far an entry may move when it is computed beside other points.

    Sums then run in another order, and a square root makes float32's 1e-7 into some 3e-4.
    """
    return 16 * float(np.finfo(np.float32).eps) ** 0.5 * float(np.abs(K).max())
