"""What `check_golden` keeps of a fitted model: the problem that reached its SVM, and the answer."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from msgspec import Struct
from scipy import sparse

from svm_verify.certifying.estimators import kernel_of, settings_of
from svm_verify.certifying.unwrapping import some_rows
from svm_verify.core.arrays import Rows, as_floats, as_rows, column_ranges, dense
from svm_verify.core.evidence import Evidence
from svm_verify.formats.records import Label, RowsRecord, rows_of, rows_record
from svm_verify.golden.allowed_drift import Slack
from svm_verify.golden.fitting import Fitted
from svm_verify.golden.keeping import check_size, spread_rows
from svm_verify.kernels.kernel import Kernel
from svm_verify.tolerances.bar import FLOAT32_UNIT, FLOAT64_UNIT
from svm_verify.tolerances.golden import same_column_allowances, same_value_allowance

FORMAT, VERSION = "svm-verify estimator baseline", 1
SCORED_ROWS = 32


class Posed(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """`single` says that X was computed in float32. `kernel_values` stand for a callable kernel.

    `served` is what the steps make of the same data in predicting, where that is not X.
    """

    settings: dict[str, float | str]
    X: RowsRecord
    y: list[Label]
    single: bool = False
    kernel_values: RowsRecord | None = None
    served: RowsRecord | None = None

    @classmethod
    def of(cls, fitted: Fitted, X: Any) -> Self:
        """X is the data as the user gave it."""
        rows = as_rows(fitted.rows)
        check_size(rows)
        kernel = kernel_of(fitted.svm, rows, {})
        sample = spread_rows(rows, SCORED_ROWS)
        single = _has_float32(X) or _has_float32(fitted.rows)
        served = as_rows(fitted.served)
        unit = FLOAT32_UNIT if single else FLOAT64_UNIT
        return cls(
            _settings(fitted.svm, kernel),
            rows_record(rows),
            [] if fitted.y is None else _plain(fitted.y),
            single,
            rows_record(kernel.matrix(rows[sample], rows, sample)) if kernel.function else None,
            rows_record(served) if any(_row_changes("they", rows, served, unit)) else None,
        )

    def changes_from(self, old: "Posed") -> Iterator[str]:
        """A sentence for each way in which this is another problem."""
        unit = FLOAT32_UNIT if self.single or old.single else FLOAT64_UNIT
        for name in old.settings | self.settings:
            before, after = (posed.settings.get(name, "not set") for posed in (old, self))
            if not _same_value(before, after, unit):
                yield f"{name} was {before} and is {after}"
        yield from _table_changes("the rows that reach the SVM", old.X, self.X, unit)
        if old.served is not None or self.served is not None:
            was, now = (posed.X if posed.served is None else posed.served for posed in (old, self))
            yield from _table_changes("the rows that reach it in predicting", was, now, unit)
        if old.kernel_values is not None and self.kernel_values is not None:
            yield from _table_changes("kernel values", old.kernel_values, self.kernel_values, unit)
        if len(old.y) != len(self.y):
            yield f"y had {len(old.y)} entries and has {len(self.y)}"
        elif old.y != self.y:
            pairs = zip(old.y, self.y, strict=True)
            if rows := [row for row, pair in enumerate(pairs) if not _same_value(*pair, unit)]:
                yield f"y differs in {len(rows)} of {len(self.y)} rows, first in row {rows[0]}"


class Answer(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The label of every training row, and the scores of some."""

    labels: list[Label] | None = None
    scores: list[float] | None = None

    @classmethod
    def of(cls, svm: Any, reached: Any, *, regresses: bool) -> Self:
        labels = None if regresses or not hasattr(svm, "predict") else _plain(svm.predict(reached))
        score = getattr(svm, "predict" if regresses else "decision_function", None)
        if score is None:
            return cls(labels)
        some = some_rows(reached, spread_rows(as_rows(reached), SCORED_ROWS))
        return cls(labels, as_floats(score(some), "the scores").ravel().tolist())

    @property
    def evidence(self) -> Evidence:
        return Evidence(
            labels=None if self.labels is None else np.array(self.labels, dtype=object),
            scores=None if self.scores is None else np.array(self.scores, dtype=np.float64),
        )


class Snapshot(Struct, forbid_unknown_fields=True):
    problem: Posed
    answer: Answer
    slack: Slack | None = None


def _settings(svm: Any, kernel: Kernel) -> dict[str, float | str]:
    """Only those that shape the problem: a solver's tolerance or cache may change freely."""
    own = settings_of(svm, weighted=False)
    named = {"kernel": kernel.name, **kernel.parameters, **vars(own)}
    if isinstance(own.class_weight, Mapping):
        del named["class_weight"]
        named |= {f"the weight of class {c}": w for c, w in own.class_weight.items() if w != 1}
    return {
        name: str(value) if isinstance(value, str) or np.isinf(value) else float(value)
        for name, value in named.items()
        if value is not None
    }


def _plain(labels: Any) -> list[Label]:
    values = (v.item() if isinstance(v, np.generic) else v for v in np.ravel(labels).tolist())
    return [value if isinstance(value, Label) else str(value) for value in values]


def _has_float32(table: Any) -> bool:
    dtypes = np.ravel(getattr(table, "dtypes", getattr(table, "dtype", [])))
    return any(str(dtype).lower() == "float32" for dtype in dtypes)


def _same_value(before: Label, after: Label, unit: float) -> bool:
    if not (isinstance(before, float) and isinstance(after, float)):
        return before == after
    return abs(after - before) <= same_value_allowance(unit, abs(before), abs(before))


def _table_changes(name: str, old: RowsRecord, new: RowsRecord, unit: float) -> Iterator[str]:
    return _row_changes(name, as_rows(rows_of(old), "the recorded X"), rows_of(new), unit)


def _row_changes(name: str, before: Rows, after: Rows, unit: float) -> Iterator[str]:
    if before.shape != after.shape:
        yield f"{name} had the shape {before.shape} and have {after.shape}"
        return
    ranges = column_ranges(before)
    allowances = same_column_allowances(unit, ranges, dense(abs(before).max(axis=0)).ravel())
    rows, columns, differences = sparse.find(after - before)
    beyond = np.abs(differences) > allowances[columns]
    if beyond.any():
        worst = (np.abs(differences) * beyond).argmax()
        row, column = rows[worst], columns[worst]
        yield (
            f"{name} differ in {len(set(rows[beyond]))} of {before.shape[0]} rows and "
            f"{len(set(columns[beyond]))} of {before.shape[1]} columns; "
            f"[{row}, {column}] was {before[row, column]:.10g} and is {after[row, column]:.10g}"
        )
