"""The core suite: what every correct implementation passes, an all-float32 one included.

A pass needs the cases tagged `small`. Those tagged `large` stand in order of the work they take.
"""

from dataclasses import replace
from typing import Any

from svm_verify.arrays import Floats, Rows, dense
from svm_verify.auditing import needs, shapes
from svm_verify.auditing.case import Case, Need, case
from svm_verify.auditing.needs import C_active, C_inactive, free_vectors
from svm_verify.auditing.shapes import Shape, blobs, moved, ring

OVERLAPPING = blobs(7, 7, gap=1.5)
SEPARATE = blobs(6, 6, gap=4)
CRAMPED = moved(blobs(3, 3, gap=2), scale=0.25, offset=0.25)
LINEAR = {"kernel": "linear"}
# Not 1, 1/2 or 1/features, which a wrong formula could equal by luck.
RBF = {"kernel": "rbf", "gamma": 0.375}


def rational_quadratic(A: Rows, B: Rows) -> Floats:
    """A kernel that no library has built in."""
    differences = dense(A)[:, None] - dense(B)
    return 1 / (1 + (differences**2).sum(axis=2))


def _both(
    name: str, exposes: str, shape: Shape, need: Need | None, *tags: str, **settings: Any
) -> list[Case]:
    """For each of the two kernels that an implementation may have alone."""
    return [
        case(f"{kernel['kernel']}-{name}", exposes, shape, need, *tags, **{**kernel, **settings})
        for kernel in (LINEAR, RBF)
    ]


# fmt: off
_SMALL = [
    *_both("separable", "a negated or missing bias",
           SEPARATE, C_inactive, "small", C=64),
    *_both("overlapping", "wrong clip ends; a bias taken from a vector at its bound",
           OVERLAPPING, C_active, "small", C=2),
    *_both("low-C", "C ignored, divided by the number of rows, or slightly off; a squared hinge",
           blobs(5, 6, gap=2), C_active, "small", C=0.375),
    *_both("bias-interval", "a bias of 0 or NaN when no vector is free",
           CRAMPED, needs.a_bias_interval, "small", "bias", C=4),
    *_both("narrowed-interval", "a bias interval taken from the support vectors alone",
           moved(blobs(3, 3, gap=3), scale=0.25), needs.a_narrowed_interval, "small", "bias", C=4),
    *_both("off-centre", "a penalised or missing bias; hidden centring",
           moved(SEPARATE, offset=3), C_inactive, "small", "bias", C=32),
    *_both("unbalanced", "a bias averaged over rows; a start that breaks sum(alpha * y) = 0",
           blobs(13, 3, gap=2), C_active, "small", C=1.5),
    *_both("uneven-scales", "hidden scaling of the features",
           moved(blobs(4, 8, gap=4), scale=[1.5, 0.5]), C_inactive, "small", C=128),
    *_both("wide", "rows and features confused; a dropped feature",
           moved(blobs(4, 4, gap=3, features=33), scale=0.25), C_inactive, "small", C=16),
    *_both("constant-column", "a division by a feature's zero spread",
           shapes.with_constant(OVERLAPPING, 1), C_active, "small", C=0.75),
    *_both("conflicting-duplicates", "a hang or a division by zero when η = 0",
           shapes.conflicts_at_ends(blobs(5, 5, gap=3)), C_active,
           "small", "duplicates", C=1.5),
    *_both("repeated-rows", "duplicate rows merged, or counted once",
           shapes.with_copies(OVERLAPPING, 2, conflicting=False), C_active,
           "small", "duplicates", C=0.75),
    *_both("last-row", "the last row dropped",
           shapes.last_row_counts(9), needs.the_last_row, "small", C=64),
    case("linear-overshoot", "stopping once every margin reaches 1, with an alpha left too high",
         shapes.given([[1, -0.5], [1, 2], [-1, 0.5], [1, 1.5], [1, 0]], [-1, 1, -1, 1, -1]), None,
         "small", C=64, **LINEAR),
    case("rbf-overshoot", "stopping once every margin reaches 1, with an alpha left too high",
         shapes.given([[0.25, 0.25], [0, -0.75], [1, 0], [-0.75, -0.5]], [-1, 1, -1, 1]), None,
         "small", C=64, **RBF),
    case("linear-tiny-C", "alphas or steps under a fixed threshold dropped",
         moved(OVERLAPPING, scale=32), C_active, "small", C=2**-11, **LINEAR),
    case("linear-tiny-alphas", "small alphas dropped though C is large",
         moved(SEPARATE, scale=16), C_inactive, "small", C=1, **LINEAR),
    case("rbf-small-C", "small alphas dropped",
         blobs(13, 11, gap=3), C_active, "small", C=3 / 16, **RBF),
    case("rbf-ring", "a distance that is not squared; gamma slightly off",
         ring(4, 8), C_inactive, "small", C=64, kernel="rbf", gamma=0.625),
    case("rbf-narrow", "gamma taken for sigma, or off by a factor of 2",
         blobs(4, 8, gap=1), C_inactive, "small", C=16, kernel="rbf", gamma=2.5),
    case("rbf-broad", "gamma replaced by one derived from the data",
         moved(OVERLAPPING, scale=4), C_active, "small", C=3, kernel="rbf", gamma=2**-6),
    case("poly-quadratic", "a wrong degree; coef0 left out",
         ring(4, 7), C_inactive, "small", C=32, kernel="poly", gamma=1, degree=2, coef0=1),
    case("poly-cubic", "gamma and coef0 in each other's place",
         OVERLAPPING, C_active, "small", C=0.5, kernel="poly", gamma=0.25, degree=3, coef0=1.5),
    case("poly-homogeneous", "a coef0 of 1 built in; gamma outside the power",
         OVERLAPPING, C_active, "small", C=1.5, kernel="poly", gamma=0.375, degree=3),
    case("sigmoid-shifted", "a negated kernel or coef0",
         blobs(4, 4, gap=2, features=8), C_active, C=2, kernel="sigmoid", gamma=2**-4, coef0=-0.5),
    case("sigmoid-plain", "a negated kernel; a coef0 built in",
         blobs(3, 4, gap=2, features=8), needs.a_definite_kernel, "small",
         C=16, kernel="sigmoid", gamma=3 / 64),
    case("precomputed-separable", "a Gram matrix read by the wrong columns",
         shapes.as_gram(SEPARATE), C_inactive, "small", C=64, kernel="precomputed"),
    case("precomputed-overlapping", "a Gram matrix read as features",
         shapes.as_gram(OVERLAPPING), C_active, "small", C=1.5, kernel="precomputed"),
    case("precomputed-interval", "a bias of 0 or NaN when no vector is free",
         shapes.as_gram(CRAMPED), needs.a_bias_interval, "small", "bias",
         C=4, kernel="precomputed"),
    case("callable-overlapping", "a kernel function ignored, or called on the wrong rows",
         OVERLAPPING, C_active, "small", C=2, kernel=rational_quadratic),
]

_FEATURES = [
    *_both("sample-weights", "sample weights ignored, normalised, or given to the wrong rows",
           shapes.weighted(OVERLAPPING), C_active, "weights", C=0.75),
    *_both("class-weights", "class weights ignored, or given to the wrong class",
           blobs(9, 5, gap=1.5), C_active, "weights", C=1, class_weight={-1: 0.5, 1: 3}),
    *_both("three-classes", "a wrong one-against-one layout or sign",
           shapes.spokes((0, 1, 2), 4), free_vectors, "multiclass", C=4),
    case("linear-vote-ties", "a tied vote won by a class that is not in the tie",
         shapes.spokes((0, 1, 2, 3, 4), 3), needs.ties, "multiclass", C=64, **LINEAR),
    case("rbf-four-classes", "class indices returned for labels; weights on the wrong class",
         shapes.spokes((2, 3, 5, 8), 3), free_vectors, "multiclass", "weights",
         C=1, class_weight={2: 0.5, 5: 4}, **RBF),
    *_both("sparse", "a sparse path that differs from the dense one",
           shapes.mostly_zero(blobs(6, 6, gap=2, features=6)), C_active, "sparse", C=1),
    *_both("unsorted-sparse", "sparse indices assumed to be sorted",
           shapes.mostly_zero(blobs(6, 6, gap=2, features=6)), C_active,
           "sparse", "unsorted", C=1),
    case("rbf-gamma-scale", 'gamma "scale" taken from the standard deviation, or by column',
         moved(OVERLAPPING, scale=[2, 1], offset=1), C_active, "gamma-scale",
         C=2, kernel="rbf", gamma="scale"),
    case("rbf-gamma-auto", 'gamma "auto" taken from the rows, or from the spread',
         blobs(7, 7, gap=1.5, features=3), C_active, "gamma-auto", C=2, kernel="rbf", gamma="auto"),
    *_both("refit", "state kept from an earlier fit", SEPARATE, C_inactive, "refit", C=64),
    case("linear-repeats", "a randomised solver that is wrong on some runs",
         shapes.alternating(4), None, "repeats", C=1, **LINEAR),
    case("rbf-repeats", "a randomised solver that stops after one quiet sweep",
         blobs(3, 4, gap=1), C_active, "repeats", C=2, **RBF),
    *_both("batch-4097", "a batch scored in blocks, with its remainder wrong",
           SEPARATE, C_inactive, "batch", C=64),
]


def _rows(count: int) -> list[Case]:
    return _both(f"rows-{count}", "rows taken in blocks, with the remainder dropped",
                 shapes.last_row_counts(count), needs.the_last_row, "large", C=64)


def _vectors(count: int) -> Case:
    return case(f"rbf-vectors-{count}", "support vectors taken in blocks, with the remainder wrong",
                shapes.parity(count), None, "large", C=16, kernel="rbf", gamma=2.5)


_LARGE = [
    *_rows(33),
    _vectors(33),
    *_rows(129),
    case("linear-sonar", "errors that need many free vectors",
         shapes.real("sonar"), None, "large", "real", C=2**-5, **LINEAR),
    case("rbf-sonar", "errors that need many free vectors",
         shapes.real("sonar"), None, "large", "real", C=2, kernel="rbf", gamma=2**-6),
    case("rbf-slow", "a silent cap on steps; an error cache that drifts",
         shapes.parity(32), None, "large", "slow", C=1024, kernel="rbf", gamma=0.5625),
    case("linear-slow", "a silent cap on steps; an error cache that drifts",
         blobs(12, 12, gap=1, features=4), needs.many_steps, "large", "slow", C=32, **LINEAR),
    _vectors(257),
    case("rbf-digits", "a wrong layout of many class pairs",
         shapes.real("digits", 300), None, "large", "real", "multiclass",
         C=4, kernel="rbf", gamma=2**-6),
    _vectors(513),
    case("linear-breast-cancer", "shrinking or caching that loses a row",
         shapes.real("breast-cancer"), None, "large", "real", C=2**-4, **LINEAR),
    case("rbf-breast-cancer", "shrinking or caching that loses a row",
         shapes.real("breast-cancer"), None, "large", "real", C=2, kernel="rbf", gamma=2**-5),
    *_rows(1025),
]
# fmt: on

CORE = [*_SMALL, *_FEATURES, *(replace(large, ladder="size") for large in _LARGE)]
