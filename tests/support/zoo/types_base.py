"""Correct SVMs of the other four types, in steps small enough that a fault replaces just one.

Each poses a `Qp`, solves it by SMO, and reads its bias off the solution.
"""

from typing import NamedTuple

import numpy as np

from support.zoo.base import Svm


class Qp(NamedTuple):
    """Maximise p·β − ½βᵀKβ within [lo, hi], where the β of each group keep their sum."""

    K: np.ndarray
    p: np.ndarray
    lo: np.ndarray
    hi: np.ndarray
    groups: list[np.ndarray]
    sums: list[float]

    def movable(self, beta, group):
        """Which β of the group may rise, and which may fall."""
        slack = 1e-9 * np.abs(beta).max()
        return group & (beta < self.hi - slack), group & (beta > self.lo + slack)


class Machine(Svm):
    """What the types share. `C` holds each row's bound, which is its weight where there is no C."""

    role = "classifier"
    stop = 1e-4
    steps = 200_000
    # As in scikit-learn, for the types that have none.
    C = 0.0

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.estimator_type = self.role
        return tags

    def keep(self, arguments):
        vars(self).update({name: value for name, value in arguments.items() if name != "self"})

    def bounds(self, y, weight):
        by_class = self.class_weights()[y] if self.role == "classifier" else 1
        return (self.C or 1) * weight * by_class

    def fill(self, room, total):
        """A start: whole bounds for the first rows, and the rest for one more."""
        return np.clip(total - (np.cumsum(room) - room), 0, room)

    def start(self, qp):
        beta = np.zeros(len(qp.p))
        for group, total in zip(qp.groups, qp.sums, strict=True):
            room = (qp.hi if total > 0 else -qp.lo)[group]
            beta[group] = np.sign(total) * self.fill(room, abs(total))
        return beta

    def optimise(self, qp):
        """SMO on the most violating row, and the partner that gains most with it."""
        beta, diagonal = self.start(qp), qp.K.diagonal()
        r = qp.p - qp.K @ beta
        for _ in range(self.steps):
            ends = []
            for group in qp.groups:
                up = np.where(group & (beta < qp.hi), r, -np.inf)
                down = np.where(group & (beta > qp.lo), r, np.inf)
                ends.append((up.max() - down.min(), up.argmax(), down))
            violation, i, down = max(ends, key=lambda end: end[0])
            if not violation > self.stop:
                break
            gap, curvature = np.maximum(r[i] - down, 0), diagonal[i] + diagonal - 2 * qp.K[i]
            curvature = np.maximum(curvature, 1e-12)
            j = (gap**2 / curvature).argmax()
            step = min(gap[j] / curvature[j], qp.hi[i] - beta[i], beta[j] - qp.lo[j])
            beta[i], beta[j] = min(beta[i] + step, qp.hi[i]), max(beta[j] - step, qp.lo[j])
            r = r - step * (qp.K[i] - qp.K[j])
        return beta

    def level(self, r, rise, fall):
        """The residual that a group's free rows share, or the middle of those that would do."""
        free = rise & fall
        return r[free].mean() if free.any() else np.mean(level_interval(r, rise, fall))

    def solved(self, qp):
        """β, and each group's level."""
        beta = self.optimise(qp)
        r = qp.p - qp.K @ beta
        return beta, [self.level(r, *qp.movable(beta, group)) for group in qp.groups]


def level_interval(r, rise, fall):
    """A level that nothing bounds on one side is taken at its other end."""
    ends = [r[rise].max()] if rise.any() else []
    ends += [r[fall].min()] if fall.any() else []
    return ends[0], ends[-1]


class NuSvc(Machine):
    type = "nu-svc"

    def __init__(
        self,
        nu=0.5,
        kernel="rbf",
        gamma=1.0,
        degree=3,
        coef0=0.0,
        class_weight=None,
        decision_function_shape="ovo",
    ):
        self.keep(locals())

    def shares(self, y, C):
        """What the alphas of the negative class sum to, and those of the positive."""
        return [self.nu * C.sum() / 2] * 2

    def rescaled(self, beta, bias, margin):
        return beta / margin, bias / margin

    def fit_pair(self, K, y, C):
        box, (negative, positive) = (np.minimum(0, C * y), np.maximum(0, C * y)), self.shares(y, C)
        qp = Qp(K, 0 * y, *box, [y < 0, y > 0], [-negative, positive])
        beta, (high, low) = self.solved(qp)
        return self.rescaled(beta, (high + low) / 2, (high - low) / 2)


class OneColumn(Machine):
    """A model with no classes to pair."""

    def targets(self, y):
        return np.asarray(y, float)

    def fit(self, X, y, sample_weight=None):
        self.X_, self.pairs_ = self.rows(X), [()]
        weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
        K = self.gram(self.X_, self.X_)
        beta, bias = self.fit_pair(K, self.targets(y), self.bounds(y, weight))
        self.beta_, self.b_ = beta[:, None], np.array([bias])
        self.publish()
        return self

    def publish(self):
        self.support_ = np.flatnonzero(self.beta_)
        self.dual_coef_, self.intercept_ = self.beta_[self.support_].T, self.b_.copy()


class OneClass(OneColumn):
    type, role = "one-class", "outlier_detector"

    def __init__(self, nu=0.5, kernel="rbf", gamma=1.0, degree=3, coef0=0.0, shrinking=True):
        self.keep(locals())

    def total(self, C):
        return self.nu * C.sum()

    def fit_pair(self, K, y, C):
        beta, [bias] = self.solved(Qp(K, 0 * y, 0 * C, C, [C >= 0], [self.total(C)]))
        return beta, bias

    def vote(self, scores):
        return np.where(scores[:, 0] > 0, 1, -1)


class Regressor(OneColumn):
    """Each row stands twice: for the tube's lower edge, with β ≥ 0, and for its upper edge."""

    role = "regressor"

    def edges(self):
        """What is added to the target, for each half of the rows."""
        return 0, 0

    def equalities(self, above, C):
        return [above | ~above], [0.0]

    def bias_of(self, levels):
        return np.mean(levels)

    def qp(self, K, y, C):
        p, above = np.concatenate([y + edge for edge in self.edges()]), np.repeat([1, 0], len(y))
        lo, hi = np.append(0 * C, -C), np.append(C, 0 * C)
        return Qp(np.tile(K, (2, 2)), p, lo, hi, *self.equalities(above > 0, C))

    def fit_pair(self, K, y, C):
        beta, levels = self.solved(self.qp(K, y, C))
        return beta.reshape(2, -1).sum(axis=0), self.bias_of(levels)

    def predict(self, Z):
        return self.pair_scores(Z)[:, 0]


class EpsilonSvr(Regressor):
    type = "epsilon-svr"

    def __init__(
        self, C=1.0, epsilon=0.1, kernel="rbf", gamma=1.0, degree=3, coef0=0.0, shrinking=True
    ):
        self.keep(locals())

    def edges(self):
        return -self.epsilon, self.epsilon


class NuSvr(Regressor):
    type = "nu-svr"

    def __init__(self, C=1.0, nu=0.5, kernel="rbf", gamma=1.0, degree=3, coef0=0.0, shrinking=True):
        self.keep(locals())

    def total(self, C):
        """What the coefficients on each edge sum to."""
        return self.nu * C.sum() / 2

    def equalities(self, above, C):
        return [above, ~above], [self.total(C), -self.total(C)]
