"""The errors that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input or usage. The message names the cause; the command line exits with 2."""


class KernelOverflow(InputError, OverflowError):
    """Kernel values too large to compute with."""


class NeedsFlag(InputError):
    """A fault in a file that one of DATA's flags mends. Other files have no such flags."""

    def __init__(self, fault: str, advice: str) -> None:
        super().__init__(f"{fault}: {advice}")
        self.fault = fault


@contextmanager
def about(source: object) -> Iterator[None]:
    """Start every complaint about bad input with where it came from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
