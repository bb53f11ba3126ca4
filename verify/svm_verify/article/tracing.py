"""Run the reference's SMO under a rule, and keep what a reader wants to see of each step."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from operator import attrgetter
from typing import TypeAlias

import numpy as np

from svm_reference.smo import (
    Array,
    Number,
    PairRule,
    State,
    Stop,
    maximal_violating_pair,
    second_order,
    smo,
)
from svm_verify.article.example import Example
from svm_verify.article.rules import ArticleRule, article_bias, breaches
from svm_verify.core.errors import InputError
from svm_verify.kernels.tiles import LARGEST_VALUE

BiasRule: TypeAlias = Callable[[State], Number]

# Every step lengthens the fractions, and so costs more than the last.
MOST_DIGITS = 1000


@dataclass(frozen=True, eq=False)
class Step:
    """One SMO step: β = α·y rose by t in the first row of `pair`, and fell by t in the second.

    `errors` are f(x) − y before the step. Everything below `clipped` is as the step left it.
    """

    step: int
    pair: tuple[int, int]
    errors: Array
    eta: Number
    t: Number
    clipped: bool
    alpha: Array
    bias: Number
    objective: Number
    gap: Number
    violation: Number


@dataclass(frozen=True, eq=False)
class Trace:
    """A whole run of SMO. `end.stop` says why it ended, or is None if fractions grew too long."""

    example: Example
    rule: str
    tol: Number
    steps: list[Step]
    end: State
    bias: Number

    @property
    def alpha(self) -> Array:
        return abs(self.end.beta)

    @property
    def margins(self) -> Array:
        """Each row's margin y·f(x) at the end."""
        return 1 + self.end.dual.y * (self.bias - self.end.r)

    @property
    def breaches(self) -> dict[int, str]:
        """The rows that break the KKT condition, each "inside" or "beyond" its margin."""
        if self.end.stop is Stop.OPTIMAL:
            return {}
        inside, beyond = breaches(self.end, self.bias, self.tol)
        return {
            int(i): "inside" if inside[i] else "beyond" for i in np.flatnonzero(inside | beyond)
        }


def pair_rule(name: str, tol: Number = 0) -> PairRule:
    rules: dict[str, PairRule] = {
        "second-order": second_order,
        "max-violating": maximal_violating_pair,
        "article": ArticleRule(tol),
        "article-kkt": ArticleRule(tol, full_kkt=True),
        "article-repaired": ArticleRule(tol, full_kkt=True, movable=True),
    }
    return rules[name]


def trace_of(example: Example, rule: str, max_steps: int, tol: Number = 0) -> Trace:
    choose = pair_rule(rule, tol)
    bias_of = article_bias if isinstance(choose, ArticleRule) else attrgetter("bias")
    states = smo(example.dual, choose, tol=tol, max_steps=max_steps)
    try:
        with np.errstate(over="raise"):
            steps, end = _follow(states, bias_of)
    except (OverflowError, FloatingPointError) as error:
        raise InputError("α overflows: bring the features and C closer to 1") from error
    return Trace(example, rule, tol, steps, end, bias_of(end))


def _follow(states: Iterator[State], bias_of: BiasRule) -> tuple[list[Step], State]:
    end, steps = next(states), []
    for state in states:
        step = _step(end, state, bias_of)
        if max(step.t, step.objective) > LARGEST_VALUE:
            raise OverflowError
        if isinstance(step.t, Fraction) and _is_too_long(step, state):
            break
        end = state
        steps.append(step)
    return steps, end


def duality_gap(state: State, bias: Number) -> Number:
    """The primal objective minus W, which bounds how much W can still grow."""
    y, beta, C = state.dual.y, state.beta, state.dual.hi - state.dual.lo
    scores = y - state.r
    squared_norm = beta @ scores
    if C[0] < inf:
        hinge = np.maximum(y * (state.r - bias), 0)
        return squared_norm / 2 + C @ hinge - state.objective
    # Until the end, w breaks a hard margin. Its best multiple does not, if w separates the classes.
    spread = scores[y > 0].min() - scores[y < 0].max()
    return 2 * squared_norm / spread**2 - state.objective if spread > 0 else inf


def _step(before: State, after: State, bias_of: BiasRule) -> Step:
    assert after.move is not None
    i, j, eta, t, clipped = after.move
    bias = bias_of(after)
    return Step(
        step=after.steps,
        pair=(i, j),
        errors=bias_of(before) - before.r,
        eta=eta,
        t=t,
        clipped=clipped,
        alpha=abs(after.beta),
        bias=bias,
        objective=after.objective,
        gap=duality_gap(after, bias),
        violation=max(after.violation, bias - bias),
    )


def _is_too_long(step: Step, state: State) -> bool:
    scalars = [step.eta, step.t, step.bias, step.objective, step.gap, step.violation]
    return too_long([*scalars, *step.alpha, *(step.bias - state.r)])


def too_long(numbers: Iterable[Number]) -> bool:
    ratios = (number.as_integer_ratio() for number in numbers if number != inf)
    return max(max(abs(p), q) for p, q in ratios) >= 10**MOST_DIGITS
