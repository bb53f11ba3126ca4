"""From a table's cells to features, labels and groups."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats
from svm_verify.core.errors import InputError, NeedsFlag
from svm_verify.formats.labels import read_labels
from svm_verify.formats.limits import check_numbers
from svm_verify.formats.reading import Data, Reading
from svm_verify.formats.tables.cells import Cell, Numbers, is_missing, is_number
from svm_verify.formats.tables.roles import assign_roles, check_not_an_id
from svm_verify.formats.tables.table import Block, Column, Table

FOOT_ROWS, FEWEST_SUMMED = 5, 8
# A summary may be saved as it is shown, with three digits.
SHOWN_SHARE = 5e-3


class _Contents(NamedTuple):
    row_numbers: list[int]
    values: Floats
    cells: dict[Column, list[Cell]]


def data_in(table: Table, numbers: Numbers, reading: Reading) -> Data:
    if table.first_row_doubtful:
        raise InputError(
            f"row {table.sample[0].number} could be data, or numbers that name the columns: "
            "say --header or --no-header"
        )
    roles = assign_roles(table, reading)
    numeric = [column for column in roles.features if column not in roles.categories]
    worded = [column for column in (roles.label, roles.groups, *roles.categories) if column]
    row_numbers, values, cells = _read(table, numbers, numeric, worded)
    for column, feature in zip(numeric, values.T, strict=True):
        if column not in roles.kept:
            check_not_an_id(column, feature, table, alone=len(roles.features) == 1)

    def labels(column: Column) -> NDArray[Any]:
        return read_labels(
            cells[column], numbers, reading.spelling, lambda i: f"row {row_numbers[i]}, {column}"
        )

    y = labels(roles.label)
    if (row := _summary_row(values, y)) is not None:
        raise InputError(f"row {row_numbers[row]} sums or averages the rows above it: remove it")
    names = [_name(column) for column in numeric]
    for column in roles.categories:
        words, codes = np.unique(labels(column), return_inverse=True)
        check_numbers(len(codes) * (len(names) + len(words)))
        values = np.hstack([values, codes[:, None] == np.arange(len(words))])
        names += [f"{_name(column)}={word}" for word in words]
    groups = labels(roles.groups) if roles.groups else None
    return Data(values, y, groups, tuple(names) if table.has_header else None)


def _summary_row(values: Floats, y: NDArray[Any]) -> int | None:
    """A "Total" or "Mean" at the foot, in any language, would be a class of one row."""
    for row in range(max(len(y) - FOOT_ROWS, FEWEST_SUMMED), len(y)):
        if values[row].any() and (y == y[row]).sum() == 1:
            with np.errstate(all="ignore"):
                total = values[:row].sum(axis=0)
                summaries = np.array([total, total / row])
                if np.isclose(values[row], summaries, SHOWN_SHARE, 0).all(axis=1).any():
                    return row
    return None


def matrix_in(table: Table, numbers: Numbers) -> Floats:
    """Without the row names and column numbers that pandas and R write around a matrix."""
    columns = table.columns[1:] if table.has_header and not table.columns[0].name else table.columns
    if not columns:
        raise InputError("it has no numbers")
    values = _read(table, numbers, columns, []).values
    return values[1:] if table.first_row_doubtful and len(values) == len(columns) + 1 else values


def _read(table: Table, numbers: Numbers, numeric: list[Column], worded: list[Column]) -> _Contents:
    """Numbers are converted as they come, so that no more than a block is ever held as text."""
    row_numbers: list[int] = []
    parts = []
    cells: dict[Column, list[Cell]] = {column: [] for column in worded}
    for block in table.blocks():
        row_numbers += block.numbers
        parts.append(_values(table, block, numbers, numeric))
        for column in worded:
            cells[column] += block.cells[column.position]
    return _Contents(row_numbers, np.concatenate(parts), cells)


def _values(table: Table, block: Block, numbers: Numbers, columns: list[Column]) -> Floats:
    texts: list[Sequence[Cell]] = [block.cells[column.position] for column in columns]
    numbers.settle(chain.from_iterable(texts))
    values = np.empty((len(block.numbers), len(columns)))
    for index, cells in enumerate(texts):
        values[:, index] = numbers.column(cells)
    for row, index in np.argwhere(~np.isfinite(values)):
        number, cell = block.numbers[row], texts[index][row]
        error = numbers.refusal(cell, f"row {number}, {columns[index]}")
        if number == table.sample[0].number and not (is_missing(cell) or is_number(cell)):
            raise NeedsFlag(str(error), "if the row is no data, --header or --skip-rows says so")
        raise error
    return values


def _name(column: Column) -> str:
    return column.name or str(column)
