"""A failing case with its right answer: in a sentence, or in a file that can be rerun."""

import os
import zlib
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from svm_verify.auditing.trials import Trial
from svm_verify.cases.case import Case
from svm_verify.core.arrays import Floats, dense
from svm_verify.core.errors import about
from svm_verify.core.evidence import Evidence
from svm_verify.core.task import Task
from svm_verify.formats.records import AnswerRecord, TaskRecord
from svm_verify.formats.versioned import read_versioned, write_versioned
from svm_verify.kernels.kernel import Kernel

FORMAT, VERSION = "svm-verify case", 1
MOST_NUMBERS_SHOWN = 16


class CaseRecord(msgspec.Struct, forbid_unknown_fields=True):
    """`answer` is the optimum, with its scores at the training rows. A rerun computes it afresh."""

    name: str
    exposes: str
    tags: list[str]
    task: TaskRecord
    answer: AnswerRecord


def save_case(trial: Trial, folder: str | os.PathLike[str]) -> Path:
    """Write the case under a name that no other content has, so that nothing is overwritten."""
    assert trial.request is not None
    assert trial.optimum is not None
    task, model = _storable(trial.request.task), trial.optimum.model
    scores = model.scores(trial.request.task.X)
    answer = Evidence(coef=model.coef, support=model.support, bias=model.bias, scores=scores)
    record = CaseRecord(
        trial.case.name,
        next(f.cause or f.message for f in trial.findings if f.failed),
        sorted(trial.case.tags),
        TaskRecord.from_task(task),
        AnswerRecord.from_evidence(answer, task.classes),
    )
    digest = zlib.crc32(msgspec.json.encode(record))
    path = Path(folder, f"{Path(trial.case.name).name}-{digest:08x}.json")
    write_versioned(path, record, FORMAT, VERSION)
    return path


def _storable(task: Task) -> Task:
    """A function cannot be stored, but its Gram matrix can."""
    if task.kernel.name != "callable":
        return task
    return replace(task, X=task.kernel.matrix(task.X, task.X), kernel=Kernel("precomputed"))


def load_case(path: str | os.PathLike[str]) -> Case:
    record = read_versioned(Path(path), CaseRecord, FORMAT, VERSION)
    with about(path):
        task = record.task.to_task()
    return Case(record.name, record.exposes, lambda rng: task, frozenset(record.tags))


def describe(trial: Trial) -> str | None:
    """The input and its right answer, if they are short enough to check by hand."""
    assert trial.request is not None
    assert trial.optimum is not None
    task, best = trial.request.task, trial.optimum.certificates[0]
    if len(task.classes) > 2 or np.prod(task.X.shape) > MOST_NUMBERS_SHOWN:
        return None
    C = f"{task.C:g}" if (task.row_C == task.C).all() else _short(task.row_C)
    seen = next(finding.message for finding in trial.findings if finding.failed)
    low, high = best.bias_interval
    is_interval = not best.free.any() and f"{low:.4g}" != f"{high:.4g}"
    bias = f"from {low:.4g} to {high:.4g}" if is_interval else f"{best.fit.bias:.4g}"
    return (
        f"{trial.case.name} fails on X = {dense(task.X).tolist()}, "
        f"y = {task.classes[task.y].tolist()} ({task.kernel}, C={C}), "
        f"whose optimum has alpha = {_short(np.abs(best.fit.beta))} and bias {bias}: {seen}"
    )


def _short(values: Floats) -> str:
    return f"[{', '.join(f'{value:.4g}' for value in values)}]"
