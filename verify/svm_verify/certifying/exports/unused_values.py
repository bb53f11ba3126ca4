"""Rows with words, categories, flags and spellings that X lacks.

No blend of rows reaches them, so a stale vocabulary, encoder or tokenizer would change no answer.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from svm_verify.certifying.exports.known_values import Known
from svm_verify.certifying.raw_rows import MOST_PROBES, SEGMENTS, RawRows

# A step does not say which column feeds it, so its list is tried in the few that are most like it.
LIKELY_COLUMNS = 4
RESPELLED_TEXTS = 16


def with_unused_values(
    rows: RawRows, known: Known, count: int, besides: Known | None = None
) -> Iterator[RawRows]:
    """For each column that lacks some: the first `count` rows, then rows that have them.

    Values that are known `besides` are left out, and so then are flags.
    """
    has_flags = not besides and any(dtype.kind == "b" for dtype in rows.column_types())
    columns = list(_columns(rows)) if known.vocabularies or known.categories or has_flags else []
    words = [
        {word for cell in cells if isinstance(cell, str) for word in cell.lower().split()}
        for cells in columns
    ]
    besides = besides or Known()
    unused: dict[int, list[Any]]
    unused_words = _unused(words, known.vocabularies, besides.vocabularies)
    unused = {place: _texts(own) for place, own in unused_words.items()}
    values = [set() if _is_flag(cells) else set(cells) for cells in columns]
    unused |= _unused(values, known.categories, besides.categories)
    for place, cells in enumerate(columns if has_flags else ()):
        if _is_flag(cells) and len(set(cells)) == 1:
            unused[place] = [not cells[0]]
    for place, new in unused.items():
        yield rows.and_drawn(count, len(new)).with_column(place, columns[place][:count] + new)


def with_unknown_categories(rows: RawRows, count: int) -> Iterator[RawRows]:
    """The first `count` rows, then rows with a category that no step knows: text, then a code."""
    places = np.setdiff1d(np.arange(len(rows.column_types())), rows.measured())
    places = places[[not _is_flag(rows.cells(place)) for place in places]]
    unknown = [rows.unknown_category(place) for place in places]
    for cell in dict.fromkeys(unknown):
        own = places[[other == cell for other in unknown]]
        yield rows.and_drawn(count, min(len(own), MOST_PROBES)).with_cell(count, own, cell)


def with_other_spellings(rows: RawRows, known: Known, count: int) -> Iterator[RawRows]:
    """For each column of texts: the first `count` rows, then texts as other people type them."""
    may_have_texts = rows.is_text() or len(rows.measured()) < len(rows.column_types())
    for place, cells in enumerate(_columns(rows) if may_have_texts else ()):
        texts = [cell for cell in cells if isinstance(cell, str)]
        is_prose = len(set(texts)) > SEGMENTS or known.vocabularies
        if rows.is_text() or (is_prose and any(" " in text for text in texts)):
            new = [one for text in texts[:RESPELLED_TEXTS] for one in _respelled(text, known)]
            yield rows.and_drawn(count, len(new) + 1).with_column(place, [*cells[:count], *new, ""])


def _respelled(text: str, known: Known) -> Iterator[str]:
    """Tokenizers differ harmlessly on letters that a model never saw, so accents need a reason."""
    words = text.split()
    yield from (text.upper(), ", ".join(words) + "!", " ".join(words + words[:1] * 2))
    yield " ".join([*words[:1], "qzxjv", *words[1:]])
    if known.strips_accents:
        yield text.replace("e", "é").replace("a", "à")


def _is_flag(cells: list[Any]) -> bool:
    return any(isinstance(cell, bool | np.bool_) for cell in cells)


def _columns(rows: RawRows) -> Iterator[list[Any]]:
    if rows.is_text():
        yield list(rows.X)
    elif not sparse.issparse(rows.X):
        yield from map(rows.cells, range(len(rows.column_types())))


def _unused(
    used: list[set[Any]], lists: list[list[Any]], besides: list[list[Any]]
) -> dict[int, list[Any]]:
    """For each column, the rest of the list that is most like what it uses, if any is left."""
    pairs = sorted(
        (-len(own & known) / len(own | known), place, which)
        for which, known in enumerate(map(set, lists))
        for place, own in enumerate(used)
        if not own.isdisjoint(known)
    )
    rest: dict[int, list[Any]] = {}
    tries, left_out = [0] * len(lists), set().union(*besides)
    for _, place, which in pairs:
        if place not in rest and tries[which] < LIKELY_COLUMNS:
            tries[which] += 1
            rest[place] = [v for v in lists[which] if v not in used[place] and v not in left_out]
    return {place: values for place, values in rest.items() if values}


def _texts(words: list[str]) -> list[str]:
    words = sorted(map(str, words))
    return [" ".join(words[first::MOST_PROBES]) for first in range(min(len(words), MOST_PROBES))]
