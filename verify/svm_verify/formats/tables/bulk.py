"""Many lines of CSV parsed by Arrow at once, which is ten times as fast as cell by cell."""

import re

import numpy as np

from svm_verify.formats.tables.source import Block, Cells, Shape

# Where spaces separate the columns, any run of them counts as one.
_PADDING = ("  ", "\t", "\n ", " \n")


def block_in(
    text: str, lines: range, separator: str, decimal: str | None, shape: Shape
) -> Block | None:
    """The text of those `lines` as a block, or None if it must be read cell by cell.

    So it must if it has a fault, which is to be named, or a number or quote that is not plain.
    """
    if separator == " " and (text != text.strip(" ") or any(map(text.__contains__, _PADDING))):
        if '"' in text or not text.isascii():
            return None
        text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
    cells = None if _has_odd_quotes(text, separator) else _parsed(text, separator, decimal, shape)
    if not cells or any(str(cell).strip() for p in shape.margins for cell in set(cells[p])):
        return None
    # Until the decimal mark is known, a point in a number could separate thousands.
    if decimal is None and "." in text:
        words = (column for position, column in enumerate(cells) if position not in shape.plain)
        if text.count(".") > sum("".join(map(str, column)).count(".") for column in words):
            return None
    rows = np.arange(len(cells[0]))
    if len(rows) != len(lines):
        rows = np.flatnonzero(list(map(len, text.split("\n"))))
    return Block(rows + lines.start, cells)


def _has_odd_quotes(text: str, separator: str) -> bool:
    """Whether a quotation mark is left open, or stands anywhere but around a whole cell."""
    if '"' not in text:
        return False
    edge = re.escape(separator) + r"\n"
    whole_cells = rf'(?:[^"]*+(?<![^{edge}])"[^"\n]*+"(?![^{edge}]))*+[^"]*+'
    return re.fullmatch(whole_cells, text) is None


def _parsed(text: str, separator: str, decimal: str | None, shape: Shape) -> list[Cells] | None:
    import pyarrow as pa
    from pyarrow import csv

    content, words = text.encode(), pa.dictionary(pa.int32(), pa.string())
    types = {str(p): pa.float64() if p in shape.plain else words for p in range(shape.width)}
    try:
        table = csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(column_names=[*types], use_threads=False, block_size=len(content) + 1),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(
                column_types=types, null_values=[], decimal_point="," if decimal == "comma" else "."
            ),
        )
    except pa.ArrowInvalid:
        return None
    cells: list[Cells] = []
    # Arrow's own to_numpy would import pandas.
    for position, column in enumerate(table.to_batches()[0].columns if len(table) else []):
        if position in shape.plain:
            cells.append(np.frombuffer(column.buffers()[1], np.float64, len(column)))
            if not np.isfinite(cells[-1]).all():
                return None
        else:
            codes = np.frombuffer(column.indices.buffers()[1], np.int32, len(column))
            cells.append(np.array(column.dictionary.to_pylist(), object)[codes].tolist())
    return cells
