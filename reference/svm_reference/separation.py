"""Whether a hard margin exists. SMO cannot tell: without one, it may just climb forever.

Let α ≥ 0 sum to 1 in each class, and β = α·y. Then βᵀKβ is the squared distance d² between a
point of one class's convex hull in feature space and a point of the other's, and

    W(tβ) = 2t − ½ t² d².

If the hulls meet, d = 0 and W has no maximum. Looking for a common point is a non-negative
least-squares problem, which Lawson and Hanson's method solves in finitely many steps.
A squared distance within 1e-11 of the kernel values involved counts as 0, since a thinner margin
needs coefficients that float64 cannot sum accurately.
"""

import numpy as np
from scipy.linalg.lapack import dpstrf
from scipy.optimize import nnls

from .smo import Array

# The optimum has Σα = 4/d². Where d² is under this share of K, rounding K to float64 moves a
# score by about 1e-4 or more, so the hulls meet as far as this solver can tell.
THINNEST = 1e-11


def separable(K: Array, y: Array) -> bool:
    beta = y * _hull_points(_features(K), y)
    return bool(beta @ K @ beta > THINNEST * K.diagonal()[beta != 0].max())


def _features(K: Array) -> Array:
    """Φ with ΦΦᵀ ∝ K and no row longer than 1, by Cholesky's method with pivots."""
    factor, pivots, rank, _ = dpstrf(K, lower=True)
    return np.tril(factor[:, :rank])[pivots.argsort()] / factor[0, 0]


def _hull_points(features: Array, y: Array) -> Array:
    """Minimise ‖Φᵀβ‖² + (Σ₊α − 1)² + (Σ₋α − 1)², which is 0 only where the hulls meet."""
    system = np.vstack([y > 0, y < 0, features.T * y])
    target = np.zeros(len(system))
    target[:2] = 1
    alpha, _ = nnls(system, target, maxiter=100 * len(y))
    return alpha / np.where(y > 0, alpha[y > 0].sum(), alpha[y < 0].sum())
