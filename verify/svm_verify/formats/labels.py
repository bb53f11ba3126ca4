"""Labels and groups: numbers if all of them are, and otherwise text with one spelling each."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.errors import InputError
from svm_verify.formats.limits import check_bytes
from svm_verify.formats.tables.cells import (
    Cell,
    Numbers,
    folded,
    is_blank,
    is_missing,
    is_number,
    missing,
    quoted,
    text_in,
)

# Beyond this, neighbouring whole numbers are the same float.
LARGEST_WHOLE = 2**53


def read_labels(
    cells: Sequence[Cell],
    numbers: Numbers,
    spelling: str | None,
    place: Callable[[int], str],
) -> NDArray[Any]:
    """The cells as an array. `place` says where the cell with a given index stands."""

    def place_of(cell: Cell) -> str:
        return place(cells.index(cell))

    code_of: dict[Cell, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))
    distinct = list(code_of)
    for cell in distinct:
        if is_blank(cell):
            raise InputError(f"{place_of(cell)}: {missing(cell)}")
        if spelling != "exact" and is_missing(cell):
            raise InputError(
                f"{place_of(cell)}: {missing(cell)}, "
                "or say --spelling exact to keep it as a value of its own"
            )
    if all(map(is_number, distinct)):
        values = _as_numbers(distinct, numbers, place_of)
    else:
        values = _as_text(distinct, spelling, place_of)
    check_bytes(len(cells) * values.itemsize, "its labels take")
    return values[codes]


def however_spelt(name: str) -> str:
    """What all spellings of a name share. Some data sets end each test row with a full stop."""
    return re.sub(r"(?<=[^.])\.$", "", folded(name))


def whole_if_possible(values: NDArray[Any]) -> NDArray[Any]:
    whole = (values == np.round(values)).all() and (np.abs(values) < LARGEST_WHOLE).all()
    return values.astype(np.int64 if whole else np.float64)


def _as_numbers(
    cells: list[Cell], numbers: Numbers, place_of: Callable[[Cell], str]
) -> NDArray[Any]:
    numbers.settle(cells)
    values = numbers.column(cells)
    for index in np.flatnonzero(~np.isfinite(values)):
        raise numbers.refusal(cells[index], place_of(cells[index]))
    if np.abs(values).max() >= LARGEST_WHOLE and all(text_in(cell).isdigit() for cell in cells):
        return np.array([text_in(cell) for cell in cells])
    return whole_if_possible(values)


def _as_text(
    cells: list[Cell], spelling: str | None, place_of: Callable[[Cell], str]
) -> NDArray[Any]:
    first_spellings: dict[str, str] = {}
    names = []
    for cell in cells:
        name = text_in(cell)
        first = first_spellings.setdefault(however_spelt(name), name)
        if name != first and not spelling:
            raise InputError(
                f"{place_of(cell)}: {quoted(name)} differs from {quoted(first)} only in letter "
                "case, spacing or a full stop: say --spelling merge if they are the same, "
                "or --spelling exact if not"
            )
        names.append(first if spelling == "merge" else name)
    # NumPy gives every name the room of the longest.
    check_bytes(4 * len(names) * max(map(len, names)), "its labels take")
    return np.array(names)
