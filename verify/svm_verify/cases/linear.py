"""The batteries of the linear types.

A case that names no loss and no bias takes the target's own, and else scikit-learn's defaults. One
that is there to try such a setting has its name as a tag. C is small, since the solvers of these
types slow down fast as it grows.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svm_verify.cases import shapes
from svm_verify.cases.c_svc import LINEAR, OVERLAPPING, SPARSE, THREE_CLASSES, VERY_WIDE
from svm_verify.cases.c_svc_stress import FIVE_IN_A_PLANE, ladder
from svm_verify.cases.case import Case, Need, qualified
from svm_verify.cases.family import Family
from svm_verify.cases.needs import CLEARLY, any_optimum
from svm_verify.cases.regression import FIVE, NOISY
from svm_verify.cases.shapes import Shape, blobs, given, moved, retargeted, weighted
from svm_verify.checks.envelope import free_rows
from svm_verify.core.certificate import Certificate
from svm_verify.core.uses import Use
from svm_verify.formulations.linear import Linear, LinearSvc, LinearSvr
from svm_verify.optimum.api import Solution

OFF_CENTRE = moved(blobs(6, 6, gap=2.5), offset=1)
UNEVEN_CLASSES = shapes.spokes((2, 5, 7), (3, 5, 4))
# After one pass over these in some orders, every projected gradient is the same, and not 0.
EQUAL_GRADIENTS = given([[0, 1], [0, -1], [-2, 0]], [1, -1, 1])
USES = {
    Use.FLOAT32: "float32 rows read as float64",
    Use.COLUMN_MAJOR: "rows assumed to lie one after another in memory",
    Use.SET_PARAMS: "a setting that only the constructor applies",
    Use.RELOAD: "w or the bias lost in pickling",
}


def settings_matter(optimum: Solution) -> bool:
    """C and the bias both shape the scores, under any loss and any kind of bias."""

    def holds(best: Certificate) -> bool:
        problem, free = best.problem, len(free_rows(best))
        scores = best.scores(problem.data)
        varies = min(-scores.min(), scores.max()) if optimum.model.classes.size else np.ptp(scores)
        has_bias = bool(problem.sums or problem.bias_scale)
        # Under the plain loss, a free vector for each unknown would leave C nothing to decide.
        is_held = problem.ridge is not None or 0 < free < problem.data.shape[1] + has_bias
        return bool(varies > CLEARLY and is_held and (abs(best.fit.bias) > CLEARLY or not has_bias))

    return holds(optimum.certificates[0])


@dataclass(frozen=True)
class _Battery:
    """The cases that both types have, made of two-class data."""

    family: Family
    formulation: Linear

    def case(
        self, name: str, exposes: str, shape: Shape, need: Need | None, *tags: str, **settings: Any
    ) -> Case:
        return self.family.case(name, exposes, self.family.data(shape), need, *tags, **settings)

    def core(self) -> list[Case]:
        case, usual = self.case, self.formulation.defaults["loss"]
        other = {"loss": next(loss for loss in self.formulation.losses if loss != usual)}
        wide = moved(blobs(4, 4, gap=3, features=33), scale=0.25)
        # fmt: off
        return [
            case("overlapping", "the other loss; a negated or missing bias",
                 OVERLAPPING, settings_matter, "small", C=0.75),
            case("low-C", "C ignored, halved, divided by the number of rows, or slightly off",
                 blobs(5, 6, gap=2), settings_matter, "small", C=3 / 16),
            case("off-centre", "a bias that is penalised when it should be free, or the reverse",
                 OFF_CENTRE, settings_matter, "small", "bias", C=0.375),
            case("unbalanced", "a bias averaged over rows; classes balanced unasked",
                 blobs(11, 4, gap=2), settings_matter, "small", C=0.625),
            case("uneven-scales", "hidden scaling of the features",
                 moved(OVERLAPPING, scale=[1.5, 0.5]), settings_matter, "small", C=0.375),
            case("wide", "rows and features confused; another solver for wide data",
                 wide, any_optimum, "small", C=0.375),
            case("constant-column", "a constant column taken for the bias's, or left out",
                 shapes.with_constant(OVERLAPPING, 1), any_optimum, "small", C=0.375),
            case("repeated-rows", "duplicate rows merged, or counted once",
                 shapes.with_copies(OVERLAPPING, 2, conflicting=False), settings_matter,
                 "small", "duplicates", C=0.375),
            case("last-row", "the last row dropped",
                 shapes.last_row_counts(9), any_optimum, "small", C=0.75),
            case("other-loss", "the loss ignored, or the two exchanged",
                 OVERLAPPING, settings_matter, "small", "loss", C=0.375, **other),
            case("other-loss-off-centre", "a bias that is treated differently under each loss",
                 OFF_CENTRE, settings_matter, "small", "loss", "bias", C=0.375, **other),
            case("no-bias", "fit_intercept ignored; the last feature taken for the bias's",
                 OFF_CENTRE, any_optimum, "small", "fit-intercept", "bias",
                 C=0.375, fit_intercept=False),
            case("large-scaling", "intercept_scaling ignored, or left out of the reported bias",
                 OFF_CENTRE, settings_matter, "small", "intercept-scaling", "bias",
                 C=3 / 16, intercept_scaling=2.5),
            case("small-scaling", "intercept_scaling squared, inverted, or kept at 1 or more",
                 OFF_CENTRE, settings_matter, "small", "intercept-scaling", "bias",
                 C=0.75, intercept_scaling=0.625),
            case("sample-weights", "sample weights ignored, normalised, or given to the wrong rows",
                 weighted(OVERLAPPING), settings_matter, "weights", C=3 / 16),
            case("other-loss-weights", "weights that reach only one of the losses, or are squared",
                 weighted(OVERLAPPING), settings_matter, "weights", "loss", C=3 / 16, **other),
            case("wide-weights", "weights that do not reach the solver for wide data",
                 weighted(wide), any_optimum, "weights", C=3 / 16),
            case("zero-weights", "a division by a weight of 0",
                 weighted(OVERLAPPING, leading_zeros=3), settings_matter, "weights", C=3 / 16),
            case("sparse-rows", "a sparse path that differs from the dense one, as in its bias",
                 SPARSE, settings_matter, "sparse", C=0.375),
            case("unsorted-sparse", "sparse indices assumed to be sorted",
                 SPARSE, any_optimum, "sparse", "unsorted", C=0.375),
            case("empty-sparse", "a row or a column with no stored entry skipped",
                 shapes.with_empty_edges(SPARSE), any_optimum, "sparse", C=0.375),
            case("sparse-weights", "weights that do not reach the sparse path",
                 weighted(SPARSE), any_optimum, "sparse", "weights", C=3 / 16),
            case("refitted", "w kept from an earlier fit",
                 OVERLAPPING, any_optimum, "refit", C=0.375),
            case("two-models", "fitted state shared between models",
                 OVERLAPPING, any_optimum, "interleaved", C=0.375),
            case("batch-4097", "a batch scored in blocks, with its remainder wrong",
                 OVERLAPPING, any_optimum, "batch", C=0.375),
            case("far-probes", "inputs or scores clipped",
                 OVERLAPPING, any_optimum, "far", C=0.375),
            *(case(f"with-{use}", exposes, OVERLAPPING, any_optimum, use, C=0.375)
              for use, exposes in USES.items()),
            case("one-feature", "a single column squeezed into a vector",
                 blobs(4, 4, gap=3, features=1), any_optimum, C=0.375),
            case("features-257", "features past a fixed count dropped",
                 VERY_WIDE, any_optimum, "many-features", C=0.375),
        ]
        # fmt: on

    def large(self) -> list[Case]:
        # fmt: off
        cases = [
            self.case("rows-129", "rows taken in blocks, with the remainder dropped",
                      shapes.last_row_counts(129), None, "large", C=0.375),
            self.case("sonar", "errors that need many vectors",
                      shapes.real("sonar"), None, "large", "real", C=2**-8),
            self.case("breast-cancer", "shrinking that loses a row",
                      shapes.real("breast-cancer"), None, "large", "real", C=2**-8),
        ]
        # fmt: on
        return [replace(own, ladder=qualified("size", self.family.type)) for own in cases]

    def stress(self, few: Shape) -> list[Case]:
        usual = {"type": self.family.type, **self.family.settings, "C": 1}
        noisy = self.family.data(blobs(12, 12, gap=1, features=4))
        # fmt: off
        return [
            self.case("two-rows", "a loop that needs a third row",
                      given([0.5, 2], [1, -1]), None, "stress", C=8),
            self.case("conflicting-duplicates", "a hang on equal rows with unlike targets",
                      shapes.conflicts_at_ends(blobs(5, 5, gap=3)), None, "stress", C=1.5),
            *ladder("offset", "a cap on passes, which features off the origin need", (3, 6, 9),
                    lambda offset: (moved(few, offset=offset), usual)),
            *ladder("uneven", "a stopping rule that sees only the largest feature", (4, 8, 12),
                    lambda scale: (moved(noisy, scale=[scale, 1, 1, 1]), usual)),
            *ladder("huge-C", "a cap on passes; a stopping rule that grows with C", (4, 8, 12),
                    lambda C: (noisy, usual | {"C": C})),
            *ladder("tiny-C", "steps under a fixed threshold refused", (-10, -20, -30),
                    lambda C: (moved(noisy, scale=C**-0.5), usual | {"C": C})),
        ]
        # fmt: on


_SVC = _Battery(Family("linear-svc", LINEAR), LinearSvc())
_SVR = _Battery(
    Family("linear-svr", LINEAR | {"epsilon": 0.3125}, shapes.with_targets), LinearSvr()
)
_ONE_PASS: dict[str, Any] = {"C": 10, "loss": "squared_hinge", "fit_intercept": True}

# fmt: off
SVC_CORE = [
    *_SVC.core(),
    _SVC.case("equal-gradients", "stopping when the projected gradients are equal, though not 0",
              EQUAL_GRADIENTS, None, "repeats", **_ONE_PASS),
    _SVC.case("class-weights", "class weights ignored, or given to one class of two alone",
              blobs(9, 5, gap=1.5), settings_matter, "weights",
              C=3 / 16, class_weight={-1: 0.5, 1: 3}),
    _SVC.case("both-weights", "one kind of weight overriding the other, or added to it",
              weighted(OVERLAPPING), settings_matter, "weights",
              C=3 / 16, class_weight={-1: 1.5, 1: 0.5}),
    _SVC.case("balanced-classes", '"balanced" weights inverted, or not normalised',
              blobs(12, 4, gap=1.5), any_optimum, "weights", "balanced",
              C=0.375, class_weight="balanced"),
    _SVC.case("text-labels", "labels used as numbers, cut short, or sorted by their value",
              shapes.spokes(("10", "9", "other"), 4), any_optimum, "text-labels", "multiclass",
              C=0.375),
    _SVC.case("three-classes", "one-against-one; the first positive score taken, not the highest",
              UNEVEN_CLASSES, any_optimum, "multiclass", C=0.375),
    _SVC.case("four-classes", "classes in the order first seen; scores divided by each ‖w‖",
              shapes.spokes((0, 1, 2, 3), (2, 4, 3, 3)), any_optimum, "multiclass", C=0.75),
    _SVC.case("weighted-rest", "class weights given to the rest when they should not be, or not",
              UNEVEN_CLASSES, any_optimum, "multiclass", "weights",
              C=3 / 16, class_weight={2: 3, 5: 0.375}),
    _SVC.case("multiclass-weights", "sample weights lost when the classes are split",
              weighted(THREE_CLASSES), any_optimum, "multiclass", "weights", C=3 / 16),
    *_SVC.large(),
    _SVC.case("digits", "a wrong layout of many classes",
              shapes.real("digits", 300), None, "large", "real", "multiclass", C=2**-8),
]
SVC_STRESS = [
    _SVC.case("wide-equal-gradients", "the same early stop, in the solver for wide data",
              shapes.changed(EQUAL_GRADIENTS, lambda X: np.pad(X, [(0, 0), (0, 2)])), None,
              "stress", "repeats", **_ONE_PASS),
    *_SVC.stress(FIVE_IN_A_PLANE),
]
SVR_CORE = [
    _SVR.case("wide-tube", "epsilon taken for the whole width, ignored, or put on one side only",
              OVERLAPPING, settings_matter, "small", C=0.375, epsilon=0.875),
    _SVR.case("no-tube", "an epsilon of 0 replaced by 0.1",
              OVERLAPPING, settings_matter, "small", C=0.375, epsilon=0),
    _SVR.family.case("off-centre-target", "a target centred, which changes what the bias costs",
                     retargeted(NOISY, lambda t: t - 4), any_optimum, "small", "bias", C=0.375),
    _SVR.family.case("spread-target", "a target rescaled in training, which changes what C means",
                     retargeted(NOISY, lambda t: 4 * t), settings_matter, "small", C=0.75),
    *_SVR.core(),
    *_SVR.large(),
]
SVR_STRESS = [
    _SVR.family.case("all-in-the-tube", "a division by a first gradient of 0",
                     FIVE, None, "stress", C=1, epsilon=4.5),
    *_SVR.stress(FIVE),
]
# fmt: on
