"""Compare models on one table by nested cross-validation."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy import sparse

from svm_verify.comparison.folds import shuffled_folds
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
from svm_verify.core.arrays import Floats, Indices, as_floats, dense
from svm_verify.core.errors import InputError
from svm_verify.core.task import Task
from svm_verify.formulations.tasks import make_task

MAX_ROWS = 100_000
MAX_CELLS = 50_000_000
MAX_CLASSES = 100
# scikit-learn's trees hold features in float32.
MAX_VALUE = float(np.finfo(np.float32).max)
# Up to this many rows × SVM fits, one core is done before workers would have started.
QUICK_ROW_FITS = 2 * 10**6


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
    """Tune and score each model on X and y, and say whether RBF beats a linear SVM.

    NaN in a dense X is a missing value. `options` are the fields of `CompareOptions`, and `dask`
    is a scheduler's address. Finished fits are saved in the folder `cache`, where a later call
    finds them. Without `keep_cache` they are removed once the comparison is complete.
    """
    settings = CompareOptions(**options)
    X, task = _features_and_task(X, y)
    y, groups = task.y, _group_numbers(groups, len(task.y))
    metric = settings.metric or ("roc_auc" if len(task.classes) == 2 else "f1")
    has_both_svms = set(SVMS) <= set(settings.models)
    repeats = settings.repeats_for(len(X)) if has_both_svms else 1
    shuffles = shuffled_folds(y, task.classes, groups, settings.seed, repeats)
    settings = replace(settings, repeats=len(shuffles))
    seeds = {m: list(shuffles) if m in SVMS else [settings.seed] for m in settings.models}
    total = sum(map(len, seeds.values())) * fit_count(settings.candidates)
    store = None if cache is None else Store(Path(cache), X, y)
    runner = Runner(X, y, store, lambda done: progress(done, total))
    if jobs is None and set(seeds) <= set(SVMS) and len(X) * total <= QUICK_ROW_FITS:
        jobs = 0

    def search(model: str, seed: int) -> Search:
        candidates = draw_candidates(model, replace(settings, seed=seed))
        return nested_search(model, candidates, shuffles[seed], metric, seed, runner.run)

    with dask_workers(dask) if dask else local_workers(jobs, bytes_needed(X)):
        searches = {model: [search(model, seed) for seed in own] for model, own in seeds.items()}
    notes = _notes(settings, X)
    if store and store.write_error and keep_cache:
        notes.append(f"Not all fits were kept ({store.write_error}). Choose another --cache.")
    comparison = Comparison(
        describe(X, y, groups),
        settings,
        metric,
        {model: _standing(repeated, y) for model, repeated in searches.items()},
        _rbf_against_linear(searches, metric, y, groups, settings.seed) if has_both_svms else None,
        notes,
        runner.resumed,
        software(),
    )
    if store and not keep_cache:
        store.clear()
    return comparison


def _features_and_task(X: Any, y: Any) -> tuple[Floats, Task]:
    """X as a dense table that keeps its gaps, and the task that holds its checked labels."""
    if not sparse.issparse(X):
        X = as_floats(X, "X")
    has_gaps = isinstance(X, np.ndarray) and np.isnan(X).any()
    whole = np.where(np.isnan(X), 0.0, X) if has_gaps else X
    task = make_task(whole, y, kernel="linear", gamma=1.0)
    rows, width = task.X.shape
    for count, limit, what in [
        (rows, MAX_ROWS, "rows"),
        (rows * width, MAX_CELLS, "cells (rows × features, zeros included)"),
        (len(task.classes), MAX_CLASSES, "classes"),
    ]:
        if count > limit:
            raise InputError(f"the data has {count:,} {what}; compare takes at most {limit:,}")
    if (largest := max(task.X.max(), -task.X.min())) > MAX_VALUE:
        raise InputError(f"a feature reaches {largest:.1e}; compare takes at most {MAX_VALUE:.1e}")
    X = X if has_gaps else dense(task.X)
    if not (np.fmax.reduce(X) > np.fmin.reduce(X)).any():
        raise InputError("every feature is constant, so there is nothing to learn from")
    return X, task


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


def _standing(searches: list[Search], y: Indices) -> Standing:
    """One model's quality and cost, averaged over the repeats of its search."""
    quality = {
        name: fmean(rate(y, search.prediction, np.ones(len(y))) for search in searches)
        for name, rate in METRICS.items()
    }
    return Standing(quality, fmean(search.cpu_seconds for search in searches), searches[0].chosen)


def _rbf_against_linear(
    searches: dict[str, list[Search]], metric: str, y: Indices, groups: Indices | None, seed: int
) -> Conclusion:
    rbf, linear = searches["rbf"], searches["linear"]
    pairs = [(a.prediction, b.prediction) for a, b in zip(rbf, linear, strict=True)]
    gains = paired_gains(y, pairs, groups, seed)
    return Conclusion(
        "rbf" if gains[metric].low > 0 else "linear" if gains[metric].high < 0 else None,
        gains,
        sum(search.cpu_seconds for search in rbf) / sum(search.cpu_seconds for search in linear),
    )


def _notes(settings: CompareOptions, X: Floats) -> list[str]:
    """Say how many cells were missing, and whether the gammas tried are too high for X's width."""
    notes = []
    if gaps := int(np.isnan(X).sum()):
        notes.append(f"Missing cells: {gaps:,}. Each got its column's median in the training fold.")
    low, high = settings.gamma_range
    usual = 1 / X.shape[1]
    if "rbf" in settings.models and low > usual / 10:
        notes.append(
            f"The gamma range starts at {low:g}, and the usual gamma here is 1/d = {usual:.2g}. "
            f"RBF may do better with --gamma-range {usual / 100:.0e} {min(high, 10 * usual):.1g}."
        )
    return notes
