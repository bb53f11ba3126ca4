"""Newton steps on a face of the box: an active-set method that lands on the optimum.

The face F is the set of β that may move. Its step d solves

    K_FF d + b·1 = r_F,    Σd = 0

through the Cholesky factor L of Aᵢⱼ = Kᵢⱼ + sᵢ + sⱼ + δ. The shifts s change nothing where Σd = 0,
and make A definite if K is definite there. The tiny diagonal δ makes a singular face's step very
long, so that it runs into a bound. The length of a step comes from K itself: W never falls, even
where K is indefinite. A β that meets its bound leaves the face; after a full step, the worst
violator joins it. Either updates L in O(|F|²).
"""

import numpy as np

from svm_verify.core.arrays import Floats, Indices
from svm_verify.kernels.threads import spread
from svm_verify.kernels.tiles import cut
from svm_verify.optimum.compiling import compiled, compiled_part

# δ, as a share of A's diagonal: just above the rounding of a pivot.
RIDGE = 2.0**-46
# How many rows may join a face before it is factored afresh.
GROWTH = 256
STRIP = 128


def newton(
    K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, tol: float, work: float
) -> bool:
    """Update β and r in place, and say whether the violation reached `tol`.

    `work` limits the entries of K that are read.
    """
    free = np.flatnonzero((lo < beta) & (beta < hi))
    capacity = min(len(r), len(free) + GROWTH)
    s = _shifts(K)
    L, face = np.empty((capacity, capacity)), np.resize(free, capacity)
    size = _factor(K, free, s, L)
    return _walk(K, r, beta, lo, hi, L, face, size, s, tol, work, np.empty((3, len(r))))


def _shifts(K: Floats) -> Floats:
    """Move the origin of feature space to the shortest row, and add a constant feature."""
    lengths = np.abs(K.diagonal())
    origin = lengths.argmin()
    constant = (lengths.sum() + np.abs(K[origin]).sum()) / len(K) or 1.0
    return (K[origin, origin] + constant) / 2 - K[origin]


def _factor(K: Floats, free: Indices, s: Floats, L: Floats) -> int:
    """Fill L, a strip of columns at a time, and return the number of rows factored.

    If A is not definite, that is fewer than all; the others may join later, as they violate.
    """
    for strip in cut(len(free), STRIP):
        rows, done = free[strip], L[strip, : strip.start]
        A = K[rows[:, None], rows] + s[rows, None] + s[rows]
        A.flat[:: len(rows) + 1] *= 1 + RIDGE
        try:
            L[strip, strip] = np.linalg.cholesky(A - done @ done.T)
        except np.linalg.LinAlgError:
            return int(strip.start)
        if strip.stop < len(free):
            _fill_below(K, free, s, L, strip)
    return len(free)


def _fill_below(K: Floats, free: Indices, s: Floats, L: Floats, strip: slice) -> None:
    below, others = L[strip.stop : len(free)], free[strip.stop :]
    done, inverse = L[strip, : strip.start], np.linalg.inv(L[strip, strip])
    columns, own = K[free[strip]], s[free[strip]]

    def fill(band: slice) -> None:
        A = columns.take(others[band], axis=1).T + s[others[band], None] + own
        below[band, strip] = (A - below[band, : strip.start] @ done.T) @ inverse.T

    spread(fill, cut(len(others), 2 * STRIP))


@compiled
def _walk(
    K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, L: Floats, face: Indices,
    size: int, s: Floats, tol: float, work: float, scratch: Floats,
) -> bool:  # fmt: skip
    d, ones, Kd = scratch[0], scratch[1], scratch[2]
    while work > 0:
        work -= (size + 8) * len(r)
        if size > 1:
            _direction(L, face, size, r, d, ones)
            blocked = _step(K, r, beta, lo, hi, face, size, d, Kd)
            if blocked >= 0:
                _leave(L, face, size, blocked, d, ones)
                size -= 1
                continue
        row = _worst_violator(r, beta, lo, hi, face, size, tol)
        if row < 0:
            return True
        is_new = True
        for a in range(size):
            is_new &= face[a] != row
        if is_new:
            if size == len(face):
                return False
            _join(K, L, face, size, row, s)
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
def _direction(L: Floats, face: Indices, size: int, r: Floats, d: Floats, ones: Floats) -> None:
    """d ← A⁻¹(r_F − b·1), with the b that makes Σd = 0."""
    for a in range(size):
        d[a], ones[a] = r[face[a]] - r[face[0]], 1.0
    _forward(L, size, d)
    _forward(L, size, ones)
    overlap = length = total = 0.0
    for a in range(size):
        overlap += ones[a] * d[a]
        length += ones[a] * ones[a]
    for a in range(size):
        d[a] -= overlap / length * ones[a]
    for a in range(size - 1, -1, -1):
        solved = d[a] / L[a, a]
        d[a] = solved
        total += solved
        for c in range(a):
            d[c] -= solved * L[a, c]
    for a in range(size):
        d[a] -= total / size


@compiled_part
def _step(
    K: Floats, r: Floats, beta: Floats, lo: Floats, hi: Floats, face: Indices, size: int,
    d: Floats, Kd: Floats,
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
        slope += d[a] * (r[face[a]] - r[face[0]])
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
    r: Floats, beta: Floats, lo: Floats, hi: Floats, face: Indices, size: int, tol: float
) -> int:
    """The row furthest on the wrong side of the face's b, or -1 at the optimum."""
    rising, falling, highest, lowest = 0, 0, -np.inf, np.inf
    for k in range(len(r)):
        if r[k] > highest and beta[k] < hi[k]:
            rising, highest = k, r[k]
        if r[k] < lowest and beta[k] > lo[k]:
            falling, lowest = k, r[k]
    if not highest - lowest > 2 * tol:
        return -1
    return rising if size == 0 or highest - r[face[0]] > r[face[0]] - lowest else falling


@compiled_part
def _join(K: Floats, L: Floats, face: Indices, size: int, row: int, s: Floats) -> None:
    last = L[size]
    for a in range(size):
        last[a] = K[row, face[a]] + s[row] + s[face[a]]
    _forward(L, size, last)
    pivot = whole = K[row, row] + 2 * s[row]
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
