"""Faults of the other four types. One that extends a shared base is mixed into each type of it.

`only` limits that to the types named.
"""

import numpy as np

from support.zoo.types_base import EpsilonSvr, Machine, NuSvc, NuSvr, OneClass, Regressor

WITH_NU = ("nu-svc", "nu-svr", "one-class")


class RhoAdded(Machine):
    mistake = "bias"

    def publish(self):
        self.b_ = -self.b_
        super().publish()


class BiasOffByAHundredth(Machine):
    mistake = "bias"

    def publish(self):
        self.b_ = self.b_ + 0.01
        super().publish()


class LevelFromAllVectors(Machine):
    mistake = "bias"

    def solved(self, qp):
        beta = self.optimise(qp)
        r = qp.p - qp.K @ beta
        return beta, [r[group & (beta != 0)].mean() for group in qp.groups]


class LevelZeroWithoutFreeVectors(Machine):
    mistake, only, shows_in = "bias", ("epsilon-svr", "one-class"), "*-interval"

    def level(self, r, rise, fall):
        return super().level(r, rise, fall) if (rise & fall).any() else 0.0


class StopsAtATenth(Machine):
    mistake, stop = "stopped-early", 0.1


class CappedAtFortySteps(Machine):
    mistake, steps, shows_in = "stopped-early", 40, "large"


class WeightsIgnored(Machine):
    mistake, shows_in = "weights", "*-sample-weights"

    def bounds(self, y, weight):
        return super().bounds(y, np.ones(len(y)))


class NuTimesNRoundedDown(Machine):
    mistake, only = "nu", WITH_NU

    def fill(self, room, total):
        return room * (np.cumsum(room) <= max(total, room[0]))


class NuTimesNRoundedUp(Machine):
    mistake, only = "nu", WITH_NU

    def fill(self, room, total):
        return room * (np.cumsum(room) - room < total)


class NuOffByAPercent(Machine):
    mistake, only = "nu", WITH_NU

    def fill(self, room, total):
        return super().fill(room, 0.99 * total)


class SumFromRowsNotWeights(Machine):
    mistake, only, shows_in = "weights", WITH_NU, "*-sample-weights"

    def fill(self, room, total):
        return super().fill(room, total * (self.C or 1) / room.mean())


class NotDividedByTheMargin(NuSvc):
    mistake, reach = "coefficient", "scores"

    def rescaled(self, beta, bias, margin):
        return beta, bias


class BiasNotDivided(NuSvc):
    mistake = "bias"

    def rescaled(self, beta, bias, margin):
        return beta / margin, bias


class NuForEachClass(NuSvc):
    mistake = "nu"

    def shares(self, y, C):
        return [min(self.nu * C.sum(), 0.95 * C[y < 0].sum(), 0.95 * C[y > 0].sum())] * 2


class NuOfEachClassesOwnRows(NuSvc):
    mistake, shows_in = "equality", "*-unbalanced"

    def shares(self, y, C):
        return [self.nu * C[y < 0].sum(), self.nu * C[y > 0].sum()]


class NuTakenForC(NuSvc):
    mistake = "nu"

    def fit_pair(self, K, y, C):
        return super(NuSvc, self).fit_pair(K, y, self.nu * C)


class ScaledToSumToOne(OneClass):
    mistake, reach = "coefficient", "scores"

    def fit_pair(self, K, y, C):
        beta, bias = super().fit_pair(K, y, C)
        return beta / beta.sum(), bias / beta.sum()


class OneMinusNu(OneClass):
    mistake = "nu"

    def total(self, C):
        return (1 - self.nu) * C.sum()


class StartRoundedToNearest(OneClass):
    """The rest that it gives to one more row is then negative, and never mended."""

    mistake, shows_in = "clipping", "*-high-fraction"

    def fill(self, room, total):
        beta = room * (np.cumsum(room) - room / 2 <= total)
        beta[min(np.count_nonzero(beta), len(room) - 1)] += total - beta.sum()
        return beta

    def optimise(self, qp):
        start = self.start(qp)
        self.start = lambda qp: start
        stuck = {end: np.where(start < 0, start, getattr(qp, end)) for end in ("lo", "hi")}
        beta = super().optimise(qp._replace(**stuck))
        del self.start
        return beta


class OutliersArePositive(OneClass):
    mistake = "sign"

    def vote(self, scores):
        return -super().vote(scores)


class CentresItsRows(OneClass):
    mistake, shows_in = "scaling", "linear-*"

    def gram(self, A, B):
        centre = 0 if self.kernel == "precomputed" else self.X_.mean(axis=0)
        return super().gram(A - centre, B - centre)


class COffByAPercent(Regressor):
    mistake = "C"

    def bounds(self, y, weight):
        return 1.01 * super().bounds(y, weight)


class CDividedByRows(Regressor):
    mistake = "C"

    def bounds(self, y, weight):
        return super().bounds(y, weight) / len(y)


class TargetStandardised(Regressor):
    """As e1071 and kernlab do by default. C and epsilon are then in standard deviations."""

    mistake = "scaling"

    def fit_pair(self, K, y, C):
        beta, bias = super().fit_pair(K, (y - y.mean()) / y.std(), C)
        return beta * y.std(), bias * y.std() + y.mean()


class TargetCentredForGood(Regressor):
    mistake = "bias"

    def targets(self, y):
        return y - y.mean()


class TargetCastToInteger(Regressor):
    mistake = "data"

    def targets(self, y):
        return np.trunc(y)


class SquaredLoss(Regressor):
    mistake = "objective"

    def qp(self, K, y, C):
        qp = super().qp(K + np.diag(0.5 / C), y, C)
        return qp._replace(lo=1e3 * qp.lo, hi=1e3 * qp.hi)


class CoefficientsNegated(Regressor):
    mistake, reach = "sign", "coefficients"

    def publish(self):
        super().publish()
        self.dual_coef_ = -self.dual_coef_


class EpsilonIsTheWholeWidth(EpsilonSvr):
    mistake = "epsilon"

    def edges(self):
        return -self.epsilon / 2, self.epsilon / 2


class EpsilonIgnored(EpsilonSvr):
    mistake = "epsilon"

    def edges(self):
        return -0.1, 0.1


class EpsilonOffByAHundredth(EpsilonSvr):
    mistake = "epsilon"

    def edges(self):
        return -self.epsilon - 0.01, self.epsilon + 0.01


class ZeroEpsilonMeansDefault(EpsilonSvr):
    mistake, shows_in = "epsilon", "*-no-tube"

    def edges(self):
        return -(self.epsilon or 0.1), self.epsilon or 0.1


class TubeOnOneSide(EpsilonSvr):
    mistake = "epsilon"

    def edges(self):
        return -self.epsilon, 0


class BiasForgetsTheTube(EpsilonSvr):
    mistake = "bias"

    def bias_of(self, levels):
        return levels[0] + self.epsilon


class NuAndCExchanged(NuSvr):
    mistake = "C"

    def fit_pair(self, K, y, C):
        nu, self.nu = self.nu, min(self.C, 1)
        fitted = super().fit_pair(K, y, C * nu / self.C)
        self.nu = nu
        return fitted


class NuTakenForEpsilon(NuSvr):
    mistake = "nu"

    def edges(self):
        return -self.nu, self.nu

    equalities = Regressor.equalities


class BoxOfOne(NuSvr):
    """The sums are those of its C, but the bounds are those of C = 1."""

    mistake = "C"

    def qp(self, K, y, C):
        qp = super().qp(K, y, C)
        return qp._replace(lo=qp.lo / self.C, hi=qp.hi / self.C)


class NuForEachEdge(NuSvr):
    mistake = "nu"

    def total(self, C):
        return min(2 * self.nu, 1) * C.sum() / 2


class BiasFromOneEdge(NuSvr):
    mistake = "bias"

    def bias_of(self, levels):
        return levels[0]
