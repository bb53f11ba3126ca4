"""Import the object that "module:attr" or "file.py:attr" names."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

from svm_verify.core.errors import InputError
from svm_verify.targets.running import is_our_memory_error, what_happened


def names_an_object(text: str) -> bool:
    return all(text.rpartition(":"))


@contextmanager
def as_bad_input(target: Any) -> Iterator[None]:
    """Report any error in loading the target as bad input, since nothing has been judged."""
    try:
        yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        if is_our_memory_error(error):
            raise
        raise InputError(f"cannot load {target}: it {what_happened(error)}") from error


def find(target: str) -> Any:
    source, _, name = target.rpartition(":")
    with as_bad_input(target):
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
    """Import a file so that it can import both the files beside it and its own package."""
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
