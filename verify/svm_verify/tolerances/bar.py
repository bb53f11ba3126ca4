"""The limits of the verdict rule; docs/verdict.md states the rule.

S is the size of a score's sum, Σⱼ |Kᵢⱼβⱼ|. If each term has relative error u, the score is
uncertain by uS, however small it is after cancellation.

The duality gap is Σ (eᵢ)₊(hiᵢ − βᵢ) + (−eᵢ)₊(βᵢ − loᵢ), and bounds ‖w − w*‖². The simpler rule
"feasible, and V ≤ T or a small relative gap" would pass each of these wrong linear models. That is
why rule 1 has the clauses that it has:

- The gap is not judged. On x = 0, 0, −1, 1 with y = +, −, −, + and C = 1e6, a doubled w hides in a
  huge W. So does b = 0.9 in place of 0, with Cᵢ = 1e6, 1e6, 1, 1.
- Residue is measured against max|β|, and by its effect on scores. On (0, 0) −, (100, 0) + and
  (300, 100) + with C = 1e3, a negative α is small beside C.
- Σβ is multiplied by max|K|. On (100, 0) +, (0, 200) − and both labels at the origin, with C = 100,
  a model without a bias has a Σβ that is small beside Σα.
- There is a cap. Rounding would excuse negated scores on x = 1, 1, 0, 2 with y = +, −, −, + and
  C = 1e7, and a bias that is off by 0.009 on x = 1, 1.01 with C = 1e6.
- `tol` is at most 0.1. Under a target's own tol = 1, an untrained model passes on x = ±1.
- A pass is within S/10. On x = 0, −1, 1 with y = +, −, − and C = 1e-4, the wrong support vector has
  a tiny V.
"""

from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.errors import InputError
from svm_verify.tolerances.stopping import DEFAULT_TOL, LOOSEST_TOL

FLOAT32_UNIT = 2.0**-24
FLOAT64_UNIT = 2.0**-53
# Interior-point solvers leave β slightly off its bounds. A displacement under this share of β's
# scale may be such residue; it is forgiven only if it also cannot move a score.
RESIDUE_SHARE = 0.01
# Residue up to this many times what a pass allows is neither cleared nor condemned.
DOUBT_FACTOR = 10.0

Size = TypeVar("Size", float, Floats)


def rounding(unit: float, S: Size) -> Size:
    """The violation that rounding alone can cause in sums of size S.

    4uS: a violation compares two sums, each with a rounded kernel and a rounded β.
    """
    return 4 * unit * S


@dataclass(frozen=True)
class Bar:
    """What the user asks of a fit.

    `tol` is the KKT violation allowed, and `u` the relative precision of the target's kernel
    cache or storage. `single` says that all its arithmetic is float32. `coef_u` is the precision
    of a file's coefficients; a model in memory has none. With `to_envelope`, even a type that is
    judged by its objective is held to `tol` as a KKT violation.
    """

    tol: float = DEFAULT_TOL
    u: float = FLOAT32_UNIT
    single: bool = False
    coef_u: float | None = None
    to_envelope: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.tol <= LOOSEST_TOL:
            raise InputError(f"tol must be above 0 and at most {LOOSEST_TOL}, not {self.tol}")

    @classmethod
    def of(cls, tol: float, precision: str) -> Self:
        """The bar for `tol` and `precision` as users give them."""
        if precision not in ("double", "single"):
            raise InputError(f'precision must be "double" or "single", not {precision!r}')
        return cls(tol, single=precision == "single")

    def or_single(self, single: bool) -> Self:
        """The same bar, in single precision if the numbers shown were float32."""
        return replace(self, single=self.single or single)

    @property
    def cap(self) -> float:
        """The most that a pass forgives, however much rounding could explain."""
        return 2 * max(DEFAULT_TOL, self.tol)

    @property
    def unseen_limit(self) -> float:
        """The most that rounding outside the certificate may add to a score in a pass."""
        return self.cap / 2

    def level(self, S: float) -> float:
        """T: the violation that a correct solver may show. Beyond it a fit fails."""
        return self.tol + rounding(self.u, S)

    def passing_level(self, S: float) -> float:
        """The largest violation that passes: T, but at most the cap and a tenth of S.

        Under a tiny C the scores hardly vary, and without that last limit every β would look
        optimal.
        """
        return min(self.level(S), self.cap, S / 10)

    def score_allowance(self, S: Floats, bias: Floats | float) -> Floats:
        """How far a score may lie from its own coefficients' sum.

        Evaluation needs no stopping tolerance, so it gets a tenth of `tol`, plus the rounding of
        the sum in training and again in scoring.
        """
        return self.tol / 10 + 2 * rounding(self.u, 1 + S + np.abs(bias))
