"""Say how the data differs from what a model was trained on."""

import numpy as np

from svm_verify.checks.matching import Points, find_points
from svm_verify.core.arrays import Floats, Rows, dense
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Status
from svm_verify.core.mistakes import Cause, Mistake
from svm_verify.tolerances.causes import NEARLY

NOT_THE_DATA = "this is not the data that the model was trained on"
UNMATCHED = "support vectors are not among the rows"
# Support vectors lie among the rows, so the range of ten is not five times narrower by chance.
TELLING, NARROWER = 10, 5


class Undecidable(InputError):
    """Nothing can be said about the model's solver. Certifying reports it as a finding."""

    def __init__(self, check: str, message: str, cause: Cause) -> None:
        super().__init__(f"{message}; {cause.text}")
        self.finding = Finding(
            check, Status.INCONCLUSIVE, message, cause=cause.text, mistake=cause.mistake
        )


class OtherData(Undecidable):
    def __init__(self, observed: str, likely: str) -> None:
        super().__init__("data.match", f"{NOT_THE_DATA}: {observed}", Cause(Mistake.DATA, likely))


def why_unmatched(X: Rows, vectors: Rows, points: Points) -> OtherData:
    missing, total = points.unmatched(), vectors.shape[0]
    observed = f"{missing:,} of its {total:,} {UNMATCHED}"
    if find_points(X, vectors, NEARLY).unmatched() == 0:
        likely = "they agree to a few digits only: the data or the model was saved with too few"
    elif missing == 1 < total:
        likely = "a row is missing or changed, or that vector is damaged: is the file cut short?"
    elif missing < total and _some_are_varied(X, points):
        likely = "a subset of the training rows, or another split of the same data"
    else:
        likely = (
            _added_column(X, vectors)
            or _other_scale(X, vectors)
            or "another split or data set, or features in another order or on another scale"
        )
    return OtherData(observed, likely)


def _some_are_varied(X: Rows, points: Points) -> bool:
    """Whether a matched row is more than zeros, which match under any scale."""
    return bool(abs(X[np.flatnonzero(points.of_row >= 0)]).sum() > 0)


def _added_column(X: Rows, vectors: Rows) -> str | None:
    """A LIBSVM model does not state its width, but it would use a feature that most rows have."""
    last = [X.shape[1] - 1]
    if dense(vectors[:, last]).any() or 2 * np.count_nonzero(dense(X[:, last])) <= X.shape[0]:
        return None
    return f"the model uses fewer than the data's {X.shape[1]} features: is a column added?"


def _other_scale(X: Rows, vectors: Rows) -> str | None:
    (low, high), (own_low, own_high) = _range(X), _range(vectors)
    span, own_span = high - low, own_high - own_low
    beyond = np.maximum(low - own_low, own_high - high)
    narrower = (span > NARROWER * own_span) & (own_span > 0) & (vectors.shape[0] >= TELLING)
    differs = (beyond > span / 2) | narrower
    if differs.sum() < ((span > 0) | (own_span > 0)).sum() / 3 or not differs.any():
        return None
    column = int(np.argmax(differs * (np.abs(low - own_low) + np.abs(high - own_high))))
    return (
        f"the features are scaled differently: feature {column + 1} spans "
        f"[{low[column]:.4g}, {high[column]:.4g}] in the data and "
        f"[{own_low[column]:.4g}, {own_high[column]:.4g}] in the model"
    )


def _range(rows: Rows) -> tuple[Floats, Floats]:
    return dense(rows.min(axis=0)), dense(rows.max(axis=0))
