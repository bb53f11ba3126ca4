"""Rows with missing values, for a source that fills them in.

An imputer that is lost or stale changes no answer while the rows are complete.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from svm_verify.certifying.exports.known_values import Known
from svm_verify.certifying.exports.sides import Side, same_rows
from svm_verify.certifying.raw_rows import SEGMENTS, RawRows
from svm_verify.core.arrays import Indices

GAPS_IN_A_ROW = 3


def with_gaps(rows: RawRows, source: Side, known: Known, count: int) -> Iterator[RawRows]:
    """The first `count` rows, then rows that lack a value or several which the source fills in.

    Each type of column gets a table of its own, since a gap changes some types.
    """
    if rows.is_text():
        gap = rows.with_column(0, [*list(rows.X)[:count], np.nan])
        yield from [gap] if source.complete_cores(gap.X) else []
    first, types = rows.some(np.arange(1)), np.array(list(map(str, rows.column_types())))
    for marker in {repr(marker): marker for marker in (np.nan, *known.markers)}.values():
        numbers = np.arange(0) if isinstance(marker, str) else rows.measured()
        others = np.setdiff1d(np.arange(len(types)), rows.measured())[:SEGMENTS]
        filled = np.union1d(
            _filled(first, source, marker, numbers, known),
            others[[_fills_category(first, source, marker, place, known) for place in others]],
        )
        for kind in np.unique(types[filled]):
            places = filled[types[filled] == kind]
            yield rows.and_drawn(count, SEGMENTS).with_cell(count, places, marker)
            if len(places) > 1:
                several = np.random.default_rng(0).choice(places, GAPS_IN_A_ROW * SEGMENTS)
                yield rows.and_drawn(count, SEGMENTS).with_cell(count, several, marker)


def _filled(first: RawRows, source: Side, marker: Any, columns: Indices, known: Known) -> Indices:
    """Each guess costs a call, so a wide table's columns are tried only a branch at a time."""

    def fills(places: Indices) -> bool:
        return len(places) > 0 and bool(source.complete_cores(first.with_cell(0, places, marker).X))

    if not len(columns) or fills(columns):
        return columns
    guesses = columns[:, None] if len(columns) <= SEGMENTS else _branches(first, columns, known)
    return np.concatenate([columns[:0], *filter(fills, guesses)])


def _branches(first: RawRows, columns: Indices, known: Known) -> Iterator[Indices]:
    """Which of these columns go to each branch. A nested one may name columns that X lacks."""
    from sklearn.utils import _safe_indexing

    places = np.arange(first.X.shape[1])[None]
    if hasattr(first.X, "iloc"):
        places = type(first.X)(places, columns=first.X.columns)
    for names in known.branches:
        with suppress(ValueError, LookupError):
            yield np.intersect1d(columns, _safe_indexing(places, names, axis=1))


def _fills_category(first: RawRows, source: Side, marker: Any, place: int, known: Known) -> bool:
    """Whether the source fills the gap in, and does not take it for just an unknown category."""
    places = np.array([place])
    if not (own := source.complete_cores(first.with_cell(0, places, marker).X)):
        return False
    words = set(re.findall(r"\w+", str(first.cells(place)[0]).lower()))
    if any(not words.isdisjoint(vocabulary) for vocabulary in known.vocabularies):
        return True  # A vectorizer takes no gap, and sees an empty text as it does an unknown word.
    others = source.complete_cores(first.with_cell(0, places, first.unknown_category(place)).X)
    return not (others and same_rows(own[0].rows, others[0].rows))
