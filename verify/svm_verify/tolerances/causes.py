"""When a hypothesis is good enough to be named as a cause. None of these decides a verdict."""

from svm_verify.core.arrays import Rows, column_ranges

# A recipe for the bias is named only if any bias would match it less often than this.
CHANCE = 0.02
# A mistake is an explanation if it leaves at most this share of the optimum's own misfit.
UNEXPLAINED_SHARE = 0.1
# Entries that agree to this share are the same number, written with fewer digits.
NEARLY = 1e-3
# Scores off by at most this share of their range come from the right formula, computed roughly.
ROUGH_SHARE = 0.01
# Features that reach beyond this are called unscaled.
UNSCALED = 100
# An α below this share of the largest is one that a solver would not call a support vector.
DUST_SHARE = 1e-6
# Solvers that stop at tol agree on each α to about this share of the largest.
SAME_COEFFICIENT = 0.02
# No SVM computes a number this small, but a pointer or a count that is read as a float is one.
UNWRITTEN = 1e-200


def is_unscaled(X: Rows) -> bool:
    """Whether some feature is so large, or spans so much, that scaling is the likely remedy."""
    return bool(max(column_ranges(X).max(), abs(X).max()) > UNSCALED)
