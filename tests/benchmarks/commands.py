"""Each interface that users call. Commands include start-up, and are timed cold and warm."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np
from harness import duration, heading, line, timed
from problems import clusters

from svm_verify.cli.options import TYPE_NAMES

SIZES = (1000, 10_000)
ON_DATA = [
    "solve data.csv -o model.json",
    "certify model.json data.csv",
    "solve data.csv -o model.libsvm",
    "certify-export model.json model.libsvm data.csv",
    "solve data.csv --type epsilon-svr -o svr.libsvm",
    "certify svr.libsvm data.csv",
    "solve data.csv --type linear-svc -o linear.json",
    "certify linear.json data.csv",
    "audit sklearn --data data.csv",
    "golden record sklearn base.json --data data.csv --overwrite",
    "golden check sklearn base.json",
    "compare data.csv --models rbf,linear --repeats 1",
]
ALONE = [
    "--help",
    "audit sklearn",
    *(f"audit sklearn --type {name}" for name in TYPE_NAMES[1:]),
    "audit sklearn.linear_model:SGDClassifier --approximate",
    "selfcheck",
    "solve sonar --prove",
    "mercer rbf",
    "trace four-point",
    "article",
]
FITTED = "svc = SVC().fit(X, y)"
# Each call, and what must come before it. `t` is a regression's target.
CALLS = {
    "SVC().fit(X, y)": "",
    "ExactSVC().fit(X, y)": "",
    "ExactNuSVC().fit(X, y)": "",
    "ExactSVR().fit(X, t)": "",
    "ExactNuSVR().fit(X, t)": "",
    "ExactOneClassSVM().fit(X)": "",
    "ExactLinearSVC().fit(X, y)": "",
    "ExactLinearSVR().fit(X, t)": "",
    "svc.predict(X)": FITTED,
    "exact.predict(X)": "exact = ExactSVC().fit(X, y)",
    "certify(svc, X, y)": FITTED,
    "certify(svr, X, t)": "svr = SVR().fit(X, t)",
    "certify(linear, X, y)": "linear = LinearSVC().fit(X, y)",
    "certify(calibrated, X, y)": "calibrated = CalibratedClassifierCV(SVC()).fit(X, y)",
    "certify_export(svc, svc.predict, X)": FITTED,
    "check_golden(SVC(), X, y, path)": "check_golden(SVC(), X, y, path, record=True)",
    "check_golden(svc, X, y, path, refit=False)": (
        f"{FITTED}; check_golden(svc, X, y, path, refit=False, record=True)"
    ),
    "audit(SVC, data=(X, y), jobs=0)": "",
}


def time_commands():
    heading("Commands", "`svm-verify …`", "Rows × 20", "First run", "Later runs")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            table = np.column_stack(clusters(size)(None))
            np.savetxt(Path(folder, "data.csv"), table, "%.6g", ",")
            for command in ON_DATA:
                line(f"`{command}`", f"{size:,}", *cold_and_warm(command, folder))
    for command in ALONE:
        line(f"`{command}`", "", *cold_and_warm(command, None))


def time_calls():
    sizes = [f"{size:,} × 20" for size in SIZES]
    heading("Python", "Call", "First call", *sizes)
    for call, setup in CALLS.items():
        with (
            tempfile.TemporaryDirectory() as cache,
            patch.dict(os.environ, NUMBA_CACHE_DIR=cache),
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh,
        ):
            line(f"`{call}`", *map(duration, fresh.submit(time_call, call, setup).result()))


def time_call(call, setup):
    """The first call of a new process, with imports and compiling; then the best at each size."""
    seconds = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            names = Names(zip("Xy", clusters(size)(None), strict=True), path=Path(folder, "b.json"))
            names["t"] = np.sin(names["X"][:, :4]).sum(axis=1)
            exec(setup, {}, names)
            work, start = partial(eval, call, {}, names), time.perf_counter()
            work()  # A larger problem may need loops that the first did not compile.
            if not seconds:
                seconds.append(time.perf_counter() - start)
            seconds.append(timed(work)[1])
    return seconds


class Names(dict):
    """Variables, and the public names of both libraries, each imported when it is first used."""

    def __missing__(self, name):
        for module in map(import_module, ["sklearn.svm", "sklearn.calibration", "svm_verify"]):
            if hasattr(module, name):
                return getattr(module, name)
        raise KeyError(name)


def cold_and_warm(command, folder):
    program = [Path(sys.executable).with_name("svm-verify"), *command.split()]
    with tempfile.TemporaryDirectory() as cache:

        def run():
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run(program, cwd=folder, env=environment, check=True, capture_output=True)

        start = time.perf_counter()
        run()
        return duration(time.perf_counter() - start), duration(timed(run)[1])
