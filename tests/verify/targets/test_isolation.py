import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Request
from svm_verify.core.findings import Status
from svm_verify.formulations.tasks import make_task
from svm_verify.targets.session import open_target


def eat_memory():
    meal = np.ones(2**25)
    time.sleep(600)
    return meal


def chatter():
    print('{"id": 1}\n' * 50_000)
    os.write(1, b"\xff" * 2**20)
    assert sys.stdin.read() == ""


def last_words():
    print("out of luck")
    os._exit(3)


MISDEEDS = [
    lambda: None,
    chatter,
    lambda: sys.exit(0),
    lambda: ctypes.string_at(0),
    last_words,
    lambda: ctypes.PyDLL(None).sleep(600),
    eat_memory,
]


def train(X, y, *, C, seed):
    MISDEEDS[seed]()
    return {"alpha": [1, 1], "bias": os.getpid()}


def request(misdeed=0):
    return Request(make_task([[0], [1]], [0, 1], kernel="linear"), np.zeros((1, 1)), seed=misdeed)


def assert_gone(pids):
    deadline = time.monotonic() + 30
    while any(map(psutil.pid_exists, pids)):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.slow
def test_each_misdeed_costs_one_case(capfd):
    with open_target(train, jobs=1, memory=2**28) as session:

        def run(misdeed, timeout=None):
            return session.submit(request(misdeed), timeout).result()

        worker = run(0).evidence.bias[0]
        assert worker != os.getpid()
        assert run(1).evidence.bias[0] == worker
        for misdeed, status, message in [
            (2, Status.CRASH, "called exit(0)"),
            (3, Status.CRASH, "killed by SIGSEGV"),
            (4, Status.CRASH, "exited with status 3. It last printed: out of luck"),
            (5, Status.TIMEOUT, "no answer within 0.2 s"),
            (6, Status.CRASH, "more than 0.25 GiB of memory"),
        ]:
            outcome = run(misdeed, 0.2 if status is Status.TIMEOUT else None)
            assert outcome.status is status
            assert message in outcome.message
        last = run(0).evidence.bias[0]
    assert not any(psutil.pid_exists(int(pid)) for pid in (worker, last))
    assert capfd.readouterr() == ("", "")


def test_in_process_printing_stays_off_standard_output(capfd):
    def noisy(X, y, *, C):
        print("python")
        ctypes.CDLL(None).puts(b"compiled")
        return {"alpha": [1, 1]}

    with open_target(noisy, jobs=0) as session:
        session.submit(request())
    assert capfd.readouterr() == ("", "python\ncompiled\n")


def test_only_the_worker_imports_and_start_up_is_not_timed(tmp_path, monkeypatch):
    file, imported = tmp_path / "slow_import.py", tmp_path / "imported"
    file.write_text(f"open({str(imported)!r}, 'w')\ntrain = lambda X, y, C: {{'alpha': [1, 1]}}")
    # By this clock the import takes an hour, and nothing else takes any time.
    clock = SimpleNamespace(perf_counter=lambda: 3600.0 * imported.exists())
    monkeypatch.setattr("svm_verify.targets.process.pool.time", clock)
    with open_target(f"{file}:train", jobs=1) as session:
        outcome = session.submit(request()).result()
    assert outcome.evidence
    assert outcome.seconds == 0
    assert "slow_import" not in sys.modules


def test_a_crash_on_import_is_bad_input(tmp_path):
    file = tmp_path / "crashes.py"
    file.write_text("import os\nos.abort()")
    with (
        open_target(f"{file}:train", jobs=1) as session,
        pytest.raises(InputError, match="did not start: it was killed by SIGABRT"),
    ):
        session.unsupported(request().task)


def test_a_target_that_cannot_be_sent_says_what_to_do():
    lock = threading.Lock()
    with pytest.raises(InputError, match="jobs=0"), open_target(lambda X, y: lock, jobs=1):
        pass


def test_a_daemon_does_not_outlive_the_session():
    def daemonise(X, y, *, C):
        script = "setsid sleep 600 >/dev/null 2>&1 & echo $!"
        return {"alpha": [1, 1], "bias": int(subprocess.check_output(script, shell=True))}

    with open_target(daemonise, jobs=1) as session:
        daemon = int(session.submit(request()).result().evidence.bias[0])
        assert psutil.pid_exists(daemon)
    assert not psutil.pid_exists(daemon)


UNGUARDED_SCRIPT = """
import ctypes, os, subprocess, sys
import numpy as np
from svm_verify.core.evidence import Request
from svm_verify.targets.session import open_target
from svm_verify.formulations.tasks import make_task

PIPE = sys.argv[1]

def train(X, y, *, C):
    sleeper = subprocess.Popen(["sleep", "600"], start_new_session=True)
    with open(PIPE, "w") as pipe:
        print(os.getpid(), sleeper.pid, file=pipe)
    ctypes.PyDLL(None).sleep(600)

print("started")
request = Request(make_task([[0], [1]], [0, 1], kernel="linear"), np.zeros((1, 1)))
try:
    with open_target(train, jobs=1, timeout=600) as session:
        [future.result() for future in [session.submit(request) for _ in range(3)]]
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_an_interrupted_or_killed_script(ending, tmp_path):
    script, pipe = tmp_path / "script.py", tmp_path / "pipe"
    script.write_text(UNGUARDED_SCRIPT)
    os.mkfifo(pipe)
    with subprocess.Popen(
        [sys.executable, script, pipe],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        # A test run in the background would pass on its own deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as audit:
        pids = [int(pid) for pid in pipe.read_text().split()]
        audit.send_signal(ending)
        output = audit.communicate(timeout=60)[0]
    assert len(pids) == 2
    assert_gone(pids)
    if ending is signal.SIGINT:
        assert output.split() == [b"started", b"stopped"]


@pytest.mark.slow
def test_a_worker_that_our_copies_of_the_data_crowd_out_gives_no_verdict():
    task = make_task(np.zeros((2, 2**20)), [0, 1], kernel="linear")
    large = Request(task, task.X, seed=MISDEEDS.index(eat_memory))
    with open_target(train, jobs=1, memory=2**28) as session:
        future = session.submit(large)
        with pytest.raises(MemoryError, match="own copies of the data"):
            future.result()
