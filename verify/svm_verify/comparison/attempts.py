"""The unit of work that a worker runs and the cache keeps: some candidates on one split."""

import time
from dataclasses import dataclass
from functools import cache

import msgspec
import numpy as np
from sklearn.preprocessing import StandardScaler
from threadpoolctl import ThreadpoolController

from svm_verify.comparison.folds import Split
from svm_verify.comparison.gaps import filled
from svm_verify.comparison.learners import predict_with_sklearn
from svm_verify.comparison.metrics import METRICS, Prediction
from svm_verify.comparison.models import MODELS, SVMS, Candidate
from svm_verify.comparison.svms import predict_with_svms
from svm_verify.core.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Attempt:
    """Fit `model` with each candidate's settings on one split, and predict its test rows.

    While tuning there is a `metric`, which rates each candidate. The final fit of an outer fold
    has none, and one candidate, whose predictions are kept.
    """

    model: str
    candidates: list[Candidate]
    split: Split
    seed: int
    metric: str | None = None


class AttemptResult(msgspec.Struct, frozen=True):
    """The `ratings` from tuning, or else the `scores` and `labels` of a final fit."""

    cpu_seconds: float
    ratings: list[float]
    scores: list[list[float]]
    labels: list[int]


def run_attempt(attempt: Attempt, X: Floats, y: Indices) -> AttemptResult:
    """Do the fits on one thread, so that its clock measures their whole cost and nothing else."""
    if attempt.model in SVMS:
        _load_solver()
    with _thread_pools().limit(limits=1):
        start = time.thread_time()
        predictions = _predictions(attempt, X, y)
        if attempt.metric is None:
            (only,) = predictions
            return AttemptResult(
                time.thread_time() - start, [], only.scores.tolist(), only.labels.tolist()
            )
        truth = y[attempt.split.test]
        ratings = [
            METRICS[attempt.metric](truth, each, np.ones(len(truth))) for each in predictions
        ]
        return AttemptResult(time.thread_time() - start, ratings, [], [])


def _predictions(attempt: Attempt, X: Floats, y: Indices) -> list[Prediction]:
    train, test = filled(X[attempt.split.train], X[attempt.split.test])
    labels = y[attempt.split.train]
    if MODELS[attempt.model].scaled:
        scaler = StandardScaler().fit(train)
        train, test = scaler.transform(train), scaler.transform(test)
    if attempt.model in SVMS:
        return predict_with_svms(attempt.model, attempt.candidates, train, labels, test)
    return [
        predict_with_sklearn(attempt.model, candidate, attempt.seed, train, labels, test)
        for candidate in attempt.candidates
    ]


@cache
def _thread_pools() -> ThreadpoolController:
    """The BLAS and OpenMP thread pools, found once: that takes longer than a small fit."""
    return ThreadpoolController()


@cache
def _load_solver() -> None:
    """Solve a toy problem, so that loading or compiling the solver is not charged to a model."""
    X = np.sin(np.arange(200.0) ** 2).reshape(-1, 2)
    predict_with_svms("linear", [{"C": 1e3}], X, np.arange(len(X)) % 2, X)
