"""Whole commands, start-up included: the first run after installing, and later runs."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import duration, heading, line, timed
from problems import clusters

SIZES = (1000, 10_000)
ON_DATA = ["solve data.csv -o model.json", "certify model.json data.csv"]
ALONE = ["--help", "solve sonar --prove", "mercer rbf", "audit sklearn", "selfcheck"]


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


def cold_and_warm(command, folder):
    program = [Path(sys.executable).with_name("svm-verify"), *command.split()]
    with tempfile.TemporaryDirectory() as cache:

        def run():
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            subprocess.run(program, cwd=folder, env=environment, check=True, capture_output=True)

        start = time.perf_counter()
        run()
        return duration(time.perf_counter() - start), duration(timed(run)[1])
