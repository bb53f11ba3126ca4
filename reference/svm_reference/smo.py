"""Sequential minimal optimisation (Platt, 1998), on floats or on exact fractions.

With labels y = ±1 and β = α·y, the model is f(x) = Σ βᵢ K(xᵢ, x) + b, and β solves

    maximise  W = yᵀβ − ½ βᵀKβ    subject to    lo ≤ β ≤ hi,   Σβ = 0,

where lo = min(0, Cy) and hi = max(0, Cy). The gradient of W is r = y − Kβ.

The smallest move that keeps Σβ = 0 raises one βᵢ by t and lowers one βⱼ by t. It gains

    t (rᵢ − rⱼ) − ½ t² η,    where    η = Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ.

So W can grow while some row that can rise has a larger r than some row that can fall.
Otherwise a number b fits between the two groups, and that is the KKT condition:

    max{rᵢ : βᵢ < hiᵢ}  ≤  b  ≤  min{rⱼ : βⱼ > loⱼ}.

If K is positive semidefinite, W is concave and such a β is the optimum.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from math import inf
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

# Every number is a float, or every number is a Fraction (in arrays of dtype object).
Number: TypeAlias = Any
Array: TypeAlias = NDArray[Any]

# Stands in for η ≤ 0 when pairs are ranked, so that such a pair looks very promising.
TINY_ETA = 1e-12
# A float β this close to a bound, relative to its scale, was left there by rounding.
RESIDUE = 1e-12


class Dual(NamedTuple):
    """The problem above."""

    K: Array
    y: Array
    lo: Array
    hi: Array

    @classmethod
    def of(cls, K: Array, y: Array, C: Number) -> Self:
        """C is one number or one for each row; `math.inf` is the hard margin."""
        zero = y - y
        return cls(K, y, np.where(y < 0, -C, zero), np.where(y > 0, C, zero))

    def eta(self, i: int, j: int | Array) -> Number:
        """η: the squared distance between rows i and j in feature space."""
        diagonal = self.K.diagonal()
        return diagonal[i] + diagonal[j] - 2 * self.K[i][j]


class Move(NamedTuple):
    """βᵢ rises by t and βⱼ falls by t. `clipped` says that a bound cut t short."""

    i: int
    j: int
    eta: Number
    t: Number
    clipped: bool


class Stop(Enum):
    OPTIMAL = "the KKT condition holds"
    STEP_LIMIT = "the step limit was reached"
    UNBOUNDED = "W grows without limit"
    STALLED = "the chosen pair cannot move"
    NO_PAIR = "the rule offers no pair, although the KKT condition does not hold"


@dataclass
class State:
    """β and its gradient r after `steps` steps, the last of which was `move`."""

    dual: Dual
    beta: Array
    r: Array
    steps: int = 0
    move: Move | None = None
    stop: Stop | None = None

    @classmethod
    def at(cls, dual: Dual, beta: Array) -> Self:
        return cls(dual, beta, dual.y - dual.K @ beta)

    def __post_init__(self) -> None:
        self.r_can_rise = np.where(self.beta < self.dual.hi, self.r, -inf)
        self.r_can_fall = np.where(self.beta > self.dual.lo, self.r, inf)

    @property
    def objective(self) -> Number:
        """W = yᵀβ − ½ βᵀ(y − r)."""
        return self.beta @ (self.dual.y + self.r) / 2

    @property
    def violation(self) -> Number:
        """How far the two sides of the KKT condition cross. At the optimum it is at most 0."""
        i, j = maximal_violating_pair(self)
        return self.r_can_rise[i] - self.r_can_fall[j]

    @property
    def bias(self) -> Number:
        """b: midway between the two sides. They meet if any β is strictly inside its box."""
        beta, r, lo, hi = self.beta, self.r, self.dual.lo, self.dual.hi
        slack = 0 if beta.dtype == object else RESIDUE * np.minimum(hi - lo, abs(beta).max())
        return (r[beta + slack < hi].max() + r[beta - slack > lo].min()) / 2


# A rule chooses two rows, in either order, or gives up with None.
PairRule: TypeAlias = Callable[[State], tuple[int, int] | None]


def maximal_violating_pair(state: State) -> tuple[int, int]:
    """The steepest pair: the largest rᵢ − rⱼ (Keerthi and others, 2001)."""
    return int(state.r_can_rise.argmax()), int(state.r_can_fall.argmin())


def second_order(state: State) -> tuple[int, int]:
    """The same i, with the j of largest unclipped gain (rᵢ − rⱼ)²/2η (Fan, Chen and Lin, 2005)."""
    i = int(state.r_can_rise.argmax())
    (js,) = (state.r_can_fall < state.r[i]).nonzero()
    eta = state.dual.eta(i, js)
    gain = (state.r[i] - state.r[js]) ** 2 / np.where(eta > 0, eta, TINY_ETA)
    return i, int(js[gain.argmax()])


def best_move(state: State, i: int, j: int) -> Move:
    """The gain peaks at t = (rᵢ − rⱼ)/η, or nowhere if η ≤ 0; the box may end sooner."""
    dual, beta, r = state.dual, state.beta, state.r
    if r[i] < r[j]:
        i, j = j, i
    eta = dual.eta(i, j)
    peak = (r[i] - r[j]) / eta if eta > 0 else inf
    room = min(dual.hi[i] - beta[i], beta[j] - dual.lo[j])
    return Move(i, j, eta, min(peak, room), bool(room < peak))


def moved(state: State, move: Move) -> State:
    (K, _, lo, hi), (i, j, _, t, _) = state.dual, move
    beta = state.beta.copy()
    # In floats β + (hi − β) need not be hi, so a row that reaches its bound is put on it.
    beta[i] = beta[i] + t if t < hi[i] - beta[i] else hi[i]
    beta[j] = beta[j] - t if t < beta[j] - lo[j] else lo[j]
    return State(state.dual, beta, state.r - t * (K[i] - K[j]), state.steps + 1, move)


def step(state: State, rule: PairRule, tol: Number, max_steps: float) -> State | Stop:
    """The next state, or the reason why there is none."""
    if state.violation <= tol:
        return Stop.OPTIMAL
    if state.steps >= max_steps:
        return Stop.STEP_LIMIT
    if (pair := rule(state)) is None:
        return Stop.NO_PAIR
    move = best_move(state, *pair)
    if move.t == inf:
        return Stop.UNBOUNDED
    after = moved(state, move)
    if all(after.beta[row] == state.beta[row] for row in pair):
        return Stop.STALLED
    return after


def smo(
    dual: Dual,
    rule: PairRule = second_order,
    *,
    tol: Number = 0,
    max_steps: float,
    start: Array | None = None,
) -> Iterator[State]:
    """Yield the state at `start` (β = 0 by default) and after each step. The last has its `stop`.

    Exact steps may approach the optimum forever, with ever longer fractions: hence `max_steps`.
    """
    state = State.at(dual, dual.y - dual.y if start is None else start)
    while isinstance(outcome := step(state, rule, tol, max_steps), State):
        yield state
        state = outcome
    yield replace(state, stop=outcome)
