"""Limits for stored models and for the ν types; see docs/certifying.md and docs/verdict.md."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.tolerances.bar import DOUBT_FACTOR, FLOAT32_UNIT, RESIDUE_SHARE, Bar, rounding
from svm_verify.tolerances.stopping import DEFAULT_TOL

# C's "%g" prints six digits and drops trailing zeros, so "0.5" is good to six digits too.
USUAL_DIGITS = 6
# Fewer are believed only if this many different numbers stop at the same length.
WITNESSES = 4
FEWEST_DIGITS = 3
# A scaler or projection, run again or in float32, gives the same rows only to a share of each
# feature's size: it subtracts a mean, which may be a thousand times the spread.
TRANSFORM_NOISE = 1024 * FLOAT32_UNIT
# Three answers in four lie within some distance of the median. Ordinary answers have a standard
# deviation of under this many such distances, even with most rows probing the boundary.
USUAL_SPREADS = 10
# Estimates that are off by this share of the targets' spread lose at most 2·0.02 + 0.02² of R².
USEFUL_SHARE = DOUBT_FACTOR * Bar().cap
# Two or three coefficients can be equal by symmetry. This many are held by their bound.
FEWEST_AT_BOUND = 4
# Shares of a coefficient's scale that may be residue: none, and then doubling up to rule 1's.
RESIDUE_LADDER = (0.0, *(RESIDUE_SHARE / 2**halvings for halvings in range(24, -1, -1)))


def as_near_as(noise: Floats) -> Floats:
    """The noise within which another row matches a vector as well as a row with `noise` does.

    Equal rows may come out of a transformer a few float32 roundings apart.
    """
    return 4 * np.maximum(noise, FLOAT32_UNIT)


def shows_its_bound(coef: Floats) -> bool:
    """Whether several coefficients are equal, as they are when their bound holds them."""
    return bool(np.unique(np.abs(coef), return_counts=True)[1].max(initial=0) >= FEWEST_AT_BOUND)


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


def harmless_change(bar: Bar, S: float) -> tuple[float, float]:
    """How far a model in doubt may lie from the optimum to pass, and beyond what it fails.

    Ten times the cap is a fiftieth of the margin, or of the spread of a regression's targets. As
    in rule 1, a pass must also be small beside S, or under a tiny C any model would be near.
    """
    useful = bar.useful_error if isinstance(bar, RegressionBar) else DOUBT_FACTOR * Bar(bar.tol).cap
    return min(useful, S / 10), useful


def stray_bias_limit(bar: Bar, bias: float) -> float:
    """How far outside its own interval a bias may lie: the usual cap, and its stored digits."""
    return (bar if isinstance(bar, RegressionBar) else Bar(bar.tol)).cap + bar.u * abs(bias)


def wrapper_allowance(bar: Bar, scores: Floats) -> Floats:
    """How far a wrapper's scores may lie from its SVM's: rule 2, in the units of those scores."""
    unit = min(float(np.ptp(scores)), 1.0)
    return bar.tol / 10 * unit + 2 * rounding(bar.u, _size_at_rows(scores))


def spread_at_rows(answers: Floats) -> Floats:
    """The scale of each answer: its column's standard deviation, unless a few wild ones make that.

    Then it is the usual answers' scale or the answer's own size, so that a wild row widens no
    allowance but its own.
    """
    distances = np.abs(answers - np.median(answers, axis=0))
    usual = USUAL_SPREADS * np.quantile(distances, 0.75, axis=0)
    own = np.maximum(np.maximum(distances, np.abs(answers)), usual)
    return np.asarray(np.minimum(np.where(own > 0, own, np.inf), answers.std(axis=0)))


def _size_at_rows(answers: Floats) -> Floats:
    """The size of the numbers that each answer is rounded among: its own, and the usual ones."""
    return np.asarray(
        np.abs(answers) + np.median(np.abs(answers), axis=0) + spread_at_rows(answers)
    )


def batch_allowance(answers: Floats) -> Floats:
    """How far each of a whole estimator's answers may depend on the other rows asked.

    An iterative step such as NMF stops on the whole batch, so only a gross change is a fault.
    """
    spread, size = spread_at_rows(answers), _size_at_rows(answers)
    return np.asarray(spread / 10 + Bar().score_allowance(size, 0.0))


def round_trip_allowance(targets: Floats) -> Floats:
    """How far each target may move on its way through a transform and its inverse.

    That is what a solver's tol leaves open in a prediction, plus float32's rounding.
    """
    spread = np.minimum([target_spread(column) for column in targets.T], targets.std(axis=0))
    size = _size_at_rows(targets)
    return np.asarray(DEFAULT_TOL * spread + rounding(FLOAT32_UNIT, 1.0) * size)


def _lengths(numbers: Floats) -> list[int]:
    """The significant digits of some thousands of the different numbers.

    The list ends at one that is written more finely than float32, since that settles the matter.
    """
    different, lengths = np.unique(np.abs(numbers)), []
    for text in map(repr, different[:: 1 + len(different) // 4096].tolist()):
        lengths.append(len(text.partition("e")[0].replace(".", "").strip("0")))
        if 5 * 10.0 ** -lengths[-1] <= FLOAT32_UNIT:
            break
    return lengths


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
        """The most that a pass forgives: C times the usual cap, and at most ten times.

        Rescaling can excuse any violation, so a pass grants it only up to a point.
        """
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

    @classmethod
    def around(cls, bar: Bar, targets: Floats, bias: float) -> Self:
        is_rounded = bar.coef_u is not None or bar.single
        bias_rounding = bar.u * abs(bias) if is_rounded else 0.0
        return cls(**vars(bar), spread=target_spread(targets), bias_rounding=bias_rounding)

    @property
    def useful_error(self) -> float:
        return max(super().cap, USEFUL_SHARE) * self.spread

    @property
    def cap(self) -> float:
        """The most that a pass forgives, in the units of the target.

        Scaling the targets, C and ε up together scales rounding alike, and so the cap.
        """
        return min(super().cap * max(self.spread, 1.0), self.useful_error)

    def level(self, S: float) -> float:
        return super().level(S) + self.bias_rounding
