"""The battery of the epsilon-SVR. Epsilon is never the usual 0.1, and never equal to C."""

from svm_verify.cases import regression
from svm_verify.cases.c_svc import CRAMPED, LINEAR, RBF
from svm_verify.cases.family import Family
from svm_verify.cases.needs import every_kind_of_row, fixed_levels, no_free_vector
from svm_verify.cases.regression import FIVE, NOISY
from svm_verify.cases.shapes import blobs, with_targets

OWN = Family("epsilon-svr", {"epsilon": 0.3125}, with_targets)

# fmt: off
CORE = [
    *OWN.both("wide-tube", "epsilon taken for the whole width, ignored, or put on one side only",
              NOISY, every_kind_of_row, "small", C=1.5, epsilon=0.875),
    *OWN.both("narrow-tube", "epsilon taken for the tolerance, or kept above some floor",
              NOISY, fixed_levels, "small", C=0.75, epsilon=2**-5),
    *OWN.both("bias-interval", "a bias of 0 or NaN when no vector is free",
              with_targets(CRAMPED), no_free_vector, "small", "bias", C=1.5),
    *OWN.both("no-tube", "an epsilon of 0 replaced by the default",
              NOISY, fixed_levels, C=0.75, epsilon=0),
    *regression.core(OWN),
    *OWN.shrinking(blobs(20, 20, gap=1.5, features=6), 219, C=3, epsilon=0.25, **LINEAR),
    *OWN.shrinking(blobs(30, 30, gap=1.5), 115, C=24, epsilon=0.25, **RBF),
]
STRESS = [
    OWN.case("all-in-the-tube", "no support vector to take the bias from",
             FIVE, None, "stress", C=1, epsilon=2.25, **RBF),
    *regression.stress(OWN),
]
# fmt: on
