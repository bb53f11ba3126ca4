"""Refuse a run whose output would replace one of its inputs, or another of its outputs.

Every command is checked before it starts, and declares nothing for it. An output is a parameter
whose type is a writable path, such as `OUTPUT_FILE`. Any other text that names a file is an input.
"""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple

import click

from svm_verify.cli.options import OutputFolder
from svm_verify.core.errors import InputError

# What is read from a folder: golden vectors, and UCI HAR's tables and archive.
READ_FROM_FOLDERS = (".json", ".txt", ".zip")


class Named(NamedTuple):
    """A path, and the flag or argument that names it."""

    flag: str
    path: Path


def check_outputs(ctx: click.Context) -> None:
    inputs: list[Named] = []
    outputs: list[Named] = []
    for parameter in ctx.command.params:
        is_option = isinstance(parameter, click.Option)
        flag = parameter.opts[0] if is_option else parameter.human_readable_name.strip("[]")
        for text in _texts(ctx.params.get(parameter.name or "")):
            if isinstance(parameter.type, click.Path) and parameter.type.writable:
                outputs += [Named(flag, path) for path in _written(Path(text), parameter.type)]
            elif not isinstance(parameter.type, click.Choice):
                inputs += [Named(flag, path) for path in _named_by(text) if os.path.exists(path)]  # noqa: PTH110
    for output, source in product(outputs, inputs):
        if _replaces(output.path, source.path):
            raise InputError(
                f"{output.flag} {output.path} would overwrite an input, {source.flag} "
                f"{source.path}: write to another file"
            )
    for one, other in combinations(outputs, 2):
        if one.flag != other.flag and _collide(one, other, ctx):
            raise InputError(
                f"{one.flag} {one.path} and {other.flag} {other.path} would overwrite each "
                "other: give each its own name"
            )
    for output in outputs:
        _check_writable(output)


def _texts(value: Any) -> list[str]:
    values = value if isinstance(value, tuple | list) else [value]
    return [os.fspath(one) for one in values if one and isinstance(one, str | Path)]


def _written(path: Path, kind: click.Path) -> list[Path]:
    """The path and, if it is a folder, the files in it that the run may replace."""
    # Writing goes to the resolved path, and "missing/../data" resolves to a file that exists.
    path = path if os.path.exists(path) or not os.path.exists(_real(path)) else _real(path)  # noqa: PTH110
    pattern = kind.replaces if isinstance(kind, OutputFolder) else None
    return [path, *(path.glob(pattern) if pattern else [])]


def _named_by(text: str) -> Iterator[Path]:
    """The files that a text may mean: as a path, as `file.py:name`, `module:name` or a command."""
    words = [text]
    with suppress(ValueError):
        words += shlex.split(text)
    for word in words:
        yield from (Path(word), Path(word.partition("=")[2] or word))
    source = text.rpartition(":")[0]
    if source.endswith(".py"):
        yield Path(os.path.expanduser(source))  # noqa: PTH111
    elif all(part.isidentifier() for part in source.split(".")):
        for folder in ("", *sys.path):
            module = Path(folder, *source.split("."))
            yield from (module.with_suffix(".py"), module / "__init__.py")


def _replaces(output: Path, source: Path) -> bool:
    """Only a regular file can be lost: /dev/null and pipes are written to, never replaced."""
    if not output.is_file():
        return False
    if source.is_dir():
        real = _real(output)
        return real.suffix in READ_FROM_FOLDERS and real.is_relative_to(_real(source))
    return output.samefile(source)


def _collide(one: Named, other: Named, ctx: click.Context) -> bool:
    """Whether both are one file, or one is a file where the other needs a folder."""
    folders = {p.opts[0] for p in ctx.command.params if isinstance(p.type, OutputFolder)}
    if one.path.exists() and other.path.exists():
        return _replaces(one.path, other.path) and other.path.is_file()
    return any(
        outer.flag not in folders and _real(inner.path).is_relative_to(_real(outer.path))
        for outer, inner in [(one, other), (other, one)]
    )


def _check_writable(output: Named) -> None:
    """Find out now, not after an hour's work."""
    if output.path.is_file() and not output.path.is_relative_to("/dev"):
        with suppress(OSError, ValueError, AttributeError):
            if os.path.samestat(output.path.stat(), os.fstat(sys.stdout.fileno())):
                raise click.UsageError(
                    f"{output.flag} {output.path} would overwrite what this command prints, "
                    "which is sent to the same file"
                )
    if not output.path.exists():
        folder = next(parent for parent in _real(output.path).parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"cannot write {output.path}: {folder} is not a writable folder")


def _real(path: Path) -> Path:
    return Path(os.path.normcase(os.path.realpath(path)))
