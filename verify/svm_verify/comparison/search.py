"""The nested search: choose settings on the inner folds, then predict the outer ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svm_verify.comparison.attempts import Attempt, AttemptResult
from svm_verify.comparison.folds import INNER_FOLDS, OUTER_FOLDS, Fold
from svm_verify.comparison.metrics import Prediction
from svm_verify.comparison.models import SVMS, Candidate


@dataclass(frozen=True, eq=False)
class Search:
    """Each row's prediction by a model that never saw it, and each outer fold's choice."""

    prediction: Prediction
    chosen: list[Candidate]
    cpu_seconds: float


def fit_count(candidate_count: int) -> int:
    return OUTER_FOLDS * (INNER_FOLDS * candidate_count + 1)


def nested_search(
    model: str,
    candidates: list[Candidate],
    folds: list[Fold],
    metric: str,
    seed: int,
    run: Callable[[list[Attempt]], list[AttemptResult]],
) -> Search:
    # An SVM's candidates share a matrix. The others go one at a time, so Ctrl-C loses little.
    batches = [candidates] if model in SVMS else [[candidate] for candidate in candidates]
    inner = [split for fold in folds for split in fold.inner]
    tuning = run(
        [Attempt(model, batch, split, seed, metric) for split in inner for batch in batches]
    )
    ratings = np.concatenate([result.ratings for result in tuning])
    means = ratings.reshape(OUTER_FOLDS, INNER_FOLDS, len(candidates)).mean(axis=1)
    # Means that differ by rounding alone are a tie, which goes to the first candidate.
    chosen = [candidates[best] for best in means.round(12).argmax(axis=1)]
    refits = run(
        [Attempt(model, [best], fold.outer, seed) for best, fold in zip(chosen, folds, strict=True)]
    )
    order = np.concatenate([fold.outer.test for fold in folds]).argsort()
    pooled = Prediction(
        np.concatenate([refit.scores for refit in refits])[order],
        np.concatenate([refit.labels for refit in refits])[order],
    )
    return Search(pooled, chosen, sum(result.cpu_seconds for result in tuning + refits))
