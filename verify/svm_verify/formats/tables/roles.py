"""Which column is the label and which are features. Doubtful ones are the user's to settle."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from svm_verify.core.arrays import Floats
from svm_verify.core.errors import InputError
from svm_verify.core.formulation import Learns
from svm_verify.formats.reading import Purpose, Reading
from svm_verify.formats.tables.cells import Cell, is_blank, is_missing, is_number, quoted, text_in
from svm_verify.formats.tables.heading import mostly_quantities
from svm_verify.formats.tables.label_column import named_label
from svm_verify.formats.tables.table import BLOCK_CELLS, SAMPLE_ROWS, Table, TableColumn

COLUMNS_NAMED = 20
MOST_WORDS_UNCHECKED = 50
# Two numbers with little between them: 2024-03, 9:30, 3 March 2024.
_DATE_OR_TIME = re.compile(r"\d\D{1,12}\d\d")
_ID_NAME = re.compile(r"(id|ID|Id)([\W_].*)?|.*(\W|_)(id|ID|Id)|.*[a-z]I[dD]")
_ID_WORDS = {"subject", "patient", "participant", "userid", "uid", "rowid"}
# These also name measurements, so they count only for whole numbers that never repeat.
_SERIAL_NAME = re.compile(
    r"(?i)(.*[\W_])?(index|idx|row|no|nr|num|number|sample|record|case|key|serial|obs|#)\.?"
)
_UNIT = re.compile("[%$€£¥₽₹°]")
_COORDINATE_NAME = re.compile(r"(?i)([xyz]|f|feature)[\W_]?\d*")


class Roles(NamedTuple):
    """`categories` are those of the `features` that hold text."""

    label: TableColumn | None
    groups: TableColumn | None
    features: list[TableColumn]
    categories: list[TableColumn]
    kept: list[TableColumn]


def assign_roles(table: Table, reading: Reading, purpose: Purpose) -> Roles:
    ignored = _find_all(table, reading.ignore, "--ignore")
    kept = _find_all(table, reading.keep, "--keep")
    groups = None if reading.groups is None else _find(table, reading.groups, "--groups")
    label = None if reading.label is None else _find(table, reading.label, "--label")
    claimed = [column for column in (*ignored, *kept, groups, label) if column]
    for column in claimed:
        if claimed.count(column) > 1:
            raise InputError(f"{column} is given to two flags")
    row_names = [column for column in table.row_names if column not in claimed]
    for column in row_names:
        _check_row_names(table, column)
    left_out = {*claimed, *row_names} - {*kept}
    features = [column for column in table.columns if column not in left_out]
    if label is None and features:
        label = named_label(table, [column for column in features if column not in kept])
        label = label or _last_as_label(table, features[-1], kept, purpose)
        features = [column for column in features if column != label]
    if not features:
        raise InputError("it has too few columns for a label and at least one feature")
    categories = [column for column in features if _holds_text(table, column)]
    if unsettled := [column for column in categories if column not in kept]:
        raise InputError(_about_text(table, unsettled))
    return Roles(label, groups, features, categories, kept)


def _last_as_label(
    table: Table, last: TableColumn, kept: list[TableColumn], purpose: Purpose
) -> TableColumn | None:
    if purpose.wants is Learns.NOTHING:
        return last if purpose.width and last not in kept and _holds_text(table, last) else None
    if last in kept:
        raise InputError("--keep makes the last column a feature: say which is the --label")
    return last


def _check_row_names(table: Table, column: TableColumn) -> None:
    """Fractions are more likely a feature whose name was lost."""
    texts = list(map(text_in, table.sample_of(column)))
    if all(map(is_number, texts)) and any(re.search(r"[.,]\d*[1-9]", text) for text in texts):
        raise InputError(
            f"{column} has no name, like row names, but holds fractions: {_settle(table, column)}"
        )


def _settle(table: Table, column: TableColumn) -> str:
    argument = table.argument(column)
    return f"say --ignore {argument} to leave it out, or --keep {argument} to use it as a feature"


def check_not_an_id(column: TableColumn, values: Floats, table: Table, *, alone: bool) -> None:
    """Ids are whole numbers, known by their name or by never repeating."""
    if not _are_whole(values[:SAMPLE_ROWS]):
        return
    name = column.name
    named = _ID_NAME.fullmatch(name) or name.lower() in _ID_WORDS
    if (named or (not alone and _is_serial(column, values, table))) and _are_whole(values):
        raise InputError(f"{column} looks like an id, not a measurement: {_settle(table, column)}")


def as_category(
    table: Table, column: TableColumn, cells: list[Cell], reading: Reading
) -> list[Cell]:
    """A text column with one word for its gaps. Times, and names that seldom repeat, are refused.

    A model can learn nothing from a 0/1 feature for each of those, and they drown the others.
    """
    is_gap = is_blank if reading.spelling == "exact" else is_missing
    words = {cell for cell in set(cells) if not is_gap(cell)}
    timed = sum(_DATE_OR_TIME.search(text_in(word)) is not None for word in words)
    if len(words) > MOST_WORDS_UNCHECKED and (
        2 * timed > len(words) or 2 * len(words) > len(cells)
    ):
        raise InputError(
            f"{column} has {len(words):,} different values, such as {quoted(min(words, key=str))}, "
            "so it looks like a time or a name, not a category: say --ignore "
            f"{table.argument(column)}, or replace it with numbers, such as the hour of the day"
        )
    return [cell if cell in words else "(missing)" for cell in cells]


def _are_whole(values: Floats) -> bool:
    return bool((values == np.round(values)).all())


def _repeat(values: Floats) -> bool:
    """Most columns show it in their first rows, which saves sorting the rest."""
    return any(len(np.unique(some)) < len(some) for some in (values[:BLOCK_CELLS], values))


def _is_serial(column: TableColumn, values: Floats, table: Table) -> bool:
    count = len(values)
    # What pandas' reset_index() calls an index, which may repeat.
    if column.name in ("index", "level_0") and column.position <= len(table.row_names):
        return True
    # R calls row names "X" once it has read them back.
    is_from_r = column.name == "X" and bool(table.row_names)
    if (_COORDINATE_NAME.fullmatch(column.name) and not is_from_r) or _repeat(values):
        return False
    if _SERIAL_NAME.fullmatch(column.name) or (table.has_header and not column.name):
        return True
    lowest, highest = float(values.min()), float(values.max())
    counts_rows = highest - lowest == count - 1 and lowest % 100 <= 1
    return (counts_rows and count >= 10) or (column == table.columns[0] and count >= 100)


def _about_text(table: Table, columns: list[TableColumn]) -> str:
    first, arguments = columns[0], [table.argument(column) for column in columns[:COLUMNS_NAMED]]
    example, row = table.sample_of(first)[-1], table.sample[-1].number
    if is_number(_UNIT.sub("", text_in(example))):
        return (
            f"{first} holds numbers with a unit, such as {quoted(example)} in row {row}: "
            f"save it as plain numbers, or say --ignore {arguments[0]} to leave it out"
        )
    others = f" (one of {len(columns)} such columns)" if len(columns) > 1 else ""
    return (
        f"{first} holds text, such as {quoted(example)} in row {row}{others}: "
        f"say --ignore {','.join(arguments)} to leave it out, "
        f"--keep {','.join(arguments)} for a 0/1 feature per value, "
        f"or --label {arguments[0]} if that is the label"
    )


def _holds_text(table: Table, column: TableColumn) -> bool:
    return not mostly_quantities(table.sample_of(column))


def _find_all(table: Table, wanted: Sequence[str], flag: str) -> list[TableColumn]:
    """Each entry is a column, or a list of them with commas between."""
    entries = [wanted] if isinstance(wanted, str) else wanted
    names = (name for entry in entries for name in _split(table, entry))
    return list(dict.fromkeys(_find(table, name, flag) for name in names))


def _split(table: Table, entry: str) -> list[str]:
    return [entry] if table.matching(entry) else entry.split(",")


def _find(table: Table, wanted: str, flag: str) -> TableColumn:
    matches = table.matching(wanted)
    if len(matches) > 1:
        raise InputError(
            f"{flag} {wanted!r} fits both {matches[0]} and {matches[1]}: give its number"
        )
    if not matches:
        names = [quoted(column.name or str(column.position + 1)) for column in table.columns]
        listed = ", ".join(
            names if len(names) <= COLUMNS_NAMED else [*names[:10], "...", *names[-10:]]
        )
        raise InputError(f"{flag} {wanted!r} is none of its columns: {listed}")
    return matches[0]
