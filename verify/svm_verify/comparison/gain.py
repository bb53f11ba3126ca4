"""Is one model's lead over another real? A paired bootstrap of their pooled predictions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from svm_verify.comparison.metrics import METRICS, Prediction
from svm_verify.core.arrays import Floats, Indices

RESAMPLES = 2000
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Gain:
    value: float
    low: float
    high: float


def paired_gains(
    y: Indices, first: Prediction, second: Prediction, groups: Indices | None, seed: int
) -> dict[str, Gain]:
    """First minus second, for each metric."""

    def differences(weight: Floats) -> list[float]:
        return [rate(y, first, weight) - rate(y, second, weight) for rate in METRICS.values()]

    return dict(zip(METRICS, bootstrap(differences, y, groups, seed), strict=True))


def bootstrap(
    statistics: Callable[[Floats], list[float]], y: Indices, groups: Indices | None, seed: int
) -> list[Gain]:
    """`statistics` is given how often each row was drawn. A group's rows are drawn together."""
    units = np.arange(len(y)) if groups is None else groups
    count = int(units.max()) + 1
    random = np.random.default_rng(seed)
    weights = (
        np.bincount(random.integers(count, size=count), minlength=count)[units].astype(np.float64)
        for _ in range(RESAMPLES)
    )
    # A resample that lacks a class has no ROC-AUC.
    resampled = [statistics(weight) for weight in weights if np.bincount(y, weight).all()]
    tail = _tail(count)
    lows, highs = np.quantile(resampled, [tail, 1 - tail], axis=0).tolist()
    return list(map(Gain, statistics(np.ones(len(y))), lows, highs))


def _tail(count: int) -> float:
    """The share cut from each end.

    Plain percentiles are too narrow for a few groups, so they are widened as Student's t widens
    a normal interval: Hesterberg's expanded percentile interval.
    """
    t = stats.t.ppf((1 - CONFIDENCE) / 2, count - 1)
    return float(stats.norm.cdf(np.sqrt(count / (count - 1)) * t))
