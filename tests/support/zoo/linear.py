"""Linear SVMs laid out like LinearSVC and LinearSVR: sound ones, and others with one fault each.

A faulty class names its `mistake` and the cases that it `shows_in`, as the rest of the zoo does.
"""

import numpy as np
from scipy.optimize import lsq_linear
from sklearn.svm import LinearSVC, LinearSVR


class Dual:
    """Bounded least squares on the dual, whose only constraints are bounds."""

    type, reach, shows_in = "linear-svc", "labels", "small"

    def __init__(
        self,
        C=1.0,
        loss="squared_hinge",
        fit_intercept=True,
        intercept_scaling=1,
        class_weight=None,
    ):
        self.C, self.loss, self.class_weight = C, loss, class_weight
        self.fit_intercept, self.intercept_scaling = fit_intercept, intercept_scaling

    def constant(self):
        return self.intercept_scaling * self.fit_intercept

    def bias(self, weight):
        return weight * self.constant()

    def is_squared(self):
        return self.loss.startswith("squared")

    def bounds(self, weight):
        return self.C * weight

    def solve(self, X, sign, target, weight):
        """Minimise ½‖v‖² + Σ c·loss(target − sign·v·x), where only a shortfall costs."""
        c = self.bounds(weight)
        rows = (sign[:, None] * np.c_[X, np.full(len(X), self.constant())])[c > 0]
        target, c = target[c > 0], c[c > 0]
        # The dual is ½‖Aα − b‖² less a constant. A trace of ridge makes A invertible.
        H = rows @ rows.T + np.diag(0.5 / c if self.is_squared() else 1e-6 / c)
        A = np.linalg.cholesky(H).T
        bounds = 0, np.inf if self.is_squared() else c
        fit = lsq_linear(A, np.linalg.solve(A.T, target), bounds, "bvls", 1e-14, max_iter=10**4)
        return fit.x @ rows

    def keep(self, columns):
        v = np.array(columns)
        self.coef_, self.intercept_ = v[:, :-1], self.bias(v[:, -1])
        return self

    def by_class(self, y):
        if self.class_weight == "balanced":
            return len(y) / len(self.classes_) / np.unique(y, return_counts=True)[1]
        return np.array([(self.class_weight or {}).get(label, 1) for label in self.classes_])

    def row_weights(self, own, is_positive):
        return own if len(self.classes_) == 2 else np.where(is_positive, own, 1)

    def fit(self, X, y, sample_weight=None):
        self.classes_, index = np.unique(y, return_inverse=True)
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        own, count = self.by_class(y)[index], len(self.classes_)
        sides = [index == positive for positive in range(count == 2, count)]
        weights = [weight * self.row_weights(own, side) for side in sides]
        ones = np.ones(len(y))
        return self.keep(
            [self.solve(X, 2.0 * s - 1, ones, w) for s, w in zip(sides, weights, strict=True)]
        )

    def scores(self, X):
        scores = X @ self.coef_.T + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def decision_function(self, X):
        return self.scores(X)

    def predict(self, X):
        scores = self.scores(X)
        return self.classes_[(scores > 0) * 1 if scores.ndim == 1 else scores.argmax(axis=1)]


class DualSvr(Dual):
    type, reach, _estimator_type = "linear-svr", "scores", "regressor"

    def __init__(
        self,
        C=1.0,
        epsilon=0.0,
        loss="epsilon_insensitive",
        fit_intercept=True,
        intercept_scaling=1,
    ):
        super().__init__(C, loss, fit_intercept, intercept_scaling)
        self.epsilon = epsilon

    def edges(self):
        return self.epsilon, self.epsilon

    def fit(self, X, y, sample_weight=None):
        weight = np.tile(np.ones(len(y)) if sample_weight is None else sample_weight, 2)
        sign = np.repeat([1.0, -1.0], len(y))
        target = sign * np.tile(y, 2) - np.repeat(self.edges(), len(y))
        return self.keep([self.solve(np.vstack([X, X]), sign, target, weight)])

    def predict(self, X):
        return self.scores(X)


class BiasLeftFree:
    mistake = "bias"

    def solve(self, X, sign, target, weight):
        """A constant this large costs next to nothing."""
        asked, self.intercept_scaling = self.intercept_scaling, 60
        v = super().solve(X, sign, target, weight)
        self.intercept_scaling = asked
        return np.r_[v[:-1], v[-1] * 60 / asked]


class NoBias:
    mistake = "bias"

    def constant(self):
        return 0


class AlwaysABias:
    mistake, shows_in = "bias", "no-bias"

    def constant(self):
        return self.intercept_scaling


class ScalingIgnored:
    mistake, shows_in = "bias", "*-scaling"

    def constant(self):
        return self.fit_intercept


class ScalingSquared:
    mistake, shows_in = "bias", "*-scaling"

    def constant(self):
        return super().constant() ** 2


class BiasNotScaledBack:
    mistake, shows_in = "bias", "*-scaling"

    def bias(self, weight):
        return weight


class AlwaysSquared:
    mistake, shows_in = "objective", "*loss*"

    def is_squared(self):
        return True


class NeverSquared:
    mistake, shows_in = "objective", "*loss*"

    def is_squared(self):
        return False


class HalfTheLoss:
    mistake = "C"

    def bounds(self, weight):
        return self.C * weight / 2


class MeanLoss:
    mistake = "C"

    def bounds(self, weight):
        return self.C * weight / len(weight) * (2 if self.type == "linear-svr" else 1)


class CSlightlyOff:
    mistake = "C"

    def bounds(self, weight):
        return self.C * weight * 1.05


class SampleWeightsIgnored:
    mistake, shows_in = "weights", "weights"

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y)


class WeightsNormalised:
    mistake, shows_in = "weights", "weights"

    def fit(self, X, y, sample_weight=None):
        weight = None if sample_weight is None else sample_weight / sample_weight.mean()
        return super().fit(X, y, weight)


class ClassWeightsIgnored(Dual):
    mistake, shows_in = "weights", "class-weights"

    def by_class(self, y):
        return np.ones(len(self.classes_))


class WeightsTheRest(Dual):
    mistake, shows_in = "weights", "weighted-rest"

    def row_weights(self, own, is_positive):
        return own


class FirstPositiveScoreWins(Dual):
    mistake, shows_in = "labels", "multiclass"

    def predict(self, X):
        if len(self.classes_) == 2:
            return super().predict(X)
        return self.classes_[(self.scores(X) > 0).argmax(axis=1)]


class TubeHalved(DualSvr):
    mistake = "epsilon"

    def edges(self):
        return self.epsilon / 2, self.epsilon / 2


class TubeIgnored(DualSvr):
    mistake = "epsilon"

    def edges(self):
        return 0, 0


class NoTubeMeansDefault(DualSvr):
    mistake, shows_in = "epsilon", "no-tube"

    def edges(self):
        return (self.epsilon or 0.1,) * 2


def _of_type(base):
    """The faults that suit this base, each as a class of its type."""
    faults = {
        name: own for name, own in globals().items() if "mistake" in getattr(own, "__dict__", ())
    }
    return {
        name: own if issubclass(own, Dual) else type(name, (own, base), {})
        for name, own in faults.items()
        if getattr(own, "type", base.type) == base.type
    }


FAULTY = {base.type: _of_type(base) for base in (Dual, DualSvr)}
SOUND = {
    "linear-svc": [Dual, LinearSVC(tol=1e-7), LinearSVC(tol=1e-7, loss="hinge")],
    "linear-svr": [DualSvr, LinearSVR(tol=1e-7)],
}
