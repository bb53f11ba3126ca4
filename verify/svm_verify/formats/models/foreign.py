"""Recognise the models that are not read, to refuse each by name and with the way forward."""

import re
from typing import Any

from svm_verify.core.errors import InputError

ASK_IT = (
    "Wrap its predictions in a function of rows, and hold that to the model that it came from with "
    "certify_export(model, function, X). To judge its training, give certify the mapping "
    '{"predict": function} with its C and kernel'
)
# Each format's mark in the start of a file, the module of its Python objects, and the way forward.
FOREIGN = {
    "an OpenCV": (
        r"opencv[_-]ml[_-]svm|<opencv_storage",
        "cv2",
        f"{ASK_IT}. Here the function is: lambda Z: svm.predict(np.float32(Z))[1]",
    ),
    "an SVMlight": (r"\A\s*SVM-(light|multiclass|struct) Version", "svmlight", ASK_IT),
    "a PMML": (r"<(\w+:)?PMML\b", "pypmml", ASK_IT),
}
HEAD = 4096


def refuse_foreign_file(text: str) -> None:
    for name, (mark, _, way) in FOREIGN.items():
        if re.search(mark, text[:HEAD]):
            raise InputError(f"it is {name} model, which is not read. {way}")


def refuse_foreign_object(model: Any) -> None:
    package = type(model).__module__.partition(".")[0]
    for name, (_, module, way) in FOREIGN.items():
        if package == module:
            raise InputError(f"this is {name} model, which is not read. {way}")
    if package == "libsvm":
        raise InputError("save a LIBSVM model with svm_save_model, and give the file's path")
