"""Rows with words, categories, flags and spellings that X lacks.

No blend of rows reaches them, so a stale vocabulary, encoder or tokenizer would change no answer.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, product
from string import punctuation
from typing import Any

import numpy as np
from scipy import sparse

from svm_verify.certifying.exports.known_values import Known
from svm_verify.certifying.exports.sides import Side, same_views
from svm_verify.certifying.raw_rows import MOST_PROBES, SEGMENTS, RawRows
from svm_verify.certifying.raw_tables import as_listed

# A step does not say which column feeds it, so its list is tried in those that are most like it:
# one for each list, and this many more.
LIKELY_COLUMNS = 4
MOST_REPEATS = 32
RESPELLED_TEXTS = 16
UNKNOWN_WORD = "qzxjv"
# Curly quotes, dashes, an ellipsis and a space that does not break.
TYPESET = "\u201c\u2019\u2014\u2013\u2026\u00a0"
UNTIDY: tuple[Callable[[str], str], ...] = (str.lower, str.upper, " {} ".format)
# In words.
LONG_TEXT = 2000


def with_unused_values(
    rows: RawRows, known: Known, count: int, besides: Known | None = None
) -> Iterator[tuple[RawRows, bool]]:
    """For each column that lacks some: the first `count` rows, then rows that have them.

    With each comes whether the values are from the list that is most like the column.
    Values that are known `besides` are left out, and so then are flags.
    """
    has_flags = not besides and any(dtype.kind == "b" for dtype in rows.column_types())
    columns = list(_columns(rows)) if known.vocabularies or known.categories or has_flags else []
    words = [
        {word for cell in cells if isinstance(cell, str) for word in cell.lower().split()}
        for cells in columns
    ]
    values = [set() if _is_flag(cells) else set(cells) for cells in columns]
    besides = besides or Known()
    unused_words = _unused(words, known.vocabularies, besides.vocabularies, 0)
    unused: list[tuple[int, list[Any], bool]]
    unused = [(place, _texts(own), is_likeliest) for place, own, is_likeliest in unused_words]
    unused += _unused(values, known.categories, besides.categories, 1 / 2)
    for place, cells in enumerate(columns if has_flags else ()):
        if _is_flag(cells) and len(set(cells)) == 1:
            unused.append((place, [not cells[0]], True))
    for place, values_lacked, is_likeliest in unused:
        new = repeated(values_lacked)
        asked = rows.and_drawn(count, len(new))
        yield asked.with_column(place, columns[place][:count] + new), is_likeliest


def with_unused_tokens(rows: RawRows, known: Known, count: int) -> Iterator[RawRows]:
    """The same for documents that are bytes, or lists of tokens."""
    if rows.column_types() or not known.vocabularies:
        return
    own = list(rows.X)
    is_bytes = all(isinstance(row, bytes) for row in own)
    if not (is_bytes or all(isinstance(row, list | tuple) for row in own)):
        return
    texts = [row.decode(errors="ignore") if is_bytes else " ".join(map(str, row)) for row in own]
    for unused, _ in with_unused_values(replace(rows, X=texts), known, count):
        new = [text.encode() if is_bytes else text.split() for text in unused.X[count:]]
        yield replace(rows, X=as_listed(rows.X, own[:count] + new))


def repeated(values: list[Any]) -> list[Any]:
    """A label shows a wrong value only on some rows, so each is put in several."""
    return values * (min(MOST_PROBES // max(len(values), 1), MOST_REPEATS) or 1)


def with_unknown_categories(rows: RawRows, count: int) -> Iterator[RawRows]:
    """The first `count` rows, then rows with a category that no step knows: text, then a code."""
    places = np.setdiff1d(np.arange(len(rows.column_types())), rows.measured())
    places = places[[not _is_flag(rows.cells(place)) for place in places]]
    unknown = [rows.unknown_category(place) for place in places]
    for cell in dict.fromkeys(unknown):
        own = places[[other == cell for other in unknown]]
        added = min(MOST_REPEATS * len(own), MOST_PROBES)
        yield rows.and_drawn(count, added).with_cell(count, own, cell)


def with_other_spellings(rows: RawRows, known: Known, count: int) -> Iterator[RawRows]:
    """For each column of texts: the first `count` rows, then texts as other people type them."""
    may_have_texts = rows.is_text() or len(rows.measured()) < len(rows.column_types())
    for place, cells in enumerate(_columns(rows) if may_have_texts else ()):
        texts = [cell for cell in cells if isinstance(cell, str)]
        is_prose = len(set(texts)) > SEGMENTS or known.vocabularies
        if rows.is_text() or (is_prose and any(" " in text for text in texts)):
            new = list(_respelled(texts[:: -(-len(texts) // RESPELLED_TEXTS)], known))
            yield rows.and_drawn(count, len(new)).with_column(place, cells[:count] + new)


def with_untidy_categories(rows: RawRows, source: Side, count: int) -> Iterator[RawRows]:
    """The first `count` rows, then categories in another case or padded that the source tidies."""
    places = np.setdiff1d(np.arange(len(rows.column_types())), rows.measured())[:SEGMENTS]
    drawn = rows.and_drawn(count, MOST_REPEATS)
    tidy = source.views(drawn.X) if len(places) else []
    for place, change in product(places.tolist() if tidy else (), UNTIDY):
        cells = drawn.cells(place)
        new = [change(cell) if isinstance(cell, str) else cell for cell in cells[count:]]
        if {cell for cell in new if isinstance(cell, str)} <= set(cells):
            continue
        asked = drawn.with_column(place, cells[:count] + new)
        if same_views(tidy, source.views(asked.X)):
            yield asked


def _respelled(texts: list[str], known: Known) -> Iterator[str]:
    """Tokenizers differ harmlessly on letters that a model never saw, so accents need a reason."""
    for text, other in zip(texts, reversed(texts), strict=True):
        words = text.split()
        yield from (text.upper(), " ".join(words + words[:1] * 2))
        yield " ".join([*words[:1], UNKNOWN_WORD, *words[1:]])
        yield from (f"<span {other}>{text}</span>", f"{other} https://{'/'.join(words[:3])}.com")
        yield from (" 10 ".join(words), "7 ".join(words))
        yield other + f" {UNKNOWN_WORD}" * LONG_TEXT + 3 * f" {text}"
        if known.strips_accents:
            yield text.replace("e", "é").replace("a", "à")
    for mark, text in zip(2 * [*punctuation, *TYPESET, "\n", "\t", "  "], cycle(texts)):
        yield mark.join(["", *text.split(), ""])
    for word, text in zip(known.stop_words[:MOST_PROBES], cycle(texts)):
        yield f" {word} ".join(text.split())
    known_words = (str(word) for own in known.vocabularies for word in own)
    yield from _texts([word.upper() for word in known_words if not word.isascii()])
    yield ""


def _is_flag(cells: list[Any]) -> bool:
    return any(isinstance(cell, bool | np.bool_) for cell in cells)


def _columns(rows: RawRows) -> Iterator[list[Any]]:
    if rows.is_text():
        yield list(rows.X)
    elif not sparse.issparse(rows.X):
        yield from map(rows.cells, range(len(rows.column_types())))


def _unused(
    used: list[set[Any]], lists: list[list[Any]], besides: list[list[Any]], share: float
) -> Iterator[tuple[int, list[Any], bool]]:
    """Each column with the rest of each list that has over a `share` of the values that it uses.

    Columns may share codes, so one may get several lists. Its likeliest is marked.
    """
    pairs = sorted(
        (-len(own & known) / len(own | known), place, which)
        for which, known in enumerate(map(set, lists))
        for place, own in enumerate(used)
        if len(own & known) > share * len(own)
    )
    tries, left_out = [0] * len(lists), set().union(*besides)
    tried: dict[int, set[Any]] = {}
    for _, place, which in pairs:
        if tries[which] < LIKELY_COLUMNS + len(lists):
            tries[which] += 1
            is_likeliest, seen = place not in tried, tried.setdefault(place, used[place] | left_out)
            if rest := [value for value in lists[which] if value not in seen]:
                seen.update(rest)
                yield place, rest, is_likeliest


def _texts(words: list[str]) -> list[str]:
    words = sorted(map(str, words))
    return [" ".join(words[first::MOST_PROBES]) for first in range(min(len(words), MOST_PROBES))]
