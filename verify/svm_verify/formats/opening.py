"""A user's file as bytes or as lines of text, however it was packed and encoded."""

import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO

import webencodings

from svm_verify.core.errors import InputError, NeedsFlag, about
from svm_verify.core.findings import first_few
from svm_verify.formats.damage import damage_as
from svm_verify.formats.kinds import Kind, compression_of, kind_of, members_of
from svm_verify.formats.limits import check_bytes

# Enough for a compressed file inside a zip that was zipped again.
MOST_LAYERS = 3
START_CHARACTERS = 100
CHUNK_BYTES, MOST_BYTES_IN_MEMORY = 2**20, 2**26
_ABOUT_THE_DATA = re.compile(r"(?i)(readme|licen[cs]e|index)(\.(txt|md))?|.*\.names")


@contextmanager
def errors_about(source: str | os.PathLike[str]) -> Iterator[None]:
    """Start every complaint with the file's name, the operating system's included."""
    with about(source):
        try:
            yield
        except OSError as error:
            raise InputError(error.strerror or str(error)) from error


@contextmanager
def without_flags(advice: str) -> Iterator[None]:
    """For a file that DATA's flags do not apply to, give `advice` in place of a flag."""
    try:
        yield
    except NeedsFlag as error:
        raise InputError(f"{error.fault}: {advice}") from error


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[Kind, IO[bytes]]]:
    """The file's format and its bytes, which can be read more than once, even from a pipe.

    It is unpacked whole before any of it is parsed, so that too large a file is refused early.
    """
    with ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        check_bytes(path.stat().st_size, "it has")
        if not path.is_file():
            stream = _copy(stream, stack)
        for _ in range(MOST_LAYERS + 1):
            kind = kind_of(stream, path.suffix)
            if kind not in (Kind.COMPRESSED, Kind.ZIP):
                yield kind, stream
                return
            with damage_as("it cannot be unpacked"), _inside(stream, kind) as inner:
                stream = _copy(inner, stack)
    raise InputError(f"it is packed more than {MOST_LAYERS} times over: unpack it")


@contextmanager
def text_of(stream: IO[bytes], encoding: str | None = None) -> Iterator[IO[str]]:
    """The text from the start. With no `encoding`, a byte order mark tells it, or it is UTF-8."""
    stream.seek(0)
    name = encoding or webencodings.decode(stream.read(4), "utf-8")[1].name
    stream.seek(0)
    try:
        text = io.TextIOWrapper(stream, name)
    except LookupError as error:
        raise InputError(f"--encoding {encoding!r} is not a text encoding") from error
    try:
        start = text.read(START_CHARACTERS)
        # Without its byte order mark, UTF-16 passes for UTF-8 with a zero after each letter.
        if 4 * start.count("\0") > len(start):
            raise UnicodeError
        text.seek(0)
        text.read(start.startswith("\ufeff"))
        yield text
    except UnicodeError as error:
        raise NeedsFlag(
            f"it is not {name.upper()} text",
            "save it as UTF-8, or name its --encoding, such as cp1252 or utf-16-le",
        ) from error
    finally:
        text.detach()


def read_lines(path: Path) -> list[str]:
    """All lines of a text file that is not DATA, such as a list of expected failures."""
    with errors_about(path), without_flags("save it as UTF-8"), unpacked(path) as (kind, stream):
        if kind is not Kind.TEXT:
            raise InputError(f"it is {kind}: save it as plain text")
        with text_of(stream) as lines:
            return list(lines)


def _inside(stream: IO[bytes], kind: Kind) -> IO[bytes]:
    if kind is Kind.COMPRESSED:
        from xopen import xopen

        # Told no format, xopen would trust the file's name before its content.
        return xopen(stream, "rb", threads=0, format=compression_of(stream))
    names = members_of(stream)
    names = [n for n in names if not _ABOUT_THE_DATA.fullmatch(PurePosixPath(n).name)] or names
    if len(names) != 1:
        listed = first_few(list(map(repr, names)), 5) or "no file"
        raise InputError(
            f"it is a zip that holds {listed}: unpack it and name the file with the data"
        )
    return zipfile.ZipFile(stream).open(names[0])


def _copy(source: IO[bytes], stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(SpooledTemporaryFile(MOST_BYTES_IN_MEMORY))  # noqa: SIM115
    while chunk := source.read(CHUNK_BYTES):
        check_bytes(copy.tell() + len(chunk), "it unpacks to at least")
        copy.write(chunk)
    return copy
