"""Rows with missing values, for a source that fills them in.

An imputer that is lost or stale changes no answer while the rows are complete.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from svm_verify.certifying.exports.known_values import Known
from svm_verify.certifying.exports.sides import Side, same_views
from svm_verify.certifying.raw_rows import SEGMENTS, RawRows
from svm_verify.core.arrays import Indices, Rows

GAPS_IN_A_ROW = 3


def with_gaps(
    rows: RawRows, source: Side, known: Known, count: int
) -> Iterator[tuple[RawRows, bool]]:
    """The first `count` rows, then rows that lack a value or several which the source takes.

    With each comes whether the source is seen to fill them in. A fill that an encoder drops, or
    never saw, looks just like an unknown category.
    Each type of column gets a table of its own, since a gap changes some types.
    """
    if rows.is_text():
        gap = rows.with_column(0, [*list(rows.X)[:count], np.nan])
        yield from [(gap, True)] if source.views(gap.X) else []
    first, types = rows.some(np.arange(1)), np.array(list(map(str, rows.column_types())))
    measured = rows.measured()
    others = np.setdiff1d(np.arange(len(types)), measured)[:SEGMENTS]
    for marker in {repr(marker): marker for marker in (np.nan, *known.markers)}.values():
        numbers = np.arange(0) if isinstance(marker, str) else measured
        views = [source.views(first.with_cell(0, place, marker).X) for place in others[:, None]]
        taken = others[list(map(bool, views))]
        is_seen = [
            bool(own) and _fills_category(first, source, own, place, known)
            for place, own in zip(others, views, strict=True)
        ]
        filled = np.union1d(_filled(first, source, marker, numbers, known), others[is_seen])
        for columns, is_filled in [(filled, True), (np.setdiff1d(taken, filled), False)]:
            for kind in np.unique(types[columns]):
                for gaps in _gaps_in(rows, columns[types[columns] == kind], marker, count):
                    yield gaps, is_filled
    # JSON has no NaN. Among categories None is left out, since an imputer does not fill it there.
    objects = measured[types[measured] == "object"]
    if len(places := _filled(first, source, None, objects, known)):
        yield from ((gaps, False) for gaps in _gaps_in(rows, places, None, count))


def _gaps_in(rows: RawRows, places: Indices, marker: Any, count: int) -> Iterator[RawRows]:
    yield rows.and_drawn(count, SEGMENTS).with_cell(count, places, marker)
    if len(places) > 1:
        several = np.random.default_rng(0).choice(places, GAPS_IN_A_ROW * SEGMENTS)
        yield rows.and_drawn(count, SEGMENTS).with_cell(count, several, marker)


def _filled(first: RawRows, source: Side, marker: Any, columns: Indices, known: Known) -> Indices:
    """Each guess costs a call, so a wide table's columns are tried only a branch at a time."""

    def fills(places: Indices) -> bool:
        return len(places) > 0 and bool(source.views(first.with_cell(0, places, marker).X))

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


def _fills_category(
    first: RawRows, source: Side, gap: list[Rows], place: int, known: Known
) -> bool:
    """Whether what the source makes of a `gap` is not what it makes of an unknown category."""
    words = set(re.findall(r"\w+", str(first.cells(place)[0]).lower()))
    if any(not words.isdisjoint(vocabulary) for vocabulary in known.vocabularies):
        return True  # A vectorizer takes no gap, and sees an empty text as it does an unknown word.
    unknown = first.with_cell(0, np.array([place]), first.unknown_category(place))
    return not same_views(gap, source.views(unknown.X))
