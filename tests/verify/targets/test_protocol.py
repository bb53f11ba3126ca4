import json
import shlex
import sys
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Request
from svm_verify.core.findings import Status
from svm_verify.core.model import Model
from svm_verify.formats.records import AnswerRecord
from svm_verify.formulations.tasks import make_task
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.protocol import CommandTransport
from svm_verify.targets.session import open_target

TASK = make_task([[0], [1]], ["no", "yes"], C=4, gamma=0.5, class_weight={"no": 2})
REQUEST = Request(TASK, np.array([[0.25], [2.0], [3.0]]), single_rows=1)
TALK = CommandTransport("unused")

DRIVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    reply = {"protocol": 1, "kernels": ["rbf"], "sample_weight": True}
    if request["ask"] == "train":
        print('a log line', '{"level": "info"}', '{"id": "of something else"}', sep="\\n")
        if request["seed"] == 1:
            sys.exit("giving up" + "\\n    at frame (driver.js:1:1)" * 9)
        if request["seed"] == 2:
            print('{"id": %d, "bias": nan}' % request["id"], flush=True)
        reply = {"alpha": request["task"]["sample_weight"], "scores": request["probes"]}
    print("..." + json.dumps({"id": request["id"], **reply}), flush=True)
"""


def test_a_command_may_print_and_die_and_is_started_again():
    with open_target(command=shlex.join([sys.executable, "-c", DRIVER]), jobs=0) as session:
        died, garbled, fine = (session.submit(replace(REQUEST, seed=s)).result() for s in (1, 2, 3))
    assert died.status is garbled.status is Status.CRASH
    assert "status 1" in died.message
    assert "giving up" in died.message
    assert "not JSON" in garbled.message
    assert fine.evidence.coef.tolist() == [[-2], [1]]
    assert fine.evidence.scores.tolist() == REQUEST.probes.tolist()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "empty"),
        ("'unclosed", "cannot read the command"),
        ("no-such-program-anywhere", "not found"),
        (["no-such-program-anywhere"], "No such file"),
        ("echo hello", "exited with status 0. It last printed: hello"),
        ("""echo '{"protocol": 1}'; cat >/dev/null""", 'must repeat the "id"'),
    ],
)
def test_a_command_that_does_not_start_is_bad_input(command, message):
    with pytest.raises(InputError, match=message), open_target(command=command, jobs=1) as session:
        session.unsupported(TASK)


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ({"protocol": 2, "kernels": ["rbf"]}, '"protocol": 1, not 2'),
        ({"protocol": 1}, "kernels"),
        ({"protocol": 1, "kernels": ["radial"]}, "must name some of"),
        ({"protocol": 1, "kernels": ["rbf"], "weights": True}, 'unknown key "weights"'),
        ({"error": "no licence"}, "no licence"),
    ],
)
def test_a_wrong_description_is_bad_input(reply, message):
    with pytest.raises(InputError, match=message):
        TALK.capabilities(reply)


def sent(request, **capabilities):
    messages = TALK.messages(request, Capabilities(kernels=("rbf",), **capabilities))
    return json.loads(msgspec.json.encode(messages))


def test_the_request_on_the_wire():
    task = {"kernel": "rbf", "C": 4, "gamma": 0.5, "X": [[0], [1]], "y": [-1, 1]}
    assert sent(REQUEST, class_weight=True) == [
        {
            "ask": "train",
            "task": {**task, "class_weight": [2, 1]},
            "probes": [[0.25], [2], [3]],
            "single_rows": 1,
            "seed": 0,
            "tol": 1e-3,
        }
    ]


def test_an_earlier_task_is_sent_first():
    messages = sent(replace(REQUEST, earlier=TASK.with_settings(C=9.0)))
    assert [message["task"]["C"] for message in messages] == [9, 4]


def test_a_runtime_is_sent_the_model():
    model = Model(TASK.kernel, TASK.classes, TASK.X, np.array([[-1.0], [1]]), np.ones(1), TASK.y)
    [message] = sent(replace(REQUEST, model=model), exporter=True)
    assert message["ask"] == "predict"
    assert message["model"] == {
        "support": [0, 1],
        "vectors": [[0], [1]],
        "coef": [-1, 1],
        "bias": 1,
    }


@pytest.mark.parametrize(
    ("reply", "status", "message"),
    [
        ({"unsupported": "too wide"}, Status.UNSUPPORTED, "too wide"),
        ({"error": "diverged"}, Status.CRASH, "diverged"),
        ({}, Status.CRASH, "no coefficients, scores or labels"),
        ({"scores": [1, 2]}, Status.CRASH, "scores has shape (2,), but (3,)"),
        ({"alpha": [1, 1], "bias": None}, Status.CRASH, "bias is null"),
        ({"labels": []}, Status.CRASH, "labels is empty"),
        ({"alpha": [1, 1], "predict": [1, 1, 1]}, Status.CRASH, '"predict" is not read'),
        ({"alpha": [1, 1], "row_labels": [1]}, Status.CRASH, 'without "labels"'),
        ({"alpha": [1, 1], "predict_proba": [1, 1, 1]}, Status.CRASH, 'without "probabilities"'),
    ],
)
def test_replies_without_evidence(reply, status, message):
    outcome = TALK.outcome(reply, REQUEST)
    assert outcome.status is status
    assert message in outcome.message


def test_a_null_error_is_none():
    assert TALK.outcome({"scores": [1, 2, 3], "error": None, "unsupported": None}, REQUEST).evidence


def test_each_languages_word_for_nan_stays_nan():
    evidence = TALK.outcome({"scores": [None, "NaN", float("nan")]}, REQUEST).evidence
    assert np.isnan(evidence.scores).all()


ATOMS = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "1", "a"])
VALUES = st.recursive(
    ATOMS | st.just({}) | st.just(10**400), lambda inner: st.lists(inner, max_size=3), max_leaves=6
)
KEYS = ["alpha", *AnswerRecord.__struct_fields__]


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=3))
def test_any_reply_gives_evidence_or_a_message(reply):
    outcome = TALK.outcome(reply, REQUEST)
    assert outcome.evidence or outcome.message.startswith("unusable output")
