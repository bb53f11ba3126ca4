"""Newton steps on a face of the box: an active-set method that lands on the optimum.

The face F is the set of β that may move. Its step d solves

    K_FF d + (each row's level) = r_F,    Σd = 0 in each group

through the Cholesky factor L of Aᵢⱼ = Kᵢⱼ + sᵢ + sⱼ + tᵢtⱼ + δ, where t is constant on a group. The
shifts s and t change nothing where those sums are 0, and make A definite if K is definite there.
The tiny diagonal δ makes a singular face's step very long, so that it runs into a bound. The length
of a step comes from K itself: W never falls, even where K is indefinite. A β that meets its bound
leaves the face; after a full step, the worst violator joins it. Either updates L in O(|F|²).
"""

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.compiling import compiled, compiled_part
from svm_verify.kernels.threads import spread
from svm_verify.kernels.tiles import cut

# δ, as a share of A's diagonal: just above the rounding of a pivot.
RIDGE = 2.0**-46
# How many rows may join a face before it is factored afresh.
GROWTH = 256
STRIP = 128


def newton(
    K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, group: NDArray[np.uint8],
    tol: float, work: float,
) -> bool:  # fmt: skip
    """Update β and r in place, and say whether the violation reached `tol`.

    `work` limits the entries of K that are read.
    """
    free = np.flatnonzero((lo < beta) & (beta < hi))
    capacity = min(len(r), len(free) + GROWTH)
    s, t = _shifts(K, group)
    L, face = np.empty((capacity, capacity)), np.resize(free, capacity)
    size = _factor(K, free, s, t, L)
    return _walk(K, r, beta, lo, hi, group, L, face, size, s, t, tol, work, np.empty((4, len(r))))


def _shifts(K: Floats, group: NDArray[np.uint8]) -> tuple[Floats, Floats]:
    """Move the origin of feature space to the shortest row, and add a feature for each group."""
    lengths = np.abs(K.diagonal())
    origin = lengths.argmin()
    constant = (lengths.sum() + np.abs(K[origin]).sum()) / len(K) or 1.0
    return (K[origin, origin] + constant) / 2 - K[origin], np.sqrt(constant) * group.astype(float)


def _factor(K: Floats, free: Indices, s: Floats, t: Floats, L: Floats) -> int:
    """Fill L, a strip of columns at a time, and return the number of rows factored.

    If A is not definite, that is fewer than all; the others may join later, as they violate.
    """
    for strip in cut(len(free), STRIP):
        rows, done = free[strip], L[strip, : strip.start]
        A = K[rows[:, None], rows] + s[rows, None] + s[rows] + t[rows, None] * t[rows]
        A.flat[:: len(rows) + 1] *= 1 + RIDGE
        try:
            L[strip, strip] = np.linalg.cholesky(A - done @ done.T)
        except np.linalg.LinAlgError:
            return int(strip.start)
        if strip.stop < len(free):
            _fill_below(K, free, s, t, L, strip)
    return len(free)


def _fill_below(K: Floats, free: Indices, s: Floats, t: Floats, L: Floats, strip: slice) -> None:
    below, others = L[strip.stop : len(free)], free[strip.stop :]
    done, inverse = L[strip, : strip.start], np.linalg.inv(L[strip, strip])
    columns, own = K[free[strip]], s[free[strip]]

    def fill(band: slice) -> None:
        A = columns.take(others[band], axis=1).T + s[others[band], None] + own
        A += t[others[band], None] * t[free[strip]]
        below[band, strip] = (A - below[band, : strip.start] @ done.T) @ inverse.T

    spread(fill, cut(len(others), 2 * STRIP))


@compiled
def _walk(
    K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, group: NDArray[np.uint8],
    L: Floats, face: Indices, size: int, s: Floats, t: Floats, tol: float, work: float,
    scratch: Floats,
) -> bool:  # fmt: skip
    d, pull, Kd, spare = scratch[0], scratch[1], scratch[2], scratch[3]
    while work > 0:
        work -= (size + 8) * len(r)
        if size > 1:
            levels = _levels(r, group, face, size)
            for a in range(size):
                pull[a] = r[face[a]] - levels[group[face[a]]]
            _direction(L, group, face, size, pull, d, Kd, spare)
            blocked = _step(K, r, beta, lo, hi, face, size, pull, d, Kd)
            if blocked >= 0:
                _leave(L, face, size, blocked, d, spare)
                size -= 1
                continue
        row = _worst_violator(r, beta, lo, hi, group, _levels(r, group, face, size), tol)
        if row < 0:
            return True
        is_new = True
        for a in range(size):
            is_new &= face[a] != row
        if is_new:
            if size == len(face):
                return False
            _join(K, L, face, size, row, s, t)
            size += 1
    return False


@compiled_part
def _forward(L: Floats, size: int, x: Floats) -> None:
    """x ← L⁻¹x."""
    for a in range(size):
        total = 0.0
        for c in range(a):
            total += L[a, c] * x[c]
        x[a] = (x[a] - total) / L[a, a]


@compiled_part
def _levels(r: Floats, group: NDArray[np.uint8], face: Indices, size: int) -> tuple[float, float]:
    """The r of each group's first row on the face, or −∞ if it has none there."""
    first = second = -np.inf
    for a in range(size - 1, -1, -1):
        if group[face[a]]:
            second = r[face[a]]
        else:
            first = r[face[a]]
    return first, second


@compiled_part
def _remove(x: Floats, along: Floats, size: int) -> None:
    """Make x orthogonal to `along`."""
    overlap = length = 0.0
    for a in range(size):
        overlap += along[a] * x[a]
        length += along[a] * along[a]
    if length > 0:
        for a in range(size):
            x[a] -= overlap / length * along[a]


@compiled_part
def _direction(
    L: Floats, group: NDArray[np.uint8], face: Indices, size: int, pull: Floats, d: Floats,
    first: Floats, second: Floats,
) -> None:  # fmt: skip
    """d ← A⁻¹(pull − levels), with the levels that make each group's Σd = 0."""
    seconds = 0
    for a in range(size):
        d[a], second[a] = pull[a], group[face[a]]
        first[a] = 1 - second[a]
        seconds += group[face[a]]
    _forward(L, size, d)
    _forward(L, size, first)
    _remove(d, first, size)
    if seconds:
        _forward(L, size, second)
        _remove(second, first, size)
        _remove(d, second, size)
    for a in range(size - 1, -1, -1):
        solved = d[a] / L[a, a]
        d[a] = solved
        for c in range(a):
            d[c] -= solved * L[a, c]
    for g in range(2):  # Rounding must not change the sums.
        for a in range(size):
            first[a] = group[face[a]] == g
        _remove(d, first, size)


@compiled_part
def _step(
    K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, face: Indices, size: int,
    pull: Floats, d: Floats, Kd: Floats,
) -> int:  # fmt: skip
    """Move along d as far as W rises. Return the place in the face that met a bound, or -1."""
    for k in range(len(r)):
        Kd[k] = 0.0
    for a in range(size):
        row, weight = K[face[a]], d[a]
        for k in range(len(r)):
            Kd[k] += weight * row[k]
    slope = curvature = 0.0
    for a in range(size):
        slope += d[a] * pull[a]
        curvature += d[a] * Kd[face[a]]
    if not slope > 0:
        return -1
    length, blocked = slope / curvature if curvature > 0 else np.inf, -1
    for a in range(size):
        i = face[a]
        room = ((hi[i] if d[a] > 0 else lo[i]) - beta[i]) / d[a]
        if d[a] != 0 and room <= length:
            length, blocked = room, a
    for a in range(size):
        i = face[a]
        moved = d[a] * np.inf if a == blocked else beta[i] + length * d[a]
        beta[i] = hi[i] if moved > hi[i] else lo[i] if moved < lo[i] else moved
    for k in range(len(r)):
        r[k] -= length * Kd[k]
    return blocked


@compiled_part
def _worst_violator(
    r: Floats, beta: Floats, lo: Floats, hi: Floats, group: NDArray[np.uint8],
    levels: tuple[float, float], tol: float,
) -> int:  # fmt: skip
    """The row furthest on the wrong side of its group's level, or -1 at the optimum."""
    worst, widest = -1, 2 * tol
    for g in range(2):
        rising, falling, highest, lowest = 0, 0, -np.inf, np.inf
        for k in range(len(r)):
            if group[k] == g:
                if r[k] > highest and beta[k] < hi[k]:
                    rising, highest = k, r[k]
                if r[k] < lowest and beta[k] > lo[k]:
                    falling, lowest = k, r[k]
        if highest - lowest > widest:
            widest = highest - lowest
            worst = rising if highest - levels[g] > levels[g] - lowest else falling
    return worst


@compiled_part
def _join(K: Floats, L: Floats, face: Indices, size: int, row: int, s: Floats, t: Floats) -> None:
    last = L[size]
    for a in range(size):
        last[a] = K[row, face[a]] + s[row] + s[face[a]] + t[row] * t[face[a]]
    _forward(L, size, last)
    pivot = whole = K[row, row] + 2 * s[row] + t[row] * t[row]
    for a in range(size):
        pivot -= last[a] * last[a]
    last[size] = np.sqrt(abs(pivot) + RIDGE * abs(whole))
    face[size] = row


@compiled_part
def _leave(L: Floats, face: Indices, size: int, place: int, cos: Floats, sin: Floats) -> None:
    """Delete a row of L, and rotate the rows below it back into a triangle."""
    for a in range(place, size - 1):
        face[a] = face[a + 1]
        old, new = L[a + 1], L[a]
        for c in range(place):
            new[c] = old[c]
        carried = old[place]
        for c in range(place, a):
            new[c] = cos[c] * carried + sin[c] * old[c + 1]
            carried = cos[c] * old[c + 1] - sin[c] * carried
        new[a] = np.sqrt(carried * carried + old[a + 1] * old[a + 1])
        cos[a], sin[a] = carried / new[a], old[a + 1] / new[a]
