"""The JSON-lines protocol for targets in any language; docs/targets.md specifies it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from svm_verify.adapters.asking import Answers
from svm_verify.adapters.coefficients import read_coefficients
from svm_verify.adapters.probabilities import probability_table
from svm_verify.adapters.shapes import OutputError, as_array, as_table, number_table
from svm_verify.adapters.translate import given_entries, joined, read_outputs, with_class_scores
from svm_verify.core.errors import InputError, about
from svm_verify.core.evidence import Evidence, Request
from svm_verify.core.findings import Status
from svm_verify.core.link import Sigmoids
from svm_verify.formats.records import AnswerRecord, TaskRecord, rows_record
from svm_verify.formulations.catalogue import type_named
from svm_verify.kernels.kernel import KERNEL_NAMES
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.choices import checked_choices
from svm_verify.targets.inputs import labels_for, restated, restated_rows
from svm_verify.targets.keywords import USES, use_values, uses_declared_by
from svm_verify.targets.outcome import Outcome, no_evidence

VERSION = 1
KERNELS = [name for name in KERNEL_NAMES if name != "callable"]
# Each key of a reply, and those that would otherwise leave an output unjudged.
NEEDED_BESIDE = {
    "scores": ("decision", "score", "decision_values", "row_scores"),
    "labels": ("predict", "label", "predictions", "row_labels"),
    "probabilities": ("predict_proba", "probability"),
}
# A driver that writes every field of a record gives one of these for an error that it has not.
UNSAID = (None, False)
OUR_KEYS = {"words", "uses", "driving", "by_type", "takes_lambda"}
DESCRIBE_KEYS = set(Capabilities.__struct_fields__) - OUR_KEYS


class CommandTransport:
    """How the audit speaks to a user's command."""

    tells_its_place = False

    def __init__(self, command: str | Sequence[str], advice: str = "") -> None:
        self.advice = advice
        try:
            words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
        except ValueError as error:
            raise InputError(f"cannot read the command {command!r}: {error}") from error
        if not words:
            raise InputError("the command is empty")
        self.command = ["sh", "-c", command] if isinstance(command, str) else words
        self.greeting = {"ask": "describe", "protocol": VERSION}

    def capabilities(self, reply: Mapping[str, Any]) -> Capabilities:
        if reply.get("error") not in UNSAID:
            raise InputError(f"the command cannot start: {reply['error']}")
        if reply.get("protocol") != VERSION:
            raise InputError(
                f'the command must answer "describe" with "protocol": {VERSION}, '
                f"not {reply.get('protocol')!r}"
            )
        fields = {
            key: value for key, value in reply.items() if key not in ("id", "protocol", "error")
        }
        claimed = [key for key in USES if fields.pop(key, False)]
        if unknown := sorted(fields.keys() - DESCRIBE_KEYS):
            raise InputError(f'the reply to "describe" has the unknown key "{unknown[0]}"')
        try:
            capabilities = msgspec.convert(fields, Capabilities)
        except msgspec.ValidationError as error:
            raise InputError(f'the reply to "describe" is not valid: {error}') from error
        if not capabilities.kernels or set(capabilities.kernels) - set(KERNELS):
            raise InputError(f'"kernels" must name some of {KERNELS}, not {reply["kernels"]}')
        if not capabilities.types:
            raise InputError('"types" must name a type of SVM, or be left out for C-SVC')
        with about('the reply to "describe"'):
            types = tuple(type_named(name).key for name in capabilities.types)
            fixed = checked_choices(capabilities.fixed, types)
        return msgspec.structs.replace(
            capabilities, types=types, fixed=fixed, uses=uses_declared_by(claimed)
        )

    def messages(self, request: Request, capabilities: Capabilities) -> list[dict[str, Any]]:
        """The lines to send. An `earlier` task goes first, and its reply is not read."""
        if request.earlier is None or capabilities.exporter:
            return [_message(request, capabilities)]
        earlier = Request(request.earlier, request.earlier.X[:2], seed=request.seed)
        return [_message(earlier, capabilities), _message(request, capabilities)]

    def outcome(self, reply: Mapping[str, Any], request: Request) -> Outcome:
        if reply.get("unsupported") not in UNSAID:
            return no_evidence(Status.UNSUPPORTED, f"the target declined: {reply['unsupported']}")
        if reply.get("error") not in UNSAID:
            return no_evidence(Status.CRASH, f"the target reported: {reply['error']}")
        try:
            return Outcome(_evidence(reply, request))
        except OutputError as error:
            return no_evidence(Status.CRASH, f"unusable output: {error}")


def _labels(request: Request) -> Any:
    return labels_for(request).astype(int)


def _message(request: Request, capabilities: Capabilities) -> dict[str, Any]:
    task = restated(request.task, capabilities, _labels(request))
    message = {
        "ask": "predict" if capabilities.exporter else "train",
        "task": TaskRecord.from_task(task),
        "probes": rows_record(restated_rows(request.probes, capabilities)),
        "single_rows": min(request.single_rows, request.probes.shape[0]),
        "seed": request.seed % 2**31,
        "tol": request.tol,
    }
    values = use_values(request)
    message |= {key: values[key] for key, uses in USES.items() if uses[0] in capabilities.uses}
    if capabilities.exporter:
        assert request.model is not None
        model = request.model
        vectors = restated_rows(model.vectors, capabilities)
        shown = Evidence(model.coef, model.support, vectors, bias=model.bias)
        message["model"] = AnswerRecord.from_evidence(shown, task.classes)
        if isinstance(model.link, Sigmoids):
            message["platt"] = {
                "A": (-model.link.slope).tolist(),
                "B": (-model.link.offset).tolist(),
            }
    return message


def _evidence(reply: Mapping[str, Any], request: Request) -> Evidence:
    task = replace(request.task, classes=_labels(request))
    given = given_entries(reply)
    for key, others in NEEDED_BESIDE.items():
        # A flag, such as LIBSVM's `probability`, is no output.
        found = [other for other in others if not isinstance(given.get(other, False), bool)]
        if found and key not in given:
            raise OutputError(f'the key "{found[0]}" is not read without "{key}": give that')
    scores = _answers(given, "scores", request, task.column_count)
    outputs = read_outputs(scores, _answers(given, "labels", request, 1), task)
    if "probabilities" in given:
        table = probability_table(
            given["probabilities"], request.probes.shape[0], len(task.classes)
        )
        outputs = replace(outputs, probabilities=table)
    if "class_scores" in given:
        shape = request.probes.shape[0], len(task.classes)
        table = number_table(given["class_scores"], "class_scores", *shape)
        outputs = with_class_scores(outputs, table, task)
    if given.get("single_precision") is True:
        outputs = replace(outputs, single_precision=True)
    return joined(read_coefficients(given, task), outputs, f"the keys {list(reply)}")


def _answers(given: Mapping[str, Any], key: str, request: Request, columns: int) -> Answers | None:
    def table(name: str, rows: int) -> Any:
        if name not in given or not rows:
            return None
        return as_table(as_array(given[name], name), name, rows, columns)

    count = request.probes.shape[0]
    if key not in given:
        return None
    return Answers(table(key, count), table(f"row_{key}", min(request.single_rows, count)))
