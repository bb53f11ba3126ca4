"""Rows with missing values, for a source that fills them in.

An imputer that is lost or stale changes no answer while the rows are complete.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from svm_verify.certifying.exports.sides import Side, same_rows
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
    return _blanked(_and_drawn(rows, count), count, columns)


def and_gaps_in_codes(rows: RawRows, source: Side, count: int) -> Iterator[RawRows]:
    """The same for each column that looks like categories, as a small count may."""
    first = rows.some(np.arange(1))
    for place in rows.coded()[:SEGMENTS].tolist():
        gap = first.with_number(place, 0, np.nan)
        if _fills(source, gap) and not _ignores(source, gap, place):
            yield _and_drawn(rows, count).with_number(place, count, np.nan)


def _and_drawn(rows: RawRows, count: int) -> RawRows:
    drawn = np.random.default_rng(0).integers(row_count(rows.X), size=SEGMENTS)
    return rows.some(np.concatenate([np.arange(count), drawn]))


def _ignores(source: Side, gap: RawRows, place: int) -> bool:
    """Whether the source takes the gap for just another unknown category, and fills nothing in."""
    unknown = gap.with_number(place, 0, float(np.nanmax(list(gap.categories))) + 1)
    own, others = source.cores(gap.X), source.cores(unknown.X) if _fills(source, unknown) else []
    return bool(others) and same_rows(own[0].rows, others[0].rows)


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
