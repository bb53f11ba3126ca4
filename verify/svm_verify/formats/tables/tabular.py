"""From a table's cells to features, labels and groups."""

from collections.abc import Callable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.errors import InputError, NeedsFlag
from svm_verify.core.findings import first_few
from svm_verify.core.formulation import Learns
from svm_verify.formats.labels import however_spelt, read_labels, whole_if_possible
from svm_verify.formats.limits import check_numbers
from svm_verify.formats.reading import Data, Purpose, Reading
from svm_verify.formats.tables.cells import (
    Cell,
    is_missing,
    is_number,
    quoted,
    text_in,
)
from svm_verify.formats.tables.label_column import check_label
from svm_verify.formats.tables.layout import Layout
from svm_verify.formats.tables.roles import as_category, assign_roles, check_not_an_id
from svm_verify.formats.tables.source import Block
from svm_verify.formats.tables.table import SAMPLE_ROWS, Table, TableColumn

FOOT_ROWS, FEWEST_SUMMED = 5, 8
# A summary may be saved as it is shown, with three digits.
SHOWN_SHARE = 5e-3


class _Contents(NamedTuple):
    row_numbers: Indices
    values: Floats
    cells: dict[TableColumn, list[Cell]]

    def place(self, column: TableColumn) -> Callable[[int], str]:
        return lambda index: f"row {self.row_numbers[index]}, {column}"


def data_in(table: Table, reading: Reading, purpose: Purpose) -> Data:
    """The table's features, labels and groups."""
    if purpose.layout:
        return _laid_out(table, reading, purpose.layout)
    _check_first_row(table)
    roles, numbers = assign_roles(table, reading, purpose), table.source.numbers
    label = None if purpose.wants is Learns.NOTHING else roles.label
    numeric = [column for column in roles.features if column not in roles.categories]
    # Regression targets are parsed with the features, which is faster than as distinct words.
    target = [label] if label and purpose.wants is Learns.NUMBERS else []
    worded = [c for c in (label, roles.groups, *roles.categories) if c and c not in target]
    contents = _read(table, [*numeric, *target], worded, gaps=purpose.to_compare)
    if purpose.to_compare:
        for column in roles.categories:
            contents.cells[column] = as_category(table, column, contents.cells[column], reading)

    def labels(column: TableColumn) -> NDArray[Any]:
        cells, place = contents.cells[column], contents.place(column)
        return read_labels(cells, numbers, reading.spelling, place)

    encoded = {c: np.unique(labels(c), return_inverse=True) for c in roles.categories}
    categories = {column: list(map(str, words)) for column, (words, _) in encoded.items()}
    values, unused = contents.values[:, : len(numeric)], roles.label
    width = len(numeric) + sum(map(len, categories.values()))
    if not unused and width > (purpose.width or width) and roles.features[-1] in numeric:
        values, unused = values[:, :-1], numeric.pop()
    features = dict(zip(numeric, values.T, strict=True))
    if target:
        y = whole_if_possible(contents.values[:, -1])
    else:
        y = labels(label) if label else np.ones(len(values), np.int64)
    if (row := _summary_row(values, y)) is not None:
        number = contents.row_numbers[row]
        raise InputError(f"row {number} sums or averages the rows above it: remove it")
    unclaimed = {column: features[column] for column in numeric if column not in roles.kept}
    for column, feature in unclaimed.items():
        check_not_an_id(column, feature, table, alone=len(roles.features) == 1)
    if label and reading.label is None:
        check_label(table, label, y, unclaimed, purpose.wants)
    columns = [c for c in table.columns if c not in table.row_names or c in roles.features]
    layout = Layout(columns, unused, numeric, categories, numbers.decimal)
    return Data(
        _features(layout, values, [codes for _, codes in encoded.values()]),
        y,
        labels(roles.groups) if roles.groups else None,
        _feature_names(layout) if table.has_header else None,
        layout=layout,
        label=str(label) if label else None,
        skipped=_skipped(table, [*numeric, *target, *worded]),
    )


def _laid_out(table: Table, reading: Reading, layout: Layout) -> Data:
    """The features that `layout` names, encoded as they were for training. No label is read."""
    if layout.names:
        _check_first_row(table)
    own, table.source.numbers.usual = layout.find_in(table), layout.decimal
    numeric, worded = ([own[c] for c in some] for some in (layout.numeric, layout.categories))
    contents = _read(table, numeric, worded)
    codes = [
        _codes(contents.cells[column], words, reading.spelling, contents.place(column))
        for column, words in zip(worded, layout.categories.values(), strict=True)
    ]
    X = _features(layout, contents.values, codes)
    names = _feature_names(layout) if layout.names else None
    skipped = _skipped(table, [*numeric, *worded])
    return Data(X, np.ones(len(X), np.int64), None, names, layout=layout, skipped=skipped)


def _check_first_row(table: Table) -> None:
    if table.first_row_doubtful:
        raise InputError(
            f"row {table.sample[0].number} could be data, or numbers that name the columns: "
            "say --header or --no-header"
        )


def _codes(
    cells: list[Cell], words: list[str], spelling: str | None, place: Callable[[int], str]
) -> Indices:
    """Each cell's place among the training data's `words`."""
    key = however_spelt if spelling == "merge" else str
    known = {key(word): code for code, word in enumerate(words)}
    codes = {cell: known.get(key(text_in(cell))) for cell in dict.fromkeys(cells)}
    for cell in (cell for cell, code in codes.items() if code is None):
        raise InputError(
            f"{place(cells.index(cell))}: {quoted(cell)} does not occur in the training data, "
            f"which has {first_few(list(map(quoted, words)), 5)}: correct it or remove the row"
        )
    return np.array([codes[cell] for cell in cells], np.intp)


def _features(layout: Layout, values: Floats, codes: list[Indices]) -> Floats:
    """The numeric `values`, then a column of 0 and 1 for each word of each category."""
    counts = list(map(len, layout.categories.values()))
    check_numbers(values.size + len(values) * sum(counts))
    blocks = [code[:, None] == np.arange(n) for code, n in zip(codes, counts, strict=True)]
    return np.hstack([values, *blocks]) if blocks else np.ascontiguousarray(values)


def _feature_names(layout: Layout) -> tuple[str, ...]:
    worded = (f"{_name(c)}={word}" for c, words in layout.categories.items() for word in words)
    return (*map(_name, layout.numeric), *worded)


def _skipped(table: Table, used: list[TableColumn]) -> tuple[str, ...]:
    unused = sorted(set(table.columns) - set(used))
    return (*table.skipped, *(f"{c}{' (row names)' * (c in table.row_names)}" for c in unused))


def _summary_row(values: Floats, y: NDArray[Any]) -> int | None:
    """A "Total" or "Mean" at the foot, in any language, would be a class of one row."""
    for row in range(max(len(y) - FOOT_ROWS, FEWEST_SUMMED), len(y)):
        is_new = y[row] not in y[: min(row, SAMPLE_ROWS)]
        if is_new and values[row].any() and (y == y[row]).sum() == 1:
            with np.errstate(all="ignore"):
                total = values[:row].sum(axis=0)
                summaries = np.array([total, total / row])
                if np.isclose(values[row], summaries, SHOWN_SHARE, 0).all(axis=1).any():
                    return row
    return None


def matrix_in(table: Table) -> Data:
    """The numbers, without the names that pandas and R write around a matrix."""
    columns = [column for column in table.columns if column not in table.row_names]
    if not columns:
        raise InputError("it has no numbers")
    values, skipped = _read(table, columns, []).values, _skipped(table, columns)
    if table.first_row_doubtful and len(values) == len(columns) + 1:
        values = values[1:]
    return Data(values, np.ones(len(values), np.int64), skipped=skipped)


def _read(
    table: Table, numeric: list[TableColumn], worded: list[TableColumn], gaps: bool = False
) -> _Contents:
    """Numbers are converted as they come, so that no more than a block is ever held as text."""
    # A bytearray grows in place, where joining the blocks would hold every number twice.
    row_numbers, stored = [], bytearray()
    cells: dict[TableColumn, list[Cell]] = {column: [] for column in worded}
    for block in table.blocks(numeric):
        row_numbers.append(block.numbers)
        stored.extend(_values(table, block, numeric, gaps).data)
        for column in worded:
            cells[column].extend(block.cells[column.position])
    rows = np.concatenate(row_numbers)
    return _Contents(rows, np.frombuffer(stored).reshape(len(rows), len(numeric)), cells)


def _values(table: Table, block: Block, columns: list[TableColumn], gaps: bool) -> Floats:
    numbers, texts = table.source.numbers, [block.cells[column.position] for column in columns]
    numbers.settle(chain.from_iterable(t for t in texts if not isinstance(t, np.ndarray)))
    values = np.empty((len(block.numbers), len(columns)))
    for index, cells in enumerate(texts):
        values[:, index] = numbers.column(cells)
    finite = np.isfinite(values)
    for row, index in () if finite.all() else np.argwhere(~finite):
        number, cell = block.numbers[row], texts[index][row]
        if gaps and is_missing(cell) and "inf" not in str(cell).lower():
            continue
        error = numbers.refusal(cell, f"row {number}, {columns[index]}")
        if number == table.sample[0].number and not (is_missing(cell) or is_number(cell)):
            advice = "correct it, or say --header or --skip-rows if the row is no data"
            raise NeedsFlag(str(error), advice)
        raise error
    return values


def _name(column: TableColumn) -> str:
    return column.name or str(column)
