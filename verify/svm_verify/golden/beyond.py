"""What an estimator's steps make of rows unlike any in X: far out, missing, new or respelled.

A clip, an imputer's strategy or `handle_unknown` may change no training row, and still change what
users get.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np

from svm_verify.certifying.raw_rows import RawRows, categories_in
from svm_verify.certifying.wrappers import Tree
from svm_verify.core.arrays import Rows, as_rows, stacked
from svm_verify.targets.inputs import seeded

# Few rows keep the baseline small, so they go far enough out to pass both ends of most columns.
FAR_ROWS, REACH = 14, 4.0
WORDS = 64


@dataclass(frozen=True, eq=False)
class Beyond:
    """The `rows` that reach one SVM, if any do, and a digest of the raw `probes` that gave them.

    The probes are made from X, so only rows with the same digest can be compared.
    """

    probes: str = ""
    rows: Rows | None = None


def beyond_each_svm(tree: Tree) -> list[Beyond]:
    """In the order of `tree.svms()`. Only a table or texts give probes."""
    paths = list(_paths(tree))
    try:
        raw = RawRows.of(tree.part.seen.X, categories_in(tree.part.estimator))
        batches, source = _respelled(raw) if raw.is_text() else _unusual_rows(raw)
    except (ValueError, TypeError, LookupError):  # X is of a kind whose rows cannot be taken.
        batches = []
    if not batches:
        return [Beyond() for _ in paths]
    digest = sha256(source).hexdigest()[:16]
    reached = (
        [rows for batch in batches if (rows := _through(path, batch)) is not None] for path in paths
    )
    return [Beyond(digest, stacked(own) if own else None) for own in reached]


def _respelled(raw: RawRows) -> tuple[list[Any], bytes]:
    """Words in capitals and with accents, and what they were made from.

    Each is from another text, so that their fingerprint gives no one text away.
    """
    text = " ".join(max(own.split(), key=len, default="") for own in islice(raw.X, WORDS))
    return [[text.upper(), text.replace("e", "é")]], ascii(text).encode()


def _unusual_rows(raw: RawRows) -> tuple[list[Any], bytes]:
    """A batch for each kind, since a step may refuse one, and what they were made from."""
    if len(getattr(raw.X, "shape", ())) != 2:
        return [], b""
    far = raw.and_beyond(0, FAR_ROWS, REACH) or raw.some(np.arange(1))
    first, codes = far.some(np.arange(1)), {c for c in raw.categories if not np.isnan(c)}

    def is_code(cell: Any) -> bool:
        return isinstance(cell, Real) and not isinstance(cell, bool) and cell in codes

    def unseen(cell: Any) -> Any:
        if isinstance(cell, str):
            return "an unseen category"
        return max(codes) + 1 if is_code(cell) else cell

    def missing(cell: Any) -> Any:
        return np.nan if isinstance(cell, str) or is_code(cell) else cell

    batches = [far.X, first.changed(lambda numbers: numbers * np.nan), _each_cell(first.X, unseen)]
    if first.numbers().size < first.X.size:
        batches.append(_each_cell(first.X, missing))
    return batches, far.numbers().astype("<f4").tobytes()


def _each_cell(row: Any, change: Callable[[Any], Any]) -> Any:
    """The row with `change` applied to each cell, unless it is sparse."""
    if hasattr(row, "iloc"):
        return row.map(change).astype(
            dict.fromkeys(
                row.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]), object
            )
        )
    if not isinstance(row, np.ndarray):
        return row
    cells = np.frompyfunc(change, 1, 1)(row)
    return cells.astype(np.result_type(row, np.float32)) if row.dtype.kind in "fiub" else cells


def _paths(tree: Tree) -> Iterator[list[Tree]]:
    """For each SVM, the parts that a row passes on its way there."""
    if tree.wrapper is None:
        yield [tree]
    for branch in tree.branches:
        yield from ([tree, *rest] for rest in _paths(branch))


def _through(path: list[Tree], batch: Any) -> Rows | None:
    """None if a step refuses the rows, in any way, or gives numbers that no SVM takes."""
    with suppress(Exception), warnings.catch_warnings(action="ignore"), seeded(0):
        for own in path:
            batch = own.part.feed(batch)
        return as_rows(batch)
    return None
