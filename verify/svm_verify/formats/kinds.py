"""Which format a file is in. Its content tells, since names are often missing or wrong."""

import re
import zipfile
from enum import StrEnum
from pathlib import PurePosixPath
from typing import IO

import filetype

from svm_verify.core.errors import InputError
from svm_verify.formats.damage import damage_as
from svm_verify.formats.limits import check_bytes

START_BYTES = 8192


class Kind(StrEnum):
    """Each value completes "it is …"."""

    TEXT = "a text file"
    WORKBOOK = "a workbook"
    NPY = "an npy file"
    NPZ = "an npz file"
    PARQUET = "a Parquet file"
    FEATHER = "a Feather file"
    HAR = "a folder or UCI HAR's zip"
    COMPRESSED = "a compressed file"
    ZIP = "a zip"


_READ = {
    rb"\x93NUMPY": Kind.NPY,
    rb"PAR1[\x00-\x1f]": Kind.PARQUET,
    rb"ARROW1\0": Kind.FEATHER,
    rb"\xd0\xcf\x11\xe0": Kind.WORKBOOK,
}
# Formats of data that `filetype` does not know.
_NOT_READ = {
    rb"\x89HDF": "an HDF5 file",
    rb"MATLAB \d\.\d MAT": "a MATLAB file",
    rb"RD[XAB]\d\n|X\n\0\0\0": "an R data file",
    rb"\x80[\x02-\x05]": "a pickle, which can run any code and is never opened here",
    rb"\$FL[23]@": "an SPSS file",
    rb"<stata_dta>|[q-s][\x01\x02]\x01\0": "a Stata file",
    rb"ORC\n.{0,8}[\x00-\x08]": "an ORC file",
    # Arrow is dropping it, and crashes on a damaged one.
    rb"FEA1\0": "a Feather file of the obsolete version 1",
    rb"%PDF-": "a PDF document",
    rb'\s*(\[\s*[\[{]|\{\s*")': "JSON",
    rb"(?i)\s*<(!doctype html|html|table)": "a web page",
    rb"\s*<\?xml": "XML",
    rb"svm_type ": "a LIBSVM model",
    rb"version https://git-lfs": "a Git LFS pointer, whose file `git lfs pull` fetches",
}
# Text has none of these bytes, and UTF-16 in the Latin script has only zeros.
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x19]|\0{4}")
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


def kind_of(stream: IO[bytes], suffix: str) -> Kind:
    """Refuses, by its name, a format that is not read. `suffix` helps only to name it."""
    start = _start_of(stream)
    if compression_of(stream):
        return Kind.COMPRESSED
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _kind_of_zip(members_of(stream))
    for signature, kind in _READ.items():
        if re.match(signature, start):
            return kind
    names = [name for signature, name in _NOT_READ.items() if re.match(signature, start)]
    if not names and b"\0" in start and not start.startswith(_BYTE_ORDER_MARKS):
        if known := filetype.guess(start):
            names = [f"a {known.extension} file ({known.mime})"]
        elif _BINARY.search(start):
            names = [
                f"a binary {suffix + ' ' if suffix else ''}file, damaged or of an unknown kind"
            ]
    if names:
        raise InputError(f"it is {names[0]}: give the data as CSV, Parquet, npz or svmlight")
    return Kind.TEXT


def compression_of(stream: IO[bytes]) -> str | None:
    start = _start_of(stream)
    known = filetype.archive_match(start) if start else None
    return known.extension if known and known.extension in ("gz", "bz2", "xz", "zst") else None


def members_of(stream: IO[bytes]) -> list[str]:
    """A zip's files, without the hidden ones that macOS adds. Refuses too large a zip."""
    with damage_as("it is a damaged zip"), zipfile.ZipFile(stream) as archive:
        members = archive.infolist()
    stream.seek(0)
    check_bytes(sum(member.file_size for member in members), "it unpacks to")
    names = [member.filename for member in members if not member.filename.endswith("/")]
    return [name for name in names if not PurePosixPath(name).name.startswith(".")]


def _kind_of_zip(names: list[str]) -> Kind:
    if _WORKBOOK_PARTS.intersection(names):
        return Kind.WORKBOOK
    if "word/document.xml" in names:
        raise InputError("it is a Word document: copy its table into a workbook")
    if any(name.endswith(("UCI HAR Dataset.zip", "X_train.txt")) for name in names):
        return Kind.HAR
    return Kind.NPZ if names and all(name.endswith(".npy") for name in names) else Kind.ZIP


def _start_of(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(START_BYTES)
    stream.seek(0)
    return start
