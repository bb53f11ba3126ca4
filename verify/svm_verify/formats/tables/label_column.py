"""Which column is the label when no flag says so. Where there is doubt, the user settles it."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Learns
from svm_verify.formats.tables.heading import LIKELY_NAMES, SURE_NAMES
from svm_verify.formats.tables.table import Table, TableColumn

# Half-star ratings are ten classes. More distinct fractions than that are a measurement.
MOST_FRACTIONAL_CLASSES = 10
# A small example may well have a class for each row.
FEWEST_ROWS_JUDGED, FEWEST_LONE_ROWS = 20, 5
# These show it as well as a million would, whose labels take longer to sort than to read.
MOST_ROWS_JUDGED = 50_000
# What people call the thing to predict. Each may also name a feature, so none of them decides.
_OUTCOME_NAME = re.compile(
    r"(?i)(.*[\W_])?(label|target|outcome|diagnosis|response)s?([\W_].*)?|y|class(es)?"
    r"|(is|has)?[\W_]?(class[\W_]?(name|id|type|label)|result|category|species|digit|decision"
    r"|status|survived|survival|died|death|churn(ed)?|default|fraud|spam|malignant"
    r"|disease|approved)"
)

Columns = dict[TableColumn, NDArray[Any]]


def named_label(table: Table, candidates: list[TableColumn]) -> TableColumn | None:
    """The one column that is named `label` or `target`, if there is one."""
    named = [column for column in candidates if column.name.lower() in SURE_NAMES]
    if len(named) > 1:
        raise InputError(
            f"both {named[0]} and {named[1]} are named like the label: {_either(table, *named[:2])}"
        )
    return named[0] if named else None


def check_label(
    table: Table, label: TableColumn, y: NDArray[Any], features: Columns, wants: Learns
) -> None:
    """Refuse a label that no flag chose if another column fits as well, or it holds no classes."""
    is_named = label.name.lower() in (*SURE_NAMES, "labels", "class")
    is_merely_last = bool(label.name) and not _OUTCOME_NAME.fullmatch(label.name)
    for column, values in () if is_named else features.items():
        is_rival = _is_named_like_a_label(table, column) and _fits(column, values, y, wants)
        if is_rival or (is_merely_last and _is_an_outcome(table, column, values, wants)):
            raise InputError(
                f"{column} is named like the label, but the last is {label}: "
                f"{_either(table, column, label)}"
            )
    if wants is Learns.CLASSES:
        _check_classes(table, label, y, {} if is_named else features)
        if is_merely_last:
            _check_first_column(table, label, y, features)


def _check_first_column(
    table: Table, last: TableColumn, y: NDArray[Any], features: Columns
) -> None:
    """Refuse a last column of numbers if the first holds fewer classes, whatever its name.

    A first column that is like the second is one of a run of features, such as pixels.
    """
    if len(features) < 2 or y.dtype.kind not in "if":
        return
    first, second = list(features)[:2]
    values = [some[:MOST_ROWS_JUDGED] for some in (features[first], features[second], y)]
    own, *others = (len(np.unique(some)) for some in values)
    if own < min(others) and _holds_classes(values[0]):
        raise InputError(
            f"the label could be {first}, with {own} different values, or {last}, with "
            f"{others[-1]}: {_either(table, first, last)}"
        )


def _is_an_outcome(table: Table, column: TableColumn, values: NDArray[Any], wants: Learns) -> bool:
    """Whether it is named as a thing to predict, and holds the kind of value that is wanted."""
    if not _OUTCOME_NAME.fullmatch(column.name) or _is_a_coordinate(table, column):
        return False
    return _holds_classes(values[:MOST_ROWS_JUDGED]) == (wants is Learns.CLASSES)


def _is_named_like_a_label(table: Table, column: TableColumn) -> bool:
    return column.name.lower() in LIKELY_NAMES and not _is_a_coordinate(table, column)


def _is_a_coordinate(table: Table, column: TableColumn) -> bool:
    """Whether it is a `y` that follows an `x`."""
    before = (other.name.lower() for other in table.columns if other.position < column.position)
    return column.name.lower() == "y" and "x" in before


def _fits(column: TableColumn, values: NDArray[Any], y: NDArray[Any], wants: Learns) -> bool:
    if wants is Learns.NUMBERS:
        return column.name.lower() != "class"
    return len(np.unique(values)) <= max(2, len(np.unique(y)))


def _check_classes(table: Table, label: TableColumn, y: NDArray[Any], features: Columns) -> None:
    """Labels that are plainly no classes are refused; odd ones, if the first column is likelier."""
    plainly_not = _is_measurement(y)
    if not (plainly_not or _is_odd(y)):
        return
    ranked = sorted(features, key=lambda column: not _is_named_like_a_label(table, column))
    tried = ranked if plainly_not else ranked[:1]
    likelier = next((column for column in tried if _holds_classes(features[column])), None)
    fault = f"{label} has {len(np.unique(y)):,} distinct value(s) in {len(y):,} rows"
    if likelier:
        raise InputError(
            f"{fault}, so {likelier}, with {len(np.unique(features[likelier]))}, is likelier to "
            f"be the label: {_either(table, likelier, label)}"
        )
    if plainly_not:
        raise InputError(
            f"{fault}, which looks like a measurement and not like classes: name the column of "
            f"classes with --label, or say --label {table.argument(label)} if this is it"
        )


def _is_measurement(values: NDArray[Any]) -> bool:
    values = values[:MOST_ROWS_JUDGED]
    count = len(np.unique(values))
    mostly_distinct = len(values) >= FEWEST_ROWS_JUDGED and 2 * count > len(values)
    return mostly_distinct or (count > MOST_FRACTIONAL_CLASSES and _has_fractions(values))


def _is_odd(values: NDArray[Any]) -> bool:
    """Numbers that are all the same, or several fractions, or often alone in their class."""
    if values.dtype.kind not in "if":
        return False
    sizes = np.unique(values, return_counts=True)[1]
    often_alone = (sizes == 1).sum() >= max(FEWEST_LONE_ROWS, len(sizes) / 4)
    return len(sizes) == 1 or often_alone or (len(sizes) > 2 and _has_fractions(values))


def _holds_classes(values: NDArray[Any]) -> bool:
    count = len(np.unique(values))
    return 2 <= count <= len(values) / 2 and not (_has_fractions(values) or _is_odd(values))


def _has_fractions(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "f" and bool((values != np.round(values)).any())


def _either(table: Table, one: TableColumn, other: TableColumn) -> str:
    return f"say --label {table.argument(one)} or --label {table.argument(other)}"
