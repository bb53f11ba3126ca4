"""Limits for probabilities and their calibrators; docs/certifying.md explains them."""

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.link import COUPLING_STOP
from svm_verify.tolerances.bar import FLOAT32_UNIT, rounding

# Stopping the coupling early moves a probability by up to COUPLING_STOP, either way.
COUPLING_ERROR = 2 * COUPLING_STOP
# A calibrator comes from random folds, so it is judged only on classes that are well separated:
# held-out scores remove this share of the log loss that the class sizes alone leave,
SEPARATED_SHARE = 0.2
# and this many nats in all. Labels that are pure noise give that once in e¹² draws.
SEPARATED_NATS = 12.0
# The classes' median scores must also lie this far apart, a quarter of the margin's width. Under a
# tiny C the scores are nearly constant, and their bias, which jumps between folds, decides A and B.
SEPARATED_MARGIN = 0.5
# There, it is grossly wrong if it removes less than this share of what the best sigmoid removes,
GROSS_SHARE = 0.25
# under each of this many draws of the folds.
FOLD_DRAWS = 3
# Where the held-out rows are known, the stored calibrator is held to a fresh one. On average their
# probabilities may differ by as much as LIBSVM's own are left unsettled.
SAME_CALIBRATOR = COUPLING_STOP
# One that is this near was fitted on just those rows: a sample of n others moves it by about 1/√n.
SAME_FOLD = 1e-6


def probability_rounding(class_count: int) -> float:
    """What float32 may add to a probability: a few sweeps over the classes, each with a sum."""
    return rounding(FLOAT32_UNIT, 16.0 * class_count)


def probability_allowance(slope: Floats, allowance: Floats, class_count: int) -> Floats:
    """How far each row's probabilities may move when its scores move by `allowance`.

    A sigmoid rises by at most slope/4 for a unit of score. Coupling passes that on about once,
    and is granted four times as much.
    """
    return np.asarray((np.abs(slope) * allowance).max(axis=1) + probability_rounding(class_count))
