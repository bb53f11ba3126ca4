"""Ways in which a correct SVM of any type may differ. Each is mixed into every type."""

from types import MappingProxyType

import clarabel
import numpy as np
from scipy import sparse

from support.zoo.types_base import Machine, level_interval


class InteriorPoint(Machine):
    """A general QP solver: every β keeps some residue, and the levels are its multipliers."""

    def solved(self, qp):
        n = len(qp.p)
        if n > 150 or np.linalg.eigvalsh(qp.K)[0] < -1e-9 * np.abs(qp.K).max():
            raise NotImplementedError("too large, or not convex")
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
        solution = clarabel.DefaultSolver(
            sparse.csc_matrix(np.triu(qp.K)),
            -qp.p,
            sparse.csc_matrix(np.vstack([*qp.groups, np.eye(n), -np.eye(n)])),
            np.concatenate([qp.sums, qp.hi, -qp.lo]),
            [clarabel.ZeroConeT(len(qp.sums)), clarabel.NonnegativeConeT(2 * n)],
            settings,
        ).solve()
        return np.array(solution.x), solution.z[: len(qp.sums)]


class AtTheTolerance(Machine):
    """It stops as soon as it may, from a start that gives every row the same share."""

    stop = 1e-3

    def fill(self, room, total):
        return room * total / room.sum()


class HighestValidLevel(Machine):
    def level(self, r, rise, fall):
        return level_interval(r, rise, fall)[1]


class LowestValidLevel(Machine):
    def level(self, r, rise, fall):
        return level_interval(r, rise, fall)[0]


class Loose(Machine):
    stop = 1e-2
    audit_options = MappingProxyType({"tol": 1e-2})
