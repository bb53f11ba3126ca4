"""Gradient solvers in the shapes that tutorials give them: sound, slow, and with one slip each."""

import numpy as np


class Descent:
    """Steps on λ‖w‖² plus the mean hinge, for f = w·x − b. It shows only labels, w and b."""

    hinge, penalty, bias_sign, loss_sign = 1, 2, 1, 1

    def __init__(self, learning_rate=0.05, lambda_param=0.01, n_iters=1000):
        self.rate, self.strength, self.steps = learning_rate, lambda_param, n_iters

    def batches(self, count):
        return [slice(None)] * self.steps

    def fit(self, X, y):
        self.w, self.b = np.zeros(X.shape[1]), 0.0
        for rows in self.batches(len(y)):
            pull = y[rows] * (y[rows] * (X[rows] @ self.w - self.b) <= self.hinge)
            pull = self.loss_sign * pull / len(pull)
            self.w -= self.rate * (self.penalty * self.strength * self.w - pull @ X[rows])
            self.b -= self.rate * self.bias_sign * pull.sum()

    def predict(self, X):
        return np.where(X @ self.w > self.b, 1, -1)


class RowByRow(Descent):
    def __init__(self, lr=0.005, lam=0.01, epochs=80):
        super().__init__(lr, lam, epochs)

    def batches(self, count):
        return [slice(row, row + 1) for row in range(count)] * self.steps


class HalfThePenalty(Descent):
    """The other sound convention, λ/2·‖w‖²."""

    penalty = 1


def pegasos(X, y, *, C, seed, steps=4000, penalty=1):
    """Steps of 1/(λt) on random rows, with no bias."""
    strength, w = 1 / (C * len(y)), np.zeros(X.shape[1])
    for t, row in enumerate(np.random.default_rng(seed).integers(len(y), size=steps), 1):
        pull = y[row] * X[row] * (y[row] * (X[row] @ w) < 1)
        w += (pull - penalty * strength * w) / (strength * (t + 2))
    return {"w": w, "predict": lambda Z: np.sign(Z @ w)}


def pegasos_with_a_constant(X, y, *, C, seed):
    w = pegasos(np.c_[X, np.ones(len(y))], y, C=C, seed=seed)["w"]
    return {"w": w[:-1], "bias": w[-1]}


def logistic_descent(X, y, *, lam, rate=0.3, steps=300):
    """No SVM, though under λ‖w‖²/2 its w is within 2% of a hinge's under λ‖w‖²."""
    w, b = np.zeros(X.shape[1]), 0.0
    for _ in range(steps):
        pull = y / (1 + np.exp(y * (X @ w + b))) / len(y)
        w, b = w + rate * (pull @ X - lam * w), b + rate * pull.sum()
    return {"w": w, "bias": b}


def tube_descent(X, y, *, lam, epsilon, bias_sign=1):
    w, b = np.zeros(X.shape[1]), 0.0
    for t in range(1500):
        errors, rate = y - X @ w - b, 0.2 / (1 + t / 100)
        pull = np.sign(errors) * (abs(errors) > epsilon) / len(y)
        w, b = w + rate * (pull @ X - lam * w), b + rate * bias_sign * pull.sum()
    return {"w": w, "bias": b}


def slipped(kind, **changes):
    return type(kind.__name__, (kind,), changes)


SOUND = [Descent, RowByRow, HalfThePenalty, pegasos, pegasos_with_a_constant, tube_descent]
SLOW = [Descent(rate) for rate in (1e-6, 1e-4, 1e-3, 2e-3)]
# Each with words of its cause.
FAULTY = [
    *(
        (slipped(kind, **slip), cause)
        for kind in (Descent, RowByRow)
        for slip, cause in [
            ({"bias_sign": -1}, "gradient has the wrong sign"),
            ({"hinge": 0}, "hinge at 0"),
            ({"penalty": 0}, "penalty is missing"),
            ({"penalty": 4}, "penalty is doubled"),
            ({"loss_sign": -1}, "gradient negated"),
        ]
    ),
    (lambda X, y, *, C, seed: pegasos(X, y, C=C, seed=seed, penalty=2), "penalty is doubled"),
    (lambda X, y, *, C, seed: pegasos(X, y, C=C, seed=seed, penalty=0), "penalty is missing"),
    (
        lambda X, y, *, lam, epsilon: tube_descent(X, y, lam=lam, epsilon=epsilon, bias_sign=-1),
        "gradient has the wrong sign",
    ),
]
