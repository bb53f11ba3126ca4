"""Rows with the words, categories and flags that a model knows, but that X lacks.

No blend of rows reaches them, so a stale vocabulary or encoder would change no answer.
"""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from svm_verify.certifying.raw_rows import RawRows, steps_in
from svm_verify.certifying.unwrapping import row_count

# Words share a text only beyond this many, since each dilutes the others.
MOST_TEXTS = 1024
# A step does not say which column feeds it, so its list is tried in the few that are most like it.
LIKELY_COLUMNS = 4


def with_unused_values(rows: RawRows, estimator: Any, count: int) -> Iterator[RawRows]:
    """For each column that lacks some: the first `count` rows, then rows that have them."""
    fitted = [vars(step) for step in steps_in(estimator)]
    vocabularies = [list(own["vocabulary_"]) for own in fitted if "vocabulary_" in own]
    categories = [np.ravel(one).tolist() for own in fitted for one in own.get("categories_", ())]
    has_flags = any(dtype.kind == "b" for dtype in _column_types(rows))
    columns = list(_columns(rows)) if vocabularies or categories or has_flags else []
    words = [
        {word for cell in cells if isinstance(cell, str) for word in cell.lower().split()}
        for cells in columns
    ]
    unused: dict[int, list[Any]]
    unused = {place: _texts(own) for place, own in _unused(words, vocabularies).items()}
    unused |= _unused([set(cells) for cells in columns], categories)
    unused |= {place: [not cells[0]] for place, cells in enumerate(columns) if _is_idle_flag(cells)}
    for place, new in unused.items():
        drawn = np.random.default_rng(0).integers(row_count(rows.X), size=len(new))
        asked = rows.some(np.concatenate([np.arange(count), drawn]))
        yield asked.with_column(place, columns[place][:count] + new)


def _column_types(rows: RawRows) -> list[Any]:
    if isinstance(rows.X, np.ndarray):
        return [rows.X.dtype]
    return list(rows.X.dtypes) if hasattr(rows.X, "iloc") and rows.X.ndim == 2 else []


def _is_idle_flag(cells: list[Any]) -> bool:
    """Whether a column is always True or always False."""
    return isinstance(cells[0], bool) and all(cell is cells[0] for cell in cells)


def _columns(rows: RawRows) -> Iterator[list[Any]]:
    if rows.is_text():
        yield list(rows.X)
    elif (hasattr(rows.X, "iloc") or isinstance(rows.X, np.ndarray)) and rows.X.ndim == 2:
        for place in range(rows.X.shape[1]):
            column = getattr(rows.X, "iloc", rows.X)[:, place]
            yield [cell if isinstance(cell, Hashable) else None for cell in column.tolist()]


def _unused(used: list[set[Any]], lists: list[list[Any]]) -> dict[int, list[Any]]:
    """For each column, the rest of the list that is most like what it uses, if any is left."""
    pairs = sorted(
        (-len(own & known) / len(own | known), place, which)
        for which, known in enumerate(map(set, lists))
        for place, own in enumerate(used)
        if not own.isdisjoint(known)
    )
    rest: dict[int, list[Any]] = {}
    tries = [0] * len(lists)
    for _, place, which in pairs:
        if place not in rest and tries[which] < LIKELY_COLUMNS:
            tries[which] += 1
            rest[place] = [value for value in lists[which] if value not in used[place]]
    return {place: values for place, values in rest.items() if values}


def _texts(words: list[str]) -> list[str]:
    words = sorted(map(str, words))
    return [" ".join(words[start::MOST_TEXTS]) for start in range(min(len(words), MOST_TEXTS))]
