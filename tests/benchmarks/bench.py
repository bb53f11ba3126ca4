"""Time the solver beside its peers in one run, and print the tables of docs/performance.md.

Without TABLES, those of the speed targets are run, on problems that the solver was not tuned on.
Every violation shown is recomputed from the coefficients, with the best bias for them.
"""

import multiprocessing
import os
import resource
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

import click
import held_out
import numpy as np
import problems
import targets
from commands import time_calls, time_commands
from harness import duration, heading, line, ratio, timed
from scipy import sparse
from sklearn.svm import SVC
from targets import CACHE_MB
from threadpoolctl import threadpool_info

from svm_verify import solve
from svm_verify.core.certificate import measure
from svm_verify.core.problem import Fit
from svm_verify.formulations.tasks import make_task

# scikit-learn would not finish the worst ill-conditioned row.
MOST_STEPS = 20_000_000


def intelex(**settings):
    from sklearnex.svm import SVC

    return SVC(cache_size=CACHE_MB, **settings)


def sklearn(**settings):
    return SVC(cache_size=CACHE_MB, max_iter=MOST_STEPS, **settings)


class Contest:
    """One problem, and a table cell for each solver's time and violation on it."""

    def __init__(self, row, folder):
        X, y = row.load(folder)
        self.X, self.y, self.settings = (
            np.ascontiguousarray(X),
            np.where(y > 0, 1, -1),
            row.settings,
        )
        self.problem = next(make_task(self.X, self.y, **self.settings).problems())
        gamma = "" if row.gamma is None else f", {row.gamma:.3g}"
        self.cells = [f"{row.title} ({len(y):,} × {X.shape[1]})", f"{row.C:g}{gamma}"]

    def ours(self):
        solution, seconds = timed(lambda: solve(self.X, self.y, **self.settings))
        if not solution.certified:
            raise click.ClickException(f"{self.cells[0]} was not certified")
        return self.enter(seconds, solution.support, solution.coef)

    def peer(self, make, **extra):
        fitted, seconds = timed(lambda: make(**self.settings, **extra).fit(self.X, self.y))
        return self.enter(seconds, fitted.support_, fitted.dual_coef_[0])

    def enter(self, seconds, support, coef):
        beta = np.zeros(len(self.y))
        beta[support] = coef
        self.cells.append(f"{duration(seconds)} ({self.violation(beta):.0e})")
        return seconds

    def violation(self, beta):
        certificate = measure(self.problem, Fit(beta, 0.0))
        return certificate.with_bias(certificate.best_bias).violation


def training(rows, folder):
    peers = ["scikit-learn, 1e-3", "intelex, 1e-3", "intelex, 1e-9"]
    against = ["÷ scikit-learn", "÷ intelex 1e-9", "÷ faster at 1e-3"]
    heading("The problems that the solver was tuned on", "Data", "C, γ", "Ours", *peers, *against)
    table = []
    for row in rows:
        contest = Contest(row, folder)
        ours, plain = contest.ours(), contest.peer(sklearn)
        loose, tight = contest.peer(intelex), contest.peer(intelex, tol=1e-9)
        table.append([plain / ours, tight / ours, min(plain, loose) / ours])
        line(*contest.cells, *map(ratio, table[-1]))
    means = [f"**{ratio(geometric_mean(column))}**" for column in zip(*table, strict=True)]
    line("**Geometric mean**", *[""] * 5, *means)


def ill_conditioned(rows, folder):
    heading("Ill-conditioned", "Data", "C, γ", "Ours", "scikit-learn, 1e-3", "Ratio (target 2×)")
    for row in rows:
        contest = Contest(row, folder)
        ours, theirs = contest.ours(), contest.peer(sklearn)
        line(*contest.cells, ratio(theirs / ours))


def general_qp(rows, folder):
    heading("A general QP solver", "Data", "C, γ", "Ours", "CVXPY, Clarabel", "Ratio (target 100×)")
    for row in rows:
        contest = Contest(row, folder)
        ours = contest.ours()
        beta, theirs = timed(lambda problem=contest.problem: clarabel(problem))
        contest.enter(theirs, slice(None), beta)
        line(*contest.cells, ratio(theirs / ours))


def clarabel(problem):
    """As a user would write it, at default tolerances. The oracle asks for more, and is slower."""
    import cvxpy as cp

    K, beta = problem.kernel.matrix(problem.X, problem.X), cp.Variable(len(problem.y))
    W = problem.y @ beta - cp.quad_form(beta, K, assume_PSD=True) / 2
    box = [beta >= problem.lo, beta <= problem.hi, cp.sum(beta) == 0]
    cp.Problem(cp.Maximize(W), box).solve(cp.CLARABEL)
    # An interior point never touches a bound, and would show a violation of about 1.
    for bound in (problem.lo, problem.hi):
        beta.value = np.where(abs(beta.value - bound) < 1e-5 * problem.C, bound, beta.value)
    return beta.value


def large(rows, folder):
    heading("Memory", "Data", "C, γ", "Ours", "Peak of the process (target 2 GB)")
    for name in [name for name, row in problems.LARGE.items() if row in rows]:
        # A process of its own, forked from a small one, has a peak of its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            line(*pool.submit(solve_large, name, folder).result())


def solve_large(name, folder):
    contest = Contest(problems.LARGE[name], folder)
    contest.ours()
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return *contest.cells, f"{peak / 1e9:.2f} GB"


def warm_up():
    """Compile every loop of the solver, or load what is compiled."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2500, 8)), rng.integers(5, size=2500)
    solve(*problems.moons(None), C=1e6)
    for labels in y, y > 2:
        solve(X, labels, C=10, gamma=1)
    for table in X, sparse.csr_array(X * (X > 1)), held_out.documents(2500, 20_000).load(None)[0]:
        solve(table, y > 2, type="linear-svc")


def by_title(rows):
    return {f"{row.title} {place}": row for place, row in enumerate(rows)}


def against_intelex(name, *wanted):
    return targets.race(name, targets.intelex, "intelex", wanted)


TARGETS = {
    "c-svc": (against_intelex("Kernel C-SVC", "5×", "3×"), by_title(held_out.C_SVC)),
    "types": (against_intelex("SVR, nu and one-class", "", "3×"), by_title(held_out.OTHER_TYPES)),
    "classes": (against_intelex("10 to 100 classes", "", "2×"), by_title(held_out.MANY_CLASSES)),
    "linear": (
        targets.race("Linear models", targets.liblinear, "LIBLINEAR", ["", "2×"]),
        by_title(held_out.LINEAR),
    ),
    "certifying": (targets.certifying, by_title(held_out.CERTIFYING)),
    "files": (targets.matrix_and_file, {"files": None}),
}
TABLES = TARGETS | {
    "training": (training, problems.TRAINING),
    "ill-conditioned": (ill_conditioned, problems.ILL_CONDITIONED),
    "qp": (general_qp, problems.GENERAL_QP),
    "memory": (large, problems.LARGE),
    "commands": (lambda rows, folder: time_commands(), {"commands": None}),
    "python": (lambda rows, folder: time_calls(), {"python": None}),
}
ROW_NAMES = click.Choice(sorted({name for _, rows in TABLES.values() for name in rows}))


@click.command(help=__doc__)
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
@click.option(
    "--data",
    envvar="SVM_VERIFY_BENCH_DATA",
    show_envvar=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of data files. Without it, only generated problems are run.",
)
@click.option("--only", multiple=True, type=ROW_NAMES, help="Run this row. Repeatable.")
@click.option("--skip", multiple=True, type=ROW_NAMES, help="Leave this row out. Repeatable.")
def main(tables, data, only, skip):
    warnings.filterwarnings("ignore", "Solver terminated early|Liblinear failed to converge")
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    packages = [f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn")]
    print(f"{os.cpu_count()} cores, BLAS kernels for {blas.get('architecture')};", *packages)
    if data is None:
        print("No --data folder was given, so the rows that need files are left out.")
    warm_up()
    for table in tables or TARGETS:
        run, rows = TABLES[table]
        wanted = [rows[name] for name in rows if name in (only or rows) and name not in skip]
        if wanted := [row for row in wanted if data or not getattr(row, "needs_files", False)]:
            run(wanted, data)


if __name__ == "__main__":
    main()
