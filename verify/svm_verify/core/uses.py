"""The ways of using a model that not every target claims to support."""

from collections.abc import Iterable
from enum import StrEnum
from importlib.util import find_spec

# Kernel caches in megabytes: scikit-learn's default, and one that holds a few short columns.
USUAL_CACHE, TINY_CACHE = 200.0, 2.0**-7


class Use(StrEnum):
    """Each is also the tag of the cases that try it. They run only if the target claims it."""

    # The form of the rows, in training and in predicting.
    INTEGER = "integer"
    BYTES = "bytes"
    FLOAT32 = "float32"
    COLUMN_MAJOR = "column-major"
    STRIDED = "strided"
    READ_ONLY = "read-only"
    CSC = "csc"
    DATAFRAME = "dataframe"
    # What happens before or after the fit.
    OVERWRITTEN = "overwritten"
    SET_PARAMS = "set-params"
    CLONE = "clone"
    RELOAD = "reload"
    # Labels that are any whole numbers.
    RAW_LABELS = "raw-labels"
    # One more class, all of whose rows have weight 0.
    WEIGHTLESS_CLASS = "weightless-class"
    # A tiny kernel cache, and runs so long that only a solver with a cache is built for them.
    CACHE = "cache"
    LONG = "long"


def use_of(tags: Iterable[str]) -> Use | None:
    """The use that a case with these tags tries."""
    return next((use for use in Use if use in tags), None)


def why_unclaimed(use: Use) -> str:
    """Why a target is not given the cases of a use. Reports merge reasons that read alike."""
    if use is Use.DATAFRAME and find_spec("pandas") is None:
        return "pandas is not installed"
    return "it is not known to support that form of input, or that way of using a model"
