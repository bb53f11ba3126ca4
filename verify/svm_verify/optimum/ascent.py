"""Solve a problem too large for one Gram matrix, a part at a time.

Each round improves some of the β with the others held still, and then brings every r up to date
with one pass of kernel tiles over the β that moved. A part is either a working set, small enough
for its Gram matrix, or all the rows that are not yet settled, which are treated like the whole.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svm_verify.arrays import Floats, Indices
from svm_verify.optimum.gram import improve
from svm_verify.optimum.working_set import Survey
from svm_verify.tiles import ALL, Tiles

# A part is solved until its violation is this share of the whole's: the rest will move again.
PART_SHARE = 0.1
# A working set probably holds the last moves once violators fill less than this share of its room.
LAST_SHARE = 0.2
# float32 tiles misplace r by about 2⁻²² of a move's length; longer moves take float64.
LONGEST_ROUGH_MOVE = 2.0**10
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
    lo: Floats
    hi: Floats
    space: Floats  # Reused for every Gram matrix, since fresh memory is slow.
    observe: Callable[[Survey], None]
    random: np.random.Generator

    def approach(self, tol: float) -> Survey:
        """Climb until one more working set should finish the job, or to `tol`."""
        return self.climb(tol, stop_short=True)

    def climb(self, tol: float, *, stop_short: bool = False) -> Survey:
        """Climb until the violation is `tol`, or rounding allows no more."""
        total_gain, lowest, idle = 0.0, np.inf, 0
        while True:
            survey = Survey.of(self.r, self.beta, self.lo, self.hi)
            self.observe(survey)
            if not survey.violation > tol or idle == IDLE_ROUNDS:
                return survey
            unsettled = survey.unsettled()
            fit_together = survey.fits and len(unsettled) <= len(survey.free) + survey.room
            is_last = survey.takes_all or (
                fit_together and survey.violators(tol) < LAST_SHARE * survey.room
            )
            if is_last and stop_short:
                return survey
            part_tol = tol / 2
            if self.rough or not is_last:
                part_tol = max(part_tol, PART_SHARE * survey.violation)
            if not fit_together and len(unsettled) < len(self.r) / 2:
                gain = self._round(unsettled, Ascent.climb, part_tol)
            else:
                rows = (
                    survey.working_set(self.random)
                    if survey.fits
                    else survey.neighbourhood(self.rough or self.K)
                )
                gain = self._round(rows, Ascent.solve_whole, part_tol)
            total_gain += gain
            idle = 0 if gain > 1e-9 * total_gain or survey.violation < lowest / 2 else idle + 1
            lowest = min(lowest, survey.violation)

    def solve_whole(self, tol: float) -> None:
        improve(self.K.matrix(self.space), self.r, self.beta, self.lo, self.hi, tol)

    def part(self, rows: Indices) -> "Ascent":
        """A copy of some rows, as a problem of their own."""
        return replace(
            self,
            K=self.K.select(rows, rows),
            rough=self.rough and self.rough.select(rows, rows),
            r=self.r[rows],
            beta=self.beta[rows],
            lo=self.lo[rows],
            hi=self.hi[rows],
        )

    def _round(
        self, rows: Indices, solve: Callable[["Ascent", float], object], tol: float
    ) -> float:
        """Solve a part, take over its β, and return what W gained."""
        part = self.part(rows)
        solve(part, tol)
        move = part.beta - self.beta[rows]
        gain = move @ (self.r[rows] + part.r - 2 * part.r.mean()) / 2
        self.beta[rows] = part.beta
        if (moved := np.flatnonzero(move)).size:
            K = self.rough if self.rough and move @ move < LONGEST_ROUGH_MOVE**2 else self.K
            self.r[:] -= K.select(ALL, rows[moved]).times(move[moved])
        return float(gain)
