"""The table in a file's rows: its columns, and its cells a block at a time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, takewhile
from typing import NamedTuple

import numpy as np

from svm_verify.core.errors import InputError, NeedsFlag
from svm_verify.formats.limits import check_numbers
from svm_verify.formats.tables.cells import (
    Cell,
    folded,
    is_blank,
    is_number,
    is_plain,
    quoted,
    text_in,
)
from svm_verify.formats.tables.heading import (
    CELLS_TRIED,
    SURE_NAMES,
    Heading,
    Row,
    cells_at,
    has_names,
    split_off_heading,
)
from svm_verify.formats.tables.source import Block, Shape, Source

SAMPLE_ROWS, COMMENTS_KEPT = 100, 5
BLOCK_CELLS = 50_000
FEWEST_SHUFFLED_NAMES = 10
# What pandas and R call a column that has no name.
_NO_NAME = re.compile(r"Unnamed: [1-9]\d*|\.\.\.\d+")
# What an index is called once it has been read back and saved again.
_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__|rownames")


class TableColumn(NamedTuple):
    position: int
    name: str

    def __str__(self) -> str:
        return f"column {self.position + 1}" + (f" ({quoted(self.name)})" if self.name else "")


@dataclass(frozen=True)
class Table:
    """`sample` holds the first rows of data, and the rest of `source` can be read once.

    `skipped` names the rows above the data, other than the header.
    """

    columns: list[TableColumn]
    sample: list[Row]
    source: Source
    has_header: bool
    first_row_doubtful: bool
    skipped: tuple[str, ...]

    @cached_property
    def row_names(self) -> list[TableColumn]:
        """The index that pandas and R write: the first columns, if the header names none."""
        unnamed = [*takewhile(lambda column: self.has_header and not column.name, self.columns)]
        marked = set(self.source.index) - {*SURE_NAMES}
        return unnamed + [
            c for c in self.columns if c.name in marked or _INDEX_NAME.fullmatch(c.name)
        ]

    def sample_of(self, column: TableColumn) -> list[Cell]:
        return cells_at(self.sample, column.position)

    def named(self, name: str) -> list[TableColumn]:
        """The columns of exactly that name, or else regardless of case and spacing."""
        named = [column for column in self.columns if column.name]
        return [column for column in named if column.name == name] or [
            column for column in named if folded(column.name) == folded(name)
        ]

    def matching(self, wanted: str) -> list[TableColumn]:
        """The columns that a flag means: by name, or else by number, as 3 or column3."""
        number = folded(wanted).removeprefix("column")
        return self.named(wanted) or [c for c in self.columns if str(c.position + 1) == number]

    def argument(self, column: TableColumn) -> str:
        """How to give this column, and no other, to a flag."""
        number = str(column.position + 1)
        ways = (way for way in (column.name, number) if re.fullmatch(r"\w+", way))
        return next((way for way in ways if self.matching(way) == [column]), f"column{number}")

    def blocks(self, numeric: list[TableColumn]) -> Iterator[Block]:
        """All rows of data. The `numeric` columns may come as floats, and no others do."""
        positions = {column.position for column in self.columns}
        width, count = len(self.sample[-1].cells), 0
        plain = {c.position for c in numeric if all(map(is_plain, self.sample_of(c)[:CELLS_TRIED]))}
        rows = max(BLOCK_CELLS // width, SAMPLE_ROWS)
        shape = Shape(width, set(range(width)) - positions, plain, rows)
        for part in chain([self.sample], self.source.rest(shape)):
            block = part if isinstance(part, Block) else _block_of(part, positions)
            check_numbers(count := count + len(block.numbers) * len(positions))
            if len(block.numbers):
                yield block


def find_table(
    source: Source, header: bool | None, known_names: Sequence[str] = (), only_words: bool = False
) -> Table:
    """`header` says whether the first row is one. If None, titles and headers are recognised.

    Training data can help with its `known_names`. If its features are `only_words`, nothing else
    tells a header from data.
    """
    header = header if source.has_header is None else source.has_header
    sample = _first_rows(filter(_is_filled, source.rows), comments=header is None)
    if not sample:
        raise InputError("it is empty")
    if header is None and only_words:
        header = has_names(sample[0], known_names)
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
    return Table(_columns(names, data), data, source, names is not None, doubtful, skipped)


def _first_rows(rows: Iterator[Row], *, comments: bool) -> list[Row]:
    """Of any `comments` at the top, only the first and the last few, which may be the header."""
    sample: list[Row] = []
    for row in rows:
        sample.append(row)
        if not (comments and row.is_comment):
            break
        del sample[1:-COMMENTS_KEPT]
    return [*sample, *islice(rows, SAMPLE_ROWS - 1)]


def _is_filled(row: Row) -> bool:
    return not all(map(is_blank, row.cells))


def _block_of(rows: list[Row], positions: set[int]) -> Block:
    rows, width = list(filter(_is_filled, rows)), max(positions) + 1
    for row in rows:
        if len(row.cells) != width or len(positions) != width:
            _check_fit(row, positions, width)
    cells = zip(*(row.cells for row in rows), strict=False)
    return Block(np.array([row.number for row in rows], np.intp), list(cells))


def rows_in_words(numbers: Sequence[int], reason: str) -> list[str]:
    """Such as "rows 1 to 3 (a title)", or nothing if there are no rows."""
    if len(numbers) > 1:
        return [f"rows {numbers[0]} to {numbers[-1]} ({reason})"]
    return [f"row {number} ({reason})" for number in numbers]


def _columns(names: Row | None, data: list[Row]) -> list[TableColumn]:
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
    return [TableColumn(p, named.get(p, "")) for p in sorted(positions | named.keys())]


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
