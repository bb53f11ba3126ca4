"""Cases that make a real solver use all of its machinery: shrinking, its cache, its buffers.

Whether shrinking guesses wrong depends on the solver's path, which a fresh draw would leave to
luck. So these cases are `fixed` draws, picked by counting what LIBSVM does on them.
"""

from collections.abc import Callable
from typing import Any

from svm_verify.cases import shapes
from svm_verify.cases.case import Case, case
from svm_verify.cases.shapes import Shape, blobs, fixed
from svm_verify.core.uses import Use

SHRINKING = "shrinking that does not bring a row back, or rebuilds its gradient wrongly"
EVICTION = "a kernel cache that evicts a column in use, or keeps a stale one"
CAP = "a silent cap on steps"


def shrinking(
    name: str, shape: Shape, make: Callable[..., Case] = case, **settings: Any
) -> list[Case]:
    """A problem on which rows are set aside wrongly, with the usual cache and with a tiny one."""
    name = f"{settings['kernel']}-{name}"
    tags = ["large", "weights"] if "class_weight" in settings else ["large"]
    return [
        make(name, SHRINKING, shape, None, *tags, "shrinking", **settings),
        make(f"{name}-cache", EVICTION, shape, None, *tags, Use.CACHE, **settings),
    ]


# fmt: off
MEDIUM = [
    case("sigmoid-indefinite", "a step that climbs the wrong way where the curvature is negative",
         fixed(blobs(12, 12, gap=1), 79), None, "large",
         C=2.5, kernel="sigmoid", gamma=1.5, coef0=1),
    case("sigmoid-concave-pair", "a partner that is passed over because its curvature is negative",
         fixed(blobs(8, 8, gap=1), 23), None, "large", C=3, kernel="sigmoid", gamma=1.5, coef0=-1),
    case("rbf-17-classes", "a table of classes that does not grow past 16",
         shapes.star(17), None, "large", "multiclass", "many-classes",
         C=16, kernel="rbf", gamma=0.375),
    # A wrong guess is still standing near the end, and two columns overflow the tiny cache.
    *shrinking("shrinking", fixed(blobs(120, 120, gap=1.5, features=3), 49),
               C=1.5, kernel="linear"),
    *shrinking("shrinking", fixed(blobs(60, 60, gap=1), 49), C=24, kernel="rbf", gamma=0.375),
    case("linear-shrinking-all", "shrinking that sets every row aside, and then reads one",
         fixed(blobs(6, 6, gap=1.5), 245), None, "large", "shrinking", C=0.375, kernel="linear"),
    # With most vectors free, the gradient is rebuilt by rows and not by columns.
    *shrinking("shrinking-free", fixed(blobs(30, 30, gap=0), 586), C=256, kernel="rbf", gamma=3),
    *shrinking("shrinking-weights", fixed(blobs(70, 50, gap=1.5, features=5), 150),
               C=3, class_weight={-1: 0.75, 1: 2}, kernel="linear"),
]
HEAVY = [
    case("rbf-rows-3073", "another method, or a sample of the rows, once they are thousands",
         blobs(1537, 1536, gap=5), None, "large", "heavy", C=0.75, kernel="rbf", gamma=0.375),
    case("rbf-steps-20000", CAP, fixed(blobs(100, 100, gap=0), 1), None, "large", "heavy", Use.LONG,
         C=256, kernel="rbf", gamma=3),
    case("linear-steps-200000", CAP, fixed(blobs(30, 30, gap=1, features=8), 9), None,
         "large", "heavy", Use.LONG, C=512, kernel="linear"),
    case("rbf-100-classes", "tables of classes or of pairs that are outgrown",
         shapes.star(100), None, "large", "heavy", "multiclass", "many-classes",
         C=16, kernel="rbf", gamma=0.375),
]
# fmt: on
