"""CSV and its kin: which separator a text uses, and its rows."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from svm_verify.errors import InputError
from svm_verify.formats.cells import is_number
from svm_verify.formats.heading import Row

# A tie goes to the earlier: commas and spaces also stand inside numbers and names.
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}


def find_separator(lines: Sequence[str]) -> str:
    """The one that cuts the lines into most numbers. csv.Sniffer is misled by decimal commas."""
    candidates = list(SEPARATORS.values())
    if 2 * sum("\t" in line.strip() for line in lines) > len(lines):
        candidates.remove(" ")
    return max(candidates, key=lambda separator: _merit(lines, separator))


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
    """For each line that it cuts, a little, and the share of numbers among its cells."""
    merit = 0.0
    for line in lines:
        with suppress(InputError):
            for row in delimited_rows([line[:2000]], separator):
                if len(cells := row.filled.values()) > 1:
                    merit += 0.01 + sum(map(is_number, cells)) / len(cells)
    return merit
