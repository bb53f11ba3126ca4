"""Solve the many problems of one task, such as the pairs of a hundred classes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from svm_verify.core.certificate import Certificate
from svm_verify.core.problem import Fit, Problem
from svm_verify.kernels.compiled_gaussians import CompiledGaussians
from svm_verify.kernels.threads import spread
from svm_verify.optimum.binary import solve_problem
from svm_verify.optimum.box import Box
from svm_verify.optimum.working_set import Survey
from svm_verify.tolerances.optimum import BOUND_RESIDUE, aim

# Batches repay the wait for their compiler from so many problems on, of up to so many rows.
FEWEST_PROBLEMS, LAZY_ROWS = 10, 3000
# A thread takes problems with about so many rows at a time, and so many batches make a wave.
BATCH_ROWS, WAVE = 4096, 16


def solve_problems(
    problems: Sequence[Problem], observe: Callable[[int, Survey], None] | None = None
) -> Iterator[Certificate]:
    """What `solve_problem` gives for each, in order. They must share their data and kernel."""
    shared = _shared_tiles(problems)
    mean = sum(len(problem.y) for problem in problems) // len(problems)
    step = 1 + BATCH_ROWS // mean
    for first in range(0, len(problems), WAVE * step):
        wave = problems[first : first + WAVE * step]
        found = (
            _solve_wave(shared, wave, step) if shared and len(problems) >= FEWEST_PROBLEMS else {}
        )
        for place, problem in enumerate(wave):
            best, is_done = found.get(place, (None, False))
            if best is None or not is_done:
                start = None if best is None else best.fit.beta
                observer = partial(observe, first + place) if observe else None
                best = solve_problem(problem, start, observer, shared)
            yield best


def _shared_tiles(problems: Sequence[Problem]) -> CompiledGaussians | None:
    kernel, data = problems[0].kernel, problems[0].data
    if len(problems) == 1 or kernel.name != "rbf":
        return None
    tiles = kernel.tiles(data, data)
    return tiles if isinstance(tiles, CompiledGaussians) else None


def _solve_wave(
    K: CompiledGaussians, wave: Sequence[Problem], step: int
) -> dict[int, tuple[Certificate, bool]]:
    found: dict[int, tuple[Certificate, bool]] = {}
    plain = [
        place
        for place, problem in enumerate(wave)
        if problem.sums == (0,) and problem.ridge is None and len(problem.y) <= LAZY_ROWS
    ]

    def solve(places: list[int]) -> None:
        found.update(zip(places, _solve_batch(K, [wave[place] for place in places]), strict=False))

    if plain:
        spread(solve, [plain[start : start + step] for start in range(0, len(plain), step)])
    return found


def _solve_batch(K: CompiledGaussians, problems: list[Problem]) -> list[tuple[Certificate, bool]]:
    """Each one's certificate, and whether it is as good as `solve_problem` would make it."""
    from svm_verify.optimum.lazy import Batch, improve_lazily

    rows, y, lo, hi = (
        np.concatenate([getattr(problem, name) for problem in problems])
        for name in ("data_rows", "y", "lo", "hi")
    )
    box, starts = Box.one_group(lo, hi), np.cumsum([0, *(len(problem.y) for problem in problems)])
    if box.is_hard or lo.max() > 0 or hi.min() < 0:
        return []
    highest, lowest, total = (
        partial(f.reduceat, indices=starts[:-1]) for f in (np.maximum, np.minimum, np.add)
    )
    scale = float((highest(y) - lowest(y)).min() / 2) or 1.0, float(np.abs(y).max())
    tol = aim(min(float(total(hi - lo).min()), scale[0]), *scale)
    beta, value, size = improve_lazily(K, Batch(starts, rows, y, box), tol)
    r, S = y - value, highest(size)
    low, high = highest(np.where(beta < hi, r, -np.inf)), lowest(np.where(beta > lo, r, np.inf))
    depth = np.minimum(hi - beta, beta - lo)
    is_clear = lowest(np.where(depth > 0, depth, np.inf)) > BOUND_RESIDUE * total(np.abs(beta))
    ends = zip(low.tolist(), high.tolist(), S.tolist(), is_clear.tolist(), strict=True)
    return [
        (
            Certificate(problem, Fit(beta[start:stop], (low + high) / 2), r[start:stop], S),
            is_clear and -np.inf < (low - high) / 2 <= 2 * aim(S, *scale),
        )
        for problem, (start, stop), (low, high, S, is_clear) in zip(
            problems, pairwise(starts.tolist()), ends, strict=True
        )
    ]
