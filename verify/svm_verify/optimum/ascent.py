"""Solve a problem too large for one Gram matrix, a part at a time.

Each round improves some of the β with the others held still, and then brings every r up to date
with one pass of kernel tiles over the β that moved. A part is either a working set, small enough
for its Gram matrix, or all the rows that are not yet settled, which are treated like the whole.
"""

from dataclasses import dataclass, replace

import numpy as np

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.tiles import ALL, Tiles
from svm_verify.optimum.box import Box
from svm_verify.optimum.gram import improve
from svm_verify.optimum.working_set import Observer, Survey

# A part is solved until its violation is this share of the whole's: the rest will move again.
PART_SHARE = 0.07
# float32 tiles misplace r by about 2⁻²² of a move's length; longer moves take float64.
LONGEST_ROUGH_MOVE = 2.0**10
# From this many rows, SMO waits for memory, so a rough Gram matrix is also stored in float32.
OUT_OF_CACHE = 1200
# Rounds in a row that may gain nothing beyond rounding, before we give up.
IDLE_ROUNDS = 12


@dataclass(frozen=True)
class Ascent:
    """A feasible β with its residual r, both improved in place.

    While `rough` tiles are given, r is only good to about four digits.
    """

    K: Tiles
    rough: Tiles | None
    r: Floats
    beta: Floats
    box: Box
    space: Floats  # Reused for every Gram matrix, since fresh memory is slow.
    observe: Observer
    random: np.random.Generator

    def climb(self, tol: float, *, stop_short: bool = False) -> Survey:
        """Climb until the violation is `tol`, or rounding allows no more.

        With `stop_short`, stop once one more working set should finish the job.
        """
        total_gain, lowest, idle = 0.0, np.inf, 0
        while True:
            survey = Survey.of(self.r, self.beta, self.box)
            if self.observe:
                self.observe(survey)
            is_last = survey.is_last(tol)
            if not survey.violation > tol or idle == IDLE_ROUNDS or (is_last and stop_short):
                return survey
            share = 0.0 if is_last and not self.rough else PART_SHARE
            asked = max(tol / 2, share * survey.violation)
            gain, reached = self._round(survey, asked)
            if reached > asked:
                tol = 2 * reached
            total_gain += gain
            idle = 0 if gain > 1e-9 * total_gain or survey.violation < lowest / 2 else idle + 1
            lowest = min(lowest, survey.violation)

    def part(self, rows: Indices) -> "Ascent":
        """A copy of some rows, as a problem of their own."""
        return replace(
            self,
            K=self.K.select(rows, rows),
            rough=self.rough and self.rough.select(rows, rows),
            r=self.r[rows],
            beta=self.beta[rows],
            box=self.box.part(rows),
        )

    def gram(self, tol: float) -> Floats:
        """The whole matrix. It is rough if no move in the box could make that matter at `tol`."""
        tiles = self._tiles_for((self.box.hi - self.box.lo) / max(tol / 2**-11, 1.0))
        is_halved = tiles is self.rough and len(self.r) >= OUT_OF_CACHE
        return tiles.matrix(self.space.view(np.float32) if is_halved else self.space)

    def _round(self, survey: Survey, tol: float) -> tuple[float, float]:
        """Solve a part and take over its β. Return W's gain, and `tol` as `improve` left it."""
        if not survey.holds_unsettled and len(rows := survey.unsettled) < len(self.r) / 2:
            part = self.part(rows)
            part.climb(tol)
        else:
            fits, fastest = survey.fits, self.rough or self.K
            rows = survey.working_set(self.random) if fits else survey.neighbourhood(fastest)
            part = self.part(rows)
            gram = part.gram(tol)
            tol = improve(gram, part.r, part.beta, part.box, tol)
        move = part.beta - self.beta[rows]
        gain = move @ (self.r[rows] + part.r - 2 * survey.levels[part.box.group]) / 2
        self.beta[rows] = part.beta
        moved = np.flatnonzero(move)
        self.r[:] -= self._tiles_for(move).select(ALL, rows[moved]).times(move[moved])
        return float(gain), tol

    def _tiles_for(self, move: Floats) -> Tiles:
        is_short = np.linalg.norm(move.clip(-1e100, 1e100)) < LONGEST_ROUGH_MOVE
        return self.rough if self.rough and is_short else self.K
