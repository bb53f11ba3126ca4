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
from svm_verify.core.formulation import Learns
from svm_verify.core.task import Task
from svm_verify.formats.records import AnswerRecord, TaskRecord
from svm_verify.formats.versioned import read_versioned, unchanged, write_versioned
from svm_verify.kernels.kernel import Kernel

FORMAT, VERSION = "svm-verify case", 2
# A C-SVC is written in this version, which earlier releases read too.
CLASSIC_VERSION = 1
MOST_NUMBERS_SHOWN = 16


class CaseRecord(msgspec.Struct, forbid_unknown_fields=True):
    """A saved case, as its file holds it.

    `answer` is the optimum, with its scores at the training rows. A rerun computes it afresh.
    """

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
    write_versioned(path, record, FORMAT, CLASSIC_VERSION if record.task.is_classic else VERSION)
    return path


def _storable(task: Task) -> Task:
    """The task in a form that JSON can hold.

    A function cannot be stored, but its Gram matrix can.
    """
    if task.kernel.name != "callable":
        return task
    return replace(task, X=task.kernel.matrix(task.X, task.X), kernel=Kernel("precomputed"))


def load_case(path: str | os.PathLike[str]) -> Case:
    record = read_versioned(Path(path), CaseRecord, FORMAT, VERSION, [unchanged])
    with about(path):
        task = record.task.to_task()
    return Case.of(task, record.name, record.exposes, record.tags)


def describe(trial: Trial) -> str | None:
    """The input and its right answer, if they are short enough to check by hand."""
    assert trial.request is not None
    assert trial.optimum is not None
    task, best = trial.request.task, trial.optimum.certificates[0]
    if len(task.classes) > 2 or np.prod(task.X.shape) > MOST_NUMBERS_SHOWN:
        return None
    model, coef = trial.optimum.model, np.zeros(len(task.y))
    coef[model.support] = model.coef[:, 0]
    y = "" if task.formulation.learns is Learns.NOTHING else f", y = {task.labels.tolist()}"
    answer = f"alpha = {_short(np.abs(coef))}" if len(task.classes) else f"coef = {_short(coef)}"
    seen = next(finding.message for finding in trial.findings if finding.failed)
    if task.formulation.judged_by_objective:
        answer = f"w = {_short(model.weights()[:, 0])}"
    low, high = best.bias_interval
    is_interval = best.problem.sums and not best.free.any() and f"{low:.4g}" != f"{high:.4g}"
    bias = f"from {low:.4g} to {high:.4g}" if is_interval else f"{best.fit.bias:.4g}"
    return (
        f"{trial.case.name} fails on X = {dense(task.X).tolist()}{y} "
        f"({task.kernel}, {_settings(task)}), whose optimum has {answer} and bias {bias}: {seen}"
    )


def _settings(task: Task) -> str:
    """Such as "C=2, epsilon=0.25". Weights are shown in each row's C, where the type has one."""
    settings = task.formulation.settings
    words = {n: v if isinstance(v, bool | str) else f"{v:g}" for n, v in settings.items()}
    if (task.weight != 1).any():
        words |= {"C": _short(task.row_C)} if "C" in words else {"weights": _short(task.weight)}
    return ", ".join(f"{name}={value}" for name, value in words.items())


def _short(values: Floats) -> str:
    return f"[{', '.join(f'{value:.4g}' for value in values)}]"
