"""How closely `compare` solves its SVMs."""

from svm_verify.tolerances.stopping import DEFAULT_TOL

# The KKT violation at which a fit stops. LIBSVM's tolerance spans both sides of the bias, so half
# of it is the same rule; a further tenth keeps a warm start from showing in the ranks of scores.
SEARCH_TOL = DEFAULT_TOL / 20
# RBF exponents are raised to this. Smaller values are as good as 0 beside a diagonal of 1, and
# would end in subnormal numbers, which are slow.
LOWEST_EXPONENT = -100.0
