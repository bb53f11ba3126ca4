"""The precision of the proof, and what it accepts as an answer."""

from svm_verify.tolerances.bar import FLOAT64_UNIT, Bar

# 115 digits, of which a gap keeps half and its square root, which bounds the bias, a quarter.
BITS = 384
# Added to K's diagonal, relative to its size, so that a singular face still has a Newton step.
# At half the bits, its own error equals the rounding that it magnifies.
RIDGE = 2.0 ** -(BITS // 2)
# Differences this small, relative to their scale, are the ridge's doing and are taken as 0 in
# the search. They decide only where a proof is attempted, never whether it holds.
NOISE = 2.0**40 * RIDGE
BOUND_DIGITS = 40

# An answer is a certified optimum (violation 1e-9, or the rounding of its float64 sums), with a
# factor of ten and more in hand so that a sum taken in another order is not refused.
ANSWER_BAR = Bar(tol=1e-8, u=64 * FLOAT64_UNIT)
