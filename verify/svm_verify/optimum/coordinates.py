"""Coordinate descent with a conjugate-gradient finish, for a linear kernel on sparse rows.

A sweep moves each β in turn to its best value, and keeps w = Xᵀβ up to date (Hsieh and others,
2008). That finds the free rows quickly, and on most text converges quickly too. Where it slows,
conjugate gradients on the free rows take turns with it (Moré and Toraldo, 1991).

An equality becomes a mild penalty on what the group's sum lacks. Adding that penalty's pull to the
level after each sweep drives the lack to 0. A penalised bias is found in the same way, since its
full penalty would shorten every move.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.compiling import compiled, prefetch
from svm_verify.optimum.linear import LinearProblem

# An equality's penalty, as a share of the mean ‖x‖².
STIFFNESS = 0.1
# Overshooting each move saves sweeps, and fewer under a ridge. Any factor below 2 raises W.
OVERSHOOT, RIDGE_OVERSHOOT = 1.27, 1.12
# Rows that were set aside are looked at again when the violation has fallen to this share.
RECHECK = 1e-3
# They are also when it is this near the aim, since the next sweep should get there.
LAST_SWEEPS = 2
# So many sweeps make a turn. If a turn leaves more than this share of the violation, they are slow.
TURN, SLOW = 10, 0.4
# Conjugate gradients stop at this share of their first residual, or after so many steps.
CG_SHARE, MOST_CG_STEPS = 0.05, 200
# A step along a flat direction may cross the box 1/DAMPING times, and is repaired so many times.
DAMPING, REPAIRS = 0.5, 3
# Turns in a row that may fail to halve the violation.
IDLE_TURNS = 40
# How many rows ahead of its use a row is fetched into the cache.
AHEAD = 4


def descend_coordinates(
    problem: LinearProblem, e: Floats, beta: Floats, missing: Floats, tol: float
) -> None:
    """Improve β in place, given its slacks and what each group's sum lacks. It may stop short."""
    scale = problem.bias_scale
    stiffness = STIFFNESS * float(problem.lengths.mean())
    if scale is not None:
        stiffness *= scale / (scale + stiffness)
    w, levels = np.zeros(problem.X.shape[1]), np.zeros(len(missing))
    _Descent(problem, e + problem.ridge * beta, beta, w, levels, missing, stiffness).run(tol)


@dataclass(eq=False)
class _Descent:
    """w and the levels count from the start, where the rows' errors were y. All change in place."""

    problem: LinearProblem
    y: Floats
    beta: Floats
    w: Floats
    levels: Floats
    missing: Floats
    stiffness: float

    def run(self, tol: float) -> None:
        problem, box, cells = self.problem, self.problem.box, self.problem.cells
        every = np.flatnonzero(box.hi > box.lo)
        stride = np.where(problem.ridge > 0, RIDGE_OVERSHOOT, OVERSHOOT)
        with np.errstate(divide="ignore"):  # An empty row has no curvature: it goes to a bound.
            stride /= problem.lengths + problem.ridge + self.stiffness
        spans = cells.starts[cells.source], cells.starts[cells.source + 1]
        # What a sweep needs of a row fills one line of the cache.
        table = np.column_stack([self.y, box.lo, box.hi, problem.ridge, stride, *spans, box.group])
        active, checked, lowest, last, idle, sweeps = every, np.inf, np.inf, np.inf, 0, 0
        while idle < IDLE_TURNS:
            pull = _sweep(
                active, sweeps, cells.columns, cells.values, table, self.beta, self.w, self.levels,
                self.missing, self.stiffness,
            )  # fmt: skip
            violation = max(float(pull.max(initial=0.0)), self._restore_sums())
            if len(active) == len(every):
                checked = violation
                if violation <= tol or problem.is_noise(violation, self.beta):
                    return
            is_due = violation <= max(LAST_SWEEPS * tol, RECHECK * checked)
            active = every if is_due else active[pull > -violation]
            if (sweeps := sweeps + 1) % TURN == 0:
                if violation > SLOW * last:
                    self._climb_face(tol)
                idle = 0 if violation < lowest / 2 else idle + 1
                last, lowest = violation, violation if not idle else lowest

    def _restore_sums(self) -> float:
        """Update the multipliers. Return how far making up the sums could move a score."""
        if (scale := self.problem.bias_scale) == 0:
            return 0.0
        lack = self.missing + (0.0 if scale is None else self.levels / scale)
        self.levels -= self.stiffness * lack
        return (scale or self.problem.longest) * float(np.abs(lack).sum())

    def _climb_face(self, tol: float) -> None:
        """Move the free β towards their joint optimum, if that gains once they are clipped."""
        box = self.problem.box
        free = np.flatnonzero((box.lo < self.beta) & (self.beta < box.hi))
        if not free.size:
            return
        face, beta = self.problem.part(free), self.beta[free]
        e = self.y[free] - face.scores(self.w, self.levels) - face.ridge * beta
        for moved in self._trials(face, beta, e, tol):
            change = moved - beta
            w, sums = face.weights(change), face.group_sums(change)
            if 2 * e @ change > w @ w + self.stiffness * sums @ sums + face.ridge @ change**2:
                self.beta[free] = moved
                self.w += w
                self.levels += self.stiffness * sums
                self.missing -= sums
                return

    def _trials(self, face: LinearProblem, beta: Floats, e: Floats, tol: float) -> Iterator[Floats]:
        """The step clipped; then with the others making up for the clipped β; then shortened."""
        lo, hi, largest = face.box.lo, face.box.hi, float(np.abs(e).max())
        # Dependent rows leave directions with no curvature. This limits a step along one.
        damping, enough = DAMPING * largest / (hi - lo), max(CG_SHARE * largest, tol / 2)
        step = self._conjugate_gradients(face, e, damping, np.ones(len(e), bool), enough)
        yield (moved := np.clip(beta + step, lo, hi))
        for _ in range(REPAIRS):
            left = e - self._push(face, moved - beta) - damping * (moved - beta)
            more = self._conjugate_gradients(
                face, left, damping, (lo < moved) & (moved < hi), enough
            )
            yield (moved := np.clip(moved + more, lo, hi))
        for halvings in range(1, 20):
            yield np.clip(beta + step / 2**halvings, lo, hi)

    def _push(self, face: LinearProblem, change: Floats) -> Floats:
        """How far a change of the face's β lowers their slacks."""
        levels = self.stiffness * face.group_sums(change)
        return face.scores(face.weights(change), levels) + face.ridge * change

    def _conjugate_gradients(
        self, face: LinearProblem, e: Floats, damping: Floats, moving: NDArray[np.bool_], tol: float
    ) -> Floats:
        """A change of the `moving` β that brings their slacks to within `tol` of 0."""
        diagonal, e = face.lengths + face.ridge + damping, e * moving
        diagonal[diagonal == 0] = 1.0
        step, direction, previous = np.zeros(len(e)), np.zeros(len(e)), math.inf
        for _ in range(MOST_CG_STEPS):
            if np.abs(e).max() <= tol:
                break
            size = float(e @ (scaled := e / diagonal))
            direction, previous = scaled + size / previous * direction, size
            pushed = (self._push(face, direction) + damping * direction) * moving
            if not (bend := float(direction @ pushed)) > 0:
                break
            step += size / bend * direction
            e -= size / bend * pushed
        return step


@compiled
def _sweep(
    order: Indices, seed: int, columns: NDArray[np.uint32], values: Floats, table: Floats,
    beta: Floats, w: Floats, levels: Floats, missing: Floats, stiffness: float,
) -> Floats:  # fmt: skip
    """Shuffle `order`, and move each β to its best value. Return the pull that each had then."""
    count, state = len(order), np.uint64(seed)
    for turn in range(count):  # Knuth's generator, which takes a fifth of the time of NumPy's.
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = (state >> np.uint64(32)) * np.uint64(turn + 1) >> np.uint64(32)
        order[turn], order[other] = order[other], order[turn]
    pull = np.empty(count)
    for turn in range(count):
        far, near = order[min(turn + 2 * AHEAD, count - 1)], order[min(turn + AHEAD, count - 1)]
        prefetch(table, 8 * far), prefetch(table, 8 * far + 7), prefetch(beta, far)
        for ahead in range(int(table[near, 5]), int(table[near, 6]), 16):
            prefetch(values, ahead), prefetch(values, ahead + 8), prefetch(columns, ahead)
        i = np.uintp(order[turn])
        y, lo, hi, ridge, stride = table[i, 0], table[i, 1], table[i, 2], table[i, 3], table[i, 4]
        first, last, group = np.uintp(table[i, 5]), np.uintp(table[i, 6]), np.uintp(table[i, 7])
        score = 0.0
        for k in range(first, last):
            score += w[columns[k]] * values[k]
        e = y - ridge * beta[i] - (score + levels[group])
        pull[turn] = max(e if beta[i] < hi else -np.inf, -e if beta[i] > lo else -np.inf)
        if pull[turn] > 0:
            moved = min(max(beta[i] + e * stride, lo), hi)
            change, beta[i] = moved - beta[i], moved
            for k in range(first, last):
                w[columns[k]] += change * values[k]
            levels[group] += stiffness * change
            missing[group] -= change
    return pull
