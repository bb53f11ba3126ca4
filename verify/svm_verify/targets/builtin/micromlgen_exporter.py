"""micromlgen's C++ code for a model, which gives labels only."""

import ctypes
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import micromlgen
import numpy as np

from svm_verify.core.errors import InputError

if not shutil.which("g++"):
    raise InputError("the target micromlgen needs a C++ compiler: run `apt install g++`")

# The generated header counts on these being there, as they are in an Arduino sketch.
PROLOGUE = "#include <math.h>\n#include <stdint.h>\n"
ENTRY = 'extern "C" int predict(float *x) { return Eloquent::ML::Port::SVM().predict(x); }'


def load(model: Any) -> dict[str, Any]:
    if isinstance(model.gamma, str):
        raise NotImplementedError("micromlgen asks for a number as gamma")
    source = "\n".join([PROLOGUE, micromlgen.port(model, classname="SVM"), ENTRY])
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "model.so")
        command = ["g++", "-w", "-shared", "-fPIC", "-x", "c++", "-", "-o", str(library)]
        compiler = subprocess.run(command, input=source, capture_output=True, text=True)
        if compiler.returncode:
            reason = compiler.stderr.partition("error: ")[2].partition("\n")[0]
            raise RuntimeError(f"the generated code does not compile: {reason}")
        predict = ctypes.CDLL(str(library)).predict
    return {"predict": lambda Z: [predict(row.ctypes) for row in Z.astype(np.float32, order="C")]}


target = dict.fromkeys(("c-svc", "one-class"), load)
