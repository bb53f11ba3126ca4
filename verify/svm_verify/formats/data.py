"""The one reader of DATA, and of files of numbers such as weights and Gram matrices."""

import dataclasses
import difflib
import os
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

import svm_fixtures
from svm_verify.core.arrays import Floats, dense
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Learns
from svm_verify.formats.har import read_har
from svm_verify.formats.kinds import Kind
from svm_verify.formats.npz import read_array, read_npz, read_numpy_matrix
from svm_verify.formats.opening import errors_about, text_of, unpacked, without_flags
from svm_verify.formats.reading import SEPARATORS, Data, Purpose, Reading
from svm_verify.formats.summary import Summary, keep
from svm_verify.formats.svmlight import is_svmlight, read_svmlight
from svm_verify.formats.tables.arff_rows import arff_rows, is_arff
from svm_verify.formats.tables.cells import Numbers
from svm_verify.formats.tables.columnar import array_columns, arrow_columns
from svm_verify.formats.tables.delimited import (
    Delimited,
    find_separator,
    is_one_column,
)
from svm_verify.formats.tables.source import Source
from svm_verify.formats.tables.table import SAMPLE_ROWS, find_table, rows_in_words
from svm_verify.formats.tables.tabular import data_in, matrix_in
from svm_verify.formats.tables.workbook import workbook_rows

FileName: TypeAlias = str | os.PathLike[str]

_COLUMN_FLAGS = ("label", "groups", "ignore", "keep", "spelling")
_TYPED_FLAGS = (*_COLUMN_FLAGS, "header", "skip_rows", "decimal")
_NUMBERS_ALONE = "save the numbers alone, as npy, or as UTF-8 CSV with decimal points"


def read_data(
    source: FileName,
    *,
    wants: Learns | str = Learns.CLASSES,
    width: int | None = None,
    to_compare: bool = False,
    **flags: Any,
) -> Data:
    """Read a file, or else the built-in data set of that name.

    `wants` is "classes", "numbers" or "nothing". With no label, a model's `width` tells whether
    a table's last column is one all the same. `flags` are the fields of `Reading`.
    """
    return _read(source, Reading(**flags), Purpose(Learns(wants), width, to_compare=to_compare))


def read_like(training: Data, source: FileName, **flags: Any) -> Data:
    """Read rows to predict: with the columns, categories and indices of `training`, and no label.

    `flags` are those that `training` was read with. Any that do not fit this file are passed over.
    """
    reading = dataclasses.replace(Reading(**flags), groups=None)
    data = _read(source, reading, Purpose(Learns.NOTHING, training.X.shape[1], training))
    if isinstance(data.X, np.ndarray):
        return dataclasses.replace(data, first_index=training.first_index)
    return data


def read_matrix(source: FileName) -> Floats:
    """Read a file that holds numbers only, such as a Gram matrix."""
    return _read_numbers(source, Purpose(Learns.NOTHING))


def read_weights(source: FileName) -> Floats:
    """Read one column, or one row, of numbers."""
    weights = _read_numbers(source, Purpose(Learns.NOTHING, one_column=True))
    if 1 not in weights.shape:
        raise InputError(
            f"{source}: it has {weights.shape[1]} columns: save the weights alone, one a line, "
            "with decimal points"
        )
    return weights.ravel()


def _read(source: FileName, reading: Reading, purpose: Purpose) -> Data:
    path = Path(source)
    with errors_about(source):
        if not path.exists() or (path.is_dir() and os.fspath(source) in _built_in_names()):
            data = _fixture(os.fspath(source))
            _allow(reading, purpose, "a built-in data set")
        elif path.is_dir():
            _allow(reading, purpose, Kind.HAR, "groups")
            data = read_har(path, reading)
        else:
            with unpacked(path) as (kind, stream):
                data = _data_in(kind, stream, reading, purpose)
    if purpose.wants is Learns.NOTHING:
        data = dataclasses.replace(data, y=np.ones(len(data.y), np.int64), label=None)
    _note(source, reading, data)
    return data


def _data_in(kind: Kind, stream: IO[bytes], reading: Reading, purpose: Purpose) -> Data:
    if kind is Kind.HAR:
        _allow(reading, purpose, kind, "groups")
        return read_har(stream, reading)
    if kind is Kind.NPZ:
        _allow(reading, purpose, kind, "label", "groups", "spelling")
        return read_npz(stream, reading, purpose.wants)
    if kind is Kind.TEXT and (purpose.like or reading.separator is None):
        with _lines(stream, reading) as lines:
            svmlight = is_svmlight(lines)
        if svmlight:
            _allow(reading, purpose, "svmlight", "groups", "skip_rows", "encoding")
            with _lines(stream, reading) as lines:
                return read_svmlight(lines, reading, purpose)
    with _cells(kind, stream, reading, purpose) as cells:
        layout = purpose.layout
        names, only_words = (layout.names, not layout.numeric) if layout else ((), False)
        return data_in(find_table(cells, reading.header, names, only_words), reading, purpose)


def _read_numbers(source: FileName, purpose: Purpose) -> Floats:
    reading = Reading()
    with errors_about(source), without_flags(_NUMBERS_ALONE), unpacked(Path(source)) as file:
        kind, stream = file
        if kind in (Kind.NPY, Kind.NPZ):
            X = read_numpy_matrix(stream)
            data = Data(X, np.ones(len(X), np.int64))
        else:
            with _cells(kind, stream, reading, purpose) as cells:
                data = matrix_in(find_table(cells, None))
    _note(source, reading, data)
    return dense(data.X)


@contextmanager
def _cells(kind: Kind, stream: IO[bytes], reading: Reading, purpose: Purpose) -> Iterator[Source]:
    """The cells of a table, in any format."""
    if kind is Kind.TEXT:
        with _lines(stream, reading) as lines:
            head = list(islice(filter(_holds_cells, lines), SAMPLE_ROWS))
        with _lines(stream, reading) as lines:
            yield _text_cells(lines, head, reading, purpose)
    elif kind is Kind.WORKBOOK:
        _allow(reading, purpose, kind, *_TYPED_FLAGS, "sheet")
        rows = workbook_rows(stream, reading.sheet)
        yield Source((r for r in rows if r.number > reading.skip_rows), Numbers(reading.decimal))
    else:
        _allow(reading, purpose, kind, *_COLUMN_FLAGS)
        yield array_columns(read_array(stream)) if kind is Kind.NPY else arrow_columns(stream, kind)


def _text_cells(lines: IO[str], head: list[str], reading: Reading, purpose: Purpose) -> Source:
    if is_arff(head):
        _allow(reading, purpose, "an ARFF file", *_COLUMN_FLAGS, "encoding")
        return Source(arff_rows(lines), Numbers("point"), has_header=True)
    _allow(reading, purpose, Kind.TEXT, *_TYPED_FLAGS, "separator", "encoding")
    separator = SEPARATORS[reading.separator] if reading.separator else _separator(head, purpose)
    numbers = Numbers(reading.decimal, commas_likely=separator == ";")
    return Delimited(lines, head, separator, numbers, reading.skip_rows + 1)


def _separator(head: list[str], purpose: Purpose) -> str:
    """A lone comma in each line separates two columns, unless more speaks for a decimal comma."""
    layout = purpose.layout
    commas = bool(layout and len(layout.features) == 1 and layout.decimal == "comma") or (
        purpose.one_column and not all("," in line for line in head)
    )
    return "\t" if is_one_column(head, commas=commas) else find_separator(head)


def _holds_cells(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith(("# ", "%"))


@contextmanager
def _lines(stream: IO[bytes], reading: Reading) -> Iterator[IO[str]]:
    with text_of(stream, reading.encoding) as text:
        deque(islice(text, min(reading.skip_rows, sys.maxsize)), maxlen=0)
        yield text


def _note(source: FileName, reading: Reading, data: Data) -> None:
    """Tell the running command what was read."""
    skipped = (*rows_in_words(range(1, reading.skip_rows + 1), "--skip-rows"), *data.skipped)
    rows, features = data.X.shape
    keep(Summary(os.fspath(source), rows, features, data.label, skipped))


def _allow(reading: Reading, purpose: Purpose, kind: str, *allowed: str) -> None:
    """Refuse a flag that would do nothing, unless it was meant for the training data."""
    for field in () if purpose.like else dataclasses.fields(reading):
        if field.name not in allowed and getattr(reading, field.name) not in (field.default, []):
            raise InputError(f"--{field.name.replace('_', '-')} does not apply to {kind}")


def _built_in_names() -> list[str]:
    return [*svm_fixtures.DATASETS, *svm_fixtures.names()]


def _fixture(name: str) -> Data:
    if name.lower() in svm_fixtures.DATASETS:
        X, y = svm_fixtures.dataset(name.lower())
        return Data(X, y, label="built in")
    if name.lower() in svm_fixtures.names():
        fixture = svm_fixtures.load(name.lower())
        return Data(fixture.X, fixture.y.astype(np.int64), label="built in")
    near = difflib.get_close_matches(name, _built_in_names(), 1)
    hint = f"; did you mean {near[0]}?" if near else ""
    raise InputError(f"there is no such file, and no built-in data set of that name{hint}")
