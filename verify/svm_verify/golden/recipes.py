"""The problems behind the golden vectors. Every number in them is a short binary fraction."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

import svm_fixtures
from svm_verify.cases import needs, shapes
from svm_verify.cases.case import Case, Need, case
from svm_verify.cases.needs import C_active, C_inactive, any_optimum
from svm_verify.cases.shapes import Sample, Shape, blobs, given, moved, ring
from svm_verify.core.arrays import Floats

ARTICLE = "The Habr article on the RBF SVM that docs/article.md of svm-verify credits."
DRAWN = "Drawn at random until the optimum served the purpose and the allowance was tight."
CREDITS = {
    "sonar": "Sonar (Gorman and Sejnowski, UCI repository), in hundredths.",
    "digits": "Optical Recognition of Handwritten Digits (Alpaydin and Kaynak, UCI repository).",
    "breast-cancer": "Breast Cancer Wisconsin, Diagnostic (Wolberg, Mangasarian, Street and "
    "Street, UCI repository), in eighths of a standard deviation from the mean.",
}
KERNELS: dict[str, dict[str, Any]] = {
    "linear": {"kernel": "linear"},
    "rbf": {"kernel": "rbf", "gamma": 0.375},
    "quadratic": {"kernel": "poly", "degree": 2, "gamma": 0.25, "coef0": 1.5},
    "cubic": {"kernel": "poly", "degree": 3, "gamma": 0.125, "coef0": 0.75},
}


class Recipe(NamedTuple):
    """A problem, where its data is from, and the first edition of the vectors that has it."""

    case: Case
    source: str
    edition: int = 1


def c_svc_recipes() -> list[Recipe]:
    return [*_closed_forms(), *_variations(), *_common_mistakes(), *_kernels(), *_real_data()]


def _closed_forms() -> Iterator[Recipe]:
    for fixture in map(svm_fixtures.load, svm_fixtures.names()):
        if fixture.optimum is not None:
            # C = 1/20 becomes 3/64, at which the same formulas hold.
            settings = {**fixture.settings, "C": np.round(fixture.settings["C"] * 64) / 64}
            shape = given(fixture.X.tolist(), fixture.y.tolist())
            made = case(fixture.name, fixture.exposes, shape, None, **settings)
            yield Recipe(made, fixture.source)


# fmt: off
def _variations() -> Iterator[Recipe]:
    """The article's examples under other settings, and larger members of the closed forms."""
    hard = {"kernel": "linear", "C": np.inf}
    for name in ("six-point", "four-point"):
        fixture = svm_fixtures.load(name)
        shape = given(fixture.X.tolist(), fixture.y.tolist())
        yield Recipe(case(f"{name}-soft", "C ignored where the hard margin exists.",
                          shape, None, kernel="linear", C=0.1875), ARTICLE)
        yield Recipe(case(f"{name}-rbf", "Gamma read as sigma; a distance that is not squared.",
                          shape, None, kernel="rbf", gamma=0.375, C=np.inf), ARTICLE)
    six = svm_fixtures.load("six-point")
    for row in ("A2", "A3", "B2"):
        kept = np.array(six.row_names) != row
        yield Recipe(case(f"six-point-without-{row.lower()}",
                          "A boundary that follows rows other than its support vectors.",
                          given(six.X[kept].tolist(), six.y[kept].tolist()), None, **hard), ARTICLE)
    simplex = given(np.eye(12).tolist(), [1] * 3 + [-1] * 9)
    rungs = [*range(-16, 0), *range(1, 17)]
    for made in [
        case("x11a-large", "A hard margin that assumes b = 0 whatever the class sizes.",
             simplex, None, kernel="rbf", gamma=0.25, C=np.inf),
        case("x11b-large", "A bias averaged over all support vectors, the bounded ones included.",
             simplex, None, kernel="rbf", gamma=0.25, C=0.75),
        case("x12-large", "Small alphas dropped; C divided by the number of rows.",
             given(list(rungs), np.sign(rungs).tolist()), None, kernel="linear", C=5 / 1024),
    ]:
        yield Recipe(made, f"The closed form of {made.name.removesuffix('-large')}, on more rows.")


def _common_mistakes() -> Iterator[Recipe]:
    """Each kind of data, under each of `KERNELS`."""
    apart, mixed = blobs(5, 5, gap=4), blobs(6, 6, gap=1.5)
    kinds: list[tuple[str, str, Shape, Need, dict[str, Any]]] = [
        ("hard-margin", "Stopping once every margin reaches 1; a negated bias.",
         apart, C_inactive, {"C": np.inf}),
        ("overlapping", "Wrong clip ends; a bias taken from a vector at its bound.",
         mixed, C_active, {"C": 2}),
        ("low-c", "C ignored or divided by the number of rows; a squared hinge.",
         blobs(5, 6, gap=2), C_active, {"C": 0.375}),
        ("bias-interval", "A bias of 0 or NaN when no vector is free.",
         moved(blobs(3, 3, gap=2), scale=0.5, offset=0.5), needs.a_bias_interval, {"C": 1}),
        ("narrowed-interval", "A bias interval taken from the support vectors alone.",
         moved(blobs(3, 3, gap=3), scale=0.5), needs.a_narrowed_interval, {"C": 1}),
        ("off-centre", "A penalised or missing bias; hidden centring.",
         moved(apart, offset=3), C_inactive, {"C": 32}),
        ("unbalanced", "A bias averaged over rows; a start that breaks sum(alpha y) = 0.",
         blobs(11, 3, gap=2), C_active, {"C": 1.5}),
        ("uneven-scales", "Hidden scaling of the features.",
         moved(apart, scale=[2, 0.5]), C_inactive, {"C": 64}),
        ("wide", "Rows and features confused; a dropped feature.",
         moved(blobs(3, 3, gap=3, features=9), scale=0.5), C_inactive, {"C": 16}),
        ("conflicting-duplicates", "A hang or a division by zero when two rows coincide.",
         shapes.with_copies(blobs(4, 4, gap=3), 2, conflicting=True), C_active, {"C": 1.5}),
        ("repeated-rows", "Duplicate rows merged, or counted once.",
         shapes.with_copies(mixed, 2, conflicting=False), C_active, {"C": 0.75}),
        ("sample-weights", "Row weights ignored, or normalised.",
         shapes.weighted(mixed), C_active, {"C": 0.5}),
        ("zero-weights", "Rows of weight 0 that count, or that shift the rows after them.",
         shapes.weighted(blobs(7, 7, gap=1.5), leading_zeros=3), C_active, {"C": 0.5}),
        ("class-weights", "Class weights ignored, or applied to the wrong class.",
         blobs(8, 4, gap=1.5), C_active, {"C": 1, "class_weight": {-1: 0.5, 1: 3}}),
    ]
    for kernel, settings in KERNELS.items():
        for name, exposes, shape, need, own in kinds:
            made = case(f"{kernel}-{name}", exposes, coarse(shape), need, **settings, **own)
            yield Recipe(made, DRAWN)


def _kernels() -> Iterator[Recipe]:
    """Kernel parameters, and the kernels that only some data makes concave."""
    mixed, few = coarse(blobs(6, 6, gap=1.5)), coarse(blobs(3, 3, gap=2, features=8))
    gram = {"kernel": "precomputed", "C": 1.5}
    for made in [
        case("rbf-ring", "A linear boundary where a closed one is due.",
             coarse(ring(4, 8)), C_inactive, kernel="rbf", gamma=0.75, C=64),
        case("rbf-small-gamma", "Kernel values near 1 that lose their differences.",
             mixed, C_active, kernel="rbf", gamma=3 / 256, C=32),
        case("rbf-large-gamma", "Kernel values near 0 cut off; a missing bias.",
             coarse(blobs(7, 4, gap=1.5)), any_optimum, kernel="rbf", gamma=6, C=4),
        case("linear-tiny-c", "Alphas or steps under a fixed threshold dropped.",
             moved(mixed, scale=128), C_active, kernel="linear", C=2**-14),
        case("linear-large-c", "A silent cap on steps.",
             mixed, any_optimum, kernel="linear", C=64),
        case("poly-degree-1", "A degree that is fixed at 2 or 3; gamma ignored.",
             mixed, C_active, kernel="poly", degree=1, gamma=0.375, coef0=2, C=2),
        case("poly-degree-5", "A power that is wrong beyond the cube.",
             mixed, C_active, kernel="poly", degree=5, gamma=0.125, coef0=1, C=1),
        case("poly-homogeneous", "A coef0 of 0 replaced by 1; a lost sign in an odd power.",
             mixed, C_active, kernel="poly", degree=3, gamma=0.5, coef0=0, C=1),
        case("sigmoid-hard-margin", "A negated or logistic sigmoid.",
             few, C_inactive, kernel="sigmoid", gamma=1 / 16, coef0=0, C=64),
        case("sigmoid-negative-coef0", "Coef0 ignored, or subtracted.",
             few, C_active, kernel="sigmoid", gamma=1 / 16, coef0=-0.75, C=2),
        case("sigmoid-positive-coef0", "Gamma and coef0 in each other's slots.",
             few, C_active, kernel="sigmoid", gamma=1 / 32, coef0=0.25, C=4),
        case("sigmoid-sample-weights", "Row weights ignored under this kernel.",
             shapes.weighted(few), C_active, kernel="sigmoid", gamma=1 / 16, coef0=-0.25, C=1),
        case("precomputed-singular", "A Gram matrix read as features, or inverted.",
             shapes.as_gram(mixed), C_active, **gram),
        case("precomputed-full-rank", "A Gram matrix whose diagonal is taken to be 1.",
             shapes.as_gram(moved(few, scale=0.25)), C_active, **gram),
        case("precomputed-zero-weights", "Columns shifted by rows of weight 0.",
             shapes.weighted(shapes.as_gram(mixed), leading_zeros=2), C_active, **gram),
        case("precomputed-class-weights", "Class weights ignored under this kernel.",
             shapes.as_gram(mixed), C_active, class_weight={-1: 2, 1: 0.25}, **gram),
    ]:
        yield Recipe(made, DRAWN)


def _real_data() -> Iterator[Recipe]:
    """A sample of each data set under three kernels, and the whole of it under RBF."""
    # Each gamma is near 1 / (features × variance), so that the kernel sees differences near 1.
    for name, gamma in [("sonar", 2**-14), ("digits", 2**-10), ("breast-cancer", 2**-11)]:
        for suffix, rows, settings in [
            ("linear", 32, {"kernel": "linear", "C": 4 * gamma}),
            ("poly", 32, {"kernel": "poly", "degree": 2, "gamma": gamma / 4, "coef0": 1, "C": 2}),
            ("rbf", 32, {"kernel": "rbf", "gamma": gamma, "C": 2}),
            ("rbf-all", None, {"kernel": "rbf", "gamma": gamma, "C": 2}),
        ]:
            made = case(f"{name}-{suffix}", "Faults that need many features or many steps to show.",
                        _real(name, rows), any_optimum if rows else None, **settings)
            part = f"{rows} rows of" if rows else "All rows of"
            digits = " Threes are -1 and eights +1." if name == "digits" else ""
            yield Recipe(made, f"{part} {CREDITS[name]}{digits}")
# fmt: on


def coarse(shape: Shape) -> Shape:
    """The shape with its values rounded to eighths, which are exact and short to write."""
    return shapes.changed(shape, lambda X: _whole(8 * X) / 8)


def _whole(X: Floats) -> Floats:
    return np.round(X) + 0.0  # Adding 0 turns −0 into 0.


def _real(name: str, rows: int | None) -> Shape:
    def draw(rng: Generator) -> Sample:
        X, y = svm_fixtures.dataset(name)
        if name == "digits":
            X, y = X[np.isin(y, [3, 8])], y[np.isin(y, [3, 8])]
        else:
            X = _whole(100 * X if name == "sonar" else 8 * (X - X.mean(axis=0)) / X.std(axis=0))
        kept = np.sort(rng.permutation(len(y))[:rows])
        return Sample(X[kept], np.where(y == np.unique(y)[1], 1, -1)[kept])

    return draw
