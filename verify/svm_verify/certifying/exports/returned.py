"""Read what an exported function returns, as its caller would: a column is what its name says."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_verify.adapters.shapes import as_array, as_numbers
from svm_verify.certifying.graph_outputs import Outputs, OutputTable, sort_outputs
from svm_verify.core.errors import InputError
from svm_verify.core.task import SIGNS

# What may stand beside a class in the name of its column, as in "P(spam)" or "spam_score".
AFFIX = r"(?:p|prob|proba|probability|score|class|of|is)"
NEGATIONS = {"not", "non", "no"}
# What people call the two classes of a one-class model.
NOVELTY = (["outlier", "inlier"], ["anomaly", "normal"])
PROBABILITY_NAME = r"proba|probs?(?![a-z])|^p[ _.(\d]"
LABEL_NAME = "label|class|pred|output"
NUMERIC_NAME = rf"^(?!.*(?:label|class)).*(?:{PROBABILITY_NAME}|score|confidence|margin)"


def read_returned(
    returned: Any, name: str, count: int, classes: NDArray[Any], numeric: set[str]
) -> Outputs:
    """One output, or a tuple, list, dictionary or DataFrame of several, or a record a row.

    `numeric` are the outputs that have held fractions before, and so are no labels.
    """
    values = {}
    for key, part in _parts(returned, count, classes).items():
        is_numeric = key in numeric or bool(re.search(NUMERIC_NAME, key, re.IGNORECASE))
        values[key] = _typed(part, key, count, classes, is_numeric=is_numeric or not len(classes))
    columns = [key for key in values if values[key].shape == (count,)]
    named = [key for key in columns if _class_named(key, classes) is not None]
    tables, other_keys = [], {}
    if len(classes) > 1 and _name_classes(named, classes):
        named.sort(key=lambda key: _class_named(key, classes) or 0)
        numbers = np.column_stack([as_numbers(values.pop(key), key) for key in named])
        tables.append(OutputTable((", ".join(named),), numbers.astype(np.float64), is_keyed=True))
    outputs = sort_outputs(values, count, classes)
    for table in outputs.tables:
        if len(table.names) > 1 and set(table.names) & set(map(str, classes.tolist())):
            other_keys[name] = list(table.names)
        is_lone = len(classes) == 2 and table.values.shape[1] == 1
        is_first = is_lone and _class_named(table.names[0], classes) == 0
        tables.append(replace(table, is_of_first_class=is_first))
    for key, flags in outputs.labels.items():
        if set(flags.tolist()) <= {0, 1} and (place := _flagged_class(key, classes)) is not None:
            outputs.labels[key] = np.where(flags, classes[place], classes[1 - place])
    if not (outputs.labels or tables or outputs.other_keys):
        shapes = ", ".join(str(value.shape) for value in values.values())
        raise InputError(f"{name} must answer each of {count} rows, but gives {shapes}")
    return replace(outputs, tables=tables, other_keys=outputs.other_keys | other_keys)


def without_echo(returned: Any, X: Any) -> Any:
    """A DataFrame or records, without the fields of X that came back beside the answers."""
    if hasattr(returned, "iloc") and hasattr(returned, "columns") and hasattr(X, "columns"):
        given, own = (table.reset_index(drop=True) for table in (returned, X))
        echoed = [key for key in given.columns if key in own and given[key].equals(own[key])]
        return returned.drop(columns=echoed) if len(echoed) < returned.shape[1] else returned
    if not (isinstance(returned, list) and all(isinstance(row, dict) for row in returned)):
        return returned
    rows = X.to_dict("records") if hasattr(X, "columns") and hasattr(X, "iloc") else X
    if not isinstance(next(iter(rows)), dict) or len(rows) != len(returned):
        return returned
    pairs = list(zip(returned, rows, strict=True))
    new = {k for row, own in pairs for k in row if k not in own or str(row[k]) != str(own[k])}
    return [{k: v for k, v in row.items() if k in new} for row in returned] if new else returned


def _parts(returned: Any, count: int, classes: NDArray[Any]) -> dict[str, Any]:
    if hasattr(returned, "columns"):
        is_named = list(returned.columns) != list(range(returned.shape[1]))
        if (is_named and returned.shape[1] <= max(len(classes), 2)) or len(
            {dtype.kind for dtype in returned.dtypes}
        ) > 1:
            return {str(key) if is_named else f"output {key + 1}": c for key, c in returned.items()}
    if isinstance(returned, Mapping):
        return {str(key): part for key, part in returned.items()}
    if isinstance(returned, list | tuple):
        if _are_dictionaries(returned) and _is_record(returned[0], classes):
            return {str(key): [row[key] for row in returned] for key in returned[0]}
        if _are_outputs(returned, count):
            return {f"output {place + 1}": part for place, part in enumerate(returned)}
    if len(classes) and _are_pairs(returned):
        columns = zip(*returned, strict=True)
        return {f"output {place + 1}": list(part) for place, part in enumerate(columns)}
    # A Series may have its name from a column of X, so that counts only if it names a class.
    name = getattr(returned, "name", None)
    is_named = isinstance(name, str) and _class_named(name, classes) is not None
    return {str(name) if is_named else "output": returned}


def _typed(
    part: Any, name: str, count: int, classes: NDArray[Any], *, is_numeric: bool
) -> NDArray[Any]:
    """A column of whole numbers holds labels, unless it is known to be numeric."""
    value = np.atleast_1d(as_array(part, name))
    if value.dtype == object and all(isinstance(cell, Real | bytes) for cell in value.flat):
        value = np.array(value.tolist())
    if value.dtype == object and isinstance(value.flat[0], Mapping):
        return _by_class(value, name, classes)
    if value.dtype.kind == "S":
        return np.char.decode(value)
    if is_numeric:
        return value.astype(np.float64) if value.dtype.kind in "iu" else value
    is_column = value.dtype.kind == "f" and value.size == count
    return value.astype(np.int64) if is_column and _is_label(value) else value


def _by_class(rows: NDArray[Any], name: str, classes: NDArray[Any]) -> NDArray[Any]:
    """Dictionaries of numbers, keyed by the classes themselves if their keys name those."""
    cells = rows.tolist()
    if not _are_dictionaries(cells) or not all(isinstance(v, Real) for v in cells[0].values()):
        raise InputError(f"{name} must have the same keys in every row, each with a number")
    if not _name_classes(cells[0], classes):
        return rows
    own = {key: classes.tolist()[_class_named(key, classes) or 0] for key in cells[0]}
    return np.array([{own[key]: number for key, number in row.items()} for row in cells])


def _name_classes(names: Any, classes: NDArray[Any]) -> bool:
    """Whether there is a name for each class, and no other."""
    places = {_class_named(name, classes) for name in names}
    return len(names) == len(classes) and places == set(range(len(classes)))


def _class_named(name: Any, classes: NDArray[Any]) -> int | None:
    text, labels = str(name), classes.tolist()
    for place, label in enumerate(labels):
        if name == label or text == str(label):
            return place
    patterns = (rf"(?:{AFFIX}[ _.:(]*)*{re.escape(str(c))}\)?(?:[ _.]{AFFIX})?" for c in labels)
    places = [i for i, own in enumerate(patterns) if re.fullmatch(own, text, re.IGNORECASE)]
    if places:
        return places[0] if len(places) == 1 else None
    return _class_among_words(text, [str(label) for label in labels])


def _class_among_words(name: str, classes: list[str]) -> int | None:
    """Any words may stand beside a class with letters. Of two classes, "not" one is the other."""
    words = _words(name)
    found = {
        place: own
        for place, own in enumerate(map(_words, classes))
        if re.search(r"[^\W\d]", own)
        and (own in words if len(classes[place]) == 1 else own.lower() in words.lower())
    }
    if not found:
        return None
    # "not spam" holds "spam" too.
    place = max(found, key=lambda place: len(found[place]))
    if not all(own.lower() in found[place].lower() for own in found.values()):
        return None
    rest = set(words.lower().replace(found[place].lower(), " ", 1).split())
    if "vs" in rest or (rest & NEGATIONS and len(classes) != 2):
        return None
    return 1 - place if rest & NEGATIONS else place


def _words(name: str) -> str:
    """A name in any style, with one space around each of its words."""
    return " " + " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[-_.:,/()\[\]]", " ", name).split()) + " "


def _flagged_class(name: str, classes: NDArray[Any]) -> int | None:
    """The class of the rows that a flag such as "is_spam" or "is_outlier" marks."""
    if classes is SIGNS:
        return next(
            (own for words in NOVELTY if (own := _class_among_words(name, words)) is not None), None
        )
    return _class_named(name, classes) if classes.dtype.kind in "OU" and len(classes) == 2 else None


def _is_record(row: Mapping[Any, Any], classes: NDArray[Any]) -> bool:
    """Whether its keys name outputs, as "label" and "score" do, and not classes."""
    if _name_classes(row, classes):
        return False
    is_table = len(row) == len(classes) and all(
        isinstance(v, float | np.floating) for v in row.values()
    )
    return not is_table or any(re.search("label|score|prob", str(key).lower()) for key in row)


def _are_dictionaries(rows: Sequence[Any]) -> bool:
    return len(rows) > 0 and all(
        isinstance(row, Mapping) and row.keys() == rows[0].keys() for row in rows
    )


def _are_outputs(parts: Sequence[Any], count: int) -> bool:
    """Whether these are several outputs with an answer for each row, and not one output's rows."""
    return len(parts) != count and all(np.shape(part)[:1] == (count,) for part in parts)


def _are_pairs(rows: Any) -> bool:
    """Whether each row is a label and its numbers, as (label, score) is, and not two numbers."""
    if isinstance(rows, np.ndarray):
        is_table = rows.ndim == 2
    else:
        is_table = isinstance(rows, list | tuple) and all(
            isinstance(row, list | tuple) and len(row) == len(rows[0]) for row in rows
        )
    if not is_table or not len(rows) or len(rows[0]) != 2:
        return False
    first, second = zip(*rows, strict=True)
    return _is_label(first) != _is_label(second)


def _is_label(column: Any) -> bool:
    """Whether a column holds only text or whole numbers."""
    cells = as_array(column, "output")
    if isinstance(cells.flat[0], Mapping):
        return False
    return cells.dtype.kind != "f" or bool((cells == cells.round()).all())
