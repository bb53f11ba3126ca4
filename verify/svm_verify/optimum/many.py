"""Solve the many problems of one task, such as the pairs of a hundred classes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.certificate import Certificate
from svm_verify.core.problem import Fit, Problem
from svm_verify.kernels.compiled_gaussians import CompiledGaussians
from svm_verify.kernels.threads import gathered
from svm_verify.optimum.binary import solve_problem
from svm_verify.optimum.box import Box
from svm_verify.optimum.margin import NoMargin, in_model_units
from svm_verify.optimum.working_set import Survey
from svm_verify.tolerances.optimum import BOUND_RESIDUE, PLAIN_SIZE, aim

# Batches repay the wait for their compiler from so many problems on, of up to so many rows.
FEWEST_PROBLEMS, LAZY_ROWS = 10, 3000
# A thread takes problems with about so many rows at a time, and so many batches make a wave.
BATCH_ROWS, WAVE = 8192, 16
# The most rows whose whole Gram matrix is held for the problems to share: 256 MiB.
STORED_ROWS = 5792

# A certificate that is as good as `solve_problem` would make it, or else a β to go on from.
Attempt = Certificate | Floats | None


def solve_problems(
    problems: Sequence[Problem],
    observe: Callable[[int, Survey], None] | None = None,
    *,
    compiling: bool = False,
) -> Iterator[Certificate]:
    """What `solve_problem` gives for each, in order. They must share their data and kernel."""
    shared = _shared_tiles(problems)
    K: CompiledGaussians | Floats | None = None
    if len(problems) >= FEWEST_PROBLEMS and _suits_batches(problems[0]):
        K = shared or (_whole_gram(problems[0]) if compiling else None)
    mean = sum(len(problem.y) for problem in problems) // len(problems)
    step = 1 + min(BATCH_ROWS // mean, len(problems) // WAVE)
    for first in range(0, len(problems), WAVE * step):
        wave = problems[first : first + WAVE * step]
        batches = [wave[start : start + step] for start in range(0, len(wave), step)]
        attempts = (
            gathered(partial(_attempt, K), batches) if K is not None else [[None] * len(wave)]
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


def _suits_batches(problem: Problem) -> bool:
    return problem.ridge is None and (problem.sums == (0,) or problem.per_margin)


def _whole_gram(problem: Problem) -> Floats | None:
    """Each class's own block is in many pairs, so this takes half as many kernel values as they."""
    data = problem.data
    return problem.kernel.matrix(data, data) if data.shape[0] <= STORED_ROWS else None


def _attempt(K: CompiledGaussians | Floats, problems: Sequence[Problem]) -> list[Attempt]:
    small = [problem for problem in problems if len(problem.y) <= LAZY_ROWS]
    found = dict(zip(small, _solve_batch(K, small), strict=False)) if small else {}
    return [found.get(problem) for problem in problems]


def _solve_batch(K: CompiledGaussians | Floats, problems: list[Problem]) -> Iterator[Attempt]:
    """An attempt at each problem, or at none. A nu-SVC is solved as `margin` describes."""
    from svm_verify.optimum.lazy import Batch, improve_lazily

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
    beta, value, size = improve_lazily(K, Batch(starts, rows, y, box, totals), tol)

    r, S = y - value, highest(size)
    members = [box.group == group for group in range(box.groups)]
    low = np.array([highest(np.where((beta < hi) & own, r, -np.inf)) for own in members])
    high = np.array([lowest(np.where((beta > lo) & own, r, np.inf)) for own in members])
    largest_S = PLAIN_SIZE if isinstance(K, np.ndarray) else np.inf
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
