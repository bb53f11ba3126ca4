"""The file that `check_golden` writes: each SVM's problem and answer, and the outer answer."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from svm_verify.core.arrays import as_rows
from svm_verify.core.errors import InputError
from svm_verify.formats.records import Label, RowsRecord, rows_of, rows_record
from svm_verify.formats.versioned import read_versioned, unchanged, write_versioned
from svm_verify.golden.allowed_drift import Slack
from svm_verify.golden.answers import SCORED_ROWS, Answer
from svm_verify.golden.baseline_file import check_seal, seal_of, spread_rows
from svm_verify.golden.known_failures import CostRecord, Failing
from svm_verify.golden.problem_record import CurrentProblem, ProblemRecord

FORMAT, VERSION = "svm-verify estimator baseline", 3


class SvmRecord(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """One SVM of any type. It holds no coefficients, so a linear model is kept like any other.

    `name` tells it from the other SVMs of its estimator. `slack` is missing where the model shows
    too little to measure it. Only a model that was recorded though not optimal has a `cost`.
    """

    name: str = ""
    problem: ProblemRecord
    answer: Answer
    slack: Slack | None = None
    cost: CostRecord | None = None


class Snapshot(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """`answer` is that of the object around the SVMs, such as a Pipeline, if there is one.

    `failing` has the checks that it did not pass, if it was recorded with `allow_failing`.
    `from_version_1` is never written: it says that the file on disk still holds the user's rows.
    """

    seal: str = ""
    failing: Failing = {}
    svms: Annotated[list[SvmRecord], Meta(min_length=1)]
    answer: Answer | None = None
    from_version_1: bool = False

    @property
    def limits(self) -> object:
        """All that would loosen the check if it were edited."""
        return [self.failing, [(svm.slack, svm.cost) for svm in self.svms]]


def write_snapshot(path: Path, snapshot: Snapshot) -> None:
    sealed = msgspec.structs.replace(snapshot, seal=seal_of(snapshot.limits))
    write_versioned(path, sealed, FORMAT, VERSION)


def read_snapshot(path: Path) -> Snapshot:
    snapshot = read_versioned(path, Snapshot, FORMAT, VERSION, [_from_version_1, unchanged])
    check_seal(path, snapshot.seal, snapshot.limits, '"slack", "cost" or "failing"')
    return snapshot


class _Problem1(Struct, forbid_unknown_fields=True):
    settings: dict[str, float | str]
    X: RowsRecord
    y: list[Label]
    single: bool = False
    kernel_values: RowsRecord | None = None
    served: RowsRecord | None = None


class _Answer1(Struct, forbid_unknown_fields=True):
    labels: list[Label] | None = None
    scores: list[float] | None = None


class _Snapshot1(Struct, forbid_unknown_fields=True):
    problem: _Problem1
    answer: _Answer1
    slack: Slack | None = None


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held one SVM, with its tables in full and its scores in one flat list."""
    old = msgspec.convert(content, _Snapshot1)
    problem, scores = old.problem, old.answer.scores
    stored = {"X": problem.X, "served": problem.served, "kernel_values": problem.kernel_values}
    tables = {
        name: as_rows(rows_of(table), f"the recorded {name}")
        for name, table in stored.items()
        if table is not None
    }
    scored = len(spread_rows(tables["X"].shape[0], SCORED_ROWS))
    if scores is not None and (not scores or len(scores) % scored):
        raise InputError(f"it must have scores for {scored} rows")
    current = CurrentProblem.of(problem.settings, tables, problem.y, None, single=problem.single)
    answer = Answer.of(old.answer.labels, scores and np.reshape(scores, (scored, -1)))
    svm = SvmRecord(problem=current.record(), answer=answer, slack=old.slack)
    svm.problem.whole = {name: rows_record(table.rows) for name, table in current.tables.items()}
    new = Snapshot(svms=[svm], from_version_1=True)
    new.seal = seal_of(new.limits)
    return msgspec.json.decode(msgspec.json.encode(new))
