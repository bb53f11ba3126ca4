"""Where a table's cells come from: its first rows one by one, and the rest a block at a time."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeAlias

from svm_verify.core.arrays import Floats, Indices
from svm_verify.formats.tables.cells import Cell, Numbers
from svm_verify.formats.tables.heading import Row

Cells: TypeAlias = Sequence[Cell] | Floats


class Block(NamedTuple):
    """Some rows' numbers, and their cells column by column."""

    numbers: Indices
    cells: list[Cells]


class Shape(NamedTuple):
    """What the first rows showed: `width` cells a row, of which the `margins` are blank.

    The `plain` columns held only plain numbers, and may be delivered as an array of floats.
    `rows` is the size of a block.
    """

    width: int
    margins: Collection[int]
    plain: Collection[int]
    rows: int


class Source:
    """`numbers` reads the cells that are text.

    A format that names its columns `has_header`, and gives the names as its first row. `index`
    holds the names of those that it marks as row names.
    """

    def __init__(
        self,
        rows: Iterator[Row],
        numbers: Numbers,
        has_header: bool | None = None,
        index: Collection[str] = (),
    ) -> None:
        self.rows, self.numbers, self.has_header, self.index = rows, numbers, has_header, index

    def rest(self, shape: Shape) -> Iterator[Block | list[Row]]:
        """What has not been taken from `rows`: as a block if it surely has the `shape`."""
        while rows := list(islice(self.rows, shape.rows)):
            yield rows
