"""svmlight's lines, `label index:value … # comment`, which LIBSVM's models use too."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from svm_verify.core.arrays import Floats, Indices
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Learns
from svm_verify.formats.labels import read_labels, whole_if_possible
from svm_verify.formats.limits import MAX_FEATURE_INDEX, check_numbers
from svm_verify.formats.reading import Data, Purpose, Reading
from svm_verify.formats.tables.cells import Numbers
from svm_verify.tolerances.optimum import GRAM_ASYMMETRY

BLOCK_LINES, LINES_JUDGED = 5000, 100
# Loose enough that a damaged line is still reported as svmlight, not as a table.
_SVMLIGHT_LIKE = re.compile(r"[^\s;|]+\s+(qid|-?\d+):[^,;|]*|\d+:[^\s:,;|]+")
_ENTRIES = re.compile(r"(?:[0-9]+:[^\s:]+(?:\s+|$))*+")
_NUMBER = re.compile(r"[-+]?([0-9]++\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class SparseRows(NamedTuple):
    """The numbers that lead each line, its entries, and its `qid` ("" where it has none).

    An entry's column is its index as written, so column 0 is empty in most files.
    """

    leading: Floats
    entries: sparse.csr_array
    qids: list[str]
    # Whether the indices rise along every line, as LIBSVM needs.
    ascending: bool = True


class _Line(NamedTuple):
    number: int
    leading: list[str]
    qid: str
    entries: str


def is_svmlight(lines: Iterable[str]) -> bool:
    """Judged by the first lines that show it. Comments do not, nor a row of zeros: a bare label."""
    texts = (text for text in map(_content, lines) if text and not _NUMBER.fullmatch(text))
    telling = list(islice(texts, LINES_JUDGED))
    like = sum(_SVMLIGHT_LIKE.fullmatch(text) is not None for text in telling)
    return 2 * like >= len(telling) > 0


def parse_rows(lines: Iterable[str], *, leading: int = 1, first_line: int = 1) -> SparseRows:
    """Errors name the line, counted from `first_line`, but not the file."""
    contents = enumerate(map(_content, lines), first_line)
    split = (_split(number, text, leading) for number, text in contents if text)
    blocks = [SparseRows(np.empty((0, leading)), sparse.csr_array((0, 1)), [])]
    while some_lines := list(islice(split, BLOCK_LINES)):
        blocks.append(_parse_block(some_lines))
    width = max(block.entries.shape[1] for block in blocks)
    for block in blocks:
        block.entries.resize(len(block.qids), width)
    return SparseRows(
        np.concatenate([block.leading for block in blocks]),
        sparse.vstack([block.entries for block in blocks], format="csr"),
        [qid for block in blocks for qid in block.qids],
        all(block.ascending for block in blocks),
    )


def read_svmlight(lines: Iterable[str], reading: Reading, purpose: Purpose) -> Data:
    """Indices count from 1, unless this file or the training data that it goes with uses 0."""
    lines = map(_with_label_one, lines) if purpose.wants is Learns.NOTHING else lines
    leading, entries, qids, _ = parse_rows(lines, first_line=reading.skip_rows + 1)
    y, groups = whole_if_possible(leading.ravel()), None
    if reading.groups is not None:
        if reading.groups.lower() != "qid" or not all(qids):
            raise InputError("its only groups are --groups qid, with a qid on every line")
        groups = read_labels(qids, Numbers("point"), "exact", lambda i: f"example {i + 1}")
    data = Data(entries, y, groups, label="each line's first number", has_indices=True)
    like = purpose.like
    if (serials := like.serials if like else _serial_numbers(entries)) is not None:
        check_numbers(len(y) * len(serials))
        if serials.max() >= entries.shape[1]:
            raise InputError("each row needs its kernel value with every training row")
        return replace(data, X=entries[:, serials].toarray(), serials=serials)
    if (entries.indices == 0).any() or (like and like.first_index == 0):
        return replace(data, first_index=0)
    if entries.shape[1] == 1:
        raise InputError("it has no features")
    return replace(data, X=entries[:, 1:])


def _with_label_one(line: str) -> str:
    """Where no label is wanted, a line may have any or none."""
    first, *rest = _content(line).split(None, 1) or [""]
    return first and " ".join(["1", *([first] if ":" in first else []), *rest])


def _serial_numbers(entries: sparse.csr_array) -> Indices | None:
    """Each row's serial number, if the rows are a Gram matrix in LIBSVM's precomputed form.

    There entry 0 is that number, and entry j the kernel value with row number j. A few rows
    that count features from 0 can look like that by chance; symmetry tells them apart.
    """
    count, width = entries.shape
    if width <= count:
        return None
    first = entries[:, [0]].toarray().ravel()
    serials = first.clip(1, width - 1).astype(np.intp)
    if (serials != first).any() or len(np.unique(serials)) < count:
        return None
    gram = entries[:, serials]
    symmetric = abs(gram - gram.T).max() <= GRAM_ASYMMETRY * abs(gram).max()
    return serials if symmetric or 10 <= count == width - 1 else None


def _content(line: str) -> str:
    return line.partition("#")[0].strip()


def _split(number: int, text: str, leading: int) -> _Line:
    words = text.split(None, leading)
    if len(words) < leading:
        raise InputError(f"line {number} has {len(words)} of its {leading} leading numbers")
    entries, qid = words.pop() if len(words) > leading else "", ""
    if entries.startswith("qid:"):
        word = entries.split(None, 1)[0]
        entries, qid = entries[len(word) :].lstrip(), word.removeprefix("qid:")
    return _Line(number, words, qid, entries)


def _parse_block(lines: list[_Line]) -> SparseRows:
    try:
        return _parse_at_once(lines)
    except ValueError:
        for line in lines:
            if fault := _fault_in(line):
                raise InputError(f"line {line.number}: {fault}") from None
        raise


def _parse_at_once(lines: list[_Line]) -> SparseRows:
    """Raises a bare ValueError for any of the faults that `_fault_in` puts into words."""
    if not all(_ENTRIES.fullmatch(line.entries) for line in lines):
        raise ValueError
    leading = _floats(" ".join(word for line in lines for word in line.leading))
    pairs = _floats(" ".join(line.entries for line in lines).replace(":", " "))
    indices, values = pairs[::2], pairs[1::2].copy()
    if indices.max(initial=0) > MAX_FEATURE_INDEX:
        raise ValueError
    starts = np.cumsum([0, *(line.entries.count(":") for line in lines)], dtype=np.int32)
    shape = (len(lines), int(indices.max(initial=0)) + 1)
    entries = sparse.csr_array((values, indices.astype(np.int32), starts), shape=shape)
    ascending, qids = entries.has_sorted_indices, [line.qid for line in lines]
    entries.sum_duplicates()
    if entries.nnz < len(indices):
        raise ValueError
    return SparseRows(leading.reshape(len(lines), -1), entries, qids, ascending)


def _floats(text: str) -> Floats:
    values = np.loadtxt([text], comments=None, ndmin=1) if text.strip() else np.empty(0)
    if not np.isfinite(values).all():
        raise ValueError
    return values


def _fault_in(line: _Line) -> str | None:
    for word in line.leading:
        if not _is_finite(word):
            return f"it must start with a finite number, not {word[:40]!r}"
    seen = set()
    for entry in line.entries.split():
        index, _, value = entry.partition(":")
        if not (index.isascii() and index.isdigit() and _is_finite(value)):
            return f"{entry[:40]!r} is not index:value, a whole number and a finite one"
        if float(index) > MAX_FEATURE_INDEX:
            return f"index {index[:40]} is beyond the limit of {MAX_FEATURE_INDEX:,}"
        if float(index) in seen:
            return f"index {index[:40]} stands twice"
        seen.add(float(index))
    return None


def _is_finite(word: str) -> bool:
    return _NUMBER.fullmatch(word) is not None and math.isfinite(float(word))
