"""What the user may change about the protocol."""

import math
from dataclasses import dataclass

from svm_verify.core.errors import InputError

MODEL_NAMES = ("rbf", "linear", "forest", "boosting", "knn", "logistic")
METRIC_NAMES = ("roc_auc", "f1", "accuracy")
MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class CompareOptions:
    """Without a `metric`, candidates are chosen by ROC-AUC for two classes and by F1 for more."""

    models: tuple[str, ...] = MODEL_NAMES
    candidates: int = 30
    gamma_range: tuple[float, float] = (1e-3, 1.0)
    metric: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not self.models or not set(self.models) <= set(MODEL_NAMES):
            raise InputError(
                f"choose models from {', '.join(MODEL_NAMES)}, not {','.join(self.models)!r}"
            )
        if self.metric not in (None, *METRIC_NAMES):
            raise InputError(f"choose a metric from {', '.join(METRIC_NAMES)}, not {self.metric!r}")
        if not 1 <= self.candidates <= MAX_CANDIDATES:
            raise InputError(f"candidates must be 1 to {MAX_CANDIDATES}, not {self.candidates}")
        if not 0 < self.gamma_range[0] < self.gamma_range[1] < math.inf:
            raise InputError(f"the gamma range needs 0 < LOW < HIGH, not {self.gamma_range}")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"the seed must be below 2³² and not negative, not {self.seed}")
