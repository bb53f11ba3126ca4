"""The table in a file's rows: its columns, and its cells a block at a time."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from svm_verify.core.errors import InputError, NeedsFlag
from svm_verify.formats.limits import check_numbers
from svm_verify.formats.tables.cells import Cell, folded, is_blank, is_number, quoted, text_in
from svm_verify.formats.tables.heading import Heading, Row, cells_at, split_off_heading

SAMPLE_ROWS = 100
BLOCK_CELLS = 50_000
FEWEST_SHUFFLED_NAMES = 10
# What pandas and R call a column that has no name.
_NO_NAME = re.compile(r"Unnamed: [1-9]\d*|\.\.\.\d+")
# What an index is called once it has been read back and saved again.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|rownames")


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
    """`sample` holds the first rows of data, and `rest` can be read once.

    `skipped` names the rows above the data, other than the header.
    """

    columns: list[Column]
    sample: list[Row]
    rest: Iterator[Row]
    has_header: bool
    first_row_doubtful: bool
    skipped: tuple[str, ...]

    @cached_property
    def row_names(self) -> list[Column]:
        """The index that pandas and R write: a first column that the header does not name."""
        unnamed = [column for column in self.columns[:1] if self.has_header and not column.name]
        return unnamed + [column for column in self.columns if _INDEX_NAME.fullmatch(column.name)]

    def sample_of(self, column: Column) -> list[Cell]:
        return cells_at(self.sample, column.position)

    def named(self, name: str) -> list[Column]:
        """The columns of exactly that name, or else regardless of case and spacing."""
        named = [column for column in self.columns if column.name]
        return [column for column in named if column.name == name] or [
            column for column in named if folded(column.name) == folded(name)
        ]

    def matching(self, wanted: str) -> list[Column]:
        """The columns that a flag means: by name, or else by number, as 3 or column3."""
        number = folded(wanted).removeprefix("column")
        return self.named(wanted) or [c for c in self.columns if str(c.position + 1) == number]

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


def find_table(rows: Iterable[Row], header: bool | None, known_names: Sequence[str] = ()) -> Table:
    """`header` says whether the first row is one. If None, titles and headers are recognised."""
    rest = (row for row in rows if not all(map(is_blank, row.cells)))
    sample = list(islice(rest, SAMPLE_ROWS))
    if not sample:
        raise InputError("it is empty")
    if header is None:
        names, data, doubtful = split_off_heading(sample, known_names)
    else:
        names, data, doubtful = Heading(sample[0], sample[1:]) if header else Heading(None, sample)
    if not data:
        raise InputError("it has no rows of data")
    above = [row.number for row in sample if row.number < data[0].number]
    titles = [number for number in above if names is None or number < names.number]
    units = [number for number in above if names and number > names.number]
    skipped = (*rows_in_words(titles, "a title"), *rows_in_words(units, "units"))
    return Table(_columns(names, data), data, rest, names is not None, doubtful, skipped)


def rows_in_words(numbers: Sequence[int], reason: str) -> list[str]:
    """Such as "rows 1 to 3 (a title)", or nothing if there are no rows."""
    if len(numbers) > 1:
        return [f"rows {numbers[0]} to {numbers[-1]} ({reason})"]
    return [f"row {number} ({reason})" for number in numbers]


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
    """NumPy writes "# " before the names, and R writes no name above its row names."""
    first, *others = map(text_in, header.cells)
    if first == "#" and len(others) == width:
        return others
    one_short = len(header.cells) == width - 1 and not all(map(is_blank, cells_at(data, width - 1)))
    unnamed = [""] if one_short and _are_row_names(cells_at(data, 0)) else []
    return [*unnamed, first.removeprefix("# "), *others]


def _are_row_names(cells: list[Cell]) -> bool:
    """R's row names never repeat. They are words, or whole numbers that are no coincidence."""
    texts = list(map(text_in, cells))
    if len(set(texts)) < len(texts):
        return False
    if all(text.isdecimal() for text in texts):
        return len(texts) >= FEWEST_SHUFFLED_NAMES or texts == sorted(texts, key=float)
    return not all(map(is_number, texts))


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
