"""Stored JSON files, each of which opens by naming its format and version."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from svm_verify.core.errors import InputError, about
from svm_verify.formats.files import write_atomically

Record = TypeVar("Record", bound=msgspec.Struct)
# Turns the content of one version, without its header, into that of the next.
Migration = Callable[[dict[str, Any]], dict[str, Any]]

# Strings are matched first, so that brackets inside them are left alone.
STRING_OR_FLAT_LIST = re.compile(r'"(?:[^"\\]|\\.)*"|(\[\n[^\[\]{}"]*\])')


class Header(msgspec.Struct):
    format: str = ""
    version: int = 0


def unchanged(content: dict[str, Any]) -> dict[str, Any]:
    """The migration to a version that only adds optional fields."""
    return content


def versioned_text(record: msgspec.Struct, format_name: str, version: int) -> str:
    """Indented JSON with each list of numbers on one line, so that it reads and diffs well."""
    content = {"format": format_name, "version": version, **msgspec.to_builtins(record)}
    text = msgspec.json.format(msgspec.json.encode(content).decode())
    return STRING_OR_FLAT_LIST.sub(_on_one_line, text) + "\n"


def _on_one_line(match: re.Match[str]) -> str:
    return f"[{' '.join(match[0][1:-1].split())}]" if match[1] else match[0]


def write_versioned(
    path: str | Path, record: msgspec.Struct, format_name: str, version: int
) -> None:
    write_atomically(Path(path), versioned_text(record, format_name, version))


def read_versioned(
    path: str | Path,
    kind: type[Record],
    format_name: str,
    version: int,
    migrations: Sequence[Migration] = (),
) -> Record:
    """Read a `kind` record, refusing another format, a newer version and a damaged file.

    An older file is brought up to `version` in memory, and is left as it is on disk. `migrations`
    has one step for each earlier version, oldest first.
    """
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        content: Any = msgspec.json.decode(text)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (UnicodeDecodeError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is truncated, or is not UTF-8 JSON: {error}") from error
    try:
        header, oldest = msgspec.convert(content, Header), version - len(migrations)
        _check_header(path, header, format_name, oldest, version)
        del content["format"], content["version"]
        for migrate in migrations[header.version - oldest :]:
            with about(path):
                content = migrate(content)
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a valid {format_name} file: {error}") from error


def _check_header(
    path: str | Path, header: Header, format_name: str, oldest: int, version: int
) -> None:
    if header.format != format_name:
        found = f"is {header.format!r}" if header.format else "is missing"
        raise InputError(f'{path} is not a {format_name} file: its "format" {found}')
    if header.version > version:
        raise InputError(
            f"{path} has format version {header.version}, newer than the {version} "
            "that this svm-verify reads: upgrade svm-verify"
        )
    if header.version < oldest:
        raise InputError(f'{path} must have "version": {version}')
