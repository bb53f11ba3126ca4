"""The core suite: what every correct implementation passes, an all-float32 one included.

A pass needs the cases tagged `small`. Those tagged `large` stand in order of the work they take.
C is seldom 1/2, 1 or 2, where a C that is doubled, right or halved would look ignored.
"""

from dataclasses import replace
from typing import Any

from svm_verify.cases import c_svc_machinery, needs, shapes
from svm_verify.cases.case import Case, Need, case
from svm_verify.cases.needs import C_active, C_inactive, free_vectors
from svm_verify.cases.shapes import Shape, blobs, moved, ring
from svm_verify.core.arrays import Floats, Rows, dense
from svm_verify.core.uses import Use

OVERLAPPING = blobs(7, 7, gap=1.5)
SEPARATE = blobs(6, 6, gap=4)
CRAMPED = moved(blobs(3, 3, gap=2), scale=0.25, offset=0.25)
SPARSE = shapes.mostly_zero(blobs(6, 6, gap=2, features=6))
# The last feature outweighs the rest, so that losing it alone shows.
VERY_WIDE = moved(blobs(4, 4, gap=3, features=257), scale=[1 / 16] * 256 + [1])
THREE_CLASSES = shapes.spokes((0, 1, 2), 4)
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


def reloaded(original: Case) -> Case:
    """The same case for a model that is saved and loaded before it is asked."""
    exposes = "a setting, a digit or an order that is lost in saving or loading"
    tags = original.tags - {"small"} | {Use.RELOAD.value}
    return replace(original, name=f"{original.name}-reloaded", exposes=exposes, tags=tags)


# fmt: off
_SMALL = [
    *_both("separable", "a negated or missing bias",
           SEPARATE, C_inactive, "small", C=64),
    *_both("overlapping", "wrong clip ends; a bias taken from a vector at its bound",
           OVERLAPPING, C_active, "small", C=2.5),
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
    *_both("constant-column", "a division by a feature's zero spread; the column left out",
           shapes.with_constant(OVERLAPPING, 1), needs.C_active_and_a_bias, "small", C=0.75),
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
         OVERLAPPING, C_active, "small", C=0.625, kernel="poly", gamma=0.25, degree=3, coef0=1.5),
    case("poly-homogeneous", "a coef0 of 1 built in; gamma outside the power",
         OVERLAPPING, C_active, "small", C=1.5, kernel="poly", gamma=0.375, degree=3),
    case("sigmoid-shifted", "a negated kernel or coef0",
         blobs(4, 4, gap=2, features=8), C_active,
         C=2.5, kernel="sigmoid", gamma=2**-4, coef0=-0.5),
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
         OVERLAPPING, C_active, "small", C=2.5, kernel=rational_quadratic),
]

_FEATURES = [
    *_both("sample-weights", "sample weights ignored, normalised, or given to the wrong rows",
           shapes.weighted(OVERLAPPING), C_active, "weights", C=0.75),
    *_both("class-weights", "class weights ignored, or given to the wrong class",
           blobs(9, 5, gap=1.5), C_active, "weights", C=1.25, class_weight={-1: 0.5, 1: 3}),
    *_both("three-classes", "a wrong layout or sign of the columns; C not passed on to each",
           THREE_CLASSES, free_vectors, "multiclass", C=0.75),
    case("linear-vote-ties", "a tied vote won by a class that is not in the tie",
         shapes.spokes((0, 1, 2, 3, 4), 3), needs.ties, "multiclass", C=64, **LINEAR),
    case("rbf-four-classes", "labels read as indices, or sorted as text; misplaced class weights",
         shapes.spokes((-3, 2, 5, 10), 3), needs.C_active_in_every_pair, "multiclass", "weights",
         C=0.75, class_weight={2: 0.75, 5: 2}, **RBF),
    *_both("sparse", "a sparse path that differs from the dense one",
           SPARSE, C_active, "sparse", C=1.25),
    *_both("unsorted-sparse", "sparse indices assumed to be sorted",
           SPARSE, C_active, "sparse", "unsorted", C=1.25),
    *_both("empty-sparse", "a row or a column with no stored entry skipped",
           shapes.with_empty_edges(SPARSE), needs.C_active_and_a_bias, "sparse", C=1.25),
    case("rbf-gamma-scale", 'gamma "scale" taken from the standard deviation, or by column',
         moved(OVERLAPPING, scale=[2, 1], offset=1), C_active, "gamma-scale",
         C=2.5, kernel="rbf", gamma="scale"),
    case("rbf-gamma-auto", 'gamma "auto" taken from the rows, or from the spread',
         blobs(7, 7, gap=1.5, features=3), C_active, "gamma-auto",
         C=2.5, kernel="rbf", gamma="auto"),
    *_both("refit", "state kept from an earlier fit", SEPARATE, C_inactive, "refit", C=64),
    *_both("two-models", "fitted state shared between models",
           SEPARATE, C_inactive, "interleaved", C=64),
    case("linear-repeats", "a randomised solver that is wrong on some runs",
         shapes.alternating(4), None, "repeats", C=1, **LINEAR),
    case("rbf-repeats", "a randomised solver that stops after one quiet sweep",
         blobs(3, 4, gap=1), C_active, "repeats", C=2, **RBF),
    *_both("batch-4097", "a batch scored in blocks, with its remainder wrong",
           SEPARATE, C_inactive, "batch", C=64),
    *_both("far-probes", "inputs or scores clipped; an exp that breaks down far below 0",
           OVERLAPPING, C_active, "far", C=0.75),
]

# Values beyond the usual ones, where a port's special cases and fixed sizes run out.
_RANGES = [
    case("linear-end-rows", "a search for the bias's interval that skips the first or the last row",
         shapes.given([[3, 0.25], [0.75, 0.25], [1.25, 0.5], [-1, 0.5]], [1, -1, 1, -1]), None,
         "bias", C=3 / 32, **LINEAR),
    *_both("one-feature", "a single column squeezed into a vector",
           blobs(4, 4, gap=4, features=1), free_vectors, C=6),
    *_both("features-257", "features past a fixed count dropped, or the remainder of a block",
           VERY_WIDE, C_inactive, "many-features", C=16),
    case("poly-degree-1", "a power that starts from the square; gamma lost on a linear shortcut",
         OVERLAPPING, C_active, C=1.5, kernel="poly", gamma=0.375, degree=1, coef0=0.75),
    case("poly-degree-4", "only squares and cubes provided for",
         OVERLAPPING, C_active, C=0.75, kernel="poly", gamma=3 / 32, degree=4, coef0=0.75),
    case("poly-degree-5", "a power by repeated squaring that loses a factor",
         OVERLAPPING, C_active, C=0.75, kernel="poly", gamma=3 / 32, degree=5, coef0=0.75),
    case("poly-negative-coef0", "a negative coef0 clamped to 0, or stripped of its sign",
         blobs(3, 4, gap=2, features=8), needs.a_definite_kernel,
         C=16, kernel="poly", gamma=3 / 16, degree=3, coef0=-0.375),
    case("rbf-eleven-classes", "class numbers sorted as text, with 10 before 2",
         shapes.star(11), None, "multiclass", C=16, **RBF),
    case("linear-text-labels", "labels used as numbers; weights looked up by position",
         shapes.named(OVERLAPPING, "ham", "spam"), C_active, "text-labels", "weights",
         C=0.75, class_weight={"ham": 2, "spam": 0.5}, **LINEAR),
    case("rbf-text-labels", "labels used as numbers, cut short, or sorted by their value",
         shapes.spokes(("10", "9", "other"), 4), free_vectors, "text-labels", "multiclass",
         C=4, **RBF),
]

# Features that each work alone often have a separate path, or none, when they meet.
_CROSSED = [
    *_both("both-weights", "one kind of weight overriding the other, or added to it",
           shapes.weighted(OVERLAPPING), C_active, "weights",
           C=0.75, class_weight={-1: 1.5, 1: 0.5}),
    *_both("multiclass-weights", "sample weights lost or misplaced when a pair's rows are picked",
           shapes.weighted(THREE_CLASSES), needs.C_active_in_every_pair, "multiclass", "weights",
           C=0.375),
    *_both("sparse-weights", "weights that do not reach the sparse path",
           shapes.weighted(SPARSE), C_active, "sparse", "weights",
           C=0.375, class_weight={-1: 1.5, 1: 0.5}),
    case("linear-balanced", '"balanced" weights inverted, or not normalised',
         blobs(12, 4, gap=1.5), C_active, "weights", "balanced",
         C=0.75, class_weight="balanced", **LINEAR),
    case("rbf-balanced", '"balanced" weights computed for two classes, or pair by pair',
         shapes.spokes((0, 1, 2), (3, 6, 9)), needs.C_active_in_every_pair,
         "weights", "balanced", "multiclass", C=0.75, class_weight="balanced", **RBF),
    case("rbf-sparse-classes", "a pair's sparse rows picked wrongly; class weights lost there",
         shapes.mostly_zero(THREE_CLASSES), needs.C_active_in_every_pair,
         "sparse", "multiclass", "weights", C=0.75, class_weight={0: 0.5, 2: 2}, **RBF),
    case("rbf-sparse-257", "column indices kept in a byte",
         shapes.changed(VERY_WIDE, lambda X: X * (abs(X) > 1 / 16)), C_inactive,
         "sparse", "many-features", C=16, **RBF),
    case("rbf-sparse-scale", 'gamma "scale" taken from the stored entries alone',
         SPARSE, C_active, "sparse", "gamma-scale", C=1.25, kernel="rbf", gamma="scale"),
    case("poly-sparse", "a sparse path that knows only the linear and RBF kernels",
         SPARSE, C_active, "sparse", C=0.375, kernel="poly", gamma=3 / 16, degree=2, coef0=0.75),
    case("sigmoid-sparse", "a sparse path that knows only the linear and RBF kernels",
         shapes.mostly_zero(blobs(3, 4, gap=2, features=12)), needs.a_definite_kernel, "sparse",
         C=16, kernel="sigmoid", gamma=3 / 64, coef0=0.25),
    case("poly-gamma-scale", 'gamma "scale" resolved for the RBF kernel only',
         moved(OVERLAPPING, scale=2), C_active, "gamma-scale",
         C=0.75, kernel="poly", gamma="scale", degree=2, coef0=0.75),
    case("poly-three-classes", "a kernel's settings not passed on to each pair",
         THREE_CLASSES, free_vectors, "multiclass",
         C=1.5, kernel="poly", gamma=0.375, degree=2, coef0=0.75),
    case("precomputed-three-classes", "a pair given its rows of the Gram matrix, but every column",
         shapes.as_gram(THREE_CLASSES), needs.C_active_in_every_pair, "multiclass", "weights",
         C=0.375, class_weight={0: 0.5, 2: 2}, kernel="precomputed"),
]

# A model used as programs use it. The tags say how, and a target gets those that it claims.
_WHOLE = shapes.changed(blobs(7, 7, gap=1.5, features=3), lambda X: X.round() + 0.0)
_USED = [
    *_both("integer", "sums or scores kept in the integer type of the rows",
           _WHOLE, free_vectors, Use.INTEGER, C=0.75),
    case("rbf-bytes", "differences or products that wrap round; probes cast to the rows' type",
         shapes.changed(_WHOLE, lambda X: 16 * (X - X.min())), C_active, Use.BYTES,
         C=2.5, kernel="rbf", gamma=2**-9),
    *(
        case(f"rbf-{use}", exposes, OVERLAPPING, C_active, use, C=2.5, **RBF)
        for use, exposes in {
            Use.FLOAT32: "a float32 path that differs from the float64 one",
            Use.COLUMN_MAJOR: "a buffer read row by row, whatever its order",
            Use.STRIDED: "a view read as if it were contiguous",
            Use.READ_ONLY: "a write to the caller's rows",
            Use.DATAFRAME: "rows or columns taken by name in place of position",
            Use.OVERWRITTEN: "a view of the caller's arrays kept in the model",
            Use.SET_PARAMS: "settings that are read once, by the constructor or the first fit",
            Use.CLONE: "a setting that get_params leaves out; a fit that outlives the copy",
        }.items()
    ),
    case("linear-overwritten", "a view of the caller's arrays kept in the model",
         OVERLAPPING, C_active, Use.OVERWRITTEN, C=2.5, **LINEAR),
    case("rbf-csc", "columns read as rows", SPARSE, C_active, "sparse", Use.CSC, C=1.25, **RBF),
    case("poly-clone", "a kernel setting or a weight that get_params leaves out",
         OVERLAPPING, C_active, Use.CLONE, "weights",
         C=0.625, class_weight={1: 1.5}, kernel="poly", gamma=0.25, degree=2, coef0=1.5),
    case("rbf-refit-scale", 'gamma "scale" kept from the first fit',
         moved(OVERLAPPING, scale=2), C_active, "refit", "gamma-scale",
         C=2.5, kernel="rbf", gamma="scale"),
    case("rbf-refit-balanced", '"balanced" weights kept from the first fit',
         blobs(12, 4, gap=1.5), C_active, "refit", "weights", "balanced",
         C=0.75, class_weight="balanced", **RBF),
    case("linear-raw-labels", "−1 and 1 taken for the only two classes; labels used as indices",
         shapes.first_met(shapes.spokes((-1, 1, 0), 4), (-1, 1, 0)), free_vectors,
         Use.RAW_LABELS, "multiclass", C=4, **LINEAR),
    case("rbf-raw-labels", "two labels told apart by their sign, or by which comes first",
         shapes.first_met(shapes.named(OVERLAPPING, 1, 2), (2, 1)), C_active,
         Use.RAW_LABELS, C=2.5, **RBF),
]
_SAVED = "linear-overlapping rbf-overlapping poly-degree-4 sigmoid-shifted precomputed-overlapping"
_SAVED += " rbf-three-classes rbf-sparse rbf-features-257"
_USED += [
    reloaded(own) for own in (*_SMALL, *_FEATURES, *_RANGES) if own.name in _SAVED.split()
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
    *c_svc_machinery.MEDIUM,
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
    *c_svc_machinery.HEAVY,
]
# fmt: on

CORE = [*_SMALL, *_FEATURES, *_RANGES, *_CROSSED, *_USED]
CORE += [replace(big, ladder="size") for big in _LARGE]
