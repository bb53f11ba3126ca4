"""Which rows to work on next."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.tiles import ALL, Tiles
from svm_verify.optimum.box import Box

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
    """Where some rows stand. `pull` is how far each is on the wrong side of its group's level."""

    violation: float
    worst_pairs: Indices
    levels: Floats
    pull: Floats
    free: Indices
    # The rows that can only rise and those that can only fall, for each group.
    bounded: list[Indices]

    @classmethod
    def of(cls, r: Floats, beta: Floats, box: Box) -> Self:
        can_rise, can_fall = beta < box.hi, beta > box.lo
        violation, pairs, levels, bounded, pull = 0.0, [], [], [], np.full(len(r), -np.inf)
        for group in range(box.groups):
            own = box.group == group
            up, down = can_rise & own, can_fall & own
            rising, falling = np.where(up, r, -np.inf), np.where(down, r, np.inf)
            i, j = rising.argmax(), falling.argmin()
            on_level = r[up & down]
            ends = [r[k] for k, can in ((i, up), (j, down)) if can[k]] or [0.0]
            level = on_level.mean() if on_level.size else sum(ends) / len(ends)
            np.maximum(pull, np.maximum(rising - level, level - falling), out=pull)
            violation = max((rising[i] - falling[j]) / 2, violation)
            pairs += [i, j]
            levels.append(level)
            bounded += [np.flatnonzero(up & ~down), np.flatnonzero(down & ~up)]
        free = np.flatnonzero(can_rise & can_fall)
        return cls(violation, np.array(pairs), np.array(levels), pull, free, bounded)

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
        return int(np.count_nonzero(self.pull > tol) - np.count_nonzero(self.pull[self.free] > tol))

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
            return _union(self.free, _top(self.pull, len(self.free) + near), self.worst_pairs)
        handicap = random.random(len(self.pull)) ** HANDICAP
        priority = np.where(self.pull > 0, self.pull * handicap, self.pull)
        share = max(self.room // len(self.bounded), 1)
        chosen = [side[_top(priority[side], share)] for side in self.bounded]
        return _union(self.free, *chosen, self.worst_pairs)

    def neighbourhood(self, K: Tiles) -> Indices:
        """The worst violators and the rows most like them, for when the free rows do not fit.

        Alone, a violator could barely move: its move must be offset by neighbours, which are
        mostly content and would not be chosen for their own sake.
        """
        seeds = _top(self.pull, SEEDS)
        likeness = K.select(seeds, ALL).matrix().max(axis=0)
        likeness[self.pull <= 0] = -np.inf
        return _union(_top(likeness, BLOCK), _top(self.pull, BLOCK // 4), self.worst_pairs)


# Is shown how the rows stand before each round.
Observer = Callable[[Survey], None] | None


def _top(values: Floats, count: int) -> Indices:
    """The places of the largest values."""
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]


def _union(*parts: Indices) -> Indices:
    rows = np.sort(np.concatenate(parts))
    return rows[np.append(True, rows[1:] != rows[:-1])]
