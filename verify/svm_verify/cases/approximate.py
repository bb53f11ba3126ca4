"""The cases of `--approximate`: easy for a gradient method, and dear for each of its usual slips.

The penalty λ = 1/(C·rows) is strong, so that a few thousand small steps reach the optimum. It
differs from case to case, since a solver that stops short looks like one with a stronger penalty,
but not by the same factor everywhere.
"""

from typing import Any

import numpy as np
from numpy.random import Generator

from svm_verify.cases import shapes
from svm_verify.cases.case import Case, case
from svm_verify.cases.shapes import GRID, Sample, Shape
from svm_verify.checks.objective import first_step, objective_of
from svm_verify.formulations.catalogue import type_named
from svm_verify.formulations.linear import FREE
from svm_verify.formulations.tasks import make_task
from svm_verify.optimum.api import solve_task
from svm_verify.tolerances.objective import APPROXIMATE_TOL, CLEAR_BIAS, SLIP_FACTOR

ROWS, FEATURES = 64, 4
# Each case's λ, and the side to which its classes or its targets lean.
PENALTIES = {"1/2": (1 / 2, 1), "3/8": (3 / 8, -1), "1/4": (1 / 4, 1), "3/16": (3 / 16, -1)}
PENALTIES |= {"1/8": (1 / 8, 1), "3/32": (3 / 32, -1)}


def _leaning(scale: float, side: int, *, regresses: bool) -> Shape:
    """Two clusters of unlike size, which a line separates, but not the one between their means.

    So a hinge at 0, which turns w until no row is wrong, cannot pass for a slow start.
    """

    def draw(rng: Generator) -> Sample:
        y = rng.permutation(np.where(np.arange(ROWS) < 0.6 * ROWS, side, -side))
        depth = y * rng.uniform(0.5, 1.5, ROWS) - (0 if regresses else 0.5 * side)
        across = y + rng.normal(0, 1.5, ROWS)
        X = np.column_stack([depth, across, rng.normal(0, 0.25, (ROWS, FEATURES - 2))])
        X = X @ np.linalg.qr(rng.normal(size=(FEATURES, FEATURES)))[0]
        target = np.round((1.5 * depth + side) * GRID) / GRID if regresses else y
        return Sample(np.round(X * scale * GRID) / GRID + 0.0, target)

    return draw


def _favouring_the_few(shape: Shape) -> Shape:
    """Weights that move the bias, and leave the loss as heavy as it was."""

    def draw(rng: Generator) -> Sample:
        sample = shape(rng)
        return sample._replace(weight=np.where(sample.y > np.quantile(sample.y, 0.55), 2, 0.25))

    return draw


def _where_slips_show(shape: Shape, settings: dict[str, Any]) -> Shape:
    """Draws on which a doubled penalty is dear, and the bias lies where its first step points."""
    formulation = type_named(settings["type"])

    def shows(sample: Sample) -> bool:
        task = make_task(
            *sample[:2], **settings, loss=formulation.losses[0], intercept_scaling=FREE
        )
        [best], doubled = (
            solve_task(task).certificates,
            solve_task(task.with_settings(C=task.C / 2)),
        )
        cost = objective_of(best.problem, doubled.model.weights()[:, 0], doubled.bias)
        is_dear = cost > (1 + SLIP_FACTOR * APPROXIMATE_TOL) * best.objective
        return is_dear and np.sign(first_step(best.problem)[1]) * best.fit.bias > CLEAR_BIAS

    return lambda rng: next(filter(shows, iter(lambda: shape(rng), None)))


def _cases(svm_type: str, **own: Any) -> list[Case]:
    cases = []
    for name, (strength, side) in PENALTIES.items():
        settings = {"type": svm_type, "kernel": "linear", "C": 1 / (strength * ROWS), **own}
        shape = _where_slips_show(_leaning(strength**0.5, side, regresses=bool(own)), settings)
        exposes = "a wrong sign in a gradient; a hinge at 0; a missing or doubled penalty"
        name = f"lambda-{name.replace('/', ':')}"
        cases.append(case(name, exposes, shape, None, "approximate", "small", **settings))
    tags, shape = ("approximate", "weights"), _favouring_the_few(shape)
    return [
        *cases,
        case("weighted-steps", "sample weights ignored", shape, None, *tags, **settings),
    ]


APPROXIMATE = {
    "linear-svc": [
        *_cases("linear-svc"),
        case(
            "steps-for-each-class",
            "a class trained against the wrong rows",
            shapes.spokes((0, 1, 2), 20),
            None,
            *("approximate", "multiclass"),
            type="linear-svc",
            kernel="linear",
            C=1 / 16,
        ),
    ],
    "linear-svr": _cases("linear-svr", epsilon=0.25),
}
