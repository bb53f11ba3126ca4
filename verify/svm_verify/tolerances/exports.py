"""Limits for an export against its source; docs/exports.md explains them.

They are shares of an output's spread, so that they hold through a wrapper that rescales it.
"""

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.tolerances.bar import FLOAT32_UNIT, rounding
from svm_verify.tolerances.stopping import DEFAULT_TOL
from svm_verify.tolerances.stored import USUAL_DIGITS, spread_at_rows

# Any export may be off by this much: what the verdict rule grants to scoring, a tenth of `tol`.
FREE_SHARE = DEFAULT_TOL / 10
# Beyond this a difference is reported, and a file's numbers must bear out that it is rounding.
NOTICEABLE_SHARE = DEFAULT_TOL
# Beyond this, rounding may explain a difference but does not excuse it.
PASSING_SHARE = 0.1
# A wrapper adds up several scores, and a sigmoid is steeper in its middle than on average.
WRAPPER_GAIN = 2.0
# Far from X, only probes whose scores grow by less than this are judged: beyond, sigmoids underflow
# and exponentials overflow. A wrapper's gain, and so its rounding, may grow as much.
FAR_GROWTH = 4.0
# LIBSVM's six digits. A file with fewer is damaged, not imprecise.
COARSEST_UNIT = 5 * 10.0**-USUAL_DIGITS


def spread(values: Floats) -> Floats:
    """The scale of each value. Where only rounding varies a column, it is its size, up to 1."""
    size = np.abs(values).max(axis=0)
    varies = values.std(axis=0) > rounding(FLOAT32_UNIT, size)
    return np.where(varies, spread_at_rows(values), np.where(size > 0, np.minimum(size, 1.0), 1.0))


def spread_through(scores: Floats, estimates: Floats) -> Floats:
    """The scale of each estimate in a column that is a function of one SVM's scores.

    It is how far the estimate moves over one spread of the scores, if that is less than the
    estimates' own spread: behind an exponential, the large ones would hide any fault in the small.
    """
    order, step = np.argsort(scores[:, 0]), spread(scores)
    below, above = (
        np.abs(np.interp(scores + side, scores[order, 0], estimates[order, 0]) - estimates)
        for side in (-step, step)
    )
    usual = spread(estimates)
    return np.asarray(np.maximum(below, above).clip(NOTICEABLE_SHARE * usual, usual))


def score_rounding(unit: float, size: Floats, moved: Floats) -> Floats:
    """How far an export's rounding may move each score.

    `size` is that of the score's sum, and `moved` how far the score went when its row was moved by
    one `unit` at random. One draw may cancel by chance, so no row gets less than most rows do.
    """
    return 2 * (rounding(unit, size) + rounding(1.0, np.maximum(moved, np.quantile(moved, 0.9, 0))))
