"""The targets that have a name. Each module has a `target`, and imports its library at the top."""

from typing import NamedTuple


class Builtin(NamedTuple):
    """`packages` are what pip installs for it; the first one's version is the target's."""

    module: str
    packages: tuple[str, ...]


BUILTINS = {
    "reference": Builtin("reference_svc", ("svm-verify",)),
    "sklearn": Builtin("sklearn_svc", ("scikit-learn",)),
    "intelex": Builtin("intelex_svc", ("scikit-learn-intelex",)),
    "libsvm": Builtin("libsvm_trainer", ("libsvm-official",)),
    "opencv": Builtin("opencv_trainer", ("opencv-contrib-python-headless",)),
    "dlib": Builtin("dlib_trainer", ("dlib",)),
    "onnx": Builtin("onnx_exporter", ("skl2onnx", "onnxruntime")),
    "m2cgen": Builtin("m2cgen_exporter", ("m2cgen",)),
    "micromlgen": Builtin("micromlgen_exporter", ("micromlgen",)),
}
