"""Read a model file of any supported format, which its content shows."""

import codecs
import os
from pathlib import Path

from svm_verify.errors import InputError
from svm_verify.formats.json_model import read_json_model
from svm_verify.formats.libsvm_model import FIELDS, read_libsvm
from svm_verify.formats.limits import check_bytes
from svm_verify.formats.onnx_model import read_onnx
from svm_verify.formats.trained import Trained

PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav")
PICKLE_STARTS = (b"\x80", b"ccopy_reg")
# A protobuf that opens with its first field, the version of the format.
ONNX_START = b"\x08"


def read_model(path: str | os.PathLike[str]) -> Trained:
    file = Path(path)
    try:
        check_bytes(file.stat().st_size)
        content = file.read_bytes()
        if not content.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"{"):
            return _read(content, file.suffix.lower())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return read_json_model(file)


def _read(content: bytes, suffix: str) -> Trained:
    if content.startswith(ONNX_START):
        return read_onnx(content)
    text = content.decode("utf-8-sig", errors="replace")
    first_word = next(iter(text[:1000].split()), "")
    if first_word in FIELDS:
        return read_libsvm(text)
    if content.startswith(PICKLE_STARTS) or suffix in PICKLE_SUFFIXES:
        raise InputError(
            "it is a pickle, which can run any code and is never opened here. If you trust it, "
            "load it yourself and call svm_verify.certify(model, X, y), or export it to ONNX"
        )
    if first_word == "solver_type":
        raise InputError("it is a LIBLINEAR model, with another objective and no support vectors")
    raise InputError(
        "it is empty"
        if not text.strip()
        else "it is not a LIBSVM model (UTF-8 text that starts with svm_type), ONNX, or the JSON "
        "that `svm-verify solve` writes. MODEL comes before DATA"
    )
