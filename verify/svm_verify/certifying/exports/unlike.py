"""Hold an export to its source at rows unlike those of X.

Each kind is judged apart, since its scores would widen every other row's allowance. An export must
take what its source was fitted to take. It may refuse values that we made up, and is then held to
the rest.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from svm_verify.certifying.exports.alone import differs, differs_alone
from svm_verify.certifying.exports.comparing import Reference
from svm_verify.certifying.exports.dates import with_other_dates
from svm_verify.certifying.exports.dictionaries import (
    Tabled,
    with_fewer_keys,
    with_held_numbers,
    with_keys_reversed,
    with_other_keys,
)
from svm_verify.certifying.exports.gaps import with_gaps
from svm_verify.certifying.exports.held_rows import at_support_vectors
from svm_verify.certifying.exports.jitter import is_round
from svm_verify.certifying.exports.known_values import Known, known_to
from svm_verify.certifying.exports.sides import Side
from svm_verify.certifying.exports.unused_values import (
    with_other_spellings,
    with_unknown_categories,
    with_untidy_categories,
    with_unused_tokens,
    with_unused_values,
)
from svm_verify.certifying.raw_rows import REACH, SEGMENTS, RawRows
from svm_verify.certifying.unwrapping import row_count
from svm_verify.core.arrays import Indices, dense
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Verdict, verdict_of
from svm_verify.tolerances.exports import FAR_GROWTH

# In ranges of X. A small sample of a skewed feature may show a thousandth of its range in training.
FAR = (30.0, 1000.0)
# A side that refuses a table is asked for halves of it, this many times at most.
MOST_CALLS = 2 * SEGMENTS
AMONG, OUTSIDE, ZEROS = "among the rows of X", "outside the range of X", "with zeros"
LACKED, VECTORS = "with words, categories or flags that X lacks", "that are support vectors"
GAPS, EDGES = "with missing values", "at thresholds"
Failure = tuple[Reference, Side, str]


class Probes(NamedTuple):
    """Some rows of X and then the probes, and what sets those apart."""

    rows: RawRows | None
    where: str
    is_made_up: bool = True
    is_far: bool = False


@dataclass
class Survey:
    """How many probes of each kind the sides agree on, and the kinds that the export refuses.

    It ends at the first kind that the export answers wrongly or must not refuse. `failed` then has
    the rows, the export as it was asked, and where it differs.
    """

    agreed: dict[str, int] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)
    failed: Failure | None = None


def survey(reference: Reference, export: Side, own: int) -> Survey:
    """`reference` has the rows of X alone, and the first `own` stand beside the probes."""

    @lru_cache(maxsize=1)
    def verdict(some: Reference) -> Verdict | None:
        """None if the export refuses the rows."""
        with suppress(InputError):
            return verdict_of([one.finding for one in some.judge(export)])
        return None

    found = Survey()
    few = replace(reference, rows=reference.rows.and_drawn(own, own), own=own)
    if failed := _asked_otherwise(reference, few, export):
        return replace(found, failed=failed)
    has_only_labels = not export.outputs(few.rows.X, reference.classes).tables
    kinds = _probes(reference.rows, reference.source, export, own, has_only_labels=has_only_labels)
    for rows, where, is_made_up, is_far in kinds:
        due = rows and replace(reference, rows=rows, own=own)
        due = _without_wild_scores(due) if due and is_far else due
        if not (due := due and _narrowed(due, lambda some: some.is_finite)):
            continue
        taken = _narrowed(due, lambda some: bool(verdict(some)))
        if taken and verdict(taken) is Verdict.FAIL:
            return replace(found, failed=(taken, export, f"at probes {where}"))
        if taken and not is_made_up and (alone := differs_alone(taken, export)):
            return replace(found, failed=(*alone, f"when a probe {where} is asked alone"))
        if taken and verdict(taken) is Verdict.PASS:
            found.agreed[where] = found.agreed.get(where, 0) + row_count(taken.rows.X) - own
        if taken is not due:
            # An export cannot be blamed for a type of column that X does not have.
            if not is_made_up and due.rows.column_types() == reference.rows.column_types():
                return replace(found, failed=(due, export, f"at probes {where}"))
            found.refused.append(where)
    return found


def _asked_otherwise(reference: Reference, few: Reference, export: Side) -> Failure | None:
    """Ask for rows of X with their own index, since probes are numbered afresh, and then alone."""
    X, own = reference.rows.X, few.own
    if hasattr(X, "iloc") and X.index[:own].tolist() != list(range(own)):
        indexed = replace(reference, rows=replace(reference.rows, X=X.iloc[:own]), own=own)
        if differs(indexed, export) and not differs(indexed, reference.source):
            return indexed, export, "when X keeps its own index"
    alone = differs_alone(few, export)
    return alone and (*alone, "when a row is asked alone")


def _probes(
    rows: RawRows, source: Side, export: Side, count: int, *, has_only_labels: bool
) -> Iterator[Probes]:
    known = known_to(source)

    def kinds(rows: RawRows, side: Side) -> Iterator[Probes]:
        for kind in _kinds(rows, side, known, known_to(export), count):
            yield kind
            # Labels show a small difference only near the boundary, so it is sought there too.
            if has_only_labels and kind.rows and kind.where not in (OUTSIDE, ZEROS, VECTORS, EDGES):
                with suppress(InputError):
                    near = kind.rows.with_probes(side.labels, count, from_each=kind.where == LACKED)
                    yield Probes(None if near is kind.rows else near, kind.where)

    if not rows.is_dictionaries():
        yield from kinds(rows, source)
        return
    yield Probes(with_other_keys(rows, known, count), LACKED)
    yield Probes(with_fewer_keys(rows, count), "with keys left out")
    yield Probes(with_keys_reversed(rows, count), "with keys in another order")
    yield Probes(with_held_numbers(rows, source, known, count), "with the support vectors' numbers")
    if (tabled := Tabled(source, rows)).keys:
        table = tabled.table()
        among = Probes(table.and_drawn(count, SEGMENTS).with_probes(tabled.labels), AMONG)
        for kind in chain([among], kinds(table, tabled)):
            if kind.rows:
                yield kind._replace(rows=replace(rows, X=tabled.dictionaries(kind.rows.X)))


def _kinds(
    rows: RawRows, source: Side, known: Known, theirs: Known, count: int
) -> Iterator[Probes]:
    gaps = list(with_gaps(rows, source, known, count))
    yield from (Probes(own, GAPS, is_made_up=False) for own, is_filled in gaps if is_filled)
    for unused, is_likeliest in with_unused_values(rows, known, count):
        if is_likeliest or source.views(unused.X):
            yield Probes(unused, LACKED, is_made_up=not is_likeliest)
    yield from (Probes(unused, LACKED) for unused in with_unused_tokens(rows, known, count))
    for unused, _ in with_unused_values(rows, theirs, count, besides=known):
        yield Probes(unused, "with words or categories that only the export knows")
    for unknown in with_unknown_categories(rows, count):
        yield Probes(unknown, "with unknown categories")
    yield from (Probes(own, GAPS) for own, is_filled in gaps if not is_filled)
    for texts in with_other_spellings(rows, known, count):
        yield Probes(texts, "in other spellings")
    for untidy in with_untidy_categories(rows, source, count):
        yield Probes(untidy, "in other spellings")
    for dates in with_other_dates(rows, count):
        yield Probes(dates, "on other dates")
    edges = [edge for edge in known.edges if is_round(np.array(edge))]
    yield Probes(rows.and_at(count, edges), EDGES)
    yield from _other_numbers(rows, count)
    yield Probes(at_support_vectors(rows, source, count), VECTORS)


def _other_numbers(rows: RawRows, count: int) -> Iterator[Probes]:
    yield Probes(rows.and_beyond(count), OUTSIDE)
    yield Probes(rows.and_varied(count), OUTSIDE)
    yield Probes(rows.and_empty(count), ZEROS)
    yield Probes(rows.and_zero_in_each_column(count), ZEROS, is_far=True)
    ladder = np.geomspace(2 * REACH, FAR[-1], SEGMENTS)
    yield Probes(rows.and_beyond(count, reach=ladder), OUTSIDE, is_far=True)
    for reach in FAR:
        yield Probes(rows.and_far_in_each_column(count, reach), OUTSIDE, is_far=True)


def _without_wild_scores(probed: Reference) -> Reference | None:
    """Keep the probes at which every SVM's scores, or else the source's, are of usual size."""
    if not (far := _narrowed(probed, lambda some: bool(some.source.views(some.rows.X)))):
        return None
    is_kept = np.ones(row_count(far.rows.X), dtype=bool)
    inner = [core.model.scores(core.rows) for core in far.source.complete_cores(far.rows.X)]
    for scores in inner or far.source.views(far.rows.X):
        sizes = np.abs(dense(scores)).max(axis=1)
        is_kept &= sizes <= FAR_GROWTH * sizes[: far.own].max()
    if not is_kept[far.own :].any():
        return None
    return replace(far, rows=far.rows.some(np.flatnonzero(is_kept)), unit=FAR_GROWTH * far.unit)


def _narrowed(reference: Reference, takes: Callable[[Reference], bool]) -> Reference | None:
    """Keep the probes that a side `takes`, and the rows of X. None if no probe is left."""

    def only(rows: Indices) -> Reference:
        return replace(reference, rows=reference.rows.some(rows))

    def is_taken(some: Reference) -> bool:
        with suppress(InputError):
            return takes(some)
        return False

    if is_taken(reference):
        return reference
    own, probes = np.split(np.arange(row_count(reference.rows.X)), [reference.own])
    waiting, kept = deque([probes]), []
    for _ in range(MOST_CALLS if is_taken(only(own)) else 0):
        if not waiting:
            break
        # A few rows of X stand beside them, since the shape of one row's answers is ambiguous.
        if is_taken(only(np.concatenate([own[:8], block := waiting.popleft()]))):
            kept.append(block)
        elif len(block) > 1:
            waiting += np.array_split(block, 2)
    return only(np.concatenate([own, *kept])) if kept else None
