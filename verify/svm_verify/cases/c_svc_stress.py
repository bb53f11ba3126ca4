"""The stress suite: edge inputs, and ladders that show where an implementation's accuracy ends.

Correct code fails here once its precision runs out. A ladder's cases are named after their rungs.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from svm_verify.cases import shapes
from svm_verify.cases.c_svc import LINEAR, OVERLAPPING, RBF, SEPARATE
from svm_verify.cases.case import Case, case, qualified
from svm_verify.cases.needs import C_active, C_inactive, any_optimum, free_vectors
from svm_verify.cases.shapes import Shape, blobs, given, moved
from svm_verify.core.uses import Use

Rung = Callable[[float], tuple[Shape, dict[str, Any]]]


def ladder(name: str, exposes: str, powers: Sequence[int], rung: Rung) -> list[Case]:
    """A case for each value 2**power, so that it is exact in float32."""
    cases = []
    for power in powers:
        shape, settings = rung(2.0**power)
        named = case(f"{name}-2^{power}", exposes, shape, None, "stress", **settings)
        cases.append(replace(named, ladder=qualified(name, named.type)))
    return cases


FOUR_IN_A_ROW = given([0, 1, 2, 3], [-1, -1, 1, 1])
FOUR_INTERLEAVED = given([0, 1, 2, 3], [-1, 1, -1, 1])
FIVE_IN_A_PLANE = given([[0, 1], [1, 0], [1.5, 2], [2.5, 0.5], [3, 3]], [-1, -1, 1, 1, 1])
CONFLICT_AT_0 = given([0, 0, -1, 1.5], [1, -1, -1, 1])

# fmt: off
STRESS = [
    case("zero-weights", "indices that skip rows of weight 0",
         shapes.weighted(blobs(11, 11, gap=1.5), leading_zeros=10), any_optimum,
         "stress", "weights", C=1, **RBF),
    case("zero-weights-precomputed", "the wrong columns read once rows of weight 0 are dropped",
         shapes.weighted(shapes.as_gram(blobs(11, 11, gap=1.5)), leading_zeros=10), any_optimum,
         "stress", "weights", C=1, kernel="precomputed"),
    case("zero-weights-sparse", "a sparse path that cannot drop rows of weight 0",
         shapes.weighted(shapes.mostly_zero(blobs(11, 11, gap=2, features=6)), leading_zeros=10),
         any_optimum, "stress", "weights", "sparse", C=1, **RBF),
    case("zero-weights-class", "classes and pairs renumbered once a class has no weight",
         shapes.spokes((1, 2, 3), 4), free_vectors,
         "stress", "weights", "multiclass", Use.WEIGHTLESS_CLASS, C=4, **RBF),
    case("rbf-rows-10001", "another method, or a sample of the rows, past ten thousand",
         blobs(5001, 5000, gap=5), None, "stress", "large", "heavy", C=0.75, **RBF),
    case("linear-infinite-C", "arithmetic on an infinite bound",
         moved(blobs(4, 4, gap=12), scale=0.25), C_inactive, "stress", C=np.inf, **LINEAR),
    case("rbf-infinite-C", "arithmetic on an infinite bound",
         SEPARATE, C_inactive, "stress", C=np.inf, **RBF),
    case("two-rows", "a loop that needs a third row",
         given([0.5, 2], [1, -1]), None, "stress", C=8, **LINEAR),
    case("one-positive", "a class of one row", blobs(40, 1, gap=3), C_active, "stress", C=1, **RBF),
    case("identical-rows", "a division by zero when every η is 0",
         given([1, 1, 1, 1, 1], [1, -1, 1, -1, 1]), None, "stress", "duplicates", C=1, **RBF),
    case("rbf-far-apart", "kernel values that underflow",
         OVERLAPPING, None, "stress", C=4, kernel="rbf", gamma=2**14),
    case("poly-degree-7", "large kernel values kept in low precision",
         OVERLAPPING, None, "stress", C=1, kernel="poly", gamma=0.5, degree=7, coef0=1),
    *ladder("linear-offset", "large products kept in low precision", (4, 7, 10, 13),
            lambda offset: (moved(FOUR_IN_A_ROW, offset=offset - 1), {**LINEAR, "C": 10})),
    *ladder("rbf-offset", "a distance expanded into squares that cancel", (6, 13, 20, 27),
            lambda offset: (shapes.with_constant(FOUR_IN_A_ROW, offset), {**RBF, "C": 10})),
    *ladder("rbf-close-rows", "rows stored with too few digits", (8, 12, 16, 20),
            lambda offset: (moved(FOUR_IN_A_ROW, scale=1 / 16, offset=offset - 1),
                            {"kernel": "rbf", "gamma": 96, "C": 10})),
    *ladder("linear-huge-scale", "alphas under a fixed threshold dropped", (10, 15, 20),
            lambda scale: (moved(FIVE_IN_A_PLANE, scale=scale), {**LINEAR, "C": 1})),
    *ladder("linear-tiny-scale", "a fixed threshold on η; too few decimals saved", (-7, -14, -21),
            lambda scale: (moved(FIVE_IN_A_PLANE, scale=scale), {**LINEAR, "C": 8 / scale**2})),
    *ladder("linear-tiny-C", "steps under a fixed threshold refused", (-20, -30, -40),
            lambda C: (moved(FOUR_INTERLEAVED, scale=C**-0.5), {**LINEAR, "C": C})),
    *ladder("rbf-tiny-gamma", "gamma saved to few places", (-12, -20, -28),
            lambda gamma: (moved(FIVE_IN_A_PLANE, scale=gamma**-0.5),
                           {"kernel": "rbf", "gamma": 0.375 * gamma, "C": 8})),
    *ladder("conflict-huge-C", "large alphas that cancel, and hide the small ones", (10, 20, 30),
            lambda C: (CONFLICT_AT_0, {**RBF, "C": C})),
    *ladder("rbf-huge-C", "a silent cap on steps; a kernel cache in low precision", (7, 13, 20),
            lambda C: (shapes.alternating(8), {"kernel": "rbf", "gamma": 1 / 8, "C": C})),
    *ladder("linear-huge-C", "a silent cap on steps", (7, 11, 15),
            lambda C: (shapes.alternating(6), {**LINEAR, "C": C})),
]
# fmt: on
