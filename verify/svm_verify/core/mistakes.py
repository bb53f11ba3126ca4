"""The kinds of mistake that a failure can be blamed on."""

from enum import StrEnum
from typing import NamedTuple


class Mistake(StrEnum):
    """A family of causes. Reports print the value, so it must not change."""

    # In training.
    BIAS = "bias"
    C = "C"
    NU = "nu"
    EPSILON = "epsilon"
    WEIGHTS = "weights"
    OBJECTIVE = "objective"
    ROWS = "rows"
    CLIPPING = "clipping"
    EQUALITY = "equality"
    UNTRAINED = "untrained"
    STOPPED_EARLY = "stopped-early"
    GRADIENT = "gradient"
    START = "start"
    ORDER = "order"
    ACCURACY = "accuracy"
    NOT_FINITE = "not-finite"
    STATE = "state"
    INPUT = "input"
    # In the kernel.
    GAMMA = "gamma"
    KERNEL = "kernel"
    SCALING = "scaling"
    FEATURES = "features"
    # In how the model is stored.
    SIGN = "sign"
    COEFFICIENT = "coefficient"
    INDICES = "indices"
    LAYOUT = "layout"
    DIGITS = "digits"
    W = "w"
    ATTRIBUTES = "attributes"
    SAVING = "saving"
    # In predicting.
    SCORES = "scores"
    LABELS = "labels"
    BATCH = "batch"
    VECTORS = "vectors"
    TIES = "ties"
    WRAPPER = "wrapper"
    GRAPH = "graph"
    GRAPH_ORDER = "graph-order"
    # In probabilities.
    PROBABILITIES = "probabilities"
    PROBABILITY_ORDER = "probability-order"
    CALIBRATOR = "calibrator"
    # In the data that we were given, or the steps that it goes through.
    DATA = "data"
    STEPS = "steps"
    # Whatever the only failing cases were built to expose.
    EXPOSED = "exposed"


class Ladder(str):
    """The name of a series of ever harder cases. As a mistake, it says that accuracy ends there."""


class Cause(NamedTuple):
    """A likely mistake: its family, and a sentence about it for the user.

    `guess` tells hypotheses of one family apart, so that cases which agree on one can be counted.
    """

    # None says that no known mistake fits.
    mistake: Mistake | Ladder | None
    text: str
    guess: str = ""


BATCHING = Cause(
    Mistake.BATCH,
    "a row is answered differently in a batch than alone: does scoring use other rows, or memory "
    "that it has not set?",
)
STRANGER = Cause(
    Mistake.LABELS,
    "a label is none of the classes: look at how a score, or the winner of the vote, is turned "
    "into its label, and at the table of labels",
)
NOT_FINITE = Cause(Mistake.NOT_FINITE, "is there a division by zero, or an overflow?")
SWAPPED = Cause(Mistake.SIGN, "the outputs are negated: the classes are swapped")
