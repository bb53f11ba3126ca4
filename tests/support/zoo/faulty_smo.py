"""Faults inside SMO: in its constraints, and in when it stops."""

import numpy as np

from support.zoo.base import Smo, bias_interval, movable


class WrongClipEnds(Smo):
    mistake = "clipping"

    steps = 3000

    def moves(self, wanted, room_i, room_j):
        return super().moves(wanted, room_i, np.inf)


class PartnerNotMovedAfterClip(Smo):
    mistake = "equality"

    steps = 3000

    def moves(self, wanted, room_i, room_j):
        return min(wanted, room_i), min(wanted, room_j)


class UnbalancedStart(Smo):
    mistake = "equality"

    steps = 3000

    def start(self, y, C):
        return y * np.minimum(C, 1) / 10


class SilentStepCap(Smo):
    mistake = "stopped-early"

    steps = 1000


class StopsTenTimesTooSoon(Smo):
    mistake = "stopped-early"

    stop = 2e-2


class StopsAfterOneQuietSweep(Smo):
    mistake = "stopped-early"

    steps = 3000

    def pair(self, r, beta, y, C):
        rise, fall = movable(beta, y, C)
        partner = np.random.randint(len(y), size=len(y))  # noqa: NPY002
        useful = np.flatnonzero(rise & fall[partner] & (r - r[partner] > self.stop))
        return (useful[0], partner[useful[0]]) if len(useful) else None


class NoFallbackPartner(Smo):
    mistake = "stopped-early"

    steps = 3000

    def pair(self, r, beta, y, C):
        pair = super().pair(r, beta, y, C)
        return pair if pair and movable(beta, y, C)[1][r.argmin()] else None


class DriftingErrorCache(Smo):
    mistake = "stopped-early"

    steps = 3000

    def updated(self, r, change):
        return (r - change).astype(np.float16).astype(float)


class StopsOnceMarginsReachOne(Smo):
    mistake = "stopped-early"

    def pair(self, r, beta, y, C):
        bias = np.mean(bias_interval(r, beta, y, C))
        if beta.any() and (y * (r - bias) <= 0).all():
            return None
        return super().pair(r, beta, y, C)

    def bias(self, r, beta, y, C):
        return np.mean(bias_interval(r, beta, y, C))


class GivesUpOnFlatPair(Smo):
    mistake = "stopped-early"

    steps = 20_000

    def curvature(self, K, i, j):
        eta = K[i, i] + K[j, j] - 2 * K[i, j]
        return eta if eta > 1e-12 else np.inf


class HangsOnFlatPair(GivesUpOnFlatPair):
    mistake = "stopped-early"

    steps = 10**18
