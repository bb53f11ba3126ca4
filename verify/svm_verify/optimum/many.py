"""Solve the many problems of one task, such as the pairs of a hundred classes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.certificate import Certificate
from svm_verify.core.problem import Fit, Problem
from svm_verify.kernels.compiled_gaussians import CompiledGaussians
from svm_verify.kernels.threads import gathered
from svm_verify.optimum.binary import solve_problem
from svm_verify.optimum.box import Batch, Box
from svm_verify.optimum.gram import improve
from svm_verify.optimum.margin import NoMargin, in_model_units
from svm_verify.optimum.working_set import Survey
from svm_verify.tolerances.optimum import BOUND_RESIDUE, PLAIN_SIZE, aim

# Batches repay the wait for their compiler from so many problems on, of up to so many rows.
FEWEST_PROBLEMS, LAZY_ROWS = 10, 3000
# A thread takes problems with about so many rows at a time, and so many batches make a wave.
BATCH_ROWS, WAVE = 8192, 16
# The most rows whose whole Gram matrix is held for the problems to share: 256 MiB.
STORED_ROWS = 5792
# Without the compiler, so many problems on so few rows in all still repay certifying them together.
MANY_PROBLEMS, FEW_ROWS = 100, 1024

# A certificate that is as good as `solve_problem` would make it, or else a β to go on from.
Attempt = Certificate | Floats | None


class _Improver(NamedTuple):
    """`improve(K, batch, tol)` gives β, with Kβ and its size."""

    improve: Callable[[Any, Batch, float], tuple[Floats, Floats, Floats]]
    K: CompiledGaussians | Floats


def solve_problems(
    problems: Sequence[Problem],
    observe: Callable[[int, Survey], None] | None = None,
    *,
    compiling: bool = False,
) -> Iterator[Certificate]:
    """What `solve_problem` gives for each, in order. They must share their data and kernel."""
    shared = _shared_tiles(problems)
    improver = _improver(problems, shared, compiling)
    mean = sum(len(problem.y) for problem in problems) // len(problems)
    step = 1 + min(BATCH_ROWS // mean, len(problems) // WAVE)
    for first in range(0, len(problems), WAVE * step):
        wave = problems[first : first + WAVE * step]
        batches = [wave[start : start + step] for start in range(0, len(wave), step)]
        attempts = (
            gathered(partial(_attempt, improver), batches) if improver else [[None] * len(wave)]
        )
        for place, attempt in enumerate(chain(*attempts), first):
            if not isinstance(attempt, Certificate):
                observer = partial(observe, place) if observe else None
                attempt = solve_problem(problems[place], attempt, observer, shared)
            yield attempt


def _shared_tiles(problems: Sequence[Problem]) -> CompiledGaussians | None:
    kernel, data = problems[0].kernel, problems[0].data
    if len(problems) == 1 or kernel.name != "rbf":
        return None
    tiles = kernel.tiles(data, data)
    return tiles if isinstance(tiles, CompiledGaussians) else None


def _improver(
    problems: Sequence[Problem], shared: CompiledGaussians | None, compiling: bool
) -> _Improver | None:
    """How to solve these problems in batches, if that suits them.

    Each class's own block is in many pairs, so the whole Gram matrix has half their kernel values.
    """
    first, data = problems[0], problems[0].data
    has_plain_sums = first.sums == (0,) or first.per_margin
    if len(problems) < FEWEST_PROBLEMS or first.ridge is not None or not has_plain_sums:
        return None
    if shared or (compiling and data.shape[0] <= STORED_ROWS):
        from svm_verify.optimum.lazy import improve_lazily

        return _Improver(improve_lazily, shared or first.kernel.matrix(data, data))
    if len(problems) >= MANY_PROBLEMS and data.shape[0] <= FEW_ROWS and not first.per_margin:
        return _Improver(_improve_each, first.kernel.matrix(data, data))
    return None


def _improve_each(K: Floats, batch: Batch, tol: float) -> tuple[Floats, Floats, Floats]:
    """Solve a batch whose sums are 0, with no compiled loop but those that one problem needs."""
    r, (beta, value, size) = batch.y.copy(), np.zeros((3, len(batch.y)))
    for own in starmap(slice, pairwise(batch.starts.tolist())):
        gram = K[batch.rows[own, None], batch.rows[own]]
        improve(gram, r[own], beta[own], batch.box.part(own), tol)
        value[own], size[own] = gram @ beta[own], np.abs(gram) @ np.abs(beta[own])
    return beta, value, size


def _attempt(improver: _Improver, problems: Sequence[Problem]) -> list[Attempt]:
    small = [problem for problem in problems if len(problem.y) <= LAZY_ROWS]
    found = dict(zip(small, _solve_batch(improver, small), strict=False)) if small else {}
    return [found.get(problem) for problem in problems]


def _solve_batch(improver: _Improver, problems: list[Problem]) -> Iterator[Attempt]:
    """An attempt at each problem, or at none. A nu-SVC is solved as `margin` describes."""
    rows = np.concatenate([problem.data_rows for problem in problems])
    labels = np.concatenate([problem.y for problem in problems])
    lo = np.concatenate([problem.lo for problem in problems])
    hi = np.concatenate([problem.hi for problem in problems])
    box, starts = Box.one_group(lo, hi), np.cumsum([0, *(len(problem.y) for problem in problems)])
    if box.is_hard:
        return
    highest, lowest, total = (
        partial(f.reduceat, indices=starts[:-1]) for f in (np.maximum, np.minimum, np.add)
    )
    if per_margin := problems[0].per_margin:
        y, box = np.zeros(len(rows)), Box(lo, hi, (labels > 0).astype(np.uint8), 2)
        totals = np.outer([problem.sums[1] for problem in problems], [-0.5, 0.5])
        tol = aim(1.0, 1.0, 1.0)
    else:
        y, totals = labels, np.zeros((len(problems), 1))
        tol = aim(float(total(hi - lo).min()), 1.0, 1.0)
    beta, value, size = improver.improve(improver.K, Batch(starts, rows, y, box, totals), tol)

    r, S = y - value, highest(size)
    members = [box.group == group for group in range(box.groups)]
    low = np.array([highest(np.where((beta < hi) & own, r, -np.inf)) for own in members])
    high = np.array([lowest(np.where((beta > lo) & own, r, np.inf)) for own in members])
    largest_S = PLAIN_SIZE if isinstance(improver.K, np.ndarray) else np.inf
    depth = np.minimum(hi - beta, beta - lo)
    is_clear = lowest(np.where(depth > 0, depth, np.inf)) > BOUND_RESIDUE * total(np.abs(beta))
    is_clear &= np.isfinite(low - high).all(axis=0) & (S < largest_S)
    with np.errstate(invalid="ignore"):
        levels, violation = (low + high) / 2, (low - high).max(axis=0) / 2
        bias, tube = (levels[-1] + levels[0]) / 2, (levels[-1] - levels[0]) / 2
    figures = starts[:-1], starts[1:], is_clear, violation, bias, tube, S, low[0], high[0]
    for problem, *own in zip(problems, *(figure.tolist() for figure in figures), strict=True):
        start, stop, is_done, left, b, width, largest, *interval = own
        fit, unit = Fit(beta[start:stop], b, width), -width if per_margin else 1.0
        attempt: Attempt = fit.beta
        if is_done and left <= 2 * aim(largest, unit, unit, unit):
            found = Certificate(problem, fit, r[start:stop], largest)
            if not per_margin:
                attempt = found.knowing((interval[0], interval[1]), largest + 1.0)
            else:
                with suppress(NoMargin):  # `solve_problem` raises it in its turn.
                    attempt = in_model_units(problem, found)
        yield attempt
