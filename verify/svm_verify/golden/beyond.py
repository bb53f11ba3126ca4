"""What an estimator's steps make of rows unlike any in X: far out, missing, or of a new category.

A clip, an imputer's strategy or `handle_unknown` may change no training row, and still change what
users get.
"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

import numpy as np

from svm_verify.certifying.raw_rows import RawRows, categories_in
from svm_verify.certifying.wrappers import Tree
from svm_verify.core.arrays import Rows, as_rows, stacked
from svm_verify.targets.inputs import seeded

# Few rows keep the baseline small, so they go far enough out to pass both ends of most columns.
FAR_ROWS, REACH = 14, 4.0


@dataclass(frozen=True, eq=False)
class Beyond:
    """The `rows` that reach one SVM, if any do, and a digest of the raw `probes` that gave them.

    The probes are made from X, so only rows with the same digest can be compared.
    """

    probes: str = ""
    rows: Rows | None = None


def beyond_each_svm(tree: Tree) -> list[Beyond]:
    """In the order of `tree.svms()`. Only a table gives probes, and texts do not."""
    paths = list(_paths(tree))
    try:
        raw = RawRows.of(tree.part.seen.X, categories_in(tree.part.estimator))
        far = raw.and_beyond(0, FAR_ROWS, REACH) or raw.some(np.arange(1))
        first = far.some(np.arange(1))
        batches = far.X, first.changed(lambda numbers: numbers * np.nan), _new_categories(first.X)
    except (ValueError, TypeError, LookupError):  # X is of a kind whose rows cannot be taken.
        return [Beyond() for _ in paths]
    if len(getattr(raw.X, "shape", ())) != 2:
        return [Beyond() for _ in paths]
    digest = sha256(far.numbers().astype("<f4").tobytes()).hexdigest()[:16]
    reached = (
        [rows for batch in batches if (rows := _through(path, batch)) is not None] for path in paths
    )
    return [Beyond(digest, stacked(own) if own else None) for own in reached]


def _new_categories(row: Any) -> Any:
    """The row with a word that no encoder knows in each cell of text."""

    def new(cell: Any) -> Any:
        return "an unseen category" if isinstance(cell, str) else cell

    if hasattr(row, "iloc"):
        return row.map(new)
    is_text = isinstance(row, np.ndarray) and row.dtype.kind in "OU"
    return np.frompyfunc(new, 1, 1)(row) if is_text else row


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
