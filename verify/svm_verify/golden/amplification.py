"""Find out whether an estimator's steps turn rounding into more than rounding.

`PowerTransformer` searches for its exponent, and stops at another eighth digit on another machine.
A step that ranks or bins values may even move a tied row to another bin.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from typing import Any

import numpy as np

from svm_verify.certifying.raw_rows import RawRows, categories_in
from svm_verify.core.arrays import Floats
from svm_verify.golden.fitting import Fitted
from svm_verify.golden.problem_record import current_problems
from svm_verify.tolerances.golden import LAST_BITS


class Amplified(Enum):
    """How far noise in the last bits of the data moves the problems that reach the SVMs."""

    NOT = auto()
    WITHIN_FLOAT32 = auto()
    BEYOND_FLOAT32 = auto()


def amplification(fitted: Fitted, y: Any, fit: Callable[[Any, Any], Fitted]) -> Amplified:
    """Repeat the `fit` that gave `fitted`, with such noise in X and in a regression's y."""
    rng = np.random.default_rng(0)

    def noisy(numbers: Floats) -> Floats:
        return numbers * (1 + LAST_BITS * rng.uniform(-1, 1, numbers.shape))

    if fitted.outer is fitted.svms[0].svm:
        return Amplified.NOT
    # The noise may make the data invalid, in any way.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        X = RawRows.of(fitted.X, categories_in(fitted.outer)).changed(noisy)
        again = fit(X, noisy(np.asarray(y, dtype=float)) if fitted.regresses else y)
        records = [problem.record() for problem in current_problems(fitted)]
        pairs = list(zip(records, current_problems(again), strict=True))
        if any(any(now.as_float32().changes_from(was)) for was, now in pairs):
            return Amplified.BEYOND_FLOAT32
        if any(any(now.changes_from(was)) for was, now in pairs):
            return Amplified.WITHIN_FLOAT32
    return Amplified.NOT
