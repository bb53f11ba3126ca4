"""Is it a kernel? Every Gram matrix of a kernel is symmetric and has vᵀKv ≥ 0 for all v."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from scipy.linalg import eigh

from svm_verify.core.arrays import Floats, Indices, as_floats, as_rows, dense
from svm_verify.core.errors import InputError
from svm_verify.core.findings import Finding, Result, Status, Verdict, within
from svm_verify.tolerances import eigenvalues

SIZES = (4, 12, 32)
FEATURES = (1, 2, 3, 8, 24)
# Nearest to 1 first, so that a witness has plain numbers.
SCALES = tuple(2.0**power for power in sorted(range(-14, 11, 2), key=lambda p: abs(p + 2)))
# Coordinates are whole numbers up to this, times a scale: exact in float32, and never so close
# together that their distance is lost to rounding.
GRID = 8
# Points along a side, and axes.
LATTICES = ((3, 3), (8, 2), (3, 4), (2, 7))
# Four to an octave, and still exact in float32.
SPACINGS = tuple(step * 2.0**power for power in range(-9, 1) for step in (16, 19, 23, 27))
LARGEST_GRAM = 10_000
LARGEST_PRUNED_WITNESS = 64


@dataclass(frozen=True)
class Witness:
    """Rows of a Gram matrix that no kernel could give. `v` is absent if they are asymmetric."""

    finding: Finding
    rows: Indices
    v: Floats | None = None


def check_kernel(
    function: Callable[[Floats, Floats], Any],
    *,
    name: str = "the kernel",
    seed: int = 0,
    features: int | None = None,
    positive: bool = False,
) -> Result:
    """Search for a witness. `function` takes two points, or two matrices of points.

    `features` fixes their dimension, and `positive` keeps every coordinate above 0.
    """
    gram = _gram_function(function, features or 3)
    doubt: Result | None = None
    checked = overflowed = 0
    for points in _point_sets(np.random.default_rng(seed), features, positive):
        K = gram(points)
        if np.isinf(K).any():
            overflowed += 1
        elif np.isnan(K).any():
            doubt = doubt or _undefined(name, points, K)
        else:
            checked += 1
            result = _judge(name, K, eigenvalues.units_lost(points), 0.0, points)
            if result.verdict is Verdict.FAIL:
                return result
            if doubt is None and result.verdict is Verdict.INCONCLUSIVE:
                doubt = result
    if doubt is not None:
        return doubt
    if not checked:
        raise InputError(f"{name} is infinite on every set of points tried")
    message = f"{checked} Gram matrices are symmetric and positive semidefinite within rounding"
    notes = ["This is evidence, not proof: other points could still refute it."]
    if overflowed:
        notes.append(f"{overflowed} more were left out because the function overflowed.")
    return Result(name, Verdict.PASS, (Finding("mercer.psd", Status.PASS, message),), tuple(notes))


def check_gram(matrix: Any, *, name: str = "the matrix") -> Result:
    """Check one Gram matrix, allowing for the digits that it was stored with."""
    K = dense(as_rows(matrix, name))
    if K.shape[0] != K.shape[1]:
        raise InputError(f"a Gram matrix is square, but {name} is {K.shape[0]} × {K.shape[1]}")
    if len(K) > LARGEST_GRAM:
        raise InputError(f"{name} has {len(K):,} rows; the limit is {LARGEST_GRAM:,}")
    return _judge(name, K, eigenvalues.UNITS_LOST_ON_UNKNOWN_POINTS, eigenvalues.storage_error(K))


def _judge(
    name: str, K: Floats, lost: float, stored: float, points: Floats | None = None
) -> Result:
    """Fail beyond any rounding that K may have met; pass within the rounding that it shows."""
    shown, possible, coarse = eigenvalues.entry_errors(K, lost, stored)
    lowest = _lowest_direction(K)
    witness = _witness(K, lowest, shown)
    if witness is None:
        value = float(lowest @ K @ lowest)
        message = f"symmetric, and its smallest eigenvalue is {value:.3g}"
        limit = eigenvalues.form_allowance(lowest, shown)
        note = "This is evidence, not proof, about the kernel: other points could still refute it."
        return Result(
            name, Verdict.PASS, (within("mercer.psd", max(0, -value), limit, message),), (note,)
        )
    if certain := _witness(K, lowest, possible):
        return _refuted(name, Verdict.FAIL, certain, K, points)
    excuse = "the few digits stored" if coarse else "float32 arithmetic"
    message = f"{witness.finding.message}; {excuse} could explain this"
    finding = replace(witness.finding, status=Status.INCONCLUSIVE, message=message)
    return _refuted(name, Verdict.INCONCLUSIVE, replace(witness, finding=finding), K, points)


def _lowest_direction(K: Floats) -> Floats:
    return eigh(K / 2 + K.T / 2, subset_by_index=(0, 0))[1][:, 0]


def _witness(K: Floats, lowest: Floats, error: float) -> Witness | None:
    """A small witness, if every entry of K may be off by `error` and there still is one."""
    skew = np.abs(K - K.T)
    i, j = np.unravel_index(skew.argmax(), K.shape)
    if skew[i, j] > 2 * error:
        message = f"not symmetric: K(x, z) = {K[i, j]:.9g} but K(z, x) = {K[j, i]:.9g}"
        return Witness(within("mercer.symmetry", skew[i, j], 2 * error, message), np.array([i, j]))
    heaviest = np.argsort(-np.abs(lowest))
    for power in range(len(K).bit_length() + 1):
        if witness := _negative_form(K, np.sort(heaviest[: 2**power]), error):
            return _pruned(K, witness, error)
    return None


def _negative_form(K: Floats, rows: Indices, error: float) -> Witness | None:
    block = K[np.ix_(rows, rows)]
    exact = _lowest_direction(block)
    exact /= exact[np.abs(exact).argmax()]
    for v in (exact.round(2), exact):
        value, limit = float(v @ block @ v), eigenvalues.form_allowance(v, error)
        if -value > limit:
            message = f"not positive semidefinite: vᵀKv = {value:.3g} for the witness below"
            return Witness(within("mercer.psd", -value, limit, message), rows, v)
    return None


def _pruned(K: Floats, witness: Witness, error: float) -> Witness:
    if len(witness.rows) <= LARGEST_PRUNED_WITNESS:
        for row in witness.rows:
            if len(rest := witness.rows[witness.rows != row]):
                witness = _negative_form(K, rest, error) or witness
    return witness


def _refuted(
    name: str, verdict: Verdict, witness: Witness, K: Floats, points: Floats | None
) -> Result:
    rows = witness.rows
    shown = {"rows": rows.tolist()} if points is None else {"points": points[rows].tolist()}
    if witness.v is not None:
        shown["v"] = witness.v.tolist()
    notes = tuple(f"witness {key}: {value}" for key, value in shown.items())
    if len(rows) <= LARGEST_PRUNED_WITNESS:
        shown["gram"] = K[np.ix_(rows, rows)].tolist()
    return Result(name, verdict, (witness.finding,), notes, {"witness": shown})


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
    for dimension, values in product([features] if features else FEATURES, (2, GRID)):
        shape = SIZES[-1], dimension
        points = np.unique(rng.integers(values, size=shape) * rng.integers(2, size=shape), axis=0)
        if len(points := points[points.any(axis=1)]) > 1:
            yield points.astype(np.float64)


def _lattices(features: int | None) -> Iterator[Floats]:
    """A function of distance fails at one frequency, which even spacing finds and chance misses."""
    for side, axes in LATTICES:
        if (spare := (features or axes) - axes) >= 0:
            points = np.array(list(product(range(1, side + 1), repeat=axes)), np.float64)
            points = np.pad(points, [(0, 0), (0, spare)], constant_values=1)
            yield from (spacing * points for spacing in SPACINGS)


def _scattered(rng: np.random.Generator, features: int | None, positive: bool) -> Iterator[Floats]:
    for size, dimension, scale in product(SIZES, [features] if features else FEATURES, SCALES):
        points = rng.integers(1, GRID + 1, (size, dimension))
        if not positive:
            points *= rng.choice([-1, 1], points.shape)
        yield np.unique(points, axis=0).astype(np.float64) * scale


def _gram_function(
    function: Callable[[Floats, Floats], Any], features: int
) -> Callable[[Floats], Floats]:
    # Three different lengths, so that a function of two points cannot give this shape by chance.
    A, B = np.ones((features + 1, features)), np.ones((features + 2, features))
    try:
        with np.errstate(all="ignore"):
            takes_matrices = np.shape(function(A, B)) == (len(A), len(B))
    except Exception:
        takes_matrices = False

    def gram(points: Floats) -> Floats:
        try:
            with np.errstate(all="ignore"):
                if takes_matrices:
                    values = function(points.copy(), points.copy())
                else:
                    values = [[function(x.copy(), z.copy()) for z in points] for x in points]
            return as_floats(values, "a kernel's result").reshape(len(points), len(points))
        except OverflowError:
            return np.full((len(points), len(points)), np.inf)
        except Exception as error:
            raise InputError(
                f"the function failed on points of {points.shape[1]} features ({error!r}). It must "
                "take two points or two matrices; --features and --positive restrict the points"
            ) from error

    return gram
