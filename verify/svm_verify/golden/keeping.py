"""How much of a problem a golden file keeps."""

import numpy as np

from svm_verify.core.arrays import Indices, Rows, stacked
from svm_verify.core.errors import InputError

# A baseline is text that belongs in version control. This is about 100 MB of it.
MAX_RECORDED_VALUES = 5_000_000


def spread_rows(X: Rows, count: int) -> Indices:
    """At most `count` rows, evenly from the first to the last."""
    return np.unique(np.linspace(0, X.shape[0] - 1, count).astype(np.intp))


def kept_probes(X: Rows, count: int) -> Rows:
    """`count` rows of X, then one point between each and the next, or beyond it."""
    rows = X[spread_rows(X, count)]
    starts, ends = rows[:-1], rows[1:]
    return stacked([rows, (3 * starts[::2] + ends[::2]) / 4, (3 * ends[1::2] - starts[1::2]) / 2])


def check_size(X: Rows) -> None:
    if X.size > MAX_RECORDED_VALUES:
        raise InputError(
            f"a baseline holds its data, and {X.size:,} values are over the limit of "
            f"{MAX_RECORDED_VALUES:,}: record a sample of the rows"
        )
