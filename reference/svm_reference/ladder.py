"""Reach a large C in stages.

Where classes overlap, some β must travel all the way to C, and SMO takes them there in steps whose
size does not grow with C: a million steps for C = 10⁶. But much the same rows are at their bounds
for C and for 16C. So solve for a small C, multiply β by 16, and let SMO correct the rest.
The stages begin once C·max Kᵢᵢ exceeds 100.
"""

from collections import deque
from dataclasses import replace
from math import inf

import numpy as np

from .smo import Array, Dual, State, Stop, smo

# A power of two, so that multiplying by it keeps a β exactly on its bound.
FACTOR = 16
# A step moves β by about 1/K, so up to this value of C·K a bound is only a few steps away.
FIRST_RUNG = 100


def solve(dual: Dual, tol: float, max_steps: float) -> State:
    """SMO's last state. `max_steps` covers all the rungs together."""
    K, y, lo, hi = dual
    beta, steps = y - y, 0
    for share in _shares(dual):
        rung = Dual(K, y, share * lo, share * hi)
        # Asked for less than rounding leaves in r, SMO would chase noise.
        reachable = max(tol, rounding(K, beta))
        (end,) = deque(smo(rung, tol=reachable, max_steps=max_steps - steps, start=beta), maxlen=1)
        steps += end.steps
        # If no β is at C, a larger C changes nothing.
        if end.stop is Stop.STEP_LIMIT or not (abs(end.beta) == rung.hi - rung.lo).any():
            break
        beta = FACTOR * end.beta
    return replace(end, steps=steps)


def rounding(K: Array, beta: Array) -> float:
    """What float64 loses in Kβ. It grows with the terms of the sum, even where they cancel."""
    return float(np.finfo(float).eps * (abs(K) @ abs(beta)).max())


def _shares(dual: Dual) -> list[float]:
    """…, 1/256, 1/16, 1: the share of C at each rung."""
    height = float((dual.hi - dual.lo).max()) * float(abs(dual.K.diagonal()).max())
    shares = [1.0]
    while FIRST_RUNG < height * shares[0] < inf:
        shares.insert(0, shares[0] / FACTOR)
    return shares
