"""The problems behind the golden vectors of the types other than C-SVC."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

import svm_fixtures
from svm_verify.cases import shapes
from svm_verify.cases.case import Case
from svm_verify.cases.shapes import Shape, blobs
from svm_verify.checks.envelope import envelope_of, free_rows
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Learns
from svm_verify.core.task import Task
from svm_verify.formulations.catalogue import type_named
from svm_verify.formulations.tasks import make_task
from svm_verify.golden.recipes import DRAWN, KERNELS, Recipe, coarse
from svm_verify.optimum.api import solve_task
from svm_verify.tolerances.bar import Bar

EDITION = 2
MIXED = coarse(shapes.moved(blobs(6, 7, gap=1.5), offset=1))
# With 13 rows, no νn below is a whole number.
KERNEL_TYPES: dict[str, tuple[str, dict[str, Any]]] = {
    "nu-svc": ("A model that is not divided by its margin; nu taken for C.", {"nu": 0.625}),
    "epsilon-svr": (
        "A tube of half or twice its width, or on one side.",
        {"C": 2, "epsilon": 0.375},
    ),
    "nu-svr": ("A sum of nu·C·n that lacks C or n; a fixed tube.", {"C": 0.75, "nu": 0.625}),
    "one-class": ("A nu·n that is rounded; coefficients that add up to 1.", {"nu": 0.375}),
}
LINEAR_LOSSES: dict[str, dict[str, Any]] = {
    "hinge": {"type": "linear-svc"},
    "squared_hinge": {"type": "linear-svc"},
    "epsilon_insensitive": {"type": "linear-svr", "epsilon": 0.375},
    "squared_epsilon_insensitive": {"type": "linear-svr", "epsilon": 0.375},
}
BIASES: dict[str, tuple[str, dict[str, Any]]] = {
    "penalised-bias": ("The wrong loss; a bias that is left free.", {}),
    "scaled-bias": ("intercept_scaling ignored, or not squared.", {"intercept_scaling": 0.5}),
    "free-bias": ("A bias that is penalised like a weight.", {"intercept_scaling": np.inf}),
    "no-bias": ("A bias that was not asked for; hidden centring.", {"fit_intercept": False}),
}
WEIGHTS = "Row weights ignored, normalised or left out of a sum; rows of weight 0 that count."


def recipes_by_type() -> Iterator[Recipe]:
    for form in svm_fixtures.closed_forms():
        task = make_task(form.X, form.y, type=form.type, **form.settings)
        name, purpose = f"{form.type}/{form.name}", "Any mistake in the formulas, on a few rows."
        yield Recipe(Case.of(task, name, purpose, ()), f"A closed form. {form.derivation}", EDITION)
    weighted = shapes.weighted(MIXED, leading_zeros=1)
    for type, (exposes, own) in KERNEL_TYPES.items():
        for name, kernel in KERNELS.items():
            yield _drawn(name, exposes, MIXED, type=type, **own, **kernel)
        yield _drawn("rbf-sample-weights", WEIGHTS, weighted, type=type, **own, **KERNELS["rbf"])
    for loss, own in LINEAR_LOSSES.items():
        own, start = own | {"loss": loss, "C": 0.5}, loss.replace("_", "-")
        for name, (exposes, bias) in BIASES.items():
            yield _drawn(f"{start}-{name}", exposes, MIXED, **own, **bias)
        yield _drawn(f"{start}-sample-weights", WEIGHTS, weighted, **own)


def _drawn(name: str, exposes: str, shape: Shape, type: str, **settings: Any) -> Recipe:
    def draw(rng: Generator) -> Task:
        while True:
            X, y, weight = shape(rng)
            if type_named(type).learns is Learns.NUMBERS:
                y = y + rng.integers(0, 17, len(y)) / 8
            task = make_task(X, y, type=type, sample_weight=weight, **settings)
            if _serves(task):
                return task

    return Recipe(Case(f"{type}/{name}", exposes, draw, frozenset(), type=type), DRAWN, EDITION)


def _serves(task: Task) -> bool:
    """Whether every setting shapes the optimum, and the allowance around it is attained."""
    try:
        solution = solve_task(task)
    except InputError:  # This draw leaves nu no margin.
        return False
    [best] = solution.certificates
    free, used = free_rows(best), np.count_nonzero(best.fit.beta)
    has_losses = used > len(free) or best.problem.ridge is not None
    has_levels = all(own[free].any() for own in best.problem.groups)
    has_spare_rows = len(solution.support) < np.count_nonzero(task.weight)
    bar = task.formulation.tolerance(Bar(), task.parts[0], best)
    return all([has_losses, has_levels, has_spare_rows]) and envelope_of(best, bar).stable
