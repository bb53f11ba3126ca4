"""Where the scores of any fit with V ≤ T can lie, given only the optimum.

Such a fit is the exact optimum for labels moved by some δ, |δ| ≤ T. Write Δ for fit minus
optimum. For any anchor rows and weights a(z) that sum to 1,

    |Δf(z)| ≤ Σ |aᵢ(z)| |Δf(xᵢ)| + ‖Δw‖ ‖φ(z) − Σ aᵢ(z) φ(xᵢ)‖

If the free set F cannot change, it anchors exactly: |Δf(xᵢ)| ≤ T, the second term vanishes, and
the bound is T·Λ(z) with Λ = Σ|aᵢ|. Otherwise `_drift` bounds both terms. docs/verdict.md has the
derivation.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.certificate import Certificate, measure
from svm_verify.core.problem import Problem
from svm_verify.kernels.kernel import BLOCK_ENTRIES
from svm_verify.tolerances.bar import FLOAT64_UNIT, Bar, rounding
from svm_verify.tolerances.envelopes import AT_BOUND_SHARE

# The work grows as the cube of this.
MOST_ANCHORS = 2000
DRIFT_ROUNDS = 4


class _Anchors:
    """The weights a(z) that bring Σ aᵢ φ(xᵢ) nearest to φ(z): [K 1; 1ᵀ 0] [a; μ] = [k(z); 1]."""

    def __init__(self, problem: Problem, rows: Indices) -> None:
        self.problem, self.rows = problem, rows
        system = np.ones((len(rows) + 1, len(rows) + 1))
        system[:-1, :-1] = _gram(problem, rows)
        system[-1, -1] = 0
        self._inverse = np.linalg.inv(system)

    @property
    def sensitivity(self) -> Floats:
        """|∂βᵢ/∂δⱼ| among these rows, while they alone are free."""
        return np.abs(self._inverse[:-1, :-1])

    def reach(self, Z: Rows, slack: Floats | float, drift: float = 0.0) -> Floats:
        """Σ |aᵢ| slackᵢ + drift · ‖φ(z) − Σ aᵢ φ(xᵢ)‖ for each row z."""
        kernel, step = self.problem.kernel, BLOCK_ENTRIES // len(self.rows)
        reach = np.empty(Z.shape[0])
        for start in range(0, Z.shape[0], step):
            block = slice(start, start + step)
            k = kernel.matrix(Z[block], self.problem.X, self.rows)
            k = np.column_stack([k, np.ones(len(k))])
            a = k @ self._inverse
            reach[block] = (np.abs(a[:, :-1]) * slack).sum(axis=1)
            if drift:
                squared_distance = kernel.diagonal(Z[block]) - (a * k).sum(axis=1)
                reach[block] += drift * np.sqrt(np.abs(squared_distance))
        return reach


@dataclass(frozen=True, eq=False)
class Envelope:
    """For one offset t within `shift`, |f(z) − f*(z) − t| ≤ radius(z) at every z.

    `shift` is (0, 0) unless the bias is an interval. Without `anchors`, nothing is known.
    """

    anchors: _Anchors | None = None
    slack: Floats | float = 0.0
    drift: float = 0.0
    shift: tuple[float, float] = (0.0, 0.0)

    @property
    def stable(self) -> bool:
        """Whether the free set cannot change. The bound is then attained."""
        return self.anchors is not None and not self.drift

    def radius(self, Z: Rows) -> Floats:
        if self.anchors is None:
            return np.full(Z.shape[0], np.inf)
        return self.anchors.reach(Z, self.slack, self.drift)


def envelope_of(optimum: Certificate, bar: Bar) -> Envelope:
    """The attained bound where the free set is stable, and a looser valid one elsewhere."""
    T = level_of(optimum, bar)
    envelope = _if_stable(optimum, T)
    if envelope.stable or not optimum.problem.kernel.known_psd:
        return envelope
    drift = _drift(optimum, T)
    if not np.isfinite(drift.loss):
        return Envelope()
    room = _room(optimum)
    if not room.any():
        return _with_bias_interval(optimum, T, drift)
    # The nearer a β is to a bound, the further its score may stray, and the worse it anchors.
    roomy = np.flatnonzero(room >= np.quantile(room[room > 0], 0.25))
    anchors = _Anchors(optimum.problem, _independent(optimum.problem, roomy, T))
    return Envelope(anchors, T + drift.loss / room[anchors.rows], drift.distance)


def stable_envelope_of(optimum: Certificate, bar: Bar) -> Envelope:
    """The attained bound, or one that knows nothing. It is the cheaper to find."""
    return _if_stable(optimum, level_of(optimum, bar))


def free_rows(optimum: Certificate) -> Indices:
    return np.flatnonzero(_room(optimum))


def level_of(optimum: Certificate, bar: Bar) -> float:
    """T, for a fit whose sums are the size of the optimum's."""
    if bar.single:
        optimum = measure(optimum.problem, optimum.fit, single=True)
    return bar.level(optimum.S)


def _room(optimum: Certificate) -> Floats:
    """How far each β is from its nearer bound."""
    beta, problem = optimum.fit.beta, optimum.problem
    room = np.minimum(beta - problem.lo, problem.hi - beta)
    return np.where(room > AT_BOUND_SHARE * optimum.B, room, 0.0)


class _Drift(NamedTuple):
    """‖Δw‖ ≤ `distance`. A β that moves by m to a bound leaves the margin by at most `loss`/m."""

    distance: float
    loss: float


def _if_stable(optimum: Certificate, T: float) -> Envelope:
    problem, room, free = optimum.problem, _room(optimum), free_rows(optimum)
    if len(free) > MOST_ANCHORS or not _is_concave(problem):
        return Envelope()
    if not free.size:
        envelope = _with_bias_interval(optimum, T, _Drift(0.0, 0.0))
        # `shift` is the interval of b and T on each side; the interval must survive losing them.
        return envelope if np.ptp(envelope.shift) > 4 * T else Envelope()
    try:
        anchors = _Anchors(problem, free)
    except np.linalg.LinAlgError:
        return Envelope()
    if not (room[free] > T * anchors.sensitivity.sum(axis=1)).all():
        return Envelope()
    bounded = (room == 0) & (problem.C > 0)
    stay_bounded = np.abs(optimum.e) > T + anchors.reach(problem.X, T)
    return Envelope(anchors, T) if stay_bounded[bounded].all() else Envelope()


def _with_bias_interval(optimum: Certificate, T: float, drift: _Drift) -> Envelope:
    """With no free row, each row bounds the offset from one side."""
    problem = optimum.problem
    anchor = _Anchors(problem, np.abs(optimum.e).argmin(axis=0, keepdims=True))
    counts = problem.C > 0
    slack = T + anchor.reach(problem.X, 0.0, drift.distance)[counts]
    slack += drift.loss / problem.C[counts]
    beta, e = optimum.fit.beta[counts], optimum.e[counts]
    at_lo = beta - problem.lo[counts] < problem.hi[counts] - beta
    shift = (e - slack)[at_lo].max(initial=-np.inf), (e + slack)[~at_lo].min(initial=np.inf)
    return Envelope(anchor, 0.0, drift.distance, shift)


def _drift(optimum: Certificate, T: float) -> _Drift:
    """Both optimality conditions give ‖Δw‖² + loss ≤ δᵀΔβ − Σ|eᵢΔβᵢ| ≤ ρ‖Δw‖ + spill.

    Curvature holds back the rows near the margin (ρ), and only its box any other (spill).
    Each round counts as near those rows that spilled in the last.
    """
    problem, distance = optimum.problem, np.abs(optimum.e)
    near = (distance <= distance.min() + 2 * T) & (problem.C > 0)
    best = _Drift(np.inf, np.inf)
    for _ in range(DRIFT_ROUNDS):
        if near.sum() > MOST_ANCHORS:
            break
        anchors = _Anchors(problem, _independent(problem, np.flatnonzero(near), T))
        pull = T + anchors.reach(problem.X, T) - distance
        pull[anchors.rows] = 0
        spilled = (pull > 0) & (problem.C > 0)
        rho = T * np.sqrt(anchors.sensitivity.sum())
        loss = rho**2 / 4 + pull[spilled] @ problem.C[spilled]
        # Never quite 0, which would claim that the free set is stable.
        best = min(best, _Drift(max(rho / 2 + np.sqrt(loss), FLOAT64_UNIT), loss))
        if near[spilled].all():
            break
        near |= spilled
    return best


def _independent(problem: Problem, rows: Indices, T: float) -> Indices:
    """Leave out rows within a squared distance T/C of the others' span: their box holds better."""
    from scipy.linalg.lapack import dpstrf

    if len(rows) == 1:
        return rows
    differences = _differences(_gram(problem, rows))
    least = max(T / problem.C.max(), np.sqrt(FLOAT64_UNIT) * differences.max())
    if differences.max() <= least:
        return rows[:1]
    _, pivots, rank, _ = dpstrf(differences, tol=least)
    return rows[[0, *pivots[:rank]]]


def _is_concave(problem: Problem) -> bool:
    """Whether W is concave along Σβ = 0. If not, a correct solver may stop at another point."""
    if problem.kernel.known_psd:
        return True
    if len(problem.y) > MOST_ANCHORS:
        return False
    spectrum = np.linalg.eigvalsh(_differences(_gram(problem, np.arange(len(problem.y)))))
    return bool(spectrum[0] >= -rounding(FLOAT64_UNIT, len(spectrum) * spectrum[-1]))


def _gram(problem: Problem, rows: Indices) -> Floats:
    return problem.kernel.matrix(problem.X[rows], problem.X, rows)


def _differences(K: Floats) -> Floats:
    """The Gram matrix of φ(xᵢ) − φ(x₀), for i from 1."""
    return K[1:, 1:] - K[1:, :1] - K[:1, 1:] + K[0, 0]
