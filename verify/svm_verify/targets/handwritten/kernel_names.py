"""Find the words, such as "gaussian" or "scale", that a hand-written class has in its code.

Trying a word is not enough: one that the class does not know seldom raises an error. It falls
through to another kernel.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from svm_verify.targets.running import LIBRARIES

SPELLINGS = {
    "linear": ("linear", "lin"),
    "rbf": ("rbf", "gaussian", "gauss", "radial", "radial_basis"),
    "poly": ("poly", "polynomial"),
    "sigmoid": ("sigmoid", "tanh"),
    "precomputed": ("precomputed",),
}
# Kernels that classes often offer, and that no case has.
OTHER_KERNELS = re.compile(
    r"quad(ratic)?|cubic|laplac\w+|exp(onential)?|cos(ine)?|chi_?(2|squared?)|\w*intersection"
    r"|anova|cauchy|matern|\w*multiquadri?c|rational\w*|spline|wavelet",
    re.IGNORECASE,
)


def kernel_named(word: str) -> str | None:
    """Our name for the kernel that a word such as "Gaussian" or "rbf_kernel" stands for."""
    return next((kernel for kernel, words in SPELLINGS.items() if _plain(word) in words), None)


def words_of_methods(kind: type) -> dict[str, str]:
    """The likely word for each kernel that has a method, such as `_gaussian_kernel`."""
    return {kernel: _plain(name) for name in dir(kind) if (kernel := kernel_named(name))}


def _plain(word: str) -> str:
    return word.lower().replace("kernel", "").strip("_ ")


def words_in(kind: Any, but_not_in: Iterable[Any] = ()) -> list[str]:
    """The strings in a class or function, and in the user's own code and tables that it uses.

    Short words come first, and lower case before upper.
    """
    found = set(_strings(kind, kind.__module__, set(map(id, but_not_in))))
    return sorted(found, key=lambda word: (len(word), word.swapcase()))


def _strings(value: Any, home: str, seen: set[int]) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif id(value) not in seen:
        seen.add(id(value))
        for part in _parts(value, home):
            yield from _strings(part, home, seen)


def _parts(value: Any, home: str) -> list[Any]:
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, type):
        bases = [base for base in value.__mro__ if not _is_library_class(base, home)]
        return [m for base in bases for name, m in vars(base).items() if name != "__module__"]
    if isinstance(value, FunctionType):
        if value.__module__ != home and value.__code__.co_filename.startswith(LIBRARIES):
            return []
        names = value.__code__.co_names
        used = [value.__globals__.get(name) for name in names]
        modules = [vars(module) for module in used if isinstance(module, ModuleType)]
        used += [module.get(name) for module in modules for name in names]
        return [value.__code__, *used]
    if isinstance(value, CodeType):
        return list(value.co_consts)
    return list(value) if isinstance(value, tuple | list | frozenset | set | dict) else []


def _is_library_class(value: type, home: str) -> bool:
    if value.__module__ == home:
        return False
    file = getattr(sys.modules.get(value.__module__), "__file__", None)
    return file is None or file.startswith(LIBRARIES)
