"""What an estimator's steps make of rows unlike any in X: far out, missing, new or respelled.

A clip, an imputer's strategy or `handle_unknown` may change no training row, and still change what
users get. So may a clip in the inverse of a transformed target.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import islice, pairwise
from numbers import Real
from typing import Any

import numpy as np

from svm_verify.certifying.parts import PREDICT
from svm_verify.certifying.raw_rows import RawRows, categories_in
from svm_verify.certifying.wrappers import TransformedTarget, Tree
from svm_verify.core.arrays import Floats, Rows, as_rows, stacked
from svm_verify.targets.inputs import seeded

# Few rows keep the baseline small, so they go far enough out to pass both ends of most columns.
FAR_ROWS, REACH = 14, 4.0
WORDS, TEXT_COLUMNS = 64, 8
# Predictions beyond the targets that were learned, which lie from 0 to 1 on this scale.
FAR_TARGETS = np.array([-33.1, -4.13, -1.07, -0.31, -0.053, 1.053, 1.31, 2.07, 5.13])


@dataclass(frozen=True, eq=False)
class Beyond:
    """The `rows` that reach one SVM, if any do, and a digest of the raw `probes` that gave them.

    The probes are made from X, so only rows with the same digest can be compared.
    `inverse` is what becomes of the SVM's far predictions, if its target is transformed.
    """

    probes: str = ""
    rows: Rows | None = None
    inverse: Floats | None = None


def beyond_each_svm(tree: Tree) -> list[Beyond]:
    """In the order of `tree.svms()`. Only a table or texts give probes."""
    paths = list(_paths(tree))
    try:
        raw = RawRows.of(tree.part.seen.X, categories_in(tree.part.estimator))
        batches, source = _unusual_texts(raw) if raw.is_text() else _unusual_rows(raw)
    except (ValueError, TypeError, LookupError):  # X is of a kind whose rows cannot be taken.
        batches = []
    if not batches:
        return [Beyond(inverse=_far_predictions(path)) for path in paths]
    digest = sha256(source).hexdigest()[:16]
    reached = (
        [rows for batch in batches if (rows := _through(path, batch)) is not None] for path in paths
    )
    return [
        Beyond(digest, stacked(own) if own else None, _far_predictions(path))
        for own, path in zip(reached, paths, strict=True)
    ]


def _far_predictions(path: list[Tree]) -> Floats | None:
    """What each transformed target on the path makes of predictions beyond those it learned.

    They are put on a logarithmic scale, or the upper end of an exponential would hide the lower.
    One that the inverse refuses, or that is not finite, counts as 0.
    """
    tables = []
    for outer, inner in pairwise(path):
        if not isinstance(wrapper := outer.wrapper, TransformedTarget):
            continue
        y = np.asarray(wrapper.table_of_y(), dtype=np.float64)
        learned = np.reshape(inner.part.seen.y, (len(y), -1))
        far = learned.min(axis=0) + np.outer(FAR_TARGETS, np.ptp(learned, axis=0))
        table = np.zeros((len(far), y.shape[1]))
        for place, row in enumerate(far):
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                back = wrapper.due([{PREDICT: row}], 1).answers[PREDICT]
                table[place] = np.arcsinh((back[0] - y.mean(axis=0)) / (np.ptp(y) or 1.0))
        tables.append(np.nan_to_num(table, posinf=0.0, neginf=0.0))
    return np.hstack(tables) if tables else None


def _unusual_texts(raw: RawRows) -> tuple[list[Any], bytes]:
    texts = _respelled(raw.X)
    return [texts[1:]], ascii(texts[0]).encode()


def _respelled(texts: Iterable[str]) -> list[str]:
    """Some words as they are, in capitals, and with accents.

    Each is from another text, so that their fingerprint gives no one text away.
    """
    text = " ".join(max(own.split(), key=len, default="") for own in islice(texts, WORDS))
    return [text, text.upper(), text.replace("e", "é")]


def _text_columns(raw: RawRows) -> list[tuple[int, list[str]]]:
    """The place and first texts of each column with several words in a cell, wordiest first."""
    if not (hasattr(raw.X, "iloc") or (isinstance(raw.X, np.ndarray) and raw.X.dtype.kind in "OU")):
        return []
    head = np.asarray(raw.some(np.arange(min(WORDS, raw.X.shape[0]))).X, dtype=object)
    texts = [[cell for cell in column if isinstance(cell, str)] for column in head.T]
    spaces = np.array([sum(text.count(" ") for text in column) for column in texts])
    wordiest = np.argsort(-spaces, kind="stable")[:TEXT_COLUMNS].tolist()
    return [(place, texts[place]) for place in wordiest if spaces[place]]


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
    source = far.numbers().astype("<f4").tobytes()
    for place, column in _text_columns(raw):
        text, *spellings = _respelled(column)
        copies = first.some(np.zeros(len(spellings), np.intp))
        batches.append(copies.with_column(place, spellings).X)
        source += ascii(text).encode()
    return batches, source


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
