"""The targets that have a name: Python libraries, and drivers for those in other languages.

Each module here imports its library at the top and has a `target`.
"""

import os
from pathlib import Path
from typing import NamedTuple

DRIVER_FOLDER = Path(__file__).parents[1] / "drivers"
DEBIAN_JARS = ["/usr/share/java/weka.jar", "/usr/share/java/json-simple.jar"]


class Library(NamedTuple):
    """A Python library that is audited through a module in this package.

    `packages` are what pip installs for it; the first one's version is the target's.
    `hard_margin` says that it takes C = inf, which its keywords cannot show.
    """

    module: str
    packages: tuple[str, ...]
    attribute: str = "target"
    hard_margin: bool = False
    usual_type: str = "c-svc"


class Driver(NamedTuple):
    """A script that speaks the command protocol, the program that runs it, and how to get that."""

    program: tuple[str, ...]
    file: str
    install: str

    @property
    def command(self) -> list[str]:
        return [*self.program, str(DRIVER_FOLDER / self.file)]


LIBRARIES = {
    "reference": Library("reference_svc", ("svm-verify",)),
    "sklearn": Library("sklearn_svc", ("scikit-learn",)),
    "intelex": Library("intelex_svc", ("scikit-learn-intelex",)),
    "libsvm": Library("libsvm_trainer", ("libsvm-official",), hard_margin=True),
    "libsvm-file": Library(
        "libsvm_trainer", ("libsvm-official",), "through_its_file", hard_margin=True
    ),
    "liblinear": Library("liblinear_trainer", ("liblinear-official",), usual_type="linear-svc"),
    "opencv": Library("opencv_trainer", ("opencv-contrib-python-headless",)),
    "opencv-defaults": Library(
        "opencv_trainer", ("opencv-contrib-python-headless",), "as_it_comes"
    ),
    "dlib": Library("dlib_trainer", ("dlib",)),
    "onnx": Library("onnx_exporter", ("skl2onnx", "onnxruntime")),
    "m2cgen": Library("m2cgen_exporter", ("m2cgen",)),
    "micromlgen": Library("micromlgen_exporter", ("micromlgen",)),
}
_CLASS_PATH = os.pathsep.join(filter(None, [os.environ.get("CLASSPATH"), *DEBIAN_JARS]))
DRIVERS = {
    "e1071": Driver(("Rscript",), "e1071.R", "apt install r-cran-e1071 r-cran-jsonlite"),
    "kernlab": Driver(("Rscript",), "kernlab.R", "apt install r-cran-kernlab r-cran-jsonlite"),
    "weka": Driver(
        ("java", "-cp", _CLASS_PATH),
        "Weka.java",
        "apt install default-jdk-headless weka libjson-simple-java",
    ),
    "ml-svm": Driver(("node",), "ml-svm.cjs", "npm install ml-svm"),
}
