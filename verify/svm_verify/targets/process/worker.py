"""A process that imports a Python target and answers requests; and the audit's side of that."""

import base64
import json
import os
import pickle
import queue
import sys
import threading
import traceback
from collections.abc import Mapping
from importlib import machinery, util
from typing import Any

import cloudpickle

from svm_verify.core.errors import InputError
from svm_verify.core.evidence import Request
from svm_verify.targets.capabilities import Capabilities
from svm_verify.targets.outcome import Outcome

# Not multiprocessing, which would run the user's __main__ again.
START = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; "
    "from svm_verify.targets.process.worker import serve; serve()"
)


class WorkerTransport:
    """How the audit speaks to a worker: in pickles, which never leave these two processes."""

    advice = ""
    tells_its_place = True

    def __init__(self, target: Any, type: str | None, approximate: bool) -> None:
        self.command = [sys.executable, "-c", START, *map(str, sys.path)]
        self.greeting = {
            "target": _packed(target),
            "how": [type, approximate],
            "modules": _module_files(),
        }

    def capabilities(self, reply: Mapping[str, Any]) -> Capabilities:
        if "error" in reply:
            raise InputError(reply["error"])
        return _unpacked(reply["capabilities"])

    def messages(self, request: Request, capabilities: Capabilities) -> list[dict[str, Any]]:
        return [{"request": _packed(request)}]

    def outcome(self, reply: Mapping[str, Any], request: Request) -> Outcome:
        if "out_of_memory" in reply:
            raise MemoryError(f"svm-verify ran out of memory in a worker: {reply['out_of_memory']}")
        return _unpacked(reply["outcome"])


def _packed(value: Any) -> str:
    try:
        return base64.b64encode(cloudpickle.dumps(value)).decode()
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"the target or its kernel cannot be sent to a worker ({error}): "
            'name it as "module:attr", or run it in this process with jobs=0'
        ) from error


def _unpacked(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


def _module_files() -> dict[str, str | None]:
    specs = {name: getattr(module, "__spec__", None) for name, module in sys.modules.copy().items()}
    return {name: spec.origin for name, spec in specs.items() if spec is not None}


class AuditModules:
    """Finds modules that the audit's process loaded by their path, as pytest loads tests."""

    def __init__(self, files: Mapping[str, str | None]) -> None:
        self._files = files

    def find_spec(self, name: str, *_: Any) -> machinery.ModuleSpec | None:
        if name not in self._files:
            return None
        if (file := self._files[name]) is None:
            return machinery.ModuleSpec(name, None, is_package=True)
        return util.spec_from_file_location(name, file)


def serve() -> None:
    """The worker's main loop: load the target, then answer each request on standard input."""
    from svm_verify.targets.loading import load_adapter
    from svm_verify.targets.running import place_in, run_request, what_happened

    # The pipes move aside, so that the target can print and read without disturbing them.
    messages, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    def reply(message: Mapping[str, Any], **content: str) -> None:
        replies.write(json.dumps({"id": message["id"], **content}) + "\n")
        replies.flush()

    greeting = json.loads(messages.readline())
    sys.meta_path.append(AuditModules(greeting["modules"]))
    try:
        adapter = load_adapter(_unpacked(greeting["target"]), *greeting["how"])
    except InputError as error:
        return reply(greeting, error=str(error))
    except Exception as error:
        return reply(greeting, error=f"a worker cannot load the target: it {what_happened(error)}")
    reply(greeting, capabilities=_packed(adapter.capabilities))
    requests: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()
    main = threading.get_ident()

    def listen() -> None:
        """Pass requests on, and tell where the target is even while it is busy with one."""
        for message in map(json.loads, messages):
            if "request" in message:
                requests.put(message)
            else:
                reply(message, place=place_in(traceback.extract_stack(sys._current_frames()[main])))
        requests.put(None)

    threading.Thread(target=listen, daemon=True).start()
    while message := requests.get():
        try:
            reply(message, outcome=_packed(run_request(adapter, _unpacked(message["request"]))))
        except MemoryError as error:  # The target's own is an outcome, so this one is ours.
            reply(message, out_of_memory=str(error))
    return None
