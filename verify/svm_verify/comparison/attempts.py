"""The unit of work that a worker runs and the cache keeps: some candidates on one split."""

import time
from dataclasses import dataclass
from functools import cache

import msgspec
import numpy as np
from sklearn.preprocessing import StandardScaler
from threadpoolctl import ThreadpoolController

from svm_verify.comparison.folds import Split
from svm_verify.comparison.learners import predict_with_sklearn
from svm_verify.comparison.metrics import METRICS, Prediction
from svm_verify.comparison.models import MODELS, SVMS, Candidate
from svm_verify.comparison.svms import predict_with_svms
from svm_verify.core.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Attempt:
    """With a `metric` it rates each candidate; without, it keeps its one candidate's prediction."""

    model: str
    candidates: list[Candidate]
    split: Split
    seed: int
    metric: str | None = None


class AttemptResult(msgspec.Struct, frozen=True):
    cpu_seconds: float
    ratings: list[float]
    scores: list[list[float]]
    labels: list[int]


def run_trial(trial: Attempt, X: Floats, y: Indices) -> AttemptResult:
    """On one thread, so that its clock measures the whole cost and no other trial's."""
    if trial.model in SVMS:
        _load_solver()
    with _thread_pools().limit(limits=1):
        start = time.thread_time()
        predictions = _predictions(trial, X, y)
        if trial.metric is None:
            (only,) = predictions
            return AttemptResult(
                time.thread_time() - start, [], only.scores.tolist(), only.labels.tolist()
            )
        truth = y[trial.split.test]
        ratings = [METRICS[trial.metric](truth, each, np.ones(len(truth))) for each in predictions]
        return AttemptResult(time.thread_time() - start, ratings, [], [])


def _predictions(trial: Attempt, X: Floats, y: Indices) -> list[Prediction]:
    train, test, labels = X[trial.split.train], X[trial.split.test], y[trial.split.train]
    if MODELS[trial.model].scaled:
        scaler = StandardScaler().fit(train)
        train, test = scaler.transform(train), scaler.transform(test)
    if trial.model in SVMS:
        return predict_with_svms(trial.model, trial.candidates, train, labels, test)
    return [
        predict_with_sklearn(trial.model, candidate, trial.seed, train, labels, test)
        for candidate in trial.candidates
    ]


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding the pools takes longer than a small trial."""
    return ThreadpoolController()


@cache
def _load_solver() -> None:
    """Loading compiled code, or compiling it the first time, is no part of a model's cost."""
    X = np.sin(np.arange(200.0) ** 2).reshape(-1, 2)
    predict_with_svms("linear", [{"C": 1e3}], X, np.arange(len(X)) % 2, X)
