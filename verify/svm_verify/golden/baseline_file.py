"""A baseline as it is stored. It carries its problems, so it needs nothing from the battery."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

from msgspec import Meta, Struct

from svm_verify.cases.case import Case
from svm_verify.core.arrays import as_rows
from svm_verify.core.errors import InputError, about
from svm_verify.core.evidence import Evidence
from svm_verify.core.task import Task
from svm_verify.formats.records import AnswerRecord, RowsRecord, TaskRecord, rows_of, rows_record
from svm_verify.formats.versioned import read_versioned, write_versioned
from svm_verify.golden.keeping import check_size, kept_probes

FORMAT, VERSION = "svm-verify baseline", 1
PROBE_ROWS = 8

Failing = dict[str, float | None]


class Entry(Struct, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """One case, and the target's `answer` to it, with scores and labels at `probes`.

    `failing` has the checks that this answer is known to fail, each with what it measured, if that
    is a finite number.
    """

    name: str
    exposes: str
    tags: list[str]
    failing: Failing = {}
    task: TaskRecord
    probes: RowsRecord
    answer: AnswerRecord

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
        )

    def unpacked(self) -> tuple[Case, Evidence]:
        task, probes = self.task.to_task(), as_rows(rows_of(self.probes), "probes")
        if probes.shape[1] != task.X.shape[1] or type(probes) is not type(task.X):
            raise InputError("its probes are not laid out as its X is")
        evidence = self.answer.to_evidence(task.classes)
        outputs = [shown for shown in (evidence.scores, evidence.labels) if shown is not None]
        if any(len(shown) != probes.shape[0] for shown in outputs):
            raise InputError("its answer must have one score and one label for each probe")
        if not outputs and evidence.coef is None and evidence.w is None:
            raise InputError("its answer is empty")
        tags = frozenset(self.tags)
        return Case(self.name, self.exposes, lambda rng: task, tags, probes=probes), evidence


class Baseline(Struct, forbid_unknown_fields=True):
    """`contents` names the cases once more, so that one lost in an edit or a merge is noticed.

    `left_out` has the status of each case that ran but gave no answer worth keeping.
    """

    target: str
    tol: float
    precision: str
    seed: int
    contents: Annotated[list[str], Meta(min_length=1)]
    left_out: dict[str, str]
    cases: list[Entry]


def with_kept_probes(case: Case, task: Task) -> Case:
    """The case as a baseline will hold it: on this very task, and with probes of its own."""
    check_size(task.X)
    return replace(case, draw=lambda rng: task, needs=None, probes=kept_probes(task.X, PROBE_ROWS))


def kept_evidence(case: Case, evidence: Evidence) -> Evidence:
    """What a baseline keeps: the other probes are drawn afresh by each check."""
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
    write_versioned(path, baseline, FORMAT, VERSION)


def read_baseline(path: Path) -> tuple[Baseline, list[tuple[Case, Evidence]]]:
    """The baseline, and each of its entries unpacked."""
    if not path.exists():
        raise InputError(f"there is no baseline {path}: make it with `svm-verify golden record`")
    baseline = read_versioned(path, Baseline, FORMAT, VERSION)
    names = [entry.name for entry in baseline.cases]
    if lost := [name for name in baseline.contents if name not in names]:
        raise InputError(f"{path} has lost {len(lost)} of its cases, such as {lost[0]!r}")
    if sorted(names) != sorted(set(baseline.contents)):
        raise InputError(f'{path} has a case twice, or one that its "contents" do not name')
    unpacked = []
    for entry in baseline.cases:
        with about(f"{path}, case {entry.name!r}"):
            unpacked.append(entry.unpacked())
    return baseline, unpacked
