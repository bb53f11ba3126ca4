"""What a comparison found. Its fields are the keys of the JSON report."""

from dataclasses import dataclass
from typing import Literal

from svm_verify.comparison.gain import Gain
from svm_verify.comparison.models import Candidate
from svm_verify.comparison.overview import Overview
from svm_verify.comparison.settings import CompareOptions


@dataclass(frozen=True)
class Standing:
    """One model's metrics, the cost of its nested search, and each outer fold's best settings.

    Where the search was repeated, the first two are means and `chosen` is from the first repeat.
    """

    quality: dict[str, float]
    cpu_seconds: float
    chosen: list[Candidate]


@dataclass(frozen=True)
class Conclusion:
    """RBF's gain by each metric. There is a `winner` if the tuning metric's interval excludes 0."""

    winner: Literal["rbf", "linear"] | None
    gain: dict[str, Gain]
    cost_ratio: float


@dataclass(frozen=True)
class Comparison:
    """The whole report. `metric` chose the candidates; `answer` needs both SVMs to take part."""

    data: Overview
    settings: CompareOptions
    metric: str
    models: dict[str, Standing]
    answer: Conclusion | None
    notes: list[str]
    resumed_fits: int
    software: dict[str, str]
