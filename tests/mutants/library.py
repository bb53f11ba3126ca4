"""Download LIBSVM's source, build it, and drive the build as a trainer function."""

import ctypes
import subprocess
import sys
import tarfile
import tempfile
from ctypes import POINTER, byref, c_double, c_int, c_void_p
from pathlib import Path

import numpy as np

from svm_verify.core.arrays import dense
from svm_verify.core.schemes import class_pairs
from svm_verify.formats.models.libsvm_layout import columns_of_slots

PACKAGE, VERSION = "libsvm-official", "3.37.0"
TYPES = ["c-svc", "nu-svc", "one-class", "epsilon-svr", "nu-svr"]
KERNELS = ["linear", "poly", "rbf", "sigmoid", "precomputed"]
INTS, DOUBLES = POINTER(c_int), POINTER(c_double)


class Parameters(ctypes.Structure):
    """`svm_parameter`."""

    _fields_ = (
        *((name, c_int) for name in ("type", "kernel", "degree")),
        *((name, c_double) for name in ("gamma", "coef0", "cache_mb", "tol", "C")),
        *(("weight_count", c_int), ("weight_labels", INTS), ("weights", DOUBLES)),
        *(("nu", c_double), ("epsilon", c_double), ("shrinking", c_int), ("probability", c_int)),
    )


class Model(ctypes.Structure):
    """`svm_model`."""

    _fields_ = (
        *(("parameters", Parameters), ("class_count", c_int), ("vector_count", c_int)),
        *(("vectors", c_void_p), ("slots", POINTER(DOUBLES)), ("rho", DOUBLES)),
        *(("calibration", c_void_p * 3), ("support", INTS), ("labels", INTS), ("counts", INTS)),
    )


def download(folder):
    """The folder that holds svm.cpp and svm.h."""
    name = f"{PACKAGE.replace('-', '_')}-{VERSION}"
    if not (folder / name).exists():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", folder]
        subprocess.run([*pip, "--no-binary", PACKAGE, f"{PACKAGE}=={VERSION}"], check=True)
        with tarfile.open(folder / f"{name}.tar.gz") as archive:
            archive.extractall(folder, filter="data")
    return folder / name / "cpp-source"


def build(source, headers, path, *flags):
    """Compile the text of svm.cpp into the shared library `path`, and load that."""
    code, bridge = path.with_suffix(".cpp"), Path(__file__).with_name("bridge.cpp")
    if not (path.exists() and code.read_text() == source):
        code.write_text(source)
        command = ["g++", "-w", "-shared", "-fPIC", *flags, f"-I{headers}", code, bridge]
        subprocess.run([*command, "-o", path], check=True)
    library = ctypes.CDLL(path)
    library.train.restype = library.svm_load_model.restype = POINTER(Model)
    return library


def trainer_of(library):
    """A trainer function that hands the library its rows and labels as they come."""

    def train(
        X, y, *, type, kernel, C, nu, epsilon, gamma, degree, coef0, class_weight, n_classes,
        sparse, precomputed, tol, cache_mb=100, raw_labels=False, reload=False,
    ):  # fmt: skip
        weights = class_weight or {}
        parameters = Parameters(
            TYPES.index(type), KERNELS.index(kernel), degree, gamma, coef0, cache_mb, tol, C or 1,
            len(weights), (c_int * len(weights))(*map(int, weights)),
            (c_double * len(weights))(*weights.values()), nu or 0, epsilon or 0, 1, 0,
        )  # fmt: skip
        fitted = library.train(_numbers(X), *X.shape, _numbers(y), byref(parameters))
        model = _reloaded(library, fitted) if reload else fitted
        slots = [row[: fitted[0].vector_count] for row in fitted[0].slots[: max(n_classes, 2) - 1]]
        coef, order, sign = np.array(slots).T, [0], np.ones(1)
        if type.endswith("svc"):
            order, sign = _our_columns(fitted[0].labels[:n_classes])
            counts = np.array(fitted[0].counts[:n_classes])
            coef = -dense(columns_of_slots(coef, counts)) if n_classes > 2 else coef

        def ask(Z, columns):
            answers = np.zeros((Z.shape[0], max(columns, 1)))
            library.predict(model, _numbers(Z), *Z.shape, precomputed, columns, _numbers(answers))
            return answers

        return {
            "support": np.array(fitted[0].support[: fitted[0].vector_count]) - 1,
            "coef": coef[:, order] * sign,
            "bias": -np.array(fitted[0].rho[: len(order)])[order] * sign,
            "decision": lambda Z: ask(Z, len(order))[:, order] * sign,
            "predict": lambda Z: ask(Z, 0),
        }

    return train


def _numbers(table):
    return np.ascontiguousarray(dense(table), dtype=float).ctypes.data_as(DOUBLES)


def _our_columns(labels):
    """For each pair of the sorted labels, LIBSVM's column and its sign.

    LIBSVM numbers the classes as it meets them, and a pair is positive for the earlier.
    """
    places, pairs = np.argsort(labels), class_pairs(len(labels))
    first, second = places[np.array(pairs).T]
    columns = np.zeros((len(labels), len(labels)), int)
    columns[np.triu_indices(len(labels), 1)] = range(len(pairs))
    return (columns + columns.T)[first, second], np.where(first < second, -1.0, 1.0)


def _reloaded(library, model):
    with tempfile.NamedTemporaryFile() as file:
        is_saved = library.svm_save_model(file.name.encode(), model) == 0
        if not (is_saved and (loaded := library.svm_load_model(file.name.encode()))):
            raise OSError("the model was not saved and loaded")
        return loaded
