"""What the user says about DATA, and what is read from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from svm_verify.core.arrays import Indices, Rows
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Learns
from svm_verify.formats.tables.layout import Layout

# A tie between separators goes to the earlier: the last two also stand inside numbers and names.
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}
CHOICES = {
    "spelling": ["merge", "exact"],
    "separator": [*SEPARATORS],
    "decimal": ["point", "comma"],
}


@dataclass(frozen=True)
class Reading:
    """Each field is the flag of its name; None leaves it to the file. See docs/data.md."""

    label: str | None = None
    groups: str | None = None
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    spelling: str | None = None
    header: bool | None = None
    skip_rows: int = 0
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name, words in CHOICES.items():
            if getattr(self, name) not in (None, *words):
                raise InputError(f"{name} must be one of {words}, not {getattr(self, name)!r}")


@dataclass(frozen=True, eq=False)
class Data:
    """The rows of a file, with their labels.

    `y` and `groups` hold int64, or else float64, or else text. Where no label is wanted `y` is
    all ones, as in LIBSVM's one-class files.

    Of an svmlight file, `first_index` is the index of X's first column. If it is in LIBSVM's
    precomputed form, X is the Gram matrix and `serials` holds each column's serial number.
    A table has a `layout`. `label` and `skipped` say in words where y stood and what was left out.
    """

    X: Rows
    y: NDArray[Any]
    groups: NDArray[Any] | None = None
    feature_names: tuple[str, ...] | None = None
    first_index: int = 1
    serials: Indices | None = None
    layout: Layout | None = None
    label: str | None = None
    skipped: tuple[str, ...] = ()
    has_indices: bool = False

    @property
    def written_index(self) -> int | None:
        """`first_index`, if the file itself numbers its features."""
        return self.first_index if self.has_indices else None

    @property
    def precomputed(self) -> bool:
        return self.serials is not None


@dataclass(frozen=True)
class Purpose:
    """What the caller knows about a file before it is read.

    `width` is the number of features of a model that wants no label. It tells whether a table's
    last column is a label all the same. `like` is the training data, if these are rows to predict.
    In a table read `to_compare` models, a missing feature is NaN, or a word of its own in a column
    of text, and text that is no category is refused.
    `one_column` says that each row should be a single number, as weights are.
    """

    wants: Learns = Learns.CLASSES
    width: int | None = None
    like: Data | None = None
    to_compare: bool = False
    one_column: bool = False

    @property
    def layout(self) -> Layout | None:
        return self.like.layout if self.like else None


def stated_flags(reading: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not at their default. `header=False` is one: it is --no-header."""
    return {name: value for name, value in reading.items() if value or value is False}
