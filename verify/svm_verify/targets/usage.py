"""Use a drop-in for scikit-learn's SVMs as programs do, in each way that its interface claims."""

from collections.abc import Mapping
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from svm_verify.core.uses import Use
from svm_verify.formulations.catalogue import TYPE_SETTINGS
from svm_verify.targets.handwritten.signature import Blueprint
from svm_verify.targets.inputs import InputCopies


def uses_of(blueprint: Blueprint, *, sparse: bool) -> tuple[str, ...]:
    """What a drop-in claims: scikit-learn's conventions, as far as it has the parts for them."""
    has_cache = "cache_mb" in blueprint.names
    depends = {
        Use.CSC: sparse,
        Use.DATAFRAME: find_spec("pandas") is not None,
        Use.SET_PARAMS: hasattr(blueprint.kind, "set_params"),
        # A clone would rightly lose attributes that were set by hand.
        Use.CLONE: hasattr(blueprint.kind, "get_params") and not blueprint.adjustments,
        Use.WEIGHTLESS_CLASS: "sample_weight" in blueprint.names,
        Use.CACHE: has_cache,
        Use.LONG: has_cache,
    }
    return tuple(use for use in Use if depends.get(use, True))


def in_form(rows: Any, use: Use | None, copies: InputCopies) -> Any:
    """A copy of the rows in the form that the use names. Their values stay the same."""
    match use:
        case Use.INTEGER | Use.BYTES | Use.FLOAT32:
            kinds = {Use.INTEGER: np.int64, Use.BYTES: np.uint8, Use.FLOAT32: np.float32}
            cast = rows.astype(kinds[use])
            return copies.lend(cast if np.array_equal(cast, rows) else rows)
        case Use.COLUMN_MAJOR:
            return copies.lend(rows.T).T
        case Use.STRIDED:
            spaced = np.full(2 * np.array(rows.shape), np.pi)
            spaced[::2, ::2] = rows
            return copies.lend(spaced)[::2, ::2]
        case Use.READ_ONLY:
            (lent := copies.lend(rows)).flags.writeable = False
            return lent
        case Use.CSC:
            return copies.lend(rows.tocsc())
        case Use.DATAFRAME:
            import pandas as pd

            # Rows and columns are named against their order, as after a shuffle.
            index, names = range(len(rows), 0, -1), [f"x{i}" for i in range(rows.shape[1])]
            return pd.DataFrame(copies.lend(rows), index, names[::-1], copy=False)
    return copies.lend(rows)


def fit_in_use(
    blueprint: Blueprint, X: Any, y: Any, settings: Mapping[str, Any], use: Use | None, reused: Any
) -> Any:
    """Fit an object, with whatever the use does to it before or after."""
    if use is Use.WEIGHTLESS_CLASS:
        return _fit_with_a_weightless_class(blueprint, X, y, settings)
    if use is Use.SET_PARAMS:
        others = _other_settings(blueprint, settings)
        try:
            reused = blueprint.fit(X, y, {**settings, **others})
        except ValueError:  # A smaller nu or a linear kernel may leave no margin to find.
            others = {name: others[name] for name in others.keys() - {"nu", "kernel"}}
            reused = blueprint.fit(X, y, {**settings, **others})
        reused.set_params(**{blueprint.names[name]: settings[name] for name in others})
    elif use is Use.CLONE:
        from sklearn.base import clone

        reused = clone(blueprint.fit(X / 2, y, settings))
    elif use is Use.OVERWRITTEN:
        X, y = X.copy(), y.copy()
    model = blueprint.fit(X, y, settings, reused)
    if use is Use.OVERWRITTEN:
        X += 1
        y[:] = y[::-1]
    # Unlike pickle itself, this also takes a class that was defined in a function or a notebook.
    return cloudpickle.loads(cloudpickle.dumps(model)) if use is Use.RELOAD else model


def _fit_with_a_weightless_class(
    blueprint: Blueprint, X: Any, y: Any, settings: Mapping[str, Any]
) -> Any:
    """Fit with two more rows, of weight 0 and of a class that sorts first.

    It may refuse that. If not, its columns may or may not count the class, so only labels are read.
    """
    rows, labels = np.vstack([X[:2] + 1, X]), np.append([y.min() - 1] * 2, y)
    weights = {"sample_weight": np.append([0, 0], np.ones(len(y)))}
    try:
        return SimpleNamespace(predict=blueprint.fit(rows, labels, {**settings, **weights}).predict)
    except ValueError as error:
        raise NotImplementedError(error) from error


def _other_settings(blueprint: Blueprint, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Other values for the kernel and the numbers that the class is built with."""
    others = {
        name: settings[name] / 2 for name in ("gamma", *TYPE_SETTINGS) if _is_number(settings, name)
    }
    others["kernel"] = "linear"
    built_with = {s for s, name in blueprint.names.items() if name not in blueprint.fit_parameters}
    return {name: value for name, value in others.items() if name in built_with}


def _is_number(settings: Mapping[str, Any], name: str) -> bool:
    return isinstance(settings.get(name), float)
