"""The rows of a spreadsheet's one sheet of data."""

import datetime
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from svm_verify.core.errors import InputError, NeedsFlag
from svm_verify.formats.tables.cells import Cell, folded, is_blank, is_number
from svm_verify.formats.tables.heading import Row
from svm_verify.formats.tables.table import SAMPLE_ROWS


def workbook_rows(stream: IO[bytes], sheet: str | None) -> Iterator[Row]:
    try:
        with CalamineWorkbook.from_filelike(stream) as workbook:
            return _rows(_choose(workbook, sheet))
    except CalamineError as error:
        raise InputError(f"it cannot be read as a workbook: {error}") from error


def _choose(workbook: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    names = [s.name for s in workbook.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        chosen = [name for name in names if folded(name) == folded(wanted)]
        if not chosen:
            raise InputError(f"it has no sheet {wanted!r}, only {names}")
        names = chosen[:1]
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    filled = [sheet for sheet in sheets if sheet.start]
    if not filled:
        raise InputError("it is empty")
    tables = list(filter(_has_table, filled)) or filled
    if len(tables) > 1:
        listed = [sheet.name for sheet in tables]
        raise NeedsFlag("several sheets hold a table", f"say which --sheet has the data: {listed}")
    return tables[0]


def _has_table(sheet: CalamineSheet) -> bool:
    """As opposed to notes: two rows with a number and something beside it."""
    rows = (row.filled.values() for row in islice(_rows(sheet), SAMPLE_ROWS))
    return sum(len(cells) > 1 and any(map(is_number, cells)) for cells in rows) > 1


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    assert sheet.start is not None
    # calamine gives every row from the top, but leaves out empty columns on the left.
    margin: list[Cell] = [""] * sheet.start[1]
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, values in enumerate(rows, 1):
        cells = [value if type(value) is float else _cell(value) for value in values]
        if not all(map(is_blank, cells)):
            yield Row(number, margin + cells)


def _cell(value: Any) -> Cell:
    match value:
        case bool() | str() | datetime.date() | datetime.time() | datetime.timedelta():
            return str(value)
        case int():
            return float(value)
    return value.value
