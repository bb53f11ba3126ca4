"""Move rows by their rounding, to see how far that alone may move a model's answers."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_verify.certifying.exports.known_values import known_to
from svm_verify.certifying.exports.sides import Side
from svm_verify.certifying.raw_rows import RawRows, is_exact, nudged_by
from svm_verify.core.arrays import Floats, Rows, dense
from svm_verify.tolerances.bar import rounding
from svm_verify.tolerances.exports import PASSING_SHARE

# One direction may run along a boundary, and so cross none.
DIRECTIONS = 6


def jittered_raw(rows: RawRows, source: Side, unit: float) -> Any:
    """Raw rows, moved the way that float32 rounds them, which may be over a bin's edge.

    A number that marks a gap is exact, and so is a round one. Moving the latter stands for the
    rounding of a scaler's own numbers, so they stay if that would take them over an edge.
    """
    markers = [float(marker) for marker in known_to(source).markers if isinstance(marker, Real)]

    def moved(values: Floats, keeps_round: bool = False) -> Floats:
        rounded = np.sign((values.astype(np.float32) - values) * values)
        signs = np.where(np.abs(rounded) == 1, rounded, _signs(values, seed=0))
        stays = np.isin(values, markers) | (keeps_round & is_round(values))
        return np.where(stays, values, values * (1 + unit * signs))

    every, numbers = rows.changed(moved), rows.numbers()
    if is_round(numbers[numbers != 0]).any():
        pairs = zip(*map(source.views, (rows.X, every)), strict=False)
        if any(jumps(view, other).any() for view, other in pairs):
            return rows.changed(lambda values: moved(values, keeps_round=True))
    return every


def is_round(numbers: Floats) -> NDArray[np.bool_]:
    """Whether each is a whole number of quarters that float32 holds as it is."""
    return is_exact(4 * numbers)


def shaken_raw(rows: RawRows, unit: float) -> Iterator[Any]:
    """Raw rows, moved both ways in a few directions by as much as rounding could move them."""

    def moved(seed: int, share: float, values: Floats) -> Floats:
        return nudged_by(share * _signs(values, seed), values)

    for seed, share in product(range(DIRECTIONS), (rounding(unit, 1.0), -rounding(unit, 1.0))):
        yield rows.changed(partial(moved, seed, share))


def jittered(rows: Rows, unit: float) -> Rows:
    """An SVM's rows, moved at random."""
    if isinstance(rows, np.ndarray):
        return rows * (1 + unit * _signs(rows, seed=1))
    return sparse.csr_array((jittered(rows.data, unit), rows.indices, rows.indptr), rows.shape)


def jumps(rows: Rows, nudged: Rows) -> NDArray[np.bool_]:
    """Which rows a nudge moves by more than any rounding would, as over a bin's edge."""
    sizes = dense(abs(rows).max(axis=0)).ravel()
    moves = sparse.coo_array(nudged - rows)
    is_far = np.abs(moves.data) > PASSING_SHARE * sizes[moves.col]
    return np.isin(np.arange(rows.shape[0]), moves.row[is_far])


def _signs(values: Floats, seed: int) -> Floats:
    return np.random.default_rng(seed).choice([-1.0, 1.0], values.shape)
