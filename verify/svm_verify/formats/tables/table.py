"""The table in a file's rows: its columns, and its cells a block at a time."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from svm_verify.core.errors import InputError, NeedsFlag
from svm_verify.formats.limits import check_numbers
from svm_verify.formats.tables.cells import Cell, folded, is_blank, quoted, text_in
from svm_verify.formats.tables.heading import Heading, Row, cells_at, split_off_heading

SAMPLE_ROWS = 100
BLOCK_CELLS = 50_000
# What pandas and R call a column that has no name.
_NO_NAME = re.compile(r"Unnamed: \d+|\.\.\.\d+")


class Column(NamedTuple):
    position: int
    name: str

    def __str__(self) -> str:
        return f"column {self.position + 1}" + (f" ({quoted(self.name)})" if self.name else "")


class Block(NamedTuple):
    """Some rows' numbers, and their cells column by column."""

    numbers: Sequence[int]
    cells: list[Sequence[Cell]]


@dataclass(frozen=True)
class Table:
    """`sample` holds the first rows of data, and `rest` can be read once."""

    columns: list[Column]
    sample: list[Row]
    rest: Iterator[Row]
    has_header: bool
    first_row_doubtful: bool

    def sample_of(self, column: Column) -> list[Cell]:
        return cells_at(self.sample, column.position)

    def matching(self, wanted: str) -> list[Column]:
        """By exact name, else regardless of case and spacing, else by number: 3 or column3."""
        named = [column for column in self.columns if column.name]
        number = folded(wanted).removeprefix("column")
        return (
            [column for column in named if column.name == wanted]
            or [column for column in named if folded(column.name) == folded(wanted)]
            or [column for column in self.columns if str(column.position + 1) == number]
        )

    def argument(self, column: Column) -> str:
        """How to give this column, and no other, to a flag."""
        number = str(column.position + 1)
        ways = (way for way in (column.name, number) if re.fullmatch(r"\w+", way))
        return next((way for way in ways if self.matching(way) == [column]), f"column{number}")

    def blocks(self) -> Iterator[Block]:
        positions = {column.position for column in self.columns}
        width = max(positions) + 1
        rows, count = chain(self.sample, self.rest), 0
        while block := list(islice(rows, max(BLOCK_CELLS // width, SAMPLE_ROWS))):
            check_numbers(count := count + len(block) * len(positions))
            for row in block:
                if len(row.cells) != width or len(positions) != width:
                    _check_fit(row, positions, width)
            cells = zip(*(row.cells for row in block), strict=False)
            yield Block([row.number for row in block], list(cells))


def find_table(rows: Iterable[Row], header: bool | None) -> Table:
    """`header` says whether the first row is one. If None, titles and headers are recognised."""
    rest = (row for row in rows if not all(map(is_blank, row.cells)))
    sample = list(islice(rest, SAMPLE_ROWS))
    if not sample:
        raise InputError("it is empty")
    if header is None:
        names, data, doubtful = split_off_heading(sample)
    else:
        names, data, doubtful = Heading(sample[0], sample[1:]) if header else Heading(None, sample)
    if not data:
        raise InputError("it has no rows of data")
    return Table(_columns(names, data), data, rest, names is not None, doubtful)


def _columns(names: Row | None, data: list[Row]) -> list[Column]:
    """Columns with neither a name nor a value are margins, and no part of the table."""
    lengths = Counter(len(row.cells) for row in data)
    width = lengths.most_common(1)[0][0]
    texts = _names_in(names, data, width) if names else []
    width = len(texts) if len(texts) in lengths else width
    positions = {p for row in data for p in row.filled if p < width}
    named = {p: text for p, text in enumerate(texts) if text and not _NO_NAME.fullmatch(text)}
    if names and (len(texts) <= max(positions, default=0) or max(named, default=0) >= width):
        raise NeedsFlag(
            f"the header in row {names.number} has {len(names.cells)} cells, but the rows below "
            f"have {width}",
            f"if it is a title, say --skip-rows {names.number}",
        )
    return [Column(p, named.get(p, "")) for p in sorted(positions | named.keys())]


def _names_in(header: Row, data: list[Row], width: int) -> list[str]:
    """NumPy writes "# " before the names, and R writes no name above its row numbers."""
    first, *others = map(text_in, header.cells)
    if first == "#" and len(others) == width:
        return others
    numbered = all(row.cells[0] == str(number) for number, row in enumerate(data, 1))
    unnamed = [""] if numbered and len(header.cells) == width - 1 else []
    return [*unnamed, first.removeprefix("# "), *others]


def _check_fit(row: Row, positions: set[int], width: int) -> None:
    if len(row.cells) < width:
        raise InputError(
            f"row {row.number}, column {len(row.cells) + 1}: the row ends after "
            f"{quoted(row.cells[-1])}, but the table has {width} columns"
        )
    for position in row.filled:
        if position not in positions:
            raise InputError(
                f"row {row.number}, column {position + 1}: "
                f"{quoted(row.cells[position])} stands outside the table's columns"
            )
