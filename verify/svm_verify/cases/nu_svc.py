"""The battery of the nu-SVC.

Each class holds alphas that sum to ν·n/2, whose fraction is tried on each side of one half.
"""

from svm_verify.cases import family, shapes
from svm_verify.cases.c_svc import LINEAR, OVERLAPPING, RBF, SEPARATE, SPARSE
from svm_verify.cases.family import Family, in_both_kernels
from svm_verify.cases.needs import any_optimum, every_kind_of_row, fixed_levels
from svm_verify.cases.shapes import blobs, given, moved
from svm_verify.optimum.api import Solution

# The answer is divided by its margin, and the solver's error with it. Past this factor, a right
# solver's error could hide a wrong one's.
MOST_RESCALING = 2.0


def a_wide_margin(optimum: Solution) -> bool:
    return bool(abs(optimum.model.coef).max() <= MOST_RESCALING)


OWN = Family("nu-svc", {"nu": 0.6875}, always=a_wide_margin)

# fmt: off
CORE = [
    *OWN.both("low-fraction", "nu·n rounded; an answer that is not divided by its margin",
              OVERLAPPING, every_kind_of_row, "small", nu=0.75),
    *OWN.both("high-fraction", "nu·n rounded; nu taken for C",
              OVERLAPPING, every_kind_of_row, "small", nu=0.6875),
    *OWN.both("small-nu", "nu·n given to each class, not shared between them",
              SEPARATE, fixed_levels, "small", nu=0.3125),
    *OWN.both("unbalanced", "each class given nu of its own rows; one level for both classes",
              blobs(11, 5, gap=3), every_kind_of_row, "small", "bias", nu=0.4375),
    *OWN.both("off-centre", "a penalised or missing bias; a bias that is not divided too",
              moved(SEPARATE, offset=2), every_kind_of_row, "small", "bias", nu=0.4375),
    *OWN.borrowed(family.SMALL, nu=0.609375),
    *OWN.borrowed([*in_both_kernels("three-classes"), "rbf-text-labels", "poly-three-classes"]),
    OWN.case("rbf-uneven-classes", "nu·n taken from all the rows, not from each pair's",
             shapes.spokes((-3, 2, 10), (4, 5, 7)), fixed_levels, "multiclass", nu=0.5625, **RBF),
    OWN.case("rbf-sparse-weights", "weights that do not reach the sparse path",
             shapes.weighted(SPARSE), every_kind_of_row, "sparse", "weights", **RBF),
    *OWN.borrowed(family.FEATURES),
    *OWN.borrowed(family.LARGE),
    *OWN.shrinking(blobs(40, 40, gap=1.5, features=8), 357, nu=0.4375, **LINEAR),
    *OWN.shrinking(blobs(100, 100, gap=2), 72, nu=0.4375, kernel="rbf", gamma=1.5),
]
STRESS = [
    *OWN.both("class-weights", "class weights ignored, as LIBSVM's nu-SVC does",
              OVERLAPPING, every_kind_of_row, "stress", "weights", class_weight={-1: 1.5, 1: 2}),
    OWN.case("two-rows", "a loop that needs a third row",
             given([0.5, 2], [1, -1]), None, "stress", **LINEAR),
    OWN.case("nearly-infeasible", "a feasible nu refused; a class with one free vector at most",
             blobs(11, 5, gap=3), any_optimum, "stress", nu=0.609375, **RBF),
    OWN.case("whole-number", "a division by the count of free vectors, which may be 0",
             moved(blobs(4, 4, gap=6), scale=0.5), None, "stress", nu=0.5, **LINEAR),
    *OWN.borrowed(family.STRESS),
]
# fmt: on
