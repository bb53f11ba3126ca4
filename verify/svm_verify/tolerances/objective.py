"""The limits for a linear model that is judged by its objective; docs/linear.md explains them."""

import math

from svm_verify.tolerances.stopping import DEFAULT_TOL

# What `--approximate` asks for. Each of its cases makes a known slip cost `SLIP_FACTOR` times this.
APPROXIMATE_TOL = 0.02
SLIP_FACTOR = 3
# There the optimum's bias is at least this far from 0, and a slip must fit this share of the cases.
CLEAR_BIAS = 0.3
FITTING_SHARE = 0.8
# A w is another loss's if it lies this many times nearer to that optimum than to the right one.
FAR_NEARER = 4
# The cosine between a slow w and the first gradient, which sampling rows keeps a little below 1.
STRAIGHT_AHEAD = 0.96
# Scores beyond this are a whole margin clear of the margin, so their exact size changes nothing.
NEAR_THE_MARGIN = 2.0
# The optimum's own duality gap may use up this share of the excess that is allowed.
GAP_SHARE = 0.01


def usual_tol(approximate: bool) -> float:
    """An audit's `tol` if the user gives none."""
    return APPROXIMATE_TOL if approximate else DEFAULT_TOL


def score_change_limit(tol: float, unit: float, largest: float, S: float) -> float:
    """How far a score near the margin may be from the optimum's: by default, a tenth of `unit`.

    That is the margin, or the spread of a regression's targets. The objective is flat at its
    minimum, so the limit grows with the root of `tol`. A tiny C keeps even the `largest` score far
    below the unit, and the limit then shrinks with it, though not where sums of size S cancel.
    """
    share = min(0.1 * math.sqrt(max(tol / DEFAULT_TOL, 1.0)), 0.5)
    return share * min(unit, max(largest, S / 100) or unit)
