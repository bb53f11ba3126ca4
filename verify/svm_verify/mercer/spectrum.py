"""Refute a function of distance by a wave that fills all of space.

Just past the last dimension in which it is a kernel, a function such as Askey's is negative only
along a wave too long and too fine for any grid. So take v(x) = cos(ω·x₁)·exp(−‖x‖²/s²), averaged
with its sine, at every point x of the d dimensions. For K(x, z) = f(‖x − z‖) and u = ω·‖x − z‖,

    ∬ v(x) K(x, z) v(z) dx dz  is a positive multiple of  ∫ f(u/ω) Ω(u) exp(−u²/2q²) u^(d−1) du,

where q = ω·s, and Ω(u) is the mean of cos(u·θ₁) over directions θ (Schoenberg, 1938). If that is
negative, so is vᵀKv on a fine enough grid. With u spaced evenly in its logarithm, one list of
values of f serves every ω. Without the cosine, Ω is 1: that finds a negative mean.
"""

import numpy as np
import scipy

from svm_verify.core.arrays import Floats
from svm_verify.core.findings import Result, Verdict
from svm_verify.mercer.gram import graded_form
from svm_verify.mercer.waves import KernelMatrix
from svm_verify.tolerances import eigenvalues

# Beyond this dimension, the integral is lost in rounding.
MOST_FEATURES = 12
# Distances to each doubling.
DISTANCES = 4096
# Powers of two between which the distances lie, and that of the least u.
SHORTEST, LONGEST, LEAST_U = -20, 16, -6
# q, the wave's length in radians, and how many times q past its peak the integrand is followed.
REACH, TAIL = 320.0, 8.0
# The integral is summed on this many interleaved sets of distances. Their spread bounds its error.
INTERLEAVED = 4
# Pairs of points on which the function must depend on distance alone.
PAIRS = 1024


def try_spectrum(
    name: str, kernel: KernelMatrix, features: int, rng: np.random.Generator
) -> Result | None:
    """A refutation, if the function is one of distance and some frequency has a negative weight."""
    if features > MOST_FEATURES:
        return None
    radii = 2.0 ** (np.arange(SHORTEST * DISTANCES, LONGEST * DISTANCES) / DISTANCES)
    values = _at_distances(kernel, radii, features)
    if not (np.abs(values) < 1e200).all():
        return None
    found = (
        _try_waves(name, kernel, radii, values, features, rng, oscillates)
        for oscillates in (True, False)
    )
    refutations = [result for result in found if result is not None]
    return min(refutations, key=lambda result: result.verdict is not Verdict.FAIL, default=None)


def _try_waves(
    name: str,
    kernel: KernelMatrix,
    radii: Floats,
    values: Floats,
    features: int,
    rng: np.random.Generator,
    oscillates: bool,
) -> Result | None:
    """Try each width of wave, given f's values at these distances."""
    u, weights = _weights(features, oscillates)

    def sums(numbers: Floats, weights: Floats) -> Floats:
        """The weighted sum at each frequency, from the highest down."""
        return np.asarray(scipy.signal.fftconvolve(numbers, weights[::-1], "valid"))

    sets = np.arange(len(u)) % INTERLEAVED
    parts = [sums(values, weights * (sets == one)) for one in range(INTERLEAVED)]
    forms, spread = np.sum(parts, axis=0), INTERLEAVED * np.ptp(parts, axis=0)
    # Values that vary faster than they are sampled make that sum noise, and so may the spread be.
    spread += sums(np.pad(np.abs(np.diff(values, 4)), 2, "edge"), np.abs(weights))
    # What lies before the least u is at most this, since a kernel is largest at distance 0.
    unseen = np.abs(values[:DISTANCES]).max() * weights[0] * DISTANCES / (features * np.log(2))
    errors = eigenvalues.distance_errors(values[None], radii**2, 4 * radii**2, features)
    shown, possible = (sums(own[0], np.abs(weights)) + spread + unseen for own in errors)
    limit = next((limit for limit in (possible, shown) if (-forms > limit).any()), None)
    if limit is None:
        return None
    best = int((-forms / limit).argmax())
    reached = radii[best : best + len(u)]
    departure = _departure(kernel, reached, np.abs(weights), features, rng)
    slack = eigenvalues.SAMPLING_MARGIN * departure
    if not -forms[best] > shown[best] + slack:
        return None
    verdict, finding = graded_form(forms[best], shown[best] + slack, possible[best] + slack)
    scale = float(u[0] / reached[0])
    frequency, width = scale * oscillates, REACH / scale
    notes = (
        f"witness points: all of {features}-dimensional space, or a fine enough grid of it",
        f"witness v: cos({frequency:.4g}·x₁)·exp(−‖x‖²/{width:.4g}²)",
        "vᵀKv was integrated by distance, with weights whose sizes sum to 1.",
    )
    wave = {"features": features, "frequency": frequency, "width": width}
    return Result(name, verdict, (finding,), notes, {"witness": {"wave": wave}})


def _weights(features: int, oscillates: bool) -> tuple[Floats, Floats]:
    """The values of u, and the weight of f at each. Their sizes sum to 1."""
    largest = np.log2(REACH * (features**0.5 + TAIL))
    u = 2.0 ** np.arange(LEAST_U, largest, 1 / DISTANCES)
    weights = scipy.special.hyp0f1(features / 2, -(u**2) / 4 * oscillates)
    weights *= np.exp(-((u / REACH) ** 2) / 2) * u**features
    return u, weights / np.abs(weights).sum()


def _at_distances(kernel: KernelMatrix, radii: Floats, features: int) -> Floats:
    """f at each distance along the first axis. The two points are as near to 0 as that allows."""
    values = []
    for own in np.array_split(radii, 1 + len(radii) // DISTANCES):
        start = np.full((1, features), own[0] / features)
        values.append(kernel(start, start + np.outer(own, np.eye(1, features)))[0])
    return np.concatenate(values)


def _departure(
    kernel: KernelMatrix,
    radii: Floats,
    masses: Floats,
    features: int,
    rng: np.random.Generator,
) -> float:
    """How far other pairs at these distances, in any place and direction, could move the sum."""
    chosen, gaps = np.linspace(0, len(radii) - 1, PAIRS).astype(int), []
    for radius in radii[chosen]:
        direction = rng.normal(size=features)
        start = np.full((1, features), radius / features)
        other = radius * rng.uniform(1, 2, (1, features))
        along = kernel(start, start + radius * np.eye(1, features))
        gaps.append(along - kernel(other, other + radius * direction / np.linalg.norm(direction)))
    return float(np.abs(np.ravel(gaps)) @ masses[chosen] * len(radii) / len(chosen))
