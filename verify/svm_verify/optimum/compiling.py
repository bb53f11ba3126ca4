"""How the solver's loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Loop = TypeVar("Loop", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; infinities keep their meaning.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


def compiled(loop: Loop) -> Loop:
    """For a loop that Python calls. Callees must be in its own file, or the cache goes stale."""
    try:
        return cast(Loop, njit(cache=True, **OPTIONS)(loop))
    except RuntimeError:  # No folder can be written to.
        return cast(Loop, njit(**OPTIONS)(loop))


def compiled_part(loop: Loop) -> Loop:
    """For a loop that only compiled code calls, which halves its compile time."""
    options: dict[str, Any] = OPTIONS | {"no_cpython_wrapper": True}
    return cast(Loop, njit(**options)(loop))
