"""The word that a hand-written class uses for a kernel, read from its own code.

An unknown word seldom raises an error: it falls through to another kernel.
"""

from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

SPELLINGS = {
    "linear": ("linear",),
    "rbf": ("rbf", "gaussian", "gauss", "radial"),
    "poly": ("poly", "polynomial"),
    "sigmoid": ("sigmoid", "tanh"),
    "precomputed": ("precomputed",),
}


def kernel_words(kind: type, default: Any) -> dict[str, str]:
    """For each kernel that the class or its `default` mentions, how it is spelt."""
    members = [member for base in kind.__mro__[:-1] for member in vars(base).values()]
    # In reverse order lower case comes first.
    words = sorted({*_strings([default, *members]), *_strings([*_helpers(members)])}, reverse=True)
    found = {
        kernel: [word for name in names for word in words if word.lower() == name]
        for kernel, names in SPELLINGS.items()
    }
    return {kernel: default if default in own else own[0] for kernel, own in found.items() if own}


def _helpers(members: Iterable[Any]) -> Iterator[Any]:
    """The tables and functions of their own module that the methods use."""
    for method in members:
        if isinstance(method, FunctionType):
            for value in map(method.__globals__.get, method.__code__.co_names):
                if getattr(value, "__module__", method.__module__) == method.__module__:
                    yield value


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, staticmethod | classmethod):
        yield from _strings(value.__func__)
    elif isinstance(value, FunctionType):
        yield from _strings(value.__code__)
    elif isinstance(value, CodeType):
        yield from _strings(value.co_consts)
    elif isinstance(value, tuple | list | frozenset | set | dict):
        for item in value:
            yield from _strings(item)
