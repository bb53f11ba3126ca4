"""Which rows to work on next."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.tiles import ALL, Tiles

# The most rows whose Gram matrix is held: 512 MiB, and as much again for its factor.
LARGEST = 8192
# Bounded rows that join the free ones: half as many again, or a share of all within these limits.
SHARE_OF_ALL, FEWEST_NEW, MOST_NEW = 0.05, 256, 1024
# A working set with this share of all rows may as well have the rest.
NEARLY_ALL = 0.6
# Where the free rows are too many: so many worst violators, and so many rows like them.
SEEDS, BLOCK = 32, 1024
# A violator's pull is multiplied by a uniform random number to this power.
HANDICAP = 16
# Rows taken beyond those that look unsettled, since the scores may yet move more than expected.
SPARE = 64
# Violators are few when they fill less than this share of a working set's room.
LAST_SHARE = 0.2


@dataclass(frozen=True)
class Survey:
    """Where some rows stand. `pull` is how far each is on the wrong side of b."""

    violation: float
    worst_pair: Indices
    pull: Floats
    free: Indices
    at_lo: Indices
    at_hi: Indices

    @classmethod
    def of(cls, r: Floats, beta: Floats, lo: Floats, hi: Floats) -> Self:
        can_rise, can_fall = beta < hi, beta > lo
        rising, falling = np.where(can_rise, r, -np.inf), np.where(can_fall, r, np.inf)
        i, j = rising.argmax(), falling.argmin()
        free = np.flatnonzero(can_rise & can_fall)
        b = r[free].mean() if free.size else (r[i] + r[j]) / 2
        pull = np.maximum(rising - b, b - falling)
        at_lo, at_hi = np.flatnonzero(can_rise & ~can_fall), np.flatnonzero(can_fall & ~can_rise)
        return cls((rising[i] - falling[j]) / 2, np.array([i, j]), pull, free, at_lo, at_hi)

    @property
    def room(self) -> int:
        """How many bounded rows the next working set takes."""
        rows, free = len(self.pull), len(self.free)
        wanted = max(free // 2, FEWEST_NEW, min(int(SHARE_OF_ALL * rows), MOST_NEW))
        if rows <= min(LARGEST, (free + wanted) / NEARLY_ALL):
            return rows - free
        return min(wanted, LARGEST - free)

    @property
    def takes_all(self) -> bool:
        return len(self.free) + self.room == len(self.pull)

    @property
    def fits(self) -> bool:
        """Whether a working set can hold every free row."""
        return self.takes_all or self.room >= FEWEST_NEW

    def violators(self, tol: float) -> int:
        """How many bounded rows want to move."""
        return int((self.pull[self.at_lo] > tol).sum() + (self.pull[self.at_hi] > tol).sum())

    @cached_property
    def unsettled(self) -> Indices:
        """The rows that could still move if the scores moved by the present violation."""
        return np.flatnonzero(self.pull > -self.violation)

    @property
    def holds_unsettled(self) -> bool:
        """Whether a working set can hold them all."""
        return self.fits and len(self.unsettled) <= len(self.free) + self.room

    def is_last(self, tol: float) -> bool:
        """Whether the next working set probably holds every row that has still to move."""
        few_violate = self.holds_unsettled and self.violators(tol) < LAST_SHARE * self.room
        return self.takes_all or few_violate

    def working_set(self, random: np.random.Generator) -> Indices:
        """Every free row, and from each side the bounded rows that most want to move.

        The worst violators lie close together, and a few of them would satisfy the rest. Random
        handicaps spread the choice, and break ties in data that is sorted by class.
        """
        if self.takes_all:
            return np.arange(len(self.pull))
        near = SPARE + 2 * max(len(self.unsettled) - len(self.free), 0)
        if near < self.room:
            return _union(self.free, _top(self.pull, len(self.free) + near))
        handicap = random.random(len(self.pull)) ** HANDICAP
        priority = np.where(self.pull > 0, self.pull * handicap, self.pull)
        chosen = [side[_top(priority[side], self.room // 2)] for side in (self.at_lo, self.at_hi)]
        return _union(self.free, *chosen, self.worst_pair)

    def neighbourhood(self, K: Tiles) -> Indices:
        """The worst violators and the rows most like them, for when the free rows do not fit.

        Alone, a violator could barely move: its move must be offset by neighbours, which are
        mostly content and would not be chosen for their own sake.
        """
        seeds = _top(self.pull, SEEDS)
        likeness = K.select(seeds, ALL).matrix().max(axis=0)
        likeness[self.pull <= 0] = -np.inf
        return _union(_top(likeness, BLOCK), _top(self.pull, BLOCK // 4), self.worst_pair)


def _top(values: Floats, count: int) -> Indices:
    """The places of the largest values."""
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]


def _union(*parts: Indices) -> Indices:
    rows = np.sort(np.concatenate(parts))
    return rows[np.append(True, rows[1:] != rows[:-1])]
