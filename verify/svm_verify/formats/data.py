"""The one reader of DATA: a fixture's name, a table, a workbook, svmlight or npz."""

import dataclasses
import difflib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

import numpy as np

import svm_fixtures
from svm_verify.core.arrays import Floats, dense
from svm_verify.core.errors import InputError, NeedsFlag, about
from svm_verify.core.formulation import Learns
from svm_verify.formats.har import is_har, read_har
from svm_verify.formats.limits import check_file
from svm_verify.formats.npz import read_npz, read_numpy_matrix
from svm_verify.formats.reading import SEPARATORS, Data, Purpose, Reading
from svm_verify.formats.summary import Summary, keep
from svm_verify.formats.svmlight import is_svmlight, read_svmlight, shows_format
from svm_verify.formats.tables.cells import Numbers
from svm_verify.formats.tables.delimited import delimited_rows, find_separator
from svm_verify.formats.tables.heading import Row, has_names
from svm_verify.formats.tables.table import SAMPLE_ROWS, Table, find_table, rows_in_words
from svm_verify.formats.tables.tabular import data_in, matrix_in
from svm_verify.formats.tables.workbook import workbook_rows

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
NUMPY_SUFFIXES = (".npz", ".npy")
_TABLE_FLAGS = ("label", "groups", "ignore", "keep", "spelling", "header", "skip_rows", "decimal")


def read_data(
    source: str | os.PathLike[str],
    *,
    wants: Learns | str = Learns.CLASSES,
    width: int | None = None,
    to_compare: bool = False,
    **flags: Any,
) -> Data:
    """Read a file, or else the built-in data set of that name.

    `wants` is "classes", "numbers" or "no label". With no label, a model's `width` tells whether
    a table's last column is one all the same. `flags` are the fields of `Reading`.
    """
    reading = Reading(**flags)
    purpose = Purpose(Learns(wants), width, to_compare=to_compare)
    with _opening(source):
        return _noted(source, reading, _read(source, reading, purpose))


def read_like(training: Data, source: str | os.PathLike[str], **flags: Any) -> Data:
    """Read rows to predict: with the columns, categories and indices of `training`, and no label.

    `flags` are those that `training` was read with. Any that do not fit this file are passed over.
    """
    reading = dataclasses.replace(Reading(**flags), groups=None)
    with _opening(source):
        data = _read(source, reading, Purpose(Learns.NOTHING, training.X.shape[1], training))
    if isinstance(data.X, np.ndarray):
        data = dataclasses.replace(data, first_index=training.first_index)
    return _noted(source, reading, data)


def read_matrix(source: str | os.PathLike[str]) -> Floats:
    """A table, npy or npz file that holds numbers only, such as a Gram matrix."""
    reading, path = Reading(), Path(source)
    with _opening(source), _without_flags():
        check_file(path)
        if path.suffix.lower() in NUMPY_SUFFIXES:
            X = read_numpy_matrix(path)
            data = Data(X, np.ones(len(X), np.int64))
        elif path.suffix.lower() in WORKBOOK_SUFFIXES:
            data = matrix_in(*_workbook_table(path, reading, Purpose()))
        else:
            with _lines(path, reading) as (head, lines):
                data = matrix_in(*_text_table(head, lines, reading, Purpose()))
    return dense(_noted(source, reading, data).X)


def _read(source: str | os.PathLike[str], reading: Reading, purpose: Purpose) -> Data:
    path, stated = Path(source), Reading() if purpose.like else reading
    if not path.exists() or (path.is_dir() and os.fspath(source) in _built_in_names()):
        data = _fixture(os.fspath(source))
        _allow(stated, "a built-in data set")
        return dataclasses.replace(data, label="built in")
    check_file(path)
    if not path.is_fifo() and is_har(path):
        _allow(stated, "a folder or UCI HAR's zip", "groups")
        return read_har(path, reading)
    if path.suffix.lower() in NUMPY_SUFFIXES:
        _allow(stated, "an npz file", "label", "groups", "spelling")
        return read_npz(path, reading, purpose.wants)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        _allow(stated, "a workbook", *_TABLE_FLAGS, "sheet")
        return data_in(*_workbook_table(path, reading, purpose), reading, purpose)
    with _lines(path, reading) as (head, lines):
        if stated.separator is None and is_svmlight(head):
            _allow(stated, "svmlight", "groups", "skip_rows", "encoding")
            return read_svmlight(lines, reading, purpose)
        _allow(stated, "a text file", *_TABLE_FLAGS, "separator", "encoding")
        return data_in(*_text_table(head, lines, reading, purpose), reading, purpose)


def _noted(source: str | os.PathLike[str], reading: Reading, data: Data) -> Data:
    """The data, once the running command has been told what was read."""
    skipped = (*rows_in_words(range(1, reading.skip_rows + 1), "--skip-rows"), *data.skipped)
    rows, features = data.X.shape
    keep(Summary(os.fspath(source), rows, features, data.label, skipped))
    return data


@contextmanager
def _opening(source: str | os.PathLike[str]) -> Iterator[None]:
    with about(source):
        try:
            yield
        except OSError as error:
            raise InputError(error.strerror or str(error)) from error


@contextmanager
def _without_flags() -> Iterator[None]:
    try:
        yield
    except NeedsFlag as error:
        raise InputError(
            f"{error.fault}: save the numbers alone, as npy, or as UTF-8 CSV with decimal points"
        ) from error


def _allow(reading: Reading, kind: str, *allowed: str) -> None:
    """A flag that would do nothing is a misunderstanding."""
    for field in dataclasses.fields(reading):
        if field.name not in allowed and getattr(reading, field.name) not in (field.default, []):
            raise InputError(f"--{field.name.replace('_', '-')} does not apply to {kind}")


def _built_in_names() -> list[str]:
    return [*svm_fixtures.DATASETS, *svm_fixtures.names()]


def _fixture(name: str) -> Data:
    if name.lower() in svm_fixtures.DATASETS:
        return Data(*svm_fixtures.dataset(name.lower()))
    if name.lower() in svm_fixtures.names():
        fixture = svm_fixtures.load(name.lower())
        return Data(fixture.X, fixture.y.astype(np.int64))
    near = difflib.get_close_matches(name, _built_in_names(), 1)
    hint = f"; did you mean {near[0]}?" if near else ""
    raise InputError(f"there is no such file, and no built-in data set of that name{hint}")


@contextmanager
def _lines(path: Path, reading: Reading) -> Iterator[tuple[list[str], Iterable[str]]]:
    """The first lines that show the format, and then all lines. A pipe is read only once."""
    try:
        stream = path.open(encoding=reading.encoding or "utf-8-sig")
    except LookupError as error:
        raise InputError(f"--encoding {reading.encoding!r} is not a text encoding") from error
    try:
        with stream:
            lines, ahead = tee(islice(stream, min(reading.skip_rows, sys.maxsize), None))
            head = list(islice(filter(shows_format, ahead), SAMPLE_ROWS))
            del ahead
            yield head, lines
    except UnicodeError as error:
        raise NeedsFlag(
            f"it is not {reading.encoding or 'UTF-8'} text",
            "save it as UTF-8, or name its --encoding, such as cp1252 or utf-16; "
            "if it is compressed, unpack it",
        ) from error


def _text_table(
    head: list[str], lines: Iterable[str], reading: Reading, purpose: Purpose
) -> tuple[Table, Numbers]:
    separator = SEPARATORS[reading.separator] if reading.separator else find_separator(head)
    rows = delimited_rows(lines, separator, reading.skip_rows + 1)
    numbers = Numbers(reading.decimal, commas_likely=separator == ";")
    return _table(rows, reading, purpose), numbers


def _workbook_table(path: Path, reading: Reading, purpose: Purpose) -> tuple[Table, Numbers]:
    rows = (row for row in workbook_rows(path, reading.sheet) if row.number > reading.skip_rows)
    return _table(rows, reading, purpose), Numbers(reading.decimal)


def _table(rows: Iterator[Row], reading: Reading, purpose: Purpose) -> Table:
    layout, header = purpose.layout, reading.header
    if layout and not layout.numeric and header is None:
        # Where all cells are words, only the training data's names tell a header from data.
        first = list(islice(rows, 1))
        rows, header = chain(first, rows), any(has_names(row, layout.names) for row in first)
    return find_table(rows, header, layout.names if layout else ())
