"""The file that `golden record` writes, and what it shares with that of `check_golden`.

It holds its problems whole, so checking it needs neither the data nor the cases that made them.
"""

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from msgspec import Meta, Struct

from svm_verify.cases.case import Case
from svm_verify.core.arrays import Indices, Rows, as_rows, stacked
from svm_verify.core.errors import InputError, about
from svm_verify.core.evidence import Evidence
from svm_verify.core.task import Task
from svm_verify.formats.records import AnswerRecord, RowsRecord, TaskRecord, rows_of, rows_record
from svm_verify.formats.versioned import read_versioned, unchanged, write_versioned
from svm_verify.golden.known_failures import Failing
from svm_verify.tolerances.bar import Bar

FORMAT, VERSION = "svm-verify baseline", 3
# A baseline of C-SVCs alone is written in this version, which has no types.
CLASSIC_VERSION = 2
PROBE_ROWS = 8
# A baseline is text that belongs in version control. This is about 100 MB of it.
MAX_RECORDED_VALUES = 5_000_000


class Entry(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """One case, and the target's `answer` to it, with scores and labels at `probes`.

    `failing` has the checks that this answer is known to fail.
    """

    name: str
    exposes: str
    tags: list[str]
    failing: Failing = {}
    task: TaskRecord
    probes: RowsRecord
    answer: AnswerRecord
    # Their values are not kept, since a calibrator comes from random folds.
    has_probabilities: bool = False

    @classmethod
    def of(cls, case: Case, task: Task, evidence: Evidence, failing: Failing) -> Self:
        assert case.probes is not None
        return cls(
            name=case.name,
            exposes=case.exposes,
            tags=sorted(case.tags),
            failing=failing,
            task=TaskRecord.from_task(task),
            probes=rows_record(case.probes),
            answer=AnswerRecord.from_evidence(kept_evidence(case, evidence), task.classes),
            has_probabilities=evidence.probabilities is not None,
        )

    def unpacked(self) -> tuple[Case, Evidence]:
        """The case, ready to run again, and its recorded answer."""
        task, probes = self.task.to_task(), as_rows(rows_of(self.probes), "probes")
        if probes.shape[1] != task.X.shape[1] or type(probes) is not type(task.X):
            raise InputError("its probes are not laid out as its X is")
        evidence = self.answer.to_evidence(task)
        outputs = [shown for shown in (evidence.scores, evidence.labels) if shown is not None]
        if any(len(shown) != probes.shape[0] for shown in outputs):
            raise InputError("its answer must have one score and one label for each probe")
        if not outputs and evidence.coef is None and evidence.w is None:
            raise InputError("its answer is empty")
        return replace(Case.of(task, self.name, self.exposes, self.tags), probes=probes), evidence


class Baseline(Struct, forbid_unknown_fields=True):
    """The recorded cases, and the settings at which they were judged.

    `contents` names the cases once more, so that one lost in an edit or a merge is noticed.
    `left_out` says why each other case that ran was not stored.
    """

    target: str
    tol: float
    precision: str
    seed: int
    contents: Annotated[list[str], Meta(min_length=1)]
    left_out: dict[str, str]
    cases: list[Entry]
    seal: str = ""

    @property
    def limits(self) -> object:
        """All that would loosen the check if it were edited."""
        failing = {entry.name: entry.failing for entry in self.cases if entry.failing}
        return [self.tol, self.precision, failing]


def seal_of(limits: object) -> str:
    """A checksum that shows a careless edit or merge. It does not stop someone who means to."""
    return f"{zlib.crc32(msgspec.json.encode(limits, order='sorted')):08x}"


def check_seal(path: Path, seal: str, limits: object, fields: str) -> None:
    if seal != seal_of(limits):
        raise InputError(
            f"{path} was edited: its {fields} no longer matches its seal, and could let a "
            "regression pass. Undo the edit, or record the baseline again"
        )


def spread_rows(row_count: int, count: int) -> Indices:
    """At most `count` row numbers, spread evenly from the first to the last."""
    return np.unique(np.linspace(0, row_count - 1, count).astype(np.intp))


def kept_probes(X: Rows, count: int) -> Rows:
    """Points to score: `count` rows of X, then one between each and the next, or beyond it."""
    rows = X[spread_rows(X.shape[0], count)]
    starts, ends = rows[:-1], rows[1:]
    return stacked([rows, (3 * starts[::2] + ends[::2]) / 4, (3 * ends[1::2] - starts[1::2]) / 2])


def with_kept_probes(case: Case, task: Task) -> Case:
    """The case as a baseline will hold it: on this very task, and with probes of its own."""
    if task.X.size > MAX_RECORDED_VALUES:
        raise InputError(
            f"a baseline holds its data, and {task.X.size:,} values are over the limit of "
            f"{MAX_RECORDED_VALUES:,}: record a sample of the rows"
        )
    return replace(case, draw=lambda rng: task, needs=None, probes=kept_probes(task.X, PROBE_ROWS))


def kept_evidence(case: Case, evidence: Evidence) -> Evidence:
    """The part of an answer that is stored. Each check draws its other probes afresh."""
    assert case.probes is not None
    own = slice(case.probes.shape[0])
    return Evidence(
        coef=evidence.coef,
        support=evidence.support,
        w=evidence.w,
        bias=evidence.bias,
        scores=None if evidence.scores is None else evidence.scores[own],
        labels=None if evidence.labels is None else evidence.labels[own],
    )


def write_baseline(path: Path, baseline: Baseline) -> None:
    sealed = msgspec.structs.replace(baseline, seal=seal_of(baseline.limits))
    is_classic = all(entry.task.is_classic for entry in baseline.cases)
    write_versioned(path, sealed, FORMAT, CLASSIC_VERSION if is_classic else VERSION)


def _from_version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no seal, so its limits are taken as they stand."""
    return content | {"seal": seal_of(msgspec.convert(content, Baseline).limits)}


def read_baseline(path: Path) -> tuple[Baseline, list[tuple[Case, Evidence]]]:
    """The baseline, and each of its entries unpacked."""
    if not path.exists():
        raise InputError(f"there is no baseline {path}: make it with `svm-verify golden record`")
    baseline = read_versioned(path, Baseline, FORMAT, VERSION, [_from_version_1, unchanged])
    names = [entry.name for entry in baseline.cases]
    if lost := [name for name in baseline.contents if name not in names]:
        raise InputError(f"{path} has lost {len(lost)} of its cases, such as {lost[0]!r}")
    if sorted(names) != sorted(set(baseline.contents)):
        raise InputError(f'{path} has a case twice, or one that its "contents" do not name')
    Bar.of(baseline.tol, baseline.precision)
    check_seal(path, baseline.seal, baseline.limits, '"tol", "precision" or "failing"')
    unpacked = []
    for entry in baseline.cases:
        with about(f"{path}, case {entry.name!r}"):
            unpacked.append(entry.unpacked())
    return baseline, unpacked
