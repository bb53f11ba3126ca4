"""Telling a table's heading (title, column names, units) from its data, by its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, islice, pairwise
from typing import NamedTuple

from svm_verify.formats.tables.cells import (
    Cell,
    Numbers,
    folded,
    is_blank,
    is_missing,
    is_number,
    is_quantity,
    text_in,
)

# Enough to outvote a few typing errors, and few enough for tables of 50,000 columns.
CELLS_TRIED = 12
# The first two name the label wherever they stand. "class" and "y" also name features.
SURE_NAMES, LIKELY_NAMES = ("label", "target"), ("labels", "class", "y")
LABEL_NAMES = {*SURE_NAMES, *LIKELY_NAMES}
# The others could also name a class.
_NAMES_ONLY = LABEL_NAMES - {"target", "y"}

# A number with a letter typed for a digit: O.5 or l.2.
_MISTYPED = re.compile(r"(?=.*\d)[-+]?[\dOolI]*[.,][\dOolI]+")
# A unit's only digits are exponents and a leading 1/ or 10^3: m2, s^-1, 1/s, 10^3/uL.
_UNIT = re.compile(r"[(\[].*[)\]]|(?![OolI]\d)(1/|10\^-?\d+)?(\D|(?<=[a-zA-Z^-])[1-4](?!\d))+")
# What a row of units says of a column that has none.
_NO_UNIT = re.compile(r"(?i)[(\[].*[)\]]|[-–—]+|units?|text|string|category|class|label|name")


class Row(NamedTuple):
    """`number` is the one that an editor or a spreadsheet shows."""

    number: int
    cells: Sequence[Cell]

    @property
    def is_comment(self) -> bool:
        return f"{self.cells[0]} ".startswith("# ")

    @property
    def filled(self) -> dict[int, Cell]:
        return {position: cell for position, cell in enumerate(self.cells) if not is_blank(cell)}


class Heading(NamedTuple):
    """`doubtful` says that the first row of `data` could as well be numbers that name columns."""

    names: Row | None
    data: list[Row]
    doubtful: bool = False


def split_off_heading(rows: list[Row], known_names: Sequence[str] = ()) -> Heading:
    """Find the header and the first row of data. A row with all the `known_names` is the header."""
    sample = _Sample(rows)
    whole = (i for i, row in enumerate(rows) if sample.is_whole(row) and sample.holds_data(row))
    above = rows[: next(whole, 1)]
    names = next((row for row in rows[: len(above) + 1] if has_names(row, known_names)), None)
    names = names or max(filter(sample.could_name, above), key=sample.naming_power, default=None)
    # Data starts at the first sign of it, so that a damaged first row is reported, not skipped.
    if names:
        below = rows[rows.index(names) + 1 :]
        return Heading(names, list(dropwhile(sample.holds_units, below)) or below)
    data = list(dropwhile(lambda row: not sample.holds_data(row), rows)) or rows
    if sample.names_by_number(data[0]):
        return Heading(data[0], data[1:])
    return Heading(None, data, sample.may_name_by_number(data[0]))


def has_names(row: Row, names: Sequence[str]) -> bool:
    return bool(names) and set(map(folded, names)) <= {folded(text_in(c)) for c in row.cells}


def cells_at(rows: list[Row], position: int) -> list[Cell]:
    return [row.cells[position] for row in rows if position < len(row.cells)]


def mostly_quantities(cells: list[Cell]) -> bool:
    present = list(islice((cell for cell in reversed(cells) if not is_missing(cell)), CELLS_TRIED))
    return 2 * sum(map(is_quantity, present)) >= len(present)


class _Sample:
    """The later half of the first rows shows what data looks like."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        body = rows[len(rows) // 2 :]
        counts = Counter(position for row in body for position in row.filled)
        self.usual = [position for position, count in counts.items() if 2 * count >= len(body)]
        self.numeric = {p for p in self.usual if mostly_quantities(cells_at(body, p))}
        self.words = {p: Counter(cells_at(rows, p)) for p in self.usual if p not in self.numeric}

    def is_whole(self, row: Row) -> bool:
        return len(row.filled) >= len(self.usual)

    def holds_data(self, row: Row) -> bool:
        """It has a number where numbers stand, or else no names there and a class that recurs."""
        if row.is_comment:
            return False
        filled = row.filled
        amounts = [cell for position, cell in filled.items() if position in self.numeric]
        if any(map(is_quantity, amounts)) or all(map(is_missing, filled.values())):
            return True
        texts = [text_in(cell) for cell in amounts if not is_missing(cell)]
        if any(text[0].isalpha() and not _MISTYPED.fullmatch(text) for text in texts):
            return False
        return any(self._recurs(row, position) for position in filled)

    def could_name(self, row: Row) -> bool:
        # One name is enough above one column, with or without row names beside it.
        is_narrow = len(self.rows[-1].cells) == len(row.cells) <= 2
        fewest = 1 if is_narrow and not is_blank(row.cells[-1]) else 2
        return len(row.filled) >= max(fewest, len(self.usual) / 2) and not self.holds_data(row)

    def holds_units(self, row: Row) -> bool:
        """It has units above the numbers, and nothing that could be a class above the words."""
        texts = {position: text_in(cell) for position, cell in row.filled.items()}
        units = [text for position, text in texts.items() if position in self.numeric]
        others = [p for p in texts if p not in self.numeric]
        return (
            not (all(map(is_missing, units)) or self.holds_data(row))
            and all(map(_UNIT.fullmatch, units))
            and all(_NO_UNIT.fullmatch(texts[p]) and not self._recurs(row, p) for p in others)
        )

    def naming_power(self, row: Row) -> tuple[bool, int]:
        """A title has another length; units and names of groups repeat themselves or have gaps."""
        return len(row.cells) == len(self.rows[-1].cells), len(set(row.filled.values()))

    def names_by_number(self, row: Row) -> bool:
        """Such as `0,1,2,label`, or pandas' `,0,1,2`."""
        fewest = 1 if len(row.cells) == 2 else 2
        if is_blank(row.cells[0]) and 0 in self.usual and _counts_from_0(row, at_least=fewest):
            return True
        return any(
            text_in(row.cells[p]).lower() in (LABEL_NAMES if p in self.numeric else _NAMES_ONLY)
            for p in self._lone_words(row)
        )

    def may_name_by_number(self, row: Row) -> bool:
        """Such as `0,1,2`, or wavelengths and then a word that no row below has."""
        lone = self._lone_words(row)
        if _counts_from_0(row, at_least=max(3, len(row.filled) - len(lone))):
            return True
        classes = (set(cells_at(self.rows, position)) for position in lone)
        return _is_monotonic(row) and any(2 * len(words) < len(self.rows) for words in classes)

    def _lone_words(self, row: Row) -> list[int]:
        return [p for p, c in row.filled.items() if not is_number(c) and not self._recurs(row, p)]

    def _recurs(self, row: Row, position: int) -> bool:
        return position in self.words and self.words[position][row.cells[position]] > 1


def _numbers_in(row: Row) -> list[float]:
    cells = [cell for cell in row.cells if is_number(cell)]
    numbers = Numbers(None)
    numbers.settle(cells)
    return [numbers.number(cell) for cell in cells]


def _counts_from_0(row: Row, at_least: int) -> bool:
    numbers = _numbers_in(row)
    return len(numbers) >= at_least and numbers == list(range(len(numbers)))


def _is_monotonic(row: Row) -> bool:
    steps = [after - before for before, after in pairwise(_numbers_in(row))]
    return bool(steps) and (min(steps) > 0 or max(steps) < 0)
