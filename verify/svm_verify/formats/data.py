"""The one reader of DATA: a fixture's name, a table, a workbook, svmlight or npz."""

import dataclasses
import difflib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

import svm_fixtures
from svm_verify.core.arrays import Floats
from svm_verify.core.errors import InputError, NeedsFlag, about
from svm_verify.formats.har import is_har, read_har
from svm_verify.formats.limits import check_file
from svm_verify.formats.npz import read_npz, read_numpy_matrix
from svm_verify.formats.reading import SEPARATORS, Data, Reading
from svm_verify.formats.svmlight import is_svmlight, read_svmlight
from svm_verify.formats.tables.cells import Numbers
from svm_verify.formats.tables.delimited import delimited_rows, find_separator
from svm_verify.formats.tables.table import SAMPLE_ROWS, Table, find_table
from svm_verify.formats.tables.tabular import data_in, matrix_in
from svm_verify.formats.tables.workbook import workbook_rows

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
NUMPY_SUFFIXES = (".npz", ".npy")
_TABLE_FLAGS = ("label", "groups", "ignore", "keep", "spelling", "header", "skip_rows", "decimal")


def read_data(source: str | os.PathLike[str], **flags: Any) -> Data:
    """`flags` are the fields of `Reading`. A file goes before a fixture of the same name."""
    reading, path = Reading(**flags), Path(source)
    with _opening(source):
        if not path.exists() or (path.is_dir() and os.fspath(source) in _built_in_names()):
            data = _fixture(os.fspath(source))
            _allow(reading, "a built-in data set")
            return data
        check_file(path)
        if not path.is_fifo() and is_har(path):
            _allow(reading, "a folder or UCI HAR's zip", "groups")
            return read_har(path, reading)
        if path.suffix.lower() in NUMPY_SUFFIXES:
            _allow(reading, "an npz file", "label", "groups", "spelling")
            return read_npz(path, reading)
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            _allow(reading, "a workbook", *_TABLE_FLAGS, "sheet")
            return data_in(*_workbook_table(path, reading), reading)
        with _lines(path, reading) as (head, lines):
            if reading.separator is None and is_svmlight(head):
                _allow(reading, "svmlight", "groups", "skip_rows", "encoding")
                return read_svmlight(lines, reading)
            _allow(reading, "a text file", *_TABLE_FLAGS, "separator", "encoding")
            return data_in(*_text_table(head, lines, reading), reading)


def read_matrix(source: str | os.PathLike[str]) -> Floats:
    """A table, npy or npz file that holds numbers only, such as a Gram matrix."""
    reading, path = Reading(), Path(source)
    with _opening(source), _without_flags():
        check_file(path)
        if path.suffix.lower() in NUMPY_SUFFIXES:
            return read_numpy_matrix(path)
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            return matrix_in(*_workbook_table(path, reading))
        with _lines(path, reading) as (head, lines):
            return matrix_in(*_text_table(head, lines, reading))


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
    """The first lines, which tell the format, and then all lines. A pipe is read only once."""
    try:
        stream = path.open(encoding=reading.encoding or "utf-8-sig")
    except LookupError as error:
        raise InputError(f"--encoding {reading.encoding!r} is not a text encoding") from error
    try:
        with stream:
            lines = islice(stream, min(reading.skip_rows, sys.maxsize), None)
            head = list(islice(lines, SAMPLE_ROWS))
            yield [line for line in head if line.strip()], chain(head, lines)
    except UnicodeError as error:
        raise NeedsFlag(
            f"it is not {reading.encoding or 'UTF-8'} text",
            "save it as UTF-8, or name its --encoding, such as cp1252 or utf-16; "
            "if it is compressed, unpack it",
        ) from error


def _text_table(head: list[str], lines: Iterable[str], reading: Reading) -> tuple[Table, Numbers]:
    separator = SEPARATORS[reading.separator] if reading.separator else find_separator(head)
    rows = delimited_rows(lines, separator, reading.skip_rows + 1)
    numbers = Numbers(reading.decimal, commas_likely=separator == ";")
    return find_table(rows, reading.header), numbers


def _workbook_table(path: Path, reading: Reading) -> tuple[Table, Numbers]:
    rows = (row for row in workbook_rows(path, reading.sheet) if row.number > reading.skip_rows)
    return find_table(rows, reading.header), Numbers(reading.decimal)
