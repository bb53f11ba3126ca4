"""The battery of the nu-SVR.

Each edge of the tube holds coefficients that sum to C·ν·n/2. A solver starts by giving C to that
many rows and the rest to one more, so the fraction of ν·n/2 is tried on each side of one half.
"""

from svm_verify.cases import regression
from svm_verify.cases.c_svc import LINEAR, RBF
from svm_verify.cases.family import Family
from svm_verify.cases.needs import every_kind_of_row, fixed_levels
from svm_verify.cases.regression import NOISY
from svm_verify.cases.shapes import blobs, with_targets

OWN = Family("nu-svr", {"nu": 0.375}, with_targets)

# fmt: off
CORE = [
    *OWN.both("low-fraction", "nu·n rounded; nu and C exchanged",
              NOISY, every_kind_of_row, "small", C=0.75, nu=0.3125),
    *OWN.both("high-fraction", "nu·n rounded; a box of 1 in place of C",
              NOISY, every_kind_of_row, "small", C=1.5, nu=0.5625),
    *OWN.both("small-nu", "nu taken for epsilon; a start that needs one whole vector an edge",
              NOISY, fixed_levels, "small", C=3, nu=0.125),
    *OWN.both("closed-tube", "a tube that is not allowed to close",
              NOISY, None, C=0.75, nu=1),
    *regression.core(OWN),
    *OWN.shrinking(blobs(20, 20, gap=1.5, features=6), 185, C=3, **LINEAR),
    *OWN.shrinking(blobs(30, 30, gap=1.5), 53, C=24, **RBF),
]
STRESS = [
    OWN.case("tiny-nu", "coefficients under a fixed threshold dropped",
             NOISY, None, "stress", C=2**16, nu=2**-18, **RBF),
    *regression.stress(OWN),
]
# fmt: on
