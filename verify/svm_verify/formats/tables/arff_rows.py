"""The rows of Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile

import arff

from svm_verify.core.errors import InputError
from svm_verify.formats.tables.cells import cell_of
from svm_verify.formats.tables.heading import Row

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(
    rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(?:\{{(.*)\}}|(numeric|real|integer)|string|date)"
)
_VALUE = re.compile(rf"({_QUOTED})|([^,\s][^,]*)")


def is_arff(lines: Iterable[str]) -> bool:
    said = dropwhile(lambda line: not line or line.startswith("%"), map(str.strip, lines))
    return next(said, "").lower().startswith("@relation")


def arff_rows(lines: Iterable[str]) -> Iterator[Row]:
    """The attributes' names, and then the rows, each with the number of its line."""
    number = 0
    names: list[str] = []

    def plain_lines() -> Iterator[str]:
        nonlocal number
        for line in map(str.strip, lines):
            number += 1
            yield _plain_declaration(line, names) if line.startswith("@") else line

    try:
        rows = arff.load(plain_lines(), return_type=arff.DENSE_GEN)["data"]
        yield Row(number, names)
        for row in rows:
            yield Row(number, ["?" if value is None else cell_of(value) for value in row])
    except UnicodeError:
        raise
    except Exception as error:
        fault = _FAULTS.get(type(error), "it does not follow ARFF's syntax")
        raise InputError(f"line {number}: {fault}") from error


_FAULTS: dict[type, str] = {
    arff.BadAttributeType: "an attribute must be numeric, string, date or a {list} of values",
    arff.BadDataFormat: "it must have one value for each attribute",
    arff.BadNominalValue: "a value is not among those that its attribute declares",
    arff.BadNumericalValue: "a numeric attribute's value is not a number",
}


def _plain_declaration(line: str, names: list[str]) -> str:
    """The declaration in a form that liac-arff reads as Weka does. Adds its name to `names`.

    Left alone, the library would cut the fractions off "integer" attributes, and refuse dates,
    tabs and comments.
    """
    if line.lower().startswith("@relation"):
        return "@relation data"
    if not line.lower().startswith("@attribute"):
        return line
    if not (declared := _ATTRIBUTE.match(line)):
        raise arff.BadAttributeType
    name, values, numeric = declared.groups()
    names.append(name.strip("'\""))
    kind = "real" if numeric else "string"
    if values is not None:
        listed = (quoted or repr(bare.strip()) for quoted, bare in _VALUE.findall(values))
        kind = f"{{{','.join(listed)}}}"
    return f"@attribute a{len(names)} {kind}"
