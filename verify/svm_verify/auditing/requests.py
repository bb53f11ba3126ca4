"""How a drawn case is put to a target."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from svm_verify.cases.case import Case
from svm_verify.checks.probes import choose_probes
from svm_verify.core.arrays import Rows, stacked
from svm_verify.core.evidence import Request
from svm_verify.core.formulation import Learns
from svm_verify.core.link import Sigmoids
from svm_verify.core.task import Task
from svm_verify.core.uses import Use, use_of
from svm_verify.formulations.tasks import make_kernel, make_task
from svm_verify.optimum.api import Solution
from svm_verify.tolerances.bar import Bar

SINGLE_ROWS = 8
# One past every power of two that a block is likely to be.
LARGE_BATCH = 2**12 + 1
# A fault that shows on a quarter of runs then escapes one audit in a thousand.
REPEATS = 24
# Each probe is scored for every pair of classes, so many classes get fewer probes.
MANY_CLASSES_SHARE = 1 / 12
# In all other cases, an exporter's classifier also has a calibrator.
UNCALIBRATED = ("large", "stress", "batch", "far")


def requests_for(
    case: Case,
    task: Task,
    optimum: Solution,
    bar: Bar,
    seed: int,
    *,
    exporter: bool,
    calibrator: bool = False,
) -> list[Request]:
    """One request, or for a case tagged `repeats` the same one under many seeds."""
    rng = case.generator(seed).spawn(1)[0]
    count = LARGE_BATCH if "batch" in case.tags else 0
    far = "far" in case.tags
    probes = choose_probes(
        task,
        optimum.model,
        bar,
        rng,
        None if exporter else optimum.certificates,
        share=MANY_CLASSES_SHARE if "many-classes" in case.tags else 1.0,
        count=count,
        far=far,
    )
    if Use.INTEGER in case.tags:
        probes = np.round(probes) + 0.0
    if case.probes is not None:
        probes = stacked([case.probes, probes])
    if "sparse" in case.tags:
        layout = _unsorted if "unsorted" in case.tags else sparse.csr_array
        task, probes = replace(task, X=layout(task.X)), layout(probes)
    single_rows, word = min(SINGLE_ROWS, probes.shape[0]), _gamma_word(case, task)
    request = Request(
        task, probes, single_rows, tol=bar.tol, gamma_word=word, use=use_of(case.tags)
    )
    if "interleaved" in case.tags:
        request = replace(request, later=_unlike(task))
    if exporter:
        model = optimum.model
        if calibrator and task.has_labels and case.tags.isdisjoint(UNCALIBRATED):
            model = replace(model, link=_sigmoids(task, rng))
        return [replace(request, model=model)]
    if "refit" in case.tags:
        request = replace(request, earlier=_unlike(task))
    if "balanced" in case.tags:
        request = replace(request, balanced=_is_balanced(task))
    seeds = rng.integers(2**31, size=REPEATS if "repeats" in case.tags else 1)
    return [replace(request, seed=int(own)) for own in seeds]


def _sigmoids(task: Task, rng: np.random.Generator) -> Sigmoids:
    """Platt's sigmoids, unlike for each pair, and off centre so that the sign of B shows."""
    slope, offset = rng.integers([[16], [4]], [[48], [12]], (2, task.column_count)) / 16
    return Sigmoids(slope, offset * rng.choice([-1, 1], len(offset)), len(task.classes))


def _gamma_word(case: Case, task: Task) -> str | None:
    """The word in the case's tag, unless shrinking has changed what it resolves to."""
    for word in ("scale", "auto"):
        if f"gamma-{word}" in case.tags:
            # Sparse rows sum their variance in another order.
            same = math.isclose(make_kernel(task.X, "rbf", word).gamma, task.kernel.gamma)
            return word if same else None
    return None


def _is_balanced(task: Task) -> bool:
    """Whether the word still gives the task's class weights, which shrinking may have ended."""
    by_word = make_task(task.X, task.y, class_weight="balanced")
    return np.array_equal(by_word.weight, task.weight)


def _unlike(task: Task) -> Task:
    """A task of the same shape whose every coefficient and bias differ."""
    y = task.y if task.formulation.learns is Learns.NOTHING else 1 - task.y[::-1]
    return replace(task, X=task.X[::-1] / 2 + 1, y=y)


def _unsorted(rows: Rows) -> Rows:
    """The same table in CSR, with each row's entries stored from right to left."""
    mirrored = sparse.csr_array(rows[:, ::-1])
    indices = rows.shape[1] - 1 - mirrored.indices
    return sparse.csr_array((mirrored.data, indices, mirrored.indptr), rows.shape)


def as_hard_margin(task: Task, optimum: Solution) -> Task:
    """The task with C = ∞ if that has the same optimum, for a trainer that takes no C."""
    inactive = all((np.abs(c.fit.beta) < c.problem.C).all() for c in optimum.certificates)
    return task.with_settings(C=np.inf) if inactive else task
