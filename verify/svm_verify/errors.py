"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause; the command line exits with 2."""
