"""CSV and its kin: which separator a text uses, and its rows."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from svm_verify.core.errors import InputError, NeedsFlag
from svm_verify.formats.reading import SEPARATORS
from svm_verify.formats.tables.cells import is_blank, is_number
from svm_verify.formats.tables.heading import Row

# What cutting a line is worth even if it gives no number, as in a header or a table of words.
CUT_MERIT = 0.01
CELLS_WEIGHED = 100


def find_separator(lines: Sequence[str]) -> str:
    """The one that cuts the lines into most numbers. csv.Sniffer is misled by decimal commas."""
    merits = {separator: _merit(lines, separator) for separator in SEPARATORS.values()}
    if 2 * sum("\t" in line.strip() for line in lines) > len(lines):
        merits[" "] = 0.0
    best = max(merits, key=merits.__getitem__)
    if best == "," and merits[","] == merits[" "] > CUT_MERIT * (len(lines) + 1):
        raise NeedsFlag("commas or spaces could separate its columns", "say which --separator")
    return best


def delimited_rows(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = first_line
    try:
        for cells in reader:
            yield Row(number, cells)
            number = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(f"row {number} has a stray quotation mark or a huge cell") from error


def _merit(lines: Sequence[str], separator: str) -> float:
    """Over the lines that it cuts, the share of numbers among their cells."""
    merit = 0.0
    for line in lines:
        with suppress(InputError):
            for row in delimited_rows([line], separator):
                cells = [cell for cell in row.cells[:CELLS_WEIGHED] if not is_blank(cell)]
                if len(cells) > 1:
                    merit += CUT_MERIT + sum(map(is_number, cells)) / len(cells)
    return merit
