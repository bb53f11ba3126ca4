"""The certified optimum of a task."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from svm_verify.core.arrays import Rows
from svm_verify.core.certificate import Certificate
from svm_verify.core.errors import InputError
from svm_verify.core.schemes import Multiclass
from svm_verify.core.task import Task
from svm_verify.formulations.linear import refuse_other_problems
from svm_verify.formulations.tasks import make_task, refuse_constant_target
from svm_verify.kernels.compiled_gaussians import expect_long_work
from svm_verify.kernels.kernel import Kernel
from svm_verify.kernels.threads import borrowed_cores
from svm_verify.optimum.binary import solve_problem
from svm_verify.optimum.gram import NotSeparable
from svm_verify.optimum.many import solve_problems
from svm_verify.optimum.solution import Solution
from svm_verify.optimum.working_set import Survey
from svm_verify.tolerances.optimum import CERTIFIED_VIOLATION, GRAM_ASYMMETRY

__all__ = ["NotSeparable", "Solution", "solve", "solve_problem", "solve_task"]

Progress = Callable[[int, int], None]


def solve(
    X: Any,
    y: Any = None,
    *,
    type: str = "c-svc",
    C: float | None = None,
    nu: float | None = None,
    epsilon: float | None = None,
    loss: str | None = None,
    fit_intercept: bool | None = None,
    intercept_scaling: float | None = None,
    penalty: str = "l2",
    multiclass: Multiclass | None = None,
    kernel: str | Callable[[Any, Any], Any] | None = None,
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    sample_weight: Any = None,
    class_weight: Mapping[Any, float] | str | None = None,
    progress: Progress | None = None,
) -> Solution:
    """The optimal SVM of this `type`. Settings have scikit-learn's meanings and defaults.

    `C=math.inf` is the hard margin. `progress` is called with (done, total) as the work goes on.
    The linear types take `loss`, `fit_intercept` and `intercept_scaling` (inf frees the bias),
    and are one-against-rest. `multiclass` is "ovo", "ovr" or "ovr-rows": see docs/linear.md.
    The result's `certified` says whether the optimum was reached to 1e-9 or the rounding floor.
    """
    refuse_other_problems(penalty)
    task = make_task(
        X,
        y,
        type=type,
        C=C,
        nu=nu,
        epsilon=epsilon,
        loss=loss,
        fit_intercept=fit_intercept,
        intercept_scaling=intercept_scaling,
        multiclass=multiclass,
        kernel=kernel,
        gamma=gamma,
        degree=degree,
        coef0=coef0,
        sample_weight=sample_weight,
        class_weight=class_weight,
    )
    return solve_task(refuse_constant_target(task), progress, compiling=True)


def solve_task(
    task: Task, progress: Progress | None = None, *, compiling: bool = False
) -> Solution:
    """The optimum of each column.

    `compiling` accepts a one-off wait for the fastest loops to be compiled. Without it, as in
    an audit, they are used only once enough work has come up to repay that.
    """
    if compiling and task.kernel.name == "rbf":
        expect_long_work()
    require_symmetry(task.kernel, task.X)
    meter = _Meter(progress, task.column_count)
    with borrowed_cores():
        return Solution.of(task, _solve_columns(task, meter, compiling))


def _solve_columns(task: Task, meter: "_Meter", compiling: bool) -> Iterator[Certificate]:
    observe = meter.estimate if meter.progress else None
    found = solve_problems(list(task.problems()), observe, compiling=compiling)
    for index in range(task.column_count):
        try:
            yield next(found)
        except NotSeparable as error:
            if not len(task.classes):
                raise
            raise NotSeparable(f"{task.parts[index].name(repr)}: {error}") from None
        meter.show(index + 1)


def require_symmetry(kernel: Kernel, X: Rows) -> None:
    """Refuse a user's kernel that has no dual, by comparing Kv with Kᵀv for one v."""
    if kernel.has_formula:
        return
    sample = X[:: 1 + X.shape[0] // 512]
    K = X if kernel.function is None else kernel.matrix(sample, sample)
    v = np.random.default_rng(0).normal(size=K.shape[0])
    one, other = K @ v, K.T @ v
    if np.abs(one - other).max() > GRAM_ASYMMETRY * np.abs(one).max():
        raise InputError("the kernel is not symmetric: K(x, z) must equal K(z, x)")


class _Meter:
    """Progress in hundredths of a class pair. Within one it is a guess, which never falls."""

    def __init__(self, progress: Progress | None, pairs: int) -> None:
        self.progress, self.total, self.done = progress, 100 * pairs, 0

    def estimate(self, pairs_done: int, survey: Survey) -> None:
        content = 1 - survey.violators(CERTIFIED_VIOLATION) / len(survey.pull)
        digits = math.log(np.clip(survey.violation, CERTIFIED_VIOLATION, 1), CERTIFIED_VIOLATION)
        self.show(pairs_done + 0.5 * content**2 + 0.45 * digits)

    def show(self, pairs_done: float) -> None:
        if self.progress:
            self.done = max(self.done, int(100 * pairs_done))
            self.progress(self.done, self.total)
