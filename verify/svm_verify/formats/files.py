"""Writing a file so that a failure or an interruption leaves the old one whole."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from svm_verify.core.errors import InputError


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write `content`, text as UTF-8, and make the folder if it is missing."""
    data = content.encode() if isinstance(content, str) else content
    file = Path(path)
    try:
        if file.exists() and not file.is_file():
            # A pipe or a device such as /dev/stdout must be written to, not replaced.
            with suppress(BrokenPipeError):
                file.write_bytes(data)
        else:
            _replace(file.resolve(), data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def _replace(file: Path, data: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if file.exists():
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
