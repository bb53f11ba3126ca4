"""Each interface that users call. Commands include start-up, and are timed cold and warm."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import duration, heading, line, timed
from problems import clusters
from sklearn.svm import SVC

from svm_verify import ExactSVC, audit, certify, check_golden
from svm_verify.cli.options import TYPE_NAMES

SIZES = (1000, 10_000)
ON_DATA = [
    "solve data.csv -o model.json",
    "certify model.json data.csv",
    "audit sklearn --data data.csv",
    "golden record sklearn base.json --data data.csv --overwrite",
    "golden check sklearn base.json",
    "compare data.csv --models rbf,linear --repeats 1",
]
ALONE = [
    "--help",
    "audit sklearn",
    *(f"audit sklearn --type {name}" for name in TYPE_NAMES[1:]),
    "selfcheck",
    "solve sonar --prove",
    "mercer rbf",
    "trace four-point",
    "article",
]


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
    heading("Python", "Call", *(f"{size:,} × 20" for size in SIZES))
    with tempfile.TemporaryDirectory() as folder:
        columns = [calls(*clusters(size)(None), Path(folder, f"{size}.json")) for size in SIZES]
        for name in columns[0]:
            line(f"`{name}`", *(duration(timed(column[name])[1]) for column in columns))


def calls(X, y, baseline):
    fitted, exact = SVC().fit(X, y), ExactSVC().fit(X, y)
    check_golden(SVC(), X, y, baseline, record=True)
    return {
        "SVC().fit(X, y)": lambda: SVC().fit(X, y),
        "ExactSVC().fit(X, y)": lambda: ExactSVC().fit(X, y),
        "svc.predict(X)": lambda: fitted.predict(X),
        "exact.predict(X)": lambda: exact.predict(X),
        "certify(svc, X, y)": lambda: certify(fitted, X, y),
        "check_golden(SVC(), X, y, …)": lambda: check_golden(SVC(), X, y, baseline),
        "audit(SVC, data=(X, y), jobs=0)": lambda: audit(SVC, data=(X, y), jobs=0),
    }


def cold_and_warm(command, folder):
    program = [Path(sys.executable).with_name("svm-verify"), *command.split()]
    with tempfile.TemporaryDirectory() as cache:

        def run():
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run(program, cwd=folder, env=environment, check=True, capture_output=True)

        start = time.perf_counter()
        run()
        return duration(time.perf_counter() - start), duration(timed(run)[1])
