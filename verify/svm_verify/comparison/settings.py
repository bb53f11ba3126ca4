"""What the user may change about the protocol."""

import math
from dataclasses import dataclass

from svm_verify.core.errors import InputError

MODEL_NAMES = ("rbf", "linear", "forest", "boosting", "knn", "logistic")
METRIC_NAMES = ("roc_auc", "f1", "accuracy")
MAX_CANDIDATES = 1000
MAX_REPEATS = 100


@dataclass(frozen=True)
class CompareOptions:
    """Which models are compared, and how they are tuned.

    Without a `metric`, candidates are chosen by ROC-AUC for two classes and by F1 for more.
    `repeats` is how many shuffles of the folds the two SVMs are compared on.
    """

    models: tuple[str, ...] = MODEL_NAMES
    candidates: int = 30
    gamma_range: tuple[float, float] = (1e-3, 1.0)
    metric: str | None = None
    seed: int = 0
    repeats: int | None = None

    def repeats_for(self, rows: int) -> int:
        """As stated, or else more for a small table, where folds matter most and cost least."""
        return self.repeats or min(max(10_000 // rows, 3), 10)

    def __post_init__(self) -> None:
        if not self.models or not set(self.models) <= set(MODEL_NAMES):
            raise InputError(
                f"choose models from {', '.join(MODEL_NAMES)}, not {','.join(self.models)!r}"
            )
        if self.metric not in (None, *METRIC_NAMES):
            raise InputError(f"choose a metric from {', '.join(METRIC_NAMES)}, not {self.metric!r}")
        if not 1 <= self.candidates <= MAX_CANDIDATES:
            raise InputError(f"candidates must be 1 to {MAX_CANDIDATES}, not {self.candidates}")
        if self.repeats is not None and not 1 <= self.repeats <= MAX_REPEATS:
            raise InputError(f"repeats must be 1 to {MAX_REPEATS}, not {self.repeats}")
        if not 0 < self.gamma_range[0] < self.gamma_range[1] < math.inf:
            raise InputError(f"the gamma range needs 0 < LOW < HIGH, not {self.gamma_range}")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"the seed must be below 2³² and not negative, not {self.seed}")
