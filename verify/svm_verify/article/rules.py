"""The article's way of choosing pairs, as a rule for the reference's SMO.

With errors Eᵢ = f(xᵢ) − yᵢ = b − rᵢ and margins mᵢ = yᵢ f(xᵢ) = 1 + yᵢEᵢ:

1. Begin with the closest two rows of opposite classes.
2. After that take the violator with the largest |E|, and stop if there is none.
3. Its partner has the largest |Eᵢ − Eⱼ|. Ties go to a support vector, then to the other class,
   then to the first row.

The article looks only for margins below 1. That tests whether the model is feasible, not whether
it is optimal: a row with α > 0 and a margin above 1 breaks the KKT condition too. Adding that half
of the test is not enough: the rule then picks a partner whose α would have to fall below 0, and
picks it again forever. Passing over such partners repairs it.

The article shows its rule by example only, so the order of ties is ours. So is clipping steps to
[0, C], and taking b to put a row that has just moved on its margin. The two standard rules take b
midway between the two sides of the KKT condition.
"""

from dataclasses import dataclass
from math import inf

import numpy as np

from svm_reference.smo import Array, Number, State, best_move


@dataclass(frozen=True)
class ArticleRule:
    """Chooses the next pair as the article does, with two optional repairs.

    `full_kkt` also counts a row with α > 0 beyond its margin as a violator. `movable` passes over
    partners that a bound keeps from moving.
    """

    tol: Number = 0
    full_kkt: bool = False
    movable: bool = False

    def __call__(self, state: State) -> tuple[int, int] | None:
        if state.move is None:
            return closest_opposite_pair(state)
        violators = self.violators(state)
        if not violators.size:
            return None
        errors = article_bias(state) - state.r[violators]
        i = int(violators[abs(errors).argmax()])
        return i, self.partner(state, i)

    def violators(self, state: State) -> Array:
        inside, beyond = breaches(state, article_bias(state), self.tol)
        return np.flatnonzero(inside | beyond if self.full_kkt else inside)

    def partner(self, state: State, i: int) -> int:
        r, y = state.r, state.dual.y

        def merit(j: int) -> tuple[bool, Number, bool, bool]:
            stuck = self.movable and not best_move(state, i, j).t
            return not stuck, abs(r[i] - r[j]), state.beta[j] != 0, y[j] != y[i]

        return max((j for j in range(len(y)) if r[j] != r[i]), key=merit)


def closest_opposite_pair(state: State) -> tuple[int, int]:
    dual = state.dual
    rows = np.arange(len(dual.y))
    etas = [np.where(dual.y != dual.y[i], dual.eta(i, rows), inf) for i in rows.tolist()]
    return divmod(int(np.argmin(etas)), len(dual.y))


def article_bias(state: State) -> Number:
    """The b that puts a free row on its margin: one that has just moved, if possible."""
    free = (state.dual.lo < state.beta) & (state.beta < state.dual.hi)
    if state.move is None or not free.any():
        return state.bias
    return next(state.r[row] for row in (state.move.i, state.move.j, free.argmax()) if free[row])


def breaches(state: State, bias: Number, tol: Number) -> tuple[Array, Array]:
    """Which rows lie inside their margin with α < C, and which beyond it with α > 0."""
    excess = state.dual.y * (bias - state.r)
    below_C = abs(state.beta) < state.dual.hi - state.dual.lo
    # Two rows that each err by tol/2 make a KKT violation of tol.
    return (excess < -tol / 2) & below_C, (excess > tol / 2) & (state.beta != 0)
