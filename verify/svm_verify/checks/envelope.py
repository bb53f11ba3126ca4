"""Where the scores of any fit with V ≤ T can lie, given only the optimum.

Such a fit is the exact optimum for labels moved by some δ, |δ| ≤ T. Write Δ for fit minus
optimum. For any anchor rows, and weights a(z) that carry the bias and the tube as f(z) does,

    |Δf(z)| ≤ Σ |aᵢ(z)| |Δeᵢ| + ‖Δw‖ ‖φ(z) − Σ aᵢ(z) φ(xᵢ)‖

Here φ is the kernel's feature map, and e a row's slack. The weights that make the last norm least
solve [K 1; 1ᵀ 0] [a; μ] = [k(z); 1] on the anchors. Let M be the K-block of that matrix's inverse,
and Λ(z) = Σ|aᵢ(z)|.

A stable free set. Anchor on the optimum's free rows F. While F stays the same, Δf(xᵢ) = δᵢ on it,
Δβ = Mδ, and Δw lies in the anchors' span. So the second term vanishes and |Δf(z)| ≤ T·Λ(z), which
some δ attains. F does stay the same if every other row has |eᵢ| > T(1 + Λ(xᵢ)), and every free βᵢ
is further from its bounds than T·Σⱼ|Mᵢⱼ|. With no free row, β cannot change if the bias interval is
wider than 2T. All scores then equal the optimum's plus one constant, within the interval widened
by T. The battery redraws each small case until F is stable even at tol = 0.01, and the median Λ is
at most 2.

Any other problem. With e′ for the fit's slacks, subtracting the two optimality conditions gives

    ‖Δw‖² + Σ|e′ᵢΔβᵢ| = δᵀΔβ − Σ|eᵢΔβᵢ|

Take any independent set A of rows near the margin. Their β cannot move without moving w. Each other
row is held in place by its slack or, failing that, by its box, and what those add is the spill:

    right side ≤ ρ‖Δw‖ + spill
    ρ = T·√(Σ|Mᵢⱼ|)        spill = Σ over j ∉ A of (T(1 + Λ(xⱼ)) − |eⱼ|)₊ Cⱼ

So Σ|e′ᵢΔβᵢ| ≤ loss = ρ²/4 + spill, and ‖Δw‖ ≤ ρ/2 + √loss. A free row that is mᵢ from its nearer
bound leaves the margin only by moving that far, so |Δf(xᵢ)| ≤ T + loss/mᵢ. Both go into the first
inequality, anchored on the three quarters of the free rows with most room.

Types other than C-SVC change only the anchors' system, to [H E; Eᵀ 0] [a; μ] = [k(z); E(z)]:

- With no equality there is no E, and the bias's penalty adds a constant to K and k.
- With a ridge, H is K plus the ridge. Such a row cannot spill, since |Δβⱼ|·√ridgeⱼ ≤ ‖Δw‖, so it
  adds to ρ instead.
- With two equalities, E has a row (1, side) for each anchor. A score holds the bias and not the
  tube, so E(z) = (1, 0).
- A nu-SVC's model is f/m, for a margin m = 1 − Δtube. So it moves by (Δf + f*·Δtube)/m, and
  E(z) = (1, f*(z)). Before the division its δ was m times as large, so on a stable F the bound is
  T·Λ(z) again. If m could move by more than about a tenth, there is no bound.
- With a tube of no width, a regression's two β for a row count as one.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_verify.checks.anchors import MOST_ANCHORS, Anchors, Geometry
from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.certificate import Certificate, measure
from svm_verify.tolerances.bar import FLOAT64_UNIT, Bar
from svm_verify.tolerances.envelopes import AT_BOUND_SHARE, margin_play

DRIFT_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Envelope:
    """For one offset t within `shift`, |f(z) − f*(z) − t| ≤ radius(z) at every z.

    `shift` is (0, 0) unless the bias is an interval. Without `anchors`, nothing is known.
    """

    anchors: Anchors | None = None
    slack: Floats | float = 0.0
    drift: float = 0.0
    shift: tuple[float, float] = (0.0, 0.0)
    # The optimum, if fits are divided by their margin: a move of the margin then scales f*.
    per_margin: Certificate | None = None

    @property
    def stable(self) -> bool:
        """Whether the free set cannot change. The bound is then attained."""
        return self.anchors is not None and not self.drift

    def radius(self, Z: Rows) -> Floats:
        if self.anchors is None:
            return np.full(Z.shape[0], np.inf)
        tube = self.per_margin.scores(Z) if self.per_margin else np.zeros(Z.shape[0])
        return self.anchors.of_scores(Z, tube, self.slack, self.drift)


def envelope_of(optimum: Certificate, bar: Bar) -> Envelope:
    """The attained bound where the free set is stable, and a looser valid one elsewhere."""
    bounds = _Bounds.of(optimum, bar)
    envelope = bounds.if_stable()
    if envelope.anchors or not optimum.problem.kernel.known_psd:
        return envelope
    return bounds.in_any_case()


def stable_envelope_of(optimum: Certificate, bar: Bar) -> Envelope:
    """The attained bound, or one that knows nothing. It is the cheaper to find."""
    return _Bounds.of(optimum, bar).if_stable()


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


def _halves_joined(optimum: Certificate) -> Certificate:
    """With a tube of no width, a regression's two β for a row act as one with a wider box."""
    if optimum.problem.ridge is not None or not (problem := optimum.problem.halves_joined()):
        return optimum
    fit = replace(optimum.fit, beta=optimum.fit.beta.reshape(2, -1).sum(axis=0))
    return replace(optimum, problem=problem, fit=fit, r=optimum.r[: len(problem.y)])


class _Drift(NamedTuple):
    """‖Δw‖ ≤ `distance`. A β that moves by m to a bound leaves the margin by at most `loss`/m."""

    distance: float
    loss: float


@dataclass(frozen=True, eq=False)
class _Bounds:
    """The bounds for labels moved by T.

    A fit that was divided by its margin m had, before that, a violation m times as large. So T is
    taken larger by the share `play`, and the margin must then be shown to grow by less.
    """

    optimum: Certificate
    geometry: Geometry
    room: Floats
    T: float
    play: float

    @classmethod
    def of(cls, optimum: Certificate, bar: Bar) -> "_Bounds":
        T, joined = level_of(optimum, bar), _halves_joined(optimum)
        play = margin_play(T) if optimum.problem.per_margin else 0.0
        return cls(joined, Geometry(joined.problem), _room(joined), T * (1 + play), play)

    def if_stable(self) -> Envelope:
        T, room, free = self.T, self.room, np.flatnonzero(self.room)
        if len(free) > MOST_ANCHORS or not self.geometry.is_concave():
            return Envelope()
        try:
            anchors = Anchors(self.geometry, np.append(free, self._pins()))
        except np.linalg.LinAlgError:
            return Envelope()
        slack = np.where(room[anchors.rows] > 0, T, 0.0)
        if not (room[free] > T * anchors.sensitivity[: len(free), : len(free)].sum(axis=1)).all():
            return Envelope()
        moves = T + anchors.of_slacks(slack)
        held = (room == 0) & (self.optimum.problem.C > 0)
        for own in self._open_groups():
            # Its rows stay at their bounds if some level still suits them all.
            if not np.subtract(*self._level_moves(own, -moves)) < 0:
                return Envelope()
            held &= ~own
        if not (np.abs(self.optimum.e) > moves)[held].all():
            return Envelope()
        return self._envelope(anchors, slack, _Drift(0.0, 0.0))

    def in_any_case(self) -> Envelope:
        drift, room, problem = self._drift(), self.room, self.optimum.problem
        if not np.isfinite(drift.loss):
            return Envelope()
        # The nearer a β is to a bound, the further its score may stray, and the worse it anchors.
        roomy = np.zeros(len(room), bool)
        for own in problem.groups or [~roomy]:
            if room[own].any():
                roomy |= own & (room >= np.quantile(room[own & (room > 0)], 0.25))
        rows = self.geometry.independent(np.flatnonzero(roomy), self.T)
        slack = np.append(self.T + drift.loss / room[rows], np.zeros(len(pins := self._pins())))
        return self._envelope(Anchors(self.geometry, np.append(rows, pins)), slack, drift)

    def _open_groups(self) -> list[NDArray[np.bool_]]:
        """The groups with no free row, whose level is an interval."""
        return [own for own in self.optimum.problem.groups if not self.room[own].any()]

    def _pins(self) -> Indices:
        """A row to anchor each open group. Its slack is the move of the group's level."""
        distance = np.abs(self.optimum.e)
        pins = [np.where(own, distance, np.inf).argmin() for own in self._open_groups()]
        return np.array(pins, np.intp)

    def _level_moves(self, own: NDArray[np.bool_], slack: Floats) -> tuple[float, float]:
        """How far an open group's level may move. Each of its rows bounds that from one side."""
        problem, beta, e = self.optimum.problem, self.optimum.fit.beta, self.optimum.e
        counts, at_lo = own & (problem.C > 0), beta - problem.lo < problem.hi - beta
        low = (e - slack)[counts & at_lo].max(initial=-np.inf)
        return float(low), float((e + slack)[counts & ~at_lo].min(initial=np.inf))

    def _envelope(self, anchors: Anchors, slack: Floats, drift: _Drift) -> Envelope:
        """Add what the open groups' levels and the margin do to the scores."""
        problem, levels = self.optimum.problem, np.zeros((0, 2))
        if groups := self._open_groups():
            moves = self.T + anchors.of_slacks(slack, drift.distance)
            moves += drift.loss / np.where(problem.C > 0, problem.C, np.inf)
            levels = np.array([self._level_moves(own, moves) for own in groups])
        if not problem.per_margin:
            low, high = levels.sum(axis=0) / max(len(problem.sums), 1)
            return Envelope(anchors, slack, drift.distance, (float(low), float(high)))
        # One side's level moves the margin too, which is no mere offset.
        slack[len(slack) - len(levels) :] = np.abs(levels).max(axis=1)
        if not np.isfinite(slack).all():
            return Envelope()
        margin_move = anchors.of_tube(slack, drift.distance)
        if not margin_move <= self.play:
            return Envelope()
        if not (drift.distance or groups):  # The margin cancels, since the bound is linear in T.
            return Envelope(anchors, slack / (1 + self.play), per_margin=self.optimum)
        distance = max(drift.distance, FLOAT64_UNIT) / (1 - margin_move)
        return Envelope(anchors, slack / (1 - margin_move), distance, per_margin=self.optimum)

    def _drift(self) -> _Drift:
        """Bound how far w can move when the free rows may change.

        Both optimality conditions give ‖Δw‖² + loss ≤ δᵀΔβ − Σ|eᵢΔβᵢ| ≤ ρ‖Δw‖ + spill.

        Curvature holds back the rows near the margin and those with a ridge (ρ), and only its box
        any other (spill). Each round counts as near those rows that spilled in the last.
        """
        problem, T, distance = self.optimum.problem, self.T, np.abs(self.optimum.e)
        counts = problem.C > 0
        ridge = np.zeros(len(counts)) if problem.ridge is None else problem.ridge
        near = counts & (distance <= 2 * T)
        for own in problem.groups:
            near |= own & counts & (distance <= distance[own & counts].min() + 2 * T)
        best = _Drift(np.inf, np.inf)
        for _ in range(DRIFT_ROUNDS):
            if near.sum() > MOST_ANCHORS:
                break
            anchors = Anchors(self.geometry, self.geometry.independent(np.flatnonzero(near), T))
            pull = T + anchors.of_slacks(T) - distance
            pull[anchors.rows] = 0
            spilled = (pull > 0) & counts
            curved, boxed = spilled & (ridge > 0), spilled & (ridge == 0)
            rho = T * np.sqrt(anchors.sensitivity.sum())
            rho += np.linalg.norm(pull[curved] / np.sqrt(ridge[curved]))
            loss = rho**2 / 4 + pull[boxed] @ problem.C[boxed]
            # Never quite 0, which would claim that the free set is stable.
            best = min(best, _Drift(max(rho / 2 + np.sqrt(loss), FLOAT64_UNIT), loss))
            if near[spilled].all():
                break
            near |= spilled
        return best
