"""The example that `trace` was given: a fixture or a file, under the settings that were typed."""

from dataclasses import replace
from fractions import Fraction
from math import inf
from pathlib import Path
from typing import Any

import numpy as np

import svm_fixtures
from svm_verify.article.example import Example
from svm_verify.core.arrays import dense
from svm_verify.core.errors import InputError
from svm_verify.core.task import Task
from svm_verify.formats.data import read_data
from svm_verify.formats.tasks import task_of

MOST_ROWS, MOST_FEATURES = 1000, 10_000
# A product of two Fractions costs as much as ten thousand products of floats.
MOST_EXACT_ROWS, MOST_EXACT_FEATURES, MOST_EXACT_DEGREE = 100, 20, 10


def load_example(
    source: str, reading: dict[str, Any], exact: bool | None = None, **typed: Any
) -> Example:
    """Read the example to trace. The `typed` settings override a fixture's own.

    If `exact` is None, the example is in fractions wherever that is possible.
    """
    data = read_data(source, **reading)
    rows, features = data.X.shape
    if rows > MOST_ROWS or features > MOST_FEATURES:
        raise InputError(
            f"{source} has {rows:,} rows and {features:,} features, and trace takes at most "
            f"{MOST_ROWS:,} and {MOST_FEATURES:,}. For the optimum alone, use `svm-verify solve`"
        )
    is_fixture = source.lower() in svm_fixtures.names() and not Path(source).is_file()
    fixture = svm_fixtures.load(source.lower()) if is_fixture else None
    task = task_of(data, **(fixture.settings if fixture else {}) | typed)
    example = _in_floats(task, source)
    if fixture:
        example = replace(example, row_names=fixture.row_names)
    if (obstacle := _obstacle_to_fractions(example)) and exact:
        raise InputError(f"--fractions is not possible: {obstacle}")
    if obstacle or exact is False:
        return example
    example = _in_fractions(example)
    if fixture:
        own = {name: value for name, value in fixture.exact_settings.items() if name not in typed}
        return replace(example, X=fixture.exact_X, **own)
    return example


def _in_floats(task: Task, source: str) -> Example:
    if len(task.classes) > 2:
        raise InputError(f"{source} has {len(task.classes)} classes, and trace needs two")
    X, kernel = dense(task.X), task.kernel
    if kernel.name == "precomputed" and (X != X.T).any():
        raise InputError(f"{source} is not symmetric, so it is no Gram matrix")
    names = tuple(map(str, range(len(X))))
    parameters: dict[str, Any] = kernel.parameters
    classes = tuple(task.classes.tolist())
    return Example(names, X, 2 * task.y - 1, task.C, kernel.name, classes=classes, **parameters)


def _obstacle_to_fractions(example: Example) -> str | None:
    rows, features = example.X.shape
    if example.kernel in ("rbf", "sigmoid"):
        return f"the {example.kernel} kernel's values are irrational; try --kernel linear or poly"
    if rows > MOST_EXACT_ROWS:
        return f"there are {rows:,} rows, and the limit is {MOST_EXACT_ROWS}"
    if features > MOST_EXACT_FEATURES and example.kernel != "precomputed":
        return f"there are {features:,} features, and the limit is {MOST_EXACT_FEATURES}"
    if example.degree > MOST_EXACT_DEGREE:
        return f"the degree is {example.degree}, and the limit is {MOST_EXACT_DEGREE}"
    return None


def _in_fractions(example: Example) -> Example:
    return replace(
        example,
        X=np.array([[as_typed(cell) for cell in row] for row in example.X]),
        C=inf if example.C == inf else as_typed(example.C),
        gamma=as_typed(example.gamma),
        coef0=as_typed(example.coef0),
    )


def as_typed(number: float) -> Fraction:
    """Recover the decimal that the user typed, so that 0.1 is 1/10. Exact up to 15 digits."""
    return Fraction(repr(float(number)))
