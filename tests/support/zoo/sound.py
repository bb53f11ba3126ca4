"""Correct SVMs that differ from LIBSVM's in every way that the mathematics allows."""

from types import MappingProxyType

import clarabel
import numpy as np
from scipy import sparse

from support.zoo.base import Smo, Svm, bias_interval, movable


class InteriorPoint(Svm):
    """A general QP solver: every alpha keeps some residue, and b is the equality's multiplier."""

    def fit_pair(self, K, y, C):
        n = len(y)
        if n > 300 or np.linalg.eigvalsh(K)[0] < -1e-9 * np.abs(K).max():
            raise NotImplementedError("too large, or not convex")
        settings = clarabel.DefaultSettings()
        settings.verbose = False
        settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
        solution = clarabel.DefaultSolver(
            sparse.csc_matrix(np.triu(K)),
            -y,
            sparse.csc_matrix(sparse.vstack([np.ones((1, n)), sparse.eye(n), -sparse.eye(n)])),
            np.concatenate([[0], np.maximum(0, C * y), -np.minimum(0, C * y)]),
            [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(2 * n)],
            settings,
        ).solve()
        return np.array(solution.x), solution.z[0]


class AllFloat32(Svm):
    """Kernels, coefficients and scores in single precision, with the distance expanded."""

    audit_options = MappingProxyType({"precision": "single"})

    def rows(self, X):
        return super().rows(X).astype(np.float32)

    def distances(self, A, B):
        return np.maximum((A * A).sum(1)[:, None] + (B * B).sum(1) - 2 * A @ B.T, 0)

    def publish(self):
        self.beta_, self.b_ = self.beta_.astype(np.float32), self.b_.astype(np.float32)
        super().publish()


class MaximalViolatingPair(Smo):
    stop = 1e-3


class RandomPartner(Smo):
    """Randomised: the partner is any row that violates at least half as much as the worst."""

    stop = 1e-3

    def solve(self, K, y, C):
        self.generator = np.random.default_rng(np.random.randint(2**31))  # noqa: NPY002
        return super().solve(K, y, C)

    def pair(self, r, beta, y, C):
        if (pair := super().pair(r, beta, y, C)) is None:
            return None
        i, j = pair
        partners = np.flatnonzero(movable(beta, y, C)[1] & (r[i] - r >= (r[i] - r[j]) / 2))
        return i, partners[self.generator.integers(len(partners))]


class HighestValidBias(Svm):
    def bias(self, r, beta, y, C):
        return bias_interval(r, beta, y, C)[1]


class LowestValidBias(Svm):
    def bias(self, r, beta, y, C):
        return bias_interval(r, beta, y, C)[0]


class Loose(Svm):
    stop = 1e-2
    audit_options = MappingProxyType({"tol": 1e-2})


class LastClassWinsTies(Svm):
    def elect(self, wins):
        return wins.shape[1] - 1 - wins[:, ::-1].argmax(axis=1)
