import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from joblib import Parallel, delayed

from svm_verify.comparison import runner, store
from svm_verify.comparison.api import compare
from svm_verify.core.errors import InputError

QUICK = {"models": ("rbf",), "candidates": 2, "jobs": 0}
FITS = 5 * (3 * 2 + 1)


def results(comparison):
    return {model: (found.quality, found.chosen) for model, found in comparison.models.items()}


def interrupt(done, total):
    if done >= 10:
        raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*tasks")
def test_an_interrupted_run_resumes_and_then_tidies_up(rings, tmp_path):
    (tmp_path / "notes.json").write_text("mine")
    with pytest.raises(KeyboardInterrupt):
        compare(*rings, cache=tmp_path, keep_cache=False, progress=interrupt, **QUICK)
    steps = []
    resumed = compare(
        *rings, cache=tmp_path, keep_cache=False, progress=lambda *s: steps.append(s), **QUICK
    )
    assert resumed.resumed_fits == 10
    assert (steps[0], steps[-1]) == ((10, FITS), (FITS, FITS))
    assert results(resumed) == results(compare(*rings, **QUICK))
    assert [file.name for file in tmp_path.iterdir()] == ["notes.json"]


def test_a_kept_cache_serves_the_same_run_and_no_other(rings, tmp_path, monkeypatch):
    X, y = rings
    base = {"X": X, "y": y, "cache": tmp_path, **QUICK}
    first, again = compare(**base), compare(**base)
    assert (again.resumed_fits, again.models) == (FITS, first.models)
    nudged = X.copy()
    nudged[-1, -1] += 1e-9
    for change in [
        {"X": nudged},
        {"y": y == "disc"},
        {"groups": np.arange(90) // 5},
        {"seed": 1},
        {"gamma_range": (1e-3, 2.0)},
        {"models": ("linear",)},
    ]:
        assert compare(**base | change).resumed_fits == 0, change
    # A refit of the same candidate on the same rows may be shared; no rating may.
    assert compare(**base, metric="accuracy").resumed_fits <= 5
    monkeypatch.setattr(store, "software", lambda: {"scikit-learn": "99"})
    assert compare(**base).resumed_fits == 0


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: text.replace('"version": 1', '"version": 2')]
)
def test_a_damaged_cache_file_is_computed_again(rings, tmp_path, damage):
    first = compare(*rings, cache=tmp_path, **QUICK)
    file = next(tmp_path.iterdir())
    file.write_text(damage(file.read_text()))
    again = compare(*rings, cache=tmp_path, **QUICK)
    assert FITS - 2 <= again.resumed_fits < FITS
    assert results(again) == results(first)
    assert compare(*rings, cache=tmp_path, **QUICK).resumed_fits == FITS


@pytest.mark.parametrize("keep", [False, True])
def test_a_cache_that_cannot_be_written_changes_no_result(rings, tmp_path, keep):
    (tmp_path / "a file").touch()
    found = compare(*rings, cache=tmp_path / "a file" / "cache", keep_cache=keep, **QUICK)
    assert results(found) == results(compare(*rings, **QUICK))
    assert any("Not all fits were kept" in note for note in found.notes) == keep


ENDLESS_COMPARISON = """
import numpy as np
from svm_verify.comparison.api import compare

X = np.random.default_rng(0).normal(size=(3000, 50))
report = lambda done, total: done and print(done, flush=True)
compare(X, X[:, 0] > 0, models=("knn",), candidates=1000, jobs=2, progress=report)
"""


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_a_killed_comparison(ending):
    with psutil.Popen([sys.executable, "-c", ENDLESS_COMPARISON], stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        workers = run.children(recursive=True)
        run.send_signal(ending)
    assert len(workers) >= 2
    deadline = time.monotonic() + 30
    while (left := list(filter(is_running, workers))) and time.monotonic() < deadline:
        time.sleep(0.1)
    for worker in left:
        worker.kill()
    assert not left


@pytest.mark.slow
def test_workers_give_the_same_results(rings):
    settings = {"models": ("rbf", "knn"), "candidates": 3}
    assert results(compare(*rings, jobs=2, **settings)) == results(
        compare(*rings, jobs=0, **settings)
    )


@pytest.mark.slow
def test_a_dead_worker_is_reported():
    with pytest.raises(InputError, match="a worker died"), runner.local_workers(2, 1):
        Parallel()([delayed(os._exit)(1)])


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as started:
        yield started


@pytest.mark.peers
@pytest.mark.parametrize("copies", [1, 300])
def test_a_dask_cluster_does_the_work_and_gives_the_same_results(rings, cluster, copies):
    X, y = np.tile(rings[0], copies), rings[1]
    settings = {"models": ("rbf", "linear", "knn"), "candidates": 3}
    before = cluster.scheduler.n_tasks
    found = compare(X, y, dask=cluster.scheduler_address, **settings)
    assert cluster.scheduler.n_tasks > before
    assert results(found) == results(compare(X, y, jobs=0, **settings))


@pytest.mark.peers
def test_dask_workers_with_other_versions_are_refused(rings, cluster, monkeypatch):
    monkeypatch.setattr(runner, "software", lambda: {"numpy": str(os.getpid())})
    with pytest.raises(InputError, match=r"dask worker .* has"):
        compare(*rings, dask=cluster.scheduler_address)


@pytest.mark.peers
def test_a_scheduler_that_refuses_us_is_named(rings, monkeypatch):
    monkeypatch.setattr(runner, "CONNECT_SECONDS", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a dask scheduler"):
            compare(*rings, dask=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
