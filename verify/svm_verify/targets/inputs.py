"""Prepare a target's input: in the form that it takes, and as copies, in case it changes them."""

import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from svm_verify.core.arrays import Rows, dense
from svm_verify.core.evidence import Request
from svm_verify.core.task import Task
from svm_verify.core.uses import Use
from svm_verify.kernels.kernel import Kernel
from svm_verify.targets.capabilities import Capabilities


def plain_labels(class_count: int) -> Any:
    """The labels that a target gets unless it is known to take others: ±1, or 0 to k − 1."""
    return np.array([-1.0, 1.0]) if class_count == 2 else np.arange(class_count)


def labels_for(request: Request) -> Any:
    """The labels that a function or a command gets: the case's own only if it takes any."""
    classes = request.task.classes
    return classes if request.use is Use.RAW_LABELS else plain_labels(len(classes))


def restated(task: Task, capabilities: Capabilities, classes: Any) -> Task:
    """The same task with these labels, and with rows and weights that the target takes."""
    task = replace(task, X=restated_rows(task.X, capabilities), classes=classes)
    if task.class_weight is None or capabilities.class_weight:
        return task
    return replace(task, sample_weight=task.weight, class_weight=None)


def restated_rows(rows: Rows, capabilities: Capabilities) -> Rows:
    if isinstance(rows, np.ndarray) or not capabilities.sparse:
        return dense(rows)
    # LIBSVM and its descendants refuse 64-bit indices.
    parts = rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
    return sparse.csr_array(parts, shape=rows.shape)


def kernel_function(kernel: Kernel) -> Callable[[Any, Any], Any]:
    """K(A, B) for matrices and single rows alike, as hand-written solvers call it either way."""

    def evaluate(A: Any, B: Any) -> Any:
        A, B = (rows if sparse.issparse(rows) else np.asarray(rows, float) for rows in (A, B))
        matrix = kernel.matrix(A.reshape(-1, A.shape[-1]), B.reshape(-1, B.shape[-1]))
        return matrix.reshape(A.shape[:-1] + B.shape[:-1])[()]

    return evaluate


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, which hand-written solvers draw from, and restore them after."""
    generators: list[tuple[Any, Any, Any]] = [
        (random.getstate, random.setstate, random.seed),
        (np.random.get_state, np.random.set_state, np.random.seed),
    ]
    if torch := sys.modules.get("torch"):
        generators.append((torch.get_rng_state, torch.set_rng_state, torch.manual_seed))
    with ExitStack() as restore:
        for get_state, set_state, set_seed in generators:
            restore.callback(set_state, get_state())
            set_seed(seed % 2**32)
        yield


class InputCopies:
    """Lends copies of arrays, and tells afterwards whether any was changed."""

    def __init__(self) -> None:
        self._lent: list[tuple[Any, Any]] = []

    def lend(self, original: Any) -> Any:
        if original is None:
            return None
        self._lent.append((original, original.copy()))
        return self._lent[-1][1]

    @property
    def changed(self) -> bool:
        return any(_differ(original, copy) for original, copy in self._lent)


def _differ(original: Any, copy: Any) -> bool:
    if original.shape != copy.shape:
        return True
    differences = original != copy
    return bool(differences.nnz if sparse.issparse(differences) else differences.any())
