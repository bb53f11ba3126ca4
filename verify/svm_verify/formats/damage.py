"""A library's failure on a damaged file, as bad input."""

from collections.abc import Iterator
from contextlib import contextmanager

from svm_verify.core.errors import InputError


@contextmanager
def damage_as(fault: str) -> Iterator[None]:
    """Report any error inside as `fault`: damage surfaces as a dozen kinds, from zlib's up."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{fault}: {str(error)[:200]!r}") from error
