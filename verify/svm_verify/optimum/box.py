"""Where β may go: the box lo ≤ β ≤ hi, with the sum of each group of rows held fixed.

Two equalities, Σβ and Σ side·β, fix the sum of each side, so they make two groups. At the optimum
a group's free rows share one residual, which is called its level.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.tiles import ALL
from svm_verify.tolerances.optimum import BOUND_RESIDUE


@dataclass(frozen=True)
class Box:
    lo: Floats
    hi: Floats
    # 0 or 1 for each row.
    group: NDArray[np.uint8]
    groups: int = 1
    # Whether W may rise for ever, as it does under a hard margin that does not exist.
    is_hard: bool = False

    @classmethod
    def one_group(cls, lo: Floats, hi: Floats) -> Self:
        return cls(lo, hi, np.zeros(len(lo), np.uint8), 1, bool(np.isinf(hi - lo).any()))

    @cached_property
    def members(self) -> list[Indices | slice]:
        """The rows of each group."""
        if self.groups == 1:
            return [ALL]
        return [np.flatnonzero(self.group == group) for group in range(self.groups)]

    def part(self, rows: Indices | slice) -> Self:
        return type(self)(self.lo[rows], self.hi[rows], self.group[rows], self.groups, self.is_hard)

    def feasible(self, beta: Floats, totals: Floats) -> Floats:
        """A point near β in which each group has its total."""
        near = np.empty(len(beta))
        for own, total in zip(self.members, totals, strict=True):
            near[own] = feasible(beta[own], self.lo[own], self.hi[own], total)
        return near

    def levels(self, r: Floats, beta: Floats) -> Floats:
        """For each group, midway from the highest r that can rise to the lowest that can fall."""
        return np.array(
            [_middle(r[own], beta[own], self.lo[own], self.hi[own]) for own in self.members]
        )


class Batch(NamedTuple):
    """Problems end to end: problem p has the entries from `starts[p]` up to `starts[p + 1]`."""

    starts: Indices
    # The row of the kernel's table behind each β.
    rows: Indices
    y: Floats
    box: Box
    # For each problem, the sum that each group must have.
    totals: Floats


def feasible(beta: Floats, lo: Floats, hi: Floats, total: float | None) -> Floats:
    """A point near β with Σβ = total, exactly on each bound that it meets to within rounding.

    The rows deepest in the box make up the sum first, so bounded rows stay bounded.
    """
    beta = np.minimum(np.maximum(beta, lo), hi)
    above, below = hi - beta, beta - lo
    if total is not None and (missing := total - math.fsum(beta[beta != 0].tolist())):
        depth = np.minimum(above, below)
        deepest = depth.argmax(axis=0, keepdims=True)
        order = deepest if depth[deepest[0]] >= abs(missing) else np.argsort(-depth)
        room = np.minimum((above if missing > 0 else below)[order], abs(missing))
        share = np.minimum(np.maximum(abs(missing) - (room.cumsum() - room), 0), room)
        beta[order] += np.copysign(share, missing)
        above, below = hi - beta, beta - lo
    depth, size = np.minimum(above, below), np.abs(beta)
    # A lone free row is what the sum of all the others leaves, with the rounding of them all.
    on_bound = depth <= BOUND_RESIDUE * (size.sum() if np.count_nonzero(depth) == 1 else size.max())
    return np.where(on_bound, np.where(above < below, hi, lo), beta)


def _middle(r: Floats, beta: Floats, lo: Floats, hi: Floats) -> float:
    both = float(r[beta < hi].max(initial=-np.inf)), float(r[beta > lo].min(initial=np.inf))
    ends = [end for end in both if math.isfinite(end)]
    return sum(ends) / len(ends) if ends else 0.0
