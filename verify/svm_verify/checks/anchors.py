"""Write the score at any point as a weighted sum of some rows' scores, and a remainder."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svm_verify.core.arrays import Floats, Indices, Rows
from svm_verify.core.problem import Problem, differences
from svm_verify.kernels.kernel import BLOCK_ENTRIES
from svm_verify.kernels.tiles import cut
from svm_verify.tolerances.bar import FLOAT64_UNIT, rounding

# The work grows as the cube of this.
MOST_ANCHORS = 2000


@dataclass(frozen=True, eq=False)
class Geometry:
    """A problem's matrix H = K + diag(ridge) + bias_scale, and the matrix E of its equalities."""

    problem: Problem

    @cached_property
    def X(self) -> Rows:
        return self.problem.X

    def gram(self, rows: Indices, columns: Indices) -> Floats:
        problem = self.problem
        H = problem.kernel.matrix(self.X[rows], self.X, columns) + problem.bias_scale
        if problem.ridge is not None:
            H += (rows[:, None] == columns) * problem.ridge[columns]
        return H

    def equalities(self, rows: Indices) -> Floats:
        """A column of ones for the bias, and of sides for the tube."""
        side = self.problem.side
        return self.with_tube(np.zeros(len(rows)) if side is None else side[rows])

    def with_tube(self, share: Floats) -> Floats:
        """Rows of E for quantities that hold the bias once, and the tube `share` times."""
        return np.column_stack([np.ones(len(share)), share])[:, : len(self.problem.sums)]

    def on_moves(self, rows: Indices) -> tuple[Floats, Indices]:
        """H on the moves among these rows that keep the sums, and the row that each raises."""
        H, raised = differences(self.gram(rows, rows), [own[rows] for own in self.problem.groups])
        return H, rows[raised]

    def independent(self, rows: Indices, T: float) -> Indices:
        """Drop rows within a squared distance T/C of the others' span: their box holds better."""
        from scipy.linalg.lapack import dpstrf

        if not rows.size:
            return rows
        H, raised = self.on_moves(rows)
        kept = np.setdiff1d(rows, raised)
        least = max(T / self.problem.C.max(), np.sqrt(FLOAT64_UNIT) * H.max(initial=0.0))
        if H.max(initial=0.0) <= least:
            return kept
        _, pivots, rank, _ = dpstrf(H, tol=least)
        return np.append(kept, raised[pivots[:rank] - 1])

    def is_concave(self) -> bool:
        """Whether W is, along the equalities. If not, a correct solver may stop elsewhere."""
        if self.problem.kernel.known_psd:
            return True
        if len(self.problem.y) > MOST_ANCHORS:
            return False
        spectrum = np.linalg.eigvalsh(self.on_moves(np.arange(len(self.problem.y)))[0])
        return bool((spectrum >= -rounding(FLOAT64_UNIT, len(spectrum) * spectrum[-1:])).all())


class Anchors:
    """The weights a(z) that bring Σ aᵢ φ(xᵢ) nearest to φ(z), and carry the multipliers exactly:

        [H E; Eᵀ 0] [a; μ] = [k(z); E(z)]

    Each method returns Σ |aᵢ| slackᵢ + drift · ‖φ(z) − Σ aᵢ φ(xᵢ)‖. The rows must include one of
    each group.
    """

    def __init__(self, geometry: Geometry, rows: Indices) -> None:
        self.geometry, self.rows = geometry, rows
        E = geometry.equalities(rows)
        corner = np.zeros((E.shape[1], E.shape[1]))
        self._inverse = np.linalg.inv(np.block([[geometry.gram(rows, rows), E], [E.T, corner]]))

    @property
    def sensitivity(self) -> Floats:
        """|∂βᵢ/∂δⱼ| among these rows, while they alone are free."""
        return np.abs(self._inverse[: len(self.rows), : len(self.rows)])

    def of_scores(self, Z: Rows, tube: Floats, slack: Floats | float, drift: float = 0.0) -> Floats:
        """The bound on f(z) + tube(z)·(the tube), for each row z."""
        geometry, problem, reach = self.geometry, self.geometry.problem, np.empty(Z.shape[0])
        for block in self._blocks(Z.shape[0]):
            k = problem.kernel.matrix(Z[block], geometry.X, self.rows) + problem.bias_scale
            length = problem.kernel.diagonal(Z[block]) + problem.bias_scale if drift else 0.0
            reach[block] = self._bound(k, geometry.with_tube(tube[block]), length, slack, drift)
        return reach

    def of_slacks(self, slack: Floats | float, drift: float = 0.0) -> Floats:
        """The bound on each training row's slack e."""
        geometry, problem = self.geometry, self.geometry.problem
        every, reach = np.arange(len(problem.y)), np.empty(len(problem.y))
        lengths = np.zeros(len(every))
        if drift:
            lengths += problem.kernel.diagonal(geometry.X) + problem.bias_scale
            lengths += 0.0 if problem.ridge is None else problem.ridge
        for block in self._blocks(len(every)):
            k, E = geometry.gram(every[block], self.rows), geometry.equalities(every[block])
            reach[block] = self._bound(k, E, lengths[block], slack, drift)
        return reach

    def of_tube(self, slack: Floats | float, drift: float = 0.0) -> float:
        """The bound on the tube alone."""
        k, E = np.zeros((1, len(self.rows))), np.array([[0.0, 1.0]])
        return float(self._bound(k, E, 0.0, slack, drift)[0])

    def _blocks(self, count: int) -> list[slice]:
        return cut(count, BLOCK_ENTRIES // (1 + len(self.rows)))

    def _bound(
        self, k: Floats, E: Floats, length: Floats | float, slack: Floats | float, drift: float
    ) -> Floats:
        right = np.hstack([k, E])
        a = right @ self._inverse
        bound = (np.abs(a[:, : len(self.rows)]) * slack).sum(axis=1)
        return bound + drift * np.sqrt(np.abs(length - (a * right).sum(axis=1))) if drift else bound
