"""The problems on which our estimators meet the oracles."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.preprocessing import scale

import svm_fixtures
from svm_verify.core.arrays import Floats
from svm_verify.core.task import Task
from svm_verify.formulations.tasks import make_task

RANDOM_ROWS = 40
# The QP solver's time grows as the cube of this.
REAL_ROWS = 210


@dataclass(frozen=True, eq=False)
class CheckProblem:
    """Data, and keywords that scikit-learn, our estimators and `make_task` all read."""

    name: str
    X: Floats
    y: Any
    settings: dict[str, Any]
    sample_weight: Floats | None = None
    type_name: str = "c-svc"

    @cached_property
    def task(self) -> Task:
        weight = self.sample_weight
        return make_task(self.X, self.y, type=self.type_name, sample_weight=weight, **self.settings)

    @property
    def probes(self) -> Floats:
        """The rows, and the midpoint of each with the next."""
        return np.vstack([self.X, (self.X[:-1] + self.X[1:]) / 2])

    def fit(self, estimator: type, **more: Any) -> Any:
        return estimator(**self.settings, **more).fit(self.X, self.y, self.sample_weight)


def fitted_to(estimator: type, task: Task) -> Any:
    """An estimator of the task's type, fitted under the task's settings."""
    settings = task.formulation.settings | task.kernel.parameters
    if not task.formulation.only_kernel:
        settings["kernel"] = task.kernel.name
    if task.class_weight is not None:
        settings["class_weight"] = task.weight_by_label
    return estimator(**settings).fit(task.X, task.labels, task.sample_weight)


def examples(seed: int) -> Iterator[CheckProblem]:
    rng = np.random.default_rng(seed)
    yield from _random(rng)
    for name in svm_fixtures.DATASETS:
        X, y = svm_fixtures.dataset(name)
        rows = rng.permutation(len(y))[:REAL_ROWS]
        yield CheckProblem(name, scale(X[rows]), y[rows], {"C": 10.0})


def _random(rng: np.random.Generator) -> Iterator[CheckProblem]:
    def overlapping(classes: int) -> tuple[Floats, Any]:
        y = np.arange(RANDOM_ROWS) % classes
        return rng.normal(size=(len(y), 3)) + np.eye(3)[y] + 0.5, y

    yield CheckProblem("linear", *overlapping(2), {"kernel": "linear", "C": 0.5})
    yield CheckProblem("rbf", *overlapping(2), {"gamma": 0.7, "C": 3.0})
    yield CheckProblem("poly", *overlapping(2), {"kernel": "poly", "gamma": 0.2, "coef0": 1.5})
    yield CheckProblem("tiny-C", *overlapping(2), {"gamma": "auto", "C": 1e-3})
    yield CheckProblem("huge-C", *overlapping(2), {"gamma": 2.0, "C": 1e6})
    yield CheckProblem("three-classes", *overlapping(3), {"class_weight": {0: 3.0, 2: 0.5}})
    yield CheckProblem("weights", *overlapping(2), {"gamma": 0.5}, rng.uniform(0.2, 4, RANDOM_ROWS))
    X, y = overlapping(2)
    X[:9], X[:, 2] = X[9:18], 1.0
    yield CheckProblem("conflicting-duplicates", X, y, {"C": 5.0})
