"""Other people's text, made harmless to terminals and valid in XML."""

import re

# Control characters but for tab and line feed, direction overrides, surrogates, non-characters.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    r"""Spell out what would act rather than show: an escape character becomes \x1b."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def on_one_line(text: str) -> str:
    r"""As `printable`, with a line feed spelt out too, as \n."""
    return printable(text).replace("\n", r"\n")
