"""Compile the solver's loops with numba, and keep the machine code for later runs."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

from llvmlite import ir
from numba import njit, types
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.serialize import dumps
from numba.extending import intrinsic

Loop = TypeVar("Loop", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; infinities keep their meaning.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


class _ChecksummedCode(CompileResultCacheImpl):
    """Store machine code with a checksum, since running damaged code would crash the process."""

    def reduce(self, compiled_loop: Any) -> tuple[int, bytes]:
        content = dumps(super().reduce(compiled_loop))
        return crc32(content), content

    def rebuild(self, target_context: Any, payload: tuple[int, bytes]) -> Any:
        checksum, content = payload
        if crc32(content) != checksum:
            return None
        return super().rebuild(target_context, pickle.loads(content))


class _OptionalCache(FunctionCache):
    """numba's disk cache, except that a failure to read or write it only costs a compilation."""

    _impl_class = _ChecksummedCode

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        """numba notices changes to the loop's own file only, so add those of the loops it calls."""
        return *super()._index_key(sig, codegen), *sorted(_checksums(self._py_func))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def _checksums(loop: Any) -> set[int]:
    """Of the other files whose compiled loops this one's file imports, directly or not."""
    others = {
        value.py_func.__module__: value.py_func
        for value in loop.__globals__.values()
        if isinstance(value, Dispatcher) and value.py_func.__module__ != loop.__module__
    }.values()
    return {crc32(Path(other.__code__.co_filename).read_bytes()) for other in others}.union(
        *map(_checksums, others)
    )


def compiled(loop: Loop) -> Loop:
    """Compile a loop that Python calls, and cache it on disk where that is possible."""
    dispatcher: Any = njit(**OPTIONS)(loop)
    with suppress(RuntimeError, OSError):  # No folder can be written to.
        dispatcher._cache = _OptionalCache(loop)
    return cast(Loop, dispatcher)


def compiled_part(loop: Loop) -> Loop:
    """Compile a loop that only compiled code calls. It may not allocate arrays.

    Without a Python wrapper it compiles sooner, and without reference counts it runs faster.
    """
    options: dict[str, Any] = OPTIONS | {
        "no_cpython_wrapper": True,
        "_nrt": False,
    }
    return cast(Loop, njit(**options)(loop))


@intrinsic
def _prefetch(_: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        number = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(hint, [address, number(0), number(3), number(1)])

    return types.void(array, types.intp), generate


# In a compiled loop, `prefetch(array, place)` starts to fetch an entry of the flattened array.
prefetch = cast(Callable[[Any, int], None], _prefetch)
