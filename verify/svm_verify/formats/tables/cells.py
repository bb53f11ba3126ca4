"""Cells as people type them: numbers with either decimal mark, names, and signs of a gap."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.errors import InputError, NeedsFlag

# A workbook's numbers arrive as numbers; everything else is text.
Cell: TypeAlias = str | float

_MISSING = re.compile(r"(?i)|na|n/a|-?nan|null|<na>|\?|[-+]?inf(inity)?|#[a-z/0]+[!?]|#n/a")
_TRUTH = {"true": 1.0, "false": 0.0}


def _number_pattern(mark: str, thousands: str) -> re.Pattern[str]:
    # "1." is a number, but "1," is a number and a separator.
    fraction = r"\.\d*" if mark == "." else r",\d+"
    whole = rf"\d++|[1-9]\d{{0,2}}(?:[{thousands} \u00a0\u202f'’]\d{{3}})+"
    return re.compile(rf"[-+−]?(?:(?:{whole})(?:{fraction})?|[{mark}]\d+)(?:[eE][-+−]?\d+)?")


_NUMBER = {"point": _number_pattern(".", ","), "comma": _number_pattern(",", ".")}
_EITHER_NUMBER = re.compile("|".join(pattern.pattern for pattern in _NUMBER.values()))
_PLAIN = re.compile(r" *[-+]?[0-9]*[.,]?[0-9]*([eE][-+]?[0-9]+)? *")
_SPACERS = dict.fromkeys(" \u00a0\u202f'’")
_TO_PYTHON = {
    "point": str.maketrans({**_SPACERS, "−": "-", ",": None}),
    "comma": str.maketrans({**_SPACERS, "−": "-", ".": None, ",": "."}),
}


def cell_of(value: Any) -> Cell:
    """A stored value as a CSV file would show it. Whole numbers keep all their digits as text."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value if isinstance(value, float) else "null" if value is None else str(value)


def text_in(cell: Cell) -> str:
    """Without the spaces around it, and with accents in one form."""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return unicodedata.normalize("NFC", cell.strip())


def folded(text: str) -> str:
    """What remains when letter case, spacing and invisible characters do not count."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return "".join(c for c in plain if c.isprintable() and c != " ")


def quoted(cell: Cell) -> str:
    text = text_in(cell)
    return repr(text if len(text) <= 40 else text[:40] + "...")


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def is_missing(cell: Cell) -> bool:
    return _MISSING.fullmatch(text_in(cell)) is not None


def is_number(cell: Cell) -> bool:
    """Under either decimal mark."""
    return isinstance(cell, float) or _EITHER_NUMBER.fullmatch(cell.strip()) is not None


def is_quantity(cell: Cell) -> bool:
    """What a feature may hold: a number, or true or false."""
    return is_number(cell) or text_in(cell).lower() in _TRUTH


def is_plain(cell: Cell) -> bool:
    """A number as programs write it, under either decimal mark: no thousands, no "true"."""
    return isinstance(cell, float) or _PLAIN.fullmatch(cell) is not None


class Numbers:
    """Reads one table's numbers, under the decimal mark of the first cell that shows one.

    Until then 1,234 could be read both ways and is not read at all. Nor is 1.234, where the
    table's separator says that it may come from a land of decimal commas.
    """

    def __init__(self, decimal: str | None, *, commas_likely: bool = False) -> None:
        self.decimal = decimal
        # The mark to take where the cells allow both, such as that of the training data.
        self.usual: str | None = None
        self._commas_likely = commas_likely

    def settle(self, cells: Iterable[Cell]) -> None:
        if self.decimal:
            return
        both_ways = ""
        for cell in cells:
            if isinstance(cell, str) and ("." in cell or "," in cell):
                fitting = [mark for mark in _NUMBER if _NUMBER[mark].fullmatch(cell.strip())]
                if len(fitting) == 1:
                    self.decimal = fitting[0]
                    return
                both_ways += cell if fitting else ""
        if both_ways and self.usual:
            self.decimal = self.usual
        elif both_ways and "," not in both_ways and not self._commas_likely:
            self.decimal = "point"

    def number(self, cell: Cell) -> float:
        """NaN if the cell is not a number."""
        if isinstance(cell, float):
            return cell
        text, mark = cell.strip(), self.decimal or "point"
        if not _NUMBER[mark].fullmatch(text) or (not self.decimal and {".", ","} & set(text)):
            return math.nan
        return float(text.translate(_TO_PYTHON[mark]))

    def column(self, cells: Sequence[Cell] | Floats) -> Floats:
        """A feature's values, which are not finite where a cell is to be refused."""
        if isinstance(cells, np.ndarray):
            return cells
        # Python's own parser is ten times faster, and agrees wherever this lets it be used.
        with suppress(ValueError, TypeError):
            text = "\0".join(cells)  # type: ignore[arg-type]
            if "_" not in text and ("." not in text or self.decimal == "point"):
                words = text.replace(",", ".").split("\0") if self.decimal == "comma" else cells
                return np.array(words, dtype=np.float64).reshape(len(cells))
        return np.array([c if isinstance(c, float) else self._quantity(c) for c in cells])

    def refusal(self, cell: Cell, place: str) -> InputError:
        """Why the cell at that `place` gave no finite value."""
        if is_missing(cell):
            return InputError(f"{place}: {missing(cell)}")
        subject = f"{place}: {quoted(cell)}"
        if not is_number(cell):
            return InputError(f"{subject} is not a number")
        if math.isinf(self.number(cell)):
            return InputError(f"{subject} is too large a number")
        if self.decimal:
            return InputError(
                f"{subject} is not a number with a decimal {self.decimal}, as others are"
            )
        return NeedsFlag(
            f"{subject} can be read two ways", "say --decimal point or --decimal comma"
        )

    def _quantity(self, cell: Cell) -> float:
        value = self.number(cell)
        return _TRUTH.get(text_in(cell).lower(), value) if math.isnan(value) else value


def missing(cell: Cell) -> str:
    what = "the cell is empty" if is_blank(cell) else f"{quoted(cell)} stands for a missing value"
    return f"{what}; fill it in or remove the row"
