"""Classes in the styles that tutorials and small projects use, some right and some wrong.

They share one exact solver, so that they differ only in how they are called.
"""

from enum import Enum

import numpy as np
from sklearn.svm import SVC, SVR

from support.handwritten import solve


def distances(A, B):
    return ((A[:, None] - B) ** 2).sum(axis=2)


class Machine:
    """Solves with the matrix that `self.K` gives."""

    def fit(self, X, y):
        self.rows, self.signs = X, self.as_signs(y)
        self.alphas, self.b = solve(self.K(X, X), self.signs, self.C)

    def as_signs(self, y):
        return y

    def project(self, Z):
        return self.K(Z, self.rows) @ (self.alphas * self.signs) + self.b

    def predict(self, Z):
        return np.sign(self.project(Z))


class IfElse(Machine):
    """Any word but one means the RBF kernel."""

    def __init__(self, C=1.0, kernel="linear", gamma=0.5, max_passes=5):
        self.C, self.kernel, self.gamma = C, kernel, gamma

    def K(self, A, B):
        return A @ B.T if self.kernel == "linear" else np.exp(-self.gamma * distances(A, B))


class IfElseUnsquared(IfElse):
    def K(self, A, B):
        return A @ B.T if self.kernel == "linear" else np.exp(-self.gamma * distances(A, B) ** 0.5)


class Abbreviates(IfElse):
    def __init__(self, C=1.0, kernel="lin", gamma=0.5):
        super().__init__(C, kernel, gamma)

    def K(self, A, B):
        return np.exp(-self.gamma * distances(A, B)) if self.kernel == "RBF_kernel" else A @ B.T


class PrivateWord(IfElse):
    """Its word for the RBF kernel is one that nobody could guess."""

    def K(self, A, B):
        return np.exp(-self.gamma * distances(A, B)) if self.kernel == "bell" else A @ B.T


class TableOfLambdas(Machine):
    """Takes and gives 0/1. Its polynomial has neither gamma nor coef0."""

    def __init__(self, kernel="linear", C=1e4, degree=3, gamma=1):
        self.C = C
        self.K = {
            "poly": lambda A, B: (A @ B.T) ** degree,
            "rbf": lambda A, B: np.exp(-gamma * distances(A, B)),
            "linear": lambda A, B: A @ B.T,
        }[kernel]

    def as_signs(self, y):
        return 2 * y - 1

    def predict(self, Z):
        return (self.project(Z) > 0).astype(int)


class Polynomial(Machine):
    """(x·z + 1)^degree. Its gamma is the RBF kernel's alone."""

    def __init__(self, C=1.0, kernel="linear", degree=2, gamma=1.0):
        self.C, self.kernel, self.degree, self.gamma = C, kernel, degree, gamma

    def K(self, A, B):
        if self.kernel == "poly":
            return self.polynomial(A @ B.T)
        return np.exp(-self.gamma * distances(A, B)) if self.kernel == "rbf" else A @ B.T

    def polynomial(self, dot):
        return (dot + 1) ** self.degree


class PolynomialWithGamma(Polynomial):
    def polynomial(self, dot):
        return (self.gamma * dot) ** self.degree


class PolynomialIgnoresC(Polynomial):
    def fit(self, X, y):
        self.C = 1e4 if self.kernel == "poly" else self.C
        super().fit(X, y)

    def polynomial(self, dot):
        return dot**self.degree


class OddPolynomial(Polynomial):
    def polynomial(self, dot):
        return (dot + 0.5) ** self.degree


class TableIgnoresC(TableOfLambdas):
    def __init__(self, kernel="linear", C=1e4, degree=3, gamma=1):
        super().__init__(kernel, 1.0, degree, gamma)


class Kernels:
    def __init__(self, name, gamma, degree, coef0):
        self.name, self.gamma, self.degree, self.coef0 = name, gamma, degree, coef0

    def __call__(self, A, B):
        if self.name == "gaussian":
            return np.exp(-self.gamma * distances(A, B))
        if self.name == "polynomial":
            return (self.gamma * A @ B.T + self.coef0) ** self.degree
        if self.name == "laplacian":
            return np.exp(-self.gamma * np.abs(A[:, None] - B).sum(axis=2))
        return A @ B.T


class KernelsInAnotherClass(Machine):
    def __init__(self, kernel_type="gaussian", C=1, gamma=1, degree=3, coef0=0):
        self.C, self.K = C, Kernels(kernel_type, gamma, degree, coef0)


class DropsCoef0(KernelsInAnotherClass):
    def __init__(self, kernel_type="gaussian", C=1, gamma=1, degree=3, coef0=0):
        super().__init__(kernel_type, C, gamma, degree, 0)


class DefaultsToLaplacian(KernelsInAnotherClass):
    def __init__(self, kernel="laplacian", C=1, gamma=1):
        super().__init__(kernel, C, gamma)


class FixedWidth(Machine):
    def __init__(self, C=1.0, kernel="linear"):
        self.C, self.kernel = C, kernel

    def K(self, A, B):
        return np.exp(-distances(A, B) / 50) if self.kernel == "gaussian" else A @ B.T


class LinearWithoutGamma(Machine):
    factor = 1

    def __init__(self, C=1.0, gamma=None):
        self.C, self.gamma = C, gamma

    def K(self, A, B):
        return np.exp(-self.gamma * distances(A, B)) if self.gamma else self.factor * A @ B.T


class DoubledWithoutGamma(LinearWithoutGamma):
    factor = 2


class ChoosesItsGamma(LinearWithoutGamma):
    def K(self, A, B):
        return np.exp(-(self.gamma or 0.01) * distances(A, B))


class SuffixedWord(FixedWidth):
    def K(self, A, B):
        return {"linear": A @ B.T, "rbf_v2": np.exp(-distances(A, B))}[self.kernel]


class NamesItsWidth(Machine):
    def __init__(self, C=1.0, kernel="rbf", bandwidth=1.0):
        self.C, self.kernel, self.h = C, kernel, bandwidth

    def K(self, A, B):
        return A @ B.T if self.kernel == "linear" else np.exp(-distances(A, B) / self.h)


def dot(x, z):
    return np.dot(x, z)


def bell(x, z, sigma=2.0):
    return np.exp(-(np.linalg.norm(x - z) ** 2) / (2 * sigma**2))


def unsquared_bell(x, z):
    return np.exp(-np.linalg.norm(x - z))


class PairFunction(Machine):
    def __init__(self, kernel=dot, C=None):
        self.kernel, self.C = kernel, C

    def K(self, A, B):
        return np.array([[self.kernel(a, b) for b in B] for a in A])


class RightDefault(PairFunction):
    def __init__(self, kernel=bell, C=None):
        super().__init__(kernel, C)


class WrongDefault(PairFunction):
    def __init__(self, kernel=unsquared_bell, C=None):
        super().__init__(kernel, C)


class WrongDefaultBehindNone(PairFunction):
    def __init__(self, kernel_func=None, C=1.0):
        super().__init__(kernel_func or unsquared_bell, C)


class EitherLabels(IfElse):
    """Always answers ±1, which is right for whoever gives it ±1."""

    def as_signs(self, y):
        return np.where(y <= 0, -1, 1)


class EitherLabelsToZeroOne(EitherLabels):
    def predict(self, Z):
        return np.where(self.project(Z) > 0, 1, 0)


class ZeroOneToSigns(IfElse):
    def as_signs(self, y):
        return np.where(y == 0, -1, 1)


class SignsToZeroOne(IfElse):
    def as_signs(self, y):
        assert set(y) == {-1, 1}
        return y

    def predict(self, Z):
        return (self.project(Z) > 0).astype(int)


class ColumnOfLabels(IfElse):
    def as_signs(self, y):
        return y[:, 0]


class RowsInColumns(IfElse):
    def fit(self, X, y):
        super().fit(X.T, y)

    def predict(self, Z):
        return super().predict(Z.T)


class OneTable(IfElse):
    def __init__(self, table, C=1.0):
        super().__init__(C)
        self.table = table

    def fit(self):
        super().fit(self.table[:, 1:], self.table[:, 0])


class Classifies(IfElse):
    predict, classify = None, IfElse.predict


class Shape(Enum):
    FLAT, ROUND = 1, 2


class ChoosesByEnum(IfElse):
    def __init__(self, C=1.0, kernel=Shape.FLAT, gamma=1.0):
        super().__init__(C, "linear" if kernel is Shape.FLAT else "rbf", gamma)


class Misspells(IfElse):
    def __init__(self, C=1.0, kernal="rbf"):
        super().__init__(C, kernal)


class BuiltInKernel(Machine):
    def __init__(self, C=1.0):
        self.C = C

    def K(self, A, B):
        return np.exp(-distances(A, B))


class Lambda(Machine):
    def __init__(self, learning_rate=0.01, lambda_param=0.01):
        self.strength = lambda_param

    def K(self, A, B):
        return A @ B.T

    def fit(self, X, y):
        self.C = 1 / (self.strength * len(y))
        super().fit(X, y)


class ResolvesScale(IfElse):
    spread = staticmethod(np.var)

    def __init__(self, C=1.0, kernel="rbf", gamma="scale"):
        super().__init__(C, kernel)
        self.rule = gamma

    def fit(self, X, y):
        self.gamma = 1 / (X.shape[1] * self.spread(X)) if self.rule == "scale" else self.rule
        super().fit(X, y)


class ScaleByDeviation(ResolvesScale):
    spread = staticmethod(np.std)


class WrapsSVC:
    def __init__(self, C=1.0, kernel="rbf", gamma=1.0):
        self.inner = SVC(C=C, kernel=kernel, gamma=gamma, tol=1e-6)

    def fit(self, X, y):
        self.inner.fit(X, y)

    def predict(self, Z):
        return self.inner.predict(Z)


class Regresses(WrapsSVC):
    def __init__(self, C=1.0, kernel="rbf", gamma=1.0, epsilon=0.1):
        self.inner = SVR(C=C, kernel=kernel, gamma=gamma, epsilon=epsilon)


class EpsilonIsATolerance(IfElse):
    predict = IfElse.project

    def __init__(self, C=1.0, kernel="linear", gamma=1.0, epsilon=1e-3):
        super().__init__(C, kernel, gamma)


class LooksUpAMethod(Machine):
    """Its RBF kernel, whose word is only in a method's name, doubles gamma."""

    def __init__(self, C=1.0, kernel="linear", gamma=1.0):
        self.C, self.gamma, self.K = C, gamma, getattr(self, f"_{kernel}_kernel")

    def _linear_kernel(self, A, B):
        return A @ B.T

    def _gaussian_kernel(self, A, B):
        return np.exp(-2 * self.gamma * distances(A, B))


class StrictPrivateWord(PrivateWord):
    def fit(self, X, y):
        if self.kernel not in ("linear", "bell"):
            raise ValueError("unknown kernel")
        super().fit(X, y)


class NoneIsLinear(IfElse):
    factor = 1

    def __init__(self, C=1.0, kernel=None, gamma=1.0):
        super().__init__(C, kernel, gamma)

    def K(self, A, B):
        return self.factor * A @ B.T if self.kernel is None else super().K(A, B)


class NoneIsDoubled(NoneIsLinear):
    factor = 2


class GammaIsAStep(IfElse):
    def __init__(self, C=1.0, gamma=0.01):
        super().__init__(C)


class ChoosesByFlag(IfElse):
    def __init__(self, C=1.0, gamma=1.0, linear=True):
        super().__init__(C, "linear" if linear else "rbf", gamma)


class SolvesByGramMatrix(IfElse):
    """Has the word "precomputed" in its code, but offers no such kernel."""

    def fit(self, X, y):
        self.rows = X
        self.inner = SVC(C=self.C, kernel="precomputed", tol=1e-6).fit(self.K(X, X), y)

    def project(self, Z):
        return self.inner.decision_function(self.K(Z, self.rows))


class StrictByGramMatrix(SolvesByGramMatrix):
    def K(self, A, B):
        assert self.kernel in ("linear", "rbf")
        return super().K(A, B)


class TakesGramMatrix(SolvesByGramMatrix):
    def K(self, A, B):
        return A if self.kernel == "precomputed" else super().K(A, B)
