"""Search for points on which a function is not a kernel."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np

from svm_verify.core.arrays import Floats, as_floats
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Result, Status, Verdict
from svm_verify.mercer.gram import refutation
from svm_verify.mercer.spectrum import try_spectrum
from svm_verify.mercer.waves import Grid, KernelMatrix, grids, try_waves
from svm_verify.tolerances.eigenvalues import batch_allowance

SIZES = (4, 12, 32)
FEATURES = (1, 2, 3, 8, 24)
# Nearest to 1 first, so that a witness has plain numbers.
SCALES = tuple(2.0**power for power in sorted(range(-14, 11, 2), key=lambda p: abs(p + 2)))
# Coordinates are whole numbers up to this, times a scale: exact in float32, and never so close
# together that their distance is lost to rounding.
LARGEST_COORDINATE = 8
# For each small lattice, the points along a side and the number of axes.
LATTICES = ((3, 3), (8, 2), (3, 4), (2, 7))
# Their spacings: four to each doubling, and still exact in float32.
SPACINGS = tuple(step * 2.0**power for power in range(-9, 1) for step in (16, 19, 23, 27))


def check_kernel(
    function: Callable[[Floats, Floats], Any],
    *,
    name: str = "the kernel",
    seed: int = 0,
    features: int | None = None,
    positive: bool = False,
) -> Result:
    """Search for a witness. `function` takes two points, or two matrices of points.

    `features` fixes their dimension, and `positive` keeps every coordinate above 0. Small sets of
    points come first, with their whole Gram matrices, then the large grids of `waves`, and in a
    fixed dimension the `spectrum`.
    """
    kernel = _matrix_function(function, features or 3)
    rng = np.random.default_rng(seed)
    doubt: Result | None = None
    shapes, overflowed = [], 0
    for points in _point_sets(rng, features, positive):
        K = kernel(points, points)
        if np.isinf(K).any():
            overflowed += 1
            continue
        shapes.append(points.shape)
        found = _undefined(name, points, K) if np.isnan(K).any() else refutation(name, K, points)
        if found is not None and found.verdict is Verdict.FAIL:
            return found
        doubt = found if doubt is None else doubt
    if not shapes:
        raise InputError(f"{name} is infinite on every set of points tried")
    _refuse_if_it_varies(name, kernel, _scattered(np.random.default_rng(seed), features, positive))
    screened = []
    for grid in grids(features):
        applies, found = try_waves(name, kernel, grid, rng)
        if found is not None and found.verdict is Verdict.FAIL:
            return found
        doubt = found if doubt is None else doubt
        screened += [grid] * applies
    if features and screened and (found := try_spectrum(name, kernel, features, rng)) is not None:
        if found.verdict is Verdict.FAIL:
            return found
        doubt = found if doubt is None else doubt
    return _passed(name, shapes, overflowed, screened, positive) if doubt is None else doubt


def _refuse_if_it_varies(name: str, kernel: KernelMatrix, sets: Iterator[Floats]) -> None:
    """A width or norm that is taken from the batch gives sound Gram matrices, but no one kernel."""
    for points in (own for own in sets if 2 < len(own) <= SIZES[0]):
        K = kernel(points, points)
        if np.isfinite(K).all() and (
            np.abs(kernel(points[:-1], points[1:]) - K[:-1, 1:]).max() > batch_allowance(K)
        ):
            raise InputError(
                f"{name} gives a pair another value beside other points, so it would train with "
                "one kernel and predict with another. Fix its width or norm outside the function"
            )


def _passed(
    name: str, shapes: list[tuple[int, ...]], overflowed: int, screened: list[Grid], positive: bool
) -> Result:
    """A pass, with notes that say how far the search went."""
    sizes, dimensions = zip(*shapes, strict=True)
    message = f"{len(shapes)} Gram matrices are symmetric and positive semidefinite within rounding"
    notes = [
        "This is evidence, not proof: other points could still refute it.",
        f"Covered: sets of up to {max(sizes)} points in {_span(dimensions)}"
        f"{', with positive coordinates' * positive}.",
    ]
    if screened:
        notes.append(
            f"Also covered: waves on grids of up to {max(grid.size for grid in screened):,} points "
            f"along up to {max(grid.axes for grid in screened)} axes, where its values depend on "
            "distance alone."
        )
    else:
        notes.append("Larger sets were not tried: that takes a function of distance alone.")
    if overflowed:
        notes.append(f"{overflowed} more sets were left out because the function overflowed.")
    return Result(name, Verdict.PASS, (Finding("mercer.psd", Status.PASS, message),), tuple(notes))


def _span(dimensions: tuple[int, ...]) -> str:
    low, high = min(dimensions), max(dimensions)
    return f"{low} to {high} dimensions" if low < high else f"dimension {low} only"


def _undefined(name: str, points: Floats, K: Floats) -> Result:
    x, z = points[np.argwhere(np.isnan(K))[0]].tolist()
    finding = Finding("mercer.defined", Status.INCONCLUSIVE, f"K({x}, {z}) is NaN")
    note = "If it is meant for positive coordinates only, say so with --positive."
    return Result(name, Verdict.INCONCLUSIVE, (finding,), (note,))


def _point_sets(rng: np.random.Generator, features: int | None, positive: bool) -> Iterator[Floats]:
    yield from _scattered(rng, features, positive)
    if not positive:
        yield from _with_zeros(rng, features)
    yield from _lattices(features)


def _with_zeros(rng: np.random.Generator, features: int | None) -> Iterator[Floats]:
    """Rows of counts and flags. None is all zero, where a cosine is undefined."""
    for dimension, values in product([features] if features else FEATURES, (2, LARGEST_COORDINATE)):
        shape = SIZES[-1], dimension
        points = np.unique(rng.integers(values, size=shape) * rng.integers(2, size=shape), axis=0)
        if len(points := points[points.any(axis=1)]) > 1:
            yield points.astype(np.float64)


def _lattices(features: int | None) -> Iterator[Floats]:
    """Evenly spaced points, which expose a fault at one wavelength that random points miss."""
    for side, axes in LATTICES:
        if (spare := (features or axes) - axes) >= 0:
            points = np.array(list(product(range(1, side + 1), repeat=axes)), np.float64)
            points = np.pad(points, [(0, 0), (0, spare)], constant_values=1)
            yield from (spacing * points for spacing in SPACINGS)


def _scattered(rng: np.random.Generator, features: int | None, positive: bool) -> Iterator[Floats]:
    for size, dimension, scale in product(SIZES, [features] if features else FEATURES, SCALES):
        points = rng.integers(1, LARGEST_COORDINATE + 1, (size, dimension))
        if not positive:
            points *= rng.choice([-1, 1], points.shape)
        yield np.unique(points, axis=0).astype(np.float64) * scale


def _matrix_function(function: Callable[[Floats, Floats], Any], features: int) -> KernelMatrix:
    """Wrap a function of two points, or of two matrices, so that it takes two matrices."""
    # Three different lengths, so that a function of two points cannot give this shape by chance.
    A, B = np.ones((features + 1, features)), np.ones((features + 2, features))
    try:
        with np.errstate(all="ignore"):
            takes_matrices = np.shape(function(A, B)) == (len(A), len(B))
    except Exception:
        takes_matrices = False

    def kernel(X: Floats, Z: Floats) -> Floats:
        try:
            with np.errstate(all="ignore"):
                if takes_matrices:
                    values = function(X.copy(), Z.copy())
                else:
                    values = [[function(x.copy(), z.copy()) for z in Z] for x in X]
            return as_floats(values, "a kernel's result").reshape(len(X), len(Z))
        except OverflowError:
            return np.full((len(X), len(Z)), np.inf)
        except Exception as error:
            raise InputError(
                f"the function failed on points of {X.shape[1]} features ({error!r}). It must "
                "take two points or two matrices A and B, of any lengths, and give len(A) × len(B) "
                "values for those; --features and --positive restrict the points"
            ) from error

    return kernel
