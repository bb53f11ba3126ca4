"""One correct solver in the guises that hand-written code gives it, and a task to put to it."""

import numpy as np

from svm_reference.smo import Dual, smo
from svm_verify.core.evidence import Request
from svm_verify.formulations.tasks import make_task
from svm_verify.targets.session import open_target

_rng = np.random.default_rng(0)
Y = np.array([-1, 1] * 6)
X = _rng.normal(size=(12, 2)) + 0.6 * Y[:, None] + 1
PROBES = _rng.normal(size=(200, 2)) * 1.5 + 1
LINEAR = make_task(X, Y, C=2, kernel="linear")
RBF = make_task(X, Y, C=2, kernel="rbf", gamma=0.375)
THREE = make_task(X, np.arange(12) % 3, C=2, kernel="rbf", gamma=0.375)


def gram(A, B, kernel="rbf", gamma=0.375):
    if kernel == "linear":
        return A @ B.T
    return np.exp(-gamma * ((A[:, None] - B) ** 2).sum(axis=2))


def solve(K, y, C):
    """Unsigned multipliers, and the bias."""
    dual = Dual.of(K, np.asarray(y, float), np.full(len(y), float(C)))
    *_, last = smo(dual, tol=1e-10, max_steps=100_000)
    return np.abs(last.beta), last.bias


def right_answer(task):
    """Signed coefficients, the bias, and the scores of the probes."""
    alpha, b = solve(gram(X, X, task.kernel.name), Y, task.C)
    return alpha * Y, b, gram(PROBES, X, task.kernel.name) @ (alpha * Y) + b


def outcome_of(target, task=RBF, probes=PROBES, **request):
    with open_target(target, jobs=0) as session:
        return session.submit(Request(task, probes, 3, **request)).result()


def coefficients_by_row(evidence):
    beta = np.zeros(len(Y))
    beta[evidence.support] = evidence.coef[:, 0]
    return beta


class Plain:
    """Takes ±1, keeps `alpha` and `b`, and only predicts."""

    def __init__(self, C=1.0, kernel="rbf", gamma=1.0):
        self.C, self.kernel, self.gamma = C, kernel, gamma

    def gram(self, A, B):
        return gram(A, B, self.kernel, self.gamma)

    def fit(self, X, y):
        self.X, self.y = X, y
        self.alpha, self.b = solve(self.gram(X, X), y, self.C)

    def scores(self, Z):
        return self.gram(Z, self.X) @ (self.alpha * self.y) + self.b

    def predict(self, Z):
        return np.sign(self.scores(Z))
