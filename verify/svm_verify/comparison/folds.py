"""The nested splits, which every model shares."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.utils import check_random_state

from svm_verify.core.arrays import Indices
from svm_verify.core.errors import InputError

OUTER_FOLDS = 5
INNER_FOLDS = 3


class Split(NamedTuple):
    train: Indices
    test: Indices


class Fold(NamedTuple):
    """One outer split. Its `inner` splits divide `outer.train`. All number the whole table."""

    outer: Split
    inner: list[Split]


def shuffled_folds(
    y: Indices, classes: NDArray[Any], groups: Indices | None, seed: int, repeats: int
) -> dict[int, list[Fold]]:
    """The nested folds of up to `repeats` shuffles, each under its seed. The first has `seed`.

    With few or uneven groups, a later shuffle may leave a class out of a fold. It is dropped.
    """
    shuffles = {seed: nested_folds(y, classes, groups, seed)}
    for later in np.random.default_rng(seed).integers(2**32, size=repeats - 1).tolist():
        with suppress(InputError):
            shuffles[later] = nested_folds(y, classes, groups, later)
    return shuffles


def nested_folds(
    y: Indices, classes: NDArray[Any], groups: Indices | None, seed: int
) -> list[Fold]:
    """Split the rows into stratified, shuffled folds, never with a group on both sides."""
    _require_enough(y, classes, groups)
    folds = [
        Fold(outer, _splits(outer.train, INNER_FOLDS, y, groups, seed))
        for outer in _splits(np.arange(len(y)), OUTER_FOLDS, y, groups, seed)
    ]
    # Outer test folds are pooled, so only the inner ones must be able to score every class.
    for part in (part for fold in folds for split in fold.inner for part in split):
        if absent := np.delete(classes, y[part]).tolist():
            raise InputError(
                f"class {absent[0]!r} is spread over too few groups, or too unevenly, "
                "to appear in every inner fold: try another --seed, or merge it with another class"
            )
    return folds


def _splits(
    rows: Indices, count: int, y: Indices, groups: Indices | None, seed: int
) -> list[Split]:
    if groups is None:
        parts = StratifiedKFold(count, shuffle=True, random_state=seed).split(rows, y[rows])
    else:
        # We shuffle the groups ourselves: scikit-learn 1.7's shuffle loses track of their classes.
        names, numbers = np.unique(groups[rows], return_inverse=True)
        shuffled = check_random_state(seed).permutation(len(names)).argsort()[numbers]
        parts = StratifiedGroupKFold(count).split(rows, y[rows], shuffled)
    return [Split(rows[train], rows[test]) for train, test in parts]


def _require_enough(y: Indices, classes: NDArray[Any], groups: Indices | None) -> None:
    unit = "row" if groups is None else "group"
    counts = np.bincount(y if groups is None else np.unique([y, groups], axis=1)[0])
    rarest = int(counts.argmin())
    if (count := counts[rarest]) < OUTER_FOLDS:
        raise InputError(
            f"class {classes.tolist()[rarest]!r} occurs in only {count} {unit}(s); "
            f"{OUTER_FOLDS} × {INNER_FOLDS} nested folds need each class in at least "
            f"{OUTER_FOLDS} {unit}s: remove it, or merge it with another"
        )
