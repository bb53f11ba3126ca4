"""Rows that are dictionaries, as a DictVectorizer takes them, and the table that they make."""

from collections import Counter
from dataclasses import replace
from itertools import cycle
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.certifying.exports.held_rows import is_given, support_vectors, undone
from svm_verify.certifying.exports.known_values import Known
from svm_verify.certifying.exports.sides import Core, Side
from svm_verify.certifying.exports.unused_values import repeated
from svm_verify.certifying.graph_outputs import Outputs
from svm_verify.certifying.raw_rows import MOST_PROBES, SEGMENTS, RawRows
from svm_verify.certifying.raw_tables import as_listed
from svm_verify.core.arrays import Rows

# Stands in the table for a key that a row lacks. For a key of numbers, 0 does.
ABSENT = "<absent>"


class Tabled(Side):
    """A source that is asked with a table, as probes are made.

    Its columns are the keys that every row has, and the commonest of the others.
    """

    def __init__(self, source: Side, rows: RawRows) -> None:
        self.source, self.rows, self.name = source, rows, source.name
        counts = Counter(key for row in rows.X for key in row)
        self.keys = [key for key, count in counts.items() if count == len(rows.X)]
        optional = [key for key, count in counts.most_common() if count < len(rows.X)][:SEGMENTS]
        self.fillers: dict[Any, Any] = {
            key: 0 if any(isinstance(row.get(key), Number) for row in rows.X) else ABSENT
            for key in optional
        }
        self.keys += optional

    def table(self) -> RawRows:
        cells = np.empty((len(self.rows.X), len(self.keys)), dtype=object)
        for place, key in enumerate(self.keys):
            filler = self.fillers.get(key)
            cells[:, place] = np.fromiter((row.get(key, filler) for row in self.rows.X), object)
        return replace(self.rows, X=cells)

    def dictionaries(self, table: NDArray[Any]) -> Any:
        return as_listed(
            self.rows.X, list(map(self._dictionary, cycle(self.rows.X), table.tolist()))
        )

    def _dictionary(self, row: dict[Any, Any], cells: list[Any]) -> dict[Any, Any]:
        """A row of X with other cells. A filler leaves its key out, unless the row has it so."""
        own = row | dict(zip(self.keys, cells, strict=True))
        for key, filler in self.fillers.items():
            if _is(own[key], filler) and not _is(row.get(key), filler):
                del own[key]
        return own

    def outputs(self, X: Any, classes: NDArray[Any]) -> Outputs:
        return self.source.outputs(self.dictionaries(X), classes)

    def labels(self, X: Any) -> NDArray[Any] | None:
        return self.source.labels(self.dictionaries(X))

    def cores(self, X: Any) -> list[Core]:
        return self.source.cores(self.dictionaries(X))

    def views(self, X: Any) -> list[Rows]:
        return self.source.views(self.dictionaries(X))


def _is(cell: Any, filler: Any) -> bool:
    return isinstance(cell, str | Number) and bool(cell == filler)


def with_other_keys(rows: RawRows, known: Known, count: int) -> RawRows | None:
    """The first `count` rows, then some with each feature that a DictVectorizer has."""
    if not (names := repeated([name for own in known.vocabularies for name in own])):
        return None
    added = min(len(names), MOST_PROBES)
    records = [dict(record) for record in rows.and_drawn(count, added).X]
    lists = {
        k: type(v) for row in rows.X for k, v in row.items() if isinstance(v, list | tuple | set)
    }
    for turn, name in enumerate(names):
        key, _, value = name.partition("=") if isinstance(name, str) else (name, "", "")
        record = records[count + turn % added]
        if key in lists:
            record[key] = lists[key](dict.fromkeys([*record.get(key, ()), value]))
        else:
            record[key] = value or 1 + record.get(key, 0)
    return rows.with_column(0, records)


def with_held_numbers(rows: RawRows, source: Side, known: Known, count: int) -> RawRows | None:
    """The first `count` rows, then some with the numbers that the support vectors have."""
    vectors = support_vectors(rows, source)
    if vectors is None or [len(names) for names in known.vocabularies] != [vectors.shape[1]]:
        return None
    [names] = known.vocabularies
    if len(names) > MOST_PROBES or (raw := undone(vectors, source)).shape != vectors.shape:
        return None
    held = [dict(zip(names, numbers, strict=True)) for numbers in raw.tolist()]
    if not is_given(vectors, source, as_listed(rows.X, held)):
        return None
    records = list(rows.and_drawn(count, len(held)).X)
    for place, own in enumerate(held, start=count):
        records[place] = records[place] | {k: v for k, v in own.items() if v and "=" not in str(k)}
    return rows.with_column(0, records)


def with_keys_reversed(rows: RawRows, count: int) -> RawRows:
    """The first `count` rows, then some whose keys come in the opposite order."""
    drawn = list(rows.and_drawn(count, SEGMENTS).X)
    return rows.with_column(0, drawn[:count] + [dict(reversed(r.items())) for r in drawn[count:]])


def with_fewer_keys(rows: RawRows, count: int) -> RawRows:
    """The first `count` rows, then some without each of the first row's keys."""
    keys = [None] * count + repeated(list(next(iter(rows.X)))[:MOST_PROBES])
    drawn = zip(rows.and_drawn(count, len(keys) - count).X, keys, strict=True)
    return rows.with_column(0, [{k: v for k, v in row.items() if k != key} for row, key in drawn])
