"""Is one model's lead over another real? A paired bootstrap of their pooled predictions."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import stats

from svm_verify.comparison.metrics import METRICS, Prediction
from svm_verify.core.arrays import Floats, Indices

RESAMPLES = 2000
CONFIDENCE = 0.95


# Given how often each row was drawn, the values to find intervals for.
Statistics: TypeAlias = Callable[[Floats], list[float]]


@dataclass(frozen=True)
class Gain:
    """A difference between two models, and the ends of its confidence interval."""

    value: float
    low: float
    high: float


def paired_gains(
    y: Indices, pairs: list[tuple[Prediction, Prediction]], groups: Indices | None, seed: int
) -> dict[str, Gain]:
    """The first model minus the second, for each metric. Each pair is one shuffle of the folds."""

    def differences(first: Prediction, second: Prediction, weight: Floats) -> list[float]:
        return [rate(y, first, weight) - rate(y, second, weight) for rate in METRICS.values()]

    gains = bootstrap([partial(differences, *pair) for pair in pairs], y, groups, seed)
    return dict(zip(METRICS, gains, strict=True))


def bootstrap(
    repeats: list[Statistics], y: Indices, groups: Indices | None, seed: int
) -> list[Gain]:
    """Each statistic's mean over the `repeats` of an experiment, with its interval.

    Each resample draws the rows, or whole groups, and also the repeats. Repeats share their rows,
    so averaging them hides the luck of training without removing it. Their whole spread is
    therefore added too, measured by the median deviation so that one odd repeat cannot decide.
    """
    units = np.arange(len(y)) if groups is None else groups
    count = int(units.max()) + 1
    random = np.random.default_rng(seed)
    weights = (
        np.bincount(random.integers(count, size=count), minlength=count)[units].astype(np.float64)
        for _ in range(RESAMPLES)
    )

    def mean(weight: Floats, drawn: Iterable[int]) -> Floats:
        times = Counter(drawn)
        return np.average([repeats[each](weight) for each in times], 0, list(times.values()))

    resampled = [
        mean(weight, random.integers(len(repeats), size=len(repeats)))
        for weight in weights
        # A resample that lacks a class has no ROC-AUC.
        if np.bincount(y, weight).all()
    ]
    observed = np.array([statistics(np.ones(len(y))) for statistics in repeats])
    luck = random.normal(
        scale=stats.median_abs_deviation(observed, scale="normal"), size=np.shape(resampled)
    )
    tail = _tail(count)
    lows, highs = np.quantile(resampled + luck, [tail, 1 - tail], axis=0).tolist()
    return list(map(Gain, observed.mean(axis=0).tolist(), lows, highs))


def _tail(count: int) -> float:
    """The share of resamples to cut from each end, given `count` rows or groups.

    Plain percentiles are too narrow for a few groups, so they are widened as Student's t widens
    a normal interval: Hesterberg's expanded percentile interval.
    """
    t = stats.t.ppf((1 - CONFIDENCE) / 2, count - 1)
    return float(stats.norm.cdf(np.sqrt(count / (count - 1)) * t))
