"""Compare models on one table by nested cross-validation."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from svm_verify.comparison.folds import nested_folds
from svm_verify.comparison.gain import paired_gains
from svm_verify.comparison.metrics import METRICS
from svm_verify.comparison.models import SVMS, draw_candidates
from svm_verify.comparison.overview import describe
from svm_verify.comparison.record import Comparison, Conclusion, Standing
from svm_verify.comparison.runner import Runner, dask_workers, local_workers
from svm_verify.comparison.search import Search, fit_count, nested_search
from svm_verify.comparison.settings import CompareOptions
from svm_verify.comparison.store import Store, software
from svm_verify.comparison.svms import bytes_needed
from svm_verify.core.arrays import Floats, Indices, dense
from svm_verify.core.errors import InputError
from svm_verify.core.task import Task, make_task

MAX_ROWS = 100_000
MAX_CELLS = 50_000_000
MAX_CLASSES = 100
# scikit-learn's trees hold features in float32.
MAX_VALUE = float(np.finfo(np.float32).max)
# Rows × fits of SVMs that one core finishes before workers would have started.
QUICK_ROW_FITS = 10**6


def compare(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    jobs: int | None = None,
    dask: str | None = None,
    cache: str | Path | None = None,
    keep_cache: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> Comparison:
    """`options` are the fields of `CompareOptions`, and `dask` is a scheduler's address.

    Finished fits are saved in the folder `cache`, where a later call finds them. Without
    `keep_cache` they are removed once the comparison is complete.
    """
    settings = CompareOptions(**options)
    task = make_task(X, y, kernel="linear", gamma=1.0)
    X, y, groups = _features(task), task.y, _group_numbers(groups, len(task.y))
    folds = nested_folds(y, task.classes, groups, settings.seed)
    metric = settings.metric or ("roc_auc" if len(task.classes) == 2 else "f1")
    candidates = {model: draw_candidates(model, settings) for model in settings.models}
    total = len(candidates) * fit_count(settings.candidates)
    store = None if cache is None else Store(Path(cache), X, y)
    runner = Runner(X, y, store, lambda done: progress(done, total))
    if jobs is None and set(candidates) <= set(SVMS) and len(X) * total <= QUICK_ROW_FITS:
        jobs = 0
    with dask_workers(dask) if dask else local_workers(jobs, bytes_needed(X)):
        searches = {
            model: nested_search(model, drawn, folds, metric, settings.seed, runner.run)
            for model, drawn in candidates.items()
        }
    notes = _notes(settings, X.shape[1])
    if store and store.write_error and keep_cache:
        notes.append(f"Not all fits were kept ({store.write_error}). Choose another --cache.")
    comparison = Comparison(
        describe(X, y, groups),
        settings,
        metric,
        {model: _standing(search, y) for model, search in searches.items()},
        _answer(searches, metric, y, groups, settings.seed),
        notes,
        runner.resumed,
        software(),
    )
    if store and not keep_cache:
        store.clear()
    return comparison


def _features(task: Task) -> Floats:
    rows, width = task.X.shape
    for count, limit, what in [
        (rows, MAX_ROWS, "rows"),
        (rows * width, MAX_CELLS, "cells (rows × features, zeros included)"),
        (len(task.classes), MAX_CLASSES, "classes"),
    ]:
        if count > limit:
            raise InputError(f"the data has {count:,} {what}; compare takes at most {limit:,}")
    X = dense(task.X)
    if (largest := max(X.max(), -X.min())) > MAX_VALUE:
        raise InputError(f"a feature reaches {largest:.1e}; compare takes at most {MAX_VALUE:.1e}")
    if (X == X[0]).all():
        raise InputError("every feature is constant, so there is nothing to learn from")
    return X


def _group_numbers(groups: Any, row_count: int) -> Indices | None:
    if groups is None:
        return None
    if np.shape(groups) != (row_count,):
        raise InputError(f"X has {row_count} rows but groups has shape {np.shape(groups)}")
    try:
        names, numbers = np.unique(np.asarray(groups), return_inverse=True)
    except TypeError as error:
        raise InputError(f"groups has missing names, or mixes kinds of name: {error}") from error
    if (names != names).any():
        raise InputError("groups contains NaN")
    return numbers


def _standing(search: Search, y: Indices) -> Standing:
    quality = {name: rate(y, search.prediction, np.ones(len(y))) for name, rate in METRICS.items()}
    return Standing(quality, search.cpu_seconds, search.chosen)


def _answer(
    searches: dict[str, Search], metric: str, y: Indices, groups: Indices | None, seed: int
) -> Conclusion | None:
    rbf, linear = searches.get("rbf"), searches.get("linear")
    if rbf is None or linear is None:
        return None
    gains = paired_gains(y, rbf.prediction, linear.prediction, groups, seed)
    return Conclusion(
        "rbf" if gains[metric].low > 0 else "linear" if gains[metric].high < 0 else None,
        gains,
        rbf.cpu_seconds / linear.cpu_seconds,
    )


def _notes(settings: CompareOptions, width: int) -> list[str]:
    """Warn where most of the search lies beyond the gammas that suit standardised features."""
    low, high = settings.gamma_range
    usual = 1 / width
    if "rbf" not in settings.models or low <= usual / 10:
        return []
    return [
        f"The gamma range starts at {low:g}, and the usual gamma here is 1/d = {usual:.2g}. "
        f"RBF may do better with --gamma-range {usual / 100:.0e} {min(high, 10 * usual):.1g}."
    ]
