"""The errors that users are meant to see."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause; the command line exits with 2."""


class KernelOverflow(InputError, OverflowError):
    """Kernel values too large to compute with."""
