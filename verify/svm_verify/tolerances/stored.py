"""Limits for stored models and for the ν types; docs/certifying.md explains them."""

from dataclasses import dataclass

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.tolerances.bar import DOUBT_FACTOR, FLOAT32_UNIT, RESIDUE_SHARE, Bar, rounding

# C's "%g" prints six digits and drops trailing zeros, so "0.5" is good to six digits too.
USUAL_DIGITS = 6
# Fewer are believed only if this many different numbers stop at the same length.
WITNESSES = 4
FEWEST_DIGITS = 3
# A scaler or projection, run again or in float32, gives the same rows only to a share of each
# feature's size: it subtracts a mean, which may be a thousand times the spread.
TRANSFORM_NOISE = 1024 * FLOAT32_UNIT
# Estimates that are off by this share of the targets' spread lose at most 2·0.02 + 0.02² of R².
USEFUL_SHARE = DOUBT_FACTOR * Bar().cap


def fewest_digits(numbers: Floats) -> int:
    """How many digits a writer is taken to keep, judging by many numbers that it wrote."""
    lengths = _lengths(numbers)
    longest = max(lengths, default=0)
    is_cut = FEWEST_DIGITS <= longest < USUAL_DIGITS and lengths.count(longest) >= WITNESSES
    return longest if is_cut else USUAL_DIGITS


def stored_unit(numbers: Floats, fewest: int) -> float:
    """The relative error of numbers written with as many digits as the longest of them.

    Solvers cache and read in float32, so more digits than that show nothing more.
    """
    return max(5 * 10.0 ** -max([fewest, *_lengths(numbers)]), FLOAT32_UNIT)


def balance_limit(u: float, beta: Floats) -> float:
    """How far Σβ may be off in a file whose coefficients have relative error `u`.

    SMO keeps the sum in every step, so it is lost only to rounding: once in storage, and over a
    million steps in float32 by a thousand units of the largest coefficient.
    """
    sizes = np.abs(beta)
    return float(rounding(u, sizes.sum()) + 1024 * FLOAT32_UNIT * sizes.max())


def nu_sum_limit(u: float, largest: float, required: float) -> float:
    """How far Σ|β| may be from what ν requires: one coefficient's residue, and rounding."""
    return RESIDUE_SHARE * largest + rounding(u, required)


def loosest_tube_edge(bar: Bar) -> float:
    """An edge of the tube that may lie further off than this could hide a wrong bias."""
    useful = bar.useful_error if isinstance(bar, RegressionBar) else np.inf
    return min(DOUBT_FACTOR * Bar(bar.tol).cap, useful)


def failing_drift(bar: Bar, S: float) -> float:
    """Stored vectors that move a score by more than this fail, and are no longer just in doubt."""
    return DOUBT_FACTOR * max(bar.level(S), bar.tol)


def wrapper_allowance(bar: Bar, scores: Floats) -> float:
    """How far a wrapper's scores may lie from its SVM's: rule 2, in the units of those scores."""
    unit = min(float(np.ptp(scores)), 1.0)
    return bar.tol / 10 * unit + 2 * rounding(bar.u, float(np.abs(scores).max()))


def _lengths(numbers: Floats) -> list[int]:
    """The significant digits of some thousands of the different numbers."""
    different = np.unique(np.abs(numbers))
    written = map(repr, different[:: 1 + len(different) // 4096].tolist())
    return [len(text.partition("e")[0].replace(".", "").strip("0")) for text in written]


@dataclass(frozen=True)
class RescaledBar(Bar):
    """The bar of a nu-SVC, whose solver stops at `tol` and then multiplies its answer by `C`.

    A solver takes its bias from between the crossed ends of the bias interval. So of a large
    tol·C, only as much is granted as those ends lie apart, their `spread`.
    """

    C: float = 1.0
    spread: float = 0.0

    @property
    def scaled_tol(self) -> float:
        return min(self.tol * self.C, self.tol + max(self.spread, 0.0))

    @property
    def cap(self) -> float:
        """Rescaling can excuse any violation, so a pass grants it only up to a point."""
        return super().cap * min(max(self.C, 1.0), DOUBT_FACTOR)

    def level(self, S: float) -> float:
        return self.scaled_tol + rounding(self.u, S)


def target_spread(targets: Floats) -> float:
    """How far targets typically lie from their median: at most their standard deviation.

    A few wild targets must not widen the bar for the rest, nor many equal ones close it.
    A constant target has no spread to lose, so `tol` keeps its own units.
    """
    distances = np.abs(targets - np.median(targets))
    if not distances.any():
        return 1.0
    return float(min(np.median(distances[distances > 0]), targets.std()))


@dataclass(frozen=True)
class RegressionBar(Bar):
    """The bar of a regression, whose scores are in the target's units and have no margin of 1.

    LIBSVM stops at an absolute `tol`, so that is still where failing starts. What a pass forgives
    follows the targets' `spread`. A stored bias is as large as the targets, whatever S is, so its
    `bias_rounding` counts apart.
    """

    spread: float = 1.0
    bias_rounding: float = 0.0

    @property
    def useful_error(self) -> float:
        return max(super().cap, USEFUL_SHARE) * self.spread

    @property
    def cap(self) -> float:
        """Scaling the targets, C and ε up together scales rounding alike, and so the cap."""
        return min(super().cap * max(self.spread, 1.0), self.useful_error)

    def level(self, S: float) -> float:
        return super().level(S) + self.bias_rounding
