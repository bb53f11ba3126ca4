"""Refute a function of distance on grids far too large for a Gram matrix.

Many functions break only in high dimensions or on many close points: the spherical kernel needs
the 256 corners of a cube, and Wendland's functions far more. Take a grid with the same coordinates
on each axis, and a wave v that is a product of one factor for each axis. If K(x, z) is f(t), with
t the squared distance in steps, then vᵀKv = Σ w(t)·f(t). The weights w are a convolution of each
axis' own, so one value of f for each distance gives vᵀKv, however many points there are.
The function must therefore give equal values at equal distances. That is checked on every pair up
to 512 points, and on 16,384 pairs beyond.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.spatial.distance import cdist

from svm_verify.core.arrays import Floats, Indices, squared_norms
from svm_verify.core.findings import Result
from svm_verify.mercer.gram import graded_form, refutation
from svm_verify.tolerances import eigenvalues

KernelMatrix: TypeAlias = Callable[[Floats, Floats], Floats]

# Beyond this many points, vᵀKv is lost in the rounding of float64.
MOST_AXES = 36
MOST_POINTS = 2**MOST_AXES
MOST_DISTANCES = 9_000
# Points along a side where the user fixes the dimension, and sides with their axes where not.
SIDES = (4, 8, 16, 32, 48)
FINER_GRIDS = ((48, 1), (16, 2), (48, 2), (16, 6), (8, 8), (4, 12))
# Powers of two between which a grid's diagonal lies.
SMALLEST_POWER, LARGEST_POWER = -12, 14
LARGEST_CHECKED_WHOLE = 512
LARGEST_LISTED = 4096
WALK_STEPS = 96
SCATTERED_POINTS = 32
# Coordinates passed to the function in one call.
BATCH = 2**18


@dataclass(frozen=True)
class Grid:
    """`side` points along each of the first `axes` of the `features`. The others are constant."""

    side: int
    axes: int
    features: int

    @property
    def size(self) -> int:
        return int(self.side**self.axes)

    def points(self, steps: Indices, spacing: float) -> Floats:
        """The points that lie so many `steps` from the first. All coordinates are positive."""
        points = np.full((len(steps), self.features), spacing / 2)
        points[:, : self.axes] += steps * spacing
        return points

    def all_steps(self) -> Indices:
        return np.array(list(product(range(self.side), repeat=self.axes)))


class Waves(NamedTuple):
    """The waves tried on a grid, and what turns values of f into vᵀKv for each of them.

    `steps` leads to a point at each of the squared `distances` from the first. `factors`,
    `weights` and `masses` have a row for each wave: its factor at each coordinate, and the sums of
    vᵢvⱼ and of |vᵢvⱼ| over the pairs at each distance.
    """

    distances: Indices
    steps: Indices
    factors: Floats
    weights: Floats
    masses: Floats


def grids(features: int | None) -> list[Grid]:
    """Cubes in each dimension up to `features`, and finer grids, with the smallest first."""
    cubes = [(2, axes) for axes in range(2, min(features or MOST_AXES, MOST_AXES) + 1)]
    finer = [
        (side, axes)
        for side, axes in (product(SIDES, [features]) if features else FINER_GRIDS)
        if axes * (side - 1) ** 2 <= MOST_DISTANCES and side**axes <= MOST_POINTS
    ]
    found = (Grid(side, axes, features or axes) for side, axes in cubes + finer)
    return sorted(found, key=lambda grid: grid.size)


def try_waves(
    name: str, kernel: KernelMatrix, grid: Grid, rng: np.random.Generator
) -> tuple[bool, Result | None]:
    """Whether the function depends on distance alone on this grid, and a refutation if any."""
    waves = _waves(grid.side, grid.axes)
    spacings, values = _values(kernel, grid, waves.steps)
    if not len(spacings):
        return False, None
    norms = squared_norms(grid.points(waves.steps, 1.0)) + grid.features / 4
    errors = eigenvalues.distance_errors(values, waves.distances, norms, grid.features)
    forms = values @ waves.weights.T
    shown, possible = (error @ waves.masses.T for error in errors)
    # The spacing and wave to go on with: the most negative beside its rounding or, if none is
    # negative, any at which the function varies most.
    excess = next((-forms / limit for limit in (possible, shown) if (-forms > limit).any()), None)
    if excess is None:
        scale = int((np.ptp(values, axis=1) / errors[1].max(axis=1)).argmax())
        departure = _departure(kernel, grid, spacings[scale], values[scale], rng, thorough=False)
        return bool(departure <= errors[1][scale].max()), None
    scale, wave = best = divmod(int(excess.argmax()), excess.shape[1])
    for thorough in (False, True):
        departure = _departure(kernel, grid, spacings[scale], values[scale], rng, thorough)
        slack = eigenvalues.SAMPLING_MARGIN * departure * waves.masses[wave].sum()
        if not -forms[best] > shown[best] + slack:
            return False, _whole_gram_refutation(name, kernel, grid, spacings[scale])
    verdict, finding = graded_form(forms[best], shown[best] + slack, possible[best] + slack)
    notes, witness = _described(grid, float(spacings[scale]), waves.factors[wave])
    return True, Result(name, verdict, (finding,), notes, {"witness": witness})


def _whole_gram_refutation(
    name: str, kernel: KernelMatrix, grid: Grid, spacing: float
) -> Result | None:
    """Follow up a negative wave of a function that depends on more than distance."""
    if grid.size > LARGEST_CHECKED_WHOLE:
        return None
    points = grid.points(grid.all_steps(), spacing)
    K = kernel(points, points)
    return refutation(name, K, points) if np.isfinite(K).all() else None


@cache
def _waves(side: int, axes: int) -> Waves:
    """Cosines of each wavelength, faded towards the edges so that each has one frequency.

    The last has none. It finds a function that is negative on average, such as a kernel less a
    small constant.
    """
    position = np.arange(side) - (side - 1) / 2
    frequencies = np.linspace(np.pi, 0, side)[:, None]
    factors = np.cos(np.pi * position / (side + 1)) * np.cos(frequencies * np.arange(side))
    factors = (factors / np.abs(factors).max(axis=1, keepdims=True)).round(4)
    routes: dict[int, tuple[int, ...]] = {0: ()}
    for _ in range(axes):
        routes = {t + s * s: (*route, s) for t, route in routes.items() for s in range(side)}
    distances = np.array(sorted(routes))
    weights, masses = (_pair_sums(each, axes)[:, distances] for each in (factors, np.abs(factors)))
    return Waves(distances, np.array([routes[t] for t in distances]), factors, weights, masses)


def _pair_sums(factors: Floats, axes: int) -> Floats:
    """For each wave and each squared distance, the sum of vᵢvⱼ over the pairs at that distance."""
    count, side = factors.shape
    sums = np.ones((count, 1))
    for _ in range(axes):
        wider = np.zeros((count, sums.shape[1] + (side - 1) ** 2))
        for step in range(side):
            along = (factors[:, step:] * factors[:, : side - step]).sum(axis=1, keepdims=True)
            wider[:, step**2 : step**2 + sums.shape[1]] += (2 if step else 1) * along * sums
        sums = wider
    return sums


def _values(kernel: KernelMatrix, grid: Grid, steps: Indices) -> tuple[Floats, Floats]:
    """The spacings at which the function is finite, and its value at each distance for each."""
    # A cube has few waves, so its spacing must be tuned finely. All are exact in float32.
    mantissas = np.arange(8, 16) / 8 if grid.side == 2 else np.array([1.0, 1.5])
    powers = np.arange(SMALLEST_POWER, LARGEST_POWER) - int(np.log2(grid.side * grid.axes**0.5))
    spacings = np.outer(2.0**powers, mantissas).ravel()
    unit = grid.points(steps, 1.0)
    batches = np.array_split(unit, 1 + unit.size // BATCH)
    values = np.array(
        [np.hstack([kernel(h * unit[:1], h * batch)[0] for batch in batches]) for h in spacings]
    )
    # Larger values would overflow in our sums.
    usable = (np.abs(values) < 1e200).all(axis=1)
    return spacings[usable], values[usable]


def _departure(
    kernel: KernelMatrix,
    grid: Grid,
    spacing: float,
    values: Floats,
    rng: np.random.Generator,
    thorough: bool,
) -> float:
    """How far the function strays from `values` on other pairs of the grid at the same distances.

    A small grid is checked whole. Of a large one we take a random walk along every axis in turn,
    for near pairs, and scattered points, for far ones. Unless `thorough`, two rows are enough.
    """
    if grid.size <= LARGEST_CHECKED_WHOLE:
        steps = rng.permutation(grid.all_steps())
    else:
        axes = np.resize(rng.permutation(grid.axes), WALK_STEPS)
        moves = np.eye(grid.axes, dtype=np.intp)[axes] * rng.choice([-1, 1], (WALK_STEPS, 1))
        walk = (moves.cumsum(axis=0) + grid.side // 2) % grid.side
        steps = np.vstack([walk, rng.integers(grid.side, size=(SCATTERED_POINTS, grid.axes))])
    rows = steps if thorough else steps[:2]
    distances = _waves(grid.side, grid.axes).distances
    expected = values[distances.searchsorted(cdist(rows, steps, "sqeuclidean"))]
    actual = kernel(grid.points(rows, spacing), grid.points(steps, spacing))
    return float(np.abs(actual - expected).max())


def _described(
    grid: Grid, spacing: float, factors: Floats
) -> tuple[tuple[str, ...], dict[str, object]]:
    """The witness in words, and for JSON."""
    coordinates = ((np.arange(grid.side) + 0.5) * spacing).tolist()
    which = f"first {grid.axes}" if grid.axes < grid.features else str(grid.axes)
    notes = [
        f"witness points: all {grid.size:,} whose {which} coordinates are each one of {coordinates}"
        + f"; the others are {coordinates[0]}" * (grid.axes < grid.features),
        f"witness v: the product, over those coordinates, of {factors.tolist()} in the same order",
    ]
    if grid.size > LARGEST_CHECKED_WHOLE:
        notes.append(
            "vᵀKv was summed by distance: the function gave equal values at equal distances "
            f"on all {(WALK_STEPS + SCATTERED_POINTS) ** 2:,} pairs that were tried."
        )
    if grid.axes > 1:
        notes.append("It may still be a kernel in fewer dimensions: try yours with --features N.")
    witness: dict[str, object] = {
        "grid": {
            "features": grid.features,
            "axes": grid.axes,
            "coordinates": coordinates,
            "factors": factors.tolist(),
        }
    }
    if grid.size <= LARGEST_LISTED:
        steps = grid.all_steps()
        witness["points"] = grid.points(steps, spacing).tolist()
        witness["v"] = factors[steps].prod(axis=1).tolist()
    return tuple(notes), witness
