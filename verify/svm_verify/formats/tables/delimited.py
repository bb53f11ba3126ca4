"""CSV and its kin: which separator a text uses, and its rows."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np

from svm_verify.core.errors import InputError, NeedsFlag
from svm_verify.formats.reading import SEPARATORS
from svm_verify.formats.tables.bulk import block_in
from svm_verify.formats.tables.cells import Numbers, is_blank, is_number, is_plain
from svm_verify.formats.tables.heading import Row
from svm_verify.formats.tables.source import Block, Shape, Source

# What cutting a line is worth even if it gives no number, as in a header or a table of words.
CUT_MERIT = 0.01
CELLS_WEIGHED = 100
# A block has this many characters, or more in a wide table.
BLOCK_CHARACTERS, CHARACTERS_A_COLUMN = 2**21, 4000
# Fewer are read cell by cell in less time than Arrow takes to load.
FEWEST_IN_BULK = 2**19
# Parsing a block takes about twice as long as reading and storing it.
PARSERS, PIECES_AHEAD = 2, 4


class _Piece(NamedTuple):
    """Whole lines of the text, up to line number `end`, and Arrow's work on them if it has any."""

    text: str
    end: int
    parsing: Future[Block | None] | None


def find_separator(lines: Sequence[str]) -> str:
    """The one that cuts the lines into most numbers. csv.Sniffer is misled by decimal commas."""
    merits = {separator: _merit(lines, separator) for separator in SEPARATORS.values()}
    if 2 * sum("\t" in line.strip() for line in lines) > len(lines):
        merits[" "] = 0.0
    best = max(merits, key=merits.__getitem__)
    if best == "," and merits[","] == merits[" "] > CUT_MERIT * (len(lines) + 1):
        raise NeedsFlag("commas or spaces could separate its columns", "say which --separator")
    return best


def is_one_column(lines: Sequence[str], *, commas: bool) -> bool:
    """Whether the later lines are a number each, which may have decimal `commas`."""
    texts = [line.strip().strip('"') for line in lines[len(lines) // 2 :]]
    return all(is_plain(text) and (commas or "," not in text) for text in texts)


def _with_whole_header(lines: Iterator[str], head: Sequence[str], separator: str) -> Iterator[str]:
    """Give the row names of R's write.table a cell in the header. Their quotes tell them."""
    with suppress(csv.Error):
        if len(head) > 1 and all(line.startswith('"') for line in head):
            names, *rows = _reader(head, separator)
            if {len(row) for row in rows} == {len(names) + 1} and all(row[-1] for row in rows):
                first = next(lines)
                return chain([f'""{separator}{first}' if first == head[0] else first], lines)
    return lines


class Delimited(Source):
    """The cells of a text whose next line has the number `first_line`. `head` is how it starts."""

    def __init__(
        self, text: IO[str], head: Sequence[str], separator: str, numbers: Numbers, first_line: int
    ) -> None:
        self._text, self._separator, self._next_line = text, separator, first_line
        super().__init__(self._rows(_with_whole_header(text, head, separator)), numbers)

    def rest(self, shape: Shape) -> Iterator[Block | list[Row]]:
        """Other threads parse the next few blocks while the caller stores this one."""
        # Once glibc has freed this much at a stroke, it reuses each block's memory for the next.
        # Otherwise it returns it to the system, and asking again takes a fifth of the time.
        bytes(10 * BLOCK_CHARACTERS)
        ahead: deque[_Piece] = deque()
        with ThreadPoolExecutor(PARSERS) as pool:
            while self._read_ahead(ahead, shape, pool):
                if (parsing := ahead[0].parsing) and (block := parsing.result()):
                    self._next_line = ahead.popleft().end
                    yield block
                    continue
                # A quoted cell may go on beyond these lines, so the later pieces are in doubt too.
                rows = self._rows(chain(*(io.StringIO(piece.text) for piece in ahead), self._text))
                while ahead:
                    end, taken = ahead.popleft().end, []
                    while self._next_line < end:
                        taken.append(next(rows))
                    yield taken

    def _read_ahead(self, ahead: deque[_Piece], shape: Shape, pool: ThreadPoolExecutor) -> bool:
        """Add pieces of the text to those `ahead`. False if there are none left."""
        size = max(BLOCK_CHARACTERS, CHARACTERS_A_COLUMN * shape.width)
        while len(ahead) < PIECES_AHEAD and (text := self._text.read(size) + self._text.readline()):
            start = ahead[-1].end if ahead else self._next_line
            lines, parsing = range(start, start + _line_count(text)), None
            if shape.plain and len(text) >= FEWEST_IN_BULK:
                marks = self._separator, self.numbers.decimal
                parsing = pool.submit(block_in, text, lines, *marks, shape)
            ahead.append(_Piece(text, lines.stop, parsing))
        return bool(ahead)

    def _rows(self, lines: Iterable[str]) -> Iterator[Row]:
        reader, first = _reader(lines, self._separator), self._next_line
        try:
            for cells in reader:
                number, self._next_line = self._next_line, first + reader.line_num
                yield Row(number, cells)
        except csv.Error as error:
            fault = f"row {self._next_line} has a stray quotation mark or a huge cell"
            raise InputError(fault) from error


def _line_count(text: str) -> int:
    """NumPy counts several times as fast as `str.count`."""
    codes = np.frombuffer(text.encode(errors="replace"), np.uint8)
    return int(np.count_nonzero(codes == ord("\n"))) + (not text.endswith("\n"))


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _merit(lines: Sequence[str], separator: str) -> float:
    """Over the lines that it cuts, the share of numbers among their cells."""
    merit = 0.0
    for line in lines:
        with suppress(csv.Error):
            for row in _reader([line], separator):
                cells = [cell for cell in row[:CELLS_WEIGHED] if not is_blank(cell)]
                merit += CUT_MERIT * (len(row) > 1)
                if len(cells) > 1:
                    merit += sum(map(is_number, cells)) / len(cells)
    return merit
