"""What a side's steps were fitted to take, whether or not X has any of it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from svm_verify.certifying.exports.sides import Estimator, GraphFile, Side, same_views
from svm_verify.certifying.raw_rows import SEGMENTS, RawRows, steps_in
from svm_verify.core.errors import InputError
from svm_verify.core.task import NO_CLASSES
from svm_verify.formats.models.onnx_model import fields_of

CATEGORY_FIELDS = ("cats_strings", "cats_int64s", "keys_strings", "keys_int64s", "keys_floats")


@dataclass(frozen=True, eq=False)
class Known:
    """A list for each vectorizer and for each encoded column, and each mark of a missing value.

    `branches` are the columns that go through steps together, as a ColumnTransformer names them.
    """

    vocabularies: list[list[str]] = field(default_factory=list)
    categories: list[list[Any]] = field(default_factory=list)
    markers: list[Any] = field(default_factory=list)
    branches: list[Any] = field(default_factory=list)
    strips_accents: bool = False
    stop_words: list[str] = field(default_factory=list)
    # Thresholds and bins' edges.
    edges: list[float] = field(default_factory=list)


def known_to(side: Side) -> Known:
    if isinstance(side, Estimator):
        return _in_steps([vars(step) for step in steps_in(side.fitted)])
    if isinstance(side, GraphFile):
        return _in_nodes([fields_of(node) for node in side.graph.nodes])
    return Known()


def with_counts_known(rows: RawRows, source: Side) -> RawRows:
    """Tell the codes from counts that have the same values: an encoder takes all new ones alike."""
    first, counts = rows.some(np.arange(1)), []
    numbers = replace(rows, categories=frozenset()).measured()
    for place in np.setdiff1d(numbers, rows.measured())[:SEGMENTS].tolist():
        new = first.unknown_category(place)
        one, other = (
            source.views(first.with_cell(0, np.array([place]), cell).X)
            for cell in (new, 2 * new + 1)
        )
        if one and other and not same_views(one, other):
            counts.append(place)
    return replace(rows, counts=tuple(counts))


def with_fixed_known(rows: RawRows, source: Side) -> RawRows:
    """Find the columns of numbers in which the source takes only some values."""

    def takes(some: RawRows) -> bool:
        with suppress(InputError):
            source.outputs(some.X, NO_CLASSES)
            return True
        return False

    few, columns = rows.and_drawn(0, SEGMENTS), rows.measured().tolist()
    if sparse.issparse(rows.X) or not 0 < len(columns) <= SEGMENTS:
        return rows
    if takes(few.with_probes(lambda _: None)) or not takes(few):
        return rows
    alone = (replace(few, fixed=tuple(set(columns) - {place})) for place in columns)
    is_taken = [takes(one.with_probes(lambda _: None)) for one in alone]
    return replace(rows, fixed=tuple(np.delete(columns, is_taken).tolist()))


def _in_steps(steps: list[dict[str, Any]]) -> Known:
    return Known(
        [sorted(own, key=own.get) for step in steps if (own := step.get("vocabulary_"))],
        [np.ravel(own).tolist() for step in steps for own in step.get("categories_", ())],
        [step["missing_values"] for step in steps if "missing_values" in step],
        [branch[-1] for step in steps for branch in step.get("transformers_", ())],
        any(step.get("strip_accents") for step in steps),
        sorted({word for step in steps for word in _stop_words(step.get("stop_words"))}),
        _edges(steps),
    )


def _edges(steps: list[dict[str, Any]]) -> list[float]:
    edges = [step.get("threshold") for step in steps]
    edges += [edge for step in steps for own in step.get("bin_edges_", ()) for edge in own[1:-1]]
    return sorted({float(edge) for edge in edges if isinstance(edge, Real)})


def _stop_words(setting: Any) -> Iterable[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS if isinstance(setting, str) else setting or ()


def _in_nodes(nodes: list[dict[str, Any]]) -> Known:
    replaced = {"imputed_value_floats": "float", "imputed_value_int64s": "int64"}
    return Known(
        [list(_ngrams(node)) for node in nodes if "pool_strings" in node],
        [_decoded(node[name]) for node in nodes for name in CATEGORY_FIELDS if name in node],
        [
            node.get(f"replaced_value_{kind}", 0)
            for node in nodes
            for name, kind in replaced.items()
            if name in node
        ],
        edges=_edges(nodes),
    )


def _ngrams(vectorizer: dict[str, Any]) -> Iterator[str]:
    """The pool holds all the single words, then all the pairs, and so on."""
    pool = _decoded(vectorizer["pool_strings"])
    for n, (start, end) in enumerate(pairwise([*vectorizer["ngram_counts"], len(pool)]), start=1):
        yield from (" ".join(pool[first : first + n]) for first in range(start, end, n))


def _decoded(values: list[Any]) -> list[Any]:
    return [value.decode() if isinstance(value, bytes) else value for value in values]
