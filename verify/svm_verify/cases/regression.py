"""The cases that the regressions share. Each draws its tube by its own setting."""

import numpy as np

from svm_verify.cases import family
from svm_verify.cases.c_svc import LINEAR, OVERLAPPING, RBF
from svm_verify.cases.c_svc_stress import ladder
from svm_verify.cases.case import Case
from svm_verify.cases.family import Family
from svm_verify.cases.needs import every_kind_of_row
from svm_verify.cases.shapes import blobs, given, retargeted, weighted, with_targets

NOISY = with_targets(OVERLAPPING)
FIVE = given([0, 1, 2, 3, 4], [0, 2, 1, 4, 3])


def _with_an_outlier(targets: np.ndarray) -> np.ndarray:
    return np.where(targets == targets.max(), targets + 8, targets)


def core(own: Family) -> list[Case]:
    # fmt: off
    return [
        *own.both("noisy", "a negated or missing bias; a bias that forgets the edge of the tube",
                  NOISY, every_kind_of_row, "small", C=2.5),
        *own.both("low-C", "C ignored, divided by the number of rows, or slightly off",
                  NOISY, every_kind_of_row, "small", C=0.375),
        *own.both("outlier", "a squared loss; targets clipped",
                  retargeted(NOISY, _with_an_outlier), every_kind_of_row, "small", C=0.75),
        *own.both("off-centre-target", "a penalised bias; a target centred and not moved back",
                  retargeted(NOISY, lambda t: t - 24), every_kind_of_row, "small", "bias", C=1.5),
        *own.both("spread-target", "a target rescaled in training, which changes what C means",
                  retargeted(NOISY, lambda t: 4 * t), every_kind_of_row, "small", C=3),
        *own.borrowed(family.SMALL),
        *own.both("whole-targets", "whole numbers taken for classes, or predictions rounded",
                  retargeted(NOISY, lambda t: np.round(2 * t) + 0.0), every_kind_of_row, C=1.5),
        own.case("rbf-sparse-weights", "weights that do not reach the sparse path",
                 weighted(with_targets(blobs(6, 6, gap=2, features=4))), every_kind_of_row,
                 "sparse", "weights", C=0.375, **RBF),
        *own.borrowed(family.FEATURES),
        *own.borrowed(family.LARGE),
    ]
    # fmt: on


def stress(own: Family) -> list[Case]:
    usual = {"type": own.type, **own.settings, "C": 2.5}
    # fmt: off
    return [
        own.case("two-rows", "a loop that needs a third row",
                 given([0.5, 2], [1, 4]), None, "stress", C=8, **LINEAR),
        own.case("constant-target", "a division by the target's spread; no vector to take b from",
                 given([0, 1, 3], [2, 2, 2]), None, "stress", C=1, **RBF),
        *own.borrowed(family.STRESS),
        *ladder("target-offset", "targets kept in low precision", (6, 13, 20, 30),
                lambda offset: (retargeted(FIVE, lambda t: t + offset), {**usual, **RBF})),
    ]
    # fmt: on
