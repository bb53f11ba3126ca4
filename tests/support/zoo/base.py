"""Two correct SVMs, in steps small enough that a fault replaces just one."""

from itertools import combinations
from types import MappingProxyType

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC


class Svm(ClassifierMixin, BaseEstimator):
    """LIBSVM's solver on a Gram matrix, with scikit-learn's attributes and signs."""

    mistake = None
    reach = "labels"
    shows_in = "*"
    audit_options = MappingProxyType({})
    stop = 1e-4

    def __init__(
        self,
        C=1.0,
        kernel="rbf",
        gamma=1.0,
        degree=3,
        coef0=0.0,
        class_weight=None,
        decision_function_shape="ovo",
    ):
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.decision_function_shape = decision_function_shape

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def rows(self, X):
        return X.toarray() if sparse.issparse(X) else np.array(X, dtype=float)

    def used_gamma(self):
        return self.gamma

    def distances(self, A, B):
        return cdist(A, B, "sqeuclidean")

    def gram(self, A, B):
        if callable(self.kernel):
            return self.kernel(A, B)
        if self.kernel == "precomputed":
            return A
        if self.kernel == "rbf":
            return np.exp(-self.used_gamma() * self.distances(A, B))
        if self.kernel == "linear":
            return A @ B.T
        inner = self.used_gamma() * A @ B.T + self.coef0
        return inner**self.degree if self.kernel == "poly" else np.tanh(inner)

    def balanced_weights(self, counts):
        return counts.mean() / counts

    def class_weights(self):
        if self.class_weight == "balanced":
            return self.balanced_weights(np.bincount(self.y_))
        return np.array([(self.class_weight or {}).get(c, 1.0) for c in self.classes_.tolist()])

    def bounds(self, y, weight):
        return self.C * weight * self.class_weights()[y]

    def solve(self, K, y, C):
        """Signed coefficients for labels ±1."""
        beta, kept = np.zeros(len(y)), np.flatnonzero(C > 0)
        svc = SVC(kernel="precomputed", tol=self.stop, max_iter=2_000_000)
        svc.fit(K[np.ix_(kept, kept)], y[kept], sample_weight=np.minimum(C[kept], 1e12))
        beta[kept[svc.support_]] = svc.dual_coef_[0]
        return beta

    def bias(self, r, beta, y, C):
        """From the residual r = y − Kβ."""
        free = is_free(beta, C)
        return r[free].mean() if free.any() else np.mean(bias_interval(r, beta, y, C))

    def fit_pair(self, K, y, C):
        beta = self.solve(K, y, C)
        return beta, self.bias(y - K @ beta, beta, y, C)

    def fit(self, X, y, sample_weight=None):
        if np.isinf(self.C):
            raise NotImplementedError("no hard margin")
        self.X_ = self.rows(X)
        self.classes_, self.y_ = np.unique(y, return_inverse=True)
        weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
        K, C = self.gram(self.X_, self.X_), self.bounds(self.y_, weight)
        self.pairs_ = list(combinations(range(len(self.classes_)), 2))
        self.beta_, self.b_ = np.zeros((len(y), len(self.pairs_))), np.zeros(len(self.pairs_))
        for column, (first, second) in enumerate(self.pairs_):
            own = np.flatnonzero((self.y_ == first) | (self.y_ == second))
            positive = second if len(self.pairs_) == 1 else first
            signs = np.where(self.y_[own] == positive, 1.0, -1.0)
            fitted = self.fit_pair(K[np.ix_(own, own)], signs, C[own])
            self.beta_[own, column], self.b_[column] = fitted
        self.publish()
        return self

    def publish(self):
        used = np.flatnonzero(self.beta_.any(axis=1))
        self.support_ = used[np.argsort(self.y_[used], kind="stable")]
        owner = self.y_[self.support_]
        self.n_support_ = np.bincount(owner, minlength=len(self.classes_))
        self.dual_coef_ = np.zeros((len(self.classes_) - 1, len(used)))
        for beta, (first, second) in zip(self.beta_[self.support_].T, self.pairs_, strict=True):
            self.dual_coef_[second - 1, owner == first] = beta[owner == first]
            self.dual_coef_[first, owner == second] = beta[owner == second]
        self.intercept_ = self.b_.copy()

    def pair_scores(self, Z):
        return self.gram(self.rows(Z), self.X_) @ self.beta_ + self.b_

    def decision_function(self, Z):
        scores = self.pair_scores(Z)
        return scores[:, 0] if len(self.pairs_) == 1 else scores

    def elect(self, wins):
        return wins.argmax(axis=1)

    def vote(self, scores):
        if len(self.pairs_) == 1:
            return self.classes_[(scores[:, 0] > 0).astype(int)]
        wins = np.zeros((len(scores), len(self.classes_)))
        for column, (first, second) in zip(scores.T, self.pairs_, strict=True):
            wins[:, first] += column > 0
            wins[:, second] += column <= 0
        return self.classes_[self.elect(wins)]

    def predict(self, Z):
        return self.vote(self.pair_scores(Z))


def is_free(beta, C):
    return (np.abs(beta) > 1e-9 * np.abs(beta).max()) & (np.abs(beta) < C * (1 - 1e-9))


def movable(beta, y, C):
    """Which β may rise, and which may fall."""
    slack = 1e-12 * np.minimum(C, 1)
    return beta < np.maximum(0, C * y) - slack, beta > np.minimum(0, C * y) + slack


def bias_interval(r, beta, y, C):
    rise, fall = movable(beta, y, C)
    return r[rise].max(initial=r.min()), r[fall].min(initial=r.max())


class Smo(Svm):
    """SMO in NumPy on the maximal violating pair."""

    steps = 200_000

    def start(self, y, C):
        return np.zeros(len(y))

    def pair(self, r, beta, y, C):
        rise, fall = movable(beta, y, C)
        i, j = np.where(rise, r, -np.inf).argmax(), np.where(fall, r, np.inf).argmin()
        return (i, j) if r[i] - r[j] > self.stop else None

    def curvature(self, K, i, j):
        return max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)

    def moves(self, wanted, room_i, room_j):
        step = min(wanted, room_i, room_j)
        return step, step

    def updated(self, r, change):
        return r - change

    def solve(self, K, y, C):
        lo, hi = np.minimum(0, C * y), np.maximum(0, C * y)
        beta = self.start(y, C)
        r = y - K @ beta
        for _ in range(self.steps):
            if (pair := self.pair(r, beta, y, C)) is None:
                break
            i, j = pair
            wanted = (r[i] - r[j]) / self.curvature(K, i, j)
            up, down = self.moves(wanted, hi[i] - beta[i], beta[j] - lo[j])
            beta[i] += up
            beta[j] -= down
            r = self.updated(r, up * K[i] - down * K[j])
        return beta
