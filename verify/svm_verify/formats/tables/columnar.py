"""Tables that are stored as columns of values: Parquet, Feather and NumPy's arrays."""

import sys
from collections.abc import Collection, Iterator, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.errors import InputError
from svm_verify.formats.damage import damage_as
from svm_verify.formats.kinds import Kind
from svm_verify.formats.limits import check_bytes, check_numbers
from svm_verify.formats.tables.cells import Cell, Numbers, cell_of
from svm_verify.formats.tables.heading import Row
from svm_verify.formats.tables.source import Block, Cells, Shape, Source
from svm_verify.formats.tables.table import SAMPLE_ROWS

BATCH_ROWS = 10_000


class Columns(Source):
    """Rows count from 1, below the `names`."""

    def __init__(
        self, columns: list[NDArray[Any]], names: Sequence[str] | None, index: Collection[str] = ()
    ) -> None:
        self._columns, self._taken = columns, 0
        self._count = len(columns[0]) if columns else 0
        super().__init__(self._rows(names), Numbers(None), names is not None, index)

    def rest(self, shape: Shape) -> Iterator[Block]:
        for start in range(self._taken, self._count, shape.rows):
            parts = [column[start : start + shape.rows] for column in self._columns]
            cells: list[Cells] = [
                part.astype(np.float64)
                if position in shape.plain and part.dtype.kind in "iuf"
                else _cells(part)
                for position, part in enumerate(parts)
            ]
            yield Block(np.arange(len(parts[0])) + start + 1, cells)

    def _rows(self, names: Sequence[str] | None) -> Iterator[Row]:
        if names is not None:
            yield Row(0, names)
        for start in range(0, self._count, SAMPLE_ROWS):
            parts = (_cells(column[start : start + SAMPLE_ROWS]) for column in self._columns)
            for cells in zip(*parts, strict=True):
                self._taken += 1
                yield Row(self._taken, cells)


def array_columns(array: NDArray[Any]) -> Columns:
    """A table with no header, or one of records, whose fields are its names."""
    names = array.dtype.names
    if names and array.ndim == 1 and all(array[name].ndim == 1 for name in names):
        return Columns([array[name] for name in names], names)
    if names or array.ndim not in (1, 2):
        raise InputError(f"it must hold a table of rows and columns, not of shape {array.shape}")
    check_numbers(array.size)
    return Columns([array] if array.ndim == 1 else list(array.T), None)


def arrow_columns(stream: IO[bytes], kind: Kind) -> Columns:
    with damage_as(f"it cannot be read as {kind}"):
        table = _arrow_table(stream, kind)
        stored = (table.schema.pandas_metadata or {}).get("index_columns", [])
        index = [name for name in stored if isinstance(name, str)]
        # pandas stores its index last, where a CSV file has it first.
        order = sorted(range(table.num_columns), key=lambda i: table.field(i).name not in index)
        table = table.select(order)
        table.validate(full=True)
        return Columns([_array(column) for column in table.columns], table.column_names, index)


def _arrow_table(stream: IO[bytes], kind: Kind) -> Any:
    """Both formats are compressed inside, so the size is checked before and while reading."""
    import pyarrow as pa
    from pyarrow import dataset

    content = pa.py_buffer(stream.read())
    parquet = dataset.ParquetFileFormat(page_checksum_verification=True)
    file = (parquet if kind is Kind.PARQUET else dataset.IpcFileFormat()).make_fragment(content)
    check_numbers(file.count_rows() * len(file.physical_schema))
    batches, size = [], 0
    for batch in file.to_batches(batch_size=BATCH_ROWS, use_threads=False):
        check_bytes(size := size + batch.nbytes, "it unpacks to at least")
        batches.append(batch)
    return pa.Table.from_batches(batches, file.physical_schema)


def _array(column: Any) -> NDArray[Any]:
    import pyarrow as pa

    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return column.to_numpy()
    return np.fromiter(column.to_pylist(), object)


def _cells(values: NDArray[Any]) -> list[Cell]:
    native = values.astype(values.dtype.newbyteorder("=")) if values.dtype.kind == "U" else None
    if native is not None and (native.view(np.uint32) > sys.maxunicode).any():
        raise InputError("it is damaged: its text is not Unicode")
    # As Python's values, times would be whole numbers and pass for measurements.
    return list(
        map(cell_of, (values.astype(str) if values.dtype.kind in "mM" else values).tolist())
    )
