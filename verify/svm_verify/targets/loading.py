"""Find a Python target and choose its adapter. Only a process that runs the target calls this."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec.structs import replace

from svm_verify.errors import InputError
from svm_verify.targets import keywords
from svm_verify.targets.blueprint import fit_method
from svm_verify.targets.builtin import DRIVERS, LIBRARIES
from svm_verify.targets.estimators import estimator_adapter
from svm_verify.targets.functions import Exporter, Trainer
from svm_verify.targets.running import Adapter, what_happened


def load_adapter(target: Any) -> Adapter:
    """`target` is a built-in name, "module:attr", "file.py:attr", or the object itself."""
    with _as_bad_input(target):
        if not isinstance(target, str):
            return _adapter_for(target)
        return _builtin(target) if target in LIBRARIES else _adapter_for(find(target))


@contextmanager
def _as_bad_input(target: Any) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {target}: it {what_happened(error)}") from error


def _adapter_for(subject: Any, *, builtin: bool = False) -> Adapter:
    if fit_method(subject) and not isinstance(subject, ModuleType):
        return estimator_adapter(subject, gets_tol=builtin)
    if isinstance(subject, type) or not callable(subject):
        raise InputError(
            f"{subject!r} is not a target: give a class or instance with a fit method, "
            "a function train(X, y, …) or a function load(model)"
        )
    parameters = keywords.parameters_of(subject)
    leading = [p for p in keywords.named(parameters) if p.kind is not p.KEYWORD_ONLY]
    data = [name for name in keywords.required(leading) if name not in keywords.SETTINGS]
    if len(data) == 1:
        return Exporter(subject)
    if not data and not any(p.kind is p.VAR_POSITIONAL for p in parameters):
        raise InputError("a function target must be train(X, y, …) or load(model)")
    return Trainer(subject)


def _builtin(name: str) -> Adapter:
    builtin, extra = LIBRARIES[name], name.partition("-")[0]
    try:
        module = import_module(f"svm_verify.targets.builtin.{builtin.module}")
    except ImportError as error:
        raise InputError(
            f"the target {name} needs a library that cannot be imported ({error}). "
            f'Run `pip install {" ".join(builtin.packages)}`, or `pip install ".[{extra}]"` '
            "in a clone of svm-verify"
        ) from error
    adapter = _adapter_for(getattr(module, builtin.attribute), builtin=True)
    version = metadata.version(builtin.packages[0])
    amendments = getattr(module, "capabilities", {})
    adapter.capabilities = replace(adapter.capabilities, version=version, **amendments)
    return adapter


def find(target: str) -> Any:
    """The object that "module:attr" or "file.py:attr" names."""
    source, _, name = target.rpartition(":")
    if not source or not name:
        raise InputError(
            f"unknown target {target!r}: give module:name, path/file.py:name, --command, "
            f"or one of {', '.join(LIBRARIES | DRIVERS)}"
        )
    with _as_bad_input(target):
        module = _import_file(Path(source)) if source.endswith(".py") else _import_module(source)
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError as error:
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        offer = f"; it defines {', '.join(own)}" if own else ""
        raise InputError(f"{source} has no {name!r}{offer}") from error


def _import_module(name: str) -> ModuleType:
    _search_first(Path.cwd())
    return import_module(name)


def _import_file(path: Path) -> ModuleType:
    """As a script would see it, with its siblings importable; and as part of its package."""
    file = path.expanduser().resolve()
    if not file.is_file():
        raise InputError(f"there is no file {path}")
    top = file
    while (top.parent / "__init__.py").is_file():
        top = top.parent
    for folder in (Path.cwd(), file.parent, top.parent):
        _search_first(folder)
    # A module that is already in use is neither replaced nor audited in this one's place.
    name = top.stem
    while name in sys.modules:
        name += "_"
    spec = util.spec_from_file_location(name, top if top is file else top / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    inner = file.with_suffix("").relative_to(top.parent).parts[1:]
    return import_module(".".join([name, *inner]).removesuffix(".__init__"))


def _search_first(folder: Path) -> None:
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]
