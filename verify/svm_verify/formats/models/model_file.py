"""Read a model file of any supported format, which its content shows."""

import os
from pathlib import Path

from svm_verify.core.errors import InputError, about
from svm_verify.formats.limits import check_bytes
from svm_verify.formats.models.foreign import refuse_foreign_file
from svm_verify.formats.models.json_model import read_json_model
from svm_verify.formats.models.liblinear_model import read_liblinear
from svm_verify.formats.models.libsvm_model import FIELDS, read_libsvm
from svm_verify.formats.models.onnx_graph import Graph
from svm_verify.formats.models.onnx_model import read_onnx
from svm_verify.formats.models.trained import Trained

PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav")
PICKLE_STARTS = (b"\x80", b"ccopy_reg")
# A protobuf that opens with its first field, the version of the format.
ONNX_START = b"\x08"
NO_MODEL = (
    "it is not a LIBSVM model (UTF-8 text that starts with svm_type), a LIBLINEAR model, ONNX, or "
    "the JSON that `svm-verify solve` writes. MODEL comes before DATA"
)


def read_model(path: str | os.PathLike[str]) -> Trained:
    """Read the one SVM that a file holds."""
    read = read_graph_or_model(path)
    with about(path):
        return read_onnx(read) if isinstance(read, Graph) else read


def read_graph_or_model(path: str | os.PathLike[str]) -> Graph | Trained:
    """Read an ONNX file as a graph, whatever it holds, and any other file as its SVM."""
    file = Path(path)
    try:
        check_bytes(file.stat().st_size, f"{path} has")
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if content.startswith(ONNX_START):
        with about(path):
            return Graph.of(content)
    text = content.decode("utf-8-sig", errors="replace")
    with about(path):
        refuse_foreign_file(text)
    if text.lstrip().startswith("{"):
        return read_json_model(file)
    with about(path):
        first_word = next(iter(text[:1000].split()), "")
        if first_word == "solver_type":
            return read_liblinear(text)
        if first_word in FIELDS:
            return read_libsvm(text)
        if content.startswith(PICKLE_STARTS) or file.suffix.lower() in PICKLE_SUFFIXES:
            raise InputError(
                "it is a pickle, which can run any code and is never opened here. If you trust it, "
                "load it yourself and call svm_verify.certify(model, X, y), or export it to ONNX"
            )
        raise InputError(NO_MODEL if text.strip() else "it is empty")
