"""The battery of the one-class SVM.

Its alphas sum to ν·n. A solver starts by giving 1 to that many rows and the rest to one more, so
the fraction of ν·n is tried on each side of one half.
"""

from svm_verify.cases import family, shapes
from svm_verify.cases.c_svc import LINEAR, OVERLAPPING, RBF, SPARSE
from svm_verify.cases.family import Family
from svm_verify.cases.needs import every_kind_of_row, no_free_vector
from svm_verify.cases.shapes import aside, blobs, given, moved

OWN = Family("one-class", {"nu": 0.4375}, aside)
CLOUD = aside(OVERLAPPING)

# fmt: off
CORE = [
    *OWN.both("low-fraction", "nu·n rounded; alphas scaled to sum to 1; rho's sign",
              CLOUD, every_kind_of_row, "small", nu=0.375),
    *OWN.both("high-fraction", "nu·n rounded to the nearest, which leaves an alpha negative",
              CLOUD, every_kind_of_row, "small", nu=0.34375),
    *OWN.both("large-nu", "1 − nu in place of nu; rho averaged over vectors at their bound",
              CLOUD, every_kind_of_row, "small", "bias", nu=0.8125),
    *OWN.both("off-centre", "hidden centring, which moves the origin that rows are told from",
              moved(OVERLAPPING, scale=0.5, offset=1.5), every_kind_of_row, "small", nu=0.3125),
    *OWN.both("rho-interval", "a rho of 0 or NaN when no vector is free",
              moved(aside(blobs(4, 4, gap=1)), offset=0.25), no_free_vector,
              "small", "bias", nu=0.5),
    *OWN.borrowed(family.SMALL),
    OWN.case("linear-small-nu", "a start that needs one whole vector",
             moved(CLOUD, offset=1), None, nu=3 / 64, **LINEAR),
    OWN.case("rbf-sparse-weights", "weights that do not reach the sparse path",
             shapes.weighted(SPARSE), every_kind_of_row, "sparse", "weights", **RBF),
    *OWN.borrowed(family.FEATURES),
    *OWN.borrowed(family.LARGE),
    # Unlike an RBF's, this kernel's diagonal varies, so it must be swapped with the rows.
    OWN.shrinking(blobs(15, 15, gap=1.5, features=6), 35, **LINEAR)[0],
    *OWN.shrinking(blobs(60, 60, gap=2), 20, nu=0.15625, kernel="rbf", gamma=6),
]
STRESS = [
    OWN.case("two-rows", "a loop that needs a third row",
             given([0.5, 2], [1, 1]), None, "stress", nu=0.75, **RBF),
    OWN.case("identical-rows", "a division by zero when every η is 0",
             given([1] * 5, [1] * 5), None, "stress", "duplicates", **RBF),
    OWN.case("nu-of-1", "an infinite rho, since no row bounds it from above",
             CLOUD, None, "stress", nu=1, **RBF),
    *OWN.borrowed(family.STRESS),
]
# fmt: on
