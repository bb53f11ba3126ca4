"""Rows with missing values, for a source that fills them in.

An imputer that is lost or stale changes no answer while the rows are complete.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from svm_verify.certifying.exports.sides import Side
from svm_verify.certifying.raw_rows import SEGMENTS, RawRows
from svm_verify.certifying.unwrapping import row_count
from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.errors import InputError


def and_gaps(rows: RawRows, source: Side, count: int) -> RawRows | None:
    """The first `count` rows, then rows that lack numbers which the source fills in, if any."""
    if sparse.issparse(rows.X) or not (width := rows.numbers().shape[1]):
        return None
    first, columns = rows.some(np.arange(1)), np.arange(width)
    if not _fills(source, _blanked(first, 0, columns)):
        # Each column costs a call, so a wide table is probed only if all of them are filled in.
        alone = columns[: width if width <= SEGMENTS else 0, None]
        columns = np.array([c[0] for c in alone if _fills(source, _blanked(first, 0, c))])
    if not len(columns):
        return None
    drawn = np.random.default_rng(0).integers(row_count(rows.X), size=SEGMENTS)
    return _blanked(rows.some(np.concatenate([np.arange(count), drawn])), count, columns)


def _blanked(rows: RawRows, count: int, columns: Indices) -> RawRows:
    """After the first `count`, the rows take turns to lack one of these columns."""

    def blank(numbers: Floats) -> Floats:
        numbers, probes = numbers.copy(), len(numbers) - count
        turns = np.arange(max(probes, len(columns)))
        numbers[count + turns % probes, columns[turns % len(columns)]] = np.nan
        return numbers

    return replace(rows, X=rows.changed(blank))


def _fills(source: Side, rows: RawRows) -> bool:
    """Whether the source's SVMs get complete rows. Their answers mean nothing otherwise."""
    try:
        cores = source.cores(rows.X)
    except InputError:
        return False
    return bool(cores) and all(np.isfinite(core.rows.sum()) for core in cores)
