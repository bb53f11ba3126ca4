"""The sizes beyond which DATA is refused, before any time or memory is spent on it."""

from svm_verify.core.errors import InputError

MAX_BYTES = 2 * 10**9
# As float64, as many as fit in MAX_BYTES.
MAX_NUMBERS = 250_000_000
# Solvers keep vectors with an entry for each feature, however sparse the rows.
MAX_FEATURE_INDEX = 20_000_000


def check_bytes(size: int, what: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{what} {size:,} bytes; the limit is {MAX_BYTES:,}")


def check_numbers(count: int) -> None:
    if count > MAX_NUMBERS:
        raise InputError(f"it makes {count:,} numbers or more; the limit is {MAX_NUMBERS:,}")
