"""The training problem of one SVM: as it is now, as a baseline keeps it, and what has changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from msgspec import Struct

from svm_verify.core.arrays import Rows, as_floats, as_rows
from svm_verify.core.findings import first_few
from svm_verify.formats.records import Label, RowsRecord, class_indices, rows_of
from svm_verify.golden.baseline_file import spread_rows
from svm_verify.golden.beyond import Beyond, beyond_each_svm
from svm_verify.golden.fingerprint import CurrentRows, Fingerprint
from svm_verify.golden.fitting import Fitted, InnerSvm
from svm_verify.tolerances.golden import same_setting

KERNEL_ROWS = 32
CLASSES_SHOWN = 10
# The tables of a problem, and how a message says that each has changed.
DIFFERS = {
    "X": "the rows that reach the SVM differ",
    "served": "the rows that reach it in predicting differ",
    "beyond": (
        "the steps change rows beyond the range of X, missing values, new categories or spellings"
    ),
    "kernel_values": "kernel values differ",
    "y": "y differs",
    "inverse": "the inverse transform of predictions beyond the range of y differs",
    "sample_weight": "sample_weight differs",
}


class ProblemRecord(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """A problem's settings, and a fingerprint of each of its tables.

    `served` is left out where it is X, and `sample_weight` where all are 1. `kernel_values` stand
    for a callable kernel. Where y is not numbers, it is taken as places among `classes`.
    `beyond`, `inverse` and `probes` are those of `Beyond`. `break_ties` is None if not recorded.
    `whole` is never written: it has the tables of a version 1 file, to compare cell by cell.
    """

    settings: dict[str, float | str]
    break_ties: bool | None = None
    classes: list[Label] = []
    X: Fingerprint
    served: Fingerprint | None = None
    probes: str = ""
    beyond: Fingerprint | None = None
    kernel_values: Fingerprint | None = None
    y: Fingerprint | None = None
    inverse: Fingerprint | None = None
    sample_weight: Fingerprint | None = None
    whole: dict[str, RowsRecord] = {}


@dataclass(frozen=True, eq=False)
class CurrentProblem:
    """The same with the tables themselves, under the names of the record's fields."""

    settings: dict[str, float | str]
    classes: list[Label]
    tables: dict[str, CurrentRows]
    probes: str = ""
    break_ties: bool | None = None
    has_free_signs: bool = False

    @classmethod
    def of_svm(cls, inner: InnerSvm, X: Any, beyond: Beyond) -> Self:
        """X is the data as the user gave it, before any step."""
        rows = as_rows(inner.rows)
        tables, served = {"X": rows}, as_rows(inner.served)
        if served.shape != rows.shape or abs(served - rows).max() > 0:
            tables["served"] = served
        if beyond.rows is not None:
            tables["beyond"] = beyond.rows
        if inner.kernel.function:
            sample = spread_rows(rows.shape[0], KERNEL_ROWS)
            tables["kernel_values"] = inner.kernel.matrix(rows[sample], rows, sample)
        y = [] if inner.y is None else plain_labels(inner.y)
        single = _has_float32(X) or _has_float32(inner.rows)
        problem = cls.of(inner.settings, tables, y, inner.sample_weight, single=single)
        if beyond.inverse is not None:  # An inverse amplifies rounding, so few digits count.
            problem.tables["inverse"] = CurrentRows(beyond.inverse, single=True)
        # Votes seldom tie at a training row, so no recorded label need show how ties are broken.
        break_ties = (
            bool(getattr(inner.svm, "break_ties", False))
            if len(set(y)) > 2 and inner.classifies
            else None
        )
        is_dense = all(isinstance(table, np.ndarray) for table in tables.values())
        free = inner.kernel.has_formula and is_dense and inner.rows is not X
        return replace(problem, probes=beyond.probes, break_ties=break_ties, has_free_signs=free)

    @classmethod
    def of(
        cls,
        settings: dict[str, float | str],
        rows: dict[str, Rows],
        y: list[Label],
        sample_weight: Any,
        *,
        single: bool,
    ) -> Self:
        """`single` says that the `rows` were computed in float32."""
        tables = {name: CurrentRows(table, single) for name, table in rows.items()}
        if "beyond" in rows and rows["beyond"].shape[1] == rows["X"].shape[1]:
            tables["beyond"] = CurrentRows(rows["beyond"], single, beside=rows["X"])
        if sample_weight is not None and np.not_equal(sample_weight, 1).any():
            tables["sample_weight"] = _column(sample_weight, "sample_weight", single)
        numeric = all(not isinstance(label, str) and np.isfinite(float(label)) for label in y)
        classes: list[Label] = [] if numeric else [*sorted(set(map(str, y)))]
        if y:
            places = y if numeric else class_indices(list(map(str, y)), classes)
            tables["y"] = _column(places, "y", single)
        return cls(settings, classes, tables)

    @property
    def row_count(self) -> int:
        return self.tables["X"].rows.shape[0]

    def as_float32(self) -> Self:
        """The same problem, of which only as many digits count as float32 would have given."""
        tables = {name: replace(table, single=True) for name, table in self.tables.items()}
        return replace(self, tables=tables)

    def record(self, earlier: ProblemRecord | None = None) -> ProblemRecord:
        """Fingerprints of `earlier` that still hold are kept, so that rounding makes no diff."""

        def fingerprint(name: str) -> Fingerprint:
            old, table = getattr(earlier, name, None), self.tables[name]
            holds = old and old.single == table.single and not old.difference(table)
            return old if old and holds else Fingerprint.of(table)

        kept = {name: fingerprint(name) for name in self.tables}
        return ProblemRecord(
            settings=self.settings,
            classes=self.classes,
            probes=self.probes,
            break_ties=self.break_ties,
            whole={},
            **kept,
        )

    def changes_from(self, old: ProblemRecord) -> Iterator[str]:
        """A sentence for each way in which this is not the recorded problem."""
        if old.X.shape[0] != self.row_count:
            yield f"the number of rows was {old.X.shape[0]} and is {self.row_count}"
        single = old.X.single or self.tables["X"].single
        for name in old.settings | self.settings:
            before, after = (own.get(name, "not set") for own in (old.settings, self.settings))
            if not same_setting(before, after, single):
                yield f"{name} was {before} and is {after}"
        if {old.break_ties, self.break_ties} == {False, True}:
            yield f"break_ties was {old.break_ties} and is {self.break_ties}"
        if old.classes != self.classes:
            yield f"the labels in y were {_listed(old.classes)} and are {_listed(self.classes)}"
        if old.X.shape[0] == self.row_count:
            changed = list(self._changed_tables(old))
            if changed and any(self._with_signs_of(old)._changed_tables(old)):
                yield from changed

    def _with_signs_of(self, old: ProblemRecord) -> Self:
        """Undo any negation of whole columns by the steps, which no kernel with a formula sees.

        Rounding decides the sign of a principal component whose largest entries tie, as those of a
        one-hot pair do. A column that was negated in X itself changes the `probes`, and counts.
        """
        if old.probes != self.probes or not self.has_free_signs:
            return self
        signs = np.where(old.X.negated_columns(self.tables["X"]), -1.0, 1.0)
        turned = {
            name: replace(table, rows=table.rows * signs)
            for name, table in self.tables.items()
            if name in ("X", "served", "beyond") and table.rows.shape[1] == len(signs)
        }
        return replace(self, tables=self.tables | turned)

    def _has_far_predictions_of(self, old: ProblemRecord) -> bool:
        """Whether the baseline asked about the same ones. One from before `probes` asked none."""
        y = self.tables.get("y")
        return bool((old.inverse or old.probes) and old.y and y and not old.y.difference(y))

    def _changed_tables(self, old: ProblemRecord) -> Iterator[str]:
        for name, differs in DIFFERS.items():
            recorded, table = getattr(old, name), self.tables.get(name)
            if (recorded is None and table is None) or (
                name == "beyond" and old.probes != self.probes
            ):
                continue
            if name == "inverse" and not self._has_far_predictions_of(old):
                continue
            whole = old.whole.get(name)
            if name == "served":
                recorded, table = recorded or old.X, table or self.tables["X"]
                whole = whole or old.whole.get("X")
            if recorded is None or table is None:
                yield f"{differs}: {'the baseline' if recorded is None else 'this fit'} has none"
            elif whole and table.rows.shape == recorded.shape:
                if place := CurrentRows(rows_of(whole), recorded.single).difference(table):
                    yield f"{differs} {place}"
            elif place := recorded.difference(table):
                yield f"{differs} {place}"


def current_problems(fitted: Fitted) -> list[CurrentProblem]:
    pairs = zip(fitted.svms, beyond_each_svm(fitted.tree), strict=True)
    return [CurrentProblem.of_svm(inner, fitted.X, beyond) for inner, beyond in pairs]


def plain_labels(labels: Any) -> list[Label]:
    """As JSON can hold them."""
    values = (v.item() if isinstance(v, np.generic) else v for v in np.ravel(labels).tolist())
    return [value if isinstance(value, Label) else str(value) for value in values]


def _column(values: Any, name: str, single: bool) -> CurrentRows:
    """y or the weights. Beside float32 rows they are float32 too, if their digits say so."""
    column = as_rows(as_floats(values, name).reshape(-1, 1), name)
    with np.errstate(over="ignore"):
        is_short = (column == column.astype(np.float32)).all() and (column % 1).any()
    return CurrentRows(column, single and bool(is_short))


def _has_float32(table: Any) -> bool:
    dtypes = np.ravel(getattr(table, "dtypes", getattr(table, "dtype", [])))
    return any(str(dtype).lower() == "float32" for dtype in dtypes)


def _listed(classes: list[Label]) -> str:
    return first_few(list(map(repr, classes)), CLASSES_SHOWN) or "numbers"
